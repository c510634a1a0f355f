"""predict, recommend and export, against the arrays in the model's file."""

import csv

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, EXAMPLES, model_ids, random_ratings, refusal, report, rows, sparsum, write


def exact_scores(arrays):
    products = arrays["row_factors"].astype(float) @ arrays["column_factors"].astype(float).T
    return products + arrays["scale"][0] + arrays["row_biases"][:, None] + arrays["column_biases"]


@pytest.mark.parametrize("rank_by", [[], ["--rank-by", "rating"]])
def test_recommendations_are_the_best_unseen_items(device, rank_by):
    row, column, value = random_ratings("t.csv", 150, 400, 9000)
    sparsum("factor", "t.csv", "--rank", 20, "--device", device, "-o", "m")
    arrays = load_file("m")
    users, items = (
        {name: at for at, name in enumerate(model_ids(arrays, axis))} for axis in ("row", "column")
    )
    scores = exact_scores(arrays)
    if not rank_by:
        scores = np.log1p(arrays["column_entries"]) + (scores - value.mean()) / np.ptp(value)
    scores[[users[f"u{r}"] for r in row], [items[f"i{c}"] for c in column]] = -np.inf
    found = rows("recommend", "m", "-n", 7, *rank_by, "--device", device)
    assert list(found[0]) == ["user", "rank", "item", "score", "source"]
    assert [(line["user"], line["rank"]) for line in found] == [
        (user, str(rank)) for user in users for rank in range(1, 8)
    ]
    printed = [float(line["score"]) for line in found]
    np.testing.assert_allclose(
        printed, [scores[users[line["user"]], items[line["item"]]] for line in found], rtol=1e-5
    )
    np.testing.assert_allclose(printed, -np.sort(-scores)[:, :7].ravel(), rtol=1e-5)
    assert len({(line["user"], line["item"]) for line in found}) == len(found)


def test_shop_case(device, shop):
    found = rows("recommend", shop, "--device", device)
    lists = {user: {line["item"] for line in found if line["user"] == user} for user in ("bot", "ann", "bob")}
    assert lists == {"bot": set(), "ann": {"fig"}, "bob": {"jam", "oil", "rye", "fig"}}
    assert (
        sparsum("recommend", shop, "--user", "bot", "--device", device).stdout
        == b"user\trank\titem\tscore\tsource\n"
    )


def test_an_unknown_user_gets_popular_items(device, shop):
    found = rows(
        "recommend", shop, "-n", 4, "--user", "tea", "--user", "ann", "--user", "tea", "--device", device
    )
    popular = [
        ("tea", item, count, "fallback")
        for item, count in (("tea", "5"), ("jam", "4"), ("oil", "3"), ("rye", "3"))
    ]
    assert [(line["user"], line["item"], line["score"], line["source"]) for line in found[:4]] == popular
    assert found[4:] == [
        line for line in rows("recommend", shop, "--device", device) if line["user"] == "ann"
    ]


def test_predictions_keep_order_and_repeats(device, films):
    pairs = write(
        "p.csv", "note,item,user\nx,f02,ben\n,f01,ada\nx,f02,ben,extra\n,f02,new\n,new,ada\n,new,new\n"
    )
    found = rows("predict", films, pairs, "--device", device)
    assert list(found[0]) == ["user", "item", "prediction", "source"]
    assert [line["user"] for line in found] == ["ben", "ada", "ben", "new", "ada", "new"]
    assert [line["source"] for line in found] == ["model"] * 3 + ["fallback"] * 3
    arrays = load_file(films)
    scores, mean, f02 = exact_scores(arrays), arrays["scale"][0], model_ids(arrays, "column").index("f02")
    expected = [
        scores[1, f02],
        scores[0, 0],
        scores[1, f02],
        mean + arrays["column_biases"][f02],
        mean + arrays["row_biases"][0],
        mean,
    ]
    assert [float(line["prediction"]) for line in found] == pytest.approx(np.clip(expected, 1, 5), rel=1e-6)


@pytest.mark.parametrize("options", [[], ["--no-bias"]])
def test_only_a_model_with_biases_clips(options):
    table = write("t.csv", "a,x,1\na,y,3\nb,x,3\nc,x,1\nc,y,3\nd,x,2\nd,y,5\ne,x,5\n")
    sparsum("factor", table, "--solver", "ccd", "--rank", 1, "--lambda", 0, *options, "-o", "m")
    scores = exact_scores(load_file("m"))
    found = rows(
        "predict", "m", write("p.csv", "".join(f"{user},{item}\n" for user in "abcde" for item in "xy"))
    )
    assert scores.max() > 5 or scores.min() < 1
    expected = scores if options else np.clip(scores, 1, 5)
    assert [float(line["prediction"]) for line in found] == pytest.approx(expected.ravel(), rel=1e-6)


def test_no_pairs_give_a_header(films):
    assert (
        sparsum("predict", films, write("p.csv", "user,item\n")).stdout == b"user\titem\tprediction\tsource\n"
    )


@pytest.mark.parametrize(
    ("word", "axis"), [("users", "row"), ("rows", "row"), ("items", "column"), ("columns", "column")]
)
def test_export_is_exact(films, word, axis):
    arrays = load_file(films)
    found = rows("export", films, "--of", word)
    assert list(found[0]) == ["id", "factor_1", "factor_2", "factor_3"]
    assert [line["id"] for line in found] == model_ids(arrays, axis)
    assert np.array_equal(
        np.array([list(line.values())[1:] for line in found], np.float32), arrays[f"{axis}_factors"]
    )


def test_the_report_says_where_it_ran(device, films):
    for command in (["recommend", films], ["predict", films, EXAMPLES / "pairs.csv"]):
        found = report(*command, "--device", device)
        assert found["device"].startswith(device)
        assert (found["rows"], found["columns"]) == (40, 24)


TITLES = {
    row["film"]: row["title"] for row in csv.DictReader((EXAMPLES / "films.csv").read_text().splitlines())
}


@pytest.mark.parametrize(
    "form", ["{0}::{1}::Drama|War\n", "{0}\t{1}\r\n", "{0} {1}\n", '{0};"{1}";1\n', "{0}|{1}\n"]
)
def test_names_in_any_separator(films, form):
    path = write("names.txt", "".join(form.format(*pair) for pair in TITLES.items()))
    assert {
        line["id"]: line["name"] for line in rows("export", films, "--of", "items", "--names", path)
    } == TITLES


def test_names_come_last_and_may_be_missing(films):
    found = rows("predict", films, "-", "--names", EXAMPLES / "films.csv", input=b"ada,f08\nada,f99\n")
    assert [list(line.items())[-1] for line in found] == [("name", "Two Tickets, One Umbrella"), ("name", "")]


def test_a_name_a_line_for_a_numbered_matrix():
    sparsum("factor", CASES / "empty-lines.mtx", "-o", "m")
    names = ["2 Fast", "Smith, John", "", '"Heroes" (1977)']
    assert [
        line["name"] for line in rows("export", "m", "--names", write("n", "\n".join(names) + "\n"))
    ] == names
    assert [line["name"] for line in rows("export", "m", "--names", write("n", "4,d\n1,a\n2,b\n"))] == [
        "a",
        "b",
        "",
        "d",
    ]
    assert "one name a line for each of the 4 columns" in refusal(
        "export", "m", "--names", write("n", "term\na\nb\nc\nd\n")
    )


@pytest.mark.parametrize("form", [",id,title\n0,2,two\n1,1,one\n", "title,id\none,1\ntwo,2\n"])
def test_names_after_line_numbers_or_before_ids(form):
    sparsum("factor", write("t.csv", "ann,1,5\nbob,2,3\n"), "-o", "m")
    assert [line["name"] for line in rows("export", "m", "--names", write("n", form))] == ["one", "two"]


def test_names_follow_the_model_and_not_the_pairs():
    sparsum("factor", CASES / "empty-lines.mtx", "-o", "m")
    names = write("n", "12 Monkeys\n2 Fast 2 Furious\n3 Idiots\n1 Night\n")
    found = rows("predict", "m", "-", "--names", names, input=b"1,3\n1,zzz\n")
    assert [line["name"] for line in found] == ["3 Idiots", ""]


def test_names_that_cannot_apply(films):
    assert "no line has the id" in refusal("recommend", films, "--names", write("n.csv", "1,Up\n2,Down\n"))
    assert "lists none" in refusal(
        "export", films, "--of", "users", "--names", EXAMPLES / "films.csv", code=2
    )
