"""The estimators among scikit-learn's tools."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsum
import support
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

FOLDS = KFold(3, shuffle=True, random_state=0)
COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((20, 8))) * 4 + 0.3)


@pytest.fixture
def ratings():
    user, item, rating = support.random_ratings("r.csv", 80, 50, 2000)
    return pd.DataFrame({"user": user, "item": item, "rating": rating})


@pytest.fixture
def clicks():
    """Each of four kinds of users keeps to 15 items."""
    user, item = np.nonzero(
        np.random.default_rng(0).random((120, 60)) < np.kron(np.eye(4), np.ones((30, 15))) / 2
    )
    return pd.DataFrame({"user": user, "item": item})


@parametrize_with_checks(
    [sparsum.NMF(2), sparsum.MatrixFactorization(), sparsum.KNN(), sparsum.Recommender()]
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [sparsum.MatrixFactorization(4), sparsum.KNN()])
def test_ratings_are_scored_by_r_squared(estimator, ratings):
    ratings.loc[len(ratings)] = 999, 999, 3  # whose ids one fold doesn't know
    ratings = ratings.astype({"user": int, "item": int})
    expected = []
    for train, test in FOLDS.split(ratings):
        with pytest.warns(sparsum.UnknownIdWarning):
            predicted = (
                clone(estimator).fit(ratings.iloc[train]).predict([*ratings.iloc[test, :2].values, (-1, 0)])
            )
        expected.append(r2_score(ratings.rating.iloc[test], predicted[:-1]))
    pairs = ratings[["user", "item"]]
    for given in [ratings], [pairs, ratings.rating], [pairs.to_numpy(), ratings.rating.to_numpy()]:
        assert cross_val_score(estimator, *given, cv=FOLDS) == pytest.approx(expected, abs=1e-5)
    assert min(expected) > 0.1


@pytest.mark.parametrize(
    "estimator",
    [sparsum.MatrixFactorization(4, implicit=True), sparsum.KNN(implicit=True), sparsum.Recommender("knn")],
)
def test_clicks_are_scored_by_ndcg(estimator, clicks):
    train, test = (clicks.iloc[part] for part in next(FOLDS.split(clicks)))
    lists = clone(estimator).fit(train).recommend(test.user.unique()).to_pandas()
    gains = (1 / np.log2(lists.merge(test).set_index("user")["rank"] + 1)).groupby("user").sum()
    best = test.groupby("user").size().map(lambda count: sum(1 / np.log2(np.arange(min(count, 10)) + 2)))
    expected = (gains / best).fillna(0).mean()
    assert expected > 0.3
    assert cross_val_score(estimator, clicks, cv=FOLDS)[0] == pytest.approx(expected, abs=1e-3)
    with_y = cross_val_score(estimator, clicks.to_numpy(), np.ones(len(clicks)), cv=FOLDS)
    assert with_y[0] == pytest.approx(expected, abs=0.02)


def test_folds_of_mostly_new_users_are_reported(clicks):
    with pytest.warns(sparsum.UnknownIdWarning, match="users"):
        scores = cross_val_score(sparsum.KNN(implicit=True), clicks.sort_values("user"), cv=10)
    assert np.isfinite(scores).all()


def test_a_grid_search_over_a_frame_or_pairs(ratings):
    for given in [ratings], [ratings[["user", "item"]].to_numpy(), ratings.rating]:
        search = GridSearchCV(sparsum.MatrixFactorization(4), {"regularization": [50, 0.05]}, cv=FOLDS)
        assert search.fit(*given).best_params_ == {"regularization": 0.05}
        assert search.best_score_ > 0.6
    assert GridSearchCV(sparsum.KNN(), {"k": [1, 20]}, cv=FOLDS).fit(ratings).best_params_ == {"k": 20}


def test_the_fits_columns_serve_for_the_score(ratings):
    turned = ratings[["rating", "item", "user"]].set_axis(["a", "b", "c"], axis=1)
    found = cross_val_score(sparsum.KNN(), turned, cv=FOLDS, params={"columns": ("c", "b", "a")})
    assert found == pytest.approx(cross_val_score(sparsum.KNN(), ratings, cv=FOLDS))


def test_odd_samples_and_targets(ratings):
    pairs, fitted = ratings[["user", "item"]].to_numpy(), sparsum.KNN().fit(ratings)
    with pytest.warns(UserWarning, match="only the first two") as caught:
        wide = sparsum.KNN().fit(np.tile(pairs, 3), ratings.rating)
    assert caught[0].filename == __file__
    with pytest.warns(DataConversionWarning):
        column = sparsum.KNN().fit(pairs, ratings[["rating"]])
    assert wide.predict(pairs).tolist() == column.predict(pairs).tolist() == fitted.predict(pairs).tolist()
    with pytest.raises(sparsum.InputError, match="has 6 features"):
        fitted.predict(np.tile(pairs, 3))
    with pytest.raises(sparsum.InputError, match=r"2,000 pairs, and y has the shape \(5,\)"):
        fitted.score(pairs, np.ones(5))
    with pytest.raises(sparsum.InputError, match="no ratings"):
        fitted.score(ratings[["user", "item"]])


@pytest.mark.parametrize("loss", [1, 2])
def test_nmf_is_scored_by_the_share_that_it_explains(loss):
    train, test = (COUNTS[part] for part in next(FOLDS.split(COUNTS)))
    nmf = sparsum.NMF(3, beta_loss=loss).fit(train)
    expected = 1 - ((test - nmf.transform(test) @ nmf.components_) ** 2).sum() / (test**2).sum()
    assert cross_val_score(nmf, COUNTS, cv=FOLDS)[0] == pytest.approx(expected, abs=1e-5)
    halves = scipy.sparse.coo_array(test / 2)
    twice = scipy.sparse.coo_array((np.tile(halves.data, 2), np.tile(halves.coords, 2)), test.shape)
    assert nmf.score(twice) == pytest.approx(expected, abs=1e-5)
    assert GridSearchCV(nmf, {"l2": [1e4, 0]}, cv=FOLDS).fit(COUNTS).best_params_ == {"l2": 0}
    with pytest.raises(sparsum.InputError, match="without a weighting"):
        sparsum.NMF(3, weighting="bm25").fit(train).score(test)


@pytest.mark.parametrize(("number", "word"), [(1, "kullback-leibler"), (2.0, "frobenius")])
def test_beta_loss_as_a_number(number, word):
    by_number, by_word = (sparsum.NMF(3, beta_loss=loss).fit(COUNTS) for loss in (number, word))
    assert np.array_equal(by_number.components_, by_word.components_)
    assert list(sparsum.nmf_rank(COUNTS, beta_loss=number)) == list(sparsum.nmf_rank(COUNTS, beta_loss=word))
    with pytest.raises(sparsum.InputError, match=r"frobenius, kl, not 0\.5"):
        sparsum.NMF(3, beta_loss=0.5).fit(COUNTS)
