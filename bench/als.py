"""ALS on the CPU beside LIBMF and implicit, and on the GPU."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

from bench import floors
from bench.harness import SHAPES, Bench, Report, Row, duration, iteration_seconds, race, up_to

CPU_GOAL, GPU_GOAL = 0.765, 0.75


def fit(bench: Bench, name: str, device: str, *options: str) -> list[Report]:
    """Its iterations."""
    test: list[str | Path] = [] if "--implicit" in options else ["--test", bench.workload(name, "test")]
    command = ["--device", device, *options, *test, "-o", os.devnull]
    steps: list[Report] = bench.sparsum("factor", bench.workload(name, "train"), *command)["iterations"]
    return steps


def each_iteration(steps: list[Report]) -> float:
    return iteration_seconds([step["seconds"] for step in steps])


def to_goal(steps: list[Report], goal: float) -> float:
    return float(up_to(steps, "test_rmse", goal)[-1]["seconds"])


def libmf_to_goal(bench: Bench, program: Path) -> float:
    """From the end of its reading, which passes over each file twice. Its scoring of the test counts."""
    files = [bench.work / f"libmf.{part}" for part in ("test", "train")]
    for file in files:
        if not file.exists():
            file.write_bytes(bench.workload("r10m", file.suffix[1:]).read_bytes().split(b"\n", 2)[2])
    size = 2 * sum(file.stat().st_size for file in files)
    options = f"-k 40 -l2 0.02 -t 12 -s {floors.CORES} -p".split()
    with subprocess.Popen([program, *options, *files, os.devnull], stdout=subprocess.PIPE, text=True) as run:
        while run.poll() is None and int(Path(f"/proc/{run.pid}/io").read_text().split()[1]) < size:
            time.sleep(0.005)
        began = time.perf_counter()
        for line in run.stdout or ():
            if line.split()[0].isdigit() and float(line.split()[2]) <= CPU_GOAL:
                run.kill()
                return time.perf_counter() - began
    raise SystemExit("LIBMF did not reach the goal")


def implicit_iteration(bench: Bench, penalty: float) -> float:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    users, items, values = bench.triplets("r10m", "train")
    confidences = 1 + 2 * np.log2(1 + values / np.median(values))
    table = scipy.sparse.csr_matrix((confidences, (users, items)), shape=SHAPES["r10m"][:2])
    ends: list[float] = []
    with threadpool_limits(1, "blas"):
        AlternatingLeastSquares(factors=64, regularization=penalty, iterations=4).fit(
            table, show_progress=False, callback=lambda *_: ends.append(time.perf_counter())
        )
    return iteration_seconds(ends)


def on_cpu(bench: Bench, libmf: Path | None) -> Iterator[Row]:
    def ours() -> float:
        return to_goal(fit(bench, "r10m", "cpu", "--iterations", "6"), CPU_GOAL)

    def own_iteration(options: str) -> float:
        return each_iteration(fit(bench, "r10m", "cpu", *options.split(), "--iterations", "4"))

    what = f"r10m at rank 40, to test RMSE {CPU_GOAL}, preparation included"
    steps = fit(bench, "r10m", "cpu")
    least = partial(floors.of_cpu().als_iteration, bench.entries("r10m"))
    floor = len(up_to(steps, "test_rmse", CPU_GOAL)) * least(40)
    if libmf:
        seconds, peer = bench.medians(ours, lambda: libmf_to_goal(bench, libmf))
        yield race(what, seconds, "LIBMF", peer).above(floor)
    else:
        yield Row(what, duration(bench.medians(ours)[0]), "LIBMF: not run (see --libmf)", floor=floor)
    yield Row("its best test RMSE", f"{min(step['test_rmse'] for step in steps):.4f}")
    for options, penalty in (("--implicit", 20), ("--implicit --lambda 0.01", 0.01)):
        seconds, peer = bench.medians(
            partial(own_iteration, options), partial(implicit_iteration, bench, penalty)
        )
        yield race(f"`{options}` at rank 64, an iteration", seconds, "implicit", peer).above(least(64))


def on_gpu(bench: Bench) -> Iterator[Row]:
    name = "netflix-shaped"
    runs = [fit(bench, name, "cuda") for _ in range(bench.repeats)]
    least = partial(floors.of_gpu().als_iteration, bench.entries(name))
    each = statistics.median(map(each_iteration, runs))
    yield Row(f"{name} at rank 40, an iteration", duration(each), floor=least(40))
    reached = statistics.median(to_goal(steps, GPU_GOAL) for steps in runs)
    floor = len(up_to(runs[0], "test_rmse", GPU_GOAL)) * least(40)
    yield Row(f"to test RMSE {GPU_GOAL:.3f}, preparation included", duration(reached), floor=floor)
    yield Row("its best test RMSE", f"{min(step['test_rmse'] for step in runs[0]):.4f}")
    for options, rank in (("--lambda 0.04", 40), ("--implicit", 64), ("--implicit --lambda 0.01", 64)):
        times = [each_iteration(fit(bench, name, "cuda", *options.split())) for _ in range(bench.repeats)]
        yield Row(f"an iteration with `{options}`", duration(statistics.median(times)), floor=least(rank))
