"""Ranks beside one process, and streaming beside a run in the GPU's memory."""

import filecmp
import json
import os
import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import floors
from bench.communities import planted
from bench.harness import Bench, Report, Row, duration, iteration_seconds, race

FITS = {
    "ALS at rank 40": ["factor", "--rank", "40", "--iterations", "10"],
    "NMF at rank 32": ["nmf", "--rank", "32", "--iterations", "20", "--tolerance", "0"],
}


def mpirun(ranks: int) -> list[str]:
    return ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", str(ranks)]


def on_ranks(bench: Bench, ranks: int, *arguments: str | Path) -> Report:
    path = bench.work / "report.json"
    command: list[str | Path] = [
        *mpirun(ranks),
        bench.build / "sparsum-mpi",
        *arguments,
        "--quiet",
        "--report",
        path,
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report: Report = json.loads(path.read_text())
    return report


def an_iteration(reports: list[Report]) -> float:
    return statistics.median(
        iteration_seconds([step["seconds"] for step in run["iterations"]]) for run in reports
    )


def phase(reports: list[Report], *names: str) -> float:
    return float(statistics.median(sum(run["seconds"][name] for name in names) for run in reports))


def bytes_read(bench: Bench, command: list[str | Path], file: Path) -> int:
    """The most that one of two ranks reads of the file, by strace."""
    trace: list[str | Path] = [
        "strace",
        "-ff",
        "-o",
        bench.work / "trace",
        "-P",
        file,
        "-e",
        "trace=read,pread64",
    ]
    subprocess.run([*mpirun(2), *trace, bench.build / "sparsum-mpi", *command, "--quiet"], check=True)
    sums = []
    for log in bench.work.glob("trace.*"):
        sums.append(sum(map(int, re.findall(r"= (\d+)$", log.read_text(), re.MULTILINE))))
        log.unlink()
    return max(sums)


def reading(bench: Bench) -> Iterator[Row]:
    log = bench.log("r10m-log")
    command: list[str | Path] = ["factor", log, "--rank", "1", "--iterations", "1", "-o", os.devnull]
    command += ["--device", "cpu", "--threads", "1"]
    runs = [(bench.sparsum(*command), on_ranks(bench, 2, *command)) for _ in range(3 * bench.repeats)]
    one, two = (phase(list(side), "read") for side in zip(*runs, strict=True))
    yield race("r10m-log, reading", two, "one", one).above(one / 2)
    yield Row(
        "the bytes of it that a rank reads", f"{bytes_read(bench, command, log) / log.stat().st_size:.1%}", ""
    )


def on_cpu(bench: Bench) -> Iterator[Row]:
    yield from reading(bench)
    train = bench.workload("ml20m-shaped", "train")
    for name, fit in FITS.items():
        command: list[str | Path] = [
            *fit,
            train,
            "--device",
            "cpu",
            "--threads",
            "1",
            "-o",
            bench.work / "fit.sparsum",
        ]
        runs = [(bench.sparsum(*command), on_ranks(bench, 2, *command)) for _ in range(bench.repeats)]
        one, two = (list(side) for side in zip(*runs, strict=True))
        alone = phase(one, "compute")
        yield race(f"ml20m-shaped, {name}, compute", phase(two, "compute"), "one", alone).above(alone / 2)
        yield race("the whole command", phase(two, "total"), "one", phase(one, "total"))
        ours, single = (max(run["peak_bytes"]["host"] for run in side) for side in (two, one))
        yield Row(
            "peak memory of a rank",
            f"{ours / 1e6:.0f} MB ({ours / single:.0%})",
            f"one: {single / 1e6:.0f} MB",
        )


def streamed_communities(bench: Bench) -> Row:
    command: list[str | Path] = ["communities", planted(bench, "g5m"), "--device", "cuda", "-o"]
    labels = bench.work / "plain.tsv", bench.work / "streamed.tsv"
    plain = [bench.sparsum(*command, labels[0]) for _ in range(bench.repeats)]
    runs = [bench.sparsum(*command, labels[1], "--memory-limit", "600M") for _ in range(bench.repeats)]
    same = "the same" if filecmp.cmp(*labels, shallow=False) else "OTHER"
    peak = runs[0]["peak_bytes"]["device"] / 2**20
    return Row(
        "g5m communities, compute and transfers",
        f"{duration(phase(runs, 'compute', 'transfer'))}, {same} labels, {peak:.0f} MiB",
        f"in memory: {duration(phase(plain, 'compute', 'transfer'))}",
        floor=floors.ENTRY_BYTES * runs[0]["edges"] / floors.bus_bytes(),
    )


def on_gpu(bench: Bench) -> Iterator[Row]:
    yield streamed_communities(bench)
    train = bench.workload("netflix-shaped", "train")
    for name, fit in FITS.items():
        command: list[str | Path] = [*fit, train, "--device", "cuda", "-o", os.devnull]
        plain = [bench.sparsum(*command) for _ in range(bench.repeats)]
        runs = [bench.sparsum(*command, "--memory-limit", "600M") for _ in range(bench.repeats)]
        yield Row(
            f"netflix-shaped, {name}, an iteration",
            f"{duration(an_iteration(runs))}, {runs[0]['peak_bytes']['device'] / 2**20:.0f} MiB",
            f"in memory: {duration(an_iteration(plain))}",
            floor=(2 * floors.ENTRY_BYTES * runs[0]["entries"] - (600 << 20)) / floors.bus_bytes(),
        )
