"""Files that are laid out like well-known public ones, and others of each kind."""

import gzip
import re
import shutil
from pathlib import Path

import pytest
from support import CASES, cells, info, refusal, report, rows, sparsum, write

READING = CASES / "reading"


@pytest.mark.parametrize(
    ("file", "modularity"),
    [
        ("links-detailed.txt", 0.472973),
        ("hashtags.txt", 0.357143),
        ("net.sif", 0.357143),
        ("labelled-edges.csv", 0.357143),
        ("biogrid.tab3.txt", 0.357143),
        ("directed.gml", 0.25),
    ],
)
def test_two_triangles(file, modularity):
    assert sorted(row["community"] for row in rows("communities", READING / file)) == list("000111")
    assert report("communities", READING / file)["modularity"] == pytest.approx(modularity, abs=1e-6)


@pytest.mark.parametrize(
    ("file", "options", "shape"),
    [
        ("feature-counts.txt", "--format dense", "4 3 12 yes"),
        ("geo", "", "2 3 3 yes"),
        ("antibodies", "", "2 3 3 yes"),
        ("antibodies", "--features all", "2 4 5 yes"),
        ("fashion.csv", "", "4 3 7 no"),
        ("events.csv", "", "4 3 7 no"),
        ("invoices.csv", "", "3 2 6 yes"),
        ("spmf.dat", "", "4 3 8 no"),
        ("baskets-blank.csv", "--format baskets", "3 3 6 no"),
        ("lead-tab.tsv", "", "2 3 3 no"),
        ("words.csv", "--no-header", "4 4 4 no"),
    ],
)
def test_shapes(file, options, shape):
    found = info(READING / file, *options.split())
    assert [found[key] for key in ("rows", "columns", "entries", "values")] == shape.split()


def test_what_is_refused():
    assert "--no-header" in refusal("info", READING / "words.csv")
    assert "write_weighted_edgelist" in refusal("communities", READING / "weighted.edgelist")
    ragged = write("g", "0 1 {'weight': 6.0}\n1 2 {'weight': 1.0, 'kind': 'x'}\n")
    assert info(ragged, "--columns", "1,2", "--separator", "space")["entries"] == "2"
    assert "--no-header" in refusal("info", write("t.csv", "the,user\ncat,dog\nthe,cat\n"))


PAIRS = {("a", "x"): 1, ("b", "x"): 1, ("b", "y"): 1}


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("#from\tto", "{0}\t{1}"),
        ("# item,user", "{1},{0}"),
        ("#user item", "{0} {1}"),
        ("# item user", "{0} {1}"),
        ("#made by me", "{0},{1}"),
        (
            "event_time,event_type,product_id,category_id,brand,price,user_id",
            "2019-10-01,view,{1},7,acme,9.5,{0}",
        ),
        ("Order ID,Order Date,Customer Name,Product ID,Discount", "7,2019-10-01,{0},{1},0.2"),
        ("user_id:token,item_id:token,list_price", "{0},{1},1"),
        ("user,category,artist,age", "{0},pop,{1},31"),
        ("user,item,release_date,birthday", "{0},{1},1999-01-01,1980-01-01"),
        ("user,item,liked", "{0},{1},True"),
        ("user,item,date,time", "{0},{1},2024-01-01,17:30"),
    ],
)
def test_other_headers(header, line):
    assert cells(write("t", "\n".join([header, *(line.format(*pair) for pair in PAIRS)]))) == PAIRS


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("#tea ann\n#jam bob\noil #tea\n", {("#tea", "ann"): 1, ("#jam", "bob"): 1, ("oil", "#tea"): 1}),
        ("# tags\n#tea,1,2\noil,2,3\n#fig,1,4\n", {("#tea", "1"): 2, ("oil", "2"): 3, ("#fig", "1"): 4}),
        ("#Nodes: 3\n1 2\n2 3\n", {("1", "2"): 1, ("2", "3"): 1}),
        ("sp|P1 sp|P2 0.5\nsp|P1 sp|P3 2\n", {("sp|P1", "sp|P2"): 0.5, ("sp|P1", "sp|P3"): 2}),
        ("a b 2,5\nc d 1,5\n", {("a", "b"): 2.5, ("c", "d"): 1.5}),
        (
            '"1";"The \\"Long\\"; Thaw";"5"\n"2";"12\\"";"4"\n',
            {("1", 'The "Long"; Thaw'): 5, ("2", '12"'): 4},
        ),
        ("wer,was\n" + "".join(f"u{n},i1\n" for n in range(5)), {(f"u{n}", "i1"): 1 for n in range(5)}),
    ],
)
def test_other_dialects(text, wanted):
    assert cells(write("t", text)) == wanted


@pytest.mark.parametrize(
    ("text", "first_offer"),
    [
        ("user,item,dwell,timestamp\na,x,7,1365029107\n", {("a", "x"): 7}),
        ("gene1 gene2 fusion total_score\na x 0 7\n", {("a", "x"): 7}),
        ("user,item,clicks,plays\na,x,7,2\n", {("a", "x"): 7}),
        ("user,item,amount,count\na,x,7,2\n", {("a", "x"): 7}),
        ("a,b,c,d\na,x,7,2\n", {("a", "x"): 7}),
        ("User Name,Item,What Else,Seen On\na,x,7,2024-01-01\n", {("a", "x"): 7}),
        ("user,item,rating,first,last\na,x,7,2024-01-02,2024-01-03\n", {("a", "x"): 7}),
        ("user,rating,foo_id,bar_id\na,7,x,y\n", {("a", "x"): 7}),
        ("1,2014-04-07T10:51:09Z,214,0\n", {("1", "214"): 1}),
        ("a,likes,b\nb,likes,c\nc,likes,a\n", None),
        ("milk,bread,jam\ntea,jam,rye\nmilk,tea,jam\nrye,oil,jam\n", None),
    ],
)
def test_a_refusal_offers_columns_that_read_the_file(text, first_offer):
    offers = re.findall(r"--columns (\S+)", refusal("info", write("t", text)))
    found = [cells("t", "--columns", offer) for offer in offers]
    assert found
    assert first_offer in (None, found[0])


@pytest.mark.parametrize(
    "header", ["Geneid,Length", "peak,chrom,start,end", "id,note,seqnames,start,end,width,strand"]
)
def test_positions_are_no_samples(header):
    line = ",".join({"note": "fine", "strand": "+"}.get(name, "7") for name in header.split(",")[1:])
    path = write("t", f"{header},s1,s2\ng,{line},1,2\nh,{line},3,4\n")
    assert cells(path, "--format", "dense") == {
        ("g", "s1"): 1,
        ("g", "s2"): 2,
        ("h", "s1"): 3,
        ("h", "s2"): 4,
    }


def test_other_lengths_are_columns():
    assert info(write("t", "id,length,width\na,1,2\nb,3,4\n"), "--format", "dense")["columns"] == "2"


def test_a_dense_header_behind_a_hash():
    path = write("t", "# from biom\n#OTU ID\ts1\ts2\no1\t5\t2\no2\t3\t1\n")
    assert cells(path, "--format", "dense")["o2", "s1"] == 3


def test_feature_types():
    folder = READING / "antibodies"
    assert (
        cells(folder)
        == cells(READING / "geo")
        == {
            ("AAAC-1", "ENSG01"): 4,
            ("AAAC-1", "ENSG03"): 1,
            ("AAAG-1", "ENSG02"): 7,
        }
    )
    assert cells(folder, "--features", "antibody capture") == {
        ("AAAC-1", "CD3"): 900,
        ("AAAG-1", "CD3"): 1200,
    }
    assert rows("nmf", folder, "--rank", 1, "--features", "Antibody Capture")[0]["name"] == "CD3_TotalB"
    assert '"Gene Expression", "Antibody Capture"' in refusal("info", folder, "--features", "Peaks")
    assert "10x and h5ad" in refusal("info", READING / "plays.csv", "--features", "all", code=2)
    shutil.copytree(folder, "run")
    write("run/matrix.mtx", Path("run/matrix.mtx").read_text().replace("2 2 7", "2 2 -7"))
    assert "line 6: the value -7" in refusal("nmf", "run", "--rank", 1)


def test_peaks_and_several_samples():
    shutil.copytree(READING / "geo", "run")
    Path("run/GSM100_day0_features.tsv").unlink()
    write("run/GSM100_day0_peaks.bed.gz", gzip.compress(b"# id=x\nchr1\t5\t9\nchr1\t20\t30\nchr2\t5\t9\n"))
    wanted = {("AAAC-1", "chr1:5-9"): 4, ("AAAC-1", "chr2:5-9"): 1, ("AAAG-1", "chr1:20-30"): 7}
    assert cells("run") == wanted
    shutil.copy("run/GSM100_day0_matrix.mtx", "run/GSM099_matrix.mtx")
    assert cells(*refusal("info", "run").partition("as in ")[2].split()) == wanted
    sample = ["run/GSM100_day0_matrix.mtx", "--format", "10x"]
    assert "is an input" in refusal("info", *sample, "-o", "run/GSM100_day0_barcodes.tsv", code=2)


TITLES = {"1": 'The "Long" Thaw', "2": "Tide Tables", "3": "Salt Roads"}


def names_from(path):
    return {row["neighbor"]: row["name"] for row in rows("neighbors", READING / "plays.csv", "--names", path)}


def test_names_among_other_fields():
    assert names_from(READING / "book-names.csv") == TITLES
    assert names_from(READING / "film-titles.csv") == {
        "1": "Tide Tables",
        "2": "The Long Thaw",
        "3": "Salt Roads",
    }
    unquoted = write("n", "1,2003,Up\n2,NULL,Sex, Lies\n3,1994,Heat\n4,1994,Speed\n")
    assert names_from(unquoted) == {"1": "Up", "2": "Sex, Lies", "3": "Heat"}
    log = "InvoiceNo,Customer Name,StockCode,Country,Description\n"
    log += "9,Ann,1,UK,POT\n9,Ann,2,UK,JAR\n2,Bob,1,UK,POT\n"
    assert names_from(write("n", log)) == {"1": "POT", "2": "JAR", "3": ""}


@pytest.mark.parametrize("header", ["song_id,artist_name,title", "id,description,name", "Id,note,Label"])
def test_the_best_field_of_names(header):
    assert names_from(write("n", header + "\n1,Other,Up\n"))["1"] == "Up"


def test_names_whose_ids_miss():
    assert "counts the lines from 0" in refusal(
        "neighbors", READING / "plays.csv", "--names", write("n", ",title\n0,Up\n1,Heat\n")
    )
    assert "--exact-ids" in refusal(
        "neighbors", READING / "plays.csv", "--names", write("n", "1,Up\n02,Heat\n")
    )


def test_a_third_field_is_not_dropped():
    for header in "user,item,interaction", "user,item,follows", "user,item,mark":
        assert cells(write("t", header + "\na,x,01\nb,x,10\n")) == {("a", "x"): 1, ("b", "x"): 10}
    for header, values in ("liked", "Y N"), ("verdict", "like dislike"), ("my_rating", "unrated unrated 4"):
        lines = "".join(f"u{at},x,{value}\n" for at, value in enumerate(values.split()))
        assert "not a number" in refusal("info", write("t", f"user,item,{header}\n{lines}"))


def test_counted_words_are_no_header_of_records():
    words = [*(f"w{at}x" for at in range(30)), "user", "item", "count"]
    assert "--format dense" in refusal("info", write("t", ",".join(words) + "\n" + ",".join("2" * 33) + "\n"))


def test_an_export_with_names_is_a_dense_table():
    sparsum("factor", READING / "plays.csv", "--rank", 2, "-o", "m")
    sparsum("export", "m", "--names", write("n", "1,Up (2009)\n2,Heat (1995)\n"), "-o", "e.csv")
    assert info("e.csv", "--format", "dense")["columns"] == "2"


@pytest.mark.parametrize(
    "text",
    [
        "user,item\nann,1\nbob,2\n",
        "user,item,rating\nann,1,5\nbob,2,4\n",
        "ann,1,5\nbob,1,4\nbob,2,4\n",
        "item,price,weight\n1,2.5,7\n2,1.5,9\n",
    ],
)
def test_a_file_without_names_is_refused(text):
    assert "calls it name or title" in refusal(
        "neighbors", READING / "plays.csv", "--names", write("n", text)
    )


def test_own_csv_reads_back_with_the_same_ids():
    ids = ["@ann", "=bob", "-cy", "'@ann", "'di", "''=x", "-5"]
    write("t.csv", "user,item\n" + "".join(f"u,{name}\n" for name in ids))
    sparsum("neighbors", "t.csv", "-o", "pairs.csv")
    assert "\n'@ann," in Path("pairs.csv").read_text()
    assert {row["id"] for row in rows("communities", "pairs.csv")} == set(ids)
    sparsum("factor", "t.csv", "--implicit", "--rank", 1, "-o", "m")
    sparsum("export", "m", "-o", "factors.csv")
    assert {row for row, _ in cells("factors.csv", "--format", "dense")} == set(ids)
    assert {row["item"] for row in rows("recommend", "m", "--keep-seen", "--only", "factors.csv")} == set(ids)
    for header in "source,target,weight", "user,item,value":
        assert cells(write("other.csv", header + "\n'@ann,'=bob,1\n")) == {("'@ann", "'=bob"): 1}


def test_a_split_keeps_every_digit():
    def parts(path, *options):
        sparsum("split", path, "--train", "a.csv", "--test", "b.csv", "--fraction", 0.4, *options)
        return sorted(line for name in "ab" for line in Path(f"{name}.csv").read_text().splitlines()[1:])

    fine = CASES / "defaults" / "fine-values.csv"
    assert parts(fine) == sorted(fine.read_text().splitlines()[1:])
    local = write("t", "a;x;-0,1234567891;2024-01-01\nb;x;16.777.217;2024-01-02\n")
    assert parts(local, "--decimal", "comma") == ["a,x,-0.1234567891,1704067200", "b,x,16777217,1704153600"]
    dated = write("t", "a,x,2020-01-02T03:04:05.123456789Z\nb,x,2020-01-02 03:04:05.999999999\n")
    assert parts(dated, "--by", "random") == ["a,x,1577934245.123456789", "b,x,1577934245.999999999"]
    skew = write(
        "m", "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 16777217\n3 1 -1e-30\n"
    )
    assert parts(skew) == ["1,2,-16777217", "1,3,1e-30", "2,1,16777217", "3,1,-1e-30"]
    dense = write("d", "id,x,y\na,0.1234567891,True\n")
    assert parts(dense, "--format", "dense") == ["a,x,0.1234567891", "a,y,1"]
