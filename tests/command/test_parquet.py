"""Parquet and Arrow IPC, in and out, beside the same table as CSV."""

import decimal
import gzip
import shutil
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, PROGRAM, info, needs_plugin, parse, refusal, rows, sparsum, write

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
feather = pytest.importorskip("pyarrow.feather")
pytestmark = needs_plugin("arrow.so")


def log(count=3000):
    draw = np.random.default_rng(0)
    return pa.table(
        {
            "remark": [f"r{at}" for at in range(count)],
            "user_id": draw.integers(-5, 200, count) ** 3,
            "item_id": [f"item {at}, long enough" for at in draw.zipf(1.5, count) % 90],
            "rating": draw.integers(1, 11, count) / 2,
            "timestamp": draw.integers(1_600_000_000, 1_700_000_000, count),
        }
    )


def save_csv(table, name="log.csv"):
    table.to_pandas().to_csv(name, index=False)


def records(*given):
    """As `split` writes them, with numbers as numbers."""
    sparsum("split", *given, "--by", "random", "--train", "_a.tsv", "--test", "_b.tsv")
    return [
        [cell if name in ("user", "item") else float(cell) for name, cell in line.items()]
        for part in ("_a.tsv", "_b.tsv")
        for line in parse(Path(part).read_bytes())
    ]


def by_polars(table, name):
    polars = pytest.importorskip("polars")
    polars.from_arrow(table).with_columns(polars.col("item_id").cast(polars.Categorical)).write_parquet(name)


def by_duckdb(table, name):
    pytest.importorskip("duckdb").from_arrow(table).write_parquet(name)


def as_stream(table, name):
    with pa.ipc.new_stream(name, table.schema) as stream:
        stream.write_table(table, 700)


WRITERS = {
    "snappy": pq.write_table,
    "zstd groups": lambda table, name: pq.write_table(table, name, compression="zstd", row_group_size=70),
    "gzip plain": lambda table, name: pq.write_table(table, name, compression="gzip", use_dictionary=False),
    "full dictionary": lambda table, name: pq.write_table(
        table, name, dictionary_pagesize_limit=200, write_batch_size=50, data_page_version="2.0"
    ),
    "pandas index": lambda table, name: (
        table.to_pandas().set_axis(np.arange(len(table)) ** 2).to_parquet(name)
    ),
    "polars": by_polars,
    "duckdb": by_duckdb,
    "feather": lambda table, name: feather.write_feather(table, name, chunksize=1000),
    "polars ipc": lambda table, name: pytest.importorskip("polars").from_arrow(table).write_ipc(name),
    "stream": as_stream,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_the_same_bytes_as_from_csv(writer):
    save_csv(log())
    WRITERS[writer](log(), "log.data")
    assert records("log.data") == records("log.csv")
    for command in (
        ["neighbors"],
        ["rules", "--top", 20],
        ["neighbors", "--where", "rating=1,2", "--threads", 3],
    ):
        expected = sparsum(*[str(word).replace("1,2", "1.0,2.0") for word in command], "log.csv").stdout
        assert sparsum(*command, "log.data").stdout == expected


def test_many_rows_on_several_threads():
    draw = np.random.default_rng(1)
    users, items = draw.integers(0, 50_000, 700_000) * 977, draw.integers(0, 300, 700_000)
    pq.write_table(pa.table({"user": users, "item": items.astype(str)}), "a.parquet", row_group_size=100_000)
    sparsum("split", "a.parquet", "--train", "b.parquet", "--test", "c.arrow", "--threads", 2)
    both = pa.concat_tables([pq.read_table("b.parquet"), feather.read_table("c.arrow")])
    found = both["user"].to_numpy() + both["item"].to_numpy().astype(int)
    assert np.array_equal(np.sort(found), np.sort(users + items))


@pytest.mark.parametrize("stamps", [{}, {"use_deprecated_int96_timestamps": True}])
def test_decimals_time_zones_and_uuids(stamps):
    users = [uuid.UUID(int=at * 0x0123456789ABCDEF0123456789ABCDE) for at in range(40)]
    seconds = [1_700_000_000 + 3600 * at for at in range(40)]
    table = {
        "user": pa.array([user.bytes for user in users], pa.uuid()),
        "item": pa.array([decimal.Decimal(at % 3) for at in range(40)], pa.decimal128(38, 0)),
        "rating": pa.array([decimal.Decimal(at) / 100 for at in range(40)], pa.decimal128(9, 2)),
        "time": pa.array([second * 1000 for second in seconds], pa.timestamp("ms", "Asia/Tokyo")),
    }
    pq.write_table(pa.table(table), "a.parquet", **stamps)
    assert sorted(records("a.parquet")) == [
        [str(users[at]), str(at % 3), at / 100, seconds[at]] for at in range(40)
    ]
    sparsum("neighbors", "a.parquet", "--of", "rows", "-o", "b.parquet")
    assert set(pq.read_table("b.parquet")["neighbor"].to_pylist()) <= set(users)


def test_a_null_is_refused_by_its_row_or_skipped():
    table = pa.table({"user": [*range(300), None, 7], "item": ["a", "b"] * 151})
    pq.write_table(table, "a.parquet", row_group_size=128)
    assert "a.parquet: line 301: the row id is empty" in refusal("info", "a.parquet")
    assert info("a.parquet", "--skip-missing")["entries"] == "300"


def test_a_field_that_is_not_needed_is_not_read():
    pq.write_table(log(), "a.parquet", row_group_size=1000)
    expected = records("a.parquet")
    chunk = pq.read_metadata("a.parquet").row_group(2).column(0)
    with Path("a.parquet").open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert records("a.parquet") == expected
    assert "damaged" in refusal("info", "a.parquet", "--columns", "remark,item_id")


def test_a_folder_with_its_partitions_is_one_table():
    table = log().append_column("shop", pa.array(["a/b", "c", None] * 1000))
    pq.write_to_dataset(table, "log", partition_cols=["shop"])
    write("log/_SUCCESS", "")
    write("log/.part.crc", "x")
    save_csv(table)
    for options in (["--where", "shop=a/b"], ["--columns", "user_id,shop", "--skip-missing"], []):
        assert every_record("log", *options) == every_record("log.csv", *options)
    assert "is an input" in refusal("neighbors", "log", "-o", "log/shop=c/near.parquet", code=2)
    Path("log/_delta_log").mkdir()
    assert "Delta" in refusal("info", "log")


def every_record(*given):
    return sorted(records(*given))


def test_several_files_may_store_their_fields_differently():
    pq.write_table(pa.table({"user": pa.array([1, 2], pa.int32()), "item": ["a", "b"]}), "part-2.parquet")
    pq.write_table(
        pa.table({"item": ["c", "a"], "user": [2.0, 3.0]}), "part-10.parquet", use_dictionary=False
    )
    pq.write_table(pa.table({"user": [4, None], "item": ["a", "a"]}), "part-11.parquet")
    pq.write_table(pa.table({"user": [4], "film": ["a"]}), "other.parquet")
    assert every_record("part-2.parquet", "part-10.parquet") == [
        ["1", "a"],
        ["2", "b"],
        ["2", "c"],
        ["3", "a"],
    ]
    assert "part-11.parquet: line 2:" in refusal("info", "part-2.parquet", "part-11.parquet")
    assert (
        'other.parquet: files are one table only if they have the same fields, and this one lacks "item"'
        in (refusal("info", "part-2.parquet", "other.parquet"))
    )


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_a_list_is_a_basket(kind):
    baskets = [line.split(",") for line in (EXAMPLES / "groceries.csv").read_text().splitlines()]
    lists = pa.array([*baskets[:3], None, [], *baskets[3:]], kind(pa.string()))
    expected = sparsum("rules", EXAMPLES / "groceries.csv", "--format", "baskets").stdout
    pq.write_table(pa.table({"things": lists}), "a.parquet")
    pq.write_table(pa.table({"order_id": range(len(lists)), "items": lists}), "b.parquet", row_group_size=3)
    for given in (["a.parquet"], ["b.parquet"], ["b.parquet", "--format", "baskets"]):
        assert sparsum("rules", *given).stdout == expected


@pytest.mark.parametrize(
    ("user", "item"),
    [([{"a": 1}], [1]), ([1], [{"a": 1}]), ([[1]], [1]), ([1], [[[1]]]), ([1], [[0.5]]), ([1], [[{"a": 1}]])],
)
def test_a_nested_field_is_no_id(user, item):
    pq.write_table(pa.table({"user": user, "item": item}), "a.parquet")
    assert "one in each cell" in refusal("info", "a.parquet")
    pq.write_table(pa.table({"user": [1], "item": [2], "more": item if user == [1] else user}), "a.parquet")
    assert info("a.parquet")["values"] == "no"


def test_wide_tables():
    numbers = np.random.default_rng(0).normal(size=(30, 4)).round(3)
    wide = pa.table({"id": [f"p{at}" for at in range(30)], **dict(zip("abcd", numbers.T, strict=True))})
    save_csv(wide)
    pq.write_table(wide, "wide.parquet", row_group_size=8)
    vectors = pa.FixedSizeListArray.from_arrays(numbers.ravel(), 4)
    pq.write_table(pa.table({"id": wide["id"], "note": ["x"] * 30, "embedding": vectors}), "vectors.parquet")
    near = ["neighbors", "--format", "dense", "--of", "rows"]
    assert sparsum(*near, "wide.parquet").stdout == sparsum(*near, "log.csv").stdout
    assert sparsum(*near, "vectors.parquet").stdout == sparsum(*near, "log.csv").stdout
    binned = ["concepts", "--format", "categories", "--bins", 3, "--min-support", 2, "--extents"]
    assert sparsum(*binned, "wide.parquet").stdout == sparsum(*binned, "log.csv").stdout


def test_a_named_index_comes_first():
    frame = (
        log(40).select(["rating", "timestamp"]).to_pandas().rename_axis("sample").rename(lambda at: 7 * at)
    )
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv")
    asked = ["embed", "--format", "dense", "--rank", 1]
    assert sparsum(*asked, "a.parquet").stdout == sparsum(*asked, "a.csv").stdout


def test_a_wide_file_has_all_its_fields():
    cells = np.random.default_rng(0).integers(1, 9, (3000, 3))
    table = pa.table({f"gene{at}": column for at, column in enumerate(cells)})
    pq.write_table(table, "a.parquet")
    feather.write_feather(table, "a.arrow")
    for name in "a.parquet", "a.arrow":
        assert float(info(name, "--format", "dense")["mean"]) == pytest.approx(cells.mean())


def test_a_folder_is_no_value_and_dates_are_read_as_asked():
    Path("seed=0/shard=0").mkdir(parents=True)
    Path("seed=0/shard=1").mkdir()
    files = [f"seed=0/shard={at}/a.parquet" for at in range(2)]
    for name in files:
        pq.write_table(pa.table({"user": [1], "item": [2]}), name)
    assert info(*files)["values"] == "no"
    pq.write_table(pa.table({"user": [1, 2], "item": [2, 2], "date": [13022024, 31012024]}), "a.parquet")
    assert every_record("a.parquet", "--dates", "dmy") == [["1", "2", 1707782400], ["2", "2", 1706659200]]
    pq.write_table(
        pa.table({"user": [1], "item": [2], "date": pa.array([5], pa.timestamp("ms"))}), "b.parquet"
    )
    assert "times in some files and plain numbers in others" in refusal("info", "b.parquet", "a.parquet")
    assert info(files[0], "a.parquet", "--columns", "user,item")["entries"] == "2"


def test_dictionaries_that_outgrow_their_index():
    batches = [
        pa.record_batch(
            {
                "user": [1] * 100,
                "item": pa.array(
                    [f"{part}-{at}" for at in range(100)], pa.dictionary(pa.int8(), pa.string())
                ),
            }
        )
        for part in "ab"
    ]
    with pa.ipc.new_stream("a.arrows", batches[0].schema) as stream:
        stream.write_table(pa.Table.from_batches(batches))
    assert info("a.arrows")["columns"] == "200"


def test_the_bytes_of_uuids_are_not_taken_for_new_ids():
    users = [uuid.UUID(int=at).bytes for at in range(1, 9)]
    for name, kind in ("a.parquet", pa.uuid()), ("b.parquet", pa.binary()):
        pq.write_table(pa.table({"user": pa.array(users, kind), "item": [1, 2] * 4}), name)
    sparsum("knn", "a.parquet", "-o", "model")
    assert "none would match" in refusal("predict", "model", "b.parquet")


def test_names_and_labels_from_parquet():
    names = pa.table({"id": ["bread", "milk"], "title": ['Bread, "white"', "Milk"]})
    pq.write_table(names, "names.parquet")
    save_csv(names, "names.csv")
    asked = ["neighbors", EXAMPLES / "groceries.csv", "--format", "baskets", "--names"]
    assert sparsum(*asked, "names.parquet").stdout == sparsum(*asked, "names.csv").stdout


def as_text(cell):
    return "" if cell is None else "|".join(map(str, cell)) if isinstance(cell, list) else str(cell)


@pytest.mark.parametrize(("ending", "load"), [("parquet", pq.read_table), ("arrow", feather.read_table)])
@pytest.mark.parametrize(
    ("command", "types"),
    [
        ("neighbors log.parquet --of rows", "int64 int64 float"),
        ("neighbors log.csv --of rows", "string string float"),
        ("communities log.parquet --columns user_id,timestamp --unipartite", "int64 int32"),
        ("concepts log.parquet --top 9 --extents", "int32 list<string> list<int64>"),
        ("rules log.parquet --top 9", "list<string> list<string> int32 float float float float double"),
        (
            "rules log.parquet --min-support 9999",
            "list<string> list<string> int32 float float float float double",
        ),
        ("embed log.parquet --rank 2", "int64 float float"),
        ("recommend model --user 8", "int64 int32 string float string"),
        ("recommend model --user 8 --user nobody", "string int32 string float string"),
        ("evaluate model log.parquet --keep-seen", "string" + " double" * 8),
        ("info log.parquet", "string string"),
    ],
)
def test_results_are_written_with_their_types(ending, load, command, types):
    save_csv(log(600))
    pq.write_table(log(600), "log.parquet")
    if "model" in command:
        sparsum("factor", "log.parquet", "--rank", 2, "-o", "model")
    printed = rows(*command.split())
    sparsum(*command.split(), "-o", f"out.{ending}")
    table = load(f"out.{ending}")
    table.validate(full=True)
    found = " ".join(map(str, table.schema.types)).replace("element: ", "").replace("item: ", "")
    assert found == types
    for own, line in zip(table.to_pylist(), printed, strict=True):
        assert list(own) == list(line)
        for cell, text in zip(own.values(), line.values(), strict=True):
            assert (
                cell == pytest.approx(float(text), rel=1e-6)
                if isinstance(cell, float)
                else as_text(cell) == text
            )


def test_ids_that_are_not_utf8_are_written_as_bytes():
    write("a.csv", b"user,item\n1,caf\xe9\n1,tea\n")
    sparsum("neighbors", "a.csv", "-o", "a.parquet")
    assert pq.read_table("a.parquet")["id"].to_pylist() == [b"caf\xe9", b"tea"]
    assert "leave out the last ending" in refusal("neighbors", "a.csv", "-o", "a.parquet.gz", code=2)
    assert "names the model" in refusal("knn", "a.csv", "-o", "m.parquet", code=2)


@pytest.mark.parametrize("writer", ["snappy", "feather", "stream"])
def test_a_damaged_file_gets_an_error_and_no_crash(writer):
    WRITERS[writer](log(200), "whole")
    whole = Path("whole").read_bytes()
    draw = np.random.default_rng(0)
    for cut in (9, len(whole) // 2, len(whole) - 8):
        write("cut", whole[:cut])
        assert "damaged or cut short" in refusal("info", "cut")
    for _ in range(12):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[draw.integers(8, len(whole), 3)] = draw.integers(0, 256, 3)
        write("damaged", damaged.tobytes())
        assert subprocess.run([PROGRAM, "info", "damaged"], capture_output=True).returncode in (0, 1)


def test_a_file_that_claims_too_many_rows():
    pq.write_table(pa.table({"user": [1] * 77, "item": [2] * 77}), "a.parquet")
    whole = Path("a.parquet").read_bytes()
    start = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    # In Thrift's compact form, a 64-bit field and then twice the number, in sevens of bits.
    footer = whole[start:-8].replace(b"\x16\x9a\x01", b"\x16" + b"\x80" * 7 + b"\x01")
    write("a.parquet", whole[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert "claims 281,474,976,710,656 rows" in refusal("info", "a.parquet")


def test_what_cannot_be_read_is_named():
    pq.write_table(log(9), "a.parquet")
    whole = Path("a.parquet").read_bytes()
    assert "name the file" in refusal("info", "-", input=whole)
    write("a.parquet.gz", gzip.compress(whole))
    assert "name the file" in refusal("info", "a.parquet.gz")
    assert "in the format Parquet" in refusal("info", "a.parquet", "--format", "mtx")
    assert "leave out --separator" in refusal("info", "a.parquet", "--separator", ";", code=2)
    pq.write_table(log(9).slice(0, 0), "a.parquet")
    assert "no rows" in refusal("info", "a.parquet")


def test_a_build_without_the_plugins_names_the_packages():
    pq.write_table(log(9), "a.parquet")
    write("a.h5ad", b"\x89HDF\r\n\x1a\n")
    for file in [PROGRAM, *PROGRAM.parent.glob("lib*.so.?")]:
        shutil.copy(file, ".")
    for words, package in (
        (["info", "a.parquet"], b"pyarrow"),
        (["info", EXAMPLES / "ratings.csv", "-o", "b.parquet"], b"pyarrow"),
        (["info", "a.h5ad"], b"libhdf5-dev"),
    ):
        done = subprocess.run(["./sparsum", *words], capture_output=True)
        assert (done.returncode, package in done.stderr) == (1, True)
