"""Exact neighbours on the GPU, beside torch, whose data is on the card and normalised before it is timed."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import scipy.sparse
import torch

from bench import floors
from bench.harness import SHAPES, Bench, Row, race, timed

TOP = 100
BATCH_CELLS = 1 << 29
CASES = (("ml20m-shaped", "items"), ("ml20m-shaped", "users"), ("netflix-shaped", "items"))


def unit_vectors(bench: Bench, workload: str, of: str, tfidf: bool) -> torch.Tensor:
    users, items, values = (torch.from_numpy(array).cuda() for array in bench.triplets(workload, "train"))
    shape = SHAPES[workload][:2]
    if tfidf:
        values = values * (torch.log((1 + shape[0]) / (1 + torch.bincount(items))) + 1)[items]
    places = torch.stack((users, items) if of == "users" else (items, users)).long()
    squares = torch.zeros(max(shape), device="cuda").index_add(0, places[0], values**2)
    values = values / squares.sqrt()[places[0]]
    return torch.sparse_coo_tensor(places, values, shape if of == "users" else shape[::-1]).coalesce()


def time_batches(vectors: torch.Tensor, scores_of: Callable[[int, int], torch.Tensor]) -> float:
    """The lists include the vector itself."""
    batch = BATCH_CELLS // max(vectors.shape) // 128 * 128
    torch.cuda.synchronize()
    began = time.perf_counter()
    for first in range(0, len(vectors), batch):
        torch.topk(scores_of(first, first + batch), TOP + 1)
    torch.cuda.synchronize()
    return time.perf_counter() - began


def peer(vectors: torch.Tensor, sparse: bool) -> Callable[[], float]:
    if sparse:
        compressed, dense = vectors.to_sparse_csr(), vectors.to_dense()
        run = partial(
            time_batches, dense, lambda first, end: (compressed @ dense[first:end].T.contiguous()).T
        )
    else:
        # Tensor cores want sizes that are multiples of 8.
        padded = [-(-size // 8) * 8 for size in vectors.shape]
        dense = torch.zeros(padded, dtype=torch.half, device="cuda")
        dense[tuple(vectors.indices())] = vectors.values().half()
        run = partial(time_batches, dense, lambda first, end: dense[first:end] @ dense.T)
    run()
    return run


def product_of(vectors: scipy.sparse.csr_array) -> Callable[[], float]:
    """Their sparse product with themselves, in parts that cuSPARSE accepts. Nothing is selected."""

    def on_card(part: scipy.sparse.csr_array) -> torch.Tensor:
        return torch.sparse_csr_tensor(part.indptr, part.indices, part.data, part.shape, device="cuda")

    parts = [on_card(vectors[first : first + 10**6]) for first in range(0, vectors.shape[0], 10**6)]
    across = on_card(vectors.T.tocsr())
    run = partial(timed, lambda: ([part @ across for part in parts], torch.cuda.synchronize()))
    run()
    return run


def rows(bench: Bench) -> Iterator[Row]:
    for weighting, name in (("none", "torch float16, not exact"), ("tfidf", "torch cuSPARSE")):
        for workload, of in CASES:
            table = bench.workload(workload, "train")
            ours, theirs = bench.medians(
                partial(bench.neighbors, table, of, "cuda", "--weighting", weighting),
                peer(unit_vectors(bench, workload, of, weighting == "tfidf"), weighting == "tfidf"),
            )
            torch.cuda.empty_cache()
            users, items, _ = bench.triplets(workload, "train")
            vectors, dimensions = (users, items) if of == "users" else (items, users)
            floor = floors.of_gpu().search(dimensions, TOP * (int(vectors.max()) + 1))
            what = f"top-100 cosine of the {of} of {workload}, weighting {weighting}"
            yield race(what, ours, name, theirs).above(floor)
    table, tiny = bench.tiny_vectors()
    ours, theirs = bench.medians(
        partial(bench.neighbors, table, "rows", "cuda", "-k", "10"), product_of(tiny)
    )
    torch.cuda.empty_cache()
    row = race("top-10 cosine of ten million vectors of 3 entries", ours, "cuSPARSE's product alone", theirs)
    yield row.above(floors.of_gpu().search(tiny.indices, 10 * tiny.shape[0]))
