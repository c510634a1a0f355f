"""Benchmarks for a machine with a GPU and torch. They hold about 50 GB on the card and 6 GB on disk."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import scipy.io
import torch
from safetensors.torch import load_file

from bench import communities, floors, neighbors_on_gpu
from bench.harness import CCD_OPTIONS, Bench, Row, duration, iteration_seconds, race, timed

WORKLOAD = "netflix-shaped"
TOP = 10


def factor(bench: Bench) -> Iterator[Row]:
    train, test = bench.workload(WORKLOAD, "train"), bench.workload(WORKLOAD, "test")
    options = [*CCD_OPTIONS, "--iterations", "8", "--device", "cuda", "-o", os.devnull]
    reports = [bench.sparsum("factor", train, "--test", test, *options) for _ in range(bench.repeats)]
    totals = [[step["seconds"] for step in report["iterations"]] for report in reports]
    errors = [step["test_rmse"] for step in reports[0]["iterations"]]
    reached = next(index for index, error in enumerate(errors) if error <= 0.75)
    floor = floors.of_gpu().ccd_iteration(bench.entries(WORKLOAD), 40)
    each = statistics.median(map(iteration_seconds, totals))
    yield Row(f"CCD++ on {WORKLOAD}, rank 40, an iteration", duration(each), floor=floor)
    seconds = statistics.median(run[reached] for run in totals)
    yield Row("to test RMSE 0.750, preparation included", duration(seconds), floor=(reached + 1) * floor)
    yield Row("its best test RMSE within 8 iterations", f"{min(errors):.4f}")


def reading(bench: Bench) -> Row:
    train = bench.workload(WORKLOAD, "train")
    size = train.stat().st_size
    ours, peer = bench.medians(
        lambda: bench.sparsum("info", train)["seconds"]["read"], lambda: timed(lambda: scipy.io.mmread(train))
    )
    row = race(f"reading that training set, {size / 1e9:.1f} GB of Matrix Market", ours, "scipy", peer)
    return row.above(floors.of_cpu().reading(size, bench.entries(WORKLOAD)))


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
        ranking = ["-n", str(count), "--rank-by", "rating"]  # as the peer does
        report = bench.sparsum("recommend", model, *ranking, "--device", "cuda", "-o", target)
        return float(report["seconds"][phase])

    ours, theirs = bench.medians(lambda: run(TOP, output, "compute"), lambda: peer.top(batch)[0])
    scores = np.loadtxt(output, skiprows=1, usecols=3).reshape(-1, TOP)
    np.testing.assert_allclose(scores, peer.top(batch)[1].cpu().numpy(), rtol=1e-5, equal_nan=False)
    floor = floors.of_gpu().floor(products=len(peer.users) * peer.items.numel())
    yield race(f"top {TOP} for all its users, rank 64", ours, "torch", theirs).above(floor)
    run(30, output, "write")
    text = output.read_bytes()
    lines = pyarrow.csv.read_csv(output, parse_options=pyarrow.csv.ParseOptions(delimiter="\t"))
    lines = lines.set_column(3, "score", lines[3].cast("float32"))

    def plainly(write: Callable[[Path], object], target: Path) -> float:
        output.unlink(missing_ok=True)
        return timed(lambda: write(target))

    for place, target in (("a file", output), ("/dev/null", Path(os.devnull))):
        ours, theirs, copying = bench.medians(
            partial(run, 30, target, "write"),
            partial(plainly, partial(pyarrow.csv.write_csv, lines), target),
            partial(plainly, lambda path: path.write_bytes(text), target),
        )
        row = race(
            f"writing their top 30, {len(lines) / 1e6:.1f}M lines, to {place}",
            ours,
            "pyarrow, one thread",
            theirs,
        )
        yield row.above(floors.of_cpu().floor(moved=len(text)))
        if target == output:
            yield race("the same", ours, "one write of the finished text", copying)


def rows(bench: Bench) -> Iterator[Row]:
    yield from factor(bench)
    yield reading(bench)
    yield from recommend(bench)
    yield from neighbors_on_gpu.rows(bench)
    yield from communities.rows(bench, "g5m", "cuda")
