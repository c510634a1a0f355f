"""Tables: data as the library holds it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_void_p
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np

from sparsum._call import Call, InputError, Running, check, path_of
from sparsum._entries import entries_of
from sparsum._frames import (
    COLUMN_IDS,
    MOST_FIELDS,
    ROW_IDS,
    Fields,
    cells_of,
    field_names,
    from_matrix,
    is_frame,
    refuse_index,
    row_labels,
)
from sparsum._ids import Array, Labelled, Texts, as_list, texts_of, type_of
from sparsum._inputs import ROLES, Entries, numbers
from sparsum._native import Handle, choice, library, struct
from sparsum._results import Result, collect

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Reading(TypedDict, total=False):
    format: str | None
    columns: Sequence[Any] | str | None
    separator: str | None
    header: bool | None
    decimal: str | None
    dates: str | None
    where: str | Sequence[str] | Mapping[Any, Any] | None
    skip_missing: bool
    features: str | None
    transpose: bool
    repeats: str | None
    weighting: str | None


class Options(Running, Reading, total=False):
    pass


class Table(Labelled):
    """Data that was read once, for any number of methods and threads. `sparsum.read` makes one."""

    def __init__(self, handle: Handle, labels: Sequence[Array | None] = (None, None)) -> None:
        super().__init__(handle, library.sparsum_table_ids, labels)
        read = library.sparsum_table_get_summary(handle).contents
        self._directed = self._two_sided = False
        self._layout: str = (read.layout or b"").decode(errors="replace")
        self.skipped: int = read.skipped  # by `where` and `skip_missing`

    def records(self) -> Result:
        """user, item, and value and time where it has them, in the order of the input."""
        with Call("cpu") as call:
            found = collect(
                call,
                call.make("result", "table_records", self._handle),
                {"user": self._ids[:1], "item": self._ids[1:]},
            )
        if "time" in found.columns:
            found.columns["time"] = found["time"].astype(np.float64)
        return found

    def _pairs(self) -> Entries:
        found = self.records()._numbers
        return Entries(self.shape, found["item"], found["user"], labels=[self.row_ids, self.column_ids])

    def __reduce__(self) -> Any:
        raise TypeError("a Table cannot be pickled; pass on the data that it was read from")

    def __repr__(self) -> str:
        read = library.sparsum_table_get_summary(self._handle).contents
        layout = (f", {self.skipped:,} skipped" if self.skipped else "") + (
            f": {self._layout}" if self._layout else ""
        )
        return f"<sparsum.Table of {read.rows:,} x {read.columns:,}, {read.records:,} records{layout}>"


def merging(options: Reading) -> dict[str, int | None]:
    return {
        "repeats": choice("repeats", options.get("repeats"), ("last", "sum", "mean", "max", "error"), 1),
        "weighting": choice(
            "weighting", options.get("weighting"), ("none", "binary", "log", "tfidf", "bm25"), 1
        ),
    }


def conditions_in(where: str | Sequence[str] | Mapping[Any, Any] | None) -> list[bytes]:
    """As the command takes them."""
    if isinstance(where, Mapping):
        return [
            str(name).encode() + b"=" + b",".join(texts_of(as_list(cells))) for name, cells in where.items()
        ]
    return [condition.encode() for condition in ([where] if isinstance(where, str) else where or ())]


def read_options(options: Reading, columns: str | None, purpose: dict[str, bool]) -> Any:
    header, where = options.get("header"), conditions_in(options.get("where"))
    return struct(
        "read_options",
        format=options.get("format"),
        separator=options.get("separator"),
        columns=columns,
        header=None if header is None else 2 - header,
        decimal=choice("decimal", options.get("decimal"), ("point", "comma"), 1),
        dates=choice("dates", options.get("dates"), ("dmy", "mdy", "ymd"), 1),
        where=(c_char_p * len(where))(*where),
        where_count=len(where),
        skip_missing=options.get("skip_missing"),
        features=options.get("features"),
        transpose=options.get("transpose"),
        **merging(options),
        **purpose,
    )


def joined(fields: Sequence[Any]) -> str:
    return ",".join("" if name is None else str(name) for name in fields).rstrip(",")


def read_file(call: Call, path: bytes, options: Reading, purpose: dict[str, bool]) -> Table:
    fields = options.get("columns")
    if path.lower().endswith(b".parquet"):
        raise ValueError("read Parquet with pandas, polars or pyarrow, and pass the frame")
    reading = read_options(
        options, fields if fields is None or isinstance(fields, str) else joined(fields), purpose
    )
    return Table(call.make("table", "table_read", path, byref(reading)))


def choose_fields(frame: Any, options: Reading) -> tuple[list[Any], str | None]:
    """The fields that the library must see, and `columns` as their positions."""
    names, wanted = field_names(frame), fields_in(options.get("columns"))
    if len(set(names)) < len(names):
        raise InputError("two columns of the frame have the same name")
    if not wanted:
        return names if options.get("format") == "categories" else names[:MOST_FIELDS], None
    if isinstance(options.get("columns"), str):
        wanted = [{str(name): name for name in names}.get(text, text) for text in wanted]
    if not 2 <= len(wanted) <= len(ROLES) or any(name not in names for name in wanted if name is not None):
        raise InputError(
            f"columns must name the row ids, the column ids, and maybe values and times, among {names}"
        )
    kept = names if options.get("where") else [name for name in names if name in wanted]
    return kept, joined([None if name is None else kept.index(name) + 1 for name in wanted])


def own_ids(handle: Handle, axis: int, column: Any) -> Array:
    """The cells in which the axis's ids first stand."""
    lines = np.zeros(library.sparsum_ids_count(c_void_p(library.sparsum_table_ids(handle, axis))), np.int64)
    check("table_first_lines", handle, axis, c_void_p(lines.ctypes.data))
    return cells_of(column, lines - 1)


def read_frame(call: Call, frame: Any, options: Reading, purpose: dict[str, bool]) -> Table:
    if options.get("format") not in (None, "table", "dense", "categories"):
        raise InputError(f"a frame's format is table, dense or categories, not {options.get('format')!r}")
    names, columns = choose_fields(frame, options)
    reading = read_options(options, columns, purpose)
    if options.get("format") == "dense":
        return read_entries(call, from_matrix(frame, reading), options)
    labels = [row_labels(frame) if options.get("format") == "categories" else None, None]
    fields = Fields(frame, names, labels[0])
    try:
        roles = fields.roles(reading)
    except InputError:
        if not columns:
            refuse_index(frame)  # as the likelier cause
        raise
    if COLUMN_IDS not in roles and options.get("format") is None:
        return read_entries(call, from_matrix(frame, reading), options)
    if COLUMN_IDS in roles and not columns:
        refuse_index(frame)
    fields.complete(roles)
    handle = call.make("table", "table_from_arrow", fields.stream(), byref(reading))
    swapped = bool(options.get("transpose"))
    if COLUMN_IDS in roles:
        labels = [
            own_ids(handle, role ^ swapped, frame[names[roles.index(role)]]) for role in (ROW_IDS, COLUMN_IDS)
        ]
    labels = labels[::-1] if swapped else labels
    for axis, ids in enumerate(labels):
        check("table_set_id_type", handle, axis, b"" if ids is None else type_of(ids))
    return Table(handle, labels)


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
        raise ValueError("the row ids, column ids, values and times differ in length")
    if entries.offsets is not None:
        found["row_offsets"] = numbers(entries.offsets, np.int64, "row offsets")
        if len(found["row_offsets"]) != entries.shape[0] + 1:
            raise ValueError("a CSR matrix needs one more offset than it has rows")
    return found


def transposed(entries: Entries) -> Entries:
    if entries.gpu is not None:
        raise ValueError("transpose a matrix on the GPU before it is passed")
    rows = (
        entries.rows
        if entries.offsets is None
        else np.repeat(np.arange(entries.shape[0]), np.diff(entries.offsets))
    )
    return replace(
        entries,
        shape=entries.shape[::-1],
        columns=rows,
        rows=entries.columns,
        offsets=None,
        labels=entries.labels[::-1],
    )


def read_entries(call: Call, entries: Entries, options: Reading) -> Table:
    options = cast(Reading, {"repeats": entries.repeats, **options})
    entries = transposed(entries) if options.get("transpose") else entries
    arrays = checked(entries)
    addresses = {
        name: (getattr(array, "__cuda_array_interface__", None) or array.__array_interface__)["data"][0]
        for name, array in arrays.items()
    }
    given = struct(
        "entries",
        rows=entries.shape[0],
        columns=entries.shape[1],
        count=len(arrays["column_numbers"]),
        on_gpu=entries.gpu is not None,
        **addresses,
        **merging(options),
    )
    held: list[Texts] = []
    for axis, labels in enumerate(entries.labels):
        if labels is not None:
            held.append(held[0] if axis and labels is entries.labels[0] else Texts(texts_of(labels)))
            setattr(given, ("row_ids", "column_ids")[axis], held[-1].address)
            given.id_types[axis] = type_of(labels)
    if entries.gpu is None:
        table = Table(call.make("table", "table_from_entries", byref(given)), entries.labels)
        table._directed, table._two_sided = entries.directed, entries.two_sided
        return table
    with Call(f"cuda:{entries.gpu}") as on_gpu:
        return Table(on_gpu.make("table", "table_from_entries", byref(given)))


def fields_in(columns: Sequence[Any] | str | None) -> Sequence[Any]:
    """From a sequence, or from text as the command takes it."""
    if isinstance(columns, str):
        return [name or None for name in columns.split(",")]
    return () if columns is None else list(columns)


def as_keywords(message: str) -> str:
    """The options that a message about a frame offers, as they are typed in Python."""
    message = re.sub(
        r'--(columns|format|dates|decimal) (?:"([^"]*)"|(baskets|dense|categories|[dmy]{3}|point|comma)\b)',
        r'\1="\2\3"',
        message,
    )
    return message.replace("--skip-missing", "skip_missing=True").replace(
        'it needs format="baskets"', "pass baskets as lists"
    )


def table_of(call: Call, data: Any, options: Reading, **purpose: bool) -> Table:
    options = cast(Reading, {name: value for name, value in options.items() if value is not None})
    if isinstance(data, Table):
        if options:
            raise ValueError(f"the table has been read; give {' and '.join(options)} to sparsum.read")
        return data
    if isinstance(data, str | bytes | os.PathLike):
        return read_file(call, path_of(data), options, purpose)
    if type(data).__name__ == "LazyFrame":
        raise InputError("collect the frame first")
    if is_frame(data):
        try:
            return read_frame(call, data, options, purpose)
        except InputError as error:
            raise InputError(as_keywords(str(error)), error.line) from None
    others = options.keys() - {"format", "transpose", "repeats", "weighting"}
    if "header" in others or any(map(options.get, others)):
        raise InputError(f"{' and '.join(sorted(others))} would need a file or a data frame")
    return read_entries(
        call, entries_of(data, options.get("format"), purpose.get("pairs_only", False)), options
    )


def pairs_of(data: Any, fields: Sequence[Any]) -> Entries:
    if not is_frame(data) and not fields:
        return entries_of(data, None, pairs_only=True)
    with Call("cpu") as call:
        return table_of(call, data, {"columns": fields}, pairs_only=True)._pairs()


def start(options: Options) -> tuple[Call, Reading]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    reading = {name: value for name, value in options.items() if name in Reading.__annotations__}
    running: dict[str, Any] = {name: value for name, value in options.items() if name not in reading}
    return Call(**running), cast(Reading, reading)


def read(data: Any, **options: Unpack[Options]) -> Table:
    """Reads data once, for several methods. Its entries stay on the GPU between them.

    `data` is a path; a scipy, CuPy or torch matrix; a numpy array, whose zeros are absent; a pandas,
    polars or pyarrow frame with a record in each row (with `format="dense"`, a matrix); a NetworkX graph;
    or a list of records (`format="table"`) or of baskets (`format="baskets"`). The options are the
    command's.
    """
    call, reading = start(options)
    with call:
        table = table_of(call, data, reading)
    if table is not data:
        check("table_keep_on_device", table._handle)
    return table
