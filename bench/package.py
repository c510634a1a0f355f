"""What the Python package adds to the library's own time."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import sparsum
from numpy.typing import NDArray

from bench import floors
from bench.harness import SHAPES, Bench, Row, duration, race, timed


def import_seconds(module: str) -> float:
    code = f"import numpy; from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def rows(bench: Bench, device: str) -> Iterator[Row]:
    ours, peer = bench.medians(
        lambda: import_seconds("sparsum"), lambda: import_seconds("sklearn.decomposition")
    )
    yield race("`import sparsum`, after numpy", ours, "sklearn.decomposition", peer)
    users, items, values = bench.triplets("r10m", "train")
    table = scipy.sparse.csr_array((values, (users, items)), shape=SHAPES["r10m"][:2])
    calls: dict[str, Callable[[], dict[str, Any]]] = {
        "`NMF`, 10 iterations": lambda: sparsum.NMF(32, max_iter=10, device=device).fit(table).usage_,
        "`MatrixFactorization`, 4": lambda: (
            sparsum.MatrixFactorization(iterations=4, device=device).fit(table).usage_
        ),
        "`neighbors`": lambda: sparsum.neighbors(table, device=device).usage,
    }
    (copying,) = bench.medians(lambda: timed(table.copy))
    floor = (
        floors.ENTRY_BYTES * table.nnz / (floors.of_cpu().bytes if device == "cpu" else floors.bus_bytes())
    )
    for name, call in calls.items():
        runs = []
        for _ in range(bench.repeats):
            began = time.perf_counter()
            compute = call()["compute_seconds"]
            runs.append((time.perf_counter() - began - compute, compute))
        extra, compute = map(statistics.median, zip(*runs, strict=True))
        what = f"{name}: beyond {duration(compute)} of compute, on r10m from scipy"
        yield Row(what, duration(extra), f"scipy's copy of the table: {duration(copying)}", floor=floor)


def gpu_arrays(bench: Bench) -> Iterator[Row]:
    """Whole calls, beside those that copy the same tensor into a table."""
    table = bench.tensor("netflix-shaped").to_sparse_csr()
    calls: dict[str, list[Callable[[], object]]] = {
        "`embed_on_gpu`, rank 50, centred": [
            partial(method, table, 50, center=True) for method in (sparsum.embed_on_gpu, sparsum.embed)
        ],
        "`nmf_on_gpu`, rank 32, 20 iterations": [
            partial(sparsum.nmf_on_gpu, table, 32, max_iter=20),
            partial(sparsum.NMF(32, max_iter=20).fit_transform, table),
        ],
    }
    for name, both in calls.items():
        ours, plain = bench.medians(*(partial(timed, call) for call in both))
        yield race(f"{name}, on netflix-shaped", ours, "by way of a table", plain)


def one_user(bench: Bench) -> Iterator[Row]:
    items, rank, calls = 17_770, 64, 2000
    prefix = bench.generated("one-user", "ratings", 20_000, items, 3_000_000)
    for implicit in (True, False):
        fitted = sparsum.MatrixFactorization(rank=rank, implicit=implicit).fit(f"{prefix}.train.mtx")
        of_users, of_items = fitted.user_factors_, fitted.item_factors_

        def ours(model: sparsum.Model = fitted.model_) -> None:
            for user in range(calls):
                model.recommend(user + 1)

        def peer(users: NDArray[np.float32] = of_users, vectors: NDArray[np.float32] = of_items) -> None:
            for user in range(calls):
                np.argpartition(vectors @ users[user], -10)[-10:]

        seconds, theirs = bench.medians(partial(timed, ours), partial(timed, peer))
        what = f"one user's top 10 of {items:,} items at rank {rank}, {'implicit' if implicit else 'ratings'}"
        yield race(what, seconds / calls, "numpy's product and partition", theirs / calls)
