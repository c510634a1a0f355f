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
    ("header", "kept"),
    [("user,item,rating,helpful", 2), ("user,item,rating,day", 5), ("V1,V2,V3,V4", 5)],
)
def test_an_extra_number_is_no_time(header, kept):
    assert cells(write("t.csv", header + "\na,x,5,9\na,x,2,1\n")) == {("a", "x"): kept}


@pytest.mark.parametrize(("name", "value"), [("year", 1), ("sessionid", 1), ("paid", 7), ("n", 7)])
def test_a_year_or_an_id_is_no_value(name, value):
    assert cells(write("t.csv", f"a,b,{name}\nu,x,7\n")) == {("u", "x"): value}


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
        ("wer,wen\nann,bob\nbob,cy\n", "if line 1 is one, say --header"),
        ("0,1,2\n11,21,4\n12,22,3\n", "if line 1 is one, say --header"),
        ("# python,ann\n# rust,bob\nfoo,cy\n", "comments or empty lines up to line 2"),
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
        ("1 -> 2\n2 -> 3\n", "table", "--separator '->'", ["--separator=->"]),
        (",tea,jam\nann,1,2\nbob,4,5\n", "table", "--format dense", ["--columns", "1,2,3"]),
        ("#python,ann\n#rust,bob\nfoo,cy\n", "table", "line 1: this could be a comment", ["--no-header"]),
        ("sp|P1 sp|P2\nsp|P1\n", "baskets", "at bars or at spaces", ["--separator", "space"]),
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


@pytest.mark.parametrize(
    "top", ["Sales,,\n,2020,2021", "Sales\nname,2020,2021", "Sum of n,Column Labels,\nRow Labels,2020,2021"]
)
def test_a_title_above_years(top):
    found = cells(write("t.csv", top + "\nx,1,2\n"), "--format", "dense")
    assert found == {("x", "2020"): 1, ("x", "2021"): 2}


def test_a_title_above_two_categories():
    file = write("t.csv", "Survey,\ncolour,size\nred,S\nred,L\n")
    assert rows("concepts", file, "--format", "categories")[0]["intent"] == "colour=red"


@pytest.mark.parametrize(
    "text",
    [
        "item,year,title\nf02,1999,Air\n",
        "id,item,film_name\nf01,f02,Air\n",
        "film,year,film title\nf02,1999,Air\n",
        "id,category_id,name\nf02,f01,Air\nf03,f01,\n",
        "id,anime_id,name\nf01,f02,Air\nf02,f01,\n",
        "artist_id,track_name,artist_name\nf02,Help,Air\n",
        "product_id,category_name,product_name\nf02,Toys,Air\n",
    ],
)
def test_names_follow_their_header(text):
    found = rows("neighbors", EXAMPLES / "ratings.csv", "-k", 99, "--names", write("n.csv", text))
    assert {(row["neighbor"], row["name"]) for row in found if row["name"]} == {("f02", "Air")}


@pytest.mark.parametrize("text", ['"","x"\n"1","f02"\n', ",0\n0,f02\n", "id,film\nf02,Air\n"])
def test_a_list_of_items_after_line_numbers(films, text):
    assert {row["item"] for row in rows("recommend", films, "--only", write("o.csv", text))} == {"f02"}


def test_a_list_of_items_with_two_ids_is_refused(films):
    listed = write("o.csv", "id,category_id,name\nf02,f01,Air\n")
    assert "name the items' field item" in refusal("recommend", films, "--only", listed)


def test_a_date_before_the_ids_is_the_time():
    file = write("t.csv", "t_dat,customer,article,n\n2024-03-02,a,x,1\n2024-03-01,a,x,2\n")
    assert cells(file, "--repeats", "last") == {("a", "x"): 1}


def test_contacts_after_their_time_are_not_read_by_position():
    file = write("t.csv", "t,i,j\n20,1,2\n40,2,3\n")
    assert "--columns i,j,,t " in refusal("info", file)
    assert cells(file, "--columns", "i,j,,t") == {("1", "2"): 1, ("2", "3"): 1}
    assert cells(write("t.csv", "u,v,w\n20,1,2\n")) == {("20", "1"): 2}


@pytest.mark.parametrize("first", ["964982703.25", "0"])
def test_unix_times_with_a_fraction_or_a_zero_are_no_values(first):
    file = write("t.csv", f"1,1,{first}\n1,2,964982800\n2,1,964982900\n")
    assert "looks like Unix times" in refusal("info", file)


def test_advice_keeps_the_time():
    assert "--columns user,item,,time " in refusal(
        "info", write("t.csv", "user,item,score,time\na,x,fun,5\n")
    )


def test_a_flag_rivals_an_unknown_number():
    file = write("t.csv", "user,item,position,clicked\na,x,3,True\n")
    assert "could be the value" in refusal("info", file)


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


@pytest.mark.parametrize(
    "text",
    [
        "customer_id,product_id,source\na,x,web\nb,x,app\n",
        "Row,Customer,Product,Quantity\n1,a,x,1\n2,b,x,1\n",
        "source,target,customer_id\na,x,7\nb,x,8\n",
        "source,target,weight,count\na,x,1,7\nb,x,1,8\n",
        "source,customer,amount\na,x,1\nb,x,1\n",
        "source,target,key\na,x,0\nb,x,0\n",
        "user,item,Year,Rating (1-5)\na,x,2009,1\nb,x,2009,1\n",
        "user,item,when\na,x,1365029107000\nb,x,1365029108000\n",
        "user,item,day\na,x,7\nb,x,8\n",
        "user,item,visitorid\na,x,7\nb,x,8\n",
        "Movie Title,User Name,Stars\nx,a,1\nx,b,1\n",
        "Film,Viewer,Stars\nx,a,1\nx,b,1\n",
        '"user" "item" "rating"\n"7" "a" "x" 1\n"2" "b" "x" 1\n',
        "ISBN,Book-Title,reader,rating\nx,Emma,a,1\nx,Emma,b,1\n",
        "customer,country,product_name,sku\na,1,Tea,x\nb,1,Tea,x\n",
        "sample,analyte,value,units\na,x,1,kg\nb,x,1,kg\n",
    ],
)
def test_each_role_finds_its_field(text):
    assert cells(write("t.csv", text)) == PAIRS


@pytest.mark.parametrize(
    ("text", "words", "way_out"),
    [
        (
            "customer,product,quantity,weight\na,x,1,0.5\nb,x,1,2\n",
            'both "quantity" and "weight"',
            "--columns 1,2,3",
        ),
        (
            "user,item,age,my_rating\na,x,31,1\nb,x,40,1\n",
            '"my_rating" could be the value',
            "--columns 1,2,4",
        ),
        ("user,item,rating,date\na,x,1,25122023\nb,x,1,5012024\n", "year last", "--dates ymd"),
    ],
)
def test_what_could_mean_two_things_is_refused(text, words, way_out):
    assert words in refusal("info", write("t.csv", text))
    assert cells("t.csv", *way_out.split()) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "user item rating\n1 Toy Story 4\n2 Top Gun 3\n",
        'user,item,rating\n"1",x,4,5\n',
        '"user";"item";"rating"\n"1";"5";"3";"99"\n"1";"6";"4";"99"\n',
    ],
)
def test_one_field_too_many_is_not_always_a_line_number(text):
    assert "4 fields where 3 are expected" in refusal("info", write("t.csv", text))


@pytest.mark.parametrize("mark", "/-.")
def test_a_short_year_that_comes_first(mark):
    text = "user,item,rating,date\na,x,1,24/03/09\na,x,2,24/12/25\na,x,3,23/12/30\n".replace("/", mark)
    assert "--dates ymd" in refusal("info", write("t.csv", text))
    assert cells("t.csv", "--dates", "ymd") == {("a", "x"): 2}
    assert cells("t.csv", "--dates", "dmy") == {("a", "x"): 3}


@pytest.mark.parametrize(
    ("later", "earlier", "options"),
    [
        ("13/01/24", "30/12/23", []),
        ("01.01.24", "01.02.23", []),
        ("24-Mar-09", "23-Mar-10", ["--dates", "ymd"]),
        ("5012024", "25122023", ["--dates", "dmy"]),
        ("02012024", "01022024", ["--dates", "mdy"]),
    ],
)
def test_the_order_of_short_dates(later, earlier, options):
    file = write("t.csv", f"user,item,rating,date\na,x,1,{later}\na,x,2,{earlier}\n")
    assert cells(file, *options) == {("a", "x"): 1}


def test_a_statistic_called_t_is_no_time():
    assert cells(write("t.csv", "gene,sample,t\na,x,1.5\n")) == {("a", "x"): 1.5}


@pytest.mark.parametrize("corner", ["", "name"])
def test_a_cross_table_is_sent_to_its_format(corner):
    file = write("t.csv", corner + ",tea,jam,egg\na,x,,x\nb,,x,\n")
    assert "--format dense" in refusal("concepts", file)
    assert cells(file, "--format", "dense") == {("a", "tea"): 1, ("a", "egg"): 1, ("b", "jam"): 1}


def test_baskets_between_bars():
    assert info(write("t.csv", "bread|butter\nbread|jam\n"), "--format", "baskets")["columns"] == "3"


def test_an_adjacency_matrix_with_other_names_on_its_sides():
    file = write("t.csv", '"","V1","V2"\n"1",0,1\n"2",1,0\n')
    assert b"the same names" in sparsum("communities", file, "--format", "dense").stderr


def test_a_result_is_not_written_under_another_formats_name():
    assert "FILE.csv" in refusal("neighbors", EXAMPLES / "ratings.csv", "-o", "z.xlsx", code=2)


@pytest.mark.parametrize(
    ("name", "product"), [("quantity", 35), ("plays", 35), ("rating", 21), ("score", 21)]
)
def test_counts_add_up_for_every_command_and_in_the_parts_of_a_split(name, product):
    file = write("t.csv", f"user,item,{name},time\na,x,2,1\na,x,3,2\na,y,7,3\nb,y,1,4\n")
    sparsum("split", file, "--train", "train.csv", "--test", "test.csv", "--fraction", 0.25)
    for table in file, "train.csv":
        assert float(rows("neighbors", table, "--metric", "dot", "--id", "x")[0]["similarity"]) == product


def test_repeated_edges_add_up_before_the_larger_direction_is_taken():
    file = write("t.csv", "source,target,weight\na,hub,2\na,hub,3\nhub,a,4\nhub,b,7\n")
    found = rows("neighbors", file, "--undirected", "--metric", "dot", "--id", "a")
    assert [(row["neighbor"], float(row["similarity"])) for row in found] == [("b", 35)]


@pytest.mark.parametrize("text", ["name,a,sample_id\n7,1.5,31\n8,2.5,32\n", "a,customer_id\n1.5,7\n2.5,8\n"])
def test_numeric_ids_are_no_cells_of_a_dense_table(text):
    assert cells(write("t.csv", text), "--format", "dense") == {("7", "a"): 1.5, ("8", "a"): 2.5}


@pytest.mark.parametrize(
    ("name", "numbers"), [("PPID", (3, 4, 5)), ("Face ID", (0, 1, 1)), ("cell_number", (3, 4, 5))]
)
def test_a_column_that_only_ends_like_an_id_stays(name, numbers):
    file = write("t.csv", f"cell,CD3E,{name}\n" + "".join(f"c{at},2,{n}\n" for at, n in enumerate(numbers)))
    assert cells(file, "--format", "dense")["c2", name] == numbers[2]


@pytest.mark.parametrize("mark", ",|;")
def test_joined_lists_are_not_taken_for_items(mark):
    file = write("t.csv", f'order_id,items\n1,"tea{mark}jam"\n2,"tea{mark}jam{mark}rye"\n3,tea\n')
    assert "looks like a list of several" in refusal("rules", file)
    assert len(rows("concepts", file, "--exact-ids", "--min-support", 1, "--min-size", 1)) == 3


def test_fit_recommends_no_users_unless_that_is_meant():
    file = write("t.csv", "title,username\nUp,ada\nUp,bob\nDune,ada\n")
    assert "the columns are users" in refusal("fit", file, "-o", "m")
    for option, first in ("--transpose", "bob"), ("--exact-ids", "Dune"), ("--columns=1,2", "Dune"):
        sparsum("fit", file, option, "-o", "m")
        assert [row["user"] for row in rows("recommend", "m")] == [first]


def test_fit_recommends_authors():
    sparsum("fit", write("t.csv", "paper,author\np,ada\np,bob\nq,ada\n"), "-o", "m")
    assert [(row["user"], row["item"]) for row in rows("recommend", "m")] == [("q", "bob")]


def test_fit_refuses_many_placeholders_among_its_dates():
    lines = [f"u{at % 9},i{at % 7},{'9999-12-31' if at % 10 == 0 else '2024-03-09'}\n" for at in range(50)]
    file = write("t.csv", "user,item,date\n" + "".join(lines))
    assert "about 10% of the times" in refusal("fit", file, "-o", "m")
    sparsum("fit", file, "--columns", "user,item", "-o", "m")


@pytest.mark.parametrize("job", ["split --train a --test b", "compare", "compare --by random", "update -o n"])
@pytest.mark.parametrize(("share", "second"), [(10, 1), (60, 1), (10, 1000)])
def test_placeholders_are_not_the_latest_records(job, share, second):
    def log(name, placeholders):
        times = [253402214400 if 1 <= at <= placeholders else 1700000000 + 9999 * at for at in range(100)]
        lines = [f"u{at % 11},i{at % 13},{time * second}\n" for at, time in enumerate(times)]
        return write(name, "user,item,timestamp\n" + "".join(lines))

    few, many = log("few.csv", 1), log("many.csv", share)
    command = job.split()
    if job.startswith("update"):
        sparsum("fit", few, "--method", "trending", "-o", "m")
        command.append("m")
    assert f"many.csv: line 3: about {share}% of the times" in refusal(*command, many)
    sparsum(*command, few)


def test_a_gap_among_measurements_is_not_clustered_as_0():
    lines = [f"s{at},{50.5 + at % 3},{'NA' if at == 4 else 40.25 + at}\n" for at in range(30)]
    file = write("t.csv", "id,a,b\n" + "".join(lines))
    assert "measurements are missing" in refusal("cluster", file, "--format", "dense")
    assert len(rows("cluster", file, "--format", "dense", "--weighting", "none")) == 30


def test_mail_addresses_are_not_shown_as_items():
    file = write(
        "t.csv", "video_id,device_id\n" + "".join(f"v{at % 9},p{at % 7}@mail.example\n" for at in range(50))
    )
    assert "columns are users" in refusal("explore", file, "-o", "page.html", code=2)


def test_a_records_uuid_is_not_its_item():
    assert cells(write("t.csv", "user_id,page,uuid\na,x,af1c-b2d4\nb,x,c7e2-d0f9\n")) == PAIRS
