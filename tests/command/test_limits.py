"""Each stated limit is refused by name, and a file's claims cost no memory: all run in 1 GiB."""

import gzip
import resource

import pytest
from support import EXAMPLES, refusal, sparsum, write

BANNER = "%%MatrixMarket matrix coordinate real general\n"
FORMATS = ["table", "mtx", "dense", "gml", "metis", "cxt", "baskets", "categories"]


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def capped_refusal(*arguments, code=1):
    return refusal(*arguments, "--threads", 2, "--device", "cpu", code=code, preexec_fn=cap_memory)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.mtx", BANNER + "2147483648 2 1\n1 1 1\n", "2^31 - 1 rows or columns"),
        ("a.mtx", BANNER + "2 2147483648 1\n1 1 1\n", "2^31 - 1 rows or columns"),
        ("a.mtx", BANNER + "2000000 2000000 100000000000\n1 1 1\n", "cut short"),
        ("a.mtx", "%%MatrixMarket matrix array real general\n2000000 2000000\n1\n", "cut short"),
        ("a.graph", "2147483648 1\n2\n1\n", "at most 2,147,483,647 vertices"),
        ("a.cxt", "B\n\n2147483648\n2\n\na\n", "up to 2^31 - 1"),
        ("a.cxt", "B\n\n2147483647\n2147483647\n\na\n", "cut short"),
        ("a.gml", "graph [ " + "a [ " * 64, "at most 64 levels"),
        ("a.csv", "a" * 4097 + ",b,1\n", "the limit of 4,096 bytes"),
        ("a.csv", "a,b,1e39\n", "too large for float32"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_over_a_limit(name, text, words):
    assert words in capped_refusal("info", write(name, text))


def test_an_id_at_the_limit():
    assert b"a" * 4096 + b"\t" in sparsum("communities", write("a.csv", "a" * 4096 + ",b\n")).stdout


@pytest.mark.parametrize("name", FORMATS)
def test_a_line_of_four_gigabytes(name):
    file = write("long.gz", gzip.compress(b"a" * (1 << 20)) * 4096)
    assert "line 1: the line is over the limit of 64 MiB" in capped_refusal("info", file, "--format", name)


@pytest.mark.parametrize("command", ["factor", "nmf"])
def test_the_rank(command):
    message = capped_refusal(command, EXAMPLES / "ratings.csv", "--rank", 1025, "-o", "m", code=2)
    assert "the limit of 1,024" in message


@pytest.mark.parametrize(
    "command",
    [
        "factor -o m",
        "factor --solver ccd -o m",
        "nmf --rank 2 -o m",
        "knn -o m",
        "neighbors",
        "communities",
        "concepts",
        "rules",
        "compare",
    ],
)
def test_the_most_rows_are_refused_with_the_bytes_that_they_need(command):
    file = write("a.mtx", BANNER + "2147483647 2147483647 2\n1 2 1\n2147483647 1 2\n")
    assert "bytes) are available" in capped_refusal(*command.split(), file)
