"""Documents as word counts, and numbers as categories."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import info, parse, refusal, rows, sparsum, write


def counts(*given):
    sparsum("split", *given, "--format", "text", "--fraction", "50%", "--train", "_a.tsv", "--test", "_b.tsv")
    lines = parse(Path("_a.tsv").read_bytes()) + parse(Path("_b.tsv").read_bytes())
    return {(line["user"], line["item"]): float(line["value"]) for line in lines}


@pytest.mark.parametrize(("least", "most"), [(1, 1.0), (3, 1.0), (2, 0.25)])
def test_the_counts_of_scikit_learn(least, most):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    draw = np.random.default_rng(0)
    words = [f"{start}w{at}" for at in range(90) for start in ("é", "É", "")]
    marks = [" ", ", ", "'", " (", "—", "\t"]
    lines = [
        "".join(words[at % 270] + draw.choice(marks) for at in draw.zipf(1.3, size)) for size in range(40)
    ]
    write("a.txt", "\r\n".join(lines))
    counter = text.CountVectorizer(min_df=least, max_df=most)
    matrix, names = counter.fit_transform(lines).todok(), counter.get_feature_names_out()
    expected = {(str(row + 1), names[column]): count for (row, column), count in matrix.items()}
    assert counts("a.txt", "--min-count", least, "--max-share", most) == expected
    assert info("a.txt", "--format", "text")["rows"] == "40"


def test_words_are_folded_in_a_folder_of_documents():
    Path("texts/de").mkdir(parents=True)
    write("texts/de/a.txt", "Straße\nSTRASSE, Stra\u00adsse")
    write("texts/b.md", "cafe\u0301 CAFÉ ﬁn Ελλάς हिन्दी".encode("utf-16"))
    write("texts/empty", "")
    assert counts("texts") == {
        ("de/a.txt", "strasse"): 3,
        ("b.md", "café"): 2,
        **{("b.md", word): 1 for word in ("fin", "ελλάσ", "हिन्दी")},
    }
    assert info("texts", "--format", "text")["rows"] == "3"


def test_topics_and_groups_of_documents():
    draw = np.random.default_rng(0)
    write(
        "a.txt",
        "".join(
            " ".join(f"the t{row % 3}w{at}" for at in draw.integers(0, 30, 20)) + "\n" for row in range(120)
        ),
    )
    asked = ["a.txt", "--format", "text", "--max-share", "50%"]
    assert len({(int(line["id"]) % 3, line["cluster"]) for line in rows("cluster", *asked)}) == 3
    assert len({(line["component"], line["id"][:2]) for line in rows("nmf", *asked, "--rank", 3)}) == 3


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        (b"tea\ncaf\xe9 noir\n", [], "line 2: this is not UTF-8"),
        (b"a\0b\n", [], "line 1: this is not UTF-8"),
        (b"x" * 5000, [], "over the limit"),
        (b"... ---\n", [], "no words"),
        (b"a b\nc\n", ["--min-count", 2], "no word is left"),
    ],
)
def test_bad_text(content, more, message):
    write("a.txt", content)
    assert message in refusal("info", "a.txt", "--format", "text", *more)


@pytest.mark.parametrize("option", ["--min-count 2", "--max-share 0.5", "--bins 3", "--layer raw"])
def test_options_of_other_formats(option):
    write("a.csv", "user,item\n1,2\n")
    assert f"leave out {option.split()[0]}, which is for" in refusal("info", "a.csv", *option.split(), code=2)


def columns_of(values, bins, *more):
    write("a.csv", "age;other\n" + "".join(f"{value};x\n" for value in values))
    found = rows("concepts", "a.csv", "--format", "categories", "--bins", bins, "--min-support", 1, *more)
    return {
        name: int(line["support"])
        for line in found[1:]
        for name in line["intent"].split("|")
        if name != "other=x"
    }


def test_ranges_have_equal_shares():
    values = np.random.default_rng(0).permutation(np.arange(100) ** 2 / 4)
    cuts = [f"{at**2 / 4:g}" for at in (0, 25, 50, 75, 99)]
    assert columns_of(values, 4) == {f"age=[{cuts[at]},{cuts[at + 1]}{')))]'[at]}": 25 for at in range(4)}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 90 + list(range(1, 11)), {"[0,1)": 90, "[1,6)": 5, "[6,10]": 5}),
        (list(range(4)) + [9] * 90, {"[0,3)": 3, "[3,9)": 1, "[9,9]": 90}),
        ([1, 2, "2.0", 3, "NA", "?"], Counter(["1", "2", "2.0", "3", "NA", "?"])),
        ([1, 2, 3, 4, 5, 6, "NA", ""], {"[1,3)": 2, "[3,5)": 2, "[5,6]": 2, "NA": 1}),
        ([1, 2, 3, 4, "many"], Counter(["1", "2", "3", "4", "many"])),
        ([*range(9), "#DIV/0!"], {"[0,3)": 3, "[3,6)": 3, "[6,8]": 3, "#DIV/0!": 1}),
        (["0,5", "1,5", "2,5", "3,5", 4, 5], {"[0.5,2.5)": 2, "[2.5,4)": 2, "[4,5]": 2}),
    ],
)
def test_ties_gaps_and_words(values, expected):
    assert columns_of(values, 3) == {f"age={name}": count for name, count in expected.items()}
