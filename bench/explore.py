"""`explore` as a whole command, beside the commands that its page gives, run one after another."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.cluster import cells
from bench.communities import planted
from bench.harness import Bench, Row, duration, race, timed

SETS = {
    "ml-latest-small": ["ratings/ml-latest-small/ratings.csv"],
    "pbmc-facs": ["counts/pbmc-facs"],
    "groceries": ["contexts/groceries.csv", "--format", "baskets"],
    "email-Enron": ["graphs/email-Enron.txt.gz"],
    "online-retail": ["events/online-retail.csv.gz", "--skip-missing"],
    "mushrooms": ["contexts/mushrooms.csv", "--format", "categories"],
}
OUTPUTS = ("markers.csv", "model.sparsum", "lattice.svg")


def commands_on(page: Path) -> list[list[str]]:
    """Each once, without the program's name."""
    lists = re.findall(r'"commands":(\[".*?"\])', page.read_text())
    return [
        shlex.split(line)[1:] for line in dict.fromkeys(line for own in lists for line in json.loads(own))
    ]


def run_all(bench: Bench, commands: list[list[str]]) -> None:
    for words in commands:
        output = [] if "-o" in words else ["-o", os.devnull]
        bench.sparsum(
            *(bench.work / word if word in OUTPUTS else word for word in words), *output, "--device", "cpu"
        )


def size_of(page: Path) -> str:
    return f"{page.stat().st_size / 1e6:.1f} MB"


def on_cpu(bench: Bench, data: Path) -> Iterator[Row]:
    page = bench.work / "page.html"
    for name, (file, *options) in SETS.items():
        explore = partial(bench.sparsum, "explore", data / file, *options, "--device", "cpu", "-o", page)
        explore()
        commands = commands_on(page)
        ours, peer = bench.medians(partial(timed, explore), partial(timed, partial(run_all, bench, commands)))
        yield race(f"{name}, {size_of(page)}", ours, f"its {len(commands)} commands", peer)


def on_gpu(bench: Bench) -> Iterator[Row]:
    page = bench.work / "page.html"
    files = {
        "netflix-log": bench.log("netflix-log"),
        "cells1m": cells(bench, 1_000_000)[0],
        "g5m": planted(bench, "g5m"),
    }
    for name, file in files.items():
        seconds = bench.medians(partial(timed, partial(bench.sparsum, "explore", file, "-o", page)))[0]
        yield Row(f"{name}, {size_of(page)}", duration(seconds))
