"""Results: the library's batches as numpy arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from ctypes import byref, c_int64, c_void_p
from datetime import date, time, timedelta
from functools import cached_property
from html import escape
from itertools import chain
from numbers import Number
from typing import Any
from uuid import UUID

import numpy as np

from sparsum._call import Call, check
from sparsum._ids import Array, Ids, objects, text_of
from sparsum._native import Handle, library
from sparsum._streams import arrow_package

INT32, FLOAT32, ID, TEXT, SET, FLOAT64 = range(6)
KINDS = {FLOAT32: np.float32, FLOAT64: np.float64, TEXT: object, SET: object}  # the others are int32
SHOWN_ROWS = 10
ARROW_TYPES = (str, bytes, Number, date, time, timedelta, np.generic)

# For a column of ids or sets, the axes whose types it takes.
Known = Mapping[str, Sequence[Ids]]
Usage = dict[str, Any]


class Result:
    """The columns that the command prints, as numpy arrays: `result.score`, or `result["score"]`.
    Iterating gives rows as tuples. `usage` says where the call ran, and for how long."""

    def __init__(self, columns: dict[str, Array], usage: Usage | Callable[[], Usage]) -> None:
        self.columns, self._usage = columns, usage
        self._numbers: dict[str, Array] = {}

    @cached_property
    def usage(self) -> Usage:
        return self._usage() if callable(self._usage) else self._usage

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_usage": self.usage}

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __getattr__(self, name: str) -> Array:
        if name not in self.__dict__.get("columns", ()):
            raise AttributeError(f"the result has no column {name!r}")
        return self.columns[name]

    def __contains__(self, thing: object) -> bool:
        """A column's name, or a row."""
        return thing in (self.columns if isinstance(thing, str) else iter(self))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*map(plain, self.columns.values()), strict=True)

    def _shown(self) -> list[list[str]]:
        return [[name, *map(str, column[:SHOWN_ROWS])] for name, column in self.columns.items()]

    def _repr_html_(self) -> str:
        head, *lines = (map(escape, line) for line in zip(*self._shown(), strict=True))
        body = "".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines)
        return (
            f"<table><thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead><tbody>{body}</tbody></table>"
            f"<p>{len(self):,} rows</p>"
        )

    def __repr__(self) -> str:
        cells = self._shown()
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
        return "\n".join(
            [*("  ".join(line).rstrip() for line in zip(*padded, strict=True)), f"({len(self):,} rows)"]
        )

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.columns)

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame({name: for_arrow(column) for name, column in self.columns.items()})

    def to_arrow(self) -> Any:
        import pyarrow

        return pyarrow.table({name: for_arrow(column, pyarrow) for name, column in self.columns.items()})

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        own = arrow_package("a result as an Arrow stream").__name__ == "pyarrow"
        return (self.to_arrow() if own else self.to_polars()).__arrow_c_stream__(requested_schema)


def for_arrow(column: Array, pyarrow: Any = None) -> Any:
    """Sets are lists. Ids of several types, or of one that the package lacks, are their text."""
    if column.dtype != object:
        return column
    sets = set(map(type, column)) == {tuple}
    kinds = set(map(type, chain.from_iterable(column) if sets else column))
    if len(kinds) <= 1 and all(issubclass(kind, ARROW_TYPES) for kind in kinds):
        return list(map(list, column)) if sets else column.tolist()
    if kinds == {UUID} and not sets and hasattr(pyarrow, "uuid"):
        return pyarrow.array([cell.bytes for cell in column], pyarrow.uuid())

    def spelt(cells: Any) -> list[str]:
        return [text_of(cell).decode(errors="replace") for cell in cells]

    return list(map(spelt, column)) if sets else spelt(column)


def plain(column: Array) -> list[Any]:
    """tolist would turn some times into numbers."""
    return list(column) if column.dtype.kind == "M" else list(column.tolist())


def view(address: int, kind: Any, count: int, stride: int = 1) -> Array:
    size = ((count - 1) * stride + 1) * np.dtype(kind).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), kind)[::stride]


def read_sets(column: Any, rows: int, labels: Array) -> Array:
    members = np.empty(len(labels), np.int32)
    address = c_void_p(members.ctypes.data)
    sizes = (library.sparsum_column_set(byref(column), c_int64(row), address) for row in range(rows))
    return objects(tuple(plain(labels[members[:size]])) for size in sizes)


def read_column(column: Any, rows: int, labels: Array) -> Array:
    """Ids stay numbers."""
    if column.type == SET:
        return read_sets(column, rows, labels)
    if column.type == TEXT:
        texts = view(column.values, "u8,u8", rows, column.stride).tolist()
        return objects(
            ctypes.string_at(*text).decode(errors="surrogateescape") if text[1] else "" for text in texts
        )
    return view(column.values, KINDS.get(column.type, np.int32), rows, column.stride).copy()


def batch_sizes(call: Call, result: Handle) -> Iterator[int]:
    rows = c_int64()
    while True:
        call.run("result_next", result, byref(rows))
        if rows.value == 0:
            return
        yield rows.value


class Batches:
    def __init__(self, result: Handle, known: Known) -> None:
        found = (
            library.sparsum_result_column(result, at).contents
            for at in range(library.sparsum_result_width(result))
        )
        self.columns = {column.name.decode(): column for column in found}
        self.labels = {
            name: Ids(column.ids).labels_among(known.get(name, ()))
            for name, column in self.columns.items()
            if column.ids
        }

    def read(self, rows: int) -> dict[str, Array]:
        return {
            name: read_column(column, rows, self.labels.get(name, objects(())))
            for name, column in self.columns.items()
        }


def collect(call: Call, method: str, *arguments: Any, **known: Sequence[Ids]) -> Result:
    """Calls a function that makes a result, and reads all of that."""
    with closing(call.make("result", method, *arguments)) as result:
        check("result_add_symbols", result)
        batches = Batches(result, known)
        parts = [batches.read(rows) for rows in batch_sizes(call, result)]
        found = Result({}, call.usage)
        for name, column in batches.columns.items():
            kind = KINDS.get(column.type, np.int32)
            whole = np.concatenate([np.empty(0, kind), *(part.pop(name) for part in parts)])
            if column.type == ID:
                found._numbers[name] = whole
            found.columns[name] = batches.labels[name][whole] if column.type == ID else whole
    return found


def collect_vectors(call: Call, method: str, *arguments: Any) -> Array:
    """The numbers of a result of factors, which lie row by row."""
    with closing(call.make("result", method, *arguments)) as result:
        first = library.sparsum_result_column(result, 1).contents
        parts = [
            view(first.values, np.float32, rows * first.stride).copy() for rows in batch_sizes(call, result)
        ]
        return np.concatenate([np.empty(0, np.float32), *parts]).reshape(-1, first.stride)


def collect_metrics(call: Call, method: str, *arguments: Any) -> Result:
    """A metric that doesn't apply is NaN."""
    found = collect(call, method, *arguments)
    for name, column in list(found.columns.items())[1:]:
        kind = int if "unknown" in name else float
        found.columns[name] = np.where(column == "", "nan", column).astype(kind)
    return found
