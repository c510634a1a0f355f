"""Rules and covers on the CPU, as whole commands."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.concepts import unpacked
from bench.harness import Bench, Row, duration, race, timed

# Half a row less, as arules rounds a share its own way.
ARULES = """
suppressMessages(library(arules))
files <- commandArgs(TRUE)
baskets <- read.transactions(files[1])
limits <- list(support = 9.5 / length(baskets), confidence = 0.5, minlen = 2, maxlen = 99, maxtime = 0)
write(apriori(baskets, parameter = limits, control = list(verbose = FALSE)), files[2], sep = "\\t")
"""


def whole(bench: Bench, output: Path | str, *arguments: str | Path) -> float:
    return timed(lambda: bench.sparsum(*arguments, "--device", "cpu", "-o", output))


def grecond(table: NDArray[np.bool_], share: float) -> int:
    """How many concepts the plain method takes to cover that share of the crosses."""
    left, count = table.copy(), 0
    while left.sum() > (1 - share) * table.sum():
        extent, intent, gain = np.arange(len(table)), np.zeros(table.shape[1], bool), 0
        while True:
            best = None
            for column in np.flatnonzero(~intent):
                rows = extent[table[extent, column]]
                closure = table[rows].all(axis=0)
                if (covered := int(left[np.ix_(rows, closure)].sum())) > gain:
                    gain, best = covered, (rows, closure)
            if best is None:
                break
            extent, intent = best
        left[np.ix_(extent, intent)] = False
        count += 1
    return count


def beside_arules(bench: Bench, retail: Path) -> Row:
    outputs = bench.work / "rules.tsv", bench.work / "arules.tsv"
    (script := bench.work / "rules.R").write_text(ARULES)
    asked = ["--min-support", "10", "--min-confidence", "0.5", "--threads", "1"]
    ours, peer = bench.medians(
        partial(whole, bench, outputs[0], "rules", retail, *asked),
        partial(timed, lambda: subprocess.run(["Rscript", script, retail, outputs[1]], check=True)),
    )
    counts = [path.read_bytes().count(b"\n") - 1 for path in outputs]
    return race(f"the {counts[0]:,} rules of retail, one core", ours, f"arules, with {counts[1]:,}", peer)


def rows(bench: Bench, data: Path) -> Iterator[Row]:
    folder = data / "contexts"
    if shutil.which("Rscript"):
        yield beside_arules(bench, unpacked(bench, folder / "retail.dat.gz"))
    ours, peer = bench.medians(
        partial(
            whole, bench, os.devnull, "rules", folder / "chess.dat", "--top", "100", "--sort", "leverage"
        ),
        partial(whole, bench, os.devnull, "concepts", folder / "chess.dat", "--min-support", "1000"),
    )
    yield race("the top 100 rules of chess by leverage", ours, "its concepts at support 1,000", peer)
    yield Row(
        "those by lift",
        duration(whole(bench, os.devnull, "rules", folder / "chess.dat", "--top", "100", "--sort", "lift")),
    )
    items = np.loadtxt(folder / "mushroom.dat", int)
    table = np.zeros((len(items), items.max() + 1), bool)
    np.put_along_axis(table, items, True, 1)
    cover = partial(
        whole, bench, output := bench.work / "cover.tsv", "concepts", folder / "mushroom.dat", "--cover"
    )
    cover("200")
    count = int((np.loadtxt(output, skiprows=1, usecols=2, delimiter="\t") < 0.9).sum()) + 1
    ours, peer = bench.medians(partial(cover, str(count)), partial(timed, lambda: grecond(table, 0.9)))
    yield race(
        f"covering 90% of mushroom, with {count}", ours, f"GreConD in numpy, with {grecond(table, 0.9)}", peer
    )
