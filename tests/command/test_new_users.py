"""`recommend --history`, `--exclude`, `--only` and `--keep-seen`."""

from pathlib import Path

import numpy as np
import pytest
from support import CASES, EXAMPLES, ROOT, random_ratings, refusal, rows, sparsum, write

FILMS = EXAMPLES / "ratings.csv"


def lists(*arguments):
    found = {}
    for row in rows("recommend", *arguments):
        found.setdefault(row["user"], {})[row["item"]] = float(row["score"])
    return found


def as_newcomers(path, count):
    """The lines of the first users, backwards and under other ids, and one about an unknown item."""
    lines = [line for line in Path(path).read_text().splitlines()[1:] if int(line[1:].split(",")[0]) < count]
    return write("new.csv", "".join(f"n{line}\n" for line in reversed(lines)) + "nu0,unknown,1\n")


@pytest.mark.parametrize("rank_by", [[], ["--rank-by", "rating"]])
@pytest.mark.parametrize(
    "fit",
    [
        "factor --inner 100",
        "factor --lambda 0.1 --inner 100",
        "factor --lambda 0.1 --rank 70 --iterations 100",
        "factor --solver ccd --rank 3 --lambda 0.1 --iterations 300",
        "factor --implicit --rank 8 --inner 100",
        "factor --implicit --rank 8 --inner 100 --weighting bm25",
        "factor --lambda 0.1 --inner 100 --no-bias --weighting tfidf",
        "knn",
        "knn --implicit",
        "knn --classic --of items -k 9",
    ],
)
def test_a_history_gets_what_the_same_user_of_the_model_gets(device, fit, rank_by):
    random_ratings("r.csv", 80, 50, 1200)
    command, *options = fit.split()
    sparsum(command, "r.csv", *options, "--device", device, "-o", "m")
    serving = ["m", "-n", 50, "--device", device] + rank_by * ("implicit" not in fit)
    known, new = lists(*serving), lists(*serving, "--history", as_newcomers("r.csv", 20))
    assert len(new) == 20
    for user, scores in new.items():
        assert scores == pytest.approx(known[user[1:]], abs=0.005)


@pytest.mark.parametrize(
    "options",
    ["--implicit", "--implicit --metric jaccard --shrink 2", "--weighting log", "--classic --min-overlap 3"],
)
def test_new_users_find_their_neighbours_among_the_models(options):
    row, column, value = random_ratings("r.csv", 80, 50, 1200)
    sparsum("knn", "r.csv", "--of", "users", "-k", 80, *options.split(), "-o", "m")
    had, table = np.zeros((2, 80, 50))
    had[row, column], table[row, column] = 1, value
    centred = had * (table - table.sum(1, keepdims=True) / had.sum(1, keepdims=True))
    vectors = centred if "classic" in options else np.log1p(table) if "log" in options else had
    dots, norms = vectors @ vectors.T, np.linalg.norm(vectors, axis=1)
    alike = dots / (
        norms[:, None] ** 2 + norms**2 - dots + 2 if "jaccard" in options else np.outer(norms, norms)
    )
    alike *= (alike > 1e-6) * (had @ had.T >= (3 if "overlap" in options else 1))
    found = lists("m", "-n", 50, "--rank-by", "similarity", "--history", as_newcomers("r.csv", 10))
    for user in range(10):
        sums = alike[user] @ had * (1 - had[user])
        assert found[f"nu{user}"] == pytest.approx(
            {f"i{item}": sums[item] for item in np.flatnonzero(sums)}, rel=1e-5
        )


@pytest.mark.parametrize("name", ["als-ratings", "als-implicit"])
def test_version_1_still_serves_new_users(name):
    model = ROOT / "tests" / "models" / f"{name}.v1.sparsum"
    known, new = (lists(model, "--user", "ada", *more)["ada"] for more in ([], ["--history", FILMS]))
    assert new == pytest.approx(known, abs=0.005)


def test_a_history_stands_alone(films):
    history = write("new.csv", "ada,f20,5\nzoe,f20,5\nyan,other,3\n")
    done = sparsum("recommend", films, "--history", history)
    assert b"has 1 of these user ids too" in done.stderr
    found = lists(films, "--history", history)
    assert found["ada"] == found["zoe"]
    assert {row["source"] for row in rows("recommend", films, "--history", history, "--user", "yan")} == {
        "fallback"
    }
    assert 'no user "bob"' in refusal("recommend", films, "--history", history, "--user", "bob")
    assert "a rating" in refusal("recommend", films, "--history", write("pairs.csv", "zoe,f20\n"))
    for lone in ("zoe,other,5\n", "user,item,rating\n"):
        assert all(
            row["source"] == "fallback"
            for row in rows("recommend", films, "--history", write("lone.csv", lone))
        )
    assert "is an input" in refusal("recommend", films, "--history", history, "-o", history, code=2)
    old = ROOT / "tests" / "models" / "factor-text-ids.v1.sparsum"
    item = rows("export", old)[0]["id"]
    assert "fit it again" in refusal("recommend", old, "--history", write("old.tsv", f"zoe\t{item}\t5\n"))


@pytest.mark.parametrize("fit", ["factor", "factor --implicit", "knn", "knn --of users"])
def test_lists_of_items_only_filter(device, fit):
    command, *options = fit.split()
    sparsum(command, FILMS, *options, "-o", "m")
    serving = ["m", "--user", "ada", "--user", "nobody", "--device", device]
    everything = lists(*serving, "-n", 24, "--keep-seen")
    seen = {line.split(",")[1] for line in FILMS.read_text().splitlines() if line.startswith("ada,")}
    assert seen & set(everything["ada"])
    only, excluded = {f"f{number:02}" for number in range(1, 20)}, {"f02", "f04", "f11"}
    files = ["--only", write("only", "\n".join(only)), "--exclude", write("not", "\n".join(excluded))]
    for count in (3, 24):
        for user, scores in lists(*serving, "-n", count, *files).items():
            wanted = only - excluded - (seen if user == "ada" else set())
            assert (
                list(scores.items())
                == [pair for pair in everything[user].items() if pair[0] in wanted][:count]
            )


def test_the_shop_is_never_padded():
    sparsum("knn", CASES / "shop.csv", "--implicit", "-o", "m")
    found = lists("m", "--exclude", write("not", "jam\nfig\n"))
    assert not {"ann", "bot"} & set(found)
    assert list(found["bob"]) == ["oil", "rye"]
    assert lists("m", "--only", write("none", "")) == {}


@pytest.mark.parametrize(
    "content",
    [
        "f01\nf02",
        "id;movieId;stock\nf03;f01;0\nf04;f02;0\n",
        ",item\n0,f01\n1,f02\n",
        '\ufeffitem\r\n f01 \r\n\r\n"f02"\r\n',
        "f01\nf02\n".encode("utf-16"),
        'f01,,\n"f02",,\n',
        'movieId,title\nf01,"One, Two"\nf02,f03\n',
    ],
)
def test_lists_as_people_save_them(films, content):
    done = sparsum("recommend", films, "--keep-seen", "--only", write("list", content))
    assert b"doesn't know" not in done.stderr
    assert set(lists(films, "--keep-seen", "--only", "list")["ada"]) == {"f01", "f02"}


def test_lists_that_are_something_else(films):
    assert "one file" in refusal("recommend", films, "--exclude", "a", "--exclude", "b", code=2)
    assert (
        b"on 2 of its lines, first on line 2"
        in sparsum("recommend", films, "--exclude", write("list", "f01\nx\ny z\n")).stderr
    )
    for content in ("f01,f02\n", "user,item\nada,f01\n", "f01 f02\n"):
        assert "one item's id a line" in refusal("recommend", films, "--exclude", write("list", content))
