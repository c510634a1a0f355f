"""A frame's fields get the roles that its file's do, and an estimator keeps them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pytest
import sparsum

pd = pytest.importorskip("pandas")


def log_with(header):
    """Each field has its own range, and only keys never repeat. A name that ends in "!" is a key's."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            name.rstrip("!"): 100 * at
            + (random.permutation(30) if "!" in name else random.integers(0, 9, 30))
            for at, name in enumerate(header.split(","))
        }
    )


def fields_read(data, log):
    names = {tuple(log[name]): name for name in log}
    found = {
        role: names[tuple(map(int, cells))] for role, cells in sparsum.read(data).records().columns.items()
    }
    return ",".join(found.get(role, "") for role in ("user", "item", "value", "time")).rstrip(",")


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("a,b,paid", "a,b,paid"),
        ("a,b,sessionid,paid", "a,b"),
        ("user,item,lipid", "user,item,lipid"),
        ("bidder,auction,maxBid", "bidder,auction,maxBid"),
        ("user,artist,rating,hybrid", "user,artist,rating"),
        ("user,artist,plays,mbid", "user,artist,plays"),
        ("user,page,sessionid", "user,page"),
        ("user_id,session_id,page_id", "user_id,page_id"),
        ("id!,student_id,course_id,grade", "student_id,course_id,grade"),
        ("id,student_id,course_id", "id,student_id"),
        ("row_id!,film,reader,stars", "reader,film,stars"),
        ("row_id!,col_id,group_id", "row_id,col_id"),
        ("id,item,price", "id,item,price"),
        ("id!,item,price", "id,item,price"),
        ("id!,user,artist", "user,artist"),
        ("user,order,amount", "user,order,amount"),
        ("user,source,rating", "user,source,rating"),
        ("item,target,score", "target,item,score"),
        ("user,item,day,timestamp", "user,item,,timestamp"),
        ("a,b,rating,ts", "a,b,rating,ts"),
        ("session_id,item_id,category_id", "session_id,item_id"),
        ("timestamp,event_type,session_id,item_id,rating", "session_id,item_id,rating,timestamp"),
        ("userid,itemid,brandid", "userid,itemid"),
        ("userid,username,gameid,rating", "userid,gameid,rating"),
        ("userid,itemid,paid", "userid,itemid,paid"),
        ("user,item,grade_id", "user,item"),
        ("user,item,b_id", "user,item"),
        ("product_name,customer_email", "customer_email,product_name"),
        ("movie,user_uuid,rating", "user_uuid,movie,rating"),
        ("user_uuid,user_id,user_email,item", "user_id,item"),
        ("CustomerNo,CustomerEmail,StockCode,Quantity", "CustomerNo,StockCode,Quantity"),
        ("user_key,user_uuid,item_key", "user_key,item_key"),
        ("InvoiceNo,StockCode,customer_email", "InvoiceNo,StockCode"),
        ("user,item,year", "user,item"),
        ("index!,item,shop_id,qty,day", "shop_id,item,qty,day"),
    ],
)
def test_a_frame_and_its_file_get_the_same_roles(header, wanted):
    log = log_with(header)
    log.to_csv("t.csv", index=False)
    assert [fields_read(data, log) for data in (log, log.astype(str), "t.csv")] == [wanted] * 3


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("like_id!,account_id,photo_id", "looks like a key"),
        ("like_id!,a_id,b_id", "looks like a key"),
        ("user,value,count", "could be the value"),
    ],
)
def test_a_frame_and_its_file_are_both_refused(header, words):
    log = log_with(header)
    log.to_csv("t.csv", index=False)
    for data in log, "t.csv":
        with pytest.raises(sparsum.InputError, match=words):
            sparsum.read(data)
        assert sparsum.read(data, columns=list(log)[:2]).shape[1] <= 9


@pytest.mark.parametrize("name", ["created_at", "seen", "timestamp"])
@pytest.mark.parametrize("cell", ["2024-01-02", "2024-01-02T01:00+01:00", dt.date(2024, 1, 2)])
def test_dates_that_are_not_converted(name, cell):
    table = sparsum.read(pd.DataFrame({"user": [1], "item": [2], name: [cell]}))
    assert list(table.records()) == [(1, 2, 1704153600)]
    assert f'time "{name}"' in repr(table)


def test_times_in_digits_and_in_doubtful_text():
    assert list(sparsum.read(pd.DataFrame({"user": [1], "item": [2], "time": ["964982703"]})).records()) == [
        (1, 2, 964982703)
    ]
    log = pd.DataFrame({"user": [1], "item": [2], "InvoiceDate": ["12/1/1970 8:26"]})
    with pytest.raises(sparsum.InputError, match='dates="mdy"'):
        sparsum.read(log)
    assert list(sparsum.read(log, dates="dmy").records()) == [(1, 2, 11 * 86400 + 8 * 3600 + 26 * 60)]


@pytest.mark.parametrize("name", ["quantity", "x"])
def test_values_of_any_type_count_or_are_refused(name):
    ids = {"user": [1, 2, 3], "item": [4, 4, 4]}
    assert (
        sparsum.read(pd.DataFrame(ids | {name: [Decimal("2.5")] * 3})).records().value.tolist() == [2.5] * 3
    )
    for cells in ["4", "n.a.", "1"], ["t", "f", "t"]:
        with pytest.raises(sparsum.InputError, match="is not a number"):
            sparsum.read(pd.DataFrame(ids | {name: cells}))


@pytest.mark.parametrize("reading", [{"columns": ("a", "b", "r")}, {"columns": "a,b,r"}, {"transpose": True}])
@pytest.mark.parametrize("from_file", [False, True])
def test_later_frames_are_read_as_the_fit_was(reading, from_file):
    log = pd.DataFrame({"b": [10, 11, 10], "a": [1, 1, 2], "r": [5.0, 1.0, 3.0]})
    log.to_csv("t.csv", index=False)
    fitted = sparsum.MatrixFactorization().fit("t.csv" if from_file else log, **reading)
    wanted = fitted.predict([1, 1, 2], [10, 11, 10])
    assert len(set(wanted)) > 1
    assert (fitted.predict(log) == wanted).all()
    assert sparsum.evaluate(fitted, log).unknown_users[0] == 0
    assert fitted.recommend(history=log).user.tolist() == [2]
    if "columns" in reading:
        assert (fitted.predict(pd.DataFrame({"user": log.a, "item": log.b})) == wanted).all()


def test_numbered_labels_are_not_kept():
    fitted = sparsum.KNN().fit(pd.DataFrame([(10, 1, 5.0), (11, 1, 1.0), (10, 2, 3.0)]), columns=(1, 0, 2))
    assert fitted.predict(pd.DataFrame([(1, 11)])) == fitted.predict(1, 11)
    with pytest.warns(sparsum.UnknownIdWarning):
        assert fitted.predict(1, 11) != fitted.predict(11, 1)
    with pytest.raises(sparsum.InputError, match=r"\[\(user, item\)\]"):
        fitted.predict((1, 11))


def test_a_fit_takes_weighting_and_repeats():
    log = pd.DataFrame({"user": [1, 1, 2], "item": [3, 3, 4], "rating": [1, 2, 3]})
    assert sparsum.MatrixFactorization(2).fit(log, weighting="log").model_.properties["weighting"] == "log"
    with pytest.raises(sparsum.InputError, match="twice"):
        sparsum.KNN().fit(log, repeats="error")


def test_a_line_twice_leaves_a_key_a_key():
    log = log_with("id!,student_id,course_id,grade").iloc[[0, *range(30)]]
    log.to_csv("t.csv", index=False)
    assert [fields_read(data, log) for data in (log, "t.csv")] == ["student_id,course_id,grade"] * 2


@pytest.mark.parametrize(
    "further",
    [
        [None, None, "2024-01-01"],
        [dt.date(2024, 1, 1)] * 2 + [pd.NaT],
        ["F", "F", "M"],
        ["01234", "91234", "81234"],
        [[1, [2]]] * 3,
    ],
    ids=str,
)
def test_further_fields_that_are_no_times_or_values(further):
    table = sparsum.read(pd.DataFrame({"user": [1, 2, 3], "item": [4, 4, 4], "more": further}))
    assert list(table.records().columns) == ["user", "item"]


@pytest.mark.parametrize("kind", ["datetime64[us, UTC]", "timestamp[us, tz=UTC][pyarrow]"])
def test_a_field_of_times_wins_over_dates_in_text(kind):
    pytest.importorskip("pyarrow")
    bought = pd.Series(pd.to_datetime(["2024-01-02"], utc=True)).astype(kind)
    log = pd.DataFrame({"user": [1], "item": [2], "born": ["1990-01-01"], "bought": bought})
    assert list(sparsum.read(log).records()) == [(1, 2, 1704153600)]


def test_later_frames_unlike_the_fits_go_by_their_names():
    log = pd.DataFrame({"user": [1, 1, 2, 2], "item": [10, 11, 10, 12], "rating": [5.0, 1, 3, 4]})
    stars = log.rename(columns={"rating": "stars"})
    wide = log.pivot(index="item", columns="user", values="rating")
    wanted = sparsum.evaluate(sparsum.KNN().fit(log), log, keep_seen=True).rmse[0]
    for fitted in (
        sparsum.KNN().fit(log[["user", "item"]], log.rating, columns=("user", "item")),
        sparsum.KNN().fit(stars, columns=("user", "item", "stars")),
        sparsum.KNN().fit(wide, format="dense", transpose=True),
    ):
        assert sparsum.evaluate(fitted, log, keep_seen=True).rmse[0] == pytest.approx(wanted)
        assert len(set(fitted.predict(log))) > 1
