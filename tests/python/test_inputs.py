"""Each kind of input gives the plain one's result, or a ValueError."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import sparsum
from support import CASES

DENSE = np.random.default_rng(0).poisson(0.7, (30, 12)).astype(float)
CELLS = {(row, column): DENSE[row, column] for row, column in np.argwhere(DENSE).tolist()}


def cells(data, **options):
    found = {}
    for user, item, value in sparsum.read(data, **options).records():
        found[user, item] = found.get((user, item), 0) + value
    return found


def with_wide_indices():
    matrix = sp.csr_array(DENSE)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_with_repeats():
    plain = sp.csr_array(DENSE[:, ::-1])
    return sp.csr_array(
        (np.repeat(plain.data / 2, 2), np.repeat(11 - plain.indices, 2), 2 * plain.indptr), (30, 12)
    )


@pytest.mark.parametrize(
    "data",
    [
        DENSE,
        DENSE.tolist(),
        np.asfortranarray(DENSE, np.int8),
        with_wide_indices(),
        unsorted_with_repeats(),
        *(kind(DENSE) for kind in (sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_matrix, sp.dok_array)),
    ],
)
def test_matrices(data):
    assert cells(data) == CELLS
    assert cells(data, transpose=True) == {pair[::-1]: value for pair, value in CELLS.items()}
    assert list(sparsum.neighbors(data, repeats="sum")) == list(sparsum.neighbors(DENSE))


def broken(**arrays):
    matrix = with_wide_indices()
    for name, change in arrays.items():
        setattr(matrix, name, change(getattr(matrix, name)))
    return matrix


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (broken(indices=lambda own: own + 5), "outside"),
        (broken(indices=lambda own: own + 2**32), "limit"),
        (broken(indices=lambda own: own[:-1]), "differ in length"),
        (broken(indptr=lambda own: own[::-1]), "must rise"),
        (broken(indptr=lambda own: own[:-1]), "one more offset"),
        (broken(data=lambda own: own * 1e300), "infinity"),
        (sp.coo_array((2**31, 1)), "out of range"),
        ([[1, np.nan]], "NaN"),
        ([1, 2], "2 dimensions"),
        ("no-such-file.csv", "no-such-file"),
    ],
)
def test_bad_data(data, words):
    with pytest.raises(sparsum.InputError, match=words):
        sparsum.read(data)


def test_bad_options():
    with pytest.raises(sparsum.InputError, match="negative") as caught:
        sparsum.NMF(1).fit(CASES / "signed.csv")
    assert caught.value.line == 4
    for options in ({"k": 2**32 + 1}, {"k": -1}, {"metric": "near"}, {"device": "tpu"}, {"threads": -1}):
        with pytest.raises(sparsum.InputError, match=r"\w"):
            sparsum.neighbors(DENSE, **options)
    with pytest.raises(sparsum.InputError, match="has been read"):
        sparsum.neighbors(sparsum.read(DENSE), weighting="log")
    with pytest.raises(TypeError, match="devise"):
        sparsum.neighbors(DENSE, devise="cpu")


def test_graphs(device):
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: (node, "x") if node % 2 else -node)
    graph.add_node("alone")
    found = sparsum.communities(graph, device=device)
    assert list(found.id) == list(graph)
    assert found.modularity == pytest.approx(nx.community.modularity(graph, found.to_sets()))
    assert list(sparsum.communities(nx.to_scipy_sparse_array(graph), device=device).labels) == list(
        found.labels
    )
    assert set(sparsum.neighbors(graph, ids=[(1, "x")]).id) == {(1, "x")}
    arrows = nx.gnp_random_graph(40, 0.1, 1, directed=True)
    found = sparsum.communities(arrows, device=device)
    assert found.modularity == pytest.approx(nx.community.modularity(arrows, found.to_sets()))


def test_a_table_stays_on_the_device(device):
    matrix = sp.csr_array(np.random.default_rng(0).poisson(0.5, (2000, 300)))
    table = sparsum.read(matrix)
    kept, once = (sparsum.NMF(2, max_iter=2, device=device).fit(data) for data in (table, matrix))
    assert (kept.components_ == once.components_).all()
    spared = once.usage_["peak_device_bytes"] - kept.usage_["peak_device_bytes"]
    assert spared == (8 * matrix.nnz if device == "cuda" else 0)
    assert list(sparsum.neighbors(table, device=device)) == list(sparsum.neighbors(matrix, device="cpu"))


@pytest.mark.filterwarnings("ignore")
def test_torch(device):
    torch = pytest.importorskip("torch")
    for tensor in (torch.tensor(DENSE, device=device), torch.tensor(DENSE, device=device).to_sparse_csr()):
        assert cells(tensor) == CELLS
        assert list(sparsum.neighbors(tensor, device=device)) == list(sparsum.neighbors(DENSE))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_cupy(device):
    matrix = pytest.importorskip("cupyx.scipy.sparse").csr_matrix(sp.csr_matrix(DENSE))
    assert cells(matrix) == CELLS
    assert list(sparsum.neighbors(matrix, device=device)) == list(sparsum.neighbors(DENSE))
    matrix.indices[0] = 99
    with pytest.raises(sparsum.InputError, match="outside"):
        sparsum.read(matrix)


def test_a_graphs_nodes_are_its_ids():
    graph = nx.relabel_nodes(nx.gnp_random_graph(30, 0.2, 1, directed=True), lambda node: 29 - node)
    table = sparsum.read(graph)
    assert sparsum.communities(table).modularity == sparsum.communities(graph, directed=True).modularity
    model = sparsum.MatrixFactorization(3, implicit=True).fit(table)
    best = model.recommend(3)
    assert model.predict(3, best.item) == pytest.approx(best.score, abs=1e-6)
    assert len(sparsum.communities(graph.edges)) == 30
    with pytest.raises(ValueError, match="read-only"):
        table.row_ids.sort()


def test_lists_and_masks():
    assert cells([("a", 1, 2.5)]) == {("a", 1): 2.5}
    assert cells(np.ma.masked_equal([[1, 9]], 9)) == {(0, 0): 1}
    model = sparsum.KNN(implicit=True).fit(DENSE)
    assert not {3, 5} & set(model.recommend(history=[[3, 5]]).item)
    with pytest.raises(sparsum.InputError, match="records or a matrix"):
        sparsum.KNN().fit(np.ones((5, 3)))


def test_repeats_in_a_scipy_matrix_add_up_as_they_do_there():
    assert list(sparsum.neighbors(unsorted_with_repeats(), metric="dot")) == list(
        sparsum.neighbors(DENSE, metric="dot")
    )


def test_a_graph_with_two_sides():
    graph = nx.convert_node_labels_to_integers(nx.davis_southern_women_graph())
    found = sparsum.communities(graph, bipartite=True)
    women, events = list(range(18)), list(range(18, 32))
    assert found.id.tolist() == women + events
    matrix = nx.bipartite.biadjacency_matrix(graph, women, events)
    assert found.labels.tolist() == sparsum.communities(matrix, bipartite=True).labels.tolist()
    with pytest.raises(sparsum.InputError, match="attribute bipartite"):
        sparsum.communities(nx.path_graph(3), bipartite=True)


def test_lists_of_three_could_be_records_or_a_matrix():
    with pytest.raises(sparsum.InputError, match="records or a matrix"):
        sparsum.MatrixFactorization().fit([[1, 2, 5], [2, 2, 4]])


def test_files_and_options(tmp_path):
    with pytest.raises(FileNotFoundError) as missing:
        sparsum.load(tmp_path / "none")
    assert isinstance(missing.value, sparsum.FileError)
    (tmp_path / "t.csv").write_text("a,b,c\nann,tea,7\n")
    assert list(sparsum.read(tmp_path / "t.csv", columns=("a", "b", None, "c")).records()) == [
        ("ann", "tea", 7)
    ]
    with pytest.raises(sparsum.InputError, match="iterations must be at least 1"):
        sparsum.MatrixFactorization(iterations=0).fit(DENSE)
    with pytest.raises(TypeError, match="no option 'weight'"):
        sparsum.communities(DENSE, weight=None)
    assert list(sparsum.rules(DENSE, 2, "50%")) == list(sparsum.rules(DENSE, 2, 0.5))
