"""`nmf` and `transform`, judged in float64 from the exported factors."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
from safetensors.numpy import load_file
from support import (
    CASES,
    EXAMPLES,
    REAL_DATA,
    ROOT,
    cells,
    parse,
    refusal,
    report,
    rows,
    sparsum,
    write,
    write_matrix,
)

SOLVERS = [[], ["--solver", "pgd"], ["--loss", "kl"]]


@pytest.fixture(params=SOLVERS, ids=["hals", "pgd", "kl"])
def solver(request, device):
    return [*request.param, "--device", device]


def matrix_of(found):
    return np.array([[float(value) for value in list(row.values())[1:]] for row in found])


def fit(*arguments, **running):
    """W, H and the report."""
    sparsum("nmf", *arguments, "-o", "m.sparsum", "--report", "report.json", **running)
    w, h = (matrix_of(rows("export", "m.sparsum", "--of", axis)) for axis in ("rows", "columns"))
    return w, h.T, json.loads(Path("report.json").read_text())


def counts(height=150, width=70):
    random = np.random.default_rng(0)
    return random.poisson(random.gamma(0.4, 2, (height, 4)) @ random.gamma(0.4, 1, (4, width))).astype(float)


@pytest.mark.parametrize(("rank", "scale"), [(4, 1), (4, 2.0**-90), (19, 2.0**90), (70, 1), (140, 1)])
def test_reported_errors_scale_and_order(solver, rank, scale):
    table = counts(200, max(rank, 70)) * scale
    w, h, told = fit(
        write_matrix("v.mtx", table), "--rank", rank, "--iterations", 40, "--tolerance", 0, *solver
    )
    assert min(w.min(), h.min()) >= 0
    assert len(told["iterations"]) == 40
    assert h.sum(axis=1) == pytest.approx(np.ones(rank), abs=1e-5)
    assert list(w.sum(axis=0)) == sorted(w.sum(axis=0), reverse=True)
    assert told["relative_error"] == pytest.approx(
        np.linalg.norm(table - w @ h) / np.linalg.norm(table), abs=1e-6
    )
    if "kl" in solver:
        assert told["kl"] / scale == pytest.approx(scipy.special.kl_div(table, w @ h).sum() / scale, rel=1e-4)
    assert told["relative_error"] < 0.45


@pytest.mark.parametrize("isa", ["baseline", ""])
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (2, 3)])
def test_the_fit_is_a_stationary_point(isa, solver, l1, l2):
    table = counts()
    options = ["--rank", 4, "--l1", l1, "--l2", l2, "--tolerance", 0, "--iterations", 2000, *solver]
    w, h, told = fit(write_matrix("v.mtx", table), *options, env={**os.environ, "SPARSUM_ISA": isa})
    totals = load_file("m.sparsum")["totals"]
    w, h = w / totals, h * totals[:, None]
    y = np.maximum(w @ h, 1e-30)
    slopes = 1 - table / y if "kl" in solver else y - table
    loss = scipy.special.kl_div(table, y).sum() if "kl" in solver else (slopes**2).sum() / 2
    for factor, slope in ((w, slopes @ h.T), (h, w.T @ slopes)):
        assert np.abs(factor * (slope + l1 + l2 * factor)).sum() < 1e-3 * table.sum()
        loss += l1 * factor.sum() + l2 * (factor**2).sum() / 2
    assert told["iterations"][-1]["loss"] == pytest.approx(loss, rel=1e-3)


def test_threads_change_nothing(solver):
    options = [write_matrix("v.mtx", counts(3000, 90)), "--rank", 5, "--iterations", 5, *solver]
    for threads in (1, 3):
        sparsum("nmf", *options, "--threads", threads, "-o", f"{threads}.sparsum")
    assert Path("1.sparsum").read_bytes() == Path("3.sparsum").read_bytes()


@pytest.mark.parametrize("weighting", ["none", "log", "tfidf", "bm25"])
def test_transform_gives_back_some_rows_with_columns_in_another_order(solver, weighting):
    table = counts()
    w, _, _ = fit(write_matrix("v.mtx", table), "--rank", 4, "--weighting", weighting, *solver)
    lines = [
        f"r{row},{column + 1},{table[row, column]}\n" for row in range(5) for column in reversed(range(70))
    ]
    found = rows("transform", "m.sparsum", write("new.csv", "".join(lines) + "r0,unknown,9\n"), *solver[-2:])
    assert matrix_of(found) == pytest.approx(w[:5], abs=1e-3 * w.max())


@pytest.mark.parametrize("scale", [1e-22, 1e20])
def test_transform_follows_the_scale_of_new_rows(solver, scale):
    w, _, _ = fit(write_matrix("v.mtx", counts()), "--rank", 4, *solver)
    found = rows("transform", "m.sparsum", write_matrix("new.mtx", counts() * scale), *solver[-2:])
    assert matrix_of(found) / scale == pytest.approx(w, abs=1e-3 * w.max())


def test_the_start_comes_from_the_singular_vectors(device):
    """Those of separate blocks are the answer."""
    random = np.random.default_rng(2)
    table = scipy.linalg.block_diag(*(np.outer(random.random(6), random.random(4)) for _ in range(12)))
    options = ["--rank", 12, "--solver", "pgd", "--iterations", 1, "--inner", 1, "--device", device]
    assert report("nmf", write_matrix("v.mtx", table), *options)["iterations"][0]["relative_error"] < 2e-3


def test_kl_with_a_large_l2_only_falls(device):
    told = report(
        "nmf", write_matrix("v.mtx", counts()), "--rank", 5, "--loss", "kl", "--l2", 1e4, "--device", device
    )
    losses = np.array([step["loss"] for step in told["iterations"]])
    assert len(losses) < 500
    assert (np.diff(losses) < 1e-6 * losses[-1]).all()


def test_pgd_stops_at_an_exact_fit(device):
    told = report(
        "nmf", write_matrix("v.mtx", np.diag([1, 2, 3])), "--rank", 3, "--solver", "pgd", "--device", device
    )
    assert len(told["iterations"]) < 20


def test_transform_is_least_squares(device):
    _, h, _ = fit(write_matrix("v.mtx", counts()), "--rank", 6)
    new = np.random.default_rng(5).poisson(2, (20, 70))
    expected = np.array([scipy.optimize.nnls(h.T, row)[0] for row in new])
    assert matrix_of(
        rows("transform", "m.sparsum", write_matrix("new.mtx", new), "--device", device)
    ) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("rank", [65, 130, 270, 520])
def test_rows_of_many_components_are_least_squares(device, rank):
    random = np.random.default_rng(5)
    table, new = (random.poisson(0.05, (height, 2 * rank)) for height in (2 * rank, 6))
    w, h, _ = fit(write_matrix("v.mtx", table), "--rank", rank, "--iterations", 2, "--device", device)
    found = matrix_of(rows("transform", "m.sparsum", write_matrix("new.mtx", new), "--device", device))
    for given, row in zip([*table[:3], *new], [*w[:3], *found], strict=True):
        assert row @ h == pytest.approx(scipy.optimize.nnls(h.T, given)[0] @ h, abs=1e-3)


def test_restarts_keep_the_best_and_tell_what_recurs(device):
    options = [
        write_matrix("noise.mtx", np.random.default_rng(1).poisson(1, (150, 70))),
        "--rank",
        7,
        "--top",
        1,
    ]
    options += ["--device", device]
    assert (
        report("nmf", *options, "--restarts", 6)["relative_error"]
        <= report("nmf", *options)["relative_error"]
    )
    assert min(float(row["recurrence"]) for row in rows("nmf", *options, "--restarts", 6)) < 0.98
    found = rows("nmf", write_matrix("v.mtx", counts()), "--rank", 4, "--restarts", 6, "--device", device)
    assert all(0.99 < float(row["recurrence"]) <= 1 for row in found)


def test_top_columns_and_other_commands():
    _, h, _ = fit(write_matrix("v.mtx", counts()), "--rank", 3)
    found = rows("nmf", "v.mtx", "--rank", 3, "--top", 4)
    assert [int(row["id"]) - 1 for row in found] == list(np.argsort(-h, axis=1)[:, :4].flat)
    assert len(rows("neighbors", "m.sparsum", "--id", 1, "-k", 2)) == 2
    assert "factor or knn" in refusal("recommend", "m.sparsum")
    assert "--transpose" in refusal("transform", "m.sparsum", write("new.csv", "a,b,1\n"))


def test_the_cases(solver):
    assert "line 4" in refusal("nmf", CASES / "signed.csv", "--rank", 1, *solver)
    w, _, told = fit(CASES / "empty-lines.mtx", "--rank", 1, *solver)
    assert told["relative_error"] < 1e-6
    assert (w == 0).any()
    for rank in (1, 3, 31, 33, 100, 1024):
        options = ["--rank", rank, "--tolerance", 0, "--iterations", 500 if rank < 1000 else 10]
        w, h, _ = fit(CASES / "full-3x4.csv", *options, *solver)
        assert np.isfinite(w @ h).all()


@pytest.mark.parametrize("scale", [1, 1e-40])
def test_a_penalty_that_removes_everything(solver, scale):
    done = sparsum("nmf", write_matrix("v.mtx", counts() * scale), "--rank", 2, "--l1", 1e9, *solver)
    assert done.stdout.count(b"\n") == 1
    assert b"removed every component" in done.stderr


def test_version_1_still_opens(device):
    """The file was written by format version 1, and is never made again."""
    folder = ROOT / "tests" / "models"
    found = rows("transform", folder / "nmf.v1.sparsum", EXAMPLES / "ratings.csv", "--device", device)
    expected = matrix_of(parse((folder / "nmf.v1.tsv").read_bytes()))
    assert matrix_of(found) == pytest.approx(expected, abs=1e-4 * expected.max())


def test_absent_means_zero():
    w, h, _ = fit(CASES / "missing-or-zero.csv", "--rank", 1)
    assert (w @ h)[1, 1] == pytest.approx(0.83205, abs=1e-4)
    assert "every value is 0" in refusal("nmf", write("z.csv", "a,b,0\n"), "--rank", 1)


def test_10x_folders():
    assert cells(CASES / "tenx") == {("AAAC-1", "GA"): 4, ("AAAC-1", "GC"): 1, ("TTTG-1", "GB"): 7}
    shutil.copytree(CASES / "tenx", "run")
    write("run/features.tsv.gz", gzip.compress(b"E1\tCD4\tGene Expression\r\nE2\tMS4A1\tx\r\nE3\tCD4\tx\r\n"))
    found = rows("nmf", "run", "--rank", 2, "--top", 1, "--features", "all")
    assert [(row["id"], row["name"]) for row in found] == [("E2", "MS4A1"), ("E1", "CD4")]
    write("run/barcodes.tsv", "A,1\nB,1\n")
    assert "with tabs" in refusal("info", "run")
    write("run/barcodes.tsv", "barcode\nA\nB\n")
    assert "no header" in refusal("info", "run")
    Path("run/matrix.mtx").unlink()
    assert "without matrix.mtx" in refusal("info", "run")


@pytest.mark.parametrize(
    ("file", "rank", "error", "divergence"),
    [("ap.mtx.gz", 20, 0.891169, 1_153_808), ("pbmc-facs", 10, 0.268734, 5_327_135)],
)
def test_real_counts_against_scikit_learn(device, file, rank, error, divergence):
    if not (REAL_DATA / "counts" / file).exists():
        pytest.skip("the real data is not here")
    hals, pgd, kl = (
        report("nmf", REAL_DATA / "counts" / file, "--rank", rank, "--device", device, *solver)
        for solver in SOLVERS
    )
    assert max(hals["relative_error"], pgd["relative_error"]) <= 1.001 * error
    assert kl["kl"] <= 1.005 * divergence
