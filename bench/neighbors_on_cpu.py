"""Exact neighbours on the CPU, beside similaripy."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse
import similaripy

from bench.harness import SHAPES, Bench, Row, duration, race

WORKLOAD = "r10m"


def time_peer(vectors: scipy.sparse.csr_array, one_in: int) -> float:
    """For every `one_in`th vector, scaled up to all. Its lists include the vector itself."""
    began = time.perf_counter()
    similaripy.cosine(vectors, k=101, target_rows=np.arange(0, vectors.shape[0], one_in), verbose=False)
    return (time.perf_counter() - began) * one_in


def rows(bench: Bench) -> Iterator[Row]:
    users, items, values = bench.triplets(WORKLOAD, "train")
    matrix = scipy.sparse.csr_array((values, (users, items)), shape=SHAPES[WORKLOAD][:2])
    table = bench.workload(WORKLOAD, "train")
    for of, vectors, one_in in (("items", matrix.T.tocsr(), 1), ("users", matrix, 4)):
        ours, peer = bench.medians(
            partial(bench.neighbors, table, of, "cpu"), partial(time_peer, vectors, one_in)
        )
        name = "similaripy" if one_in == 1 else f"similaripy, from 1 in {one_in}"
        yield race(f"top-100 cosine of the {of} of {WORKLOAD}", ours, name, peer)
    (seconds,) = bench.medians(lambda: bench.neighbors(bench.tiny_vectors(), "rows", "cpu", "-k", "10"))
    yield Row("top-10 cosine of ten million vectors of 3 entries", duration(seconds))
