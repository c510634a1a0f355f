"""Files that would split without a fault and give other cells than they mean."""

import pytest
from support import EXAMPLES, cells, info, refusal, rows, sparsum, write

PAIRS = {("a", "x"): 1, ("b", "x"): 1}


@pytest.mark.parametrize(
    "header", ["id,student_id,course_id,grade", "row_id,customer,movie,rating", "ID,ActorId,FilmId,minutes"]
)
def test_a_database_key_is_passed_over(header):
    file = write("t.csv", header + "\n1,7,10,3\n2,8,10,4\n5,7,11,2\n")
    assert cells(file) == {("7", "10"): 3, ("8", "10"): 4, ("7", "11"): 2}


def test_ids_under_the_name_of_a_key_stay_ids():
    assert cells(write("t.csv", "row_id,col_id,value\n1,7,3\n2,8,4\n")) == {("1", "7"): 3, ("2", "8"): 4}


@pytest.mark.parametrize(
    ("header", "kept"), [("user,item,rating,helpful", 2), ("user,item,rating,day", 5), ("a,b,c,d", 5)]
)
def test_an_extra_number_is_no_time(header, kept):
    assert cells(write("t.csv", header + "\na,x,5,9\na,x,2,1\n")) == {("a", "x"): kept}


@pytest.mark.parametrize(
    "text",
    [
        "gene1\tgene2\na\tx\nb\tx\n",
        "who   what\n----  ----\na     x\nb     x\n",
        "Source,Target,Type,Id,Label\na,x,Undirected,0,\nb,x,Undirected,1,\n",
    ],
)
def test_headers_above_text(text):
    assert cells(write("t.csv", text)) == PAIRS


def test_numbered_ids_are_no_header():
    assert info(write("t.csv", "n1,n2\nn2,n3\nn4,n3\n"))["entries"] == "3"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("person,friend\nann,bob\nbob,cy\n", "if line 1 is one, say --header"),
        ("#python,ann\n#rust,bob\nfoo,cy\n", "comments or empty lines up to line 2"),
    ],
)
def test_the_summary_names_a_doubt(text, words):
    assert words in sparsum("info", write("t.csv", text)).stderr.decode()


@pytest.mark.parametrize(
    ("text", "form", "words", "way_out"),
    [
        ("1 2\n2 3\n# more\n3 4\n", "table", "line 3: comments belong at the top", ["--separator", "space"]),
        (
            "user,item\na,x\n\ufeffuser,item\nb,x\n",
            "table",
            "line 3: the header comes again",
            ["--no-header"],
        ),
        ('a\t"Weird Al\t5\nb\tx\t3\nc\tSingle 12"\t4\n', "table", "line 1: a quote", ["--separator", "tab"]),
        (",tea,jam\nann,1,2\nbob,4,5\n", "table", "--format dense", ["--columns", "1,2,3"]),
        ("user,item,comment\na,x,\nb,y,good\n", "table", "--columns", ["--columns", "1,2"]),
        ('"milk,bread"\n"milk,jam"\n', "baskets", "one item in quotes", ["--separator", ","]),
        ("Item1,Item2\nmilk,bread\njam\n", "baskets", "line 1: this looks like a header", ["--header"]),
        (",0,1\n0,milk,bread\n1,milk,\n", "baskets", "without line numbers", ["--no-header"]),
    ],
)
def test_a_refusal_names_the_way_out(text, form, words, way_out):
    reading = ["info", write("t.csv", text), "--format", form]
    assert words in refusal(*reading)
    sparsum(*reading, *way_out)


@pytest.mark.parametrize("text", ["I1,I2\nI2,I4\n", "1 2\n3 4\n", "0 1\n0 5\n"])
def test_numbered_items_are_no_header(text):
    assert info(write("t.csv", text), "--format", "baskets")["entries"] == "4"


@pytest.mark.parametrize(
    ("text", "axis"),
    [
        ("shop,a,b,Total\nx,1,2,3\ny,3,4,7\n", "column"),
        ("shop,a,b\nx,1,2\ny,3,4\nAll,4,6\n", "row"),
        ("shop;a;b\nx;1;2\ny;3;4\nGesamtergebnis;2;3\n", "row"),
    ],
)
def test_totals_in_a_dense_table(text, axis):
    assert f"the last {axis} looks like the total" in refusal(
        "info", write("t.csv", text), "--format", "dense"
    )


def test_a_counted_word_is_no_total():
    assert info(write("t.csv", "text,a,total\nx,1,2\ny,3,4\n"), "--format", "dense")["columns"] == "2"


@pytest.mark.parametrize("top", ["Sales,,\n,2020,2021", "Sum of n,Column Labels,\nRow Labels,2020,2021"])
def test_a_title_above_years(top):
    found = cells(write("t.csv", top + "\nx,1,2\n"), "--format", "dense")
    assert found == {("x", "2020"): 1, ("x", "2021"): 2}


def test_a_title_above_two_categories():
    file = write("t.csv", "Survey,\ncolour,size\nred,S\nred,L\n")
    assert rows("concepts", file, "--format", "categories")[0]["intent"] == "colour=red"


@pytest.mark.parametrize("text", ["item,year,title\nf02,1999,Air\n", "id,item,film_name\nf01,f02,Air\n"])
def test_names_follow_their_header(text):
    found = rows("neighbors", EXAMPLES / "ratings.csv", "-k", 99, "--names", write("n.csv", text))
    assert {(row["neighbor"], row["name"]) for row in found if row["name"]} == {("f02", "Air")}


@pytest.mark.parametrize("text", ['"","x"\n"1","f02"\n', ",0\n0,f02\n"])
def test_a_list_of_items_after_line_numbers(films, text):
    assert {row["item"] for row in rows("recommend", films, "--only", write("o.csv", text))} == {"f02"}


def test_numbered_matrices_match_by_position():
    body = [(0, 0, 5), (0, 1, 1), (1, 2, 4), (2, 1, 2)]
    banner = "%%MatrixMarket matrix coordinate real general\n3 3 4\n"
    write("from1.mtx", banner + "".join(f"{r + 1} {c + 1} {v}\n" for r, c, v in body))
    write("from0.txt", "3 3\n" + "".join(f"{r} {c} {v}\n" for r, c, v in body))
    for fit, use, column in ("nmf", "transform", "factor_1"), ("factor", "evaluate", "rmse"):
        sparsum(fit, "from1.mtx", "--rank", 2, "-o", "m")
        own, other = ([row[column] for row in rows(use, "m", file)] for file in ("from1.mtx", "from0.txt"))
        assert own == other
        assert b"doesn't know" not in sparsum(use, "m", "from0.txt").stderr
