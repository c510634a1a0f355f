"""Communities on either device; on the CPU, beside NetworKit's PLM."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from bench import floors
from bench.harness import Bench, Report, Row, duration, write_pattern

# Vertices, mean degree asked of the generator, and the share of edges that go anywhere.
GRAPHS = {"g1m": (1_000_000, 20, 0.3), "g5m": (5_000_000, 40, 0.3), "g10m": (10_000_000, 20, 0.3)}


def planted(bench: Bench, name: str) -> Path:
    return bench.generated(name, "graph", *GRAPHS[name]).with_suffix(".mtx")


def awkward(bench: Bench) -> Iterator[tuple[str, Path]]:
    path = bench.work / "awkward.mtx"
    later = np.repeat(np.arange(2000 * 2000), 2)
    earlier = later - np.tile((2000, 1), len(later) // 2)
    kept = (earlier >= 0) & ((later - earlier > 1) | (later % 2000 > 0))
    write_pattern(path, "symmetric", (2000 * 2000, 2000 * 2000), later[kept], earlier[kept])
    yield "a 2,000 x 2,000 grid", path
    later = np.repeat(np.arange(1, 1_000_001), 2)
    earlier = (later - 1) * np.tile((0, 1), len(later) // 2)
    write_pattern(path, "symmetric", (1_000_001, 1_000_001), later[1:], earlier[1:])
    yield "a path of a million with a hub joined to all", path


def time_plm(graph: Path) -> tuple[float, float]:
    """Its seconds and its modularity."""
    import networkit  # the GPU's benchmarks run without it

    edges = scipy.sparse.tril(scipy.io.mmread(graph), -1)
    network = networkit.Graph(edges.shape[0])
    network.addEdges((edges.row.astype(np.uint64), edges.col.astype(np.uint64)))
    began = time.perf_counter()
    partition = networkit.community.PLM(network).run().getPartition()
    return time.perf_counter() - began, networkit.community.Modularity().getQuality(partition, network)


def cluster(bench: Bench, graph: Path, effort: str, device: str) -> Report:
    return bench.sparsum("communities", graph, "--effort", effort, "--device", device, "-o", os.devnull)


def median_seconds(reports: list[Report]) -> float:
    return float(statistics.median(report["seconds"]["compute"] for report in reports))


def summary(reports: list[Report]) -> str:
    return f"{duration(median_seconds(reports))}, modularity {reports[0]['modularity']:.6f}"


def contest(bench: Bench, name: str, graph: Path, efforts: tuple[str, ...], device: str) -> Iterator[Row]:
    ours: dict[str, list[Report]] = {effort: [] for effort in efforts}
    theirs = []
    for _ in range(bench.repeats):
        for effort, reports in ours.items():
            reports.append(cluster(bench, graph, effort, device))
        if device == "cpu":
            theirs.append(time_plm(graph))
    for effort, reports in ours.items():
        what = f"communities of {name}, effort {effort}"
        floor = floors.of(device).communities(reports[0]["edges"])
        if theirs:
            seconds, modularity = statistics.median_low(theirs)
            peer = f"NetworKit PLM: {duration(seconds)}, {modularity:.6f}"
            yield Row(what, summary(reports), peer, seconds / median_seconds(reports), floor)
        else:
            each = reports[0]["peak_bytes"]["device"] / (2 * reports[0]["edges"])
            yield Row(what, f"{summary(reports)}, {each:.1f} bytes a direction of an edge", floor=floor)


def rows(bench: Bench, name: str, device: str) -> Iterator[Row]:
    yield from contest(bench, name, planted(bench, name), ("fast", "default"), device)
    for what, path in awkward(bench):
        yield from contest(bench, what, path, ("default",), device)
