"""`embed` and `cluster` on cells of 30 planted types, beside scanpy on the CPU and torch on a GPU."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from bench.harness import Bench, Row, duration, race, timed


def cells(bench: Bench, count: int) -> tuple[Path, Path]:
    """The counts, and their labels."""
    prefix = bench.generated(f"cells{count}", "cells", count, 2000, 300)
    types = np.fromfile(f"{prefix}.truth", np.int32)
    np.savetxt(labels := Path(f"{prefix}.labels"), np.c_[np.arange(1, count + 1), types], "%d")
    return Path(f"{prefix}.mtx"), labels


def cluster(bench: Bench, count: int, device: str) -> tuple[float, float]:
    """The compute seconds, and the ARI."""
    counts, labels = cells(bench, count)
    told = bench.sparsum("cluster", counts, "--map", "--labels", labels, "--device", device, "-o", os.devnull)
    return told["seconds"]["compute"], told["ari"]


def time_scanpy(counts: scipy.sparse.csr_matrix) -> float:
    import scanpy

    data = scanpy.AnnData(counts.copy())
    scanpy.settings.n_jobs = len(os.sched_getaffinity(0))
    scanpy.pp.normalize_total(data, target_sum=1e4)
    scanpy.pp.log1p(data)

    def steps() -> None:
        scanpy.pp.pca(data, 50)
        scanpy.pp.neighbors(data)
        scanpy.tl.leiden(data, flavor="igraph", n_iterations=2, directed=False)
        scanpy.tl.umap(data)

    return timed(steps)


def on_cpu(bench: Bench) -> Iterator[Row]:
    counts = scipy.io.mmread(cells(bench, 50_000)[0]).tocsr().astype(np.float32)
    time_scanpy(counts[:10_000])  # enough rows for it to compile its approximate search
    ours, peer = bench.medians(lambda: cluster(bench, 50_000, "cpu")[0], lambda: time_scanpy(counts))
    ari = cluster(bench, 50_000, "cpu")[1]
    yield race(f"`cluster --map` of 50,000 cells, at an ARI of {ari:.3f}", ours, "scanpy", peer)


def on_gpu(bench: Bench) -> Iterator[Row]:
    import torch

    path = cells(bench, 1_000_000)[0]
    counts = scipy.io.mmread(path).tocsr().astype(np.float32)
    matrix = torch.sparse_csr_tensor(counts.indptr, counts.indices, counts.data, counts.shape, device="cuda")

    def time_embed() -> float:
        told = bench.sparsum(
            "embed", path, "--rank", "50", "--device", "cuda", "-o", bench.work / "embed.sparsum"
        )
        return float(told["seconds"]["compute"])

    def time_torch() -> float:
        return timed(lambda: torch.svd_lowrank(matrix, 60, 4)[1].cpu())

    time_torch()
    ours, peer = bench.medians(time_embed, time_torch)
    yield race("`embed --rank 50` of a million cells", ours, "torch", peer)
    seconds, ari = cluster(bench, 1_000_000, "cuda")
    yield Row(f"`cluster --map` of those, at an ARI of {ari:.3f}", duration(seconds))
