"""Made-up logs of events, and a fit model's formula in float64."""

import numpy as np
from safetensors.numpy import load_file
from support import model_ids, write

SETTINGS = [
    *(
        f"{part}_{method}"
        for part in ("share", "unit", "power")
        for method in ("linear", "filter", "als", "knn")
    ),
    *(
        "prior_share",
        "own_share",
        "penalty",
        "penalty_power",
        "vectors",
        "flat",
        "curve",
        "median",
        "value_power",
    ),
    *("own_count_power", "own_value_power", "own_trend_power", "power", "lift"),
    *(f"{part}_half_life" for part in ("fit", "history", "trend", "lift", "own")),
]


def events(users=400, items=120, count=6000, tastes=6, drift=0.0, repeats=0.0, seed=0):
    """user, item, time. A user keeps mostly to the items of one taste; with a drift, items come and go."""
    random = np.random.default_rng(seed)
    user, time = random.integers(users, size=count), np.sort(random.integers(10**6, 10**7, count))
    odds = np.exp(random.normal(0, 0.8, items)) * np.where(
        np.arange(items) % tastes == user[:, None] % tastes, 12, 1
    )
    odds *= np.exp(-drift * ((time[:, None] / 1e7) - random.random(items)) ** 2)
    item = (odds.cumsum(axis=1) < random.random((count, 1)) * odds.sum(axis=1, keepdims=True)).sum(axis=1)
    favourites = random.integers(items, size=(users, 2))
    again = random.random(count) < repeats
    return user, np.where(again, favourites[user, random.integers(2, size=count)], item), time


def write_log(name, user, item, time=None):
    fields = [
        [f"u{own}" for own in user],
        [f"i{own}" for own in item],
        *([] if time is None else [map(str, time)]),
    ]
    header = "user,item" + ",time" * (time is not None)
    return write(name, "\n".join([header, *map(",".join, zip(*fields, strict=True))]) + "\n")


class Fitted:
    """A model's file, as docs/formats.md describes it."""

    def __init__(self, path):
        self.arrays = arrays = load_file(path)
        self.users, self.items = model_ids(arrays, "row"), model_ids(arrays, "column")
        self.settings = dict(zip(SETTINGS, arrays["settings"].astype(float), strict=True))
        self.seen = self.spread(1).astype(bool)

    def spread(self, numbers):
        """As users x items."""
        table = np.zeros((len(self.users), len(self.items)))
        owners = np.repeat(np.arange(len(table)), np.diff(self.arrays["history.offsets"]))
        table[owners, self.arrays["history.columns"]] = numbers
        return table

    def weights(self):
        arrays, count = self.arrays, len(self.items)
        weights = np.zeros((count, count))
        if "weights" in arrays:
            weights[
                np.repeat(np.arange(count), np.diff(arrays["weight_offsets"])), arrays["weight_items"]
            ] = arrays["weights"]
        if "vectors" in arrays:
            vectors = arrays["vectors"].astype(float)
            groups = (np.arange(vectors.shape[1]) >= arrays["state"][5]).astype(int)
            weights += (vectors * arrays["inputs"][:, groups] * arrays["strengths"]) @ vectors.T
        return weights

    def strengths(self, half_life, value_power, count_power=0):
        values = self.spread(self.arrays.get("history_values", 1))
        found = np.clip(values / self.settings["median"], 1 / 64, 64) ** value_power * (values > 0)
        if half_life:
            times = np.where(self.seen, self.spread(self.arrays["history_times"]), -np.inf)
            found *= 0.1 + 0.9 * 2 ** ((times - times.max(axis=1, keepdims=True)) / half_life)
        return found * np.maximum(self.spread(self.arrays.get("history_counts", 1)), 1) ** count_power

    def histories(self):
        found = self.strengths(self.settings["history_half_life"], self.settings["value_power"])
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    def own(self):
        chosen = self.settings
        if not chosen["own_share"]:
            return 0
        found = self.strengths(chosen["own_half_life"], chosen["own_value_power"], chosen["own_count_power"])
        found *= (self.arrays["trend"] + 1) ** chosen["own_trend_power"]
        return chosen["own_share"] * found / found.max(axis=1, keepdims=True)

    def scores(self):
        prior = self.settings["prior_share"] * self.arrays["trend"] / self.arrays["trend"].max()
        return (self.histories() @ self.weights() + self.own()) * self.arrays["lifts"] + prior

    def unscaled(self, method):
        """The weights of a model of one method, without its share and its power of popularity."""
        chosen, users = self.settings, self.seen.sum(axis=0)
        powers = (users * users.sum() / (users**2).sum()) ** (chosen[f"power_{method}"] + chosen["power"])
        return self.weights() / powers * chosen[f"unit_{method}"] / chosen[f"share_{method}"]
