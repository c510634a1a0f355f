"""Ranks that each read their own slices of a file, against one process that reads all of it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import BUILD, mpirun, needs_plugin, on_ranks, refusal, report, sparsum, write

LINES = 250_000  # several rounds of slices
with_arrow = needs_plugin("arrow.so")
ONE_THREAD = ["--device", "cpu", "--threads", 1]
FIT = ["--rank", 1, "--iterations", 1, *ONE_THREAD]


@pytest.fixture(scope="module")
def events():
    """With repeats, times that tie, and ids that first come late."""
    random = np.random.default_rng(0)
    users = random.integers(100 + np.arange(LINES) // 50)
    items = (900 * random.random(LINES) ** 3).astype(int)
    return users, items, random.integers(1, 6, LINES), 1_700_000_000 + random.integers(9, size=LINES)


def lines_of(events):
    return [f"customer-number-{u},sku{i},{r},{t}" for u, i, r, t in zip(*events, strict=True)]


def log(lines, name="log.csv", header="user,item,rating,timestamp", end="\n"):
    Path(name).write_bytes(end.join([header, *lines]).encode())
    return name


def frame_of(events):
    arrow = pytest.importorskip("pyarrow")
    users, items, ratings, times = events
    return arrow.table({"user": users, "item": [f"sku{i}" for i in items], "rating": ratings, "time": times})


def parquet(frame, name="log.parquet", rows=30_000):
    pytest.importorskip("pyarrow.parquet").write_table(frame, name, row_group_size=rows)
    return name


def assert_same_table(first, second):
    for name in first:
        if name.startswith("history") or "ids" in name:
            assert np.array_equal(first[name], second[name]), name


def assert_reads_alike(ranks, *source):
    plain = report("factor", *source, *FIT, "-o", "plain.sparsum")
    on_ranks(ranks, "factor", *source, *FIT, "-o", "ranks.sparsum", "--report", "ranks.json")
    assert_same_table(load_file("plain.sparsum"), load_file("ranks.sparsum"))
    found = json.loads(Path("ranks.json").read_text())
    for key in "rows", "columns", "entries", "repeats":
        assert found[key] == plain[key]
    assert found.get("skipped") == plain.get("skipped")
    assert found["iterations"][0]["loss"] == pytest.approx(plain["iterations"][0]["loss"], rel=1e-5)


@pytest.mark.parametrize(("ranks", "end"), [(2, "\n"), (3, "\r\n"), (2, "\r")], ids=repr)
def test_a_log(events, ranks, end):
    assert_reads_alike(ranks, log(lines_of(events), end=end))


@pytest.mark.parametrize(
    "options",
    [["--columns", "1,2,3"], ["--implicit"], ["--repeats", "mean"], ["--transpose"], ["--weighting", "bm25"]],
    ids=str,
)
def test_repeats_in_different_slices_are_merged(events, options):
    assert_reads_alike(3, log(lines_of(events)), *options)


@pytest.mark.parametrize("lines", [3, 64, 5000])
def test_a_sorted_file_without_repeats(lines):
    cells = [f"{at // 2 if lines < 9 else at // 20},{at % 20},{1 + at % 5}" for at in range(lines)]
    assert_reads_alike(2, log(cells, header="user,item,rating"))


def test_a_repeat_in_another_slice_is_refused_with_both_lines():
    cells = [f"u{at // 20},i{at % 20},3" for at in [*range(5000), 7]]
    command = ["factor", log(cells, header="user,item,rating"), "--repeats", "error", *FIT, "-o", "m"]
    assert refusal(*command).splitlines()[0] in on_ranks(2, *command, code=1).stderr.decode()


def test_a_filter_and_empty_lines(events):
    lines = [f"{line},{'ab'[at % 3 == 0]}" if at % 11 else "" for at, line in enumerate(lines_of(events))]
    assert_reads_alike(3, log(lines, header="user,item,rating,timestamp,shop"), "--where", "shop=a")


def test_a_cut_inside_quotes_makes_no_records_of_their_lines(events):
    lines = [f"{line},fine" for line in lines_of(events)]
    lines[200_000] = 'ada,sku1,5,1700000000,"' + "ghost,sku2,1,1700000000,boo\n" * 150_000 + '"'
    assert_reads_alike(2, log(lines, header="user,item,rating,timestamp,review"))
    assert b"ghost" not in Path("ranks.sparsum").read_bytes()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_quote_after_a_backslash_does_not_end_a_field_at_a_cut(threads):
    lines = (f'u{at % 5},tea,5,"C:\\""\nghost,jam,1,end"' for at in range(60_001))
    command = ["factor", log(lines, header="user,item,rating,note"), *FIT[:-1], threads, "-o", "m.sparsum"]
    assert report(*command)["rows"] == 5
    on_ranks(3, *command)
    assert b"ghost" not in Path("m.sparsum").read_bytes()


def test_several_files(events):
    lines = lines_of(events)
    parts = [lines[:90_000], lines[90_000:90_003], lines[90_003:]]
    assert_reads_alike(2, *(log(part, f"{at}.csv") for at, part in enumerate(parts)))


@pytest.mark.parametrize("kind", ["csv", "mtx"])
def test_both_directions_of_an_edge_meet(kind):
    pairs = np.random.default_rng(0).integers(1, 700, (60_000, 2))
    head = f"%%MatrixMarket matrix coordinate pattern general\n700 700 {len(pairs)}\n"
    text = (head if kind == "mtx" else "from to\n") + "".join(f"{a} {b}\n" for a, b in pairs)
    command = ["communities", write(f"g.{kind}", text), "--effort", "fast", *ONE_THREAD]
    assert on_ranks(3, *command).stdout == sparsum(*command).stdout


@pytest.mark.parametrize(
    "changes",
    [
        {240_000: "a,b,high,1"},
        {130_000: "a,b", 240_000: "a,b,high,1"},
        {200_000: 'a,"b,1,1'},
        {20_000: "a,b,1.5,1", 100_000: 'a,c,"1,5",1'},
        {190_000: 'a,c,"1,500",1'},
        {180_000: "a,b,9999,1"},
    ],
    ids=str,
)
def test_a_fault_has_its_line(events, changes):
    command = ["factor", log(changes.get(at, line) for at, line in enumerate(lines_of(events))), *FIT]
    message = refusal(*command, "-o", "m.sparsum").splitlines()[0]
    assert any(f"{at + 2}" in message.replace(",", "") for at in changes)
    assert message in on_ranks(2, *command, "-o", "m.sparsum", code=1).stderr.decode()


@with_arrow
@pytest.mark.parametrize(("ranks", "rows"), [(2, 30_000), (3, 70_000), (2, LINES)])
def test_parquet(events, ranks, rows):
    assert_reads_alike(ranks, parquet(frame_of(events), rows=rows))
    for model in "plain", "ranks":
        sparsum("recommend", f"{model}.sparsum", "--user", 1, "-o", f"{model}.parquet")
    assert pytest.importorskip("pyarrow.parquet").read_schema("ranks.parquet").field(0).type == "int64"


@with_arrow
def test_parquet_baskets_keep_their_numbers():
    baskets = [[f"a{row % 7}", f"b{row % 1001}"][: row % 3] for row in range(200_000)]
    assert_reads_alike(2, parquet(pytest.importorskip("pyarrow").table({"items": baskets})), "--implicit")


@with_arrow
@pytest.mark.parametrize(
    "changes",
    [
        {100_000: "high"},
        {60_000: "high", 70_010: "low"},
        {10: "1.5", 80_000: "1,5", 150_000: "2,5"},
        {10: "1.5", 80_000: "1,5", 90_000: "high"},
        {10: "1,500", 80_000: "2,500"},
    ],
    ids=str,
)
def test_the_first_fault_in_parquet_files_is_told(events, changes):
    ratings = [changes.get(at, "3") for at in range(LINES)]
    frame = frame_of((*events[:2], ratings, events[3]))
    files = parquet(frame[:70_000], "a.parquet"), parquet(frame[70_000:], "b.parquet")
    command = ["factor", *files, *FIT, "-o", "m.sparsum"]
    assert refusal(*command).splitlines()[0] in on_ranks(2, *command, code=1).stderr.decode()


@pytest.mark.parametrize("kind", ["csv", pytest.param("parquet", marks=with_arrow)])
def test_a_rank_reads_only_its_part_unless_the_copies_differ_in_age(events, kind):
    some = [field[:80_000] for field in events]
    whole = log(lines_of(some)) if kind == "csv" else parquet(frame_of(events), rows=LINES // 2)
    holed = shutil.copy(whole, f"holed.{kind}")
    size = Path(whole).stat().st_size
    with Path(holed).open("r+b") as file:
        file.seek(size * 55 // 100)
        file.write(b"\0" * (size * 40 // 100))
    start = ["-n", 1, BUILD / "sparsum-mpi", "factor", *FIT, "-o", "ranks.sparsum"]
    os.utime(whole, (1, 1))
    mpirun(*start, holed, ":", *start, whole, code=1)
    os.utime(holed, (1, 1))
    mpirun(*start, holed, ":", *start, whole)
    sparsum("factor", whole, *FIT, "-o", "plain.sparsum")
    assert_same_table(load_file("plain.sparsum"), load_file("ranks.sparsum"))
