"""Steps that large inputs take in another way give the bytes of the plain way, which other tests judge."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from support import LIMITED, random_ratings, refusal, rows, sparsum, write

AS_IF_LARGE = {"executable": LIMITED, "env": os.environ | {"SPARSUM_LARGE_STEP": "1"}}


def shuffled_edges(name, vertices=700, count=6000):
    """With repeats, loops, both directions, and ids that only one side has."""
    random = np.random.default_rng(2)
    sources = random.integers(0, vertices, count)
    targets = sources // 50 * 50 + random.integers(0, 60, count)
    weights = random.integers(1, 40, count) / 7
    lines = (f"v{a},v{b},{w}\n" for a, b, w in zip(sources, targets, weights, strict=True))
    return write(name, "source,target,weight\n" + "".join(lines))


@pytest.mark.parametrize("options", [[], ["--drop-loops", "--repeats", "max"], ["--directed"]])
def test_a_graph_from_shuffled_lines(device, options):
    command = ["communities", shuffled_edges("edges.csv"), *options]
    plain = sparsum(*command, "--device", "cpu").stdout
    assert sparsum(*command, "--device", device, **AS_IF_LARGE).stdout == plain


def test_the_map_is_the_same_everywhere(device):
    command = ["communities", shuffled_edges("edges.csv", 280, 1500), "--map"]
    plain = sparsum(*command, "--device", "cpu", env=os.environ | {"SPARSUM_ISA": "baseline"}).stdout
    assert sparsum(*command, "--device", device, **AS_IF_LARGE).stdout == plain


@pytest.mark.parametrize("options", [[], ["--implicit"]])
def test_compare_with_its_intervals(device, options):
    random_ratings("ratings.csv", 70, 40, 900)
    command = ["compare", "ratings.csv", *options, "--device", device]
    assert sparsum(*command, **AS_IF_LARGE).stdout == sparsum(*command).stdout


@pytest.mark.parametrize(
    "options",
    ["none", "binary", "log", "tfidf", "bm25", "hellinger", "bm25 --transpose", "none --columns user,item"],
)
def test_a_log_that_is_uploaded_while_it_is_read_and_weighted_there(device, options):
    """Its later lines are shorter, so it has more records than the GPU has room for."""
    numbers = np.random.default_rng(4).integers(0, [3000, 400, 9], (500_000, 3)).tolist()
    lines = (f"u{u},i{i},{v / 7:.{9 if at < 300_000 else 1}f}\n" for at, (u, i, v) in enumerate(numbers))
    write("log.csv", "user,item,plays\n" + "".join(lines))
    command = ["factor", "log.csv", "--implicit", "--rank", 4, "--iterations", 1, "--threads", 2, "-o", "-"]
    command += ["--device", device, "--weighting", *options.split()]
    assert sparsum(*command, **AS_IF_LARGE).stdout == sparsum(*command).stdout


def test_a_repeat_is_refused_with_its_lines(device):
    write("twice.csv", "user,item,rating\nb,x,1\na,y,2\nb,y,2\na,y,3\n")
    command = ["neighbors", "twice.csv", "--repeats", "error", "--device", device]
    assert "twice.csv: line 5: the pair" in refusal(*command, **AS_IF_LARGE)


@pytest.mark.parametrize("options", [["--implicit"], ["--weighting", "log"], ["--solver", "ccd"]])
def test_a_model_whose_history_is_written_beside_the_fit(device, options):
    random_ratings("ratings.csv", 90, 50, 1500)
    command = ["factor", "ratings.csv", *options, "--rank", 3, "--iterations", 4, "--device", device]
    sparsum(*command, "-o", "plain.sparsum")
    write("early.sparsum", "the old one")
    sparsum(*command, "-o", "early.sparsum", **AS_IF_LARGE)
    assert Path("early.sparsum").read_bytes() == Path("plain.sparsum").read_bytes()
    assert sparsum(*command, "-o", "-", **AS_IF_LARGE).stdout == Path("plain.sparsum").read_bytes()
    assert sorted(map(str, Path().iterdir())) == ["early.sparsum", "plain.sparsum", "ratings.csv"]


def test_a_write_that_fails_beside_the_fit_leaves_the_old_model():
    random_ratings("ratings.csv", 90, 50, 1500)
    write("m.sparsum", "the old one")
    limited = ["-c", 'ulimit -f 4; exec "$0" "$@"', LIMITED, "factor", "ratings.csv", "-o", "m.sparsum"]
    assert "too large" in refusal(*limited, executable="/bin/sh", env=AS_IF_LARGE["env"])
    assert Path("m.sparsum").read_text() == "the old one"
    assert sorted(map(str, Path().iterdir())) == ["m.sparsum", "ratings.csv"]


@pytest.mark.parametrize("name", ["lists.csv", "lists.tsv.gz"])
def test_lists_that_are_written_beside_the_next_batch(device, name):
    random_ratings("ratings.csv", 90, 50, 1500)
    sparsum("factor", "ratings.csv", "--rank", 3, "--iterations", 2, "-o", "m")
    command = ["recommend", "m", "--device", device, "-o"]
    sparsum(*command, "plain.csv" if name == "lists.csv" else "plain.tsv")
    in_batches = AS_IF_LARGE | {"env": AS_IF_LARGE["env"] | {"SPARSUM_BLOCK_ENTRIES": "200"}}
    sparsum(*command, name, **in_batches)
    written = Path(name).read_bytes()
    assert (gzip.decompress(written) if name.endswith(".gz") else written) == next(
        Path().glob("plain.*")
    ).read_bytes()


@pytest.mark.parametrize("items", [150, 700])
@pytest.mark.parametrize("options", [[], ["--implicit"], ["--of", "users"]])
def test_knn_sums_that_shared_memory_cannot_hold(device, items, options):
    random_ratings("ratings.csv", 30, items, 4 * items)
    sparsum("knn", "ratings.csv", *options, "-o", "m")
    command = [
        "recommend",
        "m",
        "--rank-by",
        "similarity" if "--implicit" in options else "rating",
        "--device",
    ]
    little = AS_IF_LARGE | {"env": AS_IF_LARGE["env"] | {"SPARSUM_SHARED_BYTES": "26000"}}
    assert sparsum(*command, device, **little).stdout == sparsum(*command, "cpu").stdout


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_classic_lists_that_take_several_batches(device):
    random_ratings("ratings.csv", 2500, 40, 30000)
    sparsum("knn", "ratings.csv", "--classic", "--of", "users", "-k", 2400, "-o", "m")
    pairs = write("pairs.csv", "user,item\n" + "".join(f"u{n},i{n % 41}\n" for n in range(2510)))
    for command, field in ((["predict", "m", pairs], "prediction"), (["recommend", "m", "-n", 3], "score")):
        ours, plain = (
            [float(row[field]) for row in rows(*command, "--device", on)] for on in (device, "cpu")
        )
        assert ours == pytest.approx(plain, abs=1e-4)
