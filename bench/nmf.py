"""NMF on the CPU beside scikit-learn, and on the GPU beside torch."""

import statistics
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from bench import floors
from bench.harness import SHAPES, Bench, Report, Row, duration, iteration_seconds, race, up_to

GOAL = 0.8645  # what scikit-learn reaches on r10m in 20 iterations
GPU_GOAL = 0.8763  # what HALS in torch reaches on netflix-shaped in about 50


def time_peer(matrix: scipy.sparse.csr_array, **options: object) -> float:
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        NMF(tol=0, random_state=0, **options).fit(matrix)
    return time.perf_counter() - began


def on_cpu(bench: Bench, data: Path | None) -> Iterator[Row]:
    users, items, values = bench.triplets("r10m", "train")
    ratings = scipy.sparse.csr_array((values.astype(np.float32), (users, items)), shape=SHAPES["r10m"][:2])

    def fit() -> list[Report]:
        options = ["--rank", "32", "--iterations", "30", "--device", "cpu"]
        return up_to(
            bench.sparsum("nmf", bench.workload("r10m", "train"), *options)["iterations"],
            "relative_error",
            GOAL,
        )

    ours, peer = bench.medians(
        lambda: fit()[-1]["seconds"], lambda: time_peer(ratings, n_components=32, max_iter=20)
    )
    floor = len(fit()) * floors.of_cpu().nmf_iteration(ratings.nnz, 32)
    yield race(f"r10m at rank 32, to a relative error of {GOAL}", ours, "scikit-learn", peer).above(floor)
    if not data:
        return
    folder = data / "counts" / "pbmc-facs"
    counts = scipy.sparse.csr_array(scipy.io.mmread(folder / "matrix.mtx.gz").T, dtype=np.float32)

    def our_iteration() -> float:
        steps = bench.sparsum(
            "nmf", folder, "--rank", "10", "--loss", "kl", "--iterations", "11", "--device", "cpu"
        )["iterations"]
        return float(steps[-1]["seconds"] - steps[0]["seconds"]) / 10

    def their_iteration() -> float:
        options = {"n_components": 10, "solver": "mu", "beta_loss": "kullback-leibler", "init": "random"}
        return (time_peer(counts, max_iter=11, **options) - time_peer(counts, max_iter=1, **options)) / 10

    ours, peer = bench.medians(our_iteration, their_iteration)
    floor = floors.of_cpu().nmf_iteration(counts.nnz, 10)
    yield race("a KL iteration on pbmc-facs at rank 10", ours, "scikit-learn", peer).above(floor)


def torch_products(bench: Bench, name: str, rank: int) -> float:
    """The two sparse products of an iteration, and nothing else."""
    import torch

    table = bench.tensor(name)
    sides = [
        torch.sparse_csr_tensor(
            side.crow_indices().int(), side.col_indices().int(), side.values(), side.shape
        )
        for side in (table.to_sparse_csr(), table.t().to_sparse_csr())
    ]
    factors = [torch.rand(side.shape[1], rank, device="cuda") for side in sides]
    ends = []
    for _ in range(20):
        for side, factor in zip(sides, factors, strict=True):
            torch.mm(side, factor)
        torch.cuda.synchronize()
        ends.append(time.perf_counter())
    return iteration_seconds(ends)


def on_gpu(bench: Bench) -> Iterator[Row]:
    options = ["--rank", "32", "--iterations", "30", "--tolerance", "0", "--device", "cuda"]
    for name in ("ml20m-shaped", "netflix-shaped"):
        train = bench.workload(name, "train")
        runs = [bench.sparsum("nmf", train, *options)["iterations"] for _ in range(bench.repeats)]
        ours = statistics.median(iteration_seconds([step["seconds"] for step in run]) for run in runs)
        floor = floors.of_gpu().nmf_iteration(bench.entries(name), 32)
        peer = torch_products(bench, name, 32)
        yield race(f"{name} at rank 32, an iteration", ours, "torch's two products", peer).above(floor)
    reached = statistics.median(up_to(run, "relative_error", GPU_GOAL)[-1]["seconds"] for run in runs)
    floor *= len(up_to(runs[0], "relative_error", GPU_GOAL))
    yield Row(f"to a relative error of {GPU_GOAL}, the start included", duration(reached), floor=floor)
