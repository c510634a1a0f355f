"""update: what a model takes in, and when it fits its weights again."""

from pathlib import Path

import numpy as np
import pytest
from logs import Fitted, events, write_log
from support import EXAMPLES, info, refusal, rows, sparsum, write, write_matrix
from test_fit import exact_ease


def pairs_in(model):
    counts = model.spread(model.arrays.get("history_counts", 1))
    return {
        (model.users[row], model.items[column]): counts[row, column]
        for row, column in np.argwhere(model.seen)
    }


def counted(user, item):
    pairs, counts = np.unique([user, item], axis=1, return_counts=True)
    return {(f"u{row}", f"i{column}"): count for (row, column), count in zip(pairs.T, counts, strict=True)}


def test_a_few_events_change_histories_and_trends_at_once():
    user, item, time = events(drift=20)
    user[-3:], item[-2:] = 999, (500, 4)
    sparsum("fit", write_log("old.csv", user[:-60], item[:-60], time[:-60]), "--effort", "fast", "-o", "m")
    old = Fitted("m")
    done = sparsum("update", "m", write_log("new.csv", user[-60:], item[-60:], time[-60:]), "-o", "m")
    assert b"1 new user and 1 new item; the item weights stay" in done.stderr
    new = Fitted("m")
    assert (pairs_in(new), new.settings) == (counted(user, item), old.settings)
    np.testing.assert_array_equal(new.weights()[:-1, :-1], old.weights())
    latest = np.zeros((1000, 501))
    np.maximum.at(latest, (user, item), time)
    tenth_user = np.sort(latest.max(axis=1))[-10]
    trend = (
        np.minimum(2 ** ((latest - tenth_user) / new.settings["trend_half_life"]), 1) * (latest > 0)
    ).sum(axis=0)
    np.testing.assert_allclose(
        new.arrays["trend"], trend[[int(name[1:]) for name in new.items]], rtol=1e-3, atol=1e-3
    )
    listed = rows("recommend", "m", "--user", "u999", "-n", 200)
    assert {line["source"] for line in listed} == {"model"}
    assert {line["item"] for line in listed} == set(new.items) - {f"i{own}" for own in item[-3:]}


def test_many_events_refit_the_weights_with_the_same_settings(device):
    user, item, _ = events()
    sparsum("fit", write_log("old.csv", user[:5000], item[:5000]), "--method", "linear", "-o", "m")
    states = []
    for first, end in ((5000, 5080), (5080, 5160), (5160, 6000)):
        sparsum(
            "update",
            "m",
            write_log("new.csv", user[first:end], item[first:end]),
            "-o",
            "m",
            "--device",
            device,
        )
        states.append(info("m")["weights"])
    assert states == ["kept", "refitted", "refitted"]
    model = Fitted("m")
    assert pairs_in(model) == counted(user, item)
    np.testing.assert_allclose(model.unscaled("linear"), exact_ease(model), atol=2e-6)


def test_a_new_item_that_sells_is_recommended_at_once():
    user, item, _ = events(users=600)
    sparsum("fit", write_log("old.csv", user, item), "--effort", "fast", "-o", "m")
    sparsum("update", "m", write_log("new.csv", np.arange(0, 480, 6), [777] * 80), "-o", "m")
    takers = [int(line["user"][1:]) % 6 for line in rows("recommend", "m", "-n", 1) if line["item"] == "i777"]
    assert takers.count(0) >= max(15, 0.7 * len(takers))


def test_one_late_user_makes_no_trend():
    sparsum("fit", write_log("old.csv", *events(drift=20)), "--effort", "fast", "-o", "m")
    sparsum("update", "m", write_log("new.csv", [999] * 60, range(60), [5 * 10**7] * 60), "-o", "n")
    assert np.corrcoef(Fitted("m").arrays["lifts"], Fitted("n").arrays["lifts"])[0, 1] > 0.9


def test_an_old_rating_that_comes_late_is_not_the_latest():
    sparsum("fit", write("old.csv", "user,item,rating,time\na,x,4,50\nb,x,3,50\nb,y,5,50\n"), "-o", "m")
    sparsum("update", "m", write("new.csv", "user,item,rating,time\na,x,1,40\nb,y,2,60\n"), "-o", "m")
    assert Fitted("m").arrays["history_values"].tolist() == [4, 3, 2]


def test_a_later_return_meets_its_purchase():
    sparsum("fit", write("old.csv", "user,item,quantity\na,x,3\na,y,1\nb,x,1\nb,y,1\n"), "-o", "m")
    sparsum("update", "m", write("new.csv", "user,item,quantity\na,x,-1\na,y,-1\n"), "-o", "m")
    assert set(pairs_in(Fitted("m"))) == {("a", "x"), ("b", "x"), ("b", "y")}


def test_a_larger_matrix_adds_rows_and_columns():
    sparsum("fit", write_matrix("old.mtx", np.eye(3, 4)), "-o", "m")
    sparsum("update", "m", write_matrix("new.mtx", np.eye(5, 6, 1)), "-o", "m")
    assert (info("m")["rows"], info("m")["columns"], info("m")["entries"]) == ("5", "6", "8")


@pytest.mark.parametrize(
    ("making", "lines", "cause"),
    [
        (["fit", "log.csv", "--method", "trending"], "user,item\nu1,i1\n", "these have none"),
        (["fit", "log.csv", "--method", "trending"], "user,item,time\nu1,i1,10000000000\n", "another unit"),
        (
            ["fit", "log.csv", "--method", "popularity", "--forget-users"],
            "user,item\nu1,i1\n",
            "forgotten its users",
        ),
        (["factor", EXAMPLES / "ratings.csv"], "user,item\nu1,i1\n", "a model that `fit` made"),
        (
            ["fit", "log.csv", "--method", "popularity"],
            "".join(f"i{at},u{at}\n" for at in range(50)),
            "swapped",
        ),
    ],
)
def test_a_refusal_leaves_the_model(making, lines, cause):
    write_log("log.csv", *events(drift=20))
    sparsum(*making, "-o", "m")
    before = Path("m").read_bytes()
    assert cause in refusal("update", "m", write("new.csv", lines), "-o", "m")
    assert Path("m").read_bytes() == before


def test_only_the_model_may_be_written_over():
    sparsum("fit", log := write("log.csv", "user,item\na,x\nb,y\n"), "-o", "m")
    assert "destroy" in refusal("update", "m", log, "-o", log, code=2)
    assert "destroy" in refusal("update", "m", log, "-o", "n", "--report", "m", code=2)
