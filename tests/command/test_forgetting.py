"""A factor model holds only what serving needs."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import EXAMPLES, ROOT, info, model_ids, random_ratings, refusal, rows, sparsum, write


@pytest.mark.parametrize("threads", [1, 3])
def test_the_baseline_stands_in_for_the_ratings(threads):
    row, column, value = random_ratings("r.csv", 2000, 300, 400_000)
    sparsum("factor", "r.csv", "--rank", 1, "--iterations", 1, "--threads", threads, "-o", "m")
    arrays = load_file("m")
    assert [name for name, array in arrays.items() if array.size >= len(value)] == ["history.columns"]
    centred, users = value - value.mean(), np.zeros(2000)
    for _ in range(10):
        items = np.bincount(column, centred - users[row]) / (np.bincount(column) + 10)
        users = np.bincount(row, centred - items[column]) / (np.bincount(row) + 15)
    for axis, biases in (("row", users), ("column", items)):
        order = [int(name[1:]) for name in model_ids(arrays, axis)]
        assert arrays[f"baseline.{axis}_biases"] == pytest.approx(biases[order], abs=1e-6)
    assert arrays["baseline.scale"] == pytest.approx([value.mean(), 1, 5])


def test_version_1_has_the_same_baseline(films):
    old = ROOT / "tests" / "models" / "als-ratings.v1.sparsum"
    found = [rows("evaluate", model, EXAMPLES / "ratings.csv", "--keep-seen")[1] for model in (old, films)]
    assert float(found[0]["rmse"]) == pytest.approx(float(found[1]["rmse"]))


@pytest.mark.parametrize("fit", ["", "--solver ccd", "--no-bias", "--implicit --weighting bm25"])
def test_a_model_without_users_serves_by_history(device, fit):
    random_ratings("r.csv", 83, 50, 1200)
    path = write("named.csv", Path("r.csv").read_text().replace("\nu", "\nsecret"))
    for name, more in (("whole", []), ("m", ["--forget-users"])):
        sparsum("factor", path, "--rank", 4, *fit.split(), *more, "--device", device, "-o", name)
    assert b"secret" not in Path("m").read_bytes()
    assert not [name for name, array in load_file("m").items() if {83, 84, 1200} & set(array.shape)]
    assert (info("m")["rows"], info("m")["users"]) == ("0", "forgotten")
    serving = ["--history", path, "--device", device]
    assert rows("recommend", "m", *serving) == rows("recommend", "whole", *serving)
    assert rows("export", "m") == rows("export", "whole")
    assert rows("neighbors", "m") == rows("neighbors", "whole")


def test_what_needs_its_users():
    sparsum("factor", EXAMPLES / "ratings.csv", "--forget-users", "-o", "m")
    assert "--history" in refusal("recommend", "m")
    assert "forgotten" in refusal("evaluate", "m", EXAMPLES / "ratings.csv")
    assert {row["source"] for row in rows("recommend", "m", "--user", "ada")} == {"fallback"}
    assert {row["source"] for row in rows("predict", "m", EXAMPLES / "pairs.csv")} == {"fallback"}
    assert rows("export", "m", "--of", "users") == rows("neighbors", "m", "--of", "users") == []
