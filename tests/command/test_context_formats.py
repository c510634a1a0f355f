"""Burmeister contexts, baskets and categories."""

import gzip

import pytest
from support import cells, info, refusal, rows, write

CROSSES = {("ann", "tea"), ("ann", "jam"), ("bö", "jam")}


@pytest.mark.parametrize(
    "text",
    [
        "B\n\n2\n2\n\nann\nbö\ntea\njam\nXX\n.X\n",
        "\ufeffB\r\n7\r\n2\r\n2\r\n\r\n ann \r\nbö\r\ntea\t\r\njam\r\nxX \r\n.x",
        "B\nbreakfast\n2\n2\nann\nbö\ntea\njam\n\nXX\n.X\n\n",
    ],
)
def test_contexts_as_they_are_saved(text):
    assert set(cells(write("context", text))) == CROSSES


def test_repeated_names_stay_apart():
    text = "B\n\n3\n2\n\na\na\n\nb\nb\nX.\n.X\nXX\n"
    assert set(cells(write("c.cxt", text))) == {
        ("a", "b"),
        ("a (2)", "b (2)"),
        ("(3)", "b"),
        ("(3)", "b (2)"),
    }


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("B\n\n0\n0\n\n", ["0", "", ""]),
        ("B\n\n0\n1\n\nx\n", ["0", "x", ""]),
        ("B\n\n1\n0\n\na\n\n", ["1", "", "a"]),
    ],
)
def test_empty_contexts(device, text, concept):
    found = rows("concepts", write("c.cxt", text), "--extents", "--device", device)
    assert [list(row.values()) for row in found] == [concept]
    assert rows("lattice", "c.cxt") == rows("rules", "c.cxt") == []
    assert len(rows("implications", "c.cxt")) == len(concept[1])
    assert info("c.cxt")["entries"] == "0"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("B\n2\n2\n\na\n", "line 4: the number of attributes"),
        ("B\n\n2\n2\n\na\nb\nx\ny\nXX\n", "cut short"),
        ("B\n\n1\n2\n\na\nx\ny\nX\n", "line 9"),
        ("B\n\n1\n2\n\na\nx\ny\nX?\n", "line 9"),
        ("B\n\n1\n1\n\na\nx\nX\nX\n", "line 9: there are more lines"),
        ("a,b\n", "starts with a line B"),
    ],
)
def test_bad_contexts(text, words):
    assert words in refusal("concepts", write("c.cxt", text))


@pytest.mark.parametrize("text", ["a b \n\nb", "a,b\r\n,\r\nb,\r\n", '"a"; b\n\nb\n', "a\tb\n\t\nb\t\n"])
def test_baskets(text):
    assert set(cells(write("b", text), "--format", "baskets")) == {("1", "a"), ("1", "b"), ("3", "b")}


def test_a_late_comma_keeps_names_whole():
    text = "whole milk\n" * 600_000 + "whole milk,rye bread\n"
    assert info(write("b", text), "--format", "baskets")["columns"] == "2"


def test_only_concepts_take_dat_for_baskets():
    assert rows("concepts", write("b.dat.gz", gzip.compress(b"1 2 3\n")))[0]["intent"] == "1|2|3"
    assert rows("concepts", write("b.dat", "1::2::3\n"))[0]["intent"] == "2"
    assert rows("concepts", write("b.dat", "userID\tartistID\n1\t2\n"))[0]["intent"] == "2"
    assert info(write("b.dat", "1 2 3\n"))["columns"] == "1"


@pytest.mark.parametrize("name", ["b.dat", "b.dat.gz"])
def test_info_reads_the_baskets_that_concepts_would(name):
    found = info(write(name, gzip.compress(b"1 2 3 4 5\n2 3\n")))
    assert (found["format"], found["rows"], found["entries"]) == ("baskets", "2", "7")
    assert "--format baskets" in refusal("neighbors", name)


WORDS = "milk,rye bread\nmilk,jam\njam,rye bread,milk\nmilk\n"
NUMBERS = "1 2\n1 3\n3 2 1\n1\n"


@pytest.mark.parametrize("body", [WORDS, WORDS.replace("rye ", "").replace(",", " "), NUMBERS])
@pytest.mark.parametrize("title", ["Sales\n", "Sales of March\n", "Sales, March 2024\n\n", "items\n"])
def test_a_title_changes_no_support(title, body):
    clean = rows("concepts", write("b", body), "--format", "baskets")
    assert "line 1: this looks like a title" in refusal(
        "concepts", write("b", title + body), "--format", "baskets"
    )
    assert rows("concepts", "b", "--format", "baskets", "--header") == clean


@pytest.mark.parametrize("title", ["FY24", "item_a,item_b"])
def test_any_title_stands_out_from_many_baskets(title):
    assert "looks like a title" in refusal("info", write("b", f"{title}\n{WORDS * 9}"), "--format", "baskets")


@pytest.mark.parametrize("gap", ["\n", ",,,\n", " \r\n"])
def test_empty_rows_change_no_support(gap):
    asked = ["--format", "baskets", "--min-support", "50%"]
    clean = rows("rules", write("b", WORDS), *asked)
    assert clean
    assert rows("rules", write("b", gap + WORDS.replace("\n", "\n" + gap)), *asked) == clean


@pytest.mark.parametrize("first", ["7", "8 9", "x y", "i7"])
def test_a_rare_first_basket_is_no_title(first):
    body = NUMBERS if first[0].isdigit() else "a b\na c\nb c\n"
    assert info(write("b", f"{first}\n{body}"), "--format", "baskets")["rows"] == str(1 + body.count("\n"))


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("cap,odor\nflat,?\n\nround,\n", "1", "2"),
        ("Mushrooms\n;cap;odor\nx;flat;?\ny;round;\n", "x", "y"),
    ],
)
def test_categories(text, first, second):
    expected = {(first, "cap=flat"), (first, "odor=?"), (second, "cap=round")}
    assert set(cells(write("c.csv", text), "--format", "categories")) == expected


@pytest.mark.parametrize(
    ("text", "words"), [("a,b\n1,2\n3\n", "line 3"), ("a,a\n1,2\n", "--no-header"), ("a,b\n", "no data")]
)
def test_bad_categories(text, words):
    assert words in refusal("info", write("c.csv", text), "--format", "categories")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sep=;\nrye bread;milk 1,5%\nrye bread;jam\n", ["--format", "baskets"]),
        ("# sold, in 2024\nrye bread\tmilk 1,5%\nrye bread\tjam\n", ["--format", "baskets"]),
        ('order_id,product_name\nA1,rye bread\nA1,"milk 1,5%"\nA2,rye bread\nA2,jam\n', []),
        ('rye bread,"milk 1,5%",jam\n1,1,0\n1,0,1\n', ["--format", "dense"]),
        (',rye bread,"milk 1,5%",jam\n0,True,True,False\n1,x,,x\n', ["--format", "dense"]),
    ],
)
def test_shop_data_in_any_shape(text, options):
    found = rows("concepts", write("shop.csv", text), "--min-support", 1, *options)
    assert [row["intent"] for row in found] == ["rye bread", "rye bread|milk 1,5%", "rye bread|jam"]


def test_a_one_hot_table_is_not_taken_for_cells():
    assert "--format dense" in refusal("concepts", write("h.csv", "id,milk,bread,eggs\na,1,1,0\nb,1,0,1\n"))


def test_a_stray_tab_or_semicolon_splits_nothing():
    assert info(write("b", "a b\t\na b\na;c b\n"), "--format", "baskets")["columns"] == "3"


def test_categories_with_one_field_or_no_answers():
    found = cells(write("c", "colour\nvery dark red\nvery dark blue\n"), "--format", "categories")
    assert set(found) == {("1", "colour=very dark red"), ("2", "colour=very dark blue")}
    assert info(write("c", "a,b\n1,2\n,\n1,3\n,\n"), "--format", "categories")["rows"] == "3"
