"""What the Python package adds to the library's own time."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import scipy.sparse
import sparsum

from bench.harness import SHAPES, Bench, Row, duration


def import_seconds() -> float:
    code = (
        "import numpy, time; began = time.perf_counter(); import sparsum; print(time.perf_counter() - began)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


def rows(bench: Bench, device: str) -> Iterator[Row]:
    yield Row("`import sparsum`, after numpy", duration(bench.medians(import_seconds)[0]))
    users, items, values = bench.triplets("r10m", "train")
    table = scipy.sparse.csr_array((values, (users, items)), shape=SHAPES["r10m"][:2])
    calls: dict[str, Callable[[], dict[str, Any]]] = {
        "`NMF`, 10 iterations": lambda: sparsum.NMF(32, max_iter=10, device=device).fit(table).usage_,
        "`MatrixFactorization`, 4": lambda: (
            sparsum.MatrixFactorization(iterations=4, device=device).fit(table).usage_
        ),
        "`neighbors`": lambda: sparsum.neighbors(table, device=device).usage,
    }
    for name, call in calls.items():
        runs = []
        for _ in range(bench.repeats):
            began = time.perf_counter()
            compute = call()["compute_seconds"]
            runs.append((time.perf_counter() - began - compute, compute))
        extra, compute = map(statistics.median, zip(*runs, strict=True))
        yield Row(f"{name}: beyond {duration(compute)} of compute, on r10m from scipy", duration(extra))
