"""Delimited files that are one table."""

import gzip
from pathlib import Path

import pytest
from support import EXAMPLES, cells, refusal, sparsum, write

HEADER, *LINES = (EXAMPLES / "ratings.csv").read_text().splitlines(keepends=True)


def test_a_folder_or_several_paths_give_the_result_of_one_file():
    Path("log/later").mkdir(parents=True)
    quoted = ",".join(f'"{name}"' for name in HEADER.strip().split(","))
    parts = {
        "log/later/part-0.csv": "",
        "log/later/part-1.csv": HEADER,
        "log/later/part-2.csv": HEADER + "".join(LINES[:100]).rstrip(),
        "log/later/part-3.csv": HEADER,
        "log/later/part-10.csv": ("\ufeff" + quoted + "\n" + "".join(LINES[100:300])).replace("\n", "\r\n"),
        "log/rest.csv.gz": gzip.compress((HEADER + "".join(LINES[300:])).encode()),
    }
    for name, content in {**parts, "log/_SUCCESS": "", "log/.DS_Store": "x"}.items():
        write(name, content)
    expected = sparsum("neighbors", EXAMPLES / "ratings.csv").stdout
    assert sparsum("neighbors", "log").stdout == expected
    assert sparsum("neighbors", *parts).stdout == expected
    assert b"; 6 files" in sparsum("info", "log/").stderr


def test_files_without_a_header():
    write("a.tsv", "# edges\n1\t2\n")
    write("b.tsv", "# more\n1\t2\n3\t4\n")
    write("c.tsv", "user\titem\n5\t6\n")
    assert b"3 records" in sparsum("info", "a.tsv", "b.tsv").stderr
    assert "c.tsv: line 1: this file has a header" in refusal("info", "a.tsv", "c.tsv")


def test_short_first_parts_lose_and_gain_nothing():
    for name, content in {
        "a": "left,right\n",
        "b": "left,right\n1,2\n3,4\n",
        "c": "user,tea\n",
        "d": "1,2\n3,4\n",
    }.items():
        write(name, content)
    assert b"2 records" in sparsum("info", "a", "b").stderr
    assert b"3 records" in sparsum("info", "c", "d").stderr
    write("e", "Sales\nuser,item\n1,2\n3,4\n")
    assert "c: line 1: files are one table" in refusal("info", "e", "c")


@pytest.mark.parametrize("form", ["dense", "categories"])
def test_wide_tables(form):
    write("a.csv", ",x,y\np,1,2\nq,3,0\n")
    write("b.csv", ",x,y\nr,1,5\n")
    write("all.csv", ",x,y\np,1,2\nq,3,0\nr,1,5\n")
    asked = ["concepts", "--format", form, "--extents"]
    assert sparsum(*asked, "a.csv", "b.csv").stdout == sparsum(*asked, "all.csv").stdout


@pytest.mark.parametrize(
    ("second", "more", "message"),
    [
        (
            "item,user,count\n1,2,3\n",
            [],
            "b.csv: line 1: files are one table only if each starts with the same header",
        ),
        ("7,8,9\n", [], "b.csv: line 1: files are one table only"),
        ("user,item,count\n\n7,8,x\n", [], 'b.csv: line 3: the value "x"'),
        ("user,item,count\n7,8,1\n7,9,-1\n", [], "b.csv: line 3: the value -1 is negative"),
        (
            "user,item,count\n3,4,1\n",
            ["--repeats", "error"],
            'b.csv: line 2: the pair ("3", "4") comes twice, first on line 3 of a.csv',
        ),
        ("user,item,count\n", ["./a.csv"], "./a.csv: this is the same file as a.csv"),
        ("x\n", ["--format", "baskets"], "the format baskets is read from one file"),
    ],
)
def test_a_fault_is_told_with_its_own_file(second, more, message):
    write("a.csv", "user,item,count\n1,2,3\n3,4,5\n")
    write("b.csv", second)
    assert message in refusal("nmf", "--rank", 1, "a.csv", "b.csv", *more)


def test_folders_that_are_not_one_table():
    Path("log/day=1").mkdir(parents=True)
    assert "no files" in refusal("info", "log")
    write("log/day=1/a.csv", "user,item\n1,2\n")
    assert 'the field "day" is in the folders\' names' in refusal("info", "log")
    write("log/README.txt", "hello\n")
    assert "files of several kinds" in refusal("info", "log")


def test_no_part_is_written_over():
    Path("log").mkdir()
    for name in ("log/a.csv", "b.csv", "outside.csv"):
        write(name, "user,item\n1,2\n")
    Path("log/link.csv").symlink_to("../outside.csv")
    for output in ("log/a.csv", "log/new.csv", "outside.csv"):
        assert "is an input" in refusal("neighbors", "log", "-o", output, code=2)
    assert "is an input" in refusal("neighbors", "log/a.csv", "b.csv", "-o", "b.csv", code=2)
    assert len(cells("b.csv")) == 1
