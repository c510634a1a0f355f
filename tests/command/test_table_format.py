"""Delimited tables: every way to save one gives the clean file's cells, or a message with the cause."""

import bz2
import csv
import gzip
import io
import lzma
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import CASES, cells, info, refusal, rows, sparsum, write

CLEAN = "user,item,rating\nann,tea,5\nann,thé vert,2.5\nbob,tea,0\n007,jam,-1\n"
CELLS = {("ann", "tea"): 5, ("ann", "thé vert"): 2.5, ("bob", "tea"): 0, ("007", "jam"): -1}
HEADER, BODY = CLEAN.split("\n", 1)


def rearranged(form, header):
    return header + "\n" + "".join(form.format(*line.split(",")) + "\n" for line in BODY.splitlines())


SAME_CELLS = {
    "clean": CLEAN,
    "no header": BODY,
    "no last line end": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16 le": b"\xff\xfe" + CLEAN.encode("utf-16-le"),
    "utf-16 be": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:22].encode()) + gzip.compress(CLEAN[22:].encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "colons": BODY.replace(",", "::"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "decimal comma, no header": BODY.replace(",", ";").replace(".", ","),
    "decimal comma and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal comma in quotes": CLEAN.replace("2.5", '"2,5"'),
    "runs of spaces": rearranged('  {0}   "{1}"\t {2} ', "user item   rating"),
    "spaces after commas": CLEAN.replace(",", " , "),
    "all quoted": rearranged('"{0}","{1}","{2}"', '"user","item","rating"'),
    "empty lines": "\n\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "comments": '# a "note, 1,2\n% more\n' + CLEAN,
    "title": "Ratings, March 2024\n\n" + CLEAN,
    "padded title": "My ratings,,\nexported by me,,\n,,\n" + CLEAN,
    "title above unusual names": "Ratings of 2024\nwho,what,stars\n" + BODY,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "unusual names": "who,what,stars\n" + BODY,
    "case and ids": " User ID ,ITEM_id,Rating\n" + BODY,
    "other order": rearranged("{2},{1},{0}", "Rating,Item,User"),
    "one usual name": rearranged("{1},{0},{2}", "movieId,userId,stars"),
    "extra columns": rearranged('x,{0},{1},"a, b",{2},7', "note,user,item,comment,rating,votes"),
    "a source beside the user": rearranged("web,{0},{1},{2},0.5", "source,user,item,rating,weight"),
    "line numbers": rearranged("1,{0},{1},{2}", ",who,what,stars"),
    "a key column": rearranged("1,{0},{1},{2}", "id,userId,movieId,rating"),
    "pandas' line numbers, saved twice": rearranged("1,{0},{1},{2}", "Unnamed: 0,who,what,stars"),
    "line numbers under a hash": rearranged("1,{0},{1},{2}", "#,user,item,rating"),
    "a review's id first": rearranged("9,{0},{1},{2}", "review_id,user_id,business_id,stars"),
    "the value first": rearranged("{2},{0},{1}", "score,user,item"),
    "pandas' numbers for names": "0,1,2\n" + BODY,
    "those after line numbers": rearranged("7,{0},{1},{2}", ",0,1,2"),
    "a shop's export": rearranged(
        "44,{0},17,{1},Big box,{2},9.99", "Till,Customer No,Store,SKU,Text,Qty,Price"
    ),
    "hints in another order": rearranged("{1},{0},{2}", "book,reader,points"),
    "a hint for the column alone": "film,genre,share\n" + BODY,
    "a hint after the value": rearranged("{0},{1},{2},7", "user,item,quantity,amount"),
    "dates before the value": rearranged("{0},{1},2024-03-09,{2}", "who,what,when,points"),
    "iso times": rearranged("{0},{1},{2},2024-03-09T17:30:00Z", HEADER + ",time"),
    "a year before the stars": rearranged("{0},{1},2020,{2}", "user_id,item_id,year,stars"),
    "R's names": '"V1","V2","V3"\n' + BODY,
    "a rule, from psql": rearranged(" {0} | {1} | {2}", " user | item | rating\n------+------+-------"),
    "Markdown": rearranged("| {0} | {1} | {2} |", "| who | what | rating |\n|---|---|---:|"),
    "exponents": CLEAN.replace("2.5", "25E-1").replace(",5", ",+5.000"),
}


@pytest.mark.parametrize("name", SAME_CELLS)
def test_gives_the_clean_cells(name):
    assert cells(write("t.csv", SAME_CELLS[name])) == CELLS


@pytest.mark.parametrize("name", ["clean", "gzip", "utf-16 le"])
def test_standard_input(name):
    content = SAME_CELLS[name]
    assert cells("-", input=content.encode() if isinstance(content, str) else content) == CELLS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (rearranged("x,{2},{1},{0},y", "a,b,c,d,e"), ["--columns", "D,c,b"]),
        (rearranged("x,{2},{1},{0},y", ""), ["--columns", "4,3,2"]),
        (CLEAN.replace(",", "<>"), ["--separator", "<>"]),
        (CLEAN.replace(",", "\t"), ["--separator", "tab"]),
        ("1,2,3\n" + BODY, ["--header"]),
        (rearranged("{1},{0},{2}", HEADER), ["--transpose"]),
    ],
)
def test_options_say_what_cannot_be_told(content, options):
    assert cells(write("t.csv", content), *options) == CELLS


def test_no_header_keeps_a_first_line_of_usual_names():
    assert cells(write("t.csv", "source,target\na,b\n"), "--no-header") == {
        ("source", "target"): 1,
        ("a", "b"): 1,
    }


def test_a_text_id_above_numeric_ids_is_no_header():
    assert cells(write("t.csv", "guest,1,5\n2,1,4\n3,2,1\n")) == {
        ("guest", "1"): 5,
        ("2", "1"): 4,
        ("3", "2"): 1,
    }


@pytest.mark.parametrize(
    "lines",
    [
        ["a,tea", "b,money", "user,item", "c,d"],
        ["source,target,1", "a,b,1"],
        ["ann,Blade Runner 2049", "bob,Toy Story 3"],
    ],
)
def test_data_is_not_taken_for_a_header_or_split_at_spaces(lines):
    assert cells(write("t.csv", "\n".join(lines))) == {tuple(line.split(",")[:2]): 1 for line in lines}


def test_a_size_line_keeps_empty_rows_and_columns():
    path = write("t.txt", "5 4\n0 1 2\n3 0 1.5\n")
    assert cells(path) == {("0", "1"): 2, ("3", "0"): 1.5}
    assert (info(path)["rows"], info(path)["columns"]) == ("5", "4")


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (CLEAN + "cy,tea,\n", 6, "value is empty"),
        (CLEAN + "cy,tea,NaN\n", 6, "not a finite number"),
        (CLEAN + "cy,tea,-inf\n", 6, "not a finite number"),
        (CLEAN + "cy,tea,1e39\n", 6, "too large"),
        (CLEAN + "cy,tea,good\n", 6, "--columns"),
        ("cy,tea,NA\n" + BODY, 1, "not a finite number"),
        ("cy,tea,4x\n" + BODY, 1, "not a number"),
        (CLEAN + "cy,tea,3,5\n", 6, "4 fields"),
        (CLEAN + 'cy,tea,"3,5"\n', 6, "both a point and a comma"),
        ("a\tb\t7\nc\td\t1,200\n", 2, "decimals or thousands"),
        ("a;b;700\nc;d;1.200\ne;f;12.500\n", 2, "decimals or thousands"),
        ("a;b;700\nc;d;1.200,5\n", 2, "--decimal comma"),
        ("a,b,20240309\nc,d,20240310\n", 1, "--columns 1,2,,3"),
        (CLEAN + "cy,tea\n", 6, "2 fields"),
        (CLEAN + ",tea,3\n", 6, "row id is empty"),
        (CLEAN + 'cy,"tea,3\ndi,jam,1\n', 6, "never closed"),
        (CLEAN + 'cy,"t\nea",3\ndi,jam,x\n', 8, "not a number"),
        (CLEAN + "cy," + "x" * 4097 + ",3\n", 6, "4,096 bytes"),
        ("a;b;1,5\nc;d;1.200\n", 2, "thousands"),
        ("user,item,rating,time\na,b,1,01/02/2024\n", 2, "--dates dmy"),
        ("user,item,rating,time\na,b,1,March 9\n", 2, "2024-03-09"),
        ("1,10,1365029107\n2,11,1366576639\n", 1, "--columns 1,2,,3"),
        ("user,item,seen\na,b,1365029107000\n", 2, "Unix times"),
        ("1 3 9 13 23\n2 3 9 14 23\n", 1, "--format baskets"),
        ("p q r\np q\ns\n", 1, "--format baskets"),
        ("user,item\n1,10\nuser,item\n3,10\n", 3, "header comes again"),
        ("user,item\n1,10\nUser,Item\n3,10\n", 3, "header comes again"),
        ("doc1,time\ndoc1,cat\n", 1, "--no-header"),
        ("milk\nbread\n", 1, "--separator"),
        ("user,user_id,item\na,b,c\n", 1, "could be the row id"),
        ("2 2\n0 1 1\n1 1 3\n2 0 1\n", 4, "from 0 to 1"),
        (CLEAN.encode("utf-16-le"), 1, "zero byte"),
        (CLEAN.encode("utf-16")[:-1], 5, "UTF-16"),
        (gzip.compress(CLEAN.encode())[:-6], 6, "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_refusals_name_the_line_and_the_cause(content, line, words):
    message = refusal("info", write("t.csv", content))
    assert message.startswith(f"t.csv: line {line}: ")
    assert words in message


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1.200", "700"], ["--decimal", "comma"], [1200, 700]),
        (["1.200", "7"], ["--decimal", "point"], [1.2, 7]),
        (["1,200.5", "-2'000"], ["--decimal", "point"], [1200.5, -2000]),
        (["1\u202f200,5", "2 000"], ["--decimal", "comma"], [1200.5, 2000]),
        (["1.200", "7.000"], [], [1.2, 7]),
        (["1.200", "7", "0.125"], [], [1.2, 7, 0.125]),
        (["1,200", "7"], [], [1.2, 7]),
    ],
)
@pytest.mark.parametrize("wide", [False, True])
def test_marks_for_decimals_and_thousands(values, options, expected, wide):
    lines = [f"r{at};{'' if wide else 'x;'}{value}\n" for at, value in enumerate(values)]
    path = write("t.csv", ("id;x\n" if wide else "") + "".join(lines))
    found = cells(path, *options, "--format", "dense" if wide else "table")
    assert list(found.values()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("early", "late", "options"),
    [
        ("31.01.2024", "01.02.2024", []),
        ("31/01/2024 23:00", "01/02/2024 01:00", []),
        ("1/31/24 11:00 PM", "2/1/24 12:30 AM", []),
        ("02/01/2024", "01/02/2024", ["--dates", "dmy"]),
        ("01/02/2024", "02/01/2024", ["--dates", "mdy"]),
        ("12/31/99", "1/1/00", []),
    ],
)
def test_the_latest_of_a_repeat_by_any_kind_of_date(early, late, options):
    path = write("t.csv", f"user,item,rating,date\na,b,5,{late}\na,b,1,{early}\n")
    assert cells(path, *options) == {("a", "b"): 5}


def test_dates_in_the_place_of_values_are_times():
    path = write("t.csv", "customer,sku,bought\nann,tea,2024-03-09\nbob,jam,2024-03-01\n")
    sparsum("split", path, "--by", "time", "--fraction", 0.5, "--train", "train", "--test", "test")
    assert cells("test") == {("ann", "tea"): 1}


def test_less_usual_names_above_text_ids_are_a_header():
    assert cells(write("t.csv", "Customer,SKU\nann,tea\n")) == {("ann", "tea"): 1}


def packed(kind):
    write("inner.csv", CLEAN)
    return Path(shutil.make_archive("packed", kind, base_dir="inner.csv")).read_bytes()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: '{"user":"a","item":"b"}\n{"user":"c","item":"d"}\n', "JSON"),
        (lambda: "[\r\n  [1, 2],\r\n  [3, 4]\r\n]", "JSON"),
        (lambda: '<?xml version="1.0"?>\n<graphml a="b">\n', "GraphML"),
        (lambda: "<!doctype html>\n<title>Not found</title>\n", "web page"),
        (lambda: packed("zip"), "zip"),
        (lambda: packed("gztar"), "tar archive"),
        (lambda: bz2.compress(CLEAN.encode()), "bzip2"),
        (lambda: lzma.compress(CLEAN.encode()), "xz"),
    ],
)
def test_other_kinds_of_file_are_named(make, words):
    assert words in refusal("info", write("t", make()))


def test_a_fault_deep_in_a_large_file_has_its_line():
    lines = [f"u{number % 9973},i{number % 1009},3\n" for number in range(300_000)]
    lines[123_456] = lines[250_000] = "u1,i1,oops\n"
    for threads in (1, 4):
        assert "line 123457: " in refusal("info", write("t.csv", "".join(lines)), "--threads", threads)


def test_large_gzip_and_utf16_files_lose_nothing():
    text = "".join(f"é{number},商品{number % 1009}🎬,3\r\n" for number in range(150_000))
    expected = info(write("plain.csv", text))
    assert expected["entries"] == "150000"
    assert info(write("t.csv", text.encode("utf-16"))) == expected
    assert info(write("t.csv.gz", gzip.compress(text.encode(), 1))) == expected


def test_the_limit_on_a_line():
    assert info(write("t.csv", "user,item,rating,note\na,b,1,x\nc,d,2," + "y" * 3_000_000))["entries"] == "2"
    assert "line 6: the line is over the limit of 64 MiB" in refusal(
        "info", write("t.csv", CLEAN + "x" * (65 << 20))
    )


@pytest.mark.parametrize(
    ("path", "words"), [("missing.csv", "No such file"), (".", "folder"), ("/dev/null", "empty")]
)
def test_files_with_nothing_to_read(path, words):
    assert words in refusal("info", path)


def test_excel_case():
    found = info(CASES / "excel.csv")
    assert (found["rows"], found["columns"], found["entries"]) == ("3", "3", "3")
    assert set(cells(CASES / "excel.csv")) == {("a", "b"), ("b", "c"), ("c", "a")}


def test_ids_text_case():
    sparsum("factor", CASES / "ids-text.csv", "--solver", "ccd", "-o", "m")
    assert [row["id"] for row in rows("export", "m", "--of", "users")] == [
        "007",
        "7",
        "7.0",
        "7e0",
        "NA",
        "null",
    ]
    assert [row["id"] for row in rows("export", "m", "--of", "items")] == ["0042", "42", "042"]


@pytest.mark.parametrize(("rule", "value"), [(None, 5), ("last", 5), ("mean", 3.5), ("sum", 7), ("max", 5)])
def test_repeats_case(rule, value):
    options = ["--repeats", rule] if rule else []
    found = info(CASES / "repeats.csv", *options)
    assert (found["entries"], found["repeats"]) == ("3", "2")
    assert cells(CASES / "repeats.csv", *options)["ann", "tea"] == value


def test_repeats_without_times_keep_the_last():
    assert cells(CASES / "repeats.csv", "--columns", "user,item,rating")["ann", "tea"] == 2


def test_repeats_can_be_refused():
    message = refusal("info", CASES / "repeats.csv", "--repeats", "error")
    assert 'line 3: the pair ("ann", "tea") comes twice, first on line 2' in message


ANY_ID = st.text(st.sampled_from('ab0 \t,;|:"#%\n\r=é語\\'), min_size=1, max_size=14)


@settings(
    max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(ANY_ID, ANY_ID), min_size=1, max_size=8), st.sampled_from(",\t;|"))
def test_any_ids_come_back_exactly(shop, pairs, separator):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([("user", "item"), *pairs])
    first = sparsum("predict", shop, write("pairs.csv", text.getvalue())).stdout
    assert [(row["user"], row["item"]) for row in rows("predict", shop, "pairs.csv")] == pairs
    assert sparsum("predict", shop, "-", input=first).stdout == first


def test_a_fault_after_a_quoted_line_end_that_a_chunk_was_cut_in():
    """The chunk after the cut starts inside the quotes, and its faults are none."""
    filler = "".join(f"u{number:05},i{number:05},1\n" for number in range(4000))
    quoted = '"' + "x\n" * 2000 + '",i,1\n'
    path = write("a.csv", "user,item,rating\n" + filler + quoted + 2 * filler + "u,i,many\n")
    message = refusal("info", path, "--threads", 2)
    assert "line 14003" in message
    assert '"many"' in message
