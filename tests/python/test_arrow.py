"""Frames reach the library through Arrow, with their nulls, dictionaries, wide integers and times."""

import datetime as dt
import shutil
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
import sparsum
from support import CASES

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")


@pytest.fixture(params=["pyarrow", "chunks", "polars", "pandas", "pandas on arrow"])
def frame(request):
    """Makes a frame of pyarrow's arrays."""

    def make(fields):
        table = pa.table(fields)
        if request.param == "chunks":
            longer = pa.concat_tables([table, table]).combine_chunks()
            return pa.concat_tables([longer.slice(len(table), 1), table.slice(0, 0), table.slice(1)])
        if request.param == "polars":
            return pytest.importorskip("polars").from_arrow(table)
        if request.param == "pandas":
            return table.to_pandas(
                types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get
            )
        return table if request.param == "pyarrow" else table.to_pandas(types_mapper=pd.ArrowDtype)

    return make


def records(data, **options):
    return list(sparsum.read(data, **options).records())


@pytest.mark.parametrize("name", ["fashion.csv", "events.csv", "invoices.csv", "lead-tab.tsv"])
@pytest.mark.parametrize("kind", [None, str, object, "category"])
def test_a_file_and_its_frame(name, kind):
    path = CASES / "reading" / name
    log = pd.read_csv(path, sep="\t" if name.endswith("tsv") else ",", dtype={"article_id": str})
    found = records(log.astype(kind) if kind else log)
    assert [(str(user), str(item), *rest) for user, item, *rest in found] == records(path)


def test_a_frame_without_names():
    path = CASES / "reading" / "labelled-edges.csv"
    assert records(pd.read_csv(path, header=None)) == records(path)
    assert records(pd.DataFrame([(1, 2, 3, 4)])) == [(1, 2, 3, 4)]


def test_wide_integers_beside_a_null(frame):
    log = frame({"user": [2**53, None, 2**53 + 1], "item": pa.array([2**64 - 1, 1, 2**64 - 2], pa.uint64())})
    with pytest.raises(sparsum.InputError, match=r"line 2: the row id is empty.*skip_missing=True"):
        sparsum.read(log)
    table = sparsum.read(log, skip_missing=True)
    assert list(table.records()) == [(2**53, 2**64 - 1), (2**53 + 1, 2**64 - 2)]
    assert (table.skipped, table.row_ids.dtype) == (1, np.int64)


def test_a_null_is_no_category_and_no_rating(frame):
    answers = frame({"a": pa.array(["x", None, "x"]).dictionary_encode(), "b": [2**53 + 1, 2, None]})
    assert records(answers, format="categories") == [
        (0, "a=x"),
        (0, f"b={2**53 + 1}"),
        (1, "b=2"),
        (2, "a=x"),
    ]
    for ratings in pa.array([5, None, 3]), pa.array(["5", None, "3"]).dictionary_encode(), [5, np.nan, 3]:
        log = frame({"user": [1, 2, 3], "item": [4, 4, 4], "rating": ratings})
        with pytest.raises(sparsum.InputError, match="line 2: the value is empty"):
            sparsum.read(log)
        assert records(log, skip_missing=True) == [(1, 4, 5), (3, 4, 3)]


def test_a_null_inside_a_dictionary():
    stars = pa.array([5, None, 3]).dictionary_encode(null_encoding="encode")
    assert records(pa.table({"a": stars}), format="categories") == [(0, "a=5"), (2, "a=3")]
    assert records(pa.table({"a": stars}), format="dense") == [(0, "a", 5), (2, "a", 3)]
    log = pa.table({"user": stars, "item": [1, 2, 3], "rating": stars})
    assert records(log, skip_missing=True) == [(5, 1, 5), (3, 3, 3)]


def test_one_gap_in_a_dense_frame_removes_one_entry(frame):
    whole = records(frame({"x": [1.0, 0.0, 2.0], "y": [0.0, 3.0, 4.0]}), format="dense")
    for gap in None, np.nan:
        assert records(frame({"x": [1.0, 0.0, 2.0], "y": [0.0, 3.0, gap]}), format="dense") == whole[:-1]
    assert records(frame({"x": [1, 0, 2], "y": [0, 3, None]}), format="dense") == whole[:-1]


def test_a_dense_frame_passes_over_what_its_file_does():
    path = CASES / "reading" / "feature-counts.txt"
    assert records(pd.read_csv(path, sep="\t", comment="#"), format="dense") == records(path, format="dense")


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_dates_and_durations(frame, unit):
    when = dt.datetime(2024, 1, 2, 0, 0, 1, 500_000, dt.timezone.utc)
    log = {"user": [1], "item": [2], "watched": pa.array([dt.timedelta(minutes=1.5)], pa.duration(unit))}
    assert records(frame(log)) == [(1, 2, 90)]
    for times, seconds in (pa.array([when], pa.timestamp(unit, "UTC")), 1.5), ([when.date()], 0):
        assert records(frame(log | {"on": times}), columns="user,item,watched,on") == [
            (1, 2, 90, 1704153600 + seconds)
        ]


@pytest.mark.parametrize(
    "ids",
    [
        [0.1, 1e-7, -2.0, 1e22, 1 / 3],
        pa.array([0.1, 2.5], pa.float32()),
        [True, False],
        [Decimal("-0.05"), Decimal("12.50")],
        [dt.date(1969, 12, 31), dt.date(2024, 2, 29)],
        [
            dt.datetime(1969, 12, 31, 23, 59, 59, 250_000),
            dt.datetime(2024, 1, 1, 5),
            dt.datetime(2024, 1, 1, 0, 0, 7),
        ],
        [dt.timedelta(seconds=1.5), dt.timedelta(days=2)],
        ["a text that is longer than a view's twelve bytes", "é", " a "],
        pa.array([-128, 127], pa.int8()),
    ],
    ids=lambda ids: str(ids[0]),
)
def test_the_library_spells_an_id_as_python_does(frame, ids):
    table = sparsum.read(frame({"user": ids, "item": [1] * len(ids)}))
    for asked in table.row_ids, ids if isinstance(ids, list) else ids.to_numpy():
        found = sparsum.neighbors(table, 1, of="rows", ids=asked)
        assert list(found.id) == list(table.row_ids)
    assert len(table.row_ids) == len(ids)


def test_where(frame):
    log = frame({"user": [1, 2, 3], "item": [4, 5, 6], "event": ["view", "buy", None], "shop_id": [7, 7, 8]})
    for where in "event=buy,cart", ["event=buy", "shop_id=7"], {"event": ["buy", "cart"], "shop_id": 7}:
        assert records(log, where=where) == records(log, where=where, columns=("user", "item")) == [(2, 5)]
    assert records(log, where="user=3", transpose=True) == [(6, 3)]


def test_rows_beyond_the_sample():
    random = np.random.default_rng(0)
    users, items = random.integers(0, 3000, (2, 50_000))
    log = pd.DataFrame(
        {"note": [f"n{user}" for user in users], "user": users, "item": [f"i{item}" for item in items]}
    )
    log = log.astype({"note": object, "item": object}).assign(seen="2024-01-01")
    log.loc[40_000, "seen"] = None
    for threads in 1, 3:
        assert records(log[::-1], threads=threads) == list(zip(log.user, log.item, strict=True))[::-1]


def test_pandas_needs_no_pyarrow():
    program = """import sys
sys.modules["pyarrow"] = None
import pandas, sparsum
log = pandas.DataFrame({"user": ["a"], "item": [2], "time": pandas.to_datetime(["1970-01-02"])})
assert list(sparsum.read(log).records()) == [("a", 2, 86400)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("estimator", [sparsum.MatrixFactorization, sparsum.KNN])
def test_an_outlier_has_its_row(estimator):
    log = pd.DataFrame(
        {"user": np.arange(300) // 20, "item": np.arange(300) % 20, "rating": np.arange(300) % 7}
    )
    log.loc[41, "rating"] = 999
    with pytest.raises(sparsum.InputError, match="line 42: the value 999"):
        estimator().fit(log)
    assert estimator(keep_outliers=True).fit(log).model_.shape == (15, 20)


def test_types_of_one_package():
    users = ["a", "b", "a"]
    assert sparsum.read(pa.table({"user": pa.array(users, pa.string_view()), "item": [1, 2, 3]})).shape == (
        2,
        3,
    )
    months = pd.DataFrame({"user": [1], "item": [2], "date": pd.PeriodIndex(["1970-02"], freq="M")})
    assert records(months) == [(1, 2, 31 * 86400)]
    pl = pytest.importorskip("polars")
    objects = pl.Series([f"x{user}" for user in users], dtype=pl.Object)
    assert sparsum.read(pl.DataFrame({"user": objects, "item": [1, 2, 3]})).row_ids.tolist() == ["xa", "xb"]


def test_where_takes_labels_and_commas():
    log = pd.DataFrame([[1, 2, "Korea", "Korea, South"], [2, 3, "Korea, South", "Korea"]])
    assert records(log, columns=[0, 1], where={3: "Korea, South"}) == [(1, 2)]


def test_an_index_that_holds_ids():
    log = pd.DataFrame({"user": [1, 2], "item": [3, 4], "genre": ["a", "b"], "line": [7, 8]})
    with pytest.raises(sparsum.InputError, match="reset_index"):
        sparsum.read(log.drop(columns="line").set_index("user"))
    assert records(log.set_index("line")) == [(1, 3), (2, 4)]
    counts = pd.read_csv(CASES / "reading" / "feature-counts.txt", sep="\t", comment="#", index_col=0)
    assert sparsum.read(counts.assign(Chr="chr1"), format="dense").shape == (4, 3)


def test_positions_are_not_taken_for_ids_from_one():
    model = sparsum.MatrixFactorization(1).fit(CASES / "defaults" / "stripes.mtx").model_
    for ask in lambda: model.predict([0, 1], [1, 1]), lambda: model.recommend(range(3)):
        with pytest.raises(sparsum.InputError, match="count from 1"):
            ask()
    with pytest.raises(sparsum.InputError, match="records or a matrix"):
        sparsum.communities([[1, 2], [2, 3], [3, 1]])


def test_a_model_without_users_spares_its_data():
    shutil.copy(CASES / "repeats.csv", "t.csv")
    with pytest.raises(sparsum.InputError, match=r"t\.csv"):
        sparsum.MatrixFactorization(1, forget_users=True).fit("t.csv").save("t.csv")
