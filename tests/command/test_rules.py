"""`rules`, and the choices of `concepts`, `lattice` and `implications`, beside a list of all itemsets."""

import itertools
import math
import re
from collections import Counter
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.stats import hypergeom
from support import EXAMPLES, REAL_DATA, refusal, rows, sparsum, write

ORDERS = ["support", "confidence", "lift", "leverage", "conviction"]
SHAPES = {"dense": (60, 8, 0.6), "twins": (150, 9, 0.35), "sparse": (900, 400, 0.008)}


def members(text):
    return frozenset(text.split("|")) - {""}


def baskets_of(shape):
    """Writes c.dat. In the sparse one, the rows of c0 are too sparse for bits."""
    height, width, density = SHAPES[shape]
    cells = np.random.default_rng(width).random((height, width)) < density
    if shape == "twins":
        cells[:, 1], cells[:, 2], cells[:, 3] = cells[:, 0], True, cells[:, 3] | cells[:, 4]
    if shape == "sparse":
        cells[::2, 0] = cells[::3, 1] = cells[1::4, 2] = cells[:600, 3] = True
    baskets = [frozenset(f"c{column}" for column in np.flatnonzero(row)) for row in cells if row.any()]
    write("c.dat", "".join(" ".join(sorted(basket)) + "\n" for basket in baskets))
    return baskets


def parts(items, sizes=None):
    for size in range(len(items) + 1) if sizes is None else sizes:
        yield from map(frozenset, itertools.combinations(items, size))


def supports_of(baskets):
    return Counter(part for basket in baskets for part in parts(basket))


def rules_of(supports, least=1, confidence=0):
    count, found = supports[frozenset()], {}
    for items, both in supports.items():
        for item in items if both >= least and len(items) > 1 else ():
            premise, conclusion = supports[items - {item}], supports[frozenset([item])]
            if Fraction(both, premise) >= confidence:
                found[items - {item}, item] = {
                    "support": both,
                    "confidence": both / premise,
                    "lift": both * count / (premise * conclusion),
                    "leverage": (both * count - premise * conclusion) / count**2,
                    "conviction": premise * (count - conclusion) / (count * (premise - both))
                    if premise > both
                    else math.inf,
                    "counts": (both - 1, count, premise, conclusion),
                }
    return found


def key_of(line):
    return members(line["premise"]), line["conclusion"]


@pytest.mark.parametrize("shape", SHAPES)
def test_all_rules_with_their_measures(shape):
    expected = rules_of(supports_of(baskets_of(shape)), 2, Fraction(1, 4))
    found = rows("rules", "c.dat", "--min-support", 2, "--min-confidence", "25%")
    assert list(found[0]) == ["premise", "conclusion", *ORDERS, "p_value"]
    assert Counter(map(key_of, found)) == Counter(expected.keys())
    own = [expected[key_of(line)] for line in found]
    for name in ORDERS:
        assert np.allclose(
            [float(line[name] or "inf") for line in found], [rule[name] for rule in own], rtol=1e-6, atol=0
        )
    exact = hypergeom.sf(*np.array([rule["counts"] for rule in own]).T)
    assert np.allclose([float(line["p_value"]) for line in found], exact, rtol=1e-5, atol=0)
    assert "inf" not in {line["conviction"] for line in found}


@pytest.mark.parametrize("shape", SHAPES)
def test_minimal_rules(shape):
    every = rules_of(supports_of(baskets_of(shape)), 2)
    expected = {
        (premise, item)
        for (premise, item), rule in every.items()
        if all(
            every[part, item]["confidence"] < rule["confidence"]
            for part in parts(premise, range(1, len(premise)))
        )
    }
    assert set(map(key_of, rows("rules", "c.dat", "--min-support", 2, "--minimal"))) == expected


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("more", ["", "--target c1", "--minimal --min-confidence 0.5", "--significant"])
def test_the_best_are_the_first_of_all(shape, order, more):
    baskets_of(shape)
    asked = ["rules", "c.dat", "--sort", order, "--min-support", 2]
    every = rows(*asked, *more.removeprefix("--target c1").split())
    every = [line for line in every if "target" not in more or line["conclusion"] == "c1"]
    figures = [float(line[order] or "inf") for line in every]
    assert figures == sorted(figures, reverse=True)
    for top, threads in ((1, 1), (20, 3)):
        assert rows(*asked, *more.split(), "--top", top, "--threads", threads) == every[:top]


def test_threads_give_the_same_rules():
    cells = np.random.default_rng(1).random((2000, 30)) < np.linspace(0.05, 0.5, 30)
    write("c.dat", "".join(" ".join(map(str, [*np.flatnonzero(row), "all"])) + "\n" for row in cells))
    asked = ["rules", "c.dat", "--min-support", 40, "--sort", "lift", "--memory-limit", "100M"]
    every = rows(*asked, "--threads", 1)
    assert len(every) > 20000
    assert rows(*asked, "--threads", 256) == every
    assert rows(*asked, "--threads", 4, "--top", 30) == every[:30]


def test_significant_rules_are_those_under_the_documented_bound():
    baskets = [frozenset("abcdef")] * 2 + [frozenset("a")] * 150 + [frozenset("abc")] * 9
    write("c.dat", "".join(" ".join(basket) + "\n" for basket in baskets))
    expected = {
        key
        for key, rule in rules_of(supports_of(baskets)).items()
        if hypergeom.sf(*rule["counts"])
        <= min(0.05 / (2**size * 6 * math.comb(5, size)) for size in range(1, len(key[0]) + 1))
    }
    assert 0 < len(expected) < 6 * 31
    assert set(map(key_of, rows("rules", "c.dat", "--significant"))) == expected


def test_top_says_which_support_it_took():
    baskets_of("twins")
    done = sparsum("rules", "c.dat", "--top", 50, "--sort", "lift")
    assert b"at least 5 rows" in done.stderr
    assert done.stdout == sparsum("rules", "c.dat", "--top", 50, "--sort", "lift", "--min-support", 5).stdout
    assert (
        rows("rules", "c.dat", "--top", 9, "--sort", "leverage")
        == rows("rules", "c.dat", "--sort", "leverage")[:9]
    )


def test_only_planted_rules_are_significant():
    baskets_of("dense")
    assert rows("rules", "c.dat", "--significant") == []
    baskets_of("twins")
    found = set(map(key_of, rows("rules", "c.dat", "--significant", "--minimal")))
    assert {(frozenset([a]), b) for a, b in (("c0", "c1"), ("c1", "c0"), ("c4", "c3"))} <= found
    assert {item for _, item in found} == {"c0", "c1", "c3", "c4"}


def test_an_unknown_target():
    message = refusal("rules", EXAMPLES / "groceries.csv", "--format", "baskets", "--target", "Tomatos")
    assert 'the nearest are "tomatoes"' in message
    assert "--basis" in refusal("rules", EXAMPLES / "animals.cxt", "--basis", "--minimal", code=2)


def stabilities_of(supports):
    below = Counter()
    for items, support in supports.items():
        for item in items:
            below[items - {item}] = max(below[items - {item}], support)
    return {items: support - below[items] for items, support in supports.items()}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", ["", "--frequent", "--maximal"])
@pytest.mark.parametrize("order", ["support", "area", "stability"])
def test_kinds_and_orders_of_itemsets(shape, kind, order):
    supports = supports_of(baskets_of(shape))
    stable = stabilities_of(supports)
    kept = {
        "": lambda items: stable[items] > 0,
        "--frequent": lambda items: True,
        "--maximal": lambda items: supports[items] - stable[items] < 3,
    }[kind]
    measure = {
        "support": supports.get,
        "area": lambda items: supports[items] * len(items),
        "stability": stable.get,
    }[order]
    expected = {
        items: measure(items)
        for items, support in supports.items()
        if support >= 3 and len(items) > 1 and kept(items)
    }
    asked = ["concepts", "c.dat", "--min-support", 3, "--min-size", 2, "--sort", order, *kind.split()]
    found = rows(*asked)
    assert {members(line["intent"]): int(line[order]) for line in found} == expected
    assert [int(line[order]) for line in found] == sorted(expected.values(), reverse=True)
    assert rows(*asked, "--top", 7) == found[:7]
    assert int(sparsum(*asked, "--count").stdout) == len(expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_cover_grows_until_it_has_all_crosses(shape):
    baskets = baskets_of(shape)
    crosses, covered = sum(map(len, baskets)), set()
    found = rows("concepts", "c.dat", "--cover", 1000, "--extents")
    for line in found:
        intent, before = members(line["intent"]), len(covered)
        extent = [row for row, basket in enumerate(baskets) if intent <= basket]
        assert intent == frozenset.intersection(*(baskets[row] for row in extent))
        assert int(line["support"]) == len(extent) == len(members(line["extent"]))
        covered |= set(itertools.product(extent, intent))
        assert before < len(covered) == pytest.approx(float(line["covered"]) * crosses)
    assert len(covered) == crosses
    assert rows("concepts", "c.dat", "--cover", 2, "--extents") == found[:2]


def test_a_cover_finds_planted_blocks():
    write("c.dat", "a b c d\n" * 9 + "c d e f g\n" * 5 + "a b c d e f g\n" * 2 + "h\n")
    assert [line["intent"] for line in rows("concepts", "c.dat", "--cover", 5)] == [
        "a|b|c|d",
        "c|d|e|f|g",
        "h",
    ]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sort", ["stability", "area"])
def test_the_lattice_of_the_best(shape, sort):
    asked = ["--top", 25, *(["--sort", sort] if sort == "area" else [])]
    baskets_of(shape)
    best = [members(line["intent"]) for line in rows("concepts", "c.dat", "--top", 25, "--sort", sort)]
    order = nx.DiGraph((lower, upper) for lower in best for upper in best if upper < lower)
    found = [(members(line["lower"]), members(line["upper"])) for line in rows("lattice", "c.dat", *asked)]
    assert Counter(found) == Counter(list(nx.transitive_reduction(order).edges))
    sparsum("lattice", "c.dat", "--top", 25, "-o", "c.dot")
    assert Path("c.dot").read_text().count("fillcolor") == 25


@pytest.mark.parametrize("least", [1, 4, 30, 1000])
def test_implications_down_to_a_support(least):
    baskets_of("twins")
    expected = [line for line in rows("implications", "c.dat") if int(line["support"]) >= least]
    assert rows("implications", "c.dat", "--min-support", least) == expected


@pytest.mark.parametrize(
    "command",
    [
        "concepts",
        "concepts --frequent",
        "concepts --sort area",
        "rules",
        "rules --basis",
        "lattice",
        "implications",
    ],
)
def test_a_runaway_is_refused_with_a_support_that_fits(command):
    write("c.dat", "".join(" ".join(f"c{at}" for at in range(40) if at != row) + "\n" for row in range(40)))
    support = re.search(r"say --min-support (\d+)", refusal(*command.split(), "c.dat"))[1]
    assert 0 <= len(rows(*command.split(), "c.dat", "--min-support", support)) <= 100_000
    assert int(support) <= 40


def test_unrelated_cells_have_no_lattice_by_default():
    write("c.csv", "".join(f"row{at},column{at}\n" for at in range(20_000)))
    assert "say --min-support 1 " in refusal("lattice", "c.csv")


def test_the_basis_of_a_runaway_is_refused_even_for_the_best():
    write("c.dat", "".join(" ".join(f"c{at}" for at in range(40) if at != row) + "\n" for row in range(40)))
    message = refusal("rules", "c.dat", "--basis", "--top", 5)
    assert "--min-support" in message
    assert "--top" not in message
    assert len(rows("concepts", "c.dat", "--maximal")) == 40


def test_a_wide_runaway_is_refused():
    cells = np.random.default_rng(0).random((300, 3000)) < 0.4
    write("c.dat", "".join(" ".join(map(str, np.flatnonzero(row))) + "\n" for row in cells))
    support = re.search(r"--min-support (\d+)", refusal("concepts", "c.dat"))[1]
    assert 0 < len(rows("concepts", "c.dat", "--min-support", support)) <= 100000


def test_twins_by_the_thousand():
    write("c.dat", (" ".join(f"c{at}" for at in range(2000)) + "\n") * 2 + "c0\n")
    assert "could pass" in refusal("rules", "c.dat")
    assert "too many combinations" in refusal("concepts", "c.dat", "--frequent", "--count")
    assert len(rows("concepts", "c.dat", "--frequent", "--top", 5)) == 5


@pytest.mark.parametrize(("support", "confidence", "count"), [("0.1%", 0.8, 410), ("1%", 0.2, 231)])
def test_groceries(support, confidence, count):
    path = REAL_DATA / "contexts" / "groceries.csv"
    if not path.exists():
        pytest.skip("the real data is not here")
    assert (
        len(
            rows(
                "rules", path, "--format", "baskets", "--min-support", support, "--min-confidence", confidence
            )
        )
        == count
    )
