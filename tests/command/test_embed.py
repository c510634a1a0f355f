"""`embed`, beside numpy's SVD in float64."""

import numpy as np
import pytest
from support import CASES, ROOT, parse, refusal, report, rows, sparsum, tenx_with_symbols, write, write_matrix


def counts(shape=(150, 90), seed=0):
    random = np.random.default_rng(seed)
    return random.poisson(random.gamma(0.3, size=(shape[0], 4)) @ random.gamma(1, size=(4, shape[1])) + 0.1)


def numbers(lines):
    return np.array([[float(line[name]) for name in line if name.startswith("factor")] for line in lines])


def hellinger(table):
    return np.sqrt(table / np.maximum(table.sum(axis=1, keepdims=True), 1))


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("of", ["rows", "columns"])
@pytest.mark.parametrize("weighting", ["none", "hellinger"])
def test_it_is_the_svd(device, center, of, weighting):
    table = counts()
    table[7] = 0
    options = ["--of", of, "--weighting", weighting, "--device", device, *["--center"] * center]
    told = report("embed", write_matrix("t.mtx", table), "--rank", 12, *options, "-o", "m")
    table = table if of == "rows" else table.T
    table = hellinger(table) if weighting == "hellinger" else table
    left, values, _ = np.linalg.svd(table - center * table.mean(axis=0))
    assert told["singular_values"] == pytest.approx(values[:12], rel=0.005)
    assert told["variance_shares"] == pytest.approx(values[:12] ** 2 / (values**2).sum(), rel=0.01)
    scores = numbers(rows("export", "m", "--of", of))
    assert abs(scores[:, :3]) == pytest.approx(abs(left[:, :3] * values[:3]), abs=1e-3 * values[0])
    assert numbers(rows("transform", "m", "t.mtx", "--device", device)) == pytest.approx(
        scores, abs=1e-4 * values[0]
    )
    assert numbers(rows("embed", "t.mtx", "--rank", 12, *options)).tolist() == scores.tolist()


def test_a_flat_spectrum_settles(device):
    table = np.random.default_rng(1).poisson(0.05, (900, 700))
    told = report("embed", write_matrix("t.mtx", table), "--rank", 50, "--device", device)
    assert told["singular_values"] == pytest.approx(np.linalg.svd(table, compute_uv=False)[:50], rel=0.005)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_the_rank_is_cut_to_the_table(device, scale):
    table = np.outer([1, 2, 3], [1, 0, 2, 2, 4]) * scale
    told = report("embed", write_matrix("t.mtx", table), "--device", device)
    assert np.array(told["singular_values"]) / scale == pytest.approx([5 * 14**0.5, 0, 0], abs=1e-3)


def test_hellinger_needs_counts():
    table = write("t.csv", "a,x,1\nb,x,-2\n")
    assert "line 2" in refusal("embed", table, "--weighting", "hellinger")
    assert len(rows("embed", table)) == 2


def test_genes_keep_their_symbols():
    sparsum("embed", tenx_with_symbols(), "-o", "m")
    for listed in (rows("export", "m"), rows("cluster", "tenx", "--of", "columns")):
        assert {line["id"]: line["name"] for line in listed} == {"GA": "ga", "GB": "gb", "GC": "gc"}
    assert {(line["neighbor"], line["name"]) for line in rows("neighbors", "m")} >= {("GC", "gc")}
    sparsum("neighbors", "tenx", "-o", "near.tsv")
    assert {line["id"] for line in rows("communities", "near.tsv")} == {"GA", "GC"}


def test_version_1_still_opens(device):
    """These files were written by format version 1, and are never made again."""
    folder = ROOT / "tests" / "models"
    found = rows("transform", folder / "embed.v1.sparsum", CASES / "shop.csv", "--device", device)
    assert numbers(found) == pytest.approx(numbers(parse((folder / "embed.v1.tsv").read_bytes())), abs=1e-5)


@pytest.mark.parametrize("center", [False, True])
def test_one_huge_column_hides_no_other(device, center):
    random = np.random.default_rng(0)
    table = np.c_[random.normal(size=(600, 5)) * 5, random.random(600) * 1e7].astype(np.float32).astype(float)
    options = ["--rank", 3, "--device", device, *["--center"] * center]
    exact = np.linalg.svd(table - center * table.mean(axis=0), compute_uv=False)[:3]
    assert report("embed", write_matrix("t.mtx", table), *options)["singular_values"] == pytest.approx(
        exact, rel=0.005
    )
    assert np.linalg.norm(numbers(rows("embed", "t.mtx", *options)), axis=0) == pytest.approx(
        exact, rel=0.005
    )
