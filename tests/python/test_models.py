"""What a model does about ids that it doesn't know, pairs that it has seen, and users that it forgets."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import sparsum
from support import CASES, EXAMPLES

FILMS = EXAMPLES / "ratings.csv"
STRIPES = CASES / "defaults" / "stripes.mtx"


@pytest.fixture
def model(films):
    return sparsum.load(films)


def test_the_first_rows_of_a_matrix_market_file():
    fitted, matrix = (
        sparsum.MatrixFactorization(2).fit(STRIPES),
        scipy.io.mmread(STRIPES, spmatrix=False).tocsr(),
    )
    assert fitted.predict(matrix[:10]) == pytest.approx(matrix[:10].data, abs=0.6)
    assert sparsum.evaluate(fitted, matrix[:10], keep_seen=True).rmse[0] < 0.6
    assert sparsum.evaluate(fitted, matrix[:10]).seen_pairs == 80
    with pytest.raises(sparsum.InputError, match="swapped"):
        fitted.predict(matrix.T)


def test_a_matrix_from_0_against_ids_from_1():
    cells = scipy.io.mmread(STRIPES, spmatrix=False)
    frame = pd.DataFrame({"user": cells.row + 1, "item": cells.col + 1, "rating": cells.data})
    fitted = sparsum.MatrixFactorization(2).fit(frame)
    with pytest.raises(sparsum.InputError, match="count from 0"):
        fitted.predict(cells.tocsr()[:10])
    by_id = scipy.sparse.csr_matrix((frame.rating, (frame.user, frame.item)))
    with pytest.warns(sparsum.UnknownIdWarning):
        assert fitted.predict(by_id) == pytest.approx(by_id.data, abs=0.6)


def test_numbers_that_lost_their_zeros():
    fitted = sparsum.KNN().fit(CASES / "defaults" / "zero-ids.csv")
    frame = pd.read_csv(CASES / "defaults" / "zero-ids.csv")
    for ask in (
        lambda **options: fitted.recommend(exclude=[63], **options),
        lambda **options: fitted.recommend(only=np.array([63.0]), **options),
        lambda **options: fitted.recommend(history=frame[4:], **options),
        lambda **options: fitted.predict("ann", 63, **options),
        lambda **options: sparsum.evaluate(fitted, frame[4:], **options),
    ):
        with pytest.raises(sparsum.InputError, match=r'"63".*"0063"'):
            ask()
        with pytest.warns(sparsum.UnknownIdWarning, match="knows none"):
            ask(exact_ids=True)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (
            lambda model: model.predict(["ada", "new"], "f01"),
            "1 of the 2 users; such rows are marked fallback",
        ),
        (lambda model: model.predict("ada", ["f01", "x", "y"]), "2 of the 3 items"),
        (lambda model: model.recommend(["ada", "new", "new"]), "1 of the 2 users.*'new'"),
        (lambda model: model.recommend(exclude=["f01", "x"]), "1 of the 2 items.*'x'"),
        (lambda model: model.recommend(history=[("zoe", "f01", 5), ("zoe", "x", 1)]), "1 of the 2 items"),
        (lambda model: sparsum.evaluate(model, [("ada", "f02", 5), ("new", "f02", 1)]), "1 of the 2 users"),
    ],
)
def test_unknown_ids_are_reported_at_the_callers_line(model, ask, words):
    with pytest.warns(sparsum.UnknownIdWarning, match=words) as caught:
        ask(model)
    assert [warning.filename for warning in caught] == [__file__]


def test_unknown_columns_of_a_transform():
    fitted = sparsum.NMF(2).fit(FILMS)
    with pytest.warns(sparsum.UnknownIdWarning, match="1 of the 2 columns"):
        fitted.model_.transform([("zoe", "f01", 5), ("zoe", "x", 1)])


def test_seen_pairs(model):
    left_out, kept = sparsum.evaluate(model, FILMS), sparsum.evaluate(model, FILMS, keep_seen=True)
    assert left_out.seen_pairs == kept.seen_pairs == len(pd.read_csv(FILMS))
    assert np.isnan(left_out.rmse[0])
    assert 0 < kept.rmse[0] < kept.rmse[1]


def test_a_comparison_has_intervals():
    found = sparsum.compare(FILMS)
    listed = ~np.isnan(found.ndcg)
    assert ((found.ndcg_low < found.ndcg) & (found.ndcg < found.ndcg_high)).tolist() == listed.tolist()
    assert (found.winner is None) == ("noise" in found.verdict.partition(";")[0])


def test_forgetting_users():
    frame = pd.read_csv(FILMS)
    whole, fitted = (sparsum.MatrixFactorization(3, forget_users=own).fit(frame) for own in (False, True))
    assert fitted.model_.shape == (0, 24)
    assert fitted.user_factors_.shape == (0, 3)
    assert b"ada" not in pickle.dumps(fitted).replace(b"metadata", b"")
    again = pickle.loads(pickle.dumps(fitted))
    assert list(again.recommend(history=frame)) == list(whole.recommend(history=frame))
