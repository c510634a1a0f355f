"""Several ranks, several GPUs and streaming, each against a plain run."""

import json
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from logs import events, write_log
from safetensors.numpy import load_file
from support import (
    BUILD,
    LIMITED,
    mpirun,
    on_ranks,
    parse,
    random_ratings,
    refusal,
    report,
    sparsum,
    write,
    write_matrix,
)


def last_report():
    return json.loads(Path("report.json").read_text())


@pytest.fixture(params=[("processes", 2), ("processes", 3), ("threads", 2), ("threads", 3)], ids=str)
def ranks_run(request, device):
    """Runs a command on several ranks, and returns its output."""
    kind, count = request.param

    def run(*arguments):
        arguments = [*arguments, "--report", "report.json", "--device"]
        if kind == "processes":
            done = on_ranks(count, *arguments, device)
        elif device == "cuda":
            done = sparsum(*arguments, "cuda:" + ",".join("0" * count))
        else:
            done = sparsum(
                *arguments, device, executable=LIMITED, env=os.environ | {"SPARSUM_CPU_RANKS": str(count)}
            )
        assert last_report()["ranks"] == count
        assert last_report()["received_bytes"] > 0
        return done.stdout

    return run


def planted_edges(vertices, count, seed):
    """Groups of 25 with noise, a few hubs, loops and repeats."""
    random = np.random.default_rng(seed)
    source = random.integers(vertices, size=count)
    near = np.minimum(source // 25 * 25 + random.integers(25, size=count), vertices - 1)
    far = (vertices * random.random(count) ** 4).astype(int)
    return source, np.where(random.random(count) < 0.6, near, far), random.random(count) + 0.1


def edge_file(vertices=1500, count=9000):
    lines = [f"v{a},v{b},{w:.3f}\n" for a, b, w in zip(*planted_edges(vertices, count, 0), strict=True)]
    return write("edges.csv", "from,to,weight\n" + "".join(lines))


def triangle_file(vertices=1500, count=9000, *, repeats=False):
    source, target, _ = planted_edges(vertices, count, 1)
    pairs = np.column_stack([np.maximum(source, target), np.minimum(source, target)]) + 1
    pairs = pairs if repeats else np.unique(pairs, axis=0)
    head = f"%%MatrixMarket matrix coordinate pattern symmetric\n{vertices + 9} {vertices + 9} {len(pairs)}\n"
    return write("triangle.mtx", head + "".join(f"{a} {b}\n" for a, b in pairs))


def ring_file(vertices=20000):
    lines = [f"{(v - 1) % vertices + 1} {(v + 1) % vertices + 1}\n" for v in range(vertices)]
    return write("ring.graph", f"{vertices} {vertices}\n" + "".join(lines))


def wheel_file(vertices=20000):
    return write("wheel.txt", "".join(f"0 {v}\n{v} {v % vertices + 1}\n" for v in range(1, vertices + 1)))


def star_file():
    """Its leaves all crowd into one community, which makes the sweeps cautious."""
    return write("star.csv", "".join(f"hub,leaf{leaf}\n" for leaf in range(400)))


def two_sides_file():
    pairs = np.random.default_rng(0).integers([60, 400], size=(3000, 2))
    return write("sides.csv", "".join(f"{user},{item}\n" for user, item in pairs))


GRAPHS = {
    "two sides": lambda: [two_sides_file(), "--iterations", 1],
    "weighted": lambda: [edge_file(), "--levels"],
    "triangle": lambda: [triangle_file(), "--effort", "fast"],
    "repeats": lambda: [triangle_file(repeats=True), "--drop-loops", "--iterations", 2],
    "directed": lambda: [edge_file(), "--directed", "--weighting", "tfidf", "--iterations", 1],
    "bipartite": lambda: [edge_file(), "--bipartite", "--iterations", 1],
    "crowded": lambda: [star_file(), "--objective", "cpm", "--resolution", 0.05, "--iterations", 2],
    "bm25": lambda: [edge_file(), "--weighting", "bm25", "--iterations", 1],
    "metis": lambda: [ring_file(), "--effort", "fast"],
    "pairs": lambda: [ring_file(), "--directed", "--iterations", 1, "--levels"],
    "hub": lambda: [wheel_file(), "--unipartite", "--effort", "fast"],
    "one edge": lambda: [write("one.csv", "a,b\n")],
}


@pytest.mark.parametrize("graph", GRAPHS)
def test_communities_are_the_same_bytes(ranks_run, graph):
    command = ["communities", *GRAPHS[graph]()]
    plain = sparsum(*command, "--device", "cpu", "--report", "plain.json").stdout
    assert ranks_run(*command) == plain
    for key in "modularity", "edges", "entries", "repeats":
        assert last_report()[key] == json.loads(Path("plain.json").read_text())[key]


@pytest.mark.parametrize(
    "options", [["--of", "rows"], ["--center", "-k", 7], ["--id", "i5", "--id", "i2"]], ids=str
)
def test_neighbors_are_the_same_bytes(ranks_run, device, options):
    random_ratings("r.csv", 2500, 700, 40000)
    plain = sparsum("neighbors", "r.csv", *options, "--device", device).stdout
    assert ranks_run("neighbors", "r.csv", *options) == plain


def test_nearest_vectors_are_the_same_bytes(device):
    random_ratings("r.csv", 100, 70, 3000)
    command = ["neighbors", "r.csv", "--metric", "euclidean", "--device"]
    assert on_ranks(3, *command, device).stdout == sparsum(*command, "cpu").stdout


@pytest.mark.parametrize(
    ("timed", "options"),
    [(False, []), (True, ["--keep-seen"]), (True, ["--method", "als", "--method", "knn"])],
    ids=str,
)
def test_fit_is_the_same_bytes(ranks_run, device, timed, options):
    user, item, time = events(drift=8 * timed, repeats=0.2)
    command = ["fit", write_log("log.csv", user, item, time if timed else None), *options, "-o"]
    plain = report(*command, "plain.sparsum", "--device", device)
    ranks_run(*command, "m.sparsum")
    assert Path("m.sparsum").read_bytes() == Path("plain.sparsum").read_bytes()
    assert "beats" in plain["verdict"]
    for shared, alone in zip(last_report()["candidates"], plain["candidates"], strict=True):
        assert shared | {"seconds": 0} == alone | {"seconds": 0}


def test_fit_takes_more_ranks_than_candidates():
    command = ["fit", write_log("log.csv", *events()), "--device", "cpu", "-o", "-"]
    many = sparsum(*command, executable=LIMITED, env=os.environ | {"SPARSUM_CPU_RANKS": "5"})
    assert many.stdout == sparsum(*command).stdout


def test_factor_finds_the_seen_pairs_of_every_rank(ranks_run):
    fitted = set(zip(*random_ratings("r.csv", 200, 100, 6000)[:2], strict=True))
    tested = set(zip(*random_ratings("t.csv", 200, 100, 900, seed=1)[:2], strict=True))
    ranks_run("factor", "r.csv", "--test", "t.csv", "--rank", 2, "--iterations", 1, "-o", "m")
    assert last_report()["seen_pairs"] == len(fitted & tested) > 0


@pytest.mark.parametrize("options", [[], ["--implicit"], ["--solver", "ccd"]], ids=str)
def test_factor_fits_as_well_and_saves_the_whole_history(ranks_run, device, options):
    random_ratings("r.csv", 500, 200, 15000)
    command = ["factor", "r.csv", "--rank", 5, "--iterations", 8, *options]
    plain = report(*command, "--device", device, "-o", "plain.sparsum")["iterations"][-1]
    ranks_run(*command, "-o", "ranks_run.sparsum")
    found = last_report()["iterations"][-1]
    assert found["loss"] == pytest.approx(plain["loss"], rel=1e-3)
    assert found.get("train_rmse", 0) == pytest.approx(plain.get("train_rmse", 0), abs=1e-3)
    expected, saved = load_file("plain.sparsum"), load_file("ranks_run.sparsum")
    assert saved.keys() == expected.keys()
    for name in expected:
        if name.startswith("history") or "ids" in name:
            assert np.array_equal(saved[name], expected[name]), name
        if name.startswith("baseline"):
            assert saved[name] == pytest.approx(expected[name], abs=1e-6), name
    products = [model["row_factors"] @ model["column_factors"].T for model in (saved, expected)]
    assert np.abs(products[0] - products[1]).mean() < 0.01
    assert len(parse(sparsum("recommend", "ranks_run.sparsum", "--user", "u1", "-n", 3).stdout)) == 3
    ranks_run(*command, "--forget-users", "-o", "items.sparsum")
    assert np.array_equal(load_file("items.sparsum")["column_factors"], saved["column_factors"])


@pytest.mark.parametrize(("solver", "scale"), [("als", 1e20), ("ccd", 1e-20)])
def test_factor_follows_the_scale_without_a_penalty(ranks_run, solver, scale):
    table = scale * np.outer([1, -3, 2, 5], [1, 2, -4])
    present = np.ones(table.shape, bool)
    present[1:, 1:] = False
    options = ["--rank", 1, "--no-bias", "--lambda", 0, "--solver", solver, "--iterations", 100]
    ranks_run("factor", write_matrix("t.mtx", table, present), *options, "-o", "m.sparsum")
    model = load_file("m.sparsum")
    np.testing.assert_allclose(model["row_factors"] @ model["column_factors"].T, table, rtol=0.01)


@pytest.mark.parametrize("options", [["--weighting", "bm25"], ["--loss", "kl"], ["--solver", "pgd"]], ids=str)
def test_nmf_fits_as_well(ranks_run, device, options):
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(0.3, size=(300, 4)) @ random.gamma(0.3, size=(4, 120)))
    command = [
        "nmf",
        write_matrix("c.mtx", counts),
        "--rank",
        4,
        "--iterations",
        15,
        "--tolerance",
        0,
        *options,
    ]
    plain = report(*command, "--device", device, "-o", "plain.sparsum")
    assert len(parse(ranks_run(*command, "-o", "ranks_run.sparsum"))) == 40
    assert last_report()["relative_error"] == pytest.approx(plain["relative_error"], abs=1e-3)
    saved, expected = load_file("ranks_run.sparsum"), load_file("plain.sparsum")
    products = [model["row_factors"] @ model["column_factors"].T for model in (saved, expected)]
    assert np.abs(products[0] - products[1]).mean() < 0.01 * products[1].mean()


def test_nmf_starts_alike_where_the_table_has_a_symmetry(ranks_run, device):
    pairs = [(a, b) for a, b in nx.karate_club_graph().edges for a, b in [(a, b), (b, a)]]
    command = [
        "nmf",
        write("k.csv", "".join(f"{a},{b}\n" for a, b in pairs)),
        "--rank",
        16,
        "--iterations",
        1,
    ]
    plain = report(*command, "--device", device)["relative_error"]
    ranks_run(*command)
    assert last_report()["relative_error"] == pytest.approx(plain, abs=1e-3)


def planted_counts():
    random = np.random.default_rng(0)
    kinds = np.arange(600) % 4
    return random.poisson(random.gamma(0.3, 3, size=(4, 150))[kinds]), kinds


@pytest.mark.parametrize("options", [[], ["--center"], ["--of", "columns"]], ids=str)
def test_embed_finds_the_singular_vectors(ranks_run, options):
    counts, _ = planted_counts()
    ranks_run("embed", write_matrix("c.mtx", counts), "--rank", 3, *options, "-o", "m.sparsum")
    model = load_file("m.sparsum")
    centred = counts - counts.mean(axis=0) * ("--center" in options)
    left, values, right = np.linalg.svd(centred, full_matrices=False)
    assert model["singular_values"] == pytest.approx(values[:3], rel=1e-3)
    expected = left[:, :3] * values[:3] @ right[:3]
    np.testing.assert_allclose(model["row_factors"] @ model["column_factors"].T, expected, atol=0.02)


def test_embed_takes_fewer_vectors_than_ranks():
    command = ["embed", write("t.csv", "a,x,1\na,y,2\nb,x,3\n"), "--device", "cpu"]
    assert on_ranks(3, *command).stdout == sparsum(*command).stdout


def test_cluster_finds_the_planted_groups(ranks_run):
    counts, kinds = planted_counts()
    command = ["cluster", write_matrix("c.mtx", counts), "--map", "--levels", "--markers", "markers.tsv"]
    found = [row["cluster"] for row in parse(ranks_run(*command))]
    assert len(set(found)) == len(set(zip(found, kinds, strict=True))) == 4
    markers = Path("markers.tsv").read_bytes()
    sparsum(*command, "--device", "cpu")
    assert markers == Path("markers.tsv").read_bytes()


@pytest.mark.parametrize("output", ["groups.csv", "map.svg"])
def test_cluster_of_points_is_the_same_bytes(output):
    points = np.random.default_rng(0).normal(size=(900, 2)) + 9 * (np.arange(900) % 3)[:, None]
    np.savetxt("p.csv", points, delimiter=",", header="x,y", comments="", fmt="%.4f")
    write("labels.txt", "a\nb\nc\n" * 300)
    command = ["cluster", "p.csv", "--format", "dense", "--labels", "labels.txt", "--device", "cpu", "-o"]
    sparsum(*command, f"plain-{output}")
    on_ranks(3, *command, output)
    assert Path(output).read_bytes() == Path(f"plain-{output}").read_bytes()


def test_a_model_goes_to_standard_output():
    command = ["factor", edge_file(), "--rank", 2, "--iterations", 1, "-o", "-"]
    assert on_ranks(1, *command).stdout == sparsum(*command).stdout


def test_one_rank_is_the_plain_command():
    command = ["communities", edge_file()]
    assert on_ranks(1, *command).stdout == sparsum(*command).stdout


def test_other_commands_run_on_one_rank_and_say_so():
    done = on_ranks(2, "info", edge_file())
    assert done.stdout == sparsum("info", "edges.csv").stdout
    assert done.stderr.count(b"`info` runs on one of the 2 ranks") == 1
    assert on_ranks(2, "factor", "--help").stdout == sparsum("factor", "--help").stdout


@pytest.mark.parametrize(
    ("ending", "options", "code"),
    [
        ("x,y,999\nv,w,998\np,q,997\n", [], 1),
        ("x,y,1\nx,y,2\n", ["--repeats", "error"], 1),
        ("x,y,high\n", [], 1),
        ("", ["--memory-limit", "1K"], 1),
        ("", ["--rank", "many"], 2),
        ("", ["--report", "r.csv"], 2),
    ],
)
def test_an_error_ends_all_ranks_with_one_message_and_no_file(ending, options, code):
    random_ratings("r.csv", 50, 40, 600)
    write("r.csv", Path("r.csv").read_text() + ending)
    write("m.sparsum", "the old model")
    command = ["factor", "r.csv", "-o", "m.sparsum", "--device", "cpu", *options]
    message = on_ranks(3, *command, code=code).stderr.decode()
    assert message.count("sparsum: ") == 1
    assert refusal(*command, code=code).splitlines()[0].partition(" needs ")[0] in message
    assert sorted(path.name for path in Path().iterdir()) == ["m.sparsum", "r.csv"]
    assert Path("m.sparsum").read_text() == "the old model"


@pytest.mark.parametrize(
    ("other", "code", "words"),
    [
        (["missing.csv"], 1, "(on rank 1)"),
        (["longer.csv"], 1, "the ranks differ"),
        (["stale.csv"], 1, "the ranks differ"),
        (["r.csv", "--seed", 1], 1, "the ranks differ"),
        (["r.csv", "--lambda", 5], 2, "the ranks differ"),
        (["r.csv", "--rank", "many"], 2, "the ranks differ"),
    ],
)
def test_a_rank_with_other_arguments_ends_all(other, code, words):
    random_ratings("r.csv", 50, 40, 600)
    random_ratings("longer.csv", 50, 40, 601)
    write("stale.csv", Path("r.csv").read_text().replace(",3\n", ",4\n", 1))
    start = ["-n", 1, BUILD / "sparsum-mpi", "factor", "-o", "m.sparsum"]
    message = mpirun(*start, "r.csv", ":", *start, *other, code=code).stderr.decode()
    assert message.count("sparsum: ") == 1
    assert words in message
    assert not Path("m.sparsum").exists()


def test_ranks_cannot_all_read_a_pipe():
    assert b"can be read only once" in on_ranks(2, "communities", "-", code=2).stderr


def in_blocks(entries):
    return {"executable": LIMITED, "env": os.environ | {"SPARSUM_BLOCK_ENTRIES": str(entries)}}


@pytest.mark.parametrize(
    "options", [["--of", "rows"], ["--metric", "jaccard", "-k", 50], ["--id", "i5", "--id", "i2"]], ids=str
)
def test_neighbors_in_parts_are_the_same_bytes(device, options):
    random_ratings("r.csv", 900, 400, 20000)
    command = ["neighbors", "r.csv", *options, "--device", device]
    assert sparsum(*command, "--report", "report.json", **in_blocks(4500)).stdout == sparsum(*command).stdout
    assert last_report()["streamed"]


def test_communities_of_a_graph_that_is_built_on_the_host(device):
    command = ["communities", edge_file(), "--device", device]
    assert sparsum(*command, **in_blocks(1000)).stdout == sparsum(*command).stdout


@pytest.mark.parametrize(
    "command", [["factor"], ["factor", "--implicit"], ["nmf"], ["nmf", "--loss", "kl"]], ids=str
)
def test_a_fit_in_blocks_is_as_good(device, command):
    random_ratings("r.csv", 500, 200, 15000)
    command = [*command, "r.csv", "--rank", 5, "--iterations", 6, "--device", device, "-o", "m.sparsum"]
    plain = report(*command)["iterations"][-1]["loss"]
    sparsum(*command, "--report", "report.json", **in_blocks(2000))
    assert last_report()["iterations"][-1]["loss"] == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize(("solver", "scale"), [("als", 1e-20), ("ccd", 1e20)])
def test_a_fit_in_blocks_follows_the_scale(device, solver, scale):
    row, column, value = random_ratings("r.csv", 500, 200, 15000)
    write(
        "scaled.csv",
        "".join(f"u{r},i{c},{v * scale:g}\n" for r, c, v in zip(row, column, value, strict=True)),
    )
    options = ["--solver", solver, "--rank", 5, "--iterations", 6, "--device", device, "-o", "m.sparsum"]
    plain = report("factor", "r.csv", *options)["iterations"][-1]["train_rmse"]
    sparsum("factor", "scaled.csv", *options, "--report", "report.json", **in_blocks(2000))
    assert last_report()["iterations"][-1]["train_rmse"] / scale == pytest.approx(plain, rel=0.01)


on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def streamed_output(device, limit, *command):
    output = sparsum(*command, "--device", device, "--memory-limit", limit, "--report", "report.json").stdout
    assert last_report()["streamed"]
    assert last_report()["peak_bytes"]["device"] <= limit
    return output


@on_gpu
@pytest.mark.parametrize("options", [[], ["--directed", "--objective", "cpm", "--resolution", 0.01]], ids=str)
@pytest.mark.parametrize("limit", [8 << 20, 14 << 20])
def test_streamed_communities_are_the_same_bytes(device, options, limit):
    command = ["communities", triangle_file(20000, 600000), *options]
    assert streamed_output(device, limit, *command) == sparsum(*command, "--device", "cpu").stdout


@on_gpu
@pytest.mark.parametrize("gpus", ["", ":0,0"])
def test_streamed_neighbors_are_the_same_bytes(device, gpus):
    random_ratings("r.csv", 6000, 3000, 500000)
    plain = sparsum("neighbors", "r.csv", "--device", "cpu").stdout
    assert streamed_output(device + gpus, 8 << 20, "neighbors", "r.csv") == plain


@on_gpu
@pytest.mark.parametrize("gpus", ["", ":0,0"])
@pytest.mark.parametrize(
    "command", [["factor"], ["factor", "--implicit"], ["nmf"], ["nmf", "--loss", "kl"]], ids=str
)
def test_a_streamed_fit_is_as_good(device, gpus, command):
    random_ratings("r.csv", 4000, 2000, 2000000)
    command = [*command, "r.csv", "--rank", 8, "--iterations", 5, "-o", "m.sparsum"]
    plain = report(*command, "--device", device)["iterations"][-1]["loss"]
    streamed_output(device + gpus, 14 << 20, *command)
    assert last_report()["iterations"][-1]["loss"] == pytest.approx(plain, rel=1e-3)


@on_gpu
def test_ccd_does_not_stream_and_names_als(device):
    random_ratings("r.csv", 2000, 1000, 500000)
    command = ["factor", "r.csv", "--solver", "ccd", "--rank", 4, "-o", "m.sparsum"]
    assert "use ALS" in refusal(*command, "--device", device, "--memory-limit", "4M")
