"""What every benchmark needs: workloads, runs of sparsum, and rows of the table."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

Report = dict[str, Any]
Triplets = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]

# Rows, columns and entries asked of the generator. The names say only whose shape they have.
SHAPES = {
    "r10m": (69_878, 10_677, 10_000_000),
    "r100m": (698_780, 10_677, 100_000_000),
    "ml20m-shaped": (138_493, 26_744, 20_000_000),
    "netflix-shaped": (480_189, 17_770, 100_500_000),
}
LOGS = {
    "r1m-log": (6_988, 10_677, 1_000_000),
    "r10m-log": SHAPES["r10m"],
    "ml20m-log": SHAPES["ml20m-shaped"],
    "netflix-log": SHAPES["netflix-shaped"],
    "shop-log": (3_000_000, 500_000, 40_000_000),
}
CCD_OPTIONS = ["--solver", "ccd", "--rank", "40", "--lambda", "0.04", "--no-bias", "--inner", "1"]


@dataclass(frozen=True)
class Row:
    """A line of the table."""

    what: str
    ours: str
    peer: str = ""
    ratio: float | None = None
    floor: float | None = None

    def above(self, floor: float) -> "Row":
        return replace(self, floor=floor)

    def markdown(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.{1 if self.ratio >= 1 else 2}f}x"
        floor = "" if self.floor is None else duration(self.floor)
        return f"| {self.what} | {self.ours} | {self.peer} | {ratio} | {floor} |"


def print_table(title: str, rows: Iterable[Row]) -> None:
    print(f"\n| {title} | sparsum | peer | faster by | floor |\n|---|---|---|---|---|", flush=True)
    for row in rows:
        print(row.markdown(), flush=True)


def duration(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def race(what: str, ours: float, peer_name: str, peer: float) -> Row:
    return Row(what, duration(ours), f"{peer_name}: {duration(peer)}", peer / ours)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def iteration_seconds(totals: list[float]) -> float:
    """The median time between the ends of two iterations, which leaves preparation out."""
    return statistics.median(later - earlier for earlier, later in pairwise(totals))


def up_to(steps: list[Report], error: str, goal: float) -> list[Report]:
    """The iterations through the first whose `error` reaches the goal."""
    return steps[: next(number for number, step in enumerate(steps, 1) if step[error] <= goal)]


def write_pattern(
    path: Path, symmetry: str, shape: tuple[int, int], rows: NDArray[Any], columns: NDArray[Any]
) -> None:
    """Matrix Market, from numbers that start at 0. Numbers of a fixed width let numpy write it quickly."""
    lines = np.full((len(rows), 18), ord(" "), np.uint8)
    lines[:, -1] = ord("\n")
    for end, numbers in ((7, rows.astype(np.int32) + 1), (16, columns.astype(np.int32) + 1)):
        for place in range(8):
            lines[:, end - place] = ord("0") + numbers // 10**place % 10
    banner = f"%%MatrixMarket matrix coordinate pattern {symmetry}\n{shape[0]} {shape[1]} {len(rows)}\n"
    path.write_bytes(banner.encode() + lines.tobytes())


@dataclass(frozen=True)
class Bench:
    build: Path
    work: Path
    repeats: int

    def generated(self, name: str, kind: str, *sizes: float) -> Path:
        """The prefix of a workload's files, which are generated on first use."""
        prefix, done = self.work / name, self.work / f"{name}.done"
        if not done.exists():
            generator = self.build / "bench" / "workload"
            subprocess.run([generator, kind, *map(str, sizes), "1", prefix, "text"], check=True)
            done.touch()
        return prefix

    def workload(self, name: str, part: str, ending: str = "mtx") -> Path:
        """The file of a workload's `train` or `test` part."""
        return Path(f"{self.generated(name, 'ratings', *SHAPES[name])}.{part}.{ending}")

    def log(self, name: str) -> Path:
        return self.generated(name, "events", *LOGS[name]).with_suffix(".csv")

    def triplets(self, name: str, part: str) -> Triplets:
        path = self.workload(name, part, "bin")
        count = int(np.fromfile(path, np.int64, 3)[2])
        words = np.fromfile(path, np.int32, offset=24).reshape(3, count)
        return words[0], words[1], words[2].view(np.float32)

    def tensor(self, name: str) -> "torch.Tensor":
        """A workload's training part, on the GPU."""
        import torch

        users, items, values = (torch.from_numpy(array).cuda() for array in self.triplets(name, "train"))
        return torch.sparse_coo_tensor(torch.stack([users, items]), values, SHAPES[name][:2])

    def entries(self, name: str) -> int:
        return int(np.fromfile(self.workload(name, "train", "bin"), np.int64, 3)[2])

    def neighbors(self, table: Path, of: str, device: str, *options: str) -> float:
        """The compute seconds of an exact search: the top 100 by cosine, unless the options say otherwise."""
        search = ["--of", of, "-k", "100", "--device", device, *options]
        return float(self.sparsum("neighbors", table, *search, "-o", os.devnull)["seconds"]["compute"])

    def tiny_vectors(self) -> tuple[Path, scipy.sparse.csr_array]:
        """Ten million rows of three entries, among three million equally likely columns."""
        path = self.work / "tiny.mtx"
        shape, third = (10_000_000, 3_000_000), 1_000_000
        rows = np.arange(3 * shape[0], dtype=np.int32) // 3
        columns = np.random.default_rng(1).integers(0, third, (shape[0], 3)) + third * np.arange(3)
        cells = rows, columns.ravel().astype(np.int32)
        write_pattern(path, "general", shape, *cells)
        return path, scipy.sparse.csr_array((np.ones(len(rows), np.float32), cells), shape=shape)

    def sparsum(self, *arguments: str | Path) -> Report:
        """Runs the command, and returns its report."""
        path = self.work / "report.json"
        command = [self.build / "sparsum", *arguments, "--quiet", "--report", path]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        report: Report = json.loads(path.read_text())
        return report

    def medians(self, *contestants: Callable[[], float]) -> list[float]:
        """Runs them in turn, so that a busy moment of the machine falls on all alike."""
        rounds = [[run() for run in contestants] for _ in range(self.repeats)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]
