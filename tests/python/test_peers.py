"""The recipes of docs/python.md, and its table of replaced calls beside the packages that it names."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsum
import support
from sklearn import decomposition
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph
from support import ROOT

MANUAL = (ROOT / "docs" / "python.md").read_text()
TESTED = []

TRUTH = np.arange(120) // 40
COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((40, 20))) * 4 + 0.3).astype(np.float32)
POINTS = np.random.default_rng(0).random((60, 12)) * np.linspace(1, 4, 12)

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers' own


def replaces(*calls):
    """Notes the rows of the table that a test runs, by how they begin."""
    TESTED.extend(calls)
    return lambda test: test


def test_each_row_of_the_table_has_a_test():
    lines = MANUAL.partition("## Coming from another package")[2].strip().splitlines()[2:]
    calls = [line.split("|")[2].strip(" `") for line in lines]
    assert [sum(map(call.startswith, TESTED)) for call in calls] == [1] * len(TESTED)


@pytest.mark.parametrize(
    "recipe",
    [
        pytest.param(code, id=str(at))
        for at, code in enumerate(re.findall(r"(?s)```python\n(.*?)```", MANUAL))
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_recipes(recipe, capsys):
    """Their comments say what they print."""
    for package in re.findall(r"(?m)^import (\w+)", recipe):
        pytest.importorskip(package)
    exec(recipe, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", recipe)


@replaces("NMF(k)")
@pytest.mark.parametrize(("solver", "loss"), [("cd", 2), ("mu", 2), ("mu", 1)])
def test_nmf(solver, loss):
    ours, theirs = (own.NMF(3, solver=solver, beta_loss=loss, tol=1e-6) for own in (sparsum, decomposition))
    products = [own.fit_transform(COUNTS) @ own.components_ for own in (ours, theirs)]
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=2e-3)
    assert np.linalg.norm(products[0] - products[1]) < 0.02 * np.linalg.norm(products[1])
    assert ours.components_.sum(1) == pytest.approx(1, abs=1e-5)


@replaces("kneighbors_graph", "cosine_similarity")
def test_cosine_neighbours():
    found = sparsum.neighbors(POINTS, 4, of="rows")
    graph = kneighbors_graph(POINTS, 4, mode="distance", metric="cosine")
    assert found.to_sparse("distance").toarray() == pytest.approx(graph.toarray(), abs=1e-6)
    similarities = cosine_similarity(POINTS) - np.eye(60)
    assert np.array_equal(found.neighbor.reshape(60, 4), np.argsort(-similarities)[:, :4])
    assert found.similarity == pytest.approx(similarities[found.id, found.neighbor], abs=1e-6)


@replaces("TruncatedSVD")
@pytest.mark.parametrize(
    ("theirs", "center"), [(decomposition.TruncatedSVD, False), (decomposition.PCA, True)]
)
def test_svd_and_pca(theirs, center):
    ours, expected = sparsum.embed(POINTS, 4, center=center).scores, theirs(4).fit_transform(POINTS)
    assert ours * np.sign((ours * expected).sum(0)) == pytest.approx(expected, abs=2e-3)


@pytest.fixture
def scanpy(monkeypatch):
    """On so few cells, numba's loops take far less time than their compiling."""
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    return pytest.importorskip("scanpy")


@replaces("normalize_total")
def test_scanpy(scanpy):
    pytest.importorskip("igraph")
    ours, theirs = scanpy.AnnData(scipy.sparse.csr_matrix(COUNTS)), scanpy.AnnData(COUNTS.copy())
    sparsum.cluster(ours, map=True).write_to(ours)
    scanpy.pp.normalize_total(theirs)
    scanpy.pp.log1p(theirs)
    ours.layers["log"] = theirs.X.copy()
    scanpy.pp.pca(theirs, 10)
    scanpy.pp.neighbors(theirs)
    scanpy.tl.leiden(theirs, 0.5, flavor="igraph", n_iterations=2)
    scanpy.tl.umap(theirs, maxiter=20)
    scanpy.tl.rank_genes_groups(theirs, "leiden", n_genes=20)
    assert adjusted_rand_score(ours.obs.cluster, theirs.obs.leiden) == 1
    assert min(silhouette_score(own.obsm["X_umap"], TRUTH) for own in (ours, theirs)) > 0.7
    for group, twin in set(zip(ours.obs.cluster, theirs.obs.leiden, strict=True)):
        names = (scanpy.get.rank_genes_groups_df(*own).names for own in ((ours, group), (theirs, twin)))
        assert len(set(next(names)) & set(next(names))) == 10

    sparsum.embed(ours, 10, center=True, layer="log").write_to(ours)
    for name in "variance", "variance_ratio":
        assert ours.uns["pca"][name] == pytest.approx(theirs.uns["pca"][name], rel=0.01)
    assert abs(ours.varm["PCs"][:, :2]) == pytest.approx(abs(theirs.varm["PCs"][:, :2]), abs=1e-3)
    scanpy.pp.neighbors(ours)
    assert (ours.obsp["distances"] > 0).multiply(theirs.obsp["distances"]).nnz > 0.9 * 120 * 14
    for plot, basis in (scanpy.pl.umap, "X_umap"), (scanpy.pl.pca, "X_pca"):
        drawn = plot(ours, color="cluster", show=False).collections[0].get_offsets()
        assert sorted(drawn[:, 0]) == pytest.approx(sorted(ours.obsm[basis][:, 0]))
    dots = scanpy.pl.rank_genes_groups_dotplot(ours, n_genes=2, return_fig=True).dot_size_df
    assert (dots > 0.9).sum(axis=1).tolist() == [2, 2, 2]


@pytest.fixture(scope="module")
def plays():
    """Counts to fit, and the items that were kept from each user. Four kinds of users have 15 items each."""
    random = np.random.default_rng(0)
    played = random.random((200, 60)) < np.kron(np.eye(4), np.ones((50, 15))) * 0.55 + 0.02
    kept = played & (random.random(played.shape) < 0.2)
    return scipy.sparse.csr_matrix((played & ~kept) * random.integers(1, 5, played.shape), dtype="f4"), kept


def recall(lists, kept):
    return np.take_along_axis(kept, np.reshape(lists, (len(kept), -1)), 1).sum() / kept.sum()


def overlap(ours, theirs):
    pairs = zip(np.reshape(ours, theirs.shape), theirs, strict=True)
    return np.mean([np.isin(own, other).mean() for own, other in pairs])


@replaces("AlternatingLeastSquares", ".recommend(", "recalculate_user", ".similar_items")
def test_implicit_als(plays):
    (X, kept), users, some = plays, np.arange(200), np.arange(0, 60, 2)
    theirs = pytest.importorskip("implicit").als.AlternatingLeastSquares(4, random_state=0, use_gpu=False)
    theirs.fit(X, show_progress=False)
    ours = sparsum.MatrixFactorization(4, implicit=True).fit(X)
    lists = ours.recommend(users, 8).item, theirs.recommend(users, X[users], N=8)[0]
    assert recall(lists[0], kept) > recall(lists[1], kept) - 0.03 > 0.7
    assert overlap(*lists) > 0.85
    for our_options, their_options in (
        ({"history": X[100:]}, {"recalculate_user": True}),
        ({"users": users[100:], "exclude": some}, {"filter_items": some}),
        ({"users": users[100:], "only": some}, {"items": some}),
    ):
        expected = theirs.recommend(users[100:], X[100:], N=4, **their_options)[0]
        assert overlap(ours.recommend(n=4, **our_options).item, expected) > 0.7
    similar = sparsum.neighbors(ours, 14, ids=[20]).neighbor
    assert set(similar) == set(theirs.similar_items(20, N=15)[0]) - {20}


@replaces("CosineRecommender")
@pytest.mark.parametrize(("name", "weighting"), [("Cosine", "none"), ("TFIDF", "tfidf"), ("BM25", "bm25")])
def test_implicit_neighbours(plays, name, weighting):
    (X, kept), users = plays, np.arange(200)
    theirs = getattr(pytest.importorskip("implicit").nearest_neighbours, f"{name}Recommender")(K=20)
    theirs.fit(X, show_progress=False)
    ours = sparsum.KNN(20, implicit=True, weighting=weighting).fit(X)
    lists = ours.recommend(users, 8).item, theirs.recommend(users, X.astype(float), N=8)[0]
    assert recall(lists[0], kept) > recall(lists[1], kept) - 0.03 > 0.7
    assert overlap(*lists) > 0.85


@replaces("SVD()", "KNNBaseline", "train_test_split")
@pytest.mark.parametrize(
    ("name", "options", "ours"),
    [
        ("SVD", {"n_factors": 10, "n_epochs": 100, "random_state": 0}, sparsum.MatrixFactorization()),
        ("KNNBaseline", {"sim_options": {"name": "pearson_baseline", "user_based": False}}, sparsum.KNN()),
        ("KNNWithMeans", {"sim_options": {"name": "pearson"}}, sparsum.KNN(40, classic=True)),
    ],
)
def test_surprise(name, options, ours):
    surprise = pytest.importorskip("surprise")
    user, item, rating = support.random_ratings("r.csv", 150, 80, 6000)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    reader = surprise.Reader(rating_scale=(rating.min(), rating.max()))
    train, test = sparsum.split(frame, fraction=0.2)
    whole = surprise.Dataset.load_from_df(frame, reader)
    assert len(test.records()) == pytest.approx(
        len(surprise.model_selection.train_test_split(whole)[1]), rel=0.1
    )
    records = train.records().to_pandas()
    theirs = getattr(surprise, name)(**options)
    answers = theirs.fit(surprise.Dataset.load_from_df(records, reader).build_full_trainset()).test(
        test.records()
    )
    predicted = ours.fit(records).predict(test.records().user, test.records().item)
    error = sparsum.evaluate(ours, test).rmse[0]
    own = [answer._replace(est=value) for answer, value in zip(answers, predicted, strict=True)]
    assert error == pytest.approx(surprise.accuracy.rmse(own), abs=1e-4)
    assert error < 1.08 * surprise.accuracy.rmse(answers)
    assert np.corrcoef(predicted, [answer.est for answer in answers])[0, 1] > 0.9


@pytest.fixture(scope="module")
def network():
    return nx.planted_partition_graph(6, 30, 0.4, 0.02, seed=0)


@replaces("g.community_leiden")
def test_igraph(network):
    g = pytest.importorskip("igraph").Graph(list(network.edges))
    for ours, theirs in (
        (sparsum.communities(g), g.community_leiden("modularity")),
        (sparsum.communities(g, method="louvain"), g.community_multilevel()),
    ):
        assert g.modularity(ours.labels) > theirs.modularity - 1e-3
        assert adjusted_rand_score(ours.labels, theirs.membership) > 0.8


@replaces("leiden(G)")
@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_the_call_that_replaces_cugraph(network, device, method):
    """cuGraph needs a GPU, so NetworkX stands in for it."""
    found = sparsum.communities(nx.to_pandas_edgelist(network), device=device, method=method)
    theirs = nx.community.louvain_communities(network, seed=0)
    assert nx.community.modularity(network, found.to_sets()) > nx.community.modularity(network, theirs) - 1e-3


@replaces("fpgrowth", "association_rules")
def test_mlxtend():
    theirs = pytest.importorskip("mlxtend.frequent_patterns")
    cells = np.random.default_rng(0).random((205, 8)) < np.linspace(0.2, 0.85, 8)
    frame = pd.DataFrame(cells, columns=list("abcdefgh"))
    for mine, options in (
        (theirs.fpmax, {"maximal": True}),
        (theirs.apriori, {"frequent": True}),
        (theirs.fpgrowth, {"frequent": True}),
    ):
        itemsets = mine(frame, min_support=0.1, use_colnames=True)
        found = {
            frozenset(own.intent): own.support / 205
            for own in sparsum.concepts(frame, 0.1, min_size=1, **options)
        }
        assert found == pytest.approx(dict(zip(itemsets.itemsets, itemsets.support, strict=True)))
    expected = theirs.association_rules(itemsets, min_threshold=0.8 - 1e-9)  # which it compares in floats
    expected = expected[expected.consequents.map(len) == 1].set_index(["antecedents", "consequents"])
    rules = sparsum.rules(frame, 0.1, 0.8)
    keys = [(frozenset(row[0]), frozenset(row[1])) for row in rules]
    assert len(keys) > 20
    for name in "confidence", "lift", "leverage", "conviction":
        ours = {key: value for key, value in zip(keys, rules[name], strict=True) if key[0]}
        assert ours == pytest.approx(expected[name].to_dict(), rel=1e-4, abs=1e-6)
