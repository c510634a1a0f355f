"""Matrix Market files, against SciPy's writer."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import CASES, cells, info, refusal, write

BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize(
    ("layout", "field"),
    [
        ("coordinate", "real"),
        ("coordinate", "integer"),
        ("coordinate", "pattern"),
        ("array", "real"),
        ("array", "integer"),
    ],
)
def test_every_kind(layout, field, symmetry):
    random = np.random.default_rng(1)
    shape = (5, 5) if symmetry == "symmetric" else (6, 4)
    dense = random.integers(-9, 10, shape) * (random.random(shape) < 0.6)
    if symmetry == "symmetric":
        dense = np.tril(dense) + np.tril(dense, -1).T
    dense = {"real": dense / 4, "integer": dense, "pattern": (dense != 0) * 1}[field]
    matrix = dense if layout == "array" else scipy.sparse.coo_array(dense)
    scipy.io.mmwrite("m.mtx", matrix, field=field, symmetry=symmetry, comment="a comment")
    stored = [place for place in np.ndindex(shape) if layout == "array" or dense[place]]
    assert cells("m.mtx") == {(str(row + 1), str(column + 1)): dense[row, column] for row, column in stored}


def test_as_people_type_it():
    text = "\ufeff%%matrixmarket MATRIX Coordinate Real General\r\n%\r\n\r\n"
    text += "  3\t2  2 \r\n 1  2\t.5\r\n\r\n% late\r\n003 1 -2e0"
    assert cells(write("m.txt", gzip.compress(text.encode()))) == {("1", "2"): 0.5, ("3", "1"): -2}


def test_empty_lines_case():
    found = info(CASES / "empty-lines.mtx")
    assert (found["rows"], found["columns"], found["entries"]) == ("4", "4", "4")


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (BANNER + "2 2 3\n1 1 1\n2 2 1\n", 4, "ends after 2 of the 3 entries"),
        (BANNER + "2 2 9000000000000\n1 1 1\n", 3, "cut short"),
        (BANNER + "2 2 2\n1 1 1\n2 2", 4, "value is missing"),
        (BANNER + "2 2 1\n1 1 1\n\n2 2 1\n", 5, "more entries"),
        (BANNER + "2 2 1\n0 1 1\n", 3, "row must be a whole number from 1 to 2"),
        (BANNER + "2 2 1\n1 3 1\n", 3, "column must be a whole number from 1 to 2"),
        (BANNER + "2 2 1\n1.0 1 1\n", 3, '"1.0"'),
        (BANNER + "2 2 1\n1 1 nan\n", 3, "not a finite"),
        (BANNER + "2 2 1\n1 1 1 2\n", 3, "follows the entry"),
        (BANNER + "2 2\n1 1 1\n", 2, "size line"),
        (BANNER + "2147483648 2 1\n1 1 1\n", 2, "limit of 2^31 - 1"),
        (BANNER + "% only this\n", 3, "before its size line"),
        (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 0\n", 1, '"complex"'),
        (BANNER.replace("general", "skew-symmetric") + "2 2 2\n2 1 1\n1 1 3\n", 4, "zeros on its diagonal"),
        (BANNER.replace("general", "symmetric") + "2 3 1\n2 1 1\n", 2, "square"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals_name_the_line_and_the_cause(content, line, words):
    message = refusal("info", write("m.mtx", content))
    assert message.startswith(f"m.mtx: line {line}: ")
    assert words in message


def test_a_mirrored_repeat_has_its_line():
    path = write("m.mtx", BANNER.replace("general", "symmetric") + "3 3 3\n1 1 1\n1 2 5\n2 1 5\n")
    assert 'line 5: the pair ("1", "2") comes twice, first on line 4' in refusal(
        "info", path, "--repeats", "error"
    )


def test_a_symmetric_file_with_both_triangles_is_refused():
    text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 5\n2 1 3\n1 2 3\n"
    assert "change the banner to general" in refusal("info", write("t.mtx", text))


@pytest.mark.parametrize(
    "text",
    [
        "coordinate real skew-symmetric\n3 3 2\n2 1 1.5\n3 2 -2\n",
        "array integer skew-symmetric\n3 3\n1\n2\n3\n",
        "coordinate unsigned-integer general\n2 3 2\n1 3 7\n2 1 4\n",
        "coordinate real general\n2 2 4\n1 1 1\n2 2 3\n1 1 2\n1 1 0.5\n",
        "coordinate pattern symmetric\n3 3 3\n2 1\n3 1\n2 1\n",
    ],
)
def test_the_matrix_is_scipys(text):
    matrix = scipy.io.mmread(write("m.mtx", "%%MatrixMarket matrix " + text), spmatrix=False)
    matrix = scipy.sparse.csr_array(matrix).todok()
    assert cells("m.mtx") == {
        (str(row + 1), str(column + 1)): value for (row, column), value in matrix.items()
    }


def test_an_option_overrides_the_sum_of_repeats():
    assert cells(CASES / "reading" / "twice.mtx") == {("1", "1"): 3, ("2", "2"): 3}
    assert cells(CASES / "reading" / "twice.mtx", "--repeats", "last")["1", "1"] == 2
