"""Event logs: anonymous lines, kinds of event, returns, and ratings that are none."""

import csv
import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import CASES, REAL_DATA, cells, info, model_ids, refusal, report, rows, sparsum, write

EVENTS = CASES / "reading" / "events.csv"


def history(model):
    arrays = load_file(model)
    items, seen = (
        model_ids(arrays, "column"),
        np.split(arrays["history.columns"], arrays["history.offsets"][1:-1]),
    )
    return {user: {items[at] for at in own} for user, own in zip(model_ids(arrays, "row"), seen, strict=True)}


def test_where():
    assert set(cells(EVENTS, "--where", "event=addtocart,transaction")) == {
        ("252", "3551"),
        ("252", "3553"),
        ("254", "3551"),
    }
    both = ["--where", "3=view", "--where", "visitorid=251,254"]
    assert set(cells(EVENTS, *both)) == {("251", "3551"), ("251", "3552")}
    assert report("info", EVENTS, *both)["skipped"] == 5
    assert "leaves none of the 7" in refusal("info", EVENTS, "--where", "event=buy")
    assert '"kind", which is not among' in refusal("info", EVENTS, "--where", "kind=view")
    assert "event=view" in refusal("info", EVENTS, "--where", "view", code=2)
    assert "leave out --where" in refusal("info", EVENTS, "--where", "1=a", "--format", "baskets", code=2)
    path = write("t", 'user,item,rating,land\na,x,5.0,"Korea, South"\nb,007,4,"a ""b"""\nc,7,4,x\n')
    for condition, user in [
        ("rating=5", "a"),
        ("land=Korea, South", "a"),
        ('land=a "b"', "b"),
        ("item=7", "c"),
    ]:
        assert [row for row, _ in cells(path, "--where", condition)] == [user]


@pytest.mark.parametrize("line", [",x,1,5", "2,,1,5", "2,x,,5", "2,x,NaN,5", "2,x,1,"])
def test_skip_missing(line):
    path = write("t.csv", f"user,item,rating,time\n1,x,3,5\n{line}\nNA,x,1,5\n3,none,4,5\n4,y,-1,5\n")
    message = refusal("info", path)
    assert "line 3: " in message
    assert "--skip-missing" in message
    assert cells(path, "--skip-missing") == {("1", "x"): 3, ("3", "none"): 4, ("4", "y"): -1}
    assert b"skipped 2 lines" in sparsum("info", path, "--skip-missing").stderr
    assert "line 6: the value -1" in refusal("nmf", path, "--rank", 1, "--skip-missing")


def test_anonymous_lines_are_not_one_customer():
    path = write("t.csv", "user,item\n" + "".join(f"{user},x\n" for user in [*range(25), "NA", "NA"]))
    assert 'line 27: the row id is "NA"' in refusal("info", path)
    assert (info(path, "--skip-missing")["rows"], info(path, "--exact-ids")["rows"]) == ("25", "26")
    baskets = [write("b", "tea,jam,rye\ntea,NA,NA\njam,tea,NA\n"), "--format", "baskets"]
    assert "line 2: this line is filled up" in refusal("info", *baskets)
    assert info(*baskets, "--skip-missing")["entries"] == "6"


def test_skipping_at_any_thread_count():
    random = np.random.default_rng(0)
    lines = [
        (f"u{a}" if a else "", f"i{b}", "ab"[c]) for a, b, c in random.integers(0, (9, 5000, 2), (60_000, 3))
    ]
    write("t.csv", "user,item,event\n" + "".join(",".join(line) + "\n" for line in lines))
    kept = [line for line in lines if line[0] and line[2] == "a"]
    for threads in 1, 4:
        found = report("info", "t.csv", "--skip-missing", "--where", "event=a", "--threads", threads)
        assert (found["skipped"], found["entries"]) == (len(lines) - len(kept), len(set(kept)))


RETURNS = "customer,sku,quantity\nann,tea,2\nann,jam,1\nann,tea,-2\n"
RETURNS += "bob,tea,3\nbob,jam,1\nbob,tea,-1\ncy,jam,-1\ndi,oil,0\n"


@pytest.mark.parametrize("weighting", ["none", "binary", "log", "bm25"])
@pytest.mark.parametrize("command", ["factor", "knn"])
def test_returns_are_no_purchases(device, command, weighting):
    sparsum(
        command,
        write("t.csv", RETURNS),
        "--implicit",
        "--weighting",
        weighting,
        "--device",
        device,
        "-o",
        "m",
    )
    assert history("m") == {"ann": {"jam"}, "bob": {"tea", "jam"}, "cy": set(), "di": set()}
    new = write("new.csv", "customer,sku,quantity\nzoe,tea,1\nzoe,jam,2\nzoe,tea,-1\n")
    assert "tea" in [row["item"] for row in rows("recommend", "m", "--history", new)]


def test_a_return_is_not_wanted_in_a_test():
    sparsum("knn", write("t.csv", RETURNS), "--implicit", "-o", "m")
    kept = "customer,sku,quantity\nann,tea,1\n"
    returned = kept + "ann,oil,2\nann,oil,-2\ncy,tea,-1\n"
    assert rows("evaluate", "m", write("a.csv", returned)) == rows("evaluate", "m", write("b.csv", kept))
    log = table_of(np.random.default_rng(0).choice([-1, 1, 2, 6], 400), "quantity")
    assert rows("compare", log) == rows("compare", log, "--implicit")


@pytest.mark.parametrize("command", ["neighbors --metric dot", "nmf --rank 1", "communities"])
def test_every_method_takes_what_was_kept(command):
    kept = "customer,sku,quantity\nann,tea,99\nann,jam,2\nbob,tea,1\nbob,rye,0\n"
    log = "customer,sku,quantity\nann,tea,100\nann,jam,2\nbob,tea,1\nbob,rye,-1\nann,tea,-1\n"
    assert rows(*command.split(), write("a.csv", log)) == rows(*command.split(), write("b.csv", kept))


def test_a_split_keeps_its_returns():
    sparsum("split", write("t.csv", RETURNS), "--train", "a.csv", "--test", "b.csv")
    sparsum("nmf", "a.csv", "--rank", 1)
    assert Path("b.csv").read_text().startswith("user,item,quantity\n")


def test_returns_are_no_crosses():
    found = rows("concepts", write("t.csv", RETURNS), "--min-support", 1)
    assert [(row["support"], row["intent"]) for row in found] == [("4", ""), ("2", "jam"), ("1", "tea|jam")]


def test_only_concepts_take_the_invoice():
    assert {"support": "2", "intent": "A10|B20"} in rows("concepts", CASES / "reading" / "invoices.csv")
    path = write("t.csv", "order_id,user_id,product_id\n1,a,x\n2,a,y\n")
    assert set(cells(path)) == {("a", "x"), ("a", "y")}
    assert [row["intent"] for row in rows("concepts", path, "--min-support", 1)] == ["", "x", "y"]
    assert rows("concepts", EVENTS, "--top", 1)[0]["support"] == "4"


def test_a_real_shop():
    path = REAL_DATA / "events" / "online-retail.csv.gz"
    if not path.exists():
        pytest.skip("the real data is not here")
    net, anonymous = Counter(), 0
    with gzip.open(path, "rt", newline="") as file:
        for line in csv.DictReader(file):
            anonymous += not line["CustomerID"]
            net[line["CustomerID"], line["StockCode"]] += int(line["Quantity"])
    wanted = {customer: set() for customer, _ in net if customer}
    for (customer, item), quantity in net.items():
        if customer and quantity > 0:
            wanted[customer].add(item)
    assert "--skip-missing" in refusal("info", path)
    assert info(path, "--skip-missing")["skipped"] == str(anonymous)
    sparsum("factor", path, "--skip-missing", "--implicit", "--rank", 2, "--iterations", 1, "-o", "m")
    assert history("m") == wanted


def table_of(values, name=None):
    lines = [f"u{at // 20},i{at % 20},{value:g}\n" for at, value in enumerate(values)]
    return write("t.csv", (f"user,item,{name}\n" if name else "") + "".join(lines))


@pytest.mark.parametrize("command", ["factor", "knn"])
@pytest.mark.parametrize(
    ("levels", "outlier", "count"),
    [
        (np.arange(1, 6), 999, 200),
        (np.arange(1, 11) / 2, 45, 400),
        (np.arange(11), -99, 20_000),
        ([0, 1], 99, 300),
    ],
)
@pytest.mark.parametrize("name", ["rating", None])
def test_a_rating_far_outside_the_scale(command, levels, outlier, count, name):
    values = np.random.default_rng(0).choice(levels, count).astype(float)
    values[[137, 150]] = outlier
    message = refusal(command, table_of(values, name), "-o", "m")
    assert f"line {138 + bool(name)}: the value {outlier} " in message
    assert "--keep-outliers" in message
    sparsum(command, "t.csv", "--keep-outliers", "-o", "m")
    sparsum(command, "t.csv", "--implicit", "-o", "m")


@pytest.mark.parametrize("count", [200, 3000])
@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_are_never_refused(seed, count):
    random = np.random.default_rng(seed)
    tails = [
        random.zipf(2.5, count),
        random.geometric(0.7, count),
        random.negative_binomial(2, 0.3, count),
        np.round(random.lognormal(1, 1.5, count), 2),
        random.choice([0.99, 2.5, 4.99, 19.99], count),
        random.choice([1, 2, 6, 12, 24], count),
    ]
    for values in tails:
        values[7] = 5000
        sparsum("knn", table_of(values), "-o", "m")
    sparsum("knn", table_of([*random.integers(1, 6, count), 999], "quantity"), "-o", "m")


def test_a_swapped_history_of_numbers():
    lines = [f"{user},{item},3\n" for user in range(1, 6) for item in range(1, 61) if (user + item) % 3]
    sparsum("knn", write("t.csv", "".join(lines)), "-o", "m")
    swapped = write("h.csv", "".join(f"{item},2,4\n" for item in range(1, 41)))
    assert "swapped" in refusal("recommend", "m", "--history", swapped)
