"""fit: each method against numpy, what it chooses, and what its model serves."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from logs import Fitted, events, write_log
from safetensors.numpy import load_file
from support import (
    EXAMPLES,
    REAL_DATA,
    ROOT,
    info,
    parse,
    refusal,
    report,
    rows,
    sparsum,
    split_real_ratings,
    write,
)
from test_plans import need_of


def fit(log, *options, device="cpu"):
    return report("fit", log, "-o", "m", "--device", device, *options)


def weights_of(found):
    return {own["method"]: own["weight"] for own in found["candidates"] if own["weight"]}


def ndcg(model, test, *options):
    return {line["model"]: float(line["ndcg"] or 0) for line in rows("evaluate", model, test, *options)}


def exact_ease(model):
    table = model.seen * model.seen.sum(axis=1, keepdims=True) ** -0.25
    gram, growth = table.T @ table, model.seen.sum(axis=0) ** model.settings["penalty_power"]
    usual = 4 * (gram.diagonal() / growth).sum() / np.sqrt(table.size)
    inverse = np.linalg.inv(gram + np.diag(model.settings["penalty"] * usual * growth))
    return np.eye(len(gram)) - inverse / inverse.diagonal()


def graph_of(model, damping):
    table = model.seen * model.seen.sum(axis=1, keepdims=True) ** -damping * model.seen.sum(axis=0) ** -0.5
    return table.T @ table


def by_degrees(model, matrix):
    degrees = model.seen.sum(axis=0) ** 0.4
    return matrix / degrees[:, None] * degrees


def test_the_linear_model_is_ease(device):
    fit(write_log("log.csv", *events(items=150)[:2]), "--method", "linear", device=device)
    model = Fitted("m")
    np.testing.assert_allclose(model.unscaled("linear"), exact_ease(model), atol=2e-6)


def test_beyond_its_head_the_linear_model_is_near_ease(device):
    log = events(users=1500, items=1500, count=20000, tastes=100)
    fit(write_log("log.csv", *log[:2]), "--method", "linear", "--effort", "fast", device=device)
    model = Fitted("m")
    found, exact = model.unscaled("linear"), exact_ease(model)
    tail = np.argsort(-model.seen.sum(axis=0), kind="stable")[1024:]
    assert len(tail) > 300
    for own, right in ((found[tail], exact[tail]), (found[:, tail], exact[:, tail]), (found, exact)):
        assert np.corrcoef(own.ravel(), right.ravel())[0, 1] > 0.85
        assert (own * right).sum() / (own * own).sum() == pytest.approx(1, abs=0.1)


def test_knn_has_the_damped_cosines(device):
    fit(write_log("log.csv", *events()[:2]), "--method", "knn", device=device)
    model = Fitted("m")
    graph = graph_of(model, 0.25)
    np.testing.assert_allclose(
        model.unscaled("knn"), by_degrees(model, graph - np.diag(graph.diagonal())), atol=1e-5
    )


def test_the_filter_has_the_graph_and_its_leading_vectors(device):
    fit(
        write_log("log.csv", *events(users=60, items=20, count=500, tastes=5)[:2]),
        "--method",
        "filter",
        device=device,
    )
    model = Fitted("m")
    graph, chosen = graph_of(model, 0.5), model.settings
    values, vectors = (
        found[..., ::-1][..., : int(np.ceil(16 * chosen["vectors"]))] for found in np.linalg.eigh(graph)
    )
    exact = (
        graph
        - np.diag(graph.diagonal())
        + vectors * (chosen["flat"] + chosen["curve"] * values**2) @ vectors.T
    )
    assert "vectors" in model.arrays
    np.testing.assert_allclose(model.unscaled("filter"), by_degrees(model, exact), atol=1e-3)


def test_als_ranks_nearly_as_the_factor_model_does(device):
    log = write_log("log.csv", *events()[:2])
    fit(log, "--method", "als", device=device)
    sparsum("factor", log, "--iterations", 8, "--device", device, "-o", "f")
    model, factors = Fitted("m"), load_file("f")
    exact = factors["row_factors"] @ factors["column_factors"].T
    found = model.seen @ model.unscaled("als")
    assert np.median([np.corrcoef(own)[0, 1] for own in zip(found, exact, strict=True)]) > 0.98


@pytest.mark.parametrize("options", [[], ["--keep-seen"], ["--method", "popularity"]])
def test_lists_and_predictions_follow_the_formula(device, options):
    log = write_log("log.csv", *events(drift=20, repeats=0.3))
    fit(log, *options, device=device)
    model = Fitted("m")
    scores = model.scores()
    listed = np.where(model.seen & ("--keep-seen" not in options), -np.inf, scores)
    found = rows("recommend", "m", "-n", 7, "--device", device)
    places = [(model.users.index(line["user"]), model.items.index(line["item"])) for line in found]
    printed = [float(line["score"]) for line in found]
    np.testing.assert_allclose(printed, [listed[place] for place in places], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(printed, -np.sort(-listed)[:, :7].ravel(), rtol=1e-4, atol=1e-6)
    assert rows("recommend", "m", "-n", 7, "--user", model.users[9], "--device", device) == found[63:70]
    as_new = rows("recommend", "m", "-n", 7, "--history", log, "--device", device)
    assert as_new == found
    pairs = write("pairs.csv", "user,item\n" + "".join(f"{line['user']},{line['item']}\n" for line in found))
    np.testing.assert_allclose(
        [float(line["prediction"]) for line in rows("predict", "m", pairs)], printed, rtol=1e-4, atol=1e-6
    )


def test_it_finds_tastes_and_trends(device):
    user, item, time = events(count=9000, drift=40)
    train = write_log("train.csv", user[:8000], item[:8000], time[:8000])
    test = write_log("test.csv", user[8000:], item[8000:], time[8000:])
    found = fit(train, device=device)
    assert [own["method"] for own in found["candidates"]] == [
        "linear",
        "filter",
        "als",
        "knn",
        "trending",
        "popularity",
    ]
    assert all(
        own["ndcg_low"] < own["ndcg"] < own["ndcg_high"] and own["seconds"] >= 0
        for own in found["candidates"]
    )
    assert sum(weights_of(found).values()) == pytest.approx(1)
    assert "beats popularity" in found["verdict"]
    assert "recent lift" in found["chosen"]
    sparsum("factor", train, "-o", "als")
    assert ndcg("m", test)["fit"] > 1.3 * max(ndcg("als", test).values())
    lately = np.bincount(item[7500:8000]).argsort()[-12:]
    for line in rows("recommend", "m", "--user", "stranger", "-n", 3):
        assert (int(line["item"][1:]) in lately, line["source"]) == (True, "fallback")


@pytest.mark.parametrize("seed", range(4))
def test_without_a_signal_the_model_is_popularity(seed):
    user, item, time = events(items=600, tastes=1, seed=seed)
    found = fit(write_log("log.csv", user, item, time if seed % 2 else None), "--effort", "fast")
    assert (weights_of(found), found["chosen"]) == ({"popularity": 1}, "popularity")
    assert found["verdict"].startswith("no signal")
    assert "weights" not in Fitted("m").arrays


def test_with_few_users_it_takes_defaults(device):
    done = sparsum("fit", EXAMPLES / "ratings.csv", "-o", "m", "--device", device)
    assert b"too few known users" in done.stderr
    assert {line["source"] for line in rows("recommend", "m")} == {"model"}


@pytest.mark.parametrize("lines", ["a,x\n", "a,x\nb,y\n", "a,x\na,y\na,z\n", "a,x\nb,x\nc,x\n"])
def test_the_smallest_tables_fit(device, lines):
    fit(write("log.csv", "user,item\n" + lines), device=device)
    pairs = {tuple(line.split(",")) for line in lines.split()}
    unseen = {(user, item) for user, _ in pairs for _, item in pairs} - pairs
    assert {(line["user"], line["item"]) for line in rows("recommend", "m")} == unseen


def test_methods_limit_the_choice():
    log = write_log("log.csv", *events(drift=40))
    found = fit(log, "--method", "knn", "--method", "trending")
    assert set(weights_of(found)) <= {"knn", "trending"}
    assert "trending" not in weights_of(fit(log, "--method", "knn", "--method", "popularity"))
    assert weights_of(fit(log, "--method", "trending")) == {"trending": 1}
    assert weights_of(fit(log, "--method", "trending", "--by", "random")) == {"trending": 1}
    assert "trending" not in [
        own["method"] for own in fit(log, "--by", "random", "--effort", "fast")["candidates"]
    ]


def test_repeats_come_again_only_when_asked_for():
    user, item, time = events(count=9000, repeats=0.5)
    train = write_log("train.csv", user[:8000], item[:8000], time[:8000])
    test = write_log("test.csv", user[8000:], item[8000:], time[8000:])
    assert b"give --keep-seen" in sparsum("fit", train, "-o", "new", "--effort", "fast").stderr
    assert weights_of(fit(train, "--keep-seen", "--effort", "fast"))["buy-again"] > 0.3
    counts = np.zeros((400, 120))
    np.add.at(counts, (user[:8000], item[:8000]), 1)
    first_seen = [int(name[1:]) for name in Fitted("m").items]
    gains = []
    for own in np.unique(user[8000:]):
        wanted = set(item[8000:][user[8000:] == own])
        order = sorted(
            first_seen, key=lambda at, own=own: (-counts[own, at], -np.count_nonzero(counts[:, at]))
        )
        discounts = 1 / np.log2(np.arange(2, 12))
        gains.append(discounts[[at in wanted for at in order[:10]]].sum() / discounts[: len(wanted)].sum())
    found = ndcg("m", test)
    assert (
        found["buy-again"]
        == pytest.approx(np.mean(gains), rel=1e-5)
        == ndcg("new", test, "--keep-seen")["buy-again"]
    )
    assert found["fit"] > 0.97 * found["buy-again"] > 2 * found["popularity"]
    assert "buy-again" not in ndcg("new", test)


def test_returns_cancel_purchases_and_a_rating_of_0_is_seen():
    lines = "a,x,2\na,y,1\nb,x,1\nb,y,3\nb,z,1\na,y,-1\nc,y,1\nc,z,1\n"
    fit(write("shop.csv", "user,item,quantity\n" + lines))
    assert {line["item"] for line in rows("recommend", "m", "--user", "a")} == {"y", "z"}
    fit(write("films.csv", "user,item,rating\n" + lines.replace("-1", "0")))
    assert {line["item"] for line in rows("recommend", "m", "--user", "a")} == {"z"}


def test_a_stray_time_changes_little():
    user, item, time = events(drift=40)
    before = fit(write_log("log.csv", user, item, time), "--method", "trending")["ndcg"]
    time[[5, 4000]] = 0, 10**12
    assert fit(write_log("log.csv", user, item, time), "--method", "trending")["ndcg"] == pytest.approx(
        before, rel=0.05
    )


def test_the_bytes_depend_on_no_threads(device):
    log = write_log("log.csv", *events(users=9000, items=60, count=150000, drift=20))
    for threads in (1, 3):
        sparsum("fit", log, "--effort", "fast", "-o", threads, "--threads", threads, "--device", device)
    assert Path("1").read_bytes() == Path("3").read_bytes()


def test_the_stated_need_is_enough(device):
    log = write_log("log.csv", *events(users=1500, items=1200, count=20000, tastes=30, drift=20))
    command = ["fit", log, "-o", "m", "--device", device]
    need = need_of(command, "1K")
    assert need_of(command, need - 1) == need
    assert report(*command, "--memory-limit", need)["peak_bytes"]["device"] <= need


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_log_that_the_gpu_cannot_hold_is_streamed(device):
    users, items = np.random.default_rng(0).integers(0, [[6000], [300]], (2, 2_500_000))
    items += 100 * (users % 8)
    log = write("log.csv", "user,item\n" + "".join(map("u{},i{}\n".format, users, items)))
    for method in ("linear", "filter", "als", "knn"):
        command = ["fit", log, "--method", method, "--effort", "fast", "-o", "m", "--device", device]
        need = need_of(command, "1K")
        streamed = report(*command, "--memory-limit", need)
        assert streamed["streamed"]
        assert streamed["peak_bytes"]["device"] <= need < 20 * len(users)
        listed = rows("recommend", "m", "--device", "cpu")
        own = [0 <= int(row["item"][1:]) - int(row["user"][1:]) % 8 * 100 < 300 for row in listed]
        assert np.mean(own) > 0.9


def test_a_saved_model_still_opens(device):
    """The file was written by the first version of this kind, and is never made again."""
    found = rows("recommend", ROOT / "tests/models/fit.v1.sparsum", "-n", 2, "--explain", "--device", device)[
        :20
    ]
    expected = parse((ROOT / "tests/models/fit.v1.tsv").read_bytes())
    assert [line | {"score": ""} for line in found] == [line | {"score": ""} for line in expected]
    assert [float(line["score"]) for line in found] == pytest.approx(
        [float(line["score"]) for line in expected], rel=1e-5
    )


def test_a_model_without_users_serves_the_same():
    log = write_log("log.csv", *events(drift=20))
    fit(log, "--effort", "fast")
    sparsum("fit", log, "--effort", "fast", "--forget-users", "-o", "bare")
    assert rows("recommend", "bare", "--history", log) == rows("recommend", "m")
    assert b"u17" not in Path("bare").read_bytes()[:20000] + load_file("bare")["row_ids.bytes"].tobytes()
    assert not [name for name in load_file("bare") if name.startswith("history_")]
    assert info("bare")["rows"] == "0"


@pytest.mark.parametrize(
    ("lines", "options", "code", "cause"),
    [
        ("user,item\na,x\n", ["--by", "time"], 1, "--by time needs times"),
        ("user,item\na,x\n", ["--method", "trending"], 1, "--method trending needs times"),
        ("user,item\na,x\n", ["--method", "ease"], 2, "linear, filter, als, knn, trending or popularity"),
        ("user,item,time\na,x,5\nb,y,5\n", ["--by", "time"], 1, "most records share the latest time"),
        ("user,item,plays\na,x,0\n", [], 1, "no value is above 0"),
        ("user,item\na,x\na,x\n", ["--repeats", "error"], 1, "line 3"),
        ("user,item\na,x\n", ["--memory-limit", "1K"], 1, "needs"),
    ],
)
def test_refusals_name_their_cause(lines, options, code, cause):
    assert cause in refusal("fit", write("log.csv", lines), "-o", "m", *options, code=code)
    assert not Path("m").exists()


def test_ratings_of_films(device):
    train, test = split_real_ratings("ml-latest-small/ratings.csv", 1)
    fit(train, "--by", "random", "--effort", "fast" if device == "cpu" else "default", device=device)
    assert ndcg("m", test)["fit"] >= 0.295


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_gowalla(device):
    folder = REAL_DATA / "events" / "gowalla"
    if not folder.exists():
        pytest.skip("the real data is not here")
    fit(folder / "train.tsv.gz", device=device)
    found = rows("evaluate", "m", folder / "test.tsv.gz", "-n", 20)[0]
    assert float(found["recall"]) >= 0.190
    assert float(found["ndcg"]) >= 0.158


def test_a_history_of_counts_is_merged_by_the_models_rule():
    random = np.random.default_rng(0)
    user, count = random.integers(400, size=12000), random.choice([1, 9], 12000, p=[0.75, 0.25])
    item = np.where(
        count > 1, user % 5 * 8 + random.integers(8, size=12000), random.integers(120, size=12000)
    )
    lines = [f"u{u},i{i},{n}\n" for u, i, n in zip(user, item, count, strict=True)]
    log = write("log.csv", "user,item,plays\n" + "".join(lines))
    fit(log, "--repeats", "max", "--method", "linear")
    served = partial(rows, "recommend", "m", "--history", log)
    assert served() == served("--repeats", "max") != served("--repeats", "sum")
