"""`neighbors` of dense vectors, judged by scipy in float64."""

import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import EXAMPLES, parse, refusal, rows, sparsum, write, write_matrix

RANDOM = np.random.default_rng(5)
VECTORS = {
    "normal": RANDOM.normal(size=(700, 37)),
    "far apart": RANDOM.normal(size=(600, 3)) * 1e-3 + RANDOM.integers(-2, 3, (600, 3)) * 1e3,
    "ties": RANDOM.integers(0, 3, (500, 4)).astype(float),
    "an outlier": np.vstack([RANDOM.normal(size=(300, 5)), np.full((1, 5), 1e30)]),
    "tiny": RANDOM.normal(size=(300, 8)) * 1e-30,
    "wide": RANDOM.normal(size=(60, 1536)) + 100,
    "zeros": np.zeros((40, 2)),
    "many": RANDOM.normal(size=(2100, 6)) + RANDOM.integers(0, 2, (2100, 6)) * 30,
    "few": RANDOM.normal(size=(4, 1)),
    "one": np.ones((1, 3)),
    "ties of tenths": RANDOM.integers(0, 3, (500, 4)) / 10,
    "flags": (RANDOM.random((2200, 32)) < 0.1).astype(float),
    "the largest exact halves": RANDOM.integers(-1, 2, (600, 8)) * 127 + RANDOM.integers(0, 3, (600, 8)) / 2,
    "large whole numbers": RANDOM.integers(0, 3, (400, 4)) + RANDOM.integers(0, 2, (400, 4)) * 30_000.0,
}


def nearest(vectors, k, queries, allowed):
    allowed = set(allowed)
    distances = cdist(*[vectors.astype(np.float32).astype(float)] * 2).astype(np.float32)
    return [
        (query + 1, other + 1, distances[query, other])
        for query in queries
        for other in [
            at for at in np.argsort(distances[query], kind="stable") if at != query and at in allowed
        ][:k]
    ]


def found(*arguments):
    listed = rows("neighbors", *arguments, "--metric", "euclidean")
    return [(int(row["id"]), int(row["neighbor"]), np.float32(row["distance"])) for row in listed]


@pytest.mark.parametrize("name", VECTORS)
def test_the_lists_are_exact(device, name):
    vectors = VECTORS[name].astype(np.float32).astype(float)
    everyone = range(len(vectors))
    by_rows, by_columns = write_matrix("rows.mtx", vectors), write_matrix("columns.mtx", vectors.T)
    assert found(by_rows, "--of", "rows", "-k", 7, "--device", device) == nearest(
        vectors, 7, everyone, everyone
    )
    write("only", "".join(f"{at + 1}\n" for at in everyone[::3]))
    asked = ["--id", len(vectors), "--id", 1, "--only", "only", "-k", 40, "--threads", 3, "--device", device]
    assert found(by_columns, *asked) == nearest(
        vectors, 40, dict.fromkeys([len(vectors) - 1, 0]), everyone[::3]
    )


@pytest.mark.parametrize("name", ["normal", "many", "tiny", "an outlier", "few"])
def test_the_cosines_are_exact(device, name):
    vectors = VECTORS[name].astype(np.float32).astype(float)
    vectors[1], vectors[2] = 0, vectors[0]
    path = write_matrix("rows.mtx", vectors, np.ones(vectors.shape))
    write("exclude", "4\n")
    listed = rows("neighbors", path, "--of", "rows", "-k", 7, "--exclude", "exclude", "--device", device)
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    cosines = units @ units.T
    np.fill_diagonal(cosines, 0)
    cosines[:, 3] = 0
    best = -np.sort(-cosines, axis=1)[:, :7]
    pairs = np.array([[int(row["id"]), int(row["neighbor"])] for row in listed]).T - 1
    similarities = [float(row["similarity"]) for row in listed]
    assert pairs[0].tolist() == np.nonzero(best > 1e-6)[0].tolist()
    assert np.unique(pairs, axis=1).shape == pairs.shape
    assert similarities == pytest.approx(cosines[tuple(pairs)], abs=1e-7)
    assert similarities == pytest.approx(best[best > 1e-6], abs=1e-6)
    assert (listed[0]["neighbor"], similarities[0]) == ("3", 1)


def test_a_models_factors(films):
    exported = rows("export", films)
    vectors = np.array([[float(row[f"factor_{at}"]) for at in (1, 2, 3)] for row in exported])
    listed = rows("neighbors", films, "--metric", "euclidean", "-k", 2)
    expected = nearest(vectors, 2, range(len(vectors)), range(len(vectors)))
    assert [row["neighbor"] for row in listed] == [exported[other - 1]["id"] for _, other, _ in expected]


@pytest.mark.parametrize("name", ["normal", "far apart"])
def test_the_bytes_that_a_refusal_names_are_enough(device, name):
    command = [write_matrix("t.mtx", VECTORS[name]), "--of", "rows", "--device", device]
    message = refusal("neighbors", *command, "--metric", "euclidean", "--memory-limit", "1K")
    needed = int(re.search(r"needs [^(]*\(([0-9,]+) bytes", message)[1].replace(",", ""))
    assert found(*command, "--memory-limit", needed + 1) == found(*command)


def test_refusals():
    sparse = write("t.mtx", "%%MatrixMarket matrix coordinate real general\n90000 9000 1\n1 1 1\n")
    assert "is for dense vectors" in refusal("neighbors", sparse, "--metric", "euclidean")
    assert "drop --center" in refusal("neighbors", sparse, "--metric", "euclidean", "--center", code=2)
    assert "euclidean" in refusal("knn", sparse, "--metric", "euclidean", "-o", "m", code=2)


def test_distances_are_no_weights():
    listed = sparsum("neighbors", EXAMPLES / "ratings.csv", "--metric", "euclidean", "-k", 3).stdout
    assert "--weighting binary" in refusal("communities", "-", input=listed)
    assert len(parse(sparsum("communities", "-", "--weighting", "binary", input=listed).stdout)) == 24
