"""Results: the library's batches as numpy arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from ctypes import byref, c_int64, c_void_p
from functools import cached_property
from typing import Any

import numpy as np

from sparsum._call import Call, check
from sparsum._ids import Array, Ids, objects
from sparsum._native import Handle, library

INT32, FLOAT32, ID, TEXT, SET, FLOAT64 = range(6)
KINDS = {FLOAT32: np.float32, FLOAT64: np.float64, TEXT: object, SET: object}  # the others are int32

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

    def __repr__(self) -> str:
        cells = [[name, *map(str, column[:10])] for name, column in self.columns.items()]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
        return "\n".join(
            [*("  ".join(line).rstrip() for line in zip(*padded, strict=True)), f"({len(self):,} rows)"]
        )

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.columns)

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self._typed())

    def to_arrow(self) -> Any:
        import pyarrow

        return pyarrow.table(self._typed())

    def _typed(self) -> dict[str, Any]:
        return {
            name: column.tolist() if column.dtype == object else column
            for name, column in self.columns.items()
        }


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
