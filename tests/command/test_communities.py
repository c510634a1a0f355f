"""`communities`, judged by NetworkX."""

import itertools
import json
import re
import statistics
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import CASES, EXAMPLES, REAL_DATA, parse, random_ratings, refusal, report, rows, sparsum, write


def cluster(*arguments, **options):
    """The communities as sets, in order, and the report."""
    found = rows("communities", *arguments, "--report", "report.json", **options)
    groups = {}
    for row in found:
        groups.setdefault(int(row["community"]), set()).add(row.get("side", "") + row["id"])
    return [groups[number] for number in range(len(groups))], json.loads(Path("report.json").read_text())


def read_case(name):
    return nx.parse_edgelist(
        (CASES / name).read_text().splitlines()[1:], delimiter=",", data=[("weight", float)]
    )


def assert_sound(graph, groups, told, resolution=1):
    assert told["modularity"] == pytest.approx(
        nx.community.modularity(graph, groups, resolution=resolution), abs=1e-7
    )
    assert all(nx.is_connected(graph.subgraph(group).to_undirected()) for group in groups)
    assert [len(group) for group in groups] == sorted(map(len, groups), reverse=True)
    assert (told["vertices"], told["edges"], told["communities"]) == (len(graph), graph.size(), len(groups))


def random_graph(kind, scale):
    """Planted groups, with loops and weights over several orders of magnitude."""
    random = np.random.default_rng(2)
    graph = kind()
    for source in random.integers(0, 400, 2500):
        target = source // 20 * 20 + random.integers(20) if random.random() < 0.7 else random.integers(400)
        graph.add_edge(f"v{source}", f"v{target}", weight=float(np.float32(scale * random.lognormal(0, 2))))
    write(
        "g.csv",
        "source,target,weight\n"
        + "".join(f"{a},{b},{weight}\n" for a, b, weight in graph.edges(data="weight")),
    )
    return graph


@pytest.mark.parametrize(
    ("kind", "scale", "resolution", "options"),
    [
        (nx.Graph, 1, 1, "--effort fast"),
        (nx.Graph, 1e-30, 2.5, "--method louvain"),
        (nx.Graph, 1e30, 0.3, "--effort best"),
        (nx.Graph, 1, 0, ""),
        (nx.DiGraph, 1, 1.5, "--directed"),
    ],
)
def test_weighted_graphs(device, kind, scale, resolution, options):
    graph = random_graph(kind, scale)
    asked = ["g.csv", "--resolution", resolution, "--seed", 4, *options.split()]
    groups, told = cluster(*asked, "--device", device, "--threads", 3)
    assert_sound(graph, groups, told, resolution)
    peer = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    assert told["modularity"] >= nx.community.modularity(graph, peer, resolution=resolution) - 0.005
    assert groups == cluster(*asked, "--device", "cpu", "--threads", 1)[0]
    steps = [level["modularity"] for level in told["levels"] if level["cycle"] == 1]
    assert steps == pytest.approx(sorted(steps), abs=1e-12)


def test_barbers_modularity_is_the_directed_one(device):
    graph = nx.DiGraph()
    for user, item, value in zip(*random_ratings("t.csv", 60, 40, 300), strict=True):
        graph.add_edge(f"rowu{user}", f"columni{item}", weight=value)
    assert_sound(graph, *cluster("t.csv", "--bipartite", "--device", device))


def test_both_sides_can_have_the_same_ids():
    groups, told = cluster(write("t.csv", "1,2\n2,1\n"), "--bipartite")
    assert (groups, told["modularity"]) == ([{"row1", "column2"}, {"row2", "column1"}], 0.5)


def test_the_constant_potts_model_keeps_small_cliques_apart(device):
    graph = nx.relabel_nodes(nx.ring_of_cliques(60, 4), str)
    nx.write_edgelist(graph, "g", data=False)
    assert len(cluster("g")[0]) < 60
    groups, told = cluster("g", "--objective", "cpm", "--resolution", 0.5, "--device", device)
    assert [len(group) for group in groups] == [4] * 60
    assert_sound(graph, groups, told)


def test_levels_are_nested_and_connected(device):
    graph = random_graph(nx.Graph, 1)
    found = rows("communities", "g.csv", "--levels", "--device", device)
    names = [*(name for name in found[0] if name.startswith("level_")), "community"]
    assert len(names) > 1
    for finer, coarser in itertools.pairwise(names):
        parts = nx.utils.groups({row["id"]: row[finer] for row in found}).values()
        assert (
            len(parts)
            == len({(row[finer], row[coarser]) for row in found})
            > len({row[coarser] for row in found})
        )
        assert all(nx.is_connected(graph.subgraph(part)) for part in parts)


def test_ties_have_one_answer(device):
    groups, told = cluster(CASES / "ring12.csv", "--device", device)
    assert told["modularity"] == pytest.approx(5 / 12)
    assert groups == cluster(CASES / "ring12.csv", "--device", "cpu", "--threads", 1)[0]


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_the_bridge_is_never_cut(effort):
    found = [cluster(CASES / "bridge.csv", "--effort", effort, "--seed", seed) for seed in range(20)]
    for groups, told in found:
        assert_sound(read_case("bridge.csv"), groups, told)
    assert max(told["modularity"] for _, told in found) == pytest.approx(0.321535, abs=1e-6)


def test_loops_directions_and_negative_weights(device):
    assert cluster(CASES / "loop.csv", "--device", device)[1]["modularity"] == pytest.approx(0.355)
    assert cluster(CASES / "loop.csv", "--drop-loops")[1]["modularity"] == pytest.approx(5 / 14)
    groups, told = cluster(CASES / "directed.csv", "--directed", "--device", device)
    assert (groups, told["modularity"]) == ([set("abc"), set("def")], pytest.approx(3 / 8))
    assert "line 9" in refusal("communities", CASES / "negative-edge.csv")


def test_each_direction_adds_up_and_the_larger_counts():
    graph = nx.Graph([("a", "b", {"weight": 5}), ("b", "c", {"weight": 1}), ("c", "d", {"weight": 2})])
    assert_sound(graph, *cluster(write("g.csv", "a,b,2\nb,a,4\na,b,3\nb,c,1\nd,c,2\nc,d,1\n")))


@pytest.mark.parametrize(
    "lines", ["2 1 1;3 1 1;3 3 2;5 4 3", "5 4 3;3 3 2;2 1 1;3 1 1", "2 1 1;3 1 1;3 3 2;5 4 1;5 4 2"]
)
def test_a_symmetric_matrix_in_any_order(device, lines):
    head = f"%%MatrixMarket matrix coordinate integer symmetric\n6 6 {lines.count(';') + 1}\n"
    graph = nx.parse_edgelist(["2 1 1", "3 1 1", "3 3 2", "5 4 3"], data=[("weight", float)])
    graph.add_node("6")
    assert_sound(graph, *cluster(write("g.mtx", head + lines.replace(";", "\n")), "--device", device))


@pytest.mark.parametrize(
    "text", ["a,a,1\nb,b,1\n", "a,b,0\n", "%%MatrixMarket matrix coordinate pattern general\n2 2 0\n"]
)
def test_graphs_without_edges(device, text):
    groups, told = cluster(write("g", text), "--drop-loops", "--device", device)
    assert ([len(group) for group in groups], told["modularity"]) == ([1, 1], 0)


def test_neighbours_pipe_into_communities():
    similar = sparsum("neighbors", EXAMPLES / "ratings.csv", "--center", "-k", 3).stdout
    found = parse(sparsum("communities", "-", "--names", EXAMPLES / "films.csv", input=similar).stdout)
    genres = {row["film"]: row["genre"] for row in parse((EXAMPLES / "films.csv").read_bytes(), ",")}
    assert len({(row["community"], genres[row["id"]]) for row in found}) == len(set(genres.values()))


def test_the_bytes_that_a_refusal_names_are_enough(device):
    random_graph(nx.Graph, 1)
    message = refusal("communities", "g.csv", "--device", device, "--memory-limit", "1K")
    needed = int(re.search(r"needs [^(]*\(([0-9,]+) bytes", message)[1].replace(",", ""))
    sparsum("communities", "g.csv", "--device", device, "--memory-limit", needed + 1)


@pytest.mark.parametrize(
    ("file", "two_iterations", "until_stable"),
    [
        ("karate.graph", 0.41979, 0.41979),
        ("lesmis.graph", 0.56669, 0.56669),
        ("football.gml", 0.60457, 0.60457),
        ("email-Eu-core.csv", 0.41647, 0.41745),
        ("netscience.mtx", 0.95496, 0.95499),
        ("CA-HepTh.txt", 0.77669, 0.78097),
        ("PGPgiantcompo.graph", 0.88587, 0.88650),
        ("email-Enron.txt.gz", 0.62371, 0.62739),
    ],
)
def test_real_graphs_against_igraphs_leiden(file, two_iterations, until_stable):
    path = REAL_DATA / "graphs" / file
    if not path.exists():
        pytest.skip("the real data is not here")
    for effort, least in (("default", two_iterations - 0.0005), ("best", until_stable - 0.001)):
        asked = ["communities", path, "--drop-loops", "--effort", effort, "--device", "cpu", "--threads", 1]
        assert statistics.median(report(*asked, "--seed", seed)["modularity"] for seed in range(5)) >= least


def test_a_hub_whose_leaves_crowd_in_spoils_nothing_else(device):
    graph = nx.disjoint_union(nx.ring_of_cliques(20, 6), nx.star_graph(5000))
    nx.write_edgelist(graph, "g.txt", data=False)
    groups, _ = cluster("g.txt", "--objective", "cpm", "--resolution", 0.5, "--device", device)
    assert all({str(6 * clique + at) for at in range(6)} in groups for clique in range(20))


@pytest.mark.parametrize(
    ("shape", "tile"), [((96, 128), (16, 16)), ((16, 16, 32), (8, 8, 8)), ((8192,), (128,))]
)
@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_lattice_is_cut_as_well_as_by_tiles(device, shape, tile, effort):
    lattice = nx.grid_graph(shape[::-1])
    places = {str(np.ravel_multi_index(np.atleast_1d(at), shape)): at for at in lattice}
    graph = nx.relabel_nodes(lattice, {at: name for name, at in places.items()})
    nx.write_edgelist(graph, "g.txt", data=False)
    groups, told = cluster("g.txt", "--effort", effort, "--device", device)
    assert_sound(graph, groups, told)
    tiles = nx.utils.groups({name: tuple(np.atleast_1d(at) // tile) for name, at in places.items()})
    assert told["modularity"] >= nx.community.modularity(graph, tiles.values()) - 0.002
    assert groups == cluster("g.txt", "--effort", effort, "--device", "cpu", "--threads", 1)[0]


@pytest.mark.parametrize("hub", [0, 29_999])
def test_a_hub_takes_one_stretch_of_a_ring(device, hub):
    graph = nx.relabel_nodes(nx.wheel_graph(30_000), lambda at: str((at + hub) % 30_000))
    nx.write_edgelist(graph, "g.txt", data=False)
    groups, told = cluster("g.txt", "--effort", "fast", "--device", device)
    assert_sound(graph, groups, told)
    assert nx.is_connected(graph.subgraph(next(group for group in groups if str(hub) in group) - {str(hub)}))
    # The hub takes a ninth of the ring at best, and the rest is cut into stretches of (8 n / 9) ** 0.5.
    assert told["modularity"] >= 4 / 9 - (8 / 9 / 30_000) ** 0.5 - 0.0003
    assert groups == cluster("g.txt", "--effort", "fast", "--device", "cpu", "--threads", 1)[0]


def test_one_heavy_edge_leaves_the_modularity_exact():
    graph = nx.Graph([(f"v{at}", f"v{at + 1}", {"weight": 0.001}) for at in range(100_000)])
    graph.add_edge("a", "b", weight=2.0**60)
    nx.write_weighted_edgelist(graph, "g.txt")
    groups, told = cluster("g.txt", "--effort", "fast")
    assert told["modularity"] == pytest.approx(nx.community.modularity(graph, groups), abs=1e-10)


def test_notes_and_advice():
    assert (
        b"say --bipartite"
        in sparsum("communities", write("g", "".join(f"1,{at}\n" for at in range(9)))).stderr
    )
    assert b"no edge has a weight" in sparsum("communities", write("g", "a,b,1e-50\n")).stderr
    assert cluster(CASES / "negative-edge.csv", "--weighting", "binary")[1]["edges"] == 8
