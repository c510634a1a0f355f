"""ALS, judged by float64 solves from the saved factors."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, info, refusal, report, rows, sparsum, split_real_ratings, write, write_matrix


def stars(height=300, width=120, seed=0):
    """NaN is absent. It has an empty row and column, and rows from one entry to full."""
    random = np.random.default_rng(seed)
    table = 3.5 + random.normal(0, 0.5, (height, 3)) @ random.normal(0, 1, (3, width))
    table = np.clip(np.round(table + random.normal(0, 0.5, table.shape)), 1, 5)
    table[random.random(table.shape) > random.random((height, 1)) ** 2 + 0.01] = np.nan
    table[3] = table[:, 5] = np.nan
    return table


def fit(table, *options, **running):
    path = write_matrix("v.mtx", table, ~np.isnan(table))
    sparsum("factor", path, *options, "-o", "m.sparsum", "--report", "report.json", **running)
    model = {name: array.astype(float) for name, array in load_file("m.sparsum").items()}
    return model, json.loads(Path("report.json").read_text())


def side(model, axis, bias=True):
    return np.column_stack([model[f"{axis}_factors"], model[f"{axis}_biases"]][: 1 + bias])


def solve_ratings(table, model, other, penalty, bias=True):
    """Each row of the table, for the other side's factors."""
    features = np.column_stack([model[f"{other}_factors"], np.ones(table.shape[1])][: 1 + bias])
    solved = np.zeros((len(table), features.shape[1]))
    for row, values in enumerate(table - model["scale"][0] - model[f"{other}_biases"]):
        known = ~np.isnan(values)
        if known.any():
            diagonal = np.append(penalty(known), [model["objective"][1]] * bias)
            stacked = np.vstack([features[known], np.diag(np.sqrt(diagonal))])
            solved[row] = np.linalg.lstsq(stacked, np.append(values[known], 0 * diagonal), rcond=None)[0]
    return solved


def confidences(table):
    plays = np.nan_to_num(table)
    return 1 + 2 * np.log2(1 + plays / np.median(plays[plays > 0])), plays > 0


def solve_implicit(weights, wanted, other, penalty):
    ridge = penalty * np.eye(other.shape[1])
    pairs = zip(weights, wanted, strict=True)
    return np.array(
        [np.linalg.solve(other.T * own @ other + ridge, other.T @ (own * had)) for own, had in pairs]
    )


def assert_rows_agree(found, expected, share=0.01):
    assert (np.linalg.norm(found - expected, axis=1) <= share * np.linalg.norm(expected, axis=1)).all()


def widened(table):
    return table * 0 + 10 ** np.random.default_rng(1).uniform(-3, 6, (len(table), 1)) * table / 5


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    ("table", "rank", "penalty"),
    [
        (stars(), 1, 0.05),
        (stars(), 19, 0.005),
        (stars(), 40, 0.05),
        (stars(), 64, 0.1),
        (stars(), 33, 0.001),
        (stars(20000, 12), 9, 0.05),
        (widened(stars()), 10, 0.05),
        (widened(stars()), 40, 5000),
        (stars() * 1e-12, 10, 5e-14),
    ],
)
def test_both_half_steps_are_least_squares(device, table, rank, penalty, bias):
    options = ["--rank", rank, "--lambda", penalty, "--inner", 200, "--device", device] + ["--no-bias"] * (
        not bias
    )
    before, _ = fit(table, *options, "--iterations", 3)
    model, _ = fit(table, *options, "--iterations", 4)

    def ridge(known):
        return np.full(rank, penalty * known.sum())

    assert_rows_agree(side(model, "column", bias), solve_ratings(table.T, before, "row", ridge, bias))
    assert_rows_agree(side(model, "row", bias), solve_ratings(table, model, "column", ridge, bias))


@pytest.mark.parametrize(
    ("table", "rank", "penalty"),
    [
        (stars() - 1, 5, 2),
        (stars(), 64, 10),
        (stars(20000, 12), 8, 20),
        (widened(stars()), 24, 5),
        (stars(), 16, 1e-4),
    ],
)
def test_implicit_half_steps_are_least_squares(device, table, rank, penalty):
    options = ["--implicit", "--rank", rank, "--lambda", penalty, "--inner", 200, "--device", device]
    before, _ = fit(table, *options, "--iterations", 2)
    model, _ = fit(table, *options, "--iterations", 3)
    weights, wanted = confidences(table)
    assert_rows_agree(
        model["column_factors"], solve_implicit(weights.T, wanted.T, before["row_factors"], penalty)
    )
    assert_rows_agree(model["row_factors"], solve_implicit(weights, wanted, model["column_factors"], penalty))


@pytest.mark.parametrize(("rank", "isa"), [(7, ""), (40, ""), (65, ""), (150, ""), (65, "baseline")])
def test_the_loss_is_the_objective_and_reaches_a_minimum(device, rank, isa):
    table, running = stars(), {"env": {**os.environ, "SPARSUM_ISA": isa}}
    options = ["--rank", rank, "--iterations", 150, "--device", device]
    model, told = fit(table, *options, "--lambda", 0.1, **running)
    w, h, b, c = (model[name] for name in ("row_factors", "column_factors", "row_biases", "column_biases"))
    known = ~np.isnan(table)
    squares = np.nansum((table - model["scale"][0] - b[:, None] - c - w @ h.T) ** 2)
    penalty = 0.1 * (known * ((w**2).sum(1)[:, None] + (h**2).sum(1))).sum() + 3 * (b @ b + c @ c)
    assert told["iterations"][-1]["loss"] == pytest.approx(squares + penalty, rel=2e-4)
    assert told["iterations"][-1]["train_rmse"] == pytest.approx(np.sqrt(squares / known.sum()), rel=2e-4)
    assert_rows_agree(
        side(model, "row"), solve_ratings(table, model, "column", lambda own: np.full(rank, 0.1 * own.sum()))
    )

    model, told = fit(table, *options, "--implicit", "--lambda", 12, **running)
    w, h = model["row_factors"], model["column_factors"]
    weights, wanted = confidences(table)
    loss = (weights * (wanted - w @ h.T) ** 2).sum() + 12 * ((w**2).sum() + (h**2).sum())
    assert told["iterations"][-1]["loss"] == pytest.approx(loss, rel=5e-4)
    assert_rows_agree(w, solve_implicit(weights, wanted, h, 12))


@pytest.mark.parametrize("rank", [8, 40, 70])
def test_a_variational_fit_solves_its_equations_and_finds_the_noise(device, rank):
    random = np.random.default_rng(3)
    table = random.normal(0, 1, (400, 3)) @ random.normal(0, 1, (3, 150)) + random.normal(0, 0.5, (400, 150))
    table[random.random(table.shape) > 0.4] = np.nan
    model, _ = fit(table, "--rank", rank, "--iterations", 150, "--device", device)
    variances, penalties, w = model["column_variances"], model["row_penalties"], model["row_factors"]
    expected = solve_ratings(table, model, "column", lambda known: penalties + variances[known].sum(0))
    assert_rows_agree(side(model, "row"), expected)
    strengths = (w**2).mean(0) * (model["column_factors"] ** 2).mean(0)
    assert (strengths > 0.01).sum() <= 4
    # For a well determined dimension, penalty = noise / its mean square.
    best = strengths.argmax()
    assert penalties[best] * (w[:, best] ** 2).mean() == pytest.approx(0.25, rel=0.1)


@pytest.mark.parametrize("rank", [5, 17, 40])
def test_a_generous_rank_finds_the_signal_in_short_rows(device, rank):
    random = np.random.default_rng(8)
    truth = random.normal(0, 0.7, (3000, 4)) @ random.normal(0, 0.7, (4, 200))
    table = np.where(
        random.random(truth.shape).argsort(1) < 8, truth + random.normal(0, 0.4, truth.shape), np.nan
    )
    model, _ = fit(table, "--rank", rank, "--device", device)
    assert (model["row_factors"] @ model["column_factors"].T - truth).std() < 0.55 * truth.std()


def test_counts_get_a_note():
    plays = write("plays.csv", "a,x,1\na,y,2\nb,x,900\n")
    assert b"--implicit" in sparsum("factor", plays, "-o", "m").stderr


@pytest.mark.parametrize("scale", [1e-12, 1e-3, 100, 1e12])
def test_the_default_needs_no_scale(device, scale):
    table = stars()
    plain, scaled = (fit(table * factor, "--device", device)[1]["iterations"][-1] for factor in (1, scale))
    assert scaled["train_rmse"] / scale == pytest.approx(plain["train_rmse"], rel=0.01)


@pytest.mark.parametrize("options", [[], ["--implicit"], ["--lambda", 0.1, "--rank", 70]])
def test_runs_and_threads_change_nothing(device, options):
    path = write_matrix("v.mtx", table := stars(9000, 30), ~np.isnan(table))
    for threads in (1, 3):
        sparsum(
            "factor",
            path,
            *options,
            "--iterations",
            4,
            "--device",
            device,
            "--threads",
            threads,
            "-o",
            threads,
        )
    assert Path("1").read_bytes() == Path("3").read_bytes()


@pytest.mark.parametrize(
    "options", [[], ["--implicit"], ["--lambda", 0], ["--rank", 1024, "--iterations", 4]]
)
@pytest.mark.parametrize("name", ["zeros.csv", "full-3x4.csv", "empty-lines.mtx", "shop.csv"])
def test_tiny_tables_give_finite_factors(device, name, options):
    sparsum("factor", CASES / name, *options, "--device", device, "-o", "m.sparsum")
    model = load_file("m.sparsum")
    assert all(np.isfinite(array).all() for array in model.values())
    assert np.abs(model["row_factors"] @ model["column_factors"].T).max() < 1000


def test_equal_values_and_a_table_without_noise(device):
    model, _ = fit(np.full((4, 5), 2.5), "--device", device)
    assert not side(model, "row").any()
    random = np.random.default_rng(0)
    table = random.random((60, 2)) @ random.random((2, 50))
    assert fit(table, "--rank", 4, "--device", device)[1]["iterations"][-1]["train_rmse"] < 0.002


def test_clicks_are_implicit_and_add_up():
    done = sparsum("factor", write("clicks.csv", "a,x\na,x\na,y\nb,y\nb,z\n"), "-o", "m")
    assert b"adding them up" in done.stderr
    assert (info("m")["implicit"], info("m")["rank"]) == ("yes", "64")
    assert rows("evaluate", "m", write("test.csv", "a,z,5\n"))[0]["rmse"] == ""
    assert "no value is above 0" in refusal(
        "factor", write("z.csv", "a,b,0\na,c,-1\n"), "--implicit", "-o", "m"
    )
    assert "--solver" in refusal("factor", "clicks.csv", "--implicit", "--solver", "ccd", "-o", "m", code=2)
    assert "evaluate" in refusal("factor", "clicks.csv", "--test", "test.csv", "-o", "m", code=2)


@pytest.mark.parametrize(
    ("file", "header", "most"),
    [("ml-latest-small/ratings.csv", 1, 0.845), ("movietweetings/ratings.dat", 0, 1.54)],
)
def test_real_ratings_at_the_defaults(device, file, header, most):
    train, test = split_real_ratings(file, header)
    sparsum("factor", train, "--device", device, "-o", "m")
    assert report("evaluate", "m", test)["rmse"] <= most


def test_sparse_lists_at_the_defaults_beat_popularity(device):
    train, test = split_real_ratings("movietweetings/ratings.dat", 0)
    sparsum("factor", train, "--implicit", "--device", device, "-o", "m")
    model, _, popularity = rows("evaluate", "m", test)
    assert float(model["ndcg"]) > float(popularity["ndcg"])


def test_real_lists_at_the_defaults(device):
    train, test = split_real_ratings("ml-latest-small/ratings.csv", 1)
    sparsum("factor", train, "--implicit", "--device", device, "-o", "m")
    assert report("evaluate", "m", test)["ndcg"] >= 0.265
