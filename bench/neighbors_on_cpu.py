"""Exact neighbours on the CPU, beside similaripy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse
import similaripy

from bench import floors
from bench.harness import SHAPES, Bench, Row, race, timed

WORKLOAD = "r10m"


def time_peer(vectors: scipy.sparse.csr_array, one_in: int, top: int = 100) -> float:
    """For every `one_in`th vector, scaled up to all. Its lists include the vector itself."""
    rows = np.arange(0, vectors.shape[0], one_in)
    return one_in * timed(lambda: similaripy.cosine(vectors, k=top + 1, target_rows=rows, verbose=False))


def rows(bench: Bench) -> Iterator[Row]:
    users, items, values = bench.triplets(WORKLOAD, "train")
    matrix = scipy.sparse.csr_array((values, (users, items)), shape=SHAPES[WORKLOAD][:2])
    table = bench.workload(WORKLOAD, "train")
    for of, vectors, one_in in (("items", matrix.T.tocsr(), 1), ("users", matrix, 4)):
        ours, peer = bench.medians(
            partial(bench.neighbors, table, of, "cpu"), partial(time_peer, vectors, one_in)
        )
        name = "similaripy" if one_in == 1 else f"similaripy, from 1 in {one_in}"
        floor = floors.of_cpu().search(vectors.indices, 100 * vectors.shape[0])
        yield race(f"top-100 cosine of the {of} of {WORKLOAD}", ours, name, peer).above(floor)
    table, vectors = bench.tiny_vectors()
    ours, peer = bench.medians(
        partial(bench.neighbors, table, "rows", "cpu", "-k", "10"), partial(time_peer, vectors, 1, 10)
    )
    floor = floors.of_cpu().search(vectors.indices, 10 * vectors.shape[0])
    yield race("top-10 cosine of ten million vectors of 3 entries", ours, "similaripy", peer).above(floor)
