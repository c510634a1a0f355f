"""pandas, polars and pyarrow."""

import datetime as dt
import io
import pickle

import networkx as nx
import numpy as np
import pytest
import sparsum

pd = pytest.importorskip("pandas")


def cells(data, **options):
    return {(user, item): value for user, item, value in sparsum.read(data, **options).records()}


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def frame(request):
    package, name = request.param.split(".")
    return getattr(pytest.importorskip(package), name)


@pytest.mark.parametrize(
    "ids",
    [
        [7, -1, 2**40],
        ["007", "7", "é"],
        [b"a", b"\xff", b"c"],
        [0.5, 1.0, 2.0],
        [np.datetime64(dt.datetime(2024, 3, day), "us") for day in (1, 2, 3)],
    ],
)
def test_ids_come_back_in_their_type(frame, ids):
    users = [ids[0], ids[1], ids[1], ids[2], ids[2]]
    users = np.array(users) if isinstance(ids[0], np.datetime64) else users
    data = frame(
        {"rating": [1, 2, 3, 4, 5], "note": list("abcde"), "item": [5, 5, 6, 6, 9], "User ID": users}
    )
    fitted = sparsum.MatrixFactorization(2).fit(data)
    fitted.save("m")
    for model in (fitted.model_, pickle.loads(pickle.dumps(fitted)).model_, sparsum.load("m")):
        found = model.recommend(ids[0])
        assert list(model.row_ids) == ids
        assert (list(found.user), sorted(found.item), set(found.source)) == ([ids[0]] * 2, [6, 9], {"model"})
        assert found.item.dtype == np.int64
        assert list(model.predict(data).user) == list(users)
    converted = getattr(found, "to_" + frame.__module__.partition(".")[0].removeprefix("py"))()
    assert type(converted) is type(data)
    assert len(converted) == 2


def test_fields_of_a_frame():
    times = pd.to_datetime(["2024-01-02", "2024-01-01"], utc=True)
    frame = pd.DataFrame(
        {"who": pd.Categorical(["a", "b"]), "what": [(1, 2), (3, 4)], "n": [2, 3], "time": times}
    )
    assert list(sparsum.read(frame).records()) == [("a", (1, 2), 2, 1704153600), ("b", (3, 4), 3, 1704067200)]
    assert [list(part.column_ids) for part in sparsum.split(frame)] == [[(3, 4)], [(1, 2)]]
    assert cells(frame, columns=("what", "who", "n")) == {((1, 2), "a"): 2, ((3, 4), "b"): 3}
    assert cells(pd.DataFrame({"x": [0, 2]}, index=["a", "b"]), format="dense") == {("b", "x"): 2}
    assert cells([("a", 1, 2.5)], format="table") == {("a", 1): 2.5}
    assert list(sparsum.read(frame.assign(price=1.5)).records()) == list(sparsum.read(frame).records())


@pytest.mark.parametrize("users", [["a", None], [1, None]])
def test_missing_ids(frame, users):
    with pytest.raises(sparsum.InputError, match="missing"):
        sparsum.read(frame({"user": users, "item": [1, 2]}))


@pytest.mark.parametrize(("users", "words"), [([1, "1"], "twice"), (["a", "x" * 5000], "4,096")])
def test_ids_that_cannot_be_kept(users, words):
    with pytest.raises(sparsum.InputError, match=words):
        sparsum.read(pd.DataFrame({"user": users, "item": [1, 2]}))


def test_edges():
    edges = nx.to_pandas_edgelist(nx.barbell_graph(3, 0))
    assert sparsum.communities(edges).to_sets() == [{0, 1, 2}, {3, 4, 5}]
    assert list(sparsum.communities(edges, bipartite=True).id) == [0, 1, 2, 3, 4, 1, 2, 3, 4, 5]


def test_frames_as_they_really_come():
    plain = pd.DataFrame({"userId": [7, 8], "movieId": [5, 6], "rating": [2, 3]})
    for frame in (
        plain.reset_index(),
        plain.assign(id=[1, 2])[["id", *plain]],
        plain.rename(columns={"rating": "n"}).assign(session_id=1),
    ):
        assert cells(frame) == {(7, 5): 2, (8, 6): 3}
    with pytest.raises(sparsum.InputError, match="looks like Unix times"):
        sparsum.read(plain.drop(columns="rating").assign(created=1_700_000_000))
    assert sparsum.KNN().fit(plain, columns=("movieId", "userId")).model_.row_ids.tolist() == [5, 6]
    flags = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 0, 0], "oil": [0, 0, 1]}, index=[0, 0, 1])
    assert list(sparsum.concepts(flags)) == list(sparsum.concepts([["tea", "jam"], ["tea"], ["oil"]]))


def test_a_matrix_with_labels():
    graph = nx.barbell_graph(3, 0)
    order = [5, 0, 4, 1, 3, 2]
    adjacency = nx.to_pandas_adjacency(graph).loc[order]
    assert list(sparsum.communities(adjacency, format="dense").id) == order
    wide = pd.DataFrame(np.random.default_rng(0).random((6, 3)), columns=list("abc"))
    for nmf in (sparsum.NMF(2).fit(wide), sparsum.NMF(2).fit(sparsum.read(wide, format="dense"))):
        for transform in (nmf.transform, nmf.model_.transform):
            assert transform(wide[list("cba")]) == pytest.approx(nmf.transform(wide.to_numpy()))


def test_a_date_is_one_id_in_any_type():
    days = np.array(["2024-03-01", "9999-12-31"], "datetime64[D]")
    sparsum.KNN().fit(pd.DataFrame({"user": days[[0, 1, 1]], "item": [1, 1, 2]})).save("m")
    model = sparsum.load("m")
    assert (model.row_ids == days).all()
    for day in (dt.date(2024, 3, 1), pd.Timestamp("2024-03-01 01:00+01:00")):
        assert list(model.recommend(day).source) == ["model"]


def test_fields_go_by_less_usual_names_and_past_a_key(frame):
    for names in ("film", "customer", "stars"), ("course_id", "student_id", "x"):
        data = {"id": [1, 2], names[1]: [7, 8], names[0]: [3, 3], names[2]: [5.0, 4.0]}
        assert cells(frame(data)) == {(7, 3): 5, (8, 3): 4}
    assert cells(frame({"film": [3], "customer": [7], "year": [1999], "stars": [5]})) == {(7, 3): 5}


def test_a_wide_frame_is_not_taken_for_records(frame):
    answers = frame({"a": ["x", "x"], "b": ["y", None], "c": ["z", "z"], "d": ["u", "v"]})
    for wide in answers, frame({"a": [0.5, 0.1], "b": [0.2, 0.3], "c": [0.7, 0.4]}):
        with pytest.raises(sparsum.InputError, match="looks like a wide table"):
            sparsum.read(wide)
    found = {
        (each.support, frozenset(each.intent)) for each in sparsum.concepts(answers, "1", format="categories")
    }
    both = frozenset({"a=x", "c=z"})
    assert found == {(2, both), (1, both | {"b=y", "d=u"}), (1, both | {"d=v"})}


def test_an_index_of_ids_and_unix_times_are_refused():
    log = pd.DataFrame({"u": [1, 2], "i": [3, 4], "r": [964982703, 964981247]})
    with pytest.raises(sparsum.InputError, match="reset_index"):
        sparsum.read(log.set_index("u"))
    with pytest.raises(sparsum.InputError, match="looks like Unix times"):
        sparsum.read(log)


def test_a_pivot_has_gaps():
    log = pd.DataFrame({"u": [1, 2], "i": ["x", "y"], "r": [0.0, 4.0]})
    assert cells(log.pivot(index="u", columns="i", values="r"), format="dense") == {(1, "x"): 0, (2, "y"): 4}


def test_ids_in_a_frame_of_one_column():
    log = pd.DataFrame({"user": [1, 2, 2, 2], "item": ["x", "x", "y", "z"]})
    model = sparsum.MatrixFactorization(2).fit(log)
    assert model.recommend(log[["user"]][:1], exclude=log[["item"]][2:3]).item.tolist() == ["z"]
    with pytest.warns(UserWarning, match="knows none"):
        model.recommend(1, exclude="exclude.txt")


@pytest.mark.parametrize(
    "fields",
    [
        {"source": ["web", "app"], "customer": ["a", "b"], "product": ["x", "x"]},
        {"order": [7, 8], "user": ["a", "b"], "item": ["x", "x"], "year": [1999, 2001]},
        {"ISBN": ["x", "x"], "Book-Title": ["Emma", "Emma"], "reader": ["a", "b"], "day": [3, 4]},
        {"source": ["a", "b"], "target": ["x", "x"], "key": [0, 0]},
    ],
)
def test_each_role_finds_its_field(frame, fields):
    assert [record[:2] for record in sparsum.read(frame(fields)).records()] == [("a", "x"), ("b", "x")]
    assert "value" not in sparsum.read(frame(fields)).records().columns


def test_two_names_for_the_values(frame):
    with pytest.raises(sparsum.InputError, match='columns="customer,product,quantity" or'):
        sparsum.read(frame({"customer": ["a"], "product": ["x"], "quantity": [1], "weight": [0.5]}))


@pytest.mark.parametrize("names", [{"name": ["a", "b"]}, {"user": [101, 102]}, {"who": ["a", "b"]}], ids=str)
@pytest.mark.parametrize("kind", [bool, int])
def test_flags_beside_the_names_of_the_rows(frame, names, kind):
    wide = frame(names | {"tea": [kind(1), kind(0)], "jam": [kind(1), kind(1)]})
    with pytest.raises(sparsum.InputError, match='format="dense"'):
        sparsum.concepts(wide)
    ((first, second),) = names.values()
    assert cells(wide, format="dense") == {(first, "tea"): 1, (first, "jam"): 1, (second, "jam"): 1}


def test_a_counted_word_names_no_rows():
    counts = pd.DataFrame({"name": [3, 4], "the": [0, 1]}, index=["a", "b"])
    assert cells(counts, format="dense") == {("a", "name"): 3, ("b", "name"): 4, ("b", "the"): 1}
    flags = pd.DataFrame({"name": [True, False], "email": [False, True]})
    assert cells(flags, format="dense") == {(0, "name"): 1, (1, "email"): 1}


def test_nmf_takes_no_records_for_a_matrix(frame):
    with pytest.raises(sparsum.InputError, match=r"sparsum\.read"):
        sparsum.NMF(1).fit(frame({"userId": [1, 2], "movieId": [3, 3], "rating": [4.0, 5.0]}))


def test_the_keys_of_a_multigraph_are_no_weights():
    edges = nx.MultiGraph([("a", "b"), ("b", "c")]).edges
    assert list(sparsum.read(edges).records()) == list(sparsum.read([("a", "b"), ("b", "c")]).records())


def test_lists_and_attributes_are_refused_with_the_cause(frame):
    with pytest.raises(sparsum.InputError, match="column ids must be numbers, text or times"):
        sparsum.read(frame({"user": [1, 2], "item": [[["tea"], ["jam"]], [["oil"]]]}))
    with pytest.raises(sparsum.InputError, match="pass the graph itself"):
        sparsum.read(nx.path_graph(3).edges(data=True))


def test_nmf_keeps_an_index_and_sees_records_anywhere():
    wide = pd.DataFrame(np.random.default_rng(0).random((3, 3)), index=[7, 8, 9])
    assert sparsum.NMF(2).fit(wide).model_.row_ids.tolist() == [7, 8, 9]
    assert sparsum.NMF(2).fit(wide.set_axis([7, 7, 9])).model_.row_ids.tolist() == [0, 1, 2]
    for names in "order_id,product_id,user_id,qty", "index,timestamp,userId,movieId,rating":
        with pytest.raises(sparsum.InputError, match=r"sparsum\.read"):
            sparsum.NMF(1).fit(pd.DataFrame({name: [1, 2] for name in names.split(",")}))
    for words in ["user", "item", *"abcdefghij"], ["film", "player", "game", "team", "goal"]:
        assert sparsum.NMF(1).fit(pd.DataFrame({word: [1, 2] for word in words})).n_features_in_ == len(words)


def test_users_and_items_are_two_kinds_of_vertex(frame):
    log = {"user": [1, 2, 3], "film": [2, 3, 4]}
    assert sparsum.communities(frame(log)).side.tolist() == ["row"] * 3 + ["column"] * 3
    assert len(sparsum.communities(frame(log), unipartite=True).id) == 4
    assert len(sparsum.communities(frame(dict(zip(("source", "target"), log.values(), strict=True)))).id) == 4
    assert sparsum.communities(frame(log), format="dense").side.tolist() == ["row"] * 3 + ["column"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"user": [1], "item": [2]}, "make a data frame"),
        ([{"user": 1, "item": 2}], "make a data frame"),
        (np.zeros(2, "i4,i4"), "make a data frame"),
        (io.StringIO("1,2"), "the file's path"),
        (pd.Series([1, 2]), "reset_index"),
        (pd.DataFrame({"Item1": ["a"], "Item2": ["b"], "Item3": ["c"]}), "a list of baskets"),
    ],
)
def test_what_is_no_table_is_named(data, words):
    with pytest.raises(sparsum.InputError, match=words):
        sparsum.read(data)


@pytest.mark.parametrize("method", [sparsum.compare, sparsum.split, sparsum.communities])
def test_a_narrow_array_needs_its_format(method):
    with pytest.raises(sparsum.InputError, match='format="table" or format="dense"'):
        method(np.arange(30).reshape(10, 3))


def test_results_as_containers():
    found = sparsum.concepts([["tea"], ["tea", "jam"]])
    assert "2 x 2" in repr(found)
    assert found.to_arrow()["support"].to_pylist() == [2, 1]
    assert "support" in found.collect()
    assert "lift" not in found.collect()
    assert (2, ("tea",)) in found.collect()
