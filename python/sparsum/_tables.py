"""Tables: data as the library holds it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_size_t, create_string_buffer
from dataclasses import replace
from typing import Any

import numpy as np

from sparsum._anndata import from_anndata, is_anndata
from sparsum._call import Call, check, path_of
from sparsum._entries import entries_of
from sparsum._errors import InputError
from sparsum._frames import is_frame, read_frame
from sparsum._ids import Array, Labelled, Texts, texts_of, type_of
from sparsum._inputs import Entries, numbers
from sparsum._native import TABLES, Handle, library, struct
from sparsum._options import document, options_struct
from sparsum._reading import Reading, joined, read_options
from sparsum._results import Result, collect
from sparsum._streams import as_frame

COUNT_WEIGHTINGS = ("log", "bm25", "hellinger")


class Table(Labelled):
    """Data that was read once, for any number of methods and threads. `sparsum.read` makes one."""

    _scaled: str | None = None  # the error where counts are wanted
    _normalised: str | None = None  # that of `cluster`
    _weighted = False

    def __init__(self, handle: Handle, labels: Sequence[Array | None] = (None, None)) -> None:
        super().__init__(handle, library.sparsum_table_ids, labels)
        read = library.sparsum_table_get_summary(handle).contents
        self._directed = self._two_sided = False
        self._layout: str = (read.layout or b"").decode(errors="replace")
        self.skipped: int = read.skipped  # by `where` and `skip_missing`

    def records(self) -> Result:
        """user, item, and value and time where it has them, in the order of the input."""
        with Call("cpu") as call:
            found = collect(call, "table_records", self._handle, user=self._ids[:1], item=self._ids[1:])
        if "time" in found.columns:
            found.columns["time"] = found["time"].astype(np.float64)
        return found

    def _require_counts(self, advice: str = "") -> None:
        if self._scaled:
            raise InputError(self._scaled + advice)

    def _pairs(self) -> Entries:
        found = self.records()._numbers
        return Entries(self.shape, found["item"], found["user"], labels=[self.row_ids, self.column_ids])

    def __reduce__(self) -> Any:
        count = c_size_t()
        check("table_pack", self._handle, None, byref(count))
        packed = create_string_buffer(count.value)
        check("table_pack", self._handle, packed, byref(count))
        state = {name: value for name, value in vars(self).items() if name not in ("_handle", "_ids")}
        return unpickle, (packed.raw, [ids.given for ids in self._ids]), state

    def __repr__(self) -> str:
        read = library.sparsum_table_get_summary(self._handle).contents
        layout = f", {self.skipped:,} skipped" if self.skipped else ""
        layout += f": {self._layout}" if self._layout else ""
        return f"<sparsum.Table of {read.rows:,} x {read.columns:,}, {read.records:,} records{layout}>"


def unpickle(packed: bytes, labels: Sequence[Array | None]) -> Table:
    with Call("cpu") as call:
        table = Table(call.make("table", "table_unpack", packed, c_size_t(len(packed))), labels)
    check("table_keep_on_device", table._handle)
    return table


def names_files(data: Any) -> bool:
    """Whether it is a path, or a list of them."""
    if isinstance(data, list) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return isinstance(data[0], os.PathLike) or os.path.lexists(data[0])
    return isinstance(data, str | bytes | os.PathLike)


def read_files(call: Call, paths: Sequence[bytes], options: Reading, purpose: dict[str, bool]) -> Table:
    fields = options.get("columns")
    columns = fields if fields is None or isinstance(fields, str) else joined(fields)
    reading = read_options(options, columns, purpose)
    reading.more_paths, reading.more_path_count = (c_char_p * len(paths))(*paths[1:]), len(paths) - 1
    table = Table(call.make("table", "table_read", paths[0], byref(reading)))
    table._sources = list(map(os.path.realpath, paths))
    return table


def checked(entries: Entries) -> dict[str, Any]:
    """The arrays for sparsum_entries, by their fields."""
    arrays = {
        "column_numbers": (entries.columns, np.int32),
        "row_numbers": (entries.rows, np.int32),
        "values": (entries.values, np.float32),
        "times": (entries.times, np.float64),
    }
    found = {
        name: array if entries.gpu is not None else numbers(array, kind, name.replace("_", " "))
        for name, (array, kind) in arrays.items()
        if array is not None
    }
    if len({tuple(array.shape) for array in found.values()}) > 1:
        raise InputError("the row ids, column ids, values and times differ in length")
    if entries.offsets is not None:
        found["row_offsets"] = numbers(entries.offsets, np.int64, "row offsets")
        if len(found["row_offsets"]) != entries.shape[0] + 1:
            raise InputError("a CSR matrix needs one more offset than it has rows")
    return found


def transposed(entries: Entries) -> Entries:
    if entries.gpu is not None:
        raise InputError("transpose a matrix on the GPU before it is passed")
    rows = entries.rows
    if entries.offsets is not None:
        rows = np.repeat(np.arange(entries.shape[0]), np.diff(entries.offsets))
    shape, labels = entries.shape[::-1], entries.labels[::-1]
    return replace(entries, shape=shape, columns=rows, rows=entries.columns, offsets=None, labels=labels)


def read_entries(call: Call, entries: Entries, options: Reading) -> Table:
    options = {"repeats": entries.repeats, **options}
    if entries.scaled and options.get("weighting") in COUNT_WEIGHTINGS:
        raise InputError(entries.scaled)
    entries = transposed(entries) if options.get("transpose") else entries
    arrays = checked(entries)
    addresses = {
        name: (getattr(array, "__cuda_array_interface__", None) or array.__array_interface__)["data"][0]
        for name, array in arrays.items()
    }
    merging = options_struct("read", {name: options.get(name) for name in ("repeats", "weighting")})
    given = struct(
        "entries",
        rows=entries.shape[0],
        columns=entries.shape[1],
        count=len(arrays["column_numbers"]),
        on_gpu=entries.gpu is not None,
        has_gaps=entries.has_gaps,
        **addresses,
        repeats=merging.repeats,
        weighting=merging.weighting,
    )
    held: list[Texts] = []
    for axis, labels in enumerate(entries.labels):
        if labels is not None:
            held.append(held[0] if axis and labels is entries.labels[0] else Texts(texts_of(labels)))
            setattr(given, ("row_ids", "column_ids")[axis], held[-1].address)
            given.id_types[axis] = type_of(labels)
    if entries.gpu is None:
        table = Table(call.make("table", "table_from_entries", byref(given)), entries.labels)
    else:
        with Call(f"cuda:{entries.gpu}") as on_gpu:
            table = Table(on_gpu.make("table", "table_from_entries", byref(given)), entries.labels)
    table._directed, table._two_sided = entries.directed, entries.two_sided
    table._normalised = None if options.get("weighting") else entries.normalised
    table._scaled = None if options.get("weighting") == "binary" else entries.scaled  # which leaves ones
    table._weighted = "weighting" in options
    return table


def table_of(call: Call, data: Any, options: Reading, **purpose: bool) -> Table:
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, Table):
        if options:
            raise InputError(f"the table has been read; give {' and '.join(options)} to sparsum.read")
        return data
    if names_files(data):
        return read_files(
            call, list(map(path_of, data if isinstance(data, list) else [data])), options, purpose
        )
    if is_anndata(data):
        data = from_anndata(data, options.pop("layer", None), options.pop("features", None))
    elif "layer" in options:
        raise InputError("layer would need an AnnData or an h5ad file")
    if is_frame(data := as_frame(data)):
        read = read_frame(call, data, options, purpose)
        return read_entries(call, read, options) if isinstance(read, Entries) else Table(*read)
    others = options.keys() - {"format", "transpose", "repeats", "weighting"}
    if "header" in others or any(map(options.get, others)):
        raise InputError(f"{' and '.join(sorted(others))} would need a file or a data frame")
    entries = entries_of(data, options.get("format"), purpose.get("pairs_only", False))
    return read_entries(call, entries, options)


def pairs_of(data: Any, fields: Sequence[Any]) -> Entries:
    if not is_frame(data) and not fields:
        return entries_of(data, None, pairs_only=True)
    with Call("cpu") as call:
        return table_of(call, data, {"columns": fields}, pairs_only=True)._pairs()


def sort_options(options: Reading, method: str = "") -> tuple[dict[str, Any], Reading]:
    """Those for running and those for reading, without the method's own."""
    others = {name: value for name, value in options.items() if name not in TABLES.get(method, ())}
    reading = {name: others.pop(name) for name in list(others) if name in TABLES["read"]}
    return others, reading


@contextmanager
def opened(data: Any, options: Reading, method: str = "", **purpose: bool) -> Iterator[tuple[Call, Table]]:
    """A call, and the data as its table."""
    running, reading = sort_options(options, method)
    with Call(**running) as call:
        yield call, table_of(call, data, reading, **purpose)


def read(data: Any, **options: Any) -> Table:
    """Reads data once, for several methods. Its entries stay on the GPU between them.

    `data` is a path, or a list of them; a scipy, CuPy or torch matrix; a numpy array, whose zeros are
    absent; an AnnData; a pandas, polars, pyarrow or DuckDB frame or any Arrow stream, with a record in each
    row (with `format="dense"`, a matrix); a NetworkX or igraph graph; or a list of records
    (`format="table"`) or of baskets (`format="baskets"`).
    """
    with opened(data, options) as (_, table):
        if table is not data:
            check("table_keep_on_device", table._handle)
        return table


document(read, "read", [*TABLES["read"], *TABLES["context"], "progress"])
