"""Reading Parquet and h5ad into a table, beside pyarrow and anndata, on the same threads."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pyarrow
import pyarrow.parquet
import scipy.sparse

from bench.harness import Bench, Row, race, timed

EVENTS = 10_000_000


def events(text_ids: bool) -> pyarrow.Table:
    """A shuffled log of 500,000 users and 50,000 items, some of which are far more frequent than others."""
    draw = np.random.default_rng(1)
    fields = {}
    for name, count, skew in ("user", 500_000, 1.5), ("item", 50_000, 3):
        ids = draw.choice(10 * count, count, replace=False)
        spelt = pyarrow.array([f"{name}-{number:08x}" for number in ids] if text_ids else ids)
        fields[name] = spelt.take((count * draw.random(EVENTS) ** skew).astype(int))
    times = pyarrow.array(draw.integers(16 * 10**14, 17 * 10**14, EVENTS), pyarrow.timestamp("us"))
    return pyarrow.table(fields | {"rating": draw.integers(1, 11, EVENTS) / 2, "time": times})


def our_reading(bench: Bench, path: Path) -> float:
    return float(bench.sparsum("info", path, "-o", os.devnull)["seconds"]["read"])


def by_pyarrow(path: Path) -> None:
    table = pyarrow.parquet.read_table(path)
    for name in "user", "item":
        table[name].dictionary_encode()


def cells(path: Path) -> None:
    """50,000 cells with about 1,000 of 20,000 genes each."""
    draw = np.random.default_rng(1)
    genes = np.cumsum(draw.integers(1, 20, (50_000, 1000)), 1, np.int32).ravel()
    counts = draw.geometric(0.5, len(genes)).astype(np.float32)
    matrix = scipy.sparse.csr_matrix((counts, genes, np.arange(50_001) * 1000), (50_000, 20_000))
    anndata.AnnData(matrix).write_h5ad(path, compression="gzip")


def rows(bench: Bench) -> Iterator[Row]:
    for kind in "integer", "text":
        if not (path := bench.work / f"events-{kind}.parquet").exists():
            pyarrow.parquet.write_table(events(kind == "text"), path)
        ours, peer = bench.medians(
            partial(our_reading, bench, path), partial(timed, partial(by_pyarrow, path))
        )
        yield race(f"10M events from Parquet, {kind} ids", ours, "pyarrow, with `dictionary_encode`", peer)
    if not (path := bench.work / "cells.h5ad").exists():
        cells(path)
    ours, peer = bench.medians(
        partial(our_reading, bench, path), partial(timed, partial(anndata.read_h5ad, path))
    )
    yield race("50M counts from h5ad with gzip", ours, "anndata", peer)
