"""igraph's graphs, beside NetworkX's."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sparsum
from sklearn.metrics import adjusted_rand_score

igraph = pytest.importorskip("igraph")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_modularity_is_igraphs_with_loops_and_repeated_edges(directed, weighted):
    edges = [*igraph.Graph.Famous("Zachary").get_edgelist(), (0, 0), (5, 5), (0, 1), (1, 0), (32, 33)]
    graph = igraph.Graph(36, edges, directed)  # two vertices have no edges
    weights = np.random.default_rng(0).integers(1, 5, len(edges)).tolist() if weighted else None
    if weights:
        graph.es["weight"] = weights
    found = sparsum.communities(graph)
    assert found.id.tolist() == list(range(36))
    assert found.modularity == pytest.approx(graph.modularity(found.labels, weights), abs=1e-6)
    assert list(found) == list(sparsum.communities(graph.to_networkx()))


def test_names_are_ids_and_labels_go_by_vertex():
    graph = igraph.Graph.Famous("Zachary")
    graph.vs["name"] = names = [f"m{99 - at}" for at in range(34)]
    graph.vs["club"] = clubs = [club for _, club in nx.karate_club_graph().nodes(data="club")]
    for labels in clubs, "club", dict(zip(names, clubs, strict=True)):
        found = sparsum.communities(graph, labels=labels)
        assert found.id.tolist() == names
        assert found.ari == pytest.approx(adjusted_rand_score(clubs, found.labels))
    assert sparsum.communities(graph.to_networkx(), labels="club").ari == found.ari
    assert set(sparsum.neighbors(graph, 3).neighbor) <= set(names)
    with pytest.raises(sparsum.InputError, match="no attribute of the vertices"):
        sparsum.communities(graph, labels="clubs")


def test_an_edge_without_a_weight_weighs_1():
    graph = igraph.Graph([(0, 1)], directed=True, edge_attrs={"weight": [3]})
    graph.add_edge(1, 0)
    assert list(sparsum.read(graph).records()) == [(0, 1, 3), (1, 0, 1)]


@pytest.mark.parametrize("directed", [False, True])
def test_two_sides_keep_the_order_of_the_vertices(directed):
    types, truth = [True, False] * 4, [0, 0, 1, 1] * 2
    edges = [(0, 1), (5, 0), (4, 1), (4, 5), (2, 3), (7, 2), (6, 3), (6, 7), (0, 3)]
    graph = igraph.Graph.Bipartite(types, edges, directed)
    found = sparsum.communities(graph, bipartite=True, labels=truth)
    assert found.id.tolist() == list(range(8))
    assert found.ari == adjusted_rand_score(truth, found.labels) == 1
    assert found.modularity == pytest.approx(8 / 9 - (5 * 4 + 4 * 5) / 81)  # Barber's
    graph.vs["name"] = list("aabbccdd")  # each side has its own ids
    assert sparsum.communities(graph, bipartite=True).id.tolist() == list("aabbccdd")


@pytest.mark.parametrize(
    ("attributes", "options", "words"),
    [
        ({"vertex_attrs": {"name": ["a", "b", "a"]}}, {}, "twice"),
        ({"vertex_attrs": {"name": ["a", None, "c"]}}, {}, "vertex 1 has no name"),
        ({"edge_attrs": {"weight": [1, "heavy"]}}, {}, "weight must hold numbers"),
        ({}, {"bipartite": True}, "need the attribute type"),
        ({"vertex_attrs": {"type": [0, 1, 1]}}, {"bipartite": True}, "each edge must join"),
    ],
)
def test_bad_graphs(attributes, options, words):
    with pytest.raises(sparsum.InputError, match=words):
        sparsum.communities(igraph.Graph([(0, 1), (1, 2)], **attributes), **options)


def test_neighbors_of_an_undirected_edge_list():
    edges = pd.DataFrame({"source": [1, 1, 2, 2], "target": [3, 4, 3, 4]})
    found = sparsum.neighbors(edges, undirected=True, metric="jaccard")
    assert list(zip(found.id, found.neighbor, found.similarity, strict=True)) == [
        (1, 2, 1),
        (2, 1, 1),
        (3, 4, 1),
        (4, 3, 1),
    ]
    assert found.to_sparse().shape == (4, 4)
