"""A fit of ratings at any scale and offset, and with next to no penalty."""

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, random_ratings, report, rows, sparsum, write, write_matrix

solvers = pytest.mark.parametrize("solver", ["als", "ccd"])
SCALINGS = [(1e-20, 0), (1e-6, 0), (200, 0), (1e20, 0)]
SHIFTS = [(1, 10_000), (1e-20, -1e-17)]


def write_ratings(name, users, items, values):
    lines = [f"u{u},i{i},{v:.9g}\n" for u, i, v in zip(users, items, values, strict=True)]
    return write(name, "user,item,rating\n" + "".join(lines))


def predictions(pairs):
    return np.array([float(row["prediction"]) for row in rows("predict", "m", pairs)])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def fitted_table(table, present, *options):
    """All predictions, in float64 from the saved arrays, and the report's iterations."""
    steps = report("factor", write_matrix("t.mtx", table, present), *options, "-o", "m")["iterations"]
    model = {name: array.astype(float) for name, array in load_file("m").items()}
    products = model["row_factors"] @ model["column_factors"].T
    return products + model["scale"][0] + model["row_biases"][:, None] + model["column_biases"], steps


@solvers
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("penalty", [None, 0.05])
def test_a_fit_follows_the_values(device, solver, bias, penalty):
    users, items, stars = random_ratings("all.csv", 200, 120, 6000)

    def in_stars(scale, shift):
        values = stars * scale + shift
        train = write_ratings("train.csv", users[600:], items[600:], values[600:])
        test = write_ratings("test.csv", users[:600], items[:600], values[:600])
        options = ["--solver", solver, "--rank", 8, "--device", device] + ["--no-bias"] * (not bias)
        options += ["--lambda", penalty * scale] if penalty else []
        last = report("factor", train, "--test", test, *options, "-o", "m")["iterations"][-1]
        found = (predictions(test) - shift) / scale
        assert last["test_rmse"] / scale == pytest.approx(rms(found - stars[:600]), abs=1e-3)
        return found, last["train_rmse"] / scale, last["loss"] / scale**2

    expected, *figures = in_stars(1, 0)
    assert rms(expected - stars[:600]) < 0.55 * stars.std()
    for scale, shift in SCALINGS + SHIFTS * bias:
        found, *told = in_stars(scale, shift)
        assert rms(found - expected) < 0.01
        assert told == pytest.approx(figures, rel=0.01)


@solvers
def test_the_offset_case(device, solver):
    cells = [line.split(",") for line in (CASES / "defaults" / "offset.csv").read_text().split()[1:]]

    def held_out_rmse(offset):
        lines = [f"{user},{item},{float(value) - offset:.3f}\n" for user, item, value in cells]
        test = write("test.csv", "".join(lines[9::10]))
        truth = np.array([float(value) - offset for _, _, value in cells[9::10]])
        del lines[9::10]
        train = write("train.csv", "".join(lines))
        sparsum("factor", train, "--solver", solver, "--device", device, "-o", "m")
        assert rms(predictions(test) - truth) < 0.5 * truth.std()
        return rms(predictions(test) - truth)

    assert held_out_rmse(0) == pytest.approx(held_out_rmse(10_000), abs=0.01)


@pytest.mark.parametrize("options", [[], ["--no-bias"], ["--solver", "ccd"], ["--rank", 200]], ids=str)
def test_new_users_follow_the_values(options):
    """A user's own entries, given as a history, bring back that user's scores."""
    users, items, stars = random_ratings("all.csv", 100, 40, 2000)

    def scores(*asked):
        return {row["item"]: float(row["score"]) for row in rows("recommend", "m", "-n", 40, *asked)}

    for scale, shift in SCALINGS + SHIFTS * ("--no-bias" not in options):
        values, own = stars * scale + shift, users == 7
        train = write_ratings("train.csv", users, items, values)
        sparsum("factor", train, "--rank", 4, "--iterations", 60, *options, "--device", "cpu", "-o", "m")
        known = scores("--user", "u7")
        new = scores("--history", write_ratings("history.csv", users[own], items[own], values[own]))
        assert new == pytest.approx(known, abs=0.01 * np.ptp(list(known.values())))


def test_a_new_user_whose_only_rating_is_a_huge_mean():
    values = 2.0**70 * np.array([1, 5, 1, 5, 1, 5])
    sparsum("factor", write_ratings("t.csv", [0, 0, 1, 1, 2, 2], [0, 1] * 3, values), "-o", "m")
    history = write_ratings("history.csv", [9], [0], [values.mean()])
    assert [row["item"] for row in rows("recommend", "m", "--history", history)] == ["i1"]


@solvers
@pytest.mark.parametrize("penalty", [1e-6, 0])
def test_the_missing_cell_is_6(device, solver, penalty):
    options = ["--rank", 1, "--no-bias", "--lambda", penalty, "--solver", solver, "--device", device]
    for seed in range(4):
        sparsum("factor", CASES / "missing-or-zero.csv", *options, "--seed", seed, "-o", "m")
        assert predictions(write("pair.csv", "r2,c2\n")) == pytest.approx([6], abs=1e-3)


@solvers
@pytest.mark.parametrize(("size", "scale"), [(2, 1e-20), (3, 1), (5, 1e20), (40, 1)])
def test_a_first_row_and_column_determine_a_table_of_rank_one(device, solver, size, scale):
    random = np.random.default_rng(size)
    table = scale * np.outer(*random.uniform(0.5, 5, (2, size)) * random.choice([-1, 1], (2, size)))
    present = random.random(table.shape) < 0.2 * (size > 3)
    present[0] = present[:, 0] = True
    options = ["--rank", 1, "--no-bias", "--lambda", 0, "--solver", solver, "--device", device]
    np.testing.assert_allclose(fitted_table(table, present, *options)[0], table, rtol=0.01)


@solvers
@pytest.mark.parametrize("options", [[], ["--no-bias"]], ids=str)
def test_the_full_case_is_fitted_at_any_rank(device, solver, options):
    path = CASES / "full-3x4.csv"
    truth = np.loadtxt(path, delimiter=",", skiprows=1, usecols=2)
    for rank in (3, 4, 33, 65, 1024):
        asked = ["--rank", rank, "--lambda", 0, "--solver", solver, "--device", device, *options]
        assert report("factor", path, *asked, "-o", "m")["iterations"][-1]["train_rmse"] < 5e-3
        assert rms(predictions(path) - truth) < 1e-4


@solvers
@pytest.mark.parametrize("rank", [40, 70, 200])
def test_a_lower_penalty_fits_short_rows_more_closely(device, solver, rank):
    random = np.random.default_rng(5)
    table = random.integers(1, 6, (150, 100)).astype(float)
    present = random.random(table.shape) < 0.05
    errors = []
    for penalty in (0.1, 0.01, 1e-6, 0):
        options = ["--rank", rank, "--lambda", penalty, "--solver", solver, "--device", device]
        found, steps = fitted_table(table, present, *options)
        errors.append(rms((found - table)[present]))
        # Predicting the mean is no fit at all.
        assert max(step["loss"] for step in steps) < present.sum() * table[present].var()
    assert errors[0] > errors[1] > max(errors[2:])
    assert max(errors[2:]) < 0.002


@pytest.mark.parametrize("options", [[], ["--lambda", 0.05], ["--implicit"]], ids=str)
def test_als_leaves_dimensions_beyond_the_table_at_0(device, options):
    random = np.random.default_rng(6)
    table = random.normal(size=(60, 2)) @ random.normal(size=(2, 9)) + 9
    present = random.random(table.shape) < 0.7
    enough, _ = fitted_table(table, present, *options, "--rank", 9, "--device", device)
    generous, _ = fitted_table(table, present, *options, "--rank", 300, "--device", device)
    np.testing.assert_allclose(generous, enough, atol=1e-9)
    vectors = load_file("m")["row_factors"]
    assert vectors.shape == (60, 300)
    assert not vectors[:, 9:].any()


@pytest.mark.parametrize(("scale", "shift"), SCALINGS + SHIFTS)
def test_knn_follows_the_values(device, scale, shift):
    users, items, stars = random_ratings("all.csv", 60, 40, 1200)
    found = []
    for values in stars, stars * scale + shift:
        sparsum(
            "knn",
            write_ratings("t.csv", users[100:], items[100:], values[100:]),
            "--device",
            device,
            "-o",
            "m",
        )
        found.append(predictions("all.csv"))
    assert rms((found[1] - shift) / scale - found[0]) < 2e-3 < rms(found[0] - found[0].mean())


def test_the_baseline_of_a_large_fit_is_that_of_the_cpu(device):
    random_ratings("r.csv", 2000, 1000, 600_000)
    fit = ["factor", "r.csv", "--rank", 2, "--iterations", 1]
    sparsum(*fit, "--device", device, "--threads", 4, "-o", "m")
    sparsum(*fit, "--device", "cpu", "--threads", 1, "-o", "alone")
    for name in "row_biases", "column_biases", "scale":
        found, wanted = (load_file(model)[f"baseline.{name}"] for model in ("m", "alone"))
        assert wanted.any()
        assert found == pytest.approx(wanted, abs=1e-6)
