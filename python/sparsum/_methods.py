"""The functions that ask something of a table or a model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from ctypes import byref, c_int32, c_int64
from html import escape
from typing import Any, NamedTuple

import numpy as np

from sparsum._call import Call
from sparsum._entries import refuse_unclear_array
from sparsum._errors import InputError
from sparsum._ids import Array, Ids, Texts, as_list, text_of, texts_of
from sparsum._inputs import Entries
from sparsum._models import Model, allowed_among
from sparsum._native import Handle, library, struct
from sparsum._options import choice, nmf_struct, options_struct, takes
from sparsum._reading import Reading
from sparsum._results import Batches, Result, batch_sizes, collect, collect_metrics, plain
from sparsum._streams import as_frame
from sparsum._tables import Table, names_files, opened, sort_options, table_of

__all__ = [
    "Comparison",
    "Concept",
    "Concepts",
    "Evaluation",
    "Neighbors",
    "RankCurve",
    "Rules",
    "compare",
    "concepts",
    "devices",
    "evaluate",
    "implications",
    "lattice",
    "neighbors",
    "nmf_rank",
    "rules",
    "split",
]

# A count of rows; or a share of them, as 0.14 or "14%".
Support = int | float | str


def devices() -> Result:
    """The CPU, and each usable GPU."""
    with Call("cpu") as call:
        return collect(call, "devices")


class Neighbors(Result):
    """id, neighbor, and similarity or distance: the best first."""

    _labels: Array
    _metric: str

    def _entries(self) -> Entries:
        """Edges by distance all weigh the same."""
        size = len(self._labels)
        rows, columns = self._numbers["id"], self._numbers["neighbor"]
        return Entries(
            (size, size), columns, rows, values=self.columns.get("similarity"), labels=[self._labels] * 2
        )

    def to_sparse(self, mode: str | None = None) -> Any:
        """A square scipy matrix in the order of the input, by default of the third column. "connectivity" has
        ones. "distance" has that or else 1 less the similarity, with each row's nearest first, as
        scikit-learn wants for `metric="precomputed"`."""
        import scipy.sparse

        if mode == "distance" and self._metric == "dot":
            raise InputError("a dot product gives no distance; use cosine or jaccard")
        name, last = list(self.columns.items())[2]
        modes = {
            "connectivity": np.ones_like(last),
            "distance": np.maximum(1 - last.astype(float), 0),
            name: last,
        }
        values = last if mode is None else modes[choice("mode", mode, modes)]
        rows, size = self._numbers["id"], len(self._labels)
        order = np.argsort(rows, kind="stable")
        offsets = np.append(0, np.bincount(rows, minlength=size).cumsum())
        return scipy.sparse.csr_matrix(
            (values[order], self._numbers["neighbor"][order], offsets), (size, size)
        )


@takes("neighbors")
def neighbors(
    data: Any, k: int | None = None, *, ids: Any = None, exclude: Any = None, only: Any = None, **options: Any
) -> Neighbors:
    """The exact k most similar, above 0, or the nearest, of each column or row of a table; or by a model's
    factors, neighbours or item weights. `exclude` and `only` are ids, and limit who can be a neighbour."""
    data, texts = getattr(data, "model_", data), Texts([] if ids is None else texts_of(as_list(ids)))
    address = None if ids is None else texts.address
    chosen = options_struct("neighbors", options | {"k": k}, ids=address, id_count=texts.count)
    running, reading = sort_options(options, "neighbors")
    with Call(**running) as call:
        source = (
            data
            if isinstance(data, Model)
            else table_of(call, data, reading, single_use=True, starts_gpu=True)
        )
        axis = source._ids[chosen.of]
        if isinstance(source, Model):
            allowed = source._allowed(call, chosen.of, only, exclude)
        else:
            allowed = allowed_among(
                source.shape[chosen.of],
                lambda spelt: [axis.numbers[text] for text in spelt if text in axis.numbers],
                only,
                exclude,
            )
        chosen.allowed = None if allowed is None else allowed.ctypes.data
        name = "model_neighbors" if isinstance(source, Model) else "neighbors"
        axes = list(source._ids) if chosen.undirected else [axis]
        found = collect(call, name, source._handle, byref(chosen), id=axes, neighbor=axes)
    labels = axes[0].labels
    if chosen.undirected:
        labels = np.concatenate(
            [labels, axes[1].labels[[text not in axes[0].numbers for text in axes[1].texts]]]
        )
    made = Neighbors(found.columns, found.usage)
    made._numbers, made._labels, made._metric = found._numbers, labels, options.get("metric", "cosine")
    return made


class RankCurve(Result):
    """rank, held_out_loss, stability: for each rank that was tried."""

    best: int


def nmf_rank(data: Any, **options: Any) -> RankCurve:
    """Chooses `n_components` for `NMF`, whose other keywords it takes, as `sparsum nmf --rank auto` does."""
    best = c_int32()
    with opened(data, options, "nmf") as (call, table):
        table._require_counts()
        found = collect(call, "nmf_rank", table._handle, byref(nmf_struct(options)), byref(best))
    made = RankCurve(found.columns, found.usage)
    made.best = best.value
    return made


def opened_baskets(data: Any, options: Reading, method: str) -> AbstractContextManager[tuple[Call, Table]]:
    if (
        not options.get("format")
        and (isinstance(data, list) or type(data).__name__ == "Series")
        and not names_files(data)
    ):
        options = options | {"format": "baskets"}
    return opened(data, options, method, dat_is_baskets=True)


def sets_of(table: Table) -> dict[str, list[Ids]]:
    of_columns = ("intent", "lower", "upper", "premise", "conclusion")
    return {"extent": table._ids[:1], **dict.fromkeys(of_columns, table._ids[1:])}


class Concept(NamedTuple):
    support: int
    intent: tuple[Any, ...]
    extent: tuple[Any, ...] | None = None


class Concepts:
    """Found anew for each use. With `unsorted`, iterating holds only a batch of them at a time."""

    def __init__(self, table: Table, chosen: Any, running: dict[str, Any]) -> None:
        self._table, self._chosen, self._running = table, chosen, running

    def __reduce__(self) -> Any:
        """A function for progress stays behind, as it may not pickle."""
        fields = (name for name, _ in self._chosen._fields_ if name not in ("size", "padding"))
        chosen = {name: getattr(self._chosen, name) for name in fields}
        running = {name: value for name, value in self._running.items() if not callable(value)}
        return unpickle_concepts, (self._table, chosen, running)

    def __iter__(self) -> Iterator[Concept]:
        arguments = self._table._handle, byref(self._chosen)
        with Call(**self._running) as call, closing(call.make("result", "concepts", *arguments)) as result:
            batches = Batches(result, sets_of(self._table))
            for rows in batch_sizes(call, result):
                found = batches.read(rows)
                yield from map(Concept, *(plain(found[name]) for name in Concept._fields if name in found))

    def count(self) -> int:
        """Far faster than listing them."""
        count = c_int64()
        with Call(**self._running) as call:
            call.run("count_concepts", call.context, self._table._handle, byref(self._chosen), byref(count))
        return count.value

    def collect(self) -> Result:
        """support, intent, and what the options add."""
        with Call(**self._running) as call:
            return collect(call, "concepts", self._table._handle, byref(self._chosen), **sets_of(self._table))

    def to_pandas(self) -> Any:
        return self.collect().to_pandas()

    def to_polars(self) -> Any:
        return self.collect().to_polars()

    def to_arrow(self) -> Any:
        return self.collect().to_arrow()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.collect().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        rows, columns = self._table.shape
        return f"<sparsum.Concepts of {rows:,} x {columns:,}: iterate, count() or collect() to find them>"


def unpickle_concepts(table: Table, chosen: dict[str, Any], running: dict[str, Any]) -> Concepts:
    return Concepts(table, struct("concepts_options", **chosen), running)


@takes("concepts")
def concepts(data: Any, min_support: Support | None = None, **options: Any) -> Concepts:
    """Formal concepts, which are the closed itemsets, by falling support. A list is taken as baskets."""
    with opened_baskets(data, options, "concepts") as (_, table):
        chosen = options_struct("concepts", options | {"min_support": min_support}, table.shape[0])
        return Concepts(table, chosen, sort_options(options, "concepts")[0])


def list_sets(method: str, data: Any, options: dict[str, Any], *outputs: None) -> Result:
    with opened_baskets(data, options, method) as (call, table):
        chosen = byref(options_struct(method, options, table.shape[0]))
        return collect(call, method, table._handle, chosen, *outputs, **sets_of(table))


@takes("lattice")
def lattice(data: Any, min_support: Support | None = None, **options: Any) -> Result:
    """lower, upper: the intents of each pair of concepts with none in between."""
    return list_sets("lattice", data, options | {"min_support": min_support}, None)


class Rules(Result):
    """premise, conclusion, support, confidence, lift, leverage, conviction, p_value."""

    min_support: int  # in rows; `top` may have chosen it


@takes("rules")
def rules(
    data: Any, min_support: Support | None = None, min_confidence: float | str = 0, **options: Any
) -> Rules:
    """Association rules that conclude one item: all that pass the thresholds, or the `top` few."""
    target = options.get("target")
    options |= {
        "min_support": min_support,
        "min_confidence": min_confidence,
        "target": None if target is None else text_of(target),
    }
    used = c_int32()
    with opened_baskets(data, options, "rules") as (call, table):
        chosen = byref(options_struct("rules", options, table.shape[0]))
        call.run("rules_support", call.context, table._handle, chosen, byref(used))
        found = collect(call, "rules", table._handle, chosen, **sets_of(table))
    made = Rules(found.columns, found.usage)
    made.min_support = used.value
    return made


@takes("implications")
def implications(data: Any, min_support: Support | None = None, **options: Any) -> Result:
    """premise, conclusion, support: the fewest implications from which all that hold follow."""
    return list_sets("implications", data, options | {"min_support": min_support})


class Evaluation(Result):
    """A row of metrics for each recommender and baseline."""

    seen_pairs: int  # the test's records that were in the fit


@takes("evaluate")
def evaluate(model: Any, test: Any, n: int | None = None, **options: Any) -> Evaluation:
    """Scores a model or a fitted recommender beside the baselines. The pairs of the fit are left out."""
    chosen = options_struct("evaluate", options | {"n": n})
    refuse_unclear_array(test, options)
    if hasattr(model, "_reading_for"):
        options = model._reading_for(test := as_frame(test)) | options
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise InputError("evaluate needs a model, or a fitted Recommender, MatrixFactorization or KNN")
    metrics = struct("metrics")
    with opened(test, options, "evaluate") as (call, table):
        found = collect_metrics(call, "evaluate", model._handle, table._handle, byref(chosen), byref(metrics))
    model._warn_of_pairs(table, "the metrics include their fallbacks")
    made = Evaluation(found.columns, found.usage)
    made.seen_pairs = metrics.seen_pairs
    return made


@takes("split")
def split(
    data: Any, by: str | None = None, fraction: float | str | None = None, **options: Any
) -> tuple[Table, Table]:
    """A training and a test table: by time where there are times, and otherwise at random."""
    refuse_unclear_array(data, options)
    chosen = options_struct("split", options | {"by": by, "fraction": fraction})
    with opened(data, options) as (call, table):
        second = call.make("table", "split", table._handle, byref(chosen), byref(first := Handle("table")))

    def part(handle: Handle) -> Table:
        own = (Ids(library.sparsum_table_ids(handle, axis)) for axis in (0, 1))
        made = Table(handle, [ids.labels_among([whole]) for ids, whole in zip(own, table._ids, strict=True)])
        made._sources = table._sources
        return made

    return part(first), part(second)


class Comparison(Evaluation):
    """With 95% intervals for nDCG and RMSE."""

    verdict: str
    winner: str | None  # in nDCG; None if the best two are within noise
    new_users: float  # their share of the test's

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.verdict}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{escape(self.verdict)}</p>"


@takes("compare")
def compare(data: Any, by: str | None = None, n: int | None = None, **options: Any) -> Comparison:
    """Splits the data, and judges every recommender that suits it beside popularity."""
    chosen = options_struct("compare", options | {"by": by, "n": n})
    refuse_unclear_array(data, options)
    summary = struct("comparison")
    with opened(data, options, "compare") as (call, table):
        found = collect_metrics(call, "compare", table._handle, byref(chosen), byref(summary))
    made = Comparison(found.columns, found.usage)
    made.verdict, made.new_users = summary.verdict.decode(), summary.new_users / summary.test_users
    made.winner, made.seen_pairs = summary.winner.decode() or None, summary.seen_pairs
    return made
