"""Lazy frames, DuckDB, Arrow streams and less usual types, on the way in and on the way out."""

import subprocess
import sys
from uuid import UUID
from xml.etree import ElementTree

import numpy as np
import pytest
import sparsum
from support import EXAMPLES, write

pd, pl, pa, dataset = map(pytest.importorskip, ("pandas", "polars", "pyarrow", "pyarrow.dataset"))

FILMS = EXAMPLES / "ratings.csv"
USERS = [UUID(int=(at * 0x9E3779B97F4A7C15F39CC0605CEDC835) % 2**128) for at in (1, 2, 2, 3)]


class Once:
    """A stream of no known package."""

    def __init__(self, table):
        self.reader = table.to_reader(max_chunksize=70)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


def connection():
    return pytest.importorskip("duckdb").connect()


def with_texts_as(table, kind):
    frame = pl.from_arrow(table)
    return frame.cast({name: kind(frame[name]) for name, own in frame.schema.items() if own == pl.String})


KINDS = {
    "categorical": lambda table: with_texts_as(table, lambda _: pl.Categorical),
    "enum": lambda table: with_texts_as(table, lambda cells: pl.Enum(sorted(set(cells) - {None}))),
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": lambda table: connection().from_arrow(table),
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "reader": lambda table: table.to_reader(max_chunksize=70),
    "dataset": dataset.dataset,
    "scanner": lambda table: dataset.dataset(table).scanner(),
    "stream": Once,
    "nullable": lambda table: pd.DataFrame(
        {name: pd.array(cells) for name, cells in table.to_pydict().items()}
    ),
    "arrow types": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture(params=KINDS)
def frame(request):
    return lambda columns: KINDS[request.param](pa.table(columns))


def test_a_frame_gives_what_its_csv_does(frame):
    films = pd.read_csv(FILMS)
    user, item, rating = films.columns[:3]
    assert list(sparsum.read(frame(films)).records()) == list(sparsum.read(FILMS).records())
    assert list(sparsum.neighbors(frame(films), 3)) == list(sparsum.neighbors(FILMS, 3))
    fitted, expected = (sparsum.KNN().fit(data) for data in (frame(films), FILMS))
    assert np.array_equal(fitted.predict(frame(films)), expected.predict(FILMS))
    assert list(fitted.recommend(history=frame(films))) == list(expected.recommend(history=FILMS))
    assert fitted.score(frame(films)) == fitted.score(frame(films[[user, item]]), films[rating])
    found = sparsum.evaluate(fitted, frame(films), keep_seen=True)
    assert found.rmse[0] == sparsum.evaluate(expected, FILMS, keep_seen=True).rmse[0]


def test_later_frames_are_read_with_the_fits_columns(frame):
    log = {"b": [5, 6, 5, 7], "a": ["x", "x", "y", "y"]}
    fitted = sparsum.Recommender("knn").fit(frame(log), columns=("a", "b"))
    fitted.update(frame({"b": [8], "a": ["z"]}))
    assert (fitted.model_.row_ids.tolist(), fitted.model_.column_ids.tolist()) == (list("xyz"), [5, 6, 7, 8])


def test_gaps_and_conditions(frame):
    log = {"user": [2**60 + 1, None, 7, 8], 'the "item"': ["a", "b", None, "c"], "^on$": list("yyyn")}
    table = sparsum.read(frame(log), columns=list(log)[:2], where={"^on$": "y"}, skip_missing=True)
    assert (list(table.records()), table.row_ids.dtype) == ([(2**60 + 1, "a")], np.int64)
    with pytest.raises(sparsum.InputError, match="line 2"):
        sparsum.read(frame(log), columns=list(log)[:2])


def test_a_matrix(frame):
    wide = {"p": [1, 0, 4], "q": [2.5, 3, 0]}
    found = sparsum.read(frame({"name": list("abc"), **wide, "q": [2.5, 3, None]}), format="dense").records()
    assert list(found) == [("a", "p", 1), ("a", "q", 2.5), ("b", "q", 3), ("c", "p", 4)]
    nmf = sparsum.NMF(1).fit(frame(wide))
    assert nmf.components_ == pytest.approx(sparsum.NMF(1).fit(pd.DataFrame(wide).to_numpy()).components_)
    assert np.array_equal(nmf.transform(frame(wide)), nmf.model_.transform(frame(wide)))
    with pytest.raises(sparsum.InputError, match=r"NaN at \(1, 0\)"):
        nmf.fit(frame(wide | {"p": [1, None, 4]}))
    flags = frame({"tea": [True, True, None], "jam": [True, False, True]})
    assert list(sparsum.concepts(flags)) == list(sparsum.concepts([["tea", "jam"], ["tea"], ["jam"]]))


def test_only_the_fields_that_are_named_are_computed():
    lazy = pl.LazyFrame({"u": ["a"], "i": ["b"]}).with_columns(bad=pl.col("u").cast(pl.Int64))
    relation = connection().sql("select u, 'b' as i, u::int as bad from (values ('a')) t(u)")
    for data in lazy, relation:
        assert list(sparsum.read(data, columns=("u", "i"), where={"i": "b"}).records()) == [("a", "b")]


def test_streams_that_have_no_records():
    stream = Once(pa.table({"user": [1], "item": [2]}))
    assert sparsum.read(stream).shape == (1, 1)
    with pytest.raises(sparsum.InputError, match="read already"):
        sparsum.read(stream)
    stream.reader = pa.chunked_array([[1, 2]])
    with pytest.raises(sparsum.InputError, match="cannot be read as records"):
        sparsum.read(stream)
    with pytest.raises(sparsum.InputError, match=r"the relation that sql\(\) gives"):
        sparsum.read(connection().execute("select 1, 2"))


def arrow_uuids():
    if not hasattr(pa, "uuid"):
        pytest.skip("this pyarrow has no UUIDs")
    cells = pa.array([user.bytes for user in USERS], pa.uuid())
    return pa.table({"user": pa.chunked_array([cells[:1], cells[1:]]), "item": [5, 5, 6, 6]})


def polars_uuids():
    if not hasattr(pl, "Extension"):
        pytest.skip("this polars has no extension types")
    users = pl.Series([user.bytes for user in USERS]).ext.to(pl.Extension("arrow.uuid", pl.Binary))
    return pl.DataFrame({"user": users, "item": [5, 5, 6, 6]})


def duckdb_uuids():
    lines = ", ".join(
        f"('{user}'::uuid, {item}::hugeint)" for user, item in zip(USERS, (5, 5, 6, 6), strict=True)
    )
    return f"from (values {lines}) t(user, item)"


@pytest.mark.parametrize(
    "make",
    [
        lambda: list(zip(USERS, [5, 5, 6, 6], strict=True)),
        lambda: pd.DataFrame({"user": USERS, "item": [5, 5, 6, 6]}),
        lambda: pl.DataFrame({"user": pl.Series(USERS, dtype=pl.Object), "item": [5, 5, 6, 6]}),
        arrow_uuids,
        polars_uuids,
        lambda: arrow_uuids().combine_chunks().to_batches()[0],
        lambda: Once(arrow_uuids()),
        lambda: arrow_uuids().to_pandas(types_mapper=pd.ArrowDtype),
        lambda: connection().sql(duckdb_uuids()),
        lambda: connection().execute("set arrow_lossless_conversion = true").sql(duckdb_uuids()),
    ],
)
def test_uuids(make):
    fitted = sparsum.KNN(implicit=True).fit(make())
    fitted.save("m")
    for model in fitted.model_, sparsum.load("m"):
        assert model.row_ids.tolist() == [USERS[0], USERS[1], USERS[3]]
        assert [(type(item), item) for item in model.column_ids.tolist()] == [(int, 5), (int, 6)]
        for user in USERS[0], str(USERS[0]):
            assert [(row[0], row[2], row[4]) for row in model.recommend(user)] == [(user, 6, "model")]
    log = write("log.csv", f"user,item\n{USERS[0]},5\n{USERS[1]},5\n{USERS[2]},6\n{USERS[3]},6\n")
    assert fitted.predict(make()).tolist() == sparsum.KNN(implicit=True).fit(log).predict(log).tolist()
    assert fitted.predict(log).tolist() == fitted.predict(make()).tolist()


def test_results_are_arrow_streams():
    found = sparsum.rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["oil"]], 2)
    expected = [tuple(list(cell) if isinstance(cell, tuple) else cell for cell in row) for row in found]
    assert expected[0][:2] == (["jam"], ["tea"])
    assert [tuple(row.values()) for row in pa.table(found).to_pylist()] == expected
    assert pl.DataFrame(found).rows() == expected
    assert pl.DataFrame(found).columns == list(found.columns)
    concepts = sparsum.concepts([["tea"], []])
    assert pa.table(concepts).to_pydict() == {"support": [2, 1], "intent": [[], ["tea"]]}
    assert pl.DataFrame(concepts).rows() == [(2, []), (1, ["tea"])]
    embedding = sparsum.embed(FILMS, 2)
    assert pl.DataFrame(embedding).rows() == list(embedding)
    assert connection().sql("select * from found").fetchall() == expected


def test_ids_that_arrow_has_no_type_for():
    found = sparsum.read([(USERS[0], 1), (USERS[1], "a")]).records()
    assert pa.table(found)["item"].to_pylist() == ["1", "a"]
    assert found.to_polars()["user"].to_list() == list(map(str, USERS[:2]))
    if hasattr(pa, "uuid"):
        assert connection().sql("select user from found").fetchall() == [(USERS[0],), (USERS[1],)]


def test_streams_need_only_one_of_pyarrow_and_polars():
    pytest.importorskip("duckdb")
    program = """import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import duckdb, polars, sparsum
found = sparsum.read(duckdb.sql("select 'a' as user, 2 as item")).records()
assert polars.DataFrame(found).rows() == [("a", 2)]
sys.modules["polars"] = None
sparsum.read(found)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stderr.endswith("ImportError: reading a Result needs pyarrow or polars; install either\n")


def test_a_notebook_shows_the_first_rows_as_text():
    found = sparsum.read([(f"<script>{at}&", at) for at in range(1500)]).records()
    page = ElementTree.fromstring(f"<div>{found._repr_html_()}</div>")
    lines = [[cell.text for cell in line] for line in page.iter("tr")]
    assert lines == [["user", "item"], *([f"<script>{at}&", str(at)] for at in range(10))]
    assert page.find("p").text == "1,500 rows"
