"""A device's ceilings, measured, and the least time that they allow each kind of work."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from bench.harness import timed

CORES = len(os.sched_getaffinity(0))
ENTRY_BYTES = 8


@dataclass(frozen=True)
class Ceilings:
    """Each is a rate a second. `narrow_products` are those that ALS may use: float16 on a GPU."""

    bytes: float
    products: float
    narrow_products: float

    def floor(self, *, moved: float = 0, products: float = 0, narrow_products: float = 0) -> float:
        return max(moved / self.bytes, products / self.products, narrow_products / self.narrow_products)

    def reading(self, file_bytes: int, entries: int) -> float:
        return self.floor(moved=file_bytes + ENTRY_BYTES * entries)

    def ccd_iteration(self, entries: int, rank: int) -> float:
        return self.floor(moved=7 * 2 * rank * entries)

    def als_iteration(self, entries: int, rank: int) -> float:
        return self.floor(moved=2 * ENTRY_BYTES * entries, narrow_products=rank * (rank + 1) * entries)

    def nmf_iteration(self, entries: int, rank: int) -> float:
        return self.floor(moved=2 * ENTRY_BYTES * entries, products=2 * rank * entries)

    def search(self, dimensions: NDArray[Any], listed: int) -> float:
        """`dimensions` has that of each entry. Each pair of vectors that shares one is one product."""
        degrees = np.bincount(dimensions).astype(np.float64)
        pairs = float(degrees @ (degrees - 1)) / 2
        return self.floor(moved=ENTRY_BYTES * (len(dimensions) + listed), products=pairs)

    def communities(self, edges: int) -> float:
        return self.floor(moved=ENTRY_BYTES * edges)

    def concepts(self, entries: int, concepts: int) -> float:
        return self.floor(moved=4 * entries, products=concepts)


def best_rate(amount: int, work: Callable[[], object]) -> float:
    return amount / min(timed(work) for _ in range(10))


@cache
def of_cpu(cores: int = CORES) -> Ceilings:
    streams = np.ones((cores, 1 << 28), np.uint8)
    squares = np.random.default_rng(1).random((cores, 2048, 2048), np.float32)
    with ThreadPoolExecutor(cores) as pool, threadpool_limits(1, "blas"):
        reading = best_rate(streams.size, lambda: list(pool.map(np.max, streams)))
        products = best_rate(cores * 2048**3, lambda: list(pool.map(np.matmul, squares, squares)))
    return Ceilings(reading, products, products)


def gpu_rate(amount: int, work: Callable[[], object]) -> float:
    import torch

    return best_rate(4 * amount, lambda: (work(), work(), work(), work(), torch.cuda.synchronize()))


@cache
def of_gpu() -> Ceilings:
    import torch

    stream = torch.rand(1 << 30, device="cuda")
    square = torch.rand(8192, 8192, device="cuda")
    half = square.half()
    return Ceilings(
        gpu_rate(stream.nbytes, stream.sum),
        gpu_rate(8192**3, lambda: square @ square),
        gpu_rate(8192**3, lambda: half @ half.T),
    )


@cache
def bus_bytes() -> float:
    """A second, from pinned memory to the GPU."""
    import torch

    pinned = torch.ones(1 << 28, dtype=torch.uint8, pin_memory=True)
    return gpu_rate(pinned.nbytes, lambda: pinned.cuda(non_blocking=True))


def of(device: str) -> Ceilings:
    return of_cpu() if device == "cpu" else of_gpu()


def summary(device: str) -> str:
    found = of(device)
    text = f"{found.bytes / 1e9:,.0f} GB/s and {found.products / 1e9:,.0f}G float32 multiply-adds a second"
    if device == "cpu":
        return text
    return f"{text}, {found.narrow_products / 1e9:,.0f}G in float16, {bus_bytes() / 1e9:.0f} GB/s on the bus"
