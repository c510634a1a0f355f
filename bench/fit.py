"""fit: its lists on real sets, and the wall time of the whole command."""

import gzip
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import Bench, Row, duration, race, timed

SINGLES = ("linear", "filter", "als", "knn")


def wall(bench: Bench, *arguments: str | Path) -> float:
    return timed(partial(bench.sparsum, *arguments))


def gowalla(data: Path) -> tuple[Path, Path]:
    return data / "events/gowalla/train.tsv.gz", data / "events/gowalla/test.tsv.gz"


def scores_at_20(bench: Bench, model: Path, test: Path) -> str:
    found = bench.sparsum("evaluate", model, test, "-n", "20")
    return f"{found['recall']:.4f}, {found['ndcg']:.4f}"


def on_gowalla(bench: Bench, data: Path, device: str) -> Iterator[Row]:
    """The update has a hundredth of the training lines, at random."""
    train, test = gowalla(data)
    model, old, on = bench.work / "gowalla", bench.work / "old", ("--device", device)
    header, *lines = gzip.decompress(train.read_bytes()).splitlines(keepends=True)
    later = np.random.default_rng(1).random(len(lines)) < 0.01
    for name, wanted in (("old.tsv", False), ("new.tsv", True)):
        (bench.work / name).write_bytes(header + b"".join(np.array(lines, object)[later == wanted]))
    bench.sparsum("fit", bench.work / "old.tsv", *on, "-o", old)
    whole, update = bench.medians(
        partial(wall, bench, "fit", train, *on, "-o", model),
        partial(wall, bench, "update", old, bench.work / "new.tsv", *on, "-o", bench.work / "updated"),
    )
    yield Row("Gowalla, with tuning", duration(whole))
    yield Row(
        "its recall@20 and nDCG@20", scores_at_20(bench, model, test), "ChebyCF, published: 0.1941, 0.1616"
    )
    yield Row("its model", f"{model.stat().st_size / 1e6:.0f} MB")
    yield race("`update` with the last 1% of those events", update, "a new `fit`", whole)
    yield Row("its recall@20 and nDCG@20", scores_at_20(bench, bench.work / "updated", test))


def on_gpu(bench: Bench, data: Path | None) -> Iterator[Row]:
    if data:
        yield from on_gowalla(bench, data, "cuda")
    for name in ("netflix-log", "shop-log"):
        fit = partial(wall, bench, "fit", bench.log(name), "-o", bench.work / name)
        yield Row(name, duration(*bench.medians(fit)))


def on_cpu(bench: Bench, data: Path) -> Iterator[Row]:
    yield from on_gowalla(bench, data, "cpu")
    train, test = gowalla(data)

    def fit_and_evaluate(name: str, *command: str) -> float:
        model, on = bench.work / name, ("--device", "cpu")
        return wall(bench, *command, train, *on, "-o", model) + wall(bench, "evaluate", model, test, *on)

    def one_user(name: str) -> float:
        return float(subprocess.check_output([bench.build / "bench/one_user", bench.work / name]))

    fast, als = bench.medians(
        partial(fit_and_evaluate, "fast", "fit", "--effort", "fast"),
        partial(fit_and_evaluate, "als", "factor", "--implicit"),
    )
    yield race("Gowalla with `--effort fast`, and `evaluate`", fast, "`factor --implicit`", als)
    scores = [scores_at_20(bench, bench.work / name, test) for name in ("fast", "als")]
    yield Row("its recall@20 and nDCG@20", scores[0], scores[1])
    ours, als = bench.medians(partial(one_user, "gowalla"), partial(one_user, "als"))
    yield race("one user's top 10 from the default model, in C, on one core", ours, "ALS of rank 64", als)


def real_splits(bench: Bench, data: Path) -> Iterator[tuple[str, list[str]]]:
    """Writes each set's `train` and `test` in turn, and gives its name and the options of its fit."""
    train, test = bench.work / "train", bench.work / "test"
    films = data / "ratings/ml-latest-small/ratings.csv"
    tweets = data / "ratings/movietweetings/ratings.dat"
    for name, path, skipped in (("ml-latest-small", films, 1), ("MovieTweetings", tweets, 0)):
        lines = path.read_bytes().splitlines(keepends=True)[skipped:]
        test.write_bytes(b"".join(lines[9::10]))
        del lines[9::10]
        train.write_bytes(b"".join(lines))
        yield f"{name}, every tenth line", ["--by", "random"]
    bench.sparsum("split", tweets, "--train", train, "--test", test)
    yield "MovieTweetings, by time", []
    shop = pd.read_csv(data / "events/online-retail.csv.gz", dtype=str)
    shop = shop[shop.CustomerID.notna() & (shop.Quantity.astype(int) > 0)]
    shop[["CustomerID", "StockCode", "Quantity", "InvoiceDate"]].to_csv(bench.work / "shop.csv", index=False)
    bench.sparsum("split", bench.work / "shop.csv", "--train", train, "--test", test)
    yield "online-retail, by time", []
    yield "the same with `--keep-seen`", ["--keep-seen"]


def ndcg_of_all_pairs(bench: Bench, *command: str) -> float:
    """From `recommend`, so that a repeat that a list leaves out is a miss."""
    model, lists, pairs = bench.work / "model", bench.work / "lists.tsv", bench.work / "pairs.tsv"
    bench.sparsum(*command, bench.work / "train", "-o", model)
    bench.sparsum("predict", model, bench.work / "test", "-o", pairs)
    wanted = pd.read_csv(pairs, sep="\t", dtype=str)[["user", "item"]].drop_duplicates()
    counts = wanted.groupby("user").size()
    bench.sparsum("recommend", model, *(f"--user={user}" for user in counts.index), "-o", lists)
    hits = pd.read_csv(lists, sep="\t", dtype={"user": str, "item": str}).merge(wanted)
    ideals = np.cumsum(1 / np.log2(np.arange(2, 12)))[np.minimum(counts[hits.user], 10) - 1]
    return float((1 / np.log2(hits["rank"] + 1) / ideals).sum() / len(counts))


def quality(bench: Bench, data: Path) -> Iterator[Row]:
    for name, options in real_splits(bench, data):
        singles = {
            method: ndcg_of_all_pairs(bench, "fit", *options, "--method", method) for method in SINGLES
        }
        best = max(singles, key=singles.__getitem__)
        yield Row(
            name,
            f"{ndcg_of_all_pairs(bench, 'fit', *options):.4f}",
            f"`--method {best}`: {singles[best]:.4f}",
        )
