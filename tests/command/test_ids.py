"""Ids that would miss a model's: other spellings of a number, and swapped axes."""

import numpy as np
import pytest
from support import CASES, EXAMPLES, refusal, rows, sparsum, write, write_matrix

ZEROS = CASES / "defaults" / "zero-ids.csv"


def table(name, records):
    return write(
        name, "user,item,rating\n" + "".join(f"{user},{item},{rating}\n" for user, item, rating in records)
    )


@pytest.fixture
def padded():
    """Ratings whose users and items have leading zeros."""
    records = [(f"00{user}", f"00{item}", 1 + user * item % 5) for user in (7, 8, 9) for item in (41, 52, 63)]
    sparsum("factor", table("t.csv", records[:-1]), "--rank", 2, "-o", "m")


def test_the_shared_case():
    sparsum("knn", ZEROS, "-o", "m")
    said = refusal("recommend", "m", "--exclude", CASES / "defaults" / "zero-ids-exclude.txt")
    assert all(words in said for words in ("zero-ids-exclude.txt", "line 1", '"63"', '"0063"', "--exact-ids"))


@pytest.mark.usefixtures("padded")
@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("recommend m --exclude list", 'list: line 2: the column id "63"'),
        ("recommend m --only list", 'list: line 2: the column id "63"'),
        ("recommend m --user 008 --user 7", 'row id "7"'),
        ("recommend m --history items.csv", 'items.csv: line 3: the column id "63"'),
        ("predict m items.csv", 'items.csv: line 3: the column id "63"'),
        ("predict m users.csv", 'users.csv: line 2: the row id "9.0"'),
        ("evaluate m items.csv", 'items.csv: line 3: the column id "63"'),
        ("factor t.csv --test users.csv -o other", 'users.csv: line 2: the row id "9.0"'),
        ("transform topics items.csv", 'items.csv: line 3: the column id "63"'),
    ],
)
def test_every_way_to_give_an_id(command, named):
    write("list", "0041\n63\n")
    table("items.csv", [("009", "0041", 3), ("009", "63", 2)])
    table("users.csv", [("9.0", "0063", 3)])
    sparsum("nmf", "t.csv", "--rank", 1, "-o", "topics")
    assert named in refusal(*command.split())
    sparsum(*command.split(), "--exact-ids")


@pytest.mark.usefixtures("padded")
@pytest.mark.parametrize("source", ["m", "t.csv"])
def test_neighbors_names_the_known_spelling(source):
    assert '"0063"' in refusal("neighbors", source, "--id", 63)


@pytest.mark.parametrize(
    ("known", "given", "equal"),
    [
        ("7", "7.0", True),
        ("7.0", "7", True),
        ("7", "+07.", True),
        ("454876", "4.54876E+5", True),
        ("1200", "12e2", True),
        ("0.50", ".5", True),
        ("0", "-0.0", True),
        ("100.01", "0100.010", True),
        ("012345678901234567890123", "12345678901234567890123", True),
        ("12345678901234567890123", "12345678901234567890124", False),
        ("7", "-7", False),
        ("7", "70", False),
        ("7", "0.7", False),
        ("7", "7e", False),
        ("7", "7.0.0", False),
        ("101", "11", False),
        ("0", ".", False),
        ("a07", "a7", False),
    ],
)
def test_what_is_the_same_number(known, given, equal):
    sparsum("knn", table("t.csv", [(known, "tea", 1), ("bob", "tea", 2)]), "-o", "m")
    done = sparsum("recommend", "m", f"--user={given}", code=int(equal))
    assert (b"same number" in done.stderr) == equal


def test_a_model_that_tells_spellings_apart_takes_any():
    records = [("1", "7", 1), ("1", "007", 2), ("2", "0063", 3)]
    sparsum("knn", table("t.csv", records), "-o", "m")
    assert [row["source"] for row in rows("predict", "m", table("p.csv", [("1", "63", 0)]))] == ["fallback"]
    assert '"01"' in refusal("recommend", "m", "--user", "01")


def test_a_numbered_matrix_has_one_spelling():
    sparsum("factor", CASES / "defaults" / "stripes.mtx", "-o", "m")
    assert '"3"' in refusal("recommend", "m", "--user", "03")


def test_compare_takes_the_ids_of_its_table_as_they_are():
    lines = [f"u{at % 9},{at % 7},{at}\n" for at in range(50)] + ["u1,05,50\n"]
    assert rows("compare", write("t.csv", "user,item,timestamp\n" + "".join(lines)))


def test_swapped_names(films):
    swapped = [EXAMPLES / "ratings.csv", "--transpose"]
    for command in (["predict", films], ["evaluate", films], ["recommend", films, "--history"]):
        assert "swapped" in refusal(*command, *swapped)
        sparsum(*command, *swapped, "--exact-ids")
    assert "swapped" in refusal("predict", films, write("p.csv", "f02,ada\n"))
    assert "swapped" in refusal("recommend", films, "--history", write("h.csv", "f02,zoe,5\n"))


@pytest.mark.parametrize(("users", "items"), [(60, 400), (400, 60), (300, 200)])
def test_swapped_numbers_where_users_and_items_overlap(users, items):
    random = np.random.default_rng(0)
    cells = random.choice(users * items, 5000, replace=False)
    records = [(cell // items + 1, cell % items + 1, cell % 5 + 1) for cell in cells]
    sparsum("knn", table("train.csv", records[500:]), "-o", "m")
    test = table("test.csv", records[:500])
    for command in ("predict", "evaluate"):
        assert "swapped" in refusal(command, "m", test, "--transpose")
        sparsum(command, "m", test)

    new_users = table("new.csv", [(user + users, item, rating) for user, item, rating in records[:500]])
    sparsum("evaluate", "m", new_users)
    sparsum("recommend", "m", "--history", new_users)
    sparsum("recommend", "m", "--history", table("one.csv", [(users + 1, 9000, 3)]))
    sparsum("predict", "m", table("one.csv", [(users + 1, 5, 3)]))
    far_off = table("far.csv", [(user + 9000, item, rating) for user, item, rating in records[:500]])
    assert "swapped" in refusal("recommend", "m", "--history", far_off, "--transpose")


def test_a_transposed_matrix():
    counts = np.random.default_rng(0).poisson(2, (12, 7))
    sparsum("nmf", write_matrix("all.mtx", counts), "--rank", 2, "-o", "m")
    assert "swapped" in refusal("transform", "m", write_matrix("new.mtx", counts[:5].T))
    assert len(rows("transform", "m", write_matrix("square.mtx", counts[:7]))) == 7
