"""The factor command. tests/c/test_ccd.c holds the algorithm against a reference."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, info, random_ratings, refusal, report, rows, sparsum, split_real_ratings, write

CCD = ["--solver", "ccd"]


def exported(model, side):
    """{id: factors, then the bias}"""
    table = rows("export", model, "--of", side, "--biases")
    return {row["id"]: np.array([float(value) for value in list(row.values())[1:]]) for row in table}


def prediction(model, user, item, device):
    (row,) = rows("predict", model, "-", "--device", device, input=f"{user},{item}\n".encode())
    return float(row["prediction"]), row["source"]


@pytest.mark.parametrize(
    ("name", "cell", "value"), [("signed", ("u1", "i1"), -2), ("missing-or-zero", ("r2", "c2"), 6)]
)
def test_rank_one_cases(device, name, cell, value):
    options = ["--rank", 1, "--no-bias", "--lambda", 1e-9, "--iterations", 200, "--device", device]
    sparsum("factor", CASES / f"{name}.csv", *CCD, *options, "-o", "m")
    assert prediction("m", *cell, device) == (pytest.approx(value, abs=1e-3), "model")


@pytest.mark.parametrize(
    ("rank", "iterations"), [(1, 20), (3, 500), (31, 20), (33, 500), (100, 20), (1024, 20)]
)
@pytest.mark.parametrize("options", [[], ["--no-bias", "--lambda", 0]], ids=["defaults", "unpenalised"])
def test_full_case_stays_finite(device, rank, iterations, options):
    sizes = ["--rank", rank, "--iterations", iterations]
    steps = report("factor", CASES / "full-3x4.csv", *CCD, *sizes, *options, "--device", device, "-o", "m")[
        "iterations"
    ]
    assert len(steps) == iterations
    for side, count in (("rows", 3), ("columns", 4)):
        vectors = np.array(list(exported("m", side).values()))
        assert vectors.shape == (count, rank + 1)
        assert np.isfinite(vectors).all()


def test_zeros_case(device):
    assert (info(CASES / "zeros.csv")["entries"], info(CASES / "zeros.csv")["mean"]) == ("6", "2")
    sparsum("factor", CASES / "zeros.csv", *CCD, "--device", device, "-o", "m")
    assert prediction("m", "nobody", "nothing", device) == (2, "fallback")
    assert 0 <= prediction("m", "ann", "oil", device)[0] < 2
    scores = [float(row["score"]) for row in rows("recommend", "m", "--device", device)]
    assert len(scores) == 3
    assert np.isfinite(scores).all()


def test_empty_lines_case(device):
    options = ["--rank", 1, "--no-bias", "--lambda", 0, "--device", device]
    sparsum("factor", CASES / "empty-lines.mtx", *CCD, *options, "-o", "m")
    vectors = exported("m", "rows")
    assert list(vectors) == ["1", "2", "3", "4"]
    assert not vectors["2"].any()
    assert prediction("m", 3, 3, device) == (pytest.approx(6), "model")
    assert prediction("m", 2, 3, device) == prediction("m", 3, 4, device) == (0, "fallback")


def test_huge_shape_case(device):
    message = refusal(
        "factor",
        CASES / "huge-shape.mtx",
        *CCD,
        "--rank",
        256,
        "--memory-limit",
        "100G",
        "--device",
        device,
        "-o",
        "m",
    )
    needed, available = (
        int(count.replace(",", "")) for count in re.findall(r"\(([\d,]+) bytes\)", message)[:2]
    )
    assert needed > available
    assert "164 GB" in message
    assert not Path("m").exists()


def test_the_report_matches_a_float64_recomputation(device):
    row, column, value = random_ratings("train.csv", 300, 200, 9000)
    tested = random_ratings("test.csv", 320, 210, 500, seed=1)
    options = ["--rank", 6, "--lambda", 0.05, "--iterations", 7, "--inner", 2, "--device", device]
    found = report("factor", "train.csv", "--test", "test.csv", *CCD, *options, "-o", "m")
    assert found["device"] == {"cpu": "cpu", "cuda": "cuda:0"}[device]
    assert [found[key] for key in ("rows", "columns", "entries", "repeats")] == [300, 200, 9000, 0]
    assert set(found["seconds"]) == {"read", "start", "transfer", "compute", "write", "total"}
    assert found["peak_bytes"]["host"] > 0
    assert (found["peak_bytes"]["device"] > 0) == (device == "cuda")

    users, items = exported("m", "rows"), exported("m", "columns")
    w, h = np.array([users[f"u{r}"] for r in row]), np.array([items[f"i{c}"] for c in column])
    errors = value - value.mean() - w[:, -1] - h[:, -1] - (w[:, :-1] * h[:, :-1]).sum(axis=1)
    biases = sum(vector[-1] ** 2 for side in (users, items) for vector in side.values())
    loss = errors @ errors + 0.05 * ((w[:, :-1] ** 2).sum() + (h[:, :-1] ** 2).sum()) + 3 * biases
    steps = found["iterations"]
    assert steps[-1]["loss"] == pytest.approx(loss, rel=1e-5)
    assert all(a["loss"] > b["loss"] and a["seconds"] < b["seconds"] for a, b in pairwise(steps))

    predicted = [float(line["prediction"]) for line in rows("predict", "m", "test.csv")]
    truth = np.loadtxt("test.csv", delimiter=",", skiprows=1, usecols=2)
    seen = np.isin(tested[0] * 1000 + tested[1], row * 1000 + column)
    squares = (predicted - truth) ** 2
    assert found["seen_pairs"] == seen.sum() > 0
    assert steps[-1]["test_rmse"] == pytest.approx(np.sqrt(squares[~seen].mean()), rel=1e-6)
    found = report("factor", "train.csv", "--test", "test.csv", "--keep-seen", *CCD, *options, "-o", "m")
    assert found["iterations"][-1]["test_rmse"] == pytest.approx(np.sqrt(squares.mean()), rel=1e-6)


def test_a_test_that_was_all_fitted_has_no_score():
    random_ratings("t.csv", 30, 20, 200)
    command = ["factor", "t.csv", "--test", "t.csv", "-o", "m"]
    assert "test_rmse" not in report(*command)["iterations"][-1]
    assert "so nothing is scored" in sparsum(*command).stderr.decode()


def test_the_same_bytes_at_any_thread_count(device):
    random_ratings("t.csv", 4000, 900, 200_000)

    def fit(*options):
        sparsum(
            "factor", "t.csv", *CCD, "--rank", 5, "--iterations", 2, "--device", device, *options, "-o", "m"
        )
        return Path("m").read_bytes()

    assert fit("--threads", 1) == fit("--threads", 5)
    unseeded = load_file("m")["row_factors"]
    fit("--seed", 1)
    assert not np.array_equal(load_file("m")["row_factors"], unseeded)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_devices_agree(device):
    random_ratings("t.csv", 3000, 500, 100_000)
    found = []
    for chosen in ("cpu", device):
        sparsum("factor", "t.csv", *CCD, "--device", chosen, "-o", chosen)
        found.append([float(row["prediction"]) for row in rows("predict", chosen, "t.csv")])
    np.testing.assert_allclose(*found, atol=1e-3, equal_nan=False)


@pytest.mark.parametrize("scale", [0.01, 20, 1000])
def test_the_defaults_follow_the_scale_of_the_values(scale):
    row, column, value = random_ratings("all.csv", 400, 300, 12_000)

    def test_rmse(factor):
        lines = [f"u{r},i{c},{v * factor:g}\n" for r, c, v in zip(row, column, value, strict=True)]
        write("train.csv", "".join(lines[1000:]))
        write("test.csv", "".join(lines[:1000]))
        return (
            report("factor", "train.csv", "--test", "test.csv", *CCD, "-o", "m")["iterations"][-1][
                "test_rmse"
            ]
            / factor
        )

    assert test_rmse(1) < 0.6 * value.std()
    assert test_rmse(scale) == pytest.approx(test_rmse(1), rel=0.1)


def test_equal_values(device):
    sparsum("factor", write("t.csv", "a,x,4\na,y,4\nb,x,4\n"), *CCD, "--device", device, "-o", "m")
    assert prediction("m", "b", "y", device) == (4, "model")


def test_overflow_is_an_error_and_no_model(device):
    path = write("t.csv", "user,item,rating\na,x,3e38\na,y,-3e38\nb,x,1\n")
    assert "scale the values down" in refusal("factor", path, *CCD, "--device", device, "-o", "m")
    assert not Path("m").exists()


def test_tables_that_cannot_be_fitted_or_tested():
    assert "no entries" in refusal("factor", write("t.csv", "user,item,rating\n"), "-o", "m")
    assert "no values" in refusal("factor", CASES / "zeros.csv", "--test", CASES / "shop-test.csv", "-o", "m")


@pytest.mark.parametrize(
    ("file", "header_lines", "most"),
    [("ml-latest-small/ratings.csv", 1, 0.845), ("movietweetings/ratings.dat", 0, 1.55)],
)
def test_defaults_on_real_ratings(device, file, header_lines, most):
    train, test = split_real_ratings(file, header_lines)
    found = report("factor", train, "--test", test, *CCD, "--device", device, "-o", "m")
    assert found["iterations"][-1]["test_rmse"] <= most


def test_the_bytes_that_a_refusal_names_are_enough(device):
    random_ratings("t.csv", 20_000, 12_000, 200_000)
    fit = [
        "factor",
        "t.csv",
        "--solver",
        "ccd",
        "--rank",
        2,
        "--iterations",
        1,
        "--device",
        device,
        "-o",
        "m",
    ]
    needed = re.search(r"needs [^(]*\(([0-9,]+) bytes", refusal(*fit, "--memory-limit", "1K"))[1]
    sparsum(*fit, "--memory-limit", int(needed.replace(",", "")) + 1)
