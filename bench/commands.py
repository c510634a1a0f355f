"""Whole commands on a GPU: the wall time of the process, from files in the page cache."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sparsum

from bench.cluster import cells
from bench.harness import Bench, Row, duration, timed


def wall(bench: Bench, what: str, *arguments: str | Path) -> Row:
    return Row(what, duration(bench.medians(partial(timed, partial(bench.sparsum, *arguments)))[0]))


def part(bench: Bench, what: str, phase: str, *arguments: str | Path) -> Row:
    return Row(what, duration(bench.medians(lambda: bench.sparsum(*arguments)["seconds"][phase])[0]))


def fit_of_compare(bench: Bench, log: Path) -> Row:
    """`fit` on the training part that `compare` takes, without the start and the reading that both have."""
    train = bench.work / "commands-train.csv"
    bench.sparsum("split", log, "--train", train, "--test", os.devnull)

    def fit() -> float:
        seconds = bench.sparsum("fit", train, "-o", bench.work / "commands.sparsum")["seconds"]
        return float(seconds["compute"] + seconds["transfer"])

    return Row("of that, its row `fit`", duration(bench.medians(fit)[0]))


def factor(bench: Bench, log: Path, model: Path) -> Iterator[Row]:
    """Replacing a model also waits for the file system to free the old one."""
    run = partial(timed, partial(bench.sparsum, "factor", log, "--implicit", "-o", model))

    def anew() -> float:
        model.unlink(missing_ok=True)
        return run()

    new, replaced = bench.medians(anew, run)
    yield Row("netflix-log: `factor --implicit -o`", duration(new))
    yield Row("the same, in place of an earlier model", duration(replaced))


def of_logs(bench: Bench) -> Iterator[Row]:
    model, output = bench.work / "commands.sparsum", bench.work / "commands.tsv"
    log = bench.log("netflix-log")
    yield from factor(bench, log, model)
    yield wall(bench, "`neighbors -k 100 -o`", "neighbors", log, "-k", "100", "-o", output)
    yield wall(bench, "`nmf --rank 32`", "nmf", log, "--rank", "32")
    log = bench.log("ml20m-log")
    yield wall(bench, "ml20m-log: `compare`", "compare", log)
    yield fit_of_compare(bench, log)
    bench.sparsum("factor", log, "--implicit", "-o", model)
    yield wall(bench, "`recommend --history`", "recommend", model, "--history", log, "-o", output)
    yield part(bench, "reading it", "read", "info", log)
    subprocess.run(["gzip", "--keep", "--force", log], check=True)
    yield part(bench, "reading it after `gzip`", "read", "info", f"{log}.gz")
    bench.sparsum("factor", bench.log("shop-log"), "--implicit", "-o", model)
    yield part(
        bench, "shop-log: `recommend` for all, compute", "compute", "recommend", model, "-o", os.devnull
    )
    yield part(bench, "`neighbors` of that model, compute", "compute", "neighbors", model, "-o", os.devnull)


def of_cells(bench: Bench) -> Iterator[Row]:
    counts, output = cells(bench, 1_000_000)[0], bench.work / "commands.tsv"
    model = bench.work / "commands.sparsum"
    yield wall(bench, "cells1m: `embed --rank 50`", "embed", counts, "--rank", "50", "-o", model)
    yield wall(bench, "`cluster --map`", "cluster", counts, "--map", "-o", output)


def rows(bench: Bench) -> Iterator[Row]:
    yield from of_logs(bench)
    yield from of_cells(bench)
    prefix = bench.generated("vectors", "vectors", 1_000_000, 50, 100)
    vectors = sparsum.read(np.fromfile(f"{prefix}.f32", np.float32).reshape(-1, 50), format="dense")
    for metric in ("cosine", "euclidean"):
        search = partial(sparsum.neighbors, vectors, 15, of="rows", metric=metric)
        seconds = np.median([search().usage["compute_seconds"] for _ in range(bench.repeats)])
        yield Row(f"1M dense vectors of 50, k 15, {metric}, compute", duration(float(seconds)))
    graph = f"{bench.generated('rmat22', 'rmat', 22, 16, 0)}.txt"
    yield part(bench, "rmat22: `communities`, compute", "compute", "communities", graph, "-o", os.devnull)
