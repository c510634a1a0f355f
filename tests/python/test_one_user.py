"""A few users are served by screening the items, and must get just what ranking all items gives."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sparsum


def events(scale=1.0, offset=0.0):
    random = np.random.default_rng(3)
    users = random.integers(300, size=12_000)
    items = (1500 * random.random(len(users)) ** 1.5).astype(int) // 4 * 4 + users % 4
    values = offset + scale * random.integers(1, 6, len(users))
    return pd.DataFrame({"user": users, "item": [f"i{item}" for item in items], "rating": values})


MODELS = {
    "ratings": lambda: sparsum.MatrixFactorization(rank=33, iterations=3).fit(events()),
    "tiny": lambda: sparsum.MatrixFactorization(rank=5, iterations=3).fit(events(1e-20)),
    "huge": lambda: sparsum.MatrixFactorization(rank=5, iterations=3).fit(events(1e20)),
    "offset": lambda: sparsum.MatrixFactorization(rank=5, iterations=3).fit(events(1, 1e6)),
    "constant": lambda: sparsum.MatrixFactorization(rank=5, iterations=3).fit(events(0, 3)),
    "implicit": lambda: sparsum.MatrixFactorization(implicit=True, iterations=3).fit(events()),
    "fit": lambda: sparsum.Recommender(method=["filter", "als"], effort="fast").fit(events()),
}


@pytest.mark.parametrize("kind", MODELS)
def test_one_user_gets_the_rows_of_all_users(kind):
    model = MODELS[kind]().model_
    assert model.shape[1] >= 1024
    choices = [{}, {"keep_seen": True}, {"exclude": model.column_ids[::2]}, {"only": model.column_ids[:3]}]
    for options in choices + [{"rank_by": "rating"}] * (kind not in ("fit", "implicit")):
        whole = model.recommend(n=12, device="cpu", **options).to_pandas()
        for users in [*model.row_ids[:25], model.row_ids[30:33]]:
            expected = whole[whole.user.isin(np.atleast_1d(users))].reset_index(drop=True)
            pd.testing.assert_frame_equal(
                model.recommend(users, 12, **options).to_pandas(), expected, check_exact=True
            )


def test_the_list_is_numpys():
    fitted, data = MODELS["implicit"](), events()
    user = int(fitted.model_.row_ids[7])
    scores = pd.Series(fitted.item_factors_ @ fitted.user_factors_[7].astype(float), fitted.model_.column_ids)
    best = scores.drop(data.item[data.user == user]).nlargest(10)
    found = pickle.loads(pickle.dumps(fitted.recommend(user)))
    assert (list(found.item), found.usage["device"]) == (list(best.index), "cpu")
    assert found.score == pytest.approx(best.to_numpy(), rel=1e-5)


def test_threads_share_a_new_model():
    model = MODELS["ratings"]().model_
    with ThreadPoolExecutor(8) as pool:
        found = [row for listed in pool.map(model.recommend, model.row_ids) for row in listed]
    assert found == list(model.recommend(device="cpu"))
