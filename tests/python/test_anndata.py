"""An AnnData as data, and as the place for results."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsum
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from support import REAL_DATA, write, write_matrix

anndata = pytest.importorskip("anndata")

TRUTH = np.arange(120) // 40
COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((40, 20))) * 4 + 0.3).astype(np.float32)
CELLS, GENES = [f"c{at}" for at in range(120)], [f"g{at}" for at in range(60)]
KINDS = [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix, scipy.sparse.csr_array, np.array]


def cells(kind=scipy.sparse.csr_matrix):
    types = pd.Categorical(np.array(list("abc"))[np.where(np.arange(120) % 5, TRUTH, 0)])
    return anndata.AnnData(kind(COUNTS), pd.DataFrame({"celltype": types}, CELLS), pd.DataFrame(index=GENES))


def scaled():
    """As after scanpy's steps, which keep fewer genes than `raw` has."""
    data = cells()
    data.layers["counts"], data.raw = data.X, data.copy()
    data.X = (COUNTS - COUNTS.mean(0)) / COUNTS.std(0)
    return data[:, ::2].copy()


def dense(data, **options):
    found = sparsum.read(data, **options).records().to_pandas()
    return found.pivot(index="user", columns="item", values="value").fillna(0)


def assert_counts(found, rows=slice(None), columns=slice(None)):
    expected = pd.DataFrame(COUNTS, CELLS, GENES).iloc[rows, columns]
    assert found.shape == expected.shape
    assert np.array_equal(found.loc[expected.index, expected.columns], expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("backed", [None, "r"])
def test_every_storage_gives_the_same_cells(kind, backed):
    data = cells(kind)
    data.layers["twice"], data.raw = data.X * 2, data.copy()
    data.write_h5ad("cells.h5ad")
    data = anndata.read_h5ad("cells.h5ad", backed=backed)
    for found in dense(data), dense(data, layer="raw"), dense(data.raw), dense(data, layer="twice") / 2:
        assert_counts(found)
    assert np.array_equal(dense(data.X), COUNTS)
    assert_counts(dense(data, transpose=True).T)
    assert_counts(dense(data[10:70, 5:50]), slice(10, 70), slice(5, 50))
    assert_counts(dense(data[10:70], layer="raw"), slice(10, 70))
    assert_counts(dense(data[TRUTH == 1], layer="twice") / 2, slice(40, 80))
    data.file.close()


@pytest.mark.parametrize("kind", KINDS[:2])
def test_the_numbers_are_those_of_a_scipy_matrix(kind, device):
    data, matrix = cells(kind), scipy.sparse.csr_matrix(COUNTS)
    ours, plain = (sparsum.cluster(own, map=True, device=device) for own in (data, matrix))
    assert ours.id.tolist() == CELLS
    assert [row[1:] for row in ours] == [row[1:] for row in plain]
    assert ours.markers.id.tolist() == [GENES[at] for at in plain.markers.id]
    for method in (
        lambda own: sparsum.embed(own, 3, device=device).scores,
        lambda own: sparsum.NMF(3, device=device).fit_transform(own),
        lambda own: sparsum.nmf_rank(own, device=device).held_out_loss,
        lambda own: sparsum.neighbors(own, 3, of="rows", device=device).similarity,
        lambda own: sparsum.communities(own, bipartite=True, device=device).labels,
        lambda own: sparsum.MatrixFactorization(2, implicit=True, device=device).fit(own).item_factors_,
    ):
        assert method(data) == pytest.approx(method(matrix), abs=1e-4)


def test_layers():
    data = scaled()
    assert_counts(dense(data, layer="counts"), columns=slice(None, None, 2))
    assert_counts(dense(data, layer="raw"))
    with pytest.raises(sparsum.InputError, match="no layer 'count'; it has 'counts', 'raw'"):
        sparsum.read(data, layer="count")
    with pytest.raises(sparsum.InputError, match="no layer 'raw'; it has none"):
        sparsum.read(cells(), layer="raw")
    for ask in lambda: sparsum.read(COUNTS, layer="raw"), lambda: sparsum.NMF(2, layer="raw").fit(COUNTS):
        with pytest.raises(sparsum.InputError, match="would need an AnnData"):
            ask()
    data.X = None
    with pytest.raises(sparsum.InputError, match=r"has no X.*'counts'"):
        sparsum.read(data)


@pytest.mark.parametrize("side", ["obs", "var"])
def test_names_that_repeat(side):
    data = cells()
    getattr(data, side).index = ["twin", "twin", *getattr(data, side).index[2:]]
    with pytest.raises(sparsum.InputError, match=rf"'twin' comes twice.*{side}_names_make_unique\(\)"):
        sparsum.cluster(data)


@pytest.mark.parametrize(
    "ask",
    [
        sparsum.cluster,
        sparsum.nmf_rank,
        sparsum.NMF(2).fit,
        lambda data: sparsum.NMF(2).fit(cells()).transform(data),
        lambda data: sparsum.cluster(pickle.loads(pickle.dumps(sparsum.read(data)))),
        lambda data: sparsum.embed(data, weighting="hellinger"),
        lambda data: sparsum.neighbors(data, weighting="bm25"),
        lambda data: sparsum.read(data, weighting="log"),
    ],
)
def test_scaled_values_are_no_counts(ask):
    with pytest.raises(sparsum.InputError, match=r"X has negative values.*layer=, among 'counts', 'raw'"):
        ask(scaled())


def test_scaled_values_serve_where_they_are_meant():
    assert sparsum.cluster(scaled(), weighting="none", labels=TRUTH).ari == 1
    assert sparsum.embed(scaled(), 2).scores.shape == (120, 2)


def test_nmf_takes_a_layer_and_matches_genes_by_name():
    data, nmf = scaled(), sparsum.NMF(3, layer="counts")
    w = nmf.fit_transform(data)
    assert w == pytest.approx(sparsum.NMF(3).fit_transform(COUNTS[:, ::2]), abs=1e-3)
    assert nmf.feature_names_in_.tolist() == GENES[::2]
    for new in data[:, ::-1], COUNTS[:, ::2]:
        assert nmf.transform(new) == pytest.approx(w, abs=0.05)
    with pytest.warns(sparsum.UnknownIdWarning, match="30 of the 60 columns"):
        assert nmf.set_params(layer="raw").transform(data) == pytest.approx(w, abs=0.05)
    unnamed = sparsum.NMF(3).fit(COUNTS)
    assert np.array_equal(unnamed.transform(cells()), unnamed.transform(COUNTS))


def test_labels_name_a_field():
    data = cells()
    expected = pytest.approx(adjusted_rand_score(data.obs.celltype, TRUTH))
    assert sparsum.cluster(data, labels="celltype").ari == expected
    data.obs.to_csv("types.csv")
    assert sparsum.cluster(data, labels="types.csv:celltype").ari == expected
    write("celltype", "a file does not hide the field")
    assert sparsum.cluster(data, labels="celltype").ari == expected
    data.var["programme"] = np.arange(60) // 20
    assert sparsum.cluster(data, of="columns", labels="programme").ari == 1
    with pytest.raises(sparsum.InputError, match="no field of obs, which has 'celltype'"):
        sparsum.cluster(data, labels="cell_type")


def saved(data):
    data.write_h5ad("saved.h5ad")
    return anndata.read_h5ad("saved.h5ad")


def test_clusters_are_written_by_id():
    found, data = sparsum.cluster(cells(), map=True, levels=True), cells()[::-1].copy()
    pickle.loads(pickle.dumps(found)).write_to(data)
    data = saved(data)[CELLS]
    assert data.obs.cluster.tolist() == list(map(str, found.labels))
    assert data.obs.cluster.cat.categories.tolist() == ["0", "1", "2"]
    assert data.obs.cluster_level_1.tolist() == list(map(str, found.level_1))
    assert np.array_equal(data.obs.cluster_confidence, found.confidence)
    assert np.array_equal(data.obsm["X_umap"], np.column_stack([found.x, found.y]))
    ranked = data.uns["rank_genes_groups"]
    assert (ranked["params"]["groupby"], ranked["params"]["use_raw"]) == ("cluster", False)
    for group in "012":
        inside, has = (data.obs.cluster == group).to_numpy(), data[:, ranked["names"][group]].X.toarray() > 0
        assert ranked["scores"][group] == pytest.approx(has[inside].mean(0) - has[~inside].mean(0), abs=1e-6)
        assert np.isnan(ranked["pvals"][group]).all()


def test_nothing_is_replaced_unless_that_is_asked_for():
    found, data = sparsum.cluster(cells(), map=True), cells()
    data.obsm["X_umap"] = np.zeros((120, 2))
    with pytest.raises(sparsum.InputError, match=r"already has obsm\['X_umap'\]; give another key"):
        found.write_to(data)
    assert (list(data.obs), list(data.uns)) == (["celltype"], [])
    found.write_to(data, "mine")
    assert (list(data.obs), list(data.uns)) == (["celltype", "mine", "mine_confidence"], ["mine_markers"])
    assert (data.obsm["X_umap"].any(), data.obsm["X_mine"].any()) == (False, True)
    found.write_to(data, overwrite=True)
    assert np.array_equal(data.obsm["X_umap"], data.obsm["X_mine"])


def test_results_for_some_cells_or_for_genes():
    data = scaled()
    sparsum.cluster(data[40:], layer="raw", map=True).write_to(data)
    data = saved(data)
    assert (
        data.obs.cluster.isna().tolist() == np.isnan(data.obsm["X_umap"][:, 0]).tolist() == list(TRUTH == 0)
    )
    assert data.uns["rank_genes_groups"]["params"]["use_raw"]
    sparsum.cluster(data, layer="counts", of="columns").write_to(data)
    assert adjusted_rand_score(data.var.cluster, np.arange(30) // 10) == 1


def test_results_of_a_matrix_go_by_position():
    data = cells()
    data.obs_names = list(map(str, range(120)))[::-1]
    found = sparsum.cluster(sparsum.embed(COUNTS, 5))
    found.write_to(data)
    assert data.obs.cluster.tolist() == list(map(str, found.labels))
    sparsum.cluster(write_matrix("cells.mtx", COUNTS)).write_to(other := data.copy(), "file")
    assert adjusted_rand_score(other.obs.file, TRUTH) == 1
    assert not data.uns  # its markers are components, and not genes
    sparsum.communities(sparsum.neighbors(data, 15, of="rows")).write_to(data)
    assert adjusted_rand_score(data.obs.community, TRUTH) == 1
    for other, words in (
        (data[:50].copy(), "as many rows"),
        (data[:50], "is a view"),
        (data.obs, "an AnnData"),
    ):
        with pytest.raises(sparsum.InputError, match=words):
            found.write_to(other, "other")


def test_an_embedding_is_written_as_a_pca():
    data, exact = cells(), PCA(2).fit(COUNTS[:, :50])
    sparsum.embed(data[:, :50], 2, center=True).write_to(data)
    data = saved(data)
    assert abs(data.obsm["X_pca"]) == pytest.approx(abs(exact.transform(COUNTS[:, :50])), abs=0.01)
    assert data.obsm["X_pca"] == pytest.approx((COUNTS - COUNTS.mean(0)) @ data.varm["PCs"], abs=0.01)
    assert not data.varm["PCs"][50:].any()
    assert data.uns["pca"]["variance"] == pytest.approx(exact.explained_variance_, rel=1e-3)
    assert data.uns["pca"]["variance_ratio"] == pytest.approx(exact.explained_variance_ratio_, rel=1e-3)
    sparsum.embed(data, 2, of="columns").write_to(data, "genes")
    assert data.varm["X_genes"] == pytest.approx(COUNTS.T @ data.obsm["genes"], abs=0.01)


def test_nmf_is_written():
    nmf, data = sparsum.NMF(3).fit(cells()), cells()[::-1, ::-1].copy()
    nmf.write_to(data)
    data = saved(data)
    error = np.linalg.norm(data.X.toarray() - data.obsm["X_nmf"] @ data.varm["nmf"].T)
    assert error == pytest.approx(data.uns["nmf"]["reconstruction_err"], rel=1e-4)
    with pytest.raises(sparsum.InputError, match="already has"):
        nmf.write_to(data)


@pytest.mark.filterwarnings("ignore")  # of its old layout
def test_real_scaled_cells():
    if not (path := REAL_DATA / "counts" / "h5" / "pbmc68k_reduced.h5ad").exists():
        pytest.skip("the real data is not here")
    data = anndata.read_h5ad(path)
    with pytest.raises(sparsum.InputError, match="among 'raw'"):
        sparsum.cluster(data)
    found = sparsum.cluster(data, layer="raw", labels="bulk_labels")
    assert 0.4 < found.ari == pytest.approx(adjusted_rand_score(data.obs.bulk_labels, found.labels))
