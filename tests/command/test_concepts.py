"""`concepts`, `lattice`, `rules` and `implications`, judged by their definitions."""

import functools
import itertools
import math
import re
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import (
    CASES,
    EXAMPLES,
    PROGRAM,
    REAL_DATA,
    parse,
    refusal,
    report,
    rows,
    sparsum,
    wait_until_it_writes,
    write,
)

ANSWERS = REAL_DATA / "contexts" / "answers.tsv"


def count(*arguments):
    return int(sparsum("concepts", *arguments, "--count").stdout)


def members(text):
    return frozenset(re.sub(r"\\(.)", r"\1", name) for name in re.findall(r"(?:\\.|[^|])+", text, re.DOTALL))


def random_baskets(seed, height, width, density):
    """Writes c.dat, and returns its rows and each intent's support."""
    cells = np.random.default_rng(seed).random((height, width)) < density
    baskets = [frozenset(f"c{column}" for column in np.flatnonzero(row)) for row in cells]
    write("c.dat", "".join(" ".join(sorted(basket)) + "\n" for basket in baskets))
    intents = {frozenset().union(*baskets)}
    for basket in baskets:
        intents |= {intent & basket for intent in intents}
    return baskets, {intent: sum(intent <= basket for basket in baskets) for intent in intents}


def covers(supports, least):
    kept = [intent for intent, support in supports.items() if support >= least]
    order = nx.DiGraph((lower, upper) for lower in kept for upper in kept if upper < lower)
    return set(nx.transitive_reduction(order).edges)


def test_supports(device):
    found = rows("concepts", CASES / "supports.dat", "--extents", "--device", device)
    assert [" ".join(row.values()) for row in found] == [
        "6  1|2|3|4|5|6", "4 p 1|2|3|6", "4 q 1|2|4|6", "3 p|q 1|2|6", "3 s 3|4|5",
        "2 p|q|r 1|6", "1 p|s 3", "1 q|s 4", "0 p|q|r|s ",
    ]  # fmt: skip
    assert report("concepts", CASES / "supports.dat", "--top", 4)["concepts"] == 4


def test_a_share_is_rounded_up_exactly():
    found = rows("concepts", CASES / "edge-support.dat", "--min-support", "14%")
    assert [(row["support"], row["intent"]) for row in found] == [("50", ""), ("43", "oil"), ("7", "tea|jam")]
    assert count(CASES / "edge-support.dat", "--min-support", "14.000001%") == 2
    for bad in ("0.14", "101%", "-1", "%", "1.2.3%"):
        assert "14%" in refusal("concepts", CASES / "edge-support.dat", "--min-support", bad, code=2)


def test_one_row_and_2_to_the_40_concepts(device):
    assert count(CASES / "one-long.dat", "--device", device) == 1
    assert count(CASES / "all-but-one.dat", "--min-support", 38, "--device", device) == 821
    found = rows("concepts", CASES / "all-but-one.dat", "--top", 900, "--device", device)
    assert [int(row["support"]) for row in found] == [40] + [39] * 40 + [38] * 780 + [37] * 79


def test_a_count_beyond_32_bits(device):
    write("c.dat", "".join(" ".join(str(c) for c in range(32) if c != row) + "\n" for row in range(32)))
    assert count("c.dat", "--device", device) == 2**32


def test_a_tall_table(device):
    subsets = itertools.product((0, 1), repeat=17)
    write("c.dat", "".join(" ".join(map(str, np.flatnonzero(subset))) + "\n" for subset in subsets))
    assert count("c.dat", "--min-support", 2**9, "--device", device) == sum(
        math.comb(17, k) for k in range(9)
    )


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_tables_that_fill_several_batches(device):
    baskets = np.random.default_rng(0).zipf(1.2, (50_000, 16)) % 3000
    write("c.dat", "".join(" ".join(map(str, set(basket))) + "\n" for basket in baskets.tolist()))
    search = ["concepts", "c.dat", "--min-support", 12, "--unsorted", "--device"]
    expected = sorted(sparsum(*search, "cpu").stdout.splitlines())
    assert len(expected) > 100_000
    assert sorted(sparsum(*search, device, "--memory-limit", "20M").stdout.splitlines()) == expected


def test_too_many_to_sort():
    message = refusal(
        "concepts", CASES / "all-but-one.dat", "--min-support", 0, "--device", "cpu", "--memory-limit", "20M"
    )
    assert all(option in message for option in ("--count", "--unsorted", "--top", "--min-support"))


def test_too_many_pairs():
    for command in (["lattice"], ["rules", "--basis"]):
        options = ["--min-support", 36, "--device", "cpu", "--memory-limit", "5M"]
        assert "pairs of concepts" in refusal(*command, CASES / "all-but-one.dat", *options)


def test_ctrl_c_leaves_no_file(device):
    arguments = ["concepts", CASES / "all-but-one.dat", "--unsorted", "--device", device, "-o", "out.tsv"]
    with subprocess.Popen([PROGRAM, *arguments], stderr=subprocess.DEVNULL) as running:
        wait_until_it_writes(running)
        running.send_signal(signal.SIGINT)
        assert running.wait(30) == 130
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("shape", "least"), [((25, 12, 0.5), 0), ((30, 70, 0.1), 2), ((40, 900, 0.015), 0)])
def test_lattice_and_rules(device, shape, least):
    baskets, supports = random_baskets(1, *shape)
    options = ["c.dat", "--min-support", least, "--device", device]
    pairs = [(members(row["lower"]), members(row["upper"])) for row in rows("lattice", *options)]
    assert len(pairs) == len(set(pairs))
    assert set(pairs) == covers(supports, least)
    found = rows("rules", *options, "--basis", "--min-confidence", "25%")
    confidences = [float(row["confidence"]) for row in found]
    assert confidences == sorted(confidences, reverse=True)
    expected = {}
    for lower, upper in pairs:
        confidence = supports[lower] / supports[upper]
        if confidence >= 0.25:
            share = sum(lower - upper <= basket for basket in baskets) / len(baskets)
            expected[upper, lower - upper] = pytest.approx([supports[lower], confidence, confidence / share])
    assert len(found) == len(expected) > 0
    for row in found:
        assert (
            list(map(float, list(row.values())[2:5]))
            == expected[members(row["premise"]), members(row["conclusion"])]
        )


@pytest.mark.parametrize("seed", range(12))
def test_the_premises_are_the_pseudo_intents(seed):
    baskets, supports = random_baskets(seed, 4 + 2 * seed, 9, 0.3 + seed % 4 * 0.18)
    everything = max(supports, key=len)
    basis = {}
    for size in range(len(everything) + 1):
        for subset in map(frozenset, itertools.combinations(everything, size)):
            having = [basket for basket in baskets if subset <= basket]
            closure = functools.reduce(frozenset.intersection, having, everything)
            if closure != subset and all(
                more <= subset for premise, (more, _) in basis.items() if premise < subset
            ):
                basis[subset] = (closure - subset, len(having))
    found = rows("implications", "c.dat")
    assert len(found) == len(basis)
    assert {
        members(row["premise"]): (members(row["conclusion"]), int(row["support"])) for row in found
    } == basis


@pytest.mark.parametrize("more", [0, 300])
def test_names_come_back_exactly(more):
    names = [
        "a|b",
        "c\\",
        'say "hi"',
        "=1+1",
        "tab\there",
        "x,y",
        " padded ",
        "é" * 40,
        *map(str, range(more)),
    ]
    write("c.txt", ",".join('"' + name.replace('"', '""') + '"' for name in names) + "\n=1+1\n")
    found = rows("concepts", "c.txt", "--format", "baskets")
    assert [members(row["intent"]) for row in found] == [{"=1+1"}, set(names)]
    sparsum("concepts", "c.txt", "--format", "baskets", "-o", "out.csv")
    assert [row["intent"] for row in parse(Path("out.csv").read_bytes(), ",")] == [
        "'=1+1",
        found[1]["intent"],
    ]


def test_a_file_of_names():
    names = ["--names", write("names.csv", "p,pears\nq,quinces\n")]
    assert rows("concepts", CASES / "supports.dat", *names)[5]["name"] == "pears|quinces|r"
    assert rows("implications", CASES / "supports.dat", *names)[0]["conclusion_name"] == "pears|quinces"
    sparsum("lattice", CASES / "supports.dat", *names, "-o", "c.dot")
    assert "quinces" in Path("c.dot").read_text()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_the_diagram_shows_each_name_once():
    names = ["<b>&amp;", "back\\N", 'q"]', "ü"]
    write("c.cxt", "B\n\n3\n4\n\nann\nbob\ncy\n" + "\n".join(names) + "\nXX..\n.XX.\n..XX\n")
    sparsum("lattice", "c.cxt", "-o", "c.svg")
    picture = ET.parse("c.svg")
    texts = [text.text.strip() for text in picture.iterfind(".//{*}text")]
    assert sorted(text for text in texts if not text.isdigit()) == sorted([*names, "ann", "bob", "cy"])
    assert len(picture.findall(".//{*}g[@class='edge']")) == len(rows("lattice", "c.cxt"))


def test_diagrams_that_cannot_be_drawn():
    assert "--min-support 39 leaves 41" in refusal("lattice", CASES / "all-but-one.dat", "-o", "c.dot")
    assert "graphviz" in refusal("lattice", EXAMPLES / "animals.cxt", "-o", "c.svg", env={"PATH": "/nowhere"})
    assert list(Path().iterdir()) == []


@pytest.mark.skipif(not ANSWERS.exists(), reason="the real data is not here")
@pytest.mark.parametrize(
    "answer",
    parse(ANSWERS.read_bytes()) if ANSWERS.exists() else [{}],
    ids=lambda row: "-".join(row.values()),
)
def test_real_contexts(device, answer):
    formats = {"groceries.csv": ["--format", "baskets"], "mushrooms.csv": ["--format", "categories"]}
    data = [ANSWERS.parent / answer["file"], *formats.get(answer["file"], []), "--device", device]
    assert count(*data, "--min-support", answer["min_support"]) == int(answer["concepts"])
    if answer["cover_edges"] != "-":
        assert len(rows("lattice", *data, "--min-support", answer["min_support"])) == int(
            answer["cover_edges"]
        )
    if answer["implications"] != "-":
        assert len(rows("implications", *data)) == int(answer["implications"])
