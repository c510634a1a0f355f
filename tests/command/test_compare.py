"""`split` and `compare`."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import (
    CASES,
    EXAMPLES,
    REAL_DATA,
    cells,
    parse,
    random_ratings,
    refusal,
    report,
    rows,
    sparsum,
    write,
)

INTERVALS = ["ndcg_low", "ndcg_high", "rmse_low", "rmse_high"]


def split(path, *options, ending="tsv"):
    sparsum("split", path, "--train", f"a.{ending}", "--test", f"b.{ending}", *options)
    separator = "," if ending == "csv" else "\t"
    return [
        [tuple(row.values()) for row in parse(Path(f"{name}.{ending}").read_bytes(), separator)]
        for name in "ab"
    ]


def timed_ratings():
    random = np.random.default_rng(0)
    row, column, value = random_ratings("r.csv", 90, 40, 1500)
    times = random.permutation(len(row)) * 1000.125 - 5e5 + 3e4 * column
    records = [
        (f"u{r}", f"i{c}", f"{v:g}", f"{t:.15g}")
        for r, c, v, t in zip(row, column, value, times, strict=True)
    ]
    write("t.csv", "user,item,rating,timestamp\n" + "".join(",".join(record) + "\n" for record in records))
    return records


@pytest.mark.parametrize("fraction", [0.2, 0.013, 0.9])
@pytest.mark.parametrize("by", [[], ["--by", "random"]])
def test_each_record_goes_to_one_part_in_its_order(by, fraction):
    records = timed_ratings()
    train, test = split("t.csv", "--fraction", fraction, *by)
    assert abs(len(test) - fraction * len(records)) <= 0.5
    chosen = set(test)
    assert test == [record for record in records if record in chosen]
    assert train == [record for record in records if record not in chosen]
    assert (max(float(record[3]) for record in train) < min(float(record[3]) for record in test)) == (not by)


def test_what_belongs_together_stays_together():
    path = write("clicks.csv", "".join(f"u{at % 50},i{at % 7}\n" for at in range(1000)))
    train, test = split(path)
    assert not set(train) & set(test)
    assert abs(len(test) - 200) <= 2
    assert split(path) == [train, test] != split(path, "--seed", 1)
    days = write(
        "days.csv", "user,item,date\n" + "".join(f"u{at},i,2024-03-0{1 + at // 4}\n" for at in range(12))
    )
    for fraction, count in ((0.01, 4), (0.4, 4), (0.6, 8), (0.99, 8)):
        assert len(split(days, "--fraction", fraction)[1]) == count
    assert split(days)[1][0] == ("u8", "i", "1709424000")


@pytest.mark.parametrize("ending", ["csv", "tsv"])
def test_the_parts_are_input_again(ending):
    ids = [
        "=1+1",
        "-x",
        " padded ",
        'say "hi"',
        "a,b",
        "a;b",
        "a::b",
        "two\nlines",
        "007",
        "#7",
        "tab\tbed",
        "é",
    ]
    with Path("odd.csv").open("w", newline="") as file:
        lines = [[user, item, len(user)] for user in ids for item in ids[::3]]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([["user", "item", "rating"], *lines])
    split("odd.csv", "--fraction", "50%", ending=ending)
    assert cells(f"a.{ending}") | cells(f"b.{ending}") == {(user, item): value for user, item, value in lines}


def test_splits_that_cannot_be_made():
    parts = ["--train", "a", "--test", "b"]
    assert "no times" in refusal("split", CASES / "shop.csv", *parts, "--by", "time")
    assert "same time" in refusal("split", write("one.csv", "a,b,1,5\nc,d,1,5\n"), *parts)
    assert "two different pairs" in refusal("split", write("one.csv", "a,b\na,b\n"), *parts)
    assert "above 0" in refusal("split", "one.csv", *parts, "--fraction", 1, code=2)
    assert "both files" in refusal("split", "one.csv", "--train", "a", code=2)
    assert "same file" in refusal("split", "one.csv", "--train", "a", "--test", "./a", code=2)
    assert "is an input" in refusal("split", "one.csv", "--train", "one.csv", "--test", "b", code=2)
    assert not Path("a").exists()


def test_compare_is_split_fit_and_evaluate(device):
    timed_ratings()
    done = sparsum("compare", "t.csv", "-n", 5, "--device", device, "--report", "report.json")
    table = {row.pop("model"): row for row in parse(done.stdout)}
    for row in table.values():
        for name in INTERVALS:
            del row[name]
    train, test = split("t.csv")
    fits = {"als": "factor", "ccd": "factor --solver ccd", "knn": "knn"}
    fits |= {"als-implicit": "factor --implicit", "knn-implicit": "knn --implicit", "fit": "fit -n 5"}
    assert list(table) == [*fits, "biases", "popularity", "recent-popularity"]
    for name, fit in fits.items():
        sparsum(*fit.split(), "a.tsv", "--device", device, "-o", "m")
        own, *baselines = rows("evaluate", "m", "b.tsv", "-n", 5, "--device", device)
        assert table[name] | {"model": own["model"]} == own
        assert table["popularity"] | {"model": "popularity"} == baselines[1]

    order = list(dict.fromkeys(record[1] for record in train))
    counts = Counter(record[1] for record in sorted(train, key=lambda record: float(record[3]))[-120:])
    recent = sorted(counts, key=lambda item: (-counts[item], order.index(item)))
    had, wanted = ({record[:2] for record in part} for part in (train, test))
    users = {user for user, _ in wanted}
    hits = sum(
        (user, item) in wanted
        for user in users
        for item in [own for own in recent if (user, own) not in had][:5]
    )
    assert float(table["recent-popularity"]["precision"]) == pytest.approx(hits / 5 / len(users))
    told = json.loads(Path("report.json").read_text())
    assert (told["test_users"], told["unknown_users"]) == (len(users), len(users - {user for user, _ in had}))
    best = max(table, key=lambda name: float(table[name]["ndcg"] or 0))
    assert best in told["verdict"].partition("(")[0].split()


def test_intervals_are_those_of_a_bootstrap_over_users():
    random_ratings("r.csv", 400, 60, 6000)
    table = {row["model"]: row for row in rows("compare", "r.csv")}
    assert list(table["ccd"])[-4:] == INTERVALS
    assert (table["popularity"]["rmse_low"], table["biases"]["ndcg_high"]) == ("", "")
    _, test = split("r.csv")
    sparsum("factor", "a.tsv", "--solver", "ccd", "-o", "m")
    users = {user: at for at, user in enumerate(dict.fromkeys(record[0] for record in test))}
    owners, wanted = [users[record[0]] for record in test], {record[:2] for record in test}
    misses = [
        float(row["prediction"]) - float(record[2])
        for row, record in zip(rows("predict", "m", "b.tsv"), test, strict=True)
    ]
    squares, counts, gains = np.bincount(owners, np.square(misses)), np.bincount(owners), np.zeros(len(users))
    for row in rows("recommend", "m"):
        if (row["user"], row["item"]) in wanted:
            gains[users[row["user"]]] += 1 / np.log2(int(row["rank"]) + 1)
    gains /= np.cumsum(1 / np.log2(np.arange(10) + 2))[np.minimum(counts, 10) - 1]
    drawn = np.random.default_rng(0).integers(len(users), size=(5000, len(users)))
    resampled = {"ndcg": gains[drawn].mean(1), "rmse": np.sqrt(squares[drawn].sum(1) / counts[drawn].sum(1))}
    for name, values in resampled.items():
        found = [float(table["ccd"][f"{name}_{end}"]) for end in ("low", "high")]
        assert found == pytest.approx(np.percentile(values, [2.5, 97.5]), abs=0.3 * values.std())
    assert rows("compare", "r.csv", "--threads", 1) == list(table.values())


def test_no_winner_is_named_within_noise():
    random = np.random.default_rng(1)
    lines = [f"u{user},i{item}\n" for user in range(300) for item in random.choice(50, 8, replace=False)]
    told = report("compare", write("clicks.csv", "".join(lines)))
    assert told["winner"] is None
    assert "within noise" in told["verdict"]
    assert "best" not in told["verdict"]


@pytest.mark.parametrize(("users", "winner"), [(30, "recent-popularity"), (3, None)])
def test_a_winner_needs_enough_users(users, winner):
    """The test's users all turn to an item that only the latest training records have."""
    random = np.random.default_rng(2)
    lines = [f"u{user},i{item},0\n" for user in range(200) for item in random.choice(40, 5, replace=False)]
    lines += [f"w{user},rare{user},1\n" for user in range(100)]
    lines += [f"v{user},hit,1\n" for user in range(20)] + [f"u{user},hit,2\n" for user in range(users)]
    path = write("t.csv", "user,item,timestamp\n" + "".join(lines))
    assert report("compare", path, "--fraction", users / len(lines), "-n", 1)["winner"] == winner


def test_repeats_across_a_split_by_time_are_left_out():
    lines = [f"u{at % 20},i{at % 20 % 7 + at // 20 % 3},{at}\n" for at in range(200)]
    repeats = write("repeats.csv", "user,item,timestamp\n" + "".join(lines))
    assert "--keep-seen" in refusal("compare", repeats)
    assert float(rows("compare", repeats, "--keep-seen")[-3]["recall"]) == 1
    lines[-1] = "u0,i8,199\n"
    told = report("compare", write("one-new.csv", "user,item,timestamp\n" + "".join(lines)))
    assert (told["seen_pairs"], told["test_users"]) == (39, 1)


def test_compare_fits_what_suits_the_data():
    def models(*arguments):
        return [row["model"] for row in rows("compare", *arguments)]

    random_ratings("r.csv", 30, 20, 300)
    implicit = ["als-implicit", "knn-implicit", "fit", "popularity"]
    assert models("r.csv", "--implicit") == models("r.csv", "--columns", "1,2") == implicit
    signed = write("signed.csv", Path("r.csv").read_text().replace(",1\n", ",-1\n"))
    assert models(signed) == ["als", "ccd", "knn", "fit", "biases", "popularity"]
    assert models(signed, "--implicit") == implicit
    negative = write("negative.csv", re.sub(r",(\d)\n", r",-\1\n", Path("r.csv").read_text()))
    assert models(negative) == ["als", "ccd", "knn", "biases", "popularity"]


def test_on_movietweetings_only_fit_keeps_up_with_recent_popularity():
    path = REAL_DATA / "ratings" / "movietweetings" / "ratings.dat"
    if not path.exists():
        pytest.skip("the real data is not here")
    found = {row["model"]: float(row["ndcg"] or 0) for row in rows("compare", path, "--implicit")}
    assert found.pop("fit") >= max(0.101, recent := found.pop("recent-popularity"))
    assert recent > 1.5 * max(found.values())


def test_the_report_of_a_split_counts_entries_and_repeats():
    found = report(
        "split", write("t.csv", "a,x\na,x\nb,x\nb,y\nc,y\n"), "--train", "a", "--test", "b", "--fraction", 0.5
    )
    assert (found["entries"], found["repeats"]) == (4, 1)


def test_all_rows_are_judged_on_the_same_users():
    """To fit a pair that ends below 0 is seen, and to the other implicit models it is not."""
    random = np.random.default_rng(3)
    lines = [f"u{at % 90},i{random.integers(30)},{random.choice([-1, 1, 4])},{at}\n" for at in range(900)]
    lines += [f"w{at % 40},i{at % 40 % 7},{5 * (at // 40) - 1},{900 * (at // 40) + at}\n" for at in range(80)]
    found = rows("compare", write("t.csv", "user,item,rating,time\n" + "".join(lines)), "--implicit")
    assert all(
        0 <= float(row["ndcg_low"]) <= float(row["ndcg"]) <= float(row["ndcg_high"]) <= 1 for row in found
    )


def test_ratings_that_are_all_zero_have_no_rows_of_implicit_models():
    write("zero.csv", "user,item,rating\n" + "".join(f"u{n % 11},i{n % 13},0\n" for n in range(100)))
    assert [row["model"] for row in rows("compare", "zero.csv")] == [
        "als",
        "ccd",
        "knn",
        "biases",
        "popularity",
    ]


def test_a_refusal_names_no_option_of_the_models():
    message = refusal("compare", EXAMPLES / "ratings.csv", "--memory-limit", "1K")
    assert message.endswith("; give it more memory, or fewer records\n")
