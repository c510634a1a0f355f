"""Each method on an idle machine, and beside as many busy processes as there are cores.

`python -m bench.threads --against FOLDER` times another build on the idle machine as well.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.harness import Bench, Row, duration, print_table, race

# Small jobs have the shortest loops, so waiting weighs most in them.
RATINGS = {"small": ("5000", "4000", "200000"), "large": ("69878", "10677", "10000000")}
GRAPHS = {"small": ("21300", "20", "0.3"), "large": ("1000000", "20", "0.3")}
SUPPORTS = {"small": "4%", "large": "10%"}


def jobs(bench: Bench, size: str) -> Iterator[list[str]]:
    prefix = bench.work / size
    for kind, shape in (("ratings", RATINGS), ("graph", GRAPHS)):
        subprocess.run(
            [bench.build / "bench" / "workload", kind, *shape[size], "1", prefix, "text"], check=True
        )
    table = f"{prefix}.train.mtx"
    yield ["communities", f"{prefix}.mtx"]
    yield ["factor", "--iterations", "5", table]
    yield ["factor", "--solver", "ccd", "--iterations", "5", table]
    yield ["nmf", "--rank", "20", "--iterations", "30", table]
    yield ["neighbors", table]
    yield ["concepts", "--min-support", SUPPORTS[size], table]


@contextmanager
def busy_cores() -> Iterator[None]:
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def seconds(bench: Bench, job: list[str]) -> float:
    return float(bench.sparsum(*job, "--device", "cpu", "-o", os.devnull)["seconds"]["total"])


def crowded_seconds(bench: Bench, job: list[str]) -> float:
    with busy_cores():
        return seconds(bench, job)


def rows(bench: Bench, size: str, against: Path | None = None) -> Iterator[Row]:
    for job in jobs(bench, size):
        what = " ".join(word for word in job if not word.endswith(".mtx")) + f", {size}"
        runs = [partial(seconds, bench, job), partial(crowded_seconds, bench, job)]
        runs += [partial(seconds, replace(bench, build=against), job)] if against else []
        alone, crowded, *other = bench.medians(*runs)
        yield race(what, alone, str(against), *other) if other else Row(what, duration(alone))
        yield Row("beside the busy processes", f"{duration(crowded)}, {crowded / alone:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.threads", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--against", type=Path, help="another build's folder")
    parser.add_argument("--sizes", nargs="+", choices=RATINGS, default=list(RATINGS))
    parser.add_argument("--repeats", type=int, default=5, help="each figure is the median of this many runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(arguments.build, Path(work), arguments.repeats)
        for size in arguments.sizes:
            print_table(f"{len(os.sched_getaffinity(0))} cores", rows(bench, size, arguments.against))


if __name__ == "__main__":
    main()
