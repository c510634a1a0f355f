"""recommend --explain and --items, and neighbors of every kind of model."""

import os
import subprocess

import numpy as np
import pytest
from logs import Fitted, events, write_log
from safetensors.numpy import load_file
from support import LIMITED, model_ids, parse, random_ratings, refusal, rows, sparsum, write

KINDS = [
    "fit --effort fast",
    "factor --implicit --rank 8",
    "factor --rank 8",
    "factor --solver ccd --rank 8",
    "knn --implicit",
    "knn --implicit --of users",
    "knn",
    "knn --of users",
    "knn --classic",
]


def rated_tastes():
    user, item, _ = events()
    ratings = np.where(user % 6 == item % 6, 5, 2)
    return write("log.csv", "user,item,rating\n" + "".join(map("u{},i{},{}\n".format, user, item, ratings)))


def check_reasons(found, users, items, shares_of):
    """`shares_of` gives what each item adds for a user and a listed item: 0 outside the history."""
    for line in found[::7]:
        shares = shares_of(users.index(line["user"]), items.index(line["item"]))
        named = [shares[items.index(name)] for name in line["because"].split("|") if name]
        np.testing.assert_allclose(named, np.sort(shares[shares > 0])[::-1][:3], rtol=1e-3, atol=1e-7)


def test_a_fit_names_the_largest_shares(device):
    sparsum("fit", write_log("log.csv", *events(drift=20, repeats=0.3)), "--keep-seen", "-o", "m")
    model = Fitted("m")
    histories, weights, own = model.histories(), model.weights(), model.own()
    found = rows("recommend", "m", "--explain", "--device", device)
    assert list(found[0]) == ["user", "rank", "item", "score", "source", "because"]

    def shares_of(user, item):
        return histories[user] * weights[:, item] + own[user] * (np.arange(len(weights)) == item)

    check_reasons(found, model.users, model.items, shares_of)


def test_implicit_als_names_the_largest_shares():
    user, item = np.unique(events()[:2], axis=1)
    sparsum("factor", write_log("log.csv", user, item), "--rank", 8, "-o", "m")
    arrays = load_file("m")
    factors = arrays["column_factors"].astype(float)

    def shares_of(user, item):
        seen = np.zeros(len(factors))
        seen[arrays["history.columns"][slice(*arrays["history.offsets"][user : user + 2])]] = 1
        system = factors.T * (1 + 2 * seen) @ factors + np.diag(arrays["row_penalties"])
        shares = 3 * seen * (factors @ np.linalg.solve(system, factors[item]))
        assert shares.sum() == pytest.approx(arrays["row_factors"][user] @ factors[item], abs=0.01)
        return shares

    check_reasons(
        rows("recommend", "m", "--explain"),
        *(model_ids(arrays, axis) for axis in ("row", "column")),
        shares_of,
    )


@pytest.mark.parametrize("of", ["items", "users"])
def test_neighbours_name_the_largest_shares(of):
    sparsum("knn", write_log("log.csv", *events()[:2]), "--of", of, "-k", 500, "-o", "m")
    arrays = load_file("m")
    users, items = (model_ids(arrays, axis) for axis in ("row", "column"))
    seen = np.zeros((len(users), len(items)))
    seen[np.repeat(np.arange(len(users)), np.diff(arrays["history.offsets"])), arrays["history.columns"]] = 1

    def shares_of(user, item):
        if of == "items":
            return seen[user] * (seen.T @ seen[:, item]) / np.sqrt(seen.sum(axis=0) * seen[:, item].sum())
        return seen[user] * (seen.T @ (seen[:, item] / np.sqrt(seen.sum(axis=1) * seen[user].sum())))

    check_reasons(rows("recommend", "m", "--explain"), users, items, shares_of)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_explains_serves_a_basket_and_has_neighbours(device, kind):
    sparsum(*kind.split(), rated_tastes(), "-o", "m")
    on = ["--device", device]
    found = rows(
        "recommend", "m", "--items", "i0,i6, i12,i1,nothing", "--items", "i0", "--explain", "-n", 5, *on
    )
    assert {line["user"] for line in found} == {"basket"}
    assert not {line["item"] for line in found} & {"i0", "i6", "i12", "i1"}
    assert {
        line["because"].split("|")[0] for line in found if line["because"] and int(line["item"][1:]) % 6 == 0
    } <= {
        "i0",
        "i6",
        "i12",
    }
    # The classic formula compares ratings around their mean, and those of a basket are all alike.
    assert any(line["because"] for line in found) == ("classic" not in kind)
    history = write("h.csv", "user,item,rating\n" + "".join(f"basket,i{at},5\n" for at in (0, 6, 12, 1)))
    assert [line["item"] for line in rows("recommend", "m", "--history", history, "-n", 5, *on)] == [
        line["item"] for line in found
    ]
    explained = rows("recommend", "m", "--explain", "-n", 2, *on)
    assert [line | {"because": ""} for line in explained] == [
        line | {"because": ""} for line in rows("recommend", "m", "-n", 2, *on)
    ]
    for of in ("items", "users"):
        alike = [
            int(line["id"][1:]) % 6 == int(line["neighbor"][1:]) % 6
            for line in rows("neighbors", "m", "--of", of, "-k", 2, *on)
        ]
        assert np.mean(alike) > 0.7


def test_reasons_get_names_and_a_stranger_has_none():
    sparsum("knn", write("log.csv", 'user,item\na,x\na,"y,1"\nb,x\nb,z\n'), "-o", "m")
    names = write("names.csv", 'id,name\nx,Tea\n"y,1",Jam\nz,Rye\n')
    (line,) = rows("recommend", "m", "--items", "y,1", "--explain", "--names", names)
    assert (line["item"], line["because"], line["name"], line["because_name"]) == ("x", "y,1", "Tea", "Jam")
    assert {line["because"] for line in rows("recommend", "m", "--user", "nobody", "--explain")} == {""}
    assert "drop --user" in refusal("recommend", "m", "--items", "x", "--user", "a", code=2)
    assert b"doesn't know 1 of the basket's 2 items" in sparsum("recommend", "m", "--items", "x,q").stderr


def test_a_fits_neighbours_are_its_largest_weights(device):
    sparsum("fit", write_log("log.csv", *events()[:2]), "-o", "m")
    model = Fitted("m")
    weights = np.where(np.eye(len(model.items)), 0, model.weights())
    found = rows("neighbors", "m", "-k", 4, "--device", device)
    np.testing.assert_allclose(
        [float(line["similarity"]) for line in found], -np.sort(-weights)[:, :4].ravel(), rtol=1e-4
    )


@pytest.mark.parametrize(
    "source", ["t.csv", "fit --method knn", "factor --rank 4", "knn --implicit -k 200", "nmf --rank 4"]
)
def test_only_and_exclude_leave_the_best_of_the_rest(device, source):
    random_ratings("t.csv", 300, 60, 3000)
    if source != "t.csv":
        sparsum(*source.split(), "t.csv", "-o", source := "m")
    only, excluded = [f"i{at}" for at in range(0, 60, 3)], ["i3", "i4"]
    lists = ["--only", write("only", "\n".join(only)), "--exclude", write("out", "\n".join(excluded))]
    expected = {}
    for line in rows("neighbors", source, "-k", 60, "--device", device):
        if line["neighbor"] in set(only) - set(excluded):
            expected.setdefault(line["id"], []).append(line)
    assert rows("neighbors", source, "-k", 3, *lists, "--device", device) == [
        line for own in expected.values() for line in own[:3]
    ]


def test_a_search_in_parts_heeds_the_lists(device):
    random_ratings("t.csv", 300, 60, 3000)
    command = [
        "neighbors",
        "t.csv",
        "-k",
        "3",
        "--only",
        write("only", "i1\ni20\ni40\ni59\n"),
        "--device",
        device,
    ]
    parted = subprocess.check_output([LIMITED, *command], env=os.environ | {"SPARSUM_BLOCK_ENTRIES": "400"})
    assert parse(parted) == rows(*command)
