"""Ten times the table beside the table, and ids with a pattern beside random ones."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.cluster import cells
from bench.communities import planted
from bench.harness import Bench, Row, duration

ON_RATINGS = [
    "factor --iterations 3",
    "factor --implicit --iterations 3",
    "factor --solver ccd --iterations 2",
    "nmf --rank 32 --iterations 5 --tolerance 0",
    "neighbors -k 100",
    "concepts --min-support 20%",
    "embed",
    "rules --top 20 --sort leverage",
]
ID_COUNT = 2_000_000
PATTERNS: dict[str, Callable[[int], str]] = {
    "counting up": lambda number: f"{number:011d}",
    "a stride of 2^15": lambda number: f"{number << 15:011d}",
    "a stride of 2^32": lambda number: f"{number << 32:040d}",
    "a stride of 10^12": lambda number: f"{number * 10**12:040d}",
    "a shared prefix": lambda number: f"{number:x>40}",
    "a shared ending": lambda number: f"{number:x<40}",
    "one word repeated": lambda number: f"{number:08d}" * 5,
}


def tenfold(bench: Bench, command: str, tables: list[Path]) -> Row:
    def cost(table: Path) -> tuple[float, int]:
        report = bench.sparsum(*command.split(), table, "--device", "cpu", "-o", os.devnull)
        return report["seconds"]["total"], report["peak_bytes"]["host"]

    (seconds, peak), (more_seconds, more_peak) = (cost(table) for table in tables)
    return Row(
        f"`{command}` on {tables[0].name.split('.')[0]}",
        f"{duration(seconds)}, {peak / 1e6:,.0f} MB",
        f"ten times it: {more_seconds / seconds:.1f} times as long, {more_peak / peak:.1f} times the memory",
    )


def id_file(path: Path, ids: list[str]) -> Path:
    path.write_text("user,item\n" + "".join(f"{name},tea\n" for name in ids))
    return path


def patterned_ids(bench: Bench) -> Iterator[Row]:
    def reading(path: Path) -> float:
        return float(bench.sparsum("info", path)["seconds"]["read"])

    for name, spell in PATTERNS.items():
        length = len(spell(0))
        letters = np.random.default_rng(1).integers(ord("a"), ord("z"), (ID_COUNT, length), np.uint8)
        files = (
            id_file(bench.work / "pattern.csv", [spell(number) for number in range(ID_COUNT)]),
            id_file(bench.work / "random.csv", letters.view(f"S{length}").ravel().astype(str).tolist()),
        )
        ours, usual = bench.medians(*(partial(reading, file) for file in files))
        yield Row(f"2M ids of {length} bytes, {name}", duration(ours), f"random ones: {duration(usual)}")


def rows(bench: Bench) -> Iterator[Row]:
    ratings = [bench.workload(name, "train") for name in ("r10m", "r100m")]
    for command in ON_RATINGS:
        yield tenfold(bench, command, ratings)
    yield tenfold(bench, "communities", [planted(bench, name) for name in ("g1m", "g10m")])
    for command in ("fit", "explore"):
        yield tenfold(bench, command, [bench.log(name) for name in ("r1m-log", "r10m-log")])
    yield tenfold(bench, "cluster --map", [cells(bench, count)[0] for count in (20_000, 200_000)])
