"""Results and model files are the command's."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.special
import sparsum
import support
from sklearn.neighbors import kneighbors_graph
from support import EXAMPLES, rows, write

FILMS, ANIMALS = EXAMPLES / "ratings.csv", EXAMPLES / "animals.cxt"


def assert_same(result, *command):
    printed = rows(*command)
    assert list(result.columns) == list(printed[0])
    for own, theirs in zip(result, printed, strict=True):
        for value, text in zip(own, theirs.values(), strict=True):
            if value == np.inf:
                assert text == ""
            elif isinstance(value, float):
                assert value == pytest.approx(float(text or "nan"), rel=1e-7, nan_ok=True)
            else:
                assert ("|".join(value) if isinstance(value, tuple) else str(value)) == text


def test_the_functions(device):
    on = ["--device", device]
    assert_same(
        sparsum.neighbors(FILMS, 3, of="users", center=True, shrink=2, device=device),
        "neighbors",
        FILMS,
        "-k",
        3,
        "--of",
        "users",
        "--center",
        "--shrink",
        2,
        *on,
    )
    assert_same(
        sparsum.communities(FILMS, bipartite=True, resolution=2, seed=3, device=device),
        "communities",
        FILMS,
        "--bipartite",
        "--resolution",
        2,
        "--seed",
        3,
        *on,
    )
    assert_same(
        sparsum.concepts(ANIMALS, "25%", extents=True, device=device).collect(),
        "concepts",
        ANIMALS,
        "--min-support",
        "25%",
        "--extents",
        *on,
    )
    assert_same(sparsum.lattice(ANIMALS, 2), "lattice", ANIMALS, "--min-support", 2)
    assert_same(
        sparsum.rules(ANIMALS, 0.25, 0.6), "rules", ANIMALS, "--min-support", 2, "--min-confidence", 0.6
    )
    assert_same(sparsum.implications(ANIMALS), "implications", ANIMALS)
    assert_same(sparsum.compare(FILMS, n=3), "compare", FILMS, "-n", 3)


@pytest.mark.parametrize(
    ("estimator", "command"),
    [
        (sparsum.MatrixFactorization(seed=4), "factor --seed 4"),
        (
            sparsum.MatrixFactorization(3, solver="ccd", regularization=0.2, bias=False),
            "factor --rank 3 --solver ccd --lambda 0.2 --no-bias",
        ),
        (sparsum.MatrixFactorization(implicit=True, weighting="log"), "factor --implicit --weighting log"),
        (sparsum.KNN(5, of="users", metric="jaccard"), "knn -k 5 --of users --metric jaccard"),
    ],
)
def test_the_recommenders(estimator, command):
    estimator.fit(FILMS).save("ours")
    support.sparsum(*command.split(), FILMS, "-o", "theirs")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert_same(estimator.recommend(n=3), "recommend", "theirs", "-n", 3)
    with pytest.warns(sparsum.UnknownIdWarning):
        some = estimator.recommend(["ada", "new", "ada"], exclude=["f02", "other"], keep_seen=True)
    assert_same(
        some,
        "recommend",
        "theirs",
        "--user",
        "ada",
        "--user",
        "new",
        "--exclude",
        write("not", "f02"),
        "--keep-seen",
    )
    assert_same(
        sparsum.load("theirs").recommend(history=FILMS, only="f03"),
        "recommend",
        "theirs",
        "--history",
        FILMS,
        "--only",
        write("only", "f03"),
    )
    assert len(estimator.recommend([])) == len(estimator.recommend(only=[])) == 0
    with pytest.warns(sparsum.UnknownIdWarning):
        predicted = estimator.model_.predict(EXAMPLES / "pairs.csv")
    assert_same(predicted, "predict", "theirs", EXAMPLES / "pairs.csv")
    assert_same(sparsum.evaluate(estimator, FILMS), "evaluate", "theirs", FILMS)


def test_concepts_come_a_batch_at_a_time():
    every_set = sparsum.concepts(1 - np.eye(40), unsorted=True, device="cpu")
    first = next(iter(every_set))
    assert first.support == 40 - len(first.intent)
    baskets = sparsum.concepts([["tea", "jam"], {"tea"}, []])
    assert list(baskets) == [(3, (), None), (2, ("tea",), None), (1, ("tea", "jam"), None)]
    assert baskets.count() == 3


def test_neighbors_as_a_graph():
    points = np.random.default_rng(0).random((50, 8))
    found = sparsum.neighbors(points, 4, of="rows")
    expected = kneighbors_graph(points, 4, mode="distance", metric="cosine")
    assert found.to_sparse("distance").toarray() == pytest.approx(expected.toarray(), abs=1e-6)
    assert list(sparsum.communities(found).labels) == list(sparsum.communities(found.to_sparse()).labels)
    some = sparsum.neighbors(points, 4, of="rows", ids=[9, 2]).to_sparse()
    assert (some[[2, 9]] != found.to_sparse()[[2, 9]]).nnz == 0


@pytest.mark.parametrize("loss", ["frobenius", "kullback-leibler"])
def test_nmf(device, loss):
    table = np.random.default_rng(0).poisson(1, (40, 15))
    nmf = sparsum.NMF(3, beta_loss=loss, device=device)
    w = nmf.fit_transform(scipy.sparse.csr_array(table))
    fitted = nmf.inverse_transform(w).astype(float)
    squares = (
        (table - fitted) ** 2 if loss == "frobenius" else 2 * scipy.special.kl_div(table, fitted)
    ).sum()
    assert nmf.reconstruction_err_ == pytest.approx(np.sqrt(squares), rel=1e-5)
    assert nmf.transform(table[:5]) == pytest.approx(w[:5], abs=0.01)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_several_gpus(device):
    found = sparsum.communities(FILMS, bipartite=True, device=f"{device}:0,0")
    assert found.usage["ranks"] == 2
    plain = sparsum.communities(FILMS, bipartite=True, device="cpu")
    assert np.array_equal(found["community"], plain["community"])


def test_a_mistyped_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match="did you mean 'resolution'"):
        sparsum.cluster([[1, 2], [3, 4]], resolutoin=1)
