"""Models of any kind, whose files are the command's."""

from __future__ import annotations

import inspect
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from ctypes import byref, c_void_p
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sparsum._call import Call, path_of, refuse_overwriting
from sparsum._entries import refuse_unclear_array
from sparsum._errors import InputError
from sparsum._frames import field_names, from_wide, is_frame
from sparsum._ids import Array, Ids, Labelled, Texts, as_list, texts_of
from sparsum._inputs import from_columns
from sparsum._native import Handle, library
from sparsum._one_user import recommend_one
from sparsum._options import options_struct, takes
from sparsum._reading import Reading
from sparsum._results import Result, collect, collect_vectors
from sparsum._streams import as_frame
from sparsum._tables import Table, opened, sort_options, table_of


class UnknownIdWarning(UserWarning):
    """A model was asked about ids that it doesn't know."""


usual_share: ContextVar[float] = ContextVar("usual_share", default=0)  # of unknown ids


@contextmanager
def held_out() -> Iterator[None]:
    """Records that were held out always have some unknown ids, so only a majority is worth a warning."""
    token = usual_share.set(0.5)
    try:
        yield
    finally:
        usual_share.reset(token)


def warn_of_unknown(unknown: int, count: int, noun: str, consequence: str) -> None:
    """As the command's note, at the line of the first caller outside the package."""
    if unknown <= usual_share.get() * count:
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    share = "knows none" if unknown == count else f"doesn't know {unknown:,}"
    message = f"the model {share} of the {count:,} {noun}{'s' * (count != 1)}; {consequence}"
    warnings.warn(message, UnknownIdWarning, stacklevel=level)


def allowed_among(count: int, find: Callable[[list[bytes]], Any], only: Any, exclude: Any) -> Array | None:
    """Whether each id may be listed. `find` gives the numbers of the known ones."""
    if only is None and exclude is None:
        return None
    allowed = np.full(count, only is None)
    for ids, wanted in ((only, True), (exclude, False)):
        if ids is not None:
            allowed[find(texts_of(as_list(ids)))] = wanted
    return allowed


class Model(Labelled):
    """A fitted model. It never changes, so threads can share it."""

    def __init__(self, handle: Handle, labels: Sequence[Array | None] = (None, None)) -> None:
        super().__init__(handle, library.sparsum_model_ids, labels)
        self.kind: str = library.sparsum_model_get_summary(handle).contents.kind.decode()

    @cached_property
    def properties(self) -> dict[str, str]:
        """What `sparsum info` shows."""
        with Call("cpu") as call:
            return dict(collect(call, "model_describe", self._handle))

    def predict(self, pairs: Any, items: Any = None, **options: Any) -> Result:
        """user, item, prediction, source: for pairs, or for a list of users and one of items."""
        if items is not None:
            self._refuse_positions(0, users := as_list(pairs), options)
            self._refuse_positions(1, items := as_list(items), options)
            if len(users) != len(items) and 1 not in (len(users), len(items)):
                raise InputError(
                    f"there are {len(users):,} users for {len(items):,} items; give as many of each"
                )
            pairs = from_columns(*np.broadcast_arrays(users, items))
        with opened(pairs, options, pairs_only=True) as (call, table):
            rows, columns = table._ids
            found = collect(call, "predict", self._handle, table._handle, user=[rows], item=[columns])
        self._warn_of_pairs(table, "such rows are marked fallback")
        return found

    def _refuse_positions(self, axis: int, asked: Array, options: Reading) -> None:
        numbered = self._ids[axis].first == 1 and asked.dtype.kind in "iu"
        if numbered and (asked == 0).any() and not options.get("exact_ids"):
            raise InputError(
                f"the model's {('rows', 'columns')[axis]} count from 1, and these have a 0; "
                "add 1 to positions in a matrix, or give exact_ids=True if 0 is a new id"
            )

    def _warn_of_table(self, table: Table, axis: int, noun: str, consequence: str) -> None:
        unknown = library.sparsum_model_count_unknown(self._handle, table._handle, axis)
        warn_of_unknown(unknown, table.shape[axis], noun, consequence)

    def _warn_of_pairs(self, table: Table, consequence: str) -> None:
        for axis, noun in enumerate(("user", "item")):
            self._warn_of_table(table, axis, noun, consequence)

    def _find(self, call: Call, axis: int, spelt: list[bytes], consequence: str) -> Array:
        """The numbers of those ids that the model knows."""
        distinct = list(dict.fromkeys(spelt))
        texts, numbers = Texts(distinct), np.empty(len(distinct), np.int32)
        ids, found = c_void_p(texts.address), c_void_p(numbers.ctypes.data)
        call.run("model_find_ids", call.context, self._handle, axis, ids, texts.count, found)
        if len(unknown := np.flatnonzero(numbers < 0)):
            first = distinct[unknown[0]].decode(errors="replace")
            warn_of_unknown(
                len(unknown), texts.count, ("user", "item")[axis], f"{consequence}; the first is {first!r}"
            )
        return numbers[numbers >= 0]

    def _allowed(self, call: Call, axis: int, only: Any, exclude: Any) -> Array | None:
        return allowed_among(
            self.shape[axis], lambda ids: self._find(call, axis, ids, "they are passed over"), only, exclude
        )

    @takes("recommend")
    def recommend(
        self,
        users: Any = None,
        n: int | None = None,
        *,
        history: Any = None,
        items: Any = None,
        exclude: Any = None,
        only: Any = None,
        **options: Any,
    ) -> Result:
        """user, rank, item, score, source: for one user, several or all. With a `history`, the users are
        its rows, and are new to the model. `exclude` and `only` are ids of items."""
        plain = history is items is exclude is only is None and self.kind != "knn"  # which may have to search
        if plain and (listed := recommend_one(self, users, 10 if n is None else n, options)) is not None:
            return listed
        running, reading = sort_options(options, "recommend")
        with Call(**running) as call:
            if history is None and reading:
                raise InputError(f"{' and '.join(reading)} would be for a history, and there is none")
            if isinstance(history, list) and not all(isinstance(line, tuple) for line in history):
                reading.setdefault("format", "baskets")
            table = None if history is None else table_of(call, history, reading)
            rows = (table or self)._ids[0]
            asked = None if users is None else as_list(users)
            if asked is not None and table is None:
                self._refuse_positions(0, asked, options)
            spelt = [] if asked is None else texts_of(asked)
            texts, basket = Texts(spelt), [] if items is None else texts_of(as_list(items))
            basket_texts = Texts(basket)
            if items is not None:
                self._refuse_positions(1, as_list(items), options)
            allowed = self._allowed(call, 1, only, exclude)
            chosen = options_struct(
                "recommend",
                options | {"n": n},
                users=None if asked is None else texts.address,
                user_count=texts.count,
                items=None if items is None else basket_texts.address,
                item_count=basket_texts.count,
                history=table._handle.value if table else None,
                allowed=None if allowed is None else allowed.ctypes.data,
            )
            known = {
                "user": [rows] if asked is None and items is None else [],
                "item": self._ids[1:],
                "because": self._ids[1:],
            }
            found = collect(call, "recommend", self._handle, byref(chosen), **known)
            if table:
                self._warn_of_table(table, 1, "item", "they are left out of the history")
            elif items is not None:
                self._find(call, 1, basket, "they are left out of the basket")
            elif asked is not None:
                self._find(call, 0, spelt, "such users get the most popular items, marked fallback")
        if asked is not None:
            firsts: dict[bytes, int] = {}
            for place, text in enumerate(spelt):
                firsts.setdefault(text, place)
            found.columns["user"] = asked[list(firsts.values())][found._numbers["user"]]
        return found

    def update(self, data: Any, **options: Any) -> Model:
        """A new model from one of `Recommender` and further events, of any users and items."""
        refuse_unclear_array(data, options)
        with opened(data, options) as (call, table):
            handle = call.make("model", "update", self._handle, table._handle, None)
            own = (Ids(library.sparsum_model_ids(handle, axis)) for axis in (0, 1))
            known = zip(own, self._ids, table._ids, strict=True)
            made = Model(handle, [ids.labels_among([old, new]) for ids, old, new in known])
        made._sources = table._sources or self._sources
        return made

    def factors(self, of: str = "columns") -> Array:
        """A row for each of `row_ids` or `column_ids`."""
        with Call("cpu") as call:
            return collect_vectors(call, "export", self._handle, byref(options_struct("export", {"of": of})))

    def export(self, of: str = "columns", biases: bool = False) -> Result:
        """id, factor_1, factor_2, ..., and maybe bias."""
        with Call("cpu") as call:
            chosen = options_struct("export", {"of": of, "biases": biases})
            return collect(call, "export", self._handle, byref(chosen), id=[self._ids[chosen.of]])

    def components(self, top: int = 10) -> Result:
        """component, rank, id, weight: the top columns of each component of an NMF model."""
        with Call("cpu") as call:
            chosen = options_struct("components", {"top": top})
            return collect(call, "components", self._handle, byref(chosen), id=self._ids[1:])

    def transform(self, data: Any, **options: Any) -> Array:
        """New rows in terms of the components of an NMF or embed model. Columns are matched by id."""
        data = as_frame(data)
        wide = is_frame(data) and set(texts_of(as_list(field_names(data)))) <= self._ids[1].numbers.keys()
        with opened(from_wide(data) if wide else data, options) as (call, table):
            found = collect_vectors(call, "transform", self._handle, table._handle, None)
        self._warn_of_table(table, 1, "column", "they are left out")
        return found

    def without_users(self) -> Model:
        """A copy of a fit or factor model with nothing of any user, which serves by a `history`."""
        with Call("cpu") as call:
            made = Model(call.make("model", "model_forget_users", self._handle), (None, self._ids[1].given))
        made._sources = self._sources
        return made

    def save(self, path: str | os.PathLike[str]) -> None:
        for source in self._sources:
            refuse_overwriting(path_of(path), source)
        with Call("cpu") as call:
            call.run("model_save", call.context, self._handle, path_of(path))

    def __reduce__(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder) / "model")
            return unpickle, (path.read_bytes(), [ids.given for ids in self._ids])

    def __repr__(self) -> str:
        return f"<sparsum.Model of the kind {self.kind}, {self.shape[0]:,} x {self.shape[1]:,}>"


def unpickle(saved: bytes, labels: Sequence[Array | None]) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model").write_bytes(saved)
        return Model(load(path)._handle, labels)


def load(path: str | os.PathLike[str], **running: Any) -> Model:
    """Opens a model that Python or the command saved."""
    with Call(**running) as call:
        return Model(call.make("model", "model_load", path_of(path)))
