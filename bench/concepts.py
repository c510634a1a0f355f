"""Formal concepts on either device. On the CPU, times include reading the file, as those of LCM do."""

import gzip
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import floors
from bench.harness import Bench, Report, Row, duration, race

SETS = (
    ("mushroom.dat", 0),
    ("chess.dat", 400),
    ("chess.dat", 0),
    ("retail.dat.gz", 5),
    ("random_1000x100_25.dat", 0),
)

# Without these, LCM spends most of its time giving memory back to the system.
LCM_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": "2000000000", "MALLOC_TOP_PAD_": "200000000"}


def search(bench: Bench, context: Path, support: int, *options: str) -> Report:
    return bench.sparsum("concepts", context, "--min-support", str(support), "-o", os.devnull, *options)


def seconds(bench: Bench, context: Path, support: int, *options: str) -> float:
    return float(search(bench, context, support, *options)["seconds"]["total"])


def floor_of(bench: Bench, context: Path, support: int, ceilings: floors.Ceilings) -> float:
    report = search(bench, context, support, "--count")
    return ceilings.concepts(report["entries"], report["concepts"])


def time_lcm(program: Path, context: Path, support: int) -> float:
    began = time.perf_counter()
    done = subprocess.run(
        [program, context, str(max(support, 1))], env=LCM_SETTINGS, capture_output=True, check=False
    )
    if not done.stdout[:1].isdigit():  # its exit code says nothing
        raise SystemExit(f"{program} printed no count for {context}")
    return time.perf_counter() - began


def unpacked(bench: Bench, context: Path) -> Path:
    if context.suffix != ".gz":
        return context
    plain = bench.work / context.stem
    plain.write_bytes(gzip.decompress(context.read_bytes()))
    return plain


def on_cpu(bench: Bench, data: Path, lcm: Path | None) -> Iterator[Row]:
    for name, support in SETS:
        context = unpacked(bench, data / "contexts" / name)
        alone = partial(seconds, bench, context, support, "--device", "cpu", "--threads", "1")
        runs = [partial(alone, "--count"), partial(alone, "--unsorted")]
        counting, writing, *peer = bench.medians(
            *runs, *([partial(time_lcm, lcm, context, support)] if lcm else [])
        )
        what = f"counting {context.stem} at support {support}, one core"
        row = race(what, counting, "LCM", peer[0]) if peer else Row(what, duration(counting))
        yield row.above(floor_of(bench, context, support, floors.of_cpu(1)))
        yield Row("writing them to /dev/null", f"{duration(writing)}, {writing / counting:.1f} times as long")
    chess = partial(seconds, bench, data / "contexts" / "chess.dat", 800, "--device", "cpu", "--count")
    two, one = bench.medians(partial(chess, "--threads", "2"), partial(chess, "--threads", "1"))
    yield race("counting chess at support 800, two cores", two, "one core", one)


def on_gpu(bench: Bench, data: Path) -> Iterator[Row]:
    def compute(context: Path, support: int) -> float:
        phases = search(bench, context, support, "--count", "--device", "cuda")["seconds"]
        return float(phases["compute"] + phases["transfer"])

    for name, support in SETS:
        context = data / "contexts" / name
        (median,) = bench.medians(partial(compute, context, support))
        floor = floor_of(bench, context, support, floors.of_gpu())
        yield Row(f"counting {name.partition('.')[0]} at support {support}", duration(median), floor=floor)
