"""Paths of the formats that have types, layers or several files."""

from pathlib import Path

import numpy as np
import pytest
import sparsum
from support import CASES, needs_plugin, write


@needs_plugin("arrow.so")
def test_parquet_gives_the_result_of_its_frame():
    frame = pytest.importorskip("pandas").read_parquet(
        CASES / "parts.parquet", columns=["user", "item", "rating"]
    )
    found = sparsum.neighbors(CASES / "parts.parquet", of="rows", columns=("user", "item", "rating"))
    assert list(found) == list(sparsum.neighbors(frame, of="rows"))
    assert found.id.dtype == "int64"


@needs_plugin("sparsum-hdf5")
def test_h5ad_takes_a_field_of_obs_and_a_layer():
    assert sparsum.cluster(CASES / "cells.h5ad", labels="kind").ari is not None
    with pytest.raises(sparsum.InputError, match="layer= picks"):
        sparsum.NMF(1, layer="counts").fit(CASES / "cells.h5ad")


def test_a_list_of_paths():
    paths = [write("a.csv", "user,item\nann,tea\n"), Path(write("b.csv", "user,item\nbob,jam\nbob,tea\n"))]
    assert sparsum.read(paths).row_ids.tolist() == ["ann", "bob"]
    with pytest.raises(sparsum.InputError, match="is an input"):
        sparsum.KNN(implicit=True).fit(paths).save("b.csv")
    assert list(sparsum.concepts(paths)) == list(sparsum.concepts(sparsum.read(paths)))


@needs_plugin("sparsum-hdf5")
def test_an_h5ad_file_and_its_anndata_go_together():
    anndata = pytest.importorskip("anndata")
    counts = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((20, 8))) * 4 + 0.3)
    cells = anndata.AnnData(counts)
    cells.var_names, cells.var["gene_ids"] = ([f"{start}{at}" for at in range(24)] for start in ("g", "ENS"))
    cells.var["feature_types"] = ["Gene Expression"] * 23 + ["Antibody Capture"]
    cells.write_h5ad("a.h5ad")
    by_path, by_object = sparsum.NMF(3).fit("a.h5ad"), sparsum.NMF(3).fit(cells)
    assert np.array_equal(by_path.components_, by_object.components_)
    assert np.array_equal(by_path.transform(cells), by_object.transform("a.h5ad"))
    by_path.write_to(cells)
    sparsum.cluster("a.h5ad").write_to(cells)
    assert np.array_equal(cells.varm["nmf"][:23], by_path.components_.T)
    assert cells.uns["rank_genes_groups"]["names"][0][0].startswith("g")
    cells.layers["counts"], cells.X = counts, np.log1p(counts)
    with pytest.raises(sparsum.InputError, match="among 'counts'"):
        sparsum.cluster(cells)
    assert sparsum.cluster(cells, layer="X").count == 3


@pytest.mark.parametrize("package", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("with_ids", [True, False])
def test_a_field_of_lists_in_a_frame(package, with_ids):
    baskets = [["tea", "jam"], [], None, ["tea"], ["oil", "tea", "jam"]]
    fields = {"order_id": list(range(5))} if with_ids else {}
    module = pytest.importorskip(package)
    frame = (module.table if package == "pyarrow" else module.DataFrame)(fields | {"items": baskets})
    assert list(sparsum.rules(frame)) == list(sparsum.rules([basket for basket in baskets if basket]))
