"""The order of a file's lines doesn't change which vertices share a community."""

import networkx as nx
import numpy as np
import pytest
from support import info, rows, write

NAMES = {
    "numbers": str,
    "alike at both ends": lambda vertex: f"https://{'ab'[vertex % 2]}.example/people/{vertex:05}/",
    "long": lambda vertex: "éz"[vertex % 2] * (250 + vertex % 9) + str(vertex),
}


def random_edges(name=str, vertices=300):
    """Each pair once. There is no structure to find, so any change of luck shows."""
    graph = nx.gnm_random_graph(vertices, 4 * vertices, seed=1)
    weights = np.random.default_rng(1).integers(1, 4, graph.size())
    return [(name(a), name(b), weight) for (a, b), weight in zip(graph.edges, weights, strict=True)]


def shuffled(items, seed):
    return [items[at] for at in np.random.default_rng(seed).permutation(len(items))]


def edge_file(edges):
    return write("g.csv", "source,target,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in edges))


def partitions(*arguments):
    """The communities, and the groups of each level."""
    found = rows("communities", *arguments, "--levels")
    return [
        {
            frozenset(group)
            for group in nx.utils.groups({(row.get("side"), row["id"]): row[name] for row in found}).values()
        }
        for name in found[0]
        if name not in {"id", "side"}
    ]


@pytest.mark.parametrize(
    "options",
    [[], ["--directed"], ["--bipartite"], ["--effort", "fast"], ["--objective", "cpm", "--resolution", 0.1]],
    ids=str,
)
def test_shuffled_lines_with_repeats(device, options):
    edges = random_edges()
    edges += [(a, b, weight / 7) for a, b, weight in edges[::3] + edges[::5]]
    expected = partitions(edge_file(edges), *options, "--device", "cpu")
    assert expected != partitions("g.csv", *options, "--device", "cpu", "--seed", 1)
    for seed in range(2):
        assert partitions(edge_file(shuffled(edges, seed)), *options, "--device", device) == expected


@pytest.mark.parametrize("names", NAMES)
def test_edges_written_either_way_round(device, names):
    edges = random_edges(NAMES[names])
    expected = partitions(edge_file(edges), "--device", device)
    turned = [(b, a, w) if at % 2 else (a, b, w) for at, (a, b, w) in enumerate(shuffled(edges, 0))]
    assert partitions(edge_file(turned), "--device", device) == expected


def test_the_nodes_of_a_gml_file_in_any_order():
    def gml(seed):
        nodes = [f"node [ id {vertex} ]\n" for vertex in shuffled(range(300), seed)]
        edges = [f"edge [ source {a} target {b} ]\n" for a, b, _ in shuffled(random_edges(), seed)]
        return write("g.gml", "graph [\n" + "".join(nodes + edges) + "]\n")

    assert partitions(gml(0)) == partitions(gml(1))


def test_an_edge_list_of_numbers_gives_what_its_matrix_does():
    """It is large enough to be sorted by several threads."""
    count = 70_000
    pairs = shuffled([(a, b) for a in range(2, count + 1) for b in {a - 1, max(a - 3, 1)}], 0)
    lines = "".join(f"{a} {b}\n" for a, b in pairs)
    head = f"%%MatrixMarket matrix coordinate pattern symmetric\n{count} {count} {len(pairs)}\n"
    options = ["--effort", "fast", "--threads", 3]
    assert partitions(write("g.txt", lines), *options) == partitions(write("g.mtx", head + lines), *options)


def test_rows_and_equal_sizes_keep_the_order_of_first_appearance():
    found = rows("communities", write("g.csv", "source,target\nz,y\nb,a\nm,k\nk,l\nl,m\n"))
    assert [row["id"] + row["community"] for row in found] == ["z1", "y1", "b2", "a2", "m0", "k0", "l0"]


@pytest.mark.parametrize("step", [1, -1])
def test_repeats_add_up_alike_in_any_order(step):
    """Added from the left in float64, the small ones vanish, and the tie then rounds down to 1."""
    values = [1, 2.0**-24, *[2.0**-54] * 8][::step]
    path = edge_file([("a", "b", value) for value in values])
    assert np.float32(info(path, "--repeats", "sum")["maximum"]) == np.float32(1 + 2.0**-23)
