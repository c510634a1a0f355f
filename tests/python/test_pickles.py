"""Whatever a call returns or raises can go to another process."""

import errno
import pickle

import networkx as nx
import numpy as np
import pytest
import sparsum
from sparsum._tables import unpickle
from support import CASES, EXAMPLES, write

FILMS = EXAMPLES / "ratings.csv"
ANIMALS = EXAMPLES / "animals.cxt"


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def model():
    return sparsum.MatrixFactorization(2, iterations=2).fit(FILMS).model_


RESULTS = {
    "devices": sparsum.devices,
    "neighbors": lambda: sparsum.neighbors(FILMS, 2),
    "communities": lambda: sparsum.communities(nx.karate_club_graph()),
    "lattice": lambda: sparsum.lattice(ANIMALS),
    "rules": lambda: sparsum.rules(ANIMALS),
    "implications": lambda: sparsum.implications(ANIMALS),
    "collected concepts": lambda: sparsum.concepts(ANIMALS).collect(),
    "compare": lambda: sparsum.compare(FILMS),
    "evaluate": lambda: sparsum.evaluate(sparsum.KNN().fit((parts := sparsum.split(FILMS))[0]), parts[1]),
    "recommend": lambda: model().recommend(),
    "predict": lambda: model().predict(FILMS),
    "export": lambda: model().export(),
    "components": lambda: sparsum.NMF(2).fit(np.eye(4) + 1).model_.components(),
    "records": lambda: sparsum.read(FILMS).records(),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result(name):
    found = RESULTS[name]()
    copy = again(found)
    assert type(copy) is type(found)
    assert len(copy) > 0
    np.testing.assert_equal(vars(copy), vars(found))


def test_concepts_keep_their_options_and_the_types_of_their_ids():
    baskets = [[1, 2], [1, 2, 3], [1], [4]]
    copy = again(sparsum.concepts(baskets, 2, min_size=1, extents=True, progress=lambda *_: None))
    assert list(copy) == [(3, (1,), (0, 1, 2)), (2, (1, 2), (0, 1))]
    assert copy.count() == 2
    assert again(next(iter(copy))).intent == (1,)


SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n4 4 4\n1 1 5\n2 1 1\n3 2 0.5\n4 3 2\n"
TABLES = {
    "text ids and times": lambda: sparsum.read(FILMS, weighting="bm25"),
    "a part of a split": lambda: sparsum.split(FILMS)[0],
    "repeats": lambda: sparsum.read([(1, 5, 1), (1, 5, 9), (2, 5, 4), (2, 6, 1)], repeats="mean"),
    "a symmetric matrix": lambda: sparsum.read(write("s.mtx", SYMMETRIC)),
    "a directed graph": lambda: sparsum.read(nx.gnm_random_graph(30, 90, seed=1, directed=True)),
    "a 10x folder": lambda: sparsum.read(CASES / "tenx"),
}


@pytest.mark.filterwarnings("ignore:a row and a column")
@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_same_answers(name):
    def answers(table):
        found = sparsum.communities(table)
        components = sparsum.NMF(1).fit(table).model_.components()
        return list(table.records()), list(found), found.modularity, list(components), repr(table)

    table = TABLES[name]()
    assert answers(again(table)) == answers(table)


def test_a_table_outlives_its_file():
    packed = pickle.dumps(sparsum.read(write("u.csv", "user,item\na,x\nb,y\n")))
    write("u.csv", "")
    assert list(pickle.loads(packed).records()) == [("a", "x"), ("b", "y")]


def test_a_damaged_table_is_refused():
    packed, labels = sparsum.read(FILMS).__reduce__()[1]
    for damaged in (packed[:10], packed[:-8], packed + bytes(8), b"9" + packed[1:]):
        with pytest.raises(sparsum.InputError, match="damaged"):
            unpickle(damaged, labels)


@pytest.mark.parametrize(
    ("call", "kind", "code", "line"),
    [
        (lambda: sparsum.read("absent.csv"), FileNotFoundError, errno.ENOENT, 0),
        (lambda: model().save("/dev/full"), sparsum.FileError, errno.ENOSPC, 0),
        (lambda: sparsum.read(write("t.csv", "a,b,1\nc,d,2\ne,f,1e39\n")), sparsum.InputError, None, 3),
        (lambda: sparsum.read(FILMS, device="cuda:99"), sparsum.DeviceError, None, 0),
    ],
)
def test_an_error(call, kind, code, line):
    with pytest.raises(kind) as raised:
        call()
    copy = again(raised.value)
    assert (type(copy), str(copy)) == (raised.type, str(raised.value))
    assert (getattr(copy, "errno", None), getattr(copy, "line", 0)) == (code, line)


def test_estimators_that_the_first_release_pickled_have_all_of_todays_parameters():
    saved = pickle.loads((CASES.parent / "models" / "estimators.v1.pickle").read_bytes())
    assert [type(old).__name__ for old, _ in saved] == ["MatrixFactorization", "KNN", "NMF"]
    for old, parameters in saved:
        new = type(old)(**parameters)
        assert old.get_params() == new.get_params()
        assert old.model_.shape == (4, 4)
        assert old.fit(np.eye(3) + 1 if hasattr(old, "transform") else FILMS).model_.shape != (4, 4)


class Tagged(sparsum.NMF):
    def __init__(self, tag):
        super().__init__(2)
        self.tag = tag


def test_a_subclass_may_require_an_argument():
    assert vars(again(Tagged("a"))) == vars(Tagged("a"))
