"""Each method over shapes and options, in time for a unit of its work. A cliff is a point that takes three
times as long as the points beside it.

    PYTHONPATH=python SPARSUM_BUILD=build python -m bench.shapes [cpu|cuda] [ENTRIES] [METHOD]...
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import sparsum
from scipy.sparse import coo_array

from bench.harness import duration

CLIFF = 3
ENTRIES = {"cpu": 1_000_000, "cuda": 30_000_000}
SHAPES = ("tall", "square", "unsorted", "skewed", "wide", "tiny rows")
RANKS = (8, 16, 32, 64, 65, 128, 256)
LENGTHS = (1, 10, 32, 33, 100, 1000)

Measure = Callable[..., tuple[float, float]]  # seconds and units of work
Ladder = list[dict[str, Any]]


@cache
def table_of(shape: str, entries: int) -> coo_array:
    side = int(10 * entries**0.5)
    sizes = {
        "tall": (entries // 10, 500),
        "wide": (500, entries // 10),
        "tiny rows": (entries // 3, entries // 10),
    }
    rows, columns = sizes.get(shape, (side, side))
    random = np.random.default_rng(1)
    row, column = (
        np.array([[rows], [columns]]) * random.random((2, entries)) ** (1 + 3 * (shape == "skewed"))
    ).astype(int)
    cells = np.sort(row * columns + column)
    cells = cells[np.diff(cells, prepend=-1) > 0]  # np.unique takes ten times as long
    cells = random.permutation(cells) if shape == "unsorted" else cells
    values = random.integers(1, 6, len(cells)).astype(np.float32)
    return coo_array((values, np.divmod(cells, columns)), shape=(rows, columns))


def factor(table: coo_array, device: str, rank: int = 32, **options: object) -> tuple[float, float]:
    fitted = sparsum.MatrixFactorization(rank, iterations=4, device=device, **options).fit(table)
    rank = min(rank, *table.shape)
    solved = options.get("solver") != "ccd"  # a row's system costs as much as some entries
    work = (
        (table.nnz + (12 if solved else 4) * sum(table.shape)) * rank * (min(rank, 64) + 32 if solved else 8)
    )
    return fitted.usage_["compute_seconds"], 4 * work


def nmf(table: coo_array, device: str, rank: int = 32, **options: object) -> tuple[float, float]:
    fitted = sparsum.NMF(rank, max_iter=20, tol=0, device=device, **options).fit(table)
    return fitted.usage_["compute_seconds"], 20 * (table.nnz + sum(table.shape) * (1 + rank / 4)) * (rank + 8)


def neighbors(table: coo_array, device: str, k: int = 10, **options: object) -> tuple[float, float]:
    found = sparsum.neighbors(table, k, device=device, **options)
    products = (np.bincount(table.row).astype(float) ** 2).sum()
    return found.usage["compute_seconds"], products + 30 * table.nnz + 100 * len(found)


def nearest(
    table: coo_array, device: str, k: int = 10, width: int = 32, flag: float = 0
) -> tuple[float, float]:
    """With a `flag`, a tenth of the numbers are that and the others 0, so that distances tie."""
    vectors = np.random.default_rng(1).normal(size=(table.shape[0], width)).astype(np.float32)
    vectors = np.float32(flag) * (vectors > 1.28) if flag else vectors
    found = sparsum.neighbors(vectors, k, of="rows", metric="euclidean", format="dense", device=device)
    return found.usage["compute_seconds"], len(vectors) ** 2 * (width + 8) + 20_000 * len(found)


def recommend(
    table: coo_array, device: str, n: int = 10, rank: int = 32, **options: object
) -> tuple[float, float]:
    model = sparsum.MatrixFactorization(rank, iterations=2, implicit=True).fit(table).model_
    found = model.recommend(n=n, device=device, **options)
    work = float(np.prod(table.shape)) * (rank + 8) + 20_000 * len(found)
    return found.usage["compute_seconds"], work


def recommend_knn(table: coo_array, device: str, n: int = 10, **options: object) -> tuple[float, float]:
    found = sparsum.KNN(**options).fit(table).model_.recommend(n=n, device=device)
    return found.usage["compute_seconds"], 100 * table.nnz + 100 * len(found)


def communities(table: coo_array, device: str, **options: bool) -> tuple[float, float]:
    found = sparsum.communities(table, iterations=1, device=device, **{"bipartite": True} | options)
    return found.usage["compute_seconds"], table.nnz + 4 * sum(table.shape)


def over(name: str, values: tuple[Any, ...], **others: object) -> Ladder:
    return [{name: value, **others} for value in values]


def ladders() -> Iterator[tuple[Measure, Ladder]]:
    for variant in ({}, {"implicit": True}, {"solver": "ccd"}):
        yield factor, over("shape", SHAPES, **variant)
        yield factor, over("rank", RANKS, **variant)
        yield factor, over("regularization", (0, 1e-6, 0.01, 1, 1e6), **variant)
    for loss in ("frobenius", "kl"):
        yield nmf, over("shape", SHAPES, beta_loss=loss)
        yield nmf, over("rank", RANKS, beta_loss=loss)
    for measure in (neighbors, recommend, recommend_knn, communities):
        yield measure, over("shape", SHAPES)
    yield neighbors, over("k", LENGTHS)
    yield neighbors, [{}, {"metric": "jaccard"}, {"center": True}, {"min_overlap": 2}, {"weighting": "bm25"}]
    yield nearest, over("k", LENGTHS)
    yield nearest, over("width", (2, *RANKS))
    yield nearest, over("flag", (1, 0, 0.1))
    yield recommend, over("n", LENGTHS)
    yield recommend, over("rank", RANKS)
    yield recommend_knn, over("n", LENGTHS)
    yield communities, over("resolution", (0, 0.01, 1, 100, 1e4))
    yield (
        communities,
        [{}, {"bipartite": False}, {"objective": "cpm", "resolution": 0.05}, {"effort": "fast"}],
    )


def main(device: str = "cpu", entries: str = "", *methods: str) -> None:
    size = int(entries or ENTRIES[device])
    print("| method | point | compute | ns a unit | beside it |\n|---|---|---|---|---|")
    for measure, ladder in ladders():
        if methods and measure.__name__ not in methods:
            continue
        runs = [
            measure(
                table_of(point.get("shape", "square"), size),
                device,
                **{name: point[name] for name in point if name != "shape"},
            )
            for point in ladder
        ]
        rates = [1e9 * seconds / work for seconds, work in runs]
        for at, point in enumerate(ladder):
            ratio = rates[at] / np.mean(rates[max(at - 1, 0) : at] + rates[at + 1 : at + 2])
            verdict = f"**{ratio:.1f}x**" if ratio >= CLIFF else f"{ratio:.1f}x"
            shown = ", ".join(f"{name}={value}" for name, value in point.items())
            print(
                f"| {measure.__name__} | {shown} | {duration(runs[at][0])} | {rates[at]:.3g} | {verdict} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
