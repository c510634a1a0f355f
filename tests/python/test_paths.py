"""Paths of the formats that have types, layers or several files."""

from pathlib import Path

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
