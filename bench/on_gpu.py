"""Benchmarks for a machine with a GPU and torch. They hold about 50 GB on the card and 6 GB on disk."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from bench import communities, neighbors_on_gpu
from bench.harness import CCD_OPTIONS, Bench, Row, duration, iteration_seconds, race

WORKLOAD = "netflix-shaped"
TOP = 10


def factor(bench: Bench) -> Iterator[Row]:
    train, test = bench.workload(WORKLOAD, "train"), bench.workload(WORKLOAD, "test")
    options = [*CCD_OPTIONS, "--iterations", "8", "--device", "cuda", "-o", os.devnull]
    reports = [bench.sparsum("factor", train, "--test", test, *options) for _ in range(bench.repeats)]
    totals = [[step["seconds"] for step in report["iterations"]] for report in reports]
    errors = [step["test_rmse"] for step in reports[0]["iterations"]]
    reached = next(index for index, error in enumerate(errors) if error <= 0.75)
    yield Row(
        f"CCD++ on {WORKLOAD}, rank 40, an iteration",
        duration(statistics.median(map(iteration_seconds, totals))),
    )
    yield Row(
        "to test RMSE 0.750, preparation included",
        duration(statistics.median(run[reached] for run in totals)),
    )
    yield Row("its best test RMSE within 8 iterations", f"{min(errors):.4f}")
    (seconds,) = bench.medians(lambda: bench.sparsum("info", train)["seconds"]["read"])
    yield Row(
        f"reading that training set, {train.stat().st_size / 1e9:.1f} GB of Matrix Market", duration(seconds)
    )


class TorchRecommender:
    """A product, a mask and topk for a batch of users at a time, with all data already on the GPU."""

    def __init__(self, model: Path) -> None:
        arrays = load_file(model, device="cuda")
        self.users, self.items = arrays["row_factors"], arrays["column_factors"]
        self.offsets = arrays["history.offsets"].tolist()
        self.seen_items = arrays["history.columns"].long()
        self.seen_users = torch.repeat_interleave(arrays["history.offsets"].diff())

    def top(self, batch: int) -> tuple[float, torch.Tensor]:
        """The seconds taken, and the best scores."""
        torch.cuda.synchronize()
        began = time.perf_counter()
        best = []
        for first in range(0, len(self.users), batch):
            scores = self.users[first : first + batch] @ self.items.T
            seen = slice(self.offsets[first], self.offsets[first + len(scores)])
            scores[self.seen_users[seen] - first, self.seen_items[seen]] = -torch.inf
            best.append(torch.topk(scores, TOP).values)
        torch.cuda.synchronize()
        return time.perf_counter() - began, torch.cat(best)


def recommend(bench: Bench) -> Iterator[Row]:
    model, output = bench.work / "rank64.sparsum", bench.work / "top.tsv"
    options = ["--solver", "ccd", "--rank", "64", "--no-bias", "--iterations", "8", "--device", "cuda"]
    bench.sparsum("factor", bench.workload(WORKLOAD, "train"), *options, "-o", model)
    peer = TorchRecommender(model)
    # The first round warms torch up, and the second finds its best batch.
    batch = min((1024, 4096, 16384, 65536) * 2, key=lambda size: peer.top(size)[0])

    def run(count: int, target: str | Path, phase: str) -> float:
        output.unlink(missing_ok=True)
        report = bench.sparsum("recommend", model, "-n", str(count), "--device", "cuda", "-o", target)
        return float(report["seconds"][phase])

    ours, theirs = bench.medians(lambda: run(TOP, output, "compute"), lambda: peer.top(batch)[0])
    scores = np.loadtxt(output, skiprows=1, usecols=3).reshape(-1, TOP)
    np.testing.assert_allclose(scores, peer.top(batch)[1].cpu().numpy(), rtol=1e-5, equal_nan=False)
    yield race(f"top {TOP} for all its users, rank 64", ours, "torch", theirs)
    for place, target in (("a file", output), ("/dev/null", Path(os.devnull))):
        seconds = statistics.median(run(30, target, "write") for _ in range(bench.repeats))
        yield Row(f"writing their top 30 to {place}", f"{30 * len(scores) / seconds / 1e6:.0f}M lines/s")


def rows(bench: Bench) -> Iterator[Row]:
    yield from factor(bench)
    yield from recommend(bench)
    yield from neighbors_on_gpu.rows(bench)
    yield from communities.rows(bench, "g5m", "cuda")
