"""Recommender, beside the command."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sparsum
from logs import events
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support import report, rows


@pytest.fixture
def log():
    return pd.DataFrame(dict(zip(("user", "item", "time"), events(drift=20), strict=True)))


def test_it_fits_what_the_command_does(device, log):
    log.to_csv("log.csv", index=False)
    said = report(
        "fit", "log.csv", "-o", "m", "--method", "linear", "--method", "trending", "-n", 5, "--device", device
    )
    fitted = clone(sparsum.Recommender(["linear", "trending"], n=5, device=device)).fit(log)
    assert (fitted.chosen_, fitted.verdict_) == (said["chosen"], said["verdict"])
    assert list(fitted.candidates_.method) == [own["method"] for own in said["candidates"]]
    np.testing.assert_allclose(fitted.candidates_.ndcg, [own["ndcg"] for own in said["candidates"]])
    found = pickle.loads(pickle.dumps(fitted)).recommend(explain=True)
    expected = rows("recommend", "m", "--explain", "--device", device)
    assert found.item.tolist() == [int(line["item"]) for line in expected]
    assert ["|".join(map(str, own)) for own in found.because] == [line["because"] for line in expected]
    assert isinstance(found.because[0][0], int)


def test_an_update_keeps_the_types_of_ids_and_the_old_model(log):
    fitted = sparsum.Recommender(effort="fast").fit(log)
    old = fitted.model_
    assert fitted.update(pd.DataFrame({"user": [1000, 3], "item": [5, 500], "time": [10**7] * 2})) is fitted
    assert (old.shape, fitted.model_.shape) == ((400, 120), (401, 121))
    assert (fitted.model_.row_ids.dtype, fitted.model_.column_ids[-1]) == (np.int64, 500)
    found = fitted.recommend(1000, 200)
    assert (set(found.source), len(found), 5 in found.item) == ({"model"}, 120, False)
    fitted.save("m")
    assert sparsum.load("m").column_ids[-1] == 500


def test_a_grid_search_scores_by_ndcg(log):
    search = GridSearchCV(
        sparsum.Recommender(), {"method": ["popularity", "knn"]}, cv=[(range(5000), range(5000, 6000))]
    )
    assert search.fit(log).best_params_ == {"method": "knn"}


def test_baskets_and_limited_neighbours(log):
    fitted = sparsum.Recommender("knn").fit(log)
    with pytest.warns(sparsum.UnknownIdWarning, match="left out of the basket"):
        found = fitted.recommend(items=[0, 6, 9999], n=3)
    assert found.user.tolist() == ["basket"] * 3
    assert found.item.tolist() == fitted.recommend(history=[[0, 6]], n=3).item.tolist()
    for source in (fitted, log):
        assert set(sparsum.neighbors(source, 2, only=[1, 2, 3], exclude=2).neighbor) == {1, 3}


def test_bad_options_name_their_keywords(log):
    with pytest.raises(sparsum.InputError, match="method must be one of linear"):
        sparsum.Recommender("ease").fit(log)
    with pytest.raises(sparsum.InputError, match='by="time" needs times'):
        sparsum.Recommender(by="time").fit(log[["user", "item"]])
    with pytest.raises(sparsum.InputError, match="drop weighting"):
        sparsum.Recommender().fit(sparsum.read(log, weighting="log"))
