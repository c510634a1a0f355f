"""What the Python package adds to the library's own time."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import scipy.sparse
import sparsum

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
