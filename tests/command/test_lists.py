"""Default lists are no worse than a best-seller list."""

import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import EXAMPLES, REAL_DATA, ROOT, model_ids, random_ratings, rows, sparsum, write

# Each set's file, the separator of its fields, and the lines before its records, comments aside.
REAL_SETS = {
    "ml-latest-small": ("ratings/ml-latest-small/ratings.csv", ",", 1),
    "movietweetings": ("ratings/movietweetings/ratings.dat", "::", 0),
    "word-counts": ("counts/ap.mtx.gz", " ", 1),
}


def lists(*arguments):
    found = {}
    for row in rows("recommend", *arguments):
        found.setdefault(row["user"], {})[row["item"]] = float(row["score"])
    return found


def real_records(name):
    """For training, and every tenth for the test."""
    file, separator, skipped = REAL_SETS[name]
    if not (REAL_DATA / file).exists():
        pytest.skip("the real data is not here")
    with (gzip.open if file.endswith(".gz") else open)(REAL_DATA / file, "rt") as lines:
        records = [line.strip().split(separator)[:3] for line in lines if line[0] != "%"][skipped:]
    test = records[9::10]
    del records[9::10]
    return records, test


def ndcg(listed, wanted):
    gains = 1 / np.log2(np.arange(10) + 2)
    return np.mean(
        [
            sum(gain for gain, item in zip(gains, listed.get(user, ()), strict=False) if item in items)
            / gains[: len(items)].sum()
            for user, items in wanted.items()
        ]
    )


@pytest.mark.parametrize(
    "fit",
    [
        "factor",
        "factor --solver ccd",
        "knn",
        "knn --of users",
        "knn --implicit --of users -k 50",
    ],
)
@pytest.mark.parametrize("name", REAL_SETS)
def test_real_lists_reach_popularity(name, fit):
    train, test = real_records(name)
    had, wanted = {}, {}
    for owned, part in ((had, train), (wanted, test)):
        for user, item, _ in part:
            owned.setdefault(user, set()).add(item)
    wanted = {user: items for user, items in wanted.items() if user in had}
    ranked = [item for item, _ in Counter(item for _, item, _ in train).most_common()]
    popular = {
        user: [item for item in ranked[: len(had[user]) + 10] if item not in had[user]] for user in wanted
    }
    path = write("train.csv", "user,item,rating\n" + "".join(",".join(record) + "\n" for record in train))
    sparsum(*fit.split(), path, "-o", "m")
    assert ndcg(lists("m"), wanted) >= 0.98 * ndcg(popular, wanted)
    if fit == "factor":
        assert ndcg(lists("m", "--history", path), wanted) >= 0.98 * ndcg(popular, wanted)


@pytest.mark.parametrize("name", ["als-ratings", "factor-text-ids"])
def test_version_1_gets_the_blend(device, name):
    model = ROOT / "tests" / "models" / f"{name}.v1.sparsum"
    arrays = load_file(model)
    entries = dict(zip(model_ids(arrays, "column"), arrays["column_entries"], strict=True))
    mean, lowest, highest = arrays["scale"]
    blended, predicted = (
        lists(model, "-n", 24, "--device", device, *more) for more in ([], ["--rank-by", "rating"])
    )
    for user, ratings in predicted.items():
        assert blended[user] == pytest.approx(
            {
                item: np.log1p(entries[item]) + (own - mean) / (highest - lowest)
                for item, own in ratings.items()
            },
            abs=1e-5,
        )
        assert list(blended[user].values()) == sorted(blended[user].values(), reverse=True)


def test_a_model_without_biases_knows_its_range(device):
    sparsum("factor", EXAMPLES / "ratings.csv", "--no-bias", "--rank", 3, "-o", "m")
    records = [line.split(",") for line in (EXAMPLES / "ratings.csv").read_text().splitlines()[1:]]
    entries, spread = Counter(record[1] for record in records), np.ptp([float(own[2]) for own in records])
    serving = ["m", "-n", 24, "--user", "ada", "--device", device]
    predicted = lists(*serving, "--rank-by", "rating")["ada"]
    assert lists(*serving)["ada"] == pytest.approx(
        {item: np.log1p(entries[item]) + own / spread for item, own in predicted.items()}, abs=1e-5
    )


@pytest.mark.parametrize("fit", ["knn", "knn --of users"])
def test_scores_do_not_depend_on_the_scale_of_the_ratings(fit):
    row, column, value = random_ratings("r.csv", 60, 40, 900)
    write("s.csv", "".join(f"u{r},i{c},{64 * v - 100}\n" for r, c, v in zip(row, column, value, strict=True)))
    for name in "rs":
        sparsum(*fit.split(), f"{name}.csv", "-o", name)
    scaled = lists("s", "-n", 40)
    for user, scores in lists("r", "-n", 40).items():
        assert scaled[user] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("fit", ["factor", "factor --solver ccd", "knn", "knn --classic"])
def test_equal_ratings_are_listed_by_popularity(fit):
    lines = [f"u{user},i{item},1\n" for item in range(6) for user in range(item + 1, 8)]
    Path("t.csv").write_text("user,item,rating\nann,i5,1\n" + "".join(lines))
    sparsum(*fit.split(), "t.csv", "-o", "m")
    assert list(lists("m", "--user", "ann")["ann"]) == ["i0", "i1", "i2", "i3", "i4"]
