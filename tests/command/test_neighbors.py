"""`neighbors`, `--weighting` and `--format dense`, judged by numpy. tests/c has the large shapes."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, EXAMPLES, cells, model_ids, random_ratings, refusal, rows, sparsum, write


def lists(*arguments):
    found = {}
    for row in rows("neighbors", *arguments):
        found.setdefault(row["id"], {})[row["neighbor"]] = float(row["similarity"])
    return found


def assert_cosines(found, names, vectors):
    """For a k that cuts no list."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    cosines = units @ units.T
    for row, name in enumerate(names):
        expected = {names[at]: value for at, value in enumerate(cosines[row]) if value > 1e-6 and at != row}
        assert found.get(name, {}) == pytest.approx(expected, abs=2e-6)


def write_matrix(matrix):
    lines = [f"{row + 1} {column + 1} {value}\n" for (row, column), value in np.ndenumerate(matrix) if value]
    sizes = f"{matrix.shape[0]} {matrix.shape[1]} {len(lines)}\n"
    return write("t.mtx", "%%MatrixMarket matrix coordinate real general\n" + sizes + "".join(lines))


def test_a_vector_of_zeros_has_no_neighbours(device):
    found = lists(CASES / "zeros.csv", "--of", "users", "--device", device)
    assert found == {"bob": {"cy": pytest.approx(0.1**0.5)}, "cy": {"bob": pytest.approx(0.1**0.5)}}


def test_empty_columns_are_nobodys_neighbour(device):
    assert lists(CASES / "empty-lines.mtx", "--device", device) == {"1": {"3": 1}, "3": {"1": 1}}


@pytest.mark.parametrize("sizes", ["3 3 0\n", "1 1 1\n1 1 5\n", "2 2 2\n1 1 5\n2 2 5\n"])
def test_nothing_alike_gives_a_header_and_a_note(device, sizes):
    table = write("t.mtx", "%%MatrixMarket matrix coordinate real general\n" + sizes)
    done = sparsum("neighbors", table, "--device", device)
    assert done.stdout == b"id\tneighbor\tsimilarity\n"
    assert b"no similarity is above 0" in done.stderr


def test_an_empty_list_of_allowed_ids_is_named_as_the_cause():
    done = sparsum("neighbors", write("t.csv", "a,p\na,q\nb,p\nb,q\n"), "--only", write("none.txt", "\n"))
    assert done.stdout == b"id\tneighbor\tsimilarity\n"
    assert b"no id that --only and --exclude allow" in done.stderr


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_refusal_never_asks_for_fewer_than_one_neighbour(metric):
    random_ratings("t.csv", 60, 90, 1000)
    message = refusal("neighbors", "t.csv", "--metric", metric, "-k", 1, "--memory-limit", "30K")
    assert "needs" in message
    assert "lower -k" not in message


@pytest.mark.parametrize("weighting", ["none", "binary", "log", "tfidf", "bm25"])
def test_weighting(device, weighting):
    random = np.random.default_rng(3)
    counts = random.geometric(0.3, (40, 25)) * (random.random((40, 25)) < 0.3)
    having, lengths = (counts > 0).sum(axis=0), counts.sum(axis=1, keepdims=True)
    saturated = counts * 2.2 / (counts + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    weighted = {
        "none": counts,
        "binary": counts > 0,
        "log": np.log1p(counts),
        "tfidf": counts * (np.log(41 / (1 + having)) + 1),
        "bm25": saturated * np.log(1 + (40 - having + 0.5) / (having + 0.5)),
    }[weighting].astype(float)
    for of, vectors in (("rows", weighted), ("columns", weighted.T)):
        found = lists(
            write_matrix(counts), "--of", of, "-k", 99, "--weighting", weighting, "--device", device
        )
        assert_cosines(found, [str(number + 1) for number in range(len(vectors))], vectors)


def test_the_factors_of_a_model(device, films):
    arrays = load_file(films)
    for axis in ("row", "column"):
        found = lists(films, "--of", f"{axis}s", "-k", 99, "--device", device)
        assert_cosines(found, model_ids(arrays, axis), arrays[f"{axis}_factors"].astype(float))


def test_an_export_is_a_dense_table(films):
    exported = sparsum("export", films, "--of", "items").stdout
    piped = sparsum("neighbors", "-", "--format", "dense", "--of", "rows", input=exported)
    assert piped.stdout == sparsum("neighbors", films).stdout


@pytest.mark.parametrize(
    "measure", ["--metric cosine", "--metric jaccard --shrink 2", "--metric dot --min-overlap 2"]
)
def test_stars_give_the_same_bytes_everywhere(device, measure):
    random_ratings("t.csv", 3000, 700, 150_000)
    search = ["neighbors", "t.csv", "--of", "rows", *measure.split()]
    plain = sparsum(*search, "--device", "cpu", "--threads", 1, "--memory-limit", "8M").stdout
    assert sparsum(*search, "--device", device, "--threads", 3).stdout == plain
    assert plain.count(b"\n") == 30_001


def test_ids_in_the_order_asked_with_names():
    asked = ["--id", "f03", "--id", "f01", "--id", "f03"]
    found = rows("neighbors", EXAMPLES / "ratings.csv", *asked, "-k", 2, "--names", EXAMPLES / "films.csv")
    assert [row["id"] for row in found] == ["f03", "f03", "f01", "f01"]
    assert all(f"{row['neighbor']},{row['name']}" in (EXAMPLES / "films.csv").read_text() for row in found)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--id ann", 1, "try --of rows"),
        ("--metric dot --shrink 1", 2, "has none"),
        ("--metric jaccard --center", 2, "compares sets"),
        ("--metric pearson", 2, "cosine, jaccard, dot or euclidean"),
        ("-k 0", 2, "from 1"),
        ("--weighting log", 1, "is for counts"),
        ("--metric dot", 1, "float32"),
        ("--weighting tfidf", 1, "float32"),
    ],
)
def test_refusals(options, code, words):
    table = write("t.csv", "user,item,value\nann,tea,-1\nbob,jam,3e38\nbob,tea,3e38\n")
    assert words in refusal("neighbors", table, *options.split(), code=code)


WIDE = {("a", "x"): 1.5, ("a", "y"): 0, ("b", "y"): -2}


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\na,1.5,0\nb,,-2\n",
        "\ufeff,x,y\r\na,1.5,0\r\n,,\r\nb,NA,-2",
        '"x" "y"\n"a" 1.5 0\n"b" NA -2\n',
        "# made today\nScores;;\nname;x;y;\na;1,5;0;\nb;;-2;\n",
        "\tx\ty\na\t1.5\t0\nb\tnan\t-2e0\n".encode("utf-16"),
    ],
)
def test_dense_tables_as_people_save_them(text):
    assert cells(write("t", text), "--format", "dense") == WIDE


@pytest.mark.parametrize(
    "text",
    ["x,y,Name\n1.5,0,a\n,-2,b\n", ",x,id,y\n0,1.5,a,0\n1,,b,-2\n", "id,x,note,y\na,1.5,fine,0\nb,,,-2\n"],
)
def test_a_dense_table_with_names_or_words_among_its_numbers(text):
    assert cells(write("t", text), "--format", "dense") == WIDE


@pytest.mark.parametrize("name", ["x", "1984"])
def test_row_names_between_the_numbers_may_look_like_a_cell(name):
    table = write("t", f"a,name,b\n1,{name},2\n3,Dune,4\n5,Emma,6\n")
    assert {row["id"] for row in rows("neighbors", table, "--format", "dense", "--of", "rows")} == {
        name,
        "Dune",
        "Emma",
    }


def test_a_dense_table_without_a_header():
    table = write("t", "a,1.5,0\nb,,-2\n")
    assert "--no-header" in refusal("info", table, "--format", "dense")
    assert cells(table, "--format", "dense", "--no-header") == {
        ("a", "1"): 1.5,
        ("a", "2"): 0,
        ("b", "2"): -2,
    }


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("b,1", "1 cell"),
        ("b,1,2,3", "3 cells"),
        ("a,1,2", "comes twice"),
        (",1,2", "needs a name"),
        ("b,1,two", '"two", under "y"'),
        ("b,1,inf", "not a finite number"),
        ("Total,1,2", "total of the others"),
        ("b,1,1e39", "float32"),
        ('"b,1,2', "quote"),
    ],
)
def test_a_bad_dense_line_is_named(last, words):
    message = refusal("info", write("t", f"id,x,y\na,1,2\n{last}\n"), "--format", "dense")
    assert "line 3" in message
    assert words in message


def test_rows_without_names_and_after_line_numbers():
    numbered = {("1", "x"): 1.5, ("1", "y"): 0, ("2", "x"): 1, ("2", "y"): 2}
    assert cells(write("t", "x,y\n1.5,0\n1,2\n"), "--format", "dense") == numbered
    assert cells(write("t", ",id,x,y\n0,a,1.5,0\n1,b,,-2\n"), "--format", "dense") == WIDE
    assert "--no-header" in refusal("info", write("t", "a,3,1\nb,0,2\n"), "--format", "dense")


def test_a_wide_table_is_not_taken_for_cells(films):
    assert "--format dense" in refusal("neighbors", "-", input=sparsum("export", films).stdout)


def test_the_bytes_that_a_refusal_names_are_enough(device):
    random_ratings("t.csv", 600, 9000, 100_000)
    for search in (["neighbors", "t.csv"], ["neighbors", "t.csv", "--of", "rows", "-k", 500]):
        message = refusal(*search, "--device", device, "--memory-limit", "1K")
        needed = int(re.search(r"needs [^(]*\(([0-9,]+) bytes", message)[1].replace(",", ""))
        sparsum(*search, "--device", device, "--threads", 8, "--memory-limit", needed + 1)
