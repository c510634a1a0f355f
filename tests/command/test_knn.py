"""`knn`, and what its models predict and recommend, against the formulas in numpy."""

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, info, refusal, report, rows, sparsum, split_real_ratings, write

USERS, ITEMS, K = 45, 30, 6


@pytest.fixture
def ratings():
    """NaN where there is none. The values are no stars, so that no two similarities tie."""
    random = np.random.default_rng(5)
    matrix = np.round(random.uniform(1, 5, (USERS, ITEMS)), 3)
    matrix[random.random(matrix.shape) > 0.4] = np.nan
    lines = [f"{row} {column} {value}\n" for (row, column), value in np.ndenumerate(matrix) if value > 0]
    write("t", f"{USERS} {ITEMS}\n" + "".join(lines))
    write("pairs", "user,item\n" + "".join(f"{row},{column}\n" for row, column in np.ndindex(matrix.shape)))
    return matrix


def best_cosines(vectors, shrink=0):
    """Row v has the similarities of v's K neighbours, and zeros elsewhere."""
    norms = np.linalg.norm(vectors, axis=1)
    cosines = vectors @ vectors.T / (np.outer(norms, norms) + shrink)
    np.fill_diagonal(cosines, 0)
    return np.where(cosines >= np.sort(cosines)[:, [-K]], cosines, 0).clip(0)


def fit_biases(matrix):
    centred, known = matrix - np.nanmean(matrix), ~np.isnan(matrix)
    users = np.zeros((USERS, 1))
    for _ in range(10):
        items = np.nansum(centred - users, axis=0) / (known.sum(axis=0) + 5)
        users = (np.nansum(centred - items, axis=1) / (known.sum(axis=1) + 5))[:, None]
    return np.nanmean(matrix) + users + items


def assert_predicts(device, expected, spoken_for):
    found = rows("predict", "m", "pairs", "--device", device)
    assert [float(row["prediction"]) for row in found] == pytest.approx(expected.ravel(), abs=2e-5)
    assert [row["source"] == "model" for row in found] == spoken_for.ravel().tolist()


def assert_recommends(device, scores, allowed, *options):
    found = rows("recommend", "m", "-n", ITEMS, "--device", device, *options)
    expected = {(str(user), str(item)): scores[user, item] for user, item in np.argwhere(allowed)}
    assert {(row["user"], row["item"]): float(row["score"]) for row in found} == pytest.approx(
        expected, abs=2e-5
    )
    order = [(int(row["user"]), -float(row["score"])) for row in found]
    assert order == sorted(order)
    some = rows(
        "recommend", "m", "-n", 2, "--user", 7, "--user", "new", "--user", 3, "--device", device, *options
    )
    assert [row["source"] for row in some] == ["model"] * 2 + ["fallback"] * 2 + ["model"] * 2
    assert [row["item"] for row in some[4:]] == [row["item"] for row in found if row["user"] == "3"][:2]


@pytest.mark.parametrize("of", ["users", "items"])
@pytest.mark.parametrize("classic", [False, True])
def test_ratings(device, ratings, of, classic):
    sparsum("knn", "t", "--of", of, "-k", K, *["--classic"] * classic, "--device", device, "-o", "m")
    known = ~np.isnan(ratings)
    baseline = np.nanmean(ratings, axis=int(of == "users"), keepdims=True) if classic else fit_biases(ratings)
    residuals = np.nan_to_num(ratings - baseline)
    shrink = 0 if classic else 50 * residuals[known].var()
    if of == "users":
        lists = best_cosines(residuals, shrink)
        sums, weights, votes = lists @ residuals, lists @ known, lists @ known
    else:
        lists = best_cosines(residuals.T, shrink)
        sums, weights, votes = residuals @ lists.T, known @ lists.T, known @ lists
    predicted = baseline + sums / (weights + (1e-300 if classic else 0.3))
    assert_predicts(device, predicted.clip(np.nanmin(ratings), np.nanmax(ratings)), weights > 0)
    voices, entries = weights / weights.max(axis=1, keepdims=True), known.sum(axis=0)
    if of == "users":
        chances = voices + (entries + 1) / (entries.max() + 1) * 10 / K
    else:
        chances = (entries + 1) / (USERS - entries + 1) * (1 + voices)
    blend = np.log(chances) + (predicted - np.nanmean(ratings)) / np.ptp(ratings[known])
    assert_recommends(device, blend, ~known)
    assert_recommends(device, votes, (votes > 0) & ~known, "--rank-by", "similarity")
    assert_recommends(device, predicted, (weights > 0) & ~known, "--rank-by", "rating")


@pytest.mark.parametrize("of", ["users", "items"])
def test_implicit_with_a_weighting(device, ratings, of):
    sparsum(
        "knn", "t", "--of", of, "-k", K, "--implicit", "--weighting", "log", "--device", device, "-o", "m"
    )
    known, weighted = ~np.isnan(ratings), np.log1p(np.nan_to_num(ratings))
    votes = best_cosines(weighted) @ known if of == "users" else known @ best_cosines(weighted.T)
    assert_predicts(device, votes, votes > 0)
    assert_recommends(device, votes, (votes > 0) & ~known)


def test_a_short_history_is_filled_with_popular_items(device):
    baskets = {"ann": "a", "bob": "ab", "cy": "cdefg", "di": "cdefgh", "ed": "ci", "flo": "ci"}
    table = write("t.csv", "".join(f"{user},{item}\n" for user, had in baskets.items() for item in had))
    sparsum("knn", table, "--of", "users", "-k", 1, "--device", device, "-o", "m")

    def listed(user, *options):
        found = rows("recommend", "m", "-n", 3, "--user", user, *options)
        return [(row["item"], round(float(row["score"]), 3), row["source"]) for row in found]

    assert listed("ann") == [("b", 0.707, "model"), ("c", -0.25, "fallback"), ("d", -0.5, "fallback")]
    assert listed("ann", "--rank-by", "similarity") == listed("ann")[:1]
    assert [item for item, _, _ in listed("ann", "--exclude", write("not", "b\nd\n"))] == ["c", "e", "f"]
    assert [item for item, _, _ in listed("cy")] == ["h"]


def test_implicit_adds_repeats_and_is_binary_by_default():
    table = write("t.csv", "user,item,value\nann,tea,1\nann,tea,2\nann,jam,4\nbob,tea,4\nbob,jam,3\n")
    assert b"adding them up" in sparsum("knn", table, "--implicit", "-o", "m").stderr
    assert load_file("m")["similarities"].tolist() == [1, 1]
    sparsum("knn", table, "--implicit", "--weighting", "none", "-o", "m")
    assert load_file("m")["similarities"] == pytest.approx([0.96, 0.96])


def test_shop(device):
    sparsum("knn", CASES / "shop.csv", "--device", device, "-o", "m")
    found = {}
    for row in rows("recommend", "m"):
        found.setdefault(row["user"], []).append((row["item"], round(float(row["score"]), 6)))
    assert found["bob"] == [("jam", 0.894427), ("oil", 0.774597), ("rye", 0.516398), ("fig", 0.316228)]
    assert [item for item, _ in found["ann"]] == ["fig"]
    assert "bot" not in found


@pytest.mark.parametrize("variant", [[], ["--classic"], ["--implicit"]])
@pytest.mark.parametrize("case", ["zeros.csv", "empty-lines.mtx"])
def test_zeros_and_empty_lines_give_finite_results(device, case, variant):
    sparsum("knn", CASES / case, *variant, "--device", device, "-o", "m")
    found = [float(row["prediction"]) for row in rows("predict", "m", CASES / case, "--device", device)]
    assert len(found) >= 4
    assert np.isfinite(
        found + [float(row["score"]) for row in rows("recommend", "m", "--device", device)]
    ).all()


@pytest.mark.usefixtures("ratings")
def test_a_classic_model_stores_no_neighbours():
    sparsum("knn", "t", "--classic", "-o", "m")
    assert (info("m")["of"], info("m")["k"]) == ("rows", "2")
    assert "neighbors" not in load_file("m")
    found = rows("predict", "m", write("p", "user,item\nnew,0\n"))
    assert float(found[0]["prediction"]) == pytest.approx(load_file("m")["ratings"].mean())


def test_refusals(films):
    table = CASES / "shop.csv"
    assert "needs ratings" in refusal("knn", table, "--classic", "-o", "m")
    assert "drop one" in refusal("knn", table, "--classic", "--implicit", "-o", "m", code=2)
    assert "-o" in refusal("knn", table, code=2)
    sparsum("knn", table, "-o", "m")
    assert "no ratings" in refusal("recommend", "m", "--rank-by", "rating", code=2)
    assert "for a knn model" in refusal("recommend", films, "--rank-by", "similarity", code=2)
    assert "factors" in refusal("export", "m")


def test_quality_on_movielens(device):
    train, test = split_real_ratings("ml-latest-small/ratings.csv", header_lines=1)

    def judge(options):
        sparsum("knn", train, *options.split(), "--device", device, "-o", "m")
        return report("evaluate", "m", test, "--device", device)

    assert judge("")["rmse"] <= 0.842
    assert judge("--classic")["rmse"] == pytest.approx(0.9036, abs=0.001)
    assert judge("--implicit --of users -k 50")["ndcg"] >= 0.25


def test_a_zero_in_a_dense_table_is_no_purchase():
    table = write("t.csv", "user,tea,jam\nann,1,1\nbob,1,0\n")
    sparsum("knn", table, "--format", "dense", "--implicit", "-o", "m")
    assert [(row["user"], row["item"]) for row in rows("recommend", "m")] == [("bob", "jam")]


def test_equal_values_are_pointed_to_implicit():
    table = write("t.csv", "user,item,value\nann,tea,1\nann,jam,1\nbob,tea,1\n")
    assert b"use --implicit" in sparsum("knn", table, "-o", "m").stderr
    sparsum("knn", table, "--weighting", "binary", "-o", "m")
    assert info("m")["variant"] == "implicit"
