"""`evaluate`, against metrics worked out here from `predict` and `recommend`."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import CASES, random_ratings, report, rows, sparsum, split_real_ratings, write

RANKING = ("ndcg", "recall", "precision", "coverage")


def judge_lists(lists, wanted, count, items):
    gains = 1 / np.log2(np.arange(count) + 2)
    users = []
    for user, relevant in wanted.items():
        hits = [place for place, item in enumerate(lists.get(user, [])) if item in relevant]
        users.append(
            (gains[hits].sum() / gains[: len(relevant)].sum(), len(hits) / len(relevant), len(hits) / count)
        )
    return [*np.mean(users, axis=0), len({item for listed in lists.values() for item in listed}) / items]


@pytest.mark.parametrize("keep", [[], ["--keep-seen"]])
@pytest.mark.parametrize(
    ("fit", "order"),
    [
        ("factor --rank 3", ""),
        ("knn -k 8", ""),
        ("knn --classic", ""),
        ("factor --rank 3", "--rank-by rating"),
        ("knn -k 8", "--rank-by similarity"),
    ],
)
def test_metrics(device, fit, order, keep):
    asked = ["-n", 4, *keep, *order.split(), "--device", device]
    random_ratings("all.csv", 80, 60, 1500)
    header, *lines = Path("all.csv").read_text().splitlines(keepends=True)
    train, test = lines[300:], [*lines[:300], lines[0], "new,i1,4\n", "u1,new,2\n", "u2,new,3\n"]
    test += train[:40] if keep else []
    write("test.csv", "".join([header, *test]))
    sparsum(*fit.split(), write("train.csv", "".join([header, *train])), "-o", "m")
    model, biases, popularity, *own = rows("evaluate", "m", "test.csv", *asked)
    assert [row["model"] for row in own] == ["buy-again"] * len(keep)

    truth = [line.strip().split(",") for line in test]
    misses = np.array([float(row["prediction"]) for row in rows("predict", "m", "test.csv")])
    misses -= [float(value) for _, _, value in truth]
    assert float(model["rmse"]) == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-5)
    assert float(model["mae"]) == pytest.approx(np.abs(misses).mean(), rel=1e-5)

    wanted = {user: {item for other, item, _ in truth if other == user} for user, _, _ in truth}
    lists = {}
    users = [f"--user={user}" for user in wanted]
    for row in rows("recommend", "m", *users, *asked):
        lists.setdefault(row["user"], []).append(row["item"])
    seen = [tuple(line.split(",")[:2]) for line in train]
    ranked = [item for item, _ in Counter(item for _, item in seen).most_common()]
    popular = {user: [item for item in ranked if keep or (user, item) not in seen][:4] for user in wanted}
    for row, judged in ((model, lists), (popularity, popular)):
        assert [float(row[name]) for name in RANKING] == pytest.approx(judge_lists(judged, wanted, 4, 60))
    assert (model["unknown_users"], model["unknown_items"]) == ("1", "1")
    assert (biases["model"], biases["ndcg"], popularity["model"], popularity["rmse"]) == (
        "biases",
        "",
        "popularity",
        "",
    )


@pytest.mark.parametrize("fit", ["factor --rank 3", "factor --implicit", "knn"])
def test_training_lines_in_the_test_are_left_out_and_counted(device, fit):
    random_ratings("all.csv", 80, 60, 1500)
    header, *lines = Path("all.csv").read_text().splitlines(keepends=True)
    train, test = lines[100:], lines[:100]
    sparsum(*fit.split(), write("train.csv", "".join([header, *train])), "-o", "m")
    clean = ["evaluate", "m", write("clean.csv", "".join([header, *test])), "--device", device]
    leaky = ["evaluate", "m", write("leaky.csv", "".join([header, *test, *train[:700]])), "--device", device]
    assert rows(*leaky) == rows(*clean) != rows(*leaky, "--keep-seen")
    assert [report(*asked)["seen_pairs"] for asked in (clean, leaky, [*leaky, "--keep-seen"])] == [
        0,
        700,
        700,
    ]
    assert b"700 of the test's 800 records" in sparsum(*leaky).stderr
    nothing = report("evaluate", "m", "train.csv")
    assert (nothing["rmse"], nothing["ndcg"], nothing["seen_pairs"]) == (None, None, 1400)


def test_shop():
    sparsum("knn", CASES / "shop.csv", "-o", "m")
    found = report("evaluate", "m", CASES / "shop-test.csv", "-n", 2)
    expected = {
        "precision": 0.25,
        "recall": 0.5,
        "ndcg": 0.5,
        "unknown_users": 1,
        "unknown_items": 1,
        "rmse": None,
    }
    assert {name: found[name] for name in expected} == expected


def test_weighted_values_are_not_compared_with_ratings():
    sparsum("factor", CASES / "zeros.csv", "--weighting", "log", "-o", "m")
    assert [row["rmse"] for row in rows("evaluate", "m", CASES / "zeros.csv", "--keep-seen")] == [""] * 4


def test_baselines_match_published_figures():
    train, test = split_real_ratings("ml-latest-small/ratings.csv", header_lines=1)
    sparsum("factor", train, "--rank", 1, "--iterations", 1, "-o", "m")
    _, biases, popularity = rows("evaluate", "m", test)
    assert float(biases["rmse"]) == pytest.approx(0.8649, abs=1e-4)
    assert float(popularity["ndcg"]) == pytest.approx(0.128, abs=1e-3)
