"""Data frames. The library gives their fields roles, and reads those of records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ctypes import byref, c_int, c_void_p
from importlib import import_module
from typing import Any

import numpy as np

from sparsum._arrow import SAMPLE_ROWS, ColumnStream, Stream, from_series
from sparsum._call import Call, check
from sparsum._errors import InputError
from sparsum._ids import Array, Texts, as_array, objects, text_of, type_of
from sparsum._inputs import ROLES, Entries, factorize, from_baskets, from_dense, package_of
from sparsum._native import Handle, library, struct
from sparsum._reading import Reading, fields_in, joined, read_options
from sparsum._streams import Types, fetched, holds_uuids, is_in_memory, is_lazy, is_relation

ROW_IDS, COLUMN_IDS, VALUES, TIMES, SPARE, NO_ROLE = range(6)  # sparsum_role
USUAL_NAME = 2  # sparsum_clue
MOST_FIELDS = 1023  # that can have a role, beside an index


def is_frame(data: Any) -> bool:
    return is_lazy(data) or is_in_memory(data)


def field_names(frame: Any) -> list[Any]:
    if "polars" in package_of(frame):
        return list(frame.collect_schema())
    if "pandas" in package_of(frame) or is_relation(frame):
        return list(frame.columns)
    return list(frame.schema.names)


def row_labels(frame: Any) -> Array | None:
    """An index that repeats gives way to numbers."""
    return as_array(frame.index) if hasattr(frame, "index") and frame.index.is_unique else None


def cells_of(column: Any, rows: Array | None = None) -> Array:
    """In numpy's nearest type: all of them, or those of some rows."""
    if holds_uuids(
        getattr(getattr(column, "dtype", None), "pyarrow_dtype", None)
    ):  # which pandas can't convert
        cells = column.array.__arrow_array__()
        return objects((cells if rows is None else cells.take(rows)).to_pylist())
    if "pyarrow" in package_of(column):
        column = column.cast(column.type.value_type) if hasattr(column.type, "index_type") else column
        if "view" in str(column.type):  # which cannot be taken from
            column = column.cast(str(column.type).replace("_view", "").replace("string", "large_string"))
    if rows is not None:
        column = column.gather(rows) if "polars" in package_of(column) else column.take(rows)
    return np.asarray(column)


class Fields:
    """Some fields of a frame, as the library takes them. An index comes first, without a name."""

    def __init__(self, frame: Any, names: Sequence[Any], index: Array | None = None) -> None:
        self.frame, self.names = frame, list(names)
        self._pandas = "pandas" in package_of(frame)
        if "polars" in package_of(frame):  # whose stream has only the addresses of Python objects
            self.frame = frame.with_columns(
                type(column)(column.name, [None if cell is None else text_of(cell) for cell in column])
                for column in frame
                if str(column.dtype) == "Object"
            )
        self._series = [frame[name] for name in names] if self._pandas else []
        self._headings = list(map(str, names))
        if index is not None:
            self._series.insert(0, frame.index.to_flat_index().to_series())
            self._headings.insert(0, "")
        self._columns = [from_series(series, whole=False) for series in self._series]

    def stream(self) -> Stream | ColumnStream:
        if self._pandas:
            return ColumnStream(self._headings, self._columns, len(self.frame))
        return Stream(self.frame if self.names == field_names(self.frame) else self.frame.select(self.names))

    def roles(self, reading: Any) -> list[int]:
        roles = (c_int * len(self._headings))()
        check("arrow_roles", self.stream(), byref(reading), roles, len(roles))
        return list(roles)

    def complete(self, roles: Sequence[int]) -> None:
        """Converts all the Python objects of the fields that are read."""
        for at, (series, role) in enumerate(zip(self._series, roles, strict=False)):
            if role != NO_ROLE and self._columns[at].schema.dictionary:
                self._columns[at] = from_series(series, whole=True)
            if role <= COLUMN_IDS and (twice := self._columns[at].ambiguous):
                raise InputError(f"the id {twice.decode(errors='replace')!r} comes twice, in two types")


def header_of(names: Sequence[Any]) -> tuple[Any, dict[int, int]]:
    """A sparsum_header, and the clue to each id by its position."""
    held = Texts([str(name).encode(errors="replace") for name in names])
    header = struct("header", names=held.address, count=held.count)
    roles, clues = (c_int * held.count)(), (c_int * held.count)()
    check("header_roles", byref(header), roles, clues)
    return header, {at: clues[at] for at, role in enumerate(roles) if role <= COLUMN_IDS}


def holds_records(frame: Any) -> bool:
    return bool(header_of(field_names(frame))[0].names_records)


def refuse_index(frame: Any) -> None:
    """Unless the fields name the ids, and the index has no name that would take one's place."""
    names = field_names(frame)
    levels = [
        name for name in getattr(getattr(frame, "index", None), "names", ()) if name and name not in names
    ]
    if not levels:
        return
    clues = header_of([*names, *levels])[1]
    if sum(clues.values()) < USUAL_NAME or any(clue and at >= len(names) for at, clue in clues.items()):
        raise InputError("an index is not read; call reset_index() if it holds ids, or else give columns")


def matrix_of(frame: Any, names: Sequence[Any]) -> Array:
    """A missing cell is NaN."""
    if "pandas" not in package_of(frame):
        return np.column_stack([cells_of(frame[name]) for name in names] or [np.zeros((len(frame), 0))])
    frame = frame if list(names) == field_names(frame) else frame[names]
    cells: Array = frame.to_numpy()
    return np.where(frame.isna(), np.nan, cells) if cells.dtype == object else cells


def in_own_type(ids: Array, name: Any, types: Types) -> Array:
    return objects(map(types[name], ids)) if name in types else ids


def from_wide(frame: Any) -> Entries:
    frame = fetched(frame, names := field_names(frame))[0]
    entries = from_dense(matrix_of(frame, names))
    entries.labels = [row_labels(frame), as_array(names)]
    return entries


def from_matrix(frame: Any, reading: Any, types: Types) -> Entries:
    """Its rows are named by a field, or else by its index."""
    names, index = field_names(frame), row_labels(frame)
    pandas = "pandas" in package_of(frame)
    if reading.format:
        head = frame.iloc[:SAMPLE_ROWS] if pandas else frame
        roles = Fields(head, names[:MOST_FIELDS], index).roles(reading)[index is not None :]
        if ROW_IDS in roles:
            rows, index = factorize(cells_of(frame[name := names[roles.index(ROW_IDS)]]), "row ids")
            if len(index) < len(rows):
                raise InputError(f"the field {name!r} names the rows of this matrix, and a name comes twice")
            index = in_own_type(index, name, types)
        names[:MOST_FIELDS] = [name for name, role in zip(names, roles, strict=False) if role == VALUES]
    adjacency = pandas and index is not None and len(index) == len(names) and set(index) == set(names)
    names = list(index) if adjacency and index is not None else names
    entries = from_dense(matrix_of(frame, names), gaps=True)
    entries.labels = [index, index if adjacency else as_array(names)]
    return entries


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
    tested = options.get("where") or {}
    plain = isinstance(tested, Mapping) and all(name in names for name in tested)
    kept = [name for name in names if name in wanted or name in tested] if plain else names
    return kept, joined([None if name is None else kept.index(name) + 1 for name in wanted])


def own_ids(handle: Handle, axis: int, column: Any) -> Array:
    """The cells in which the axis's ids first stand."""
    lines = np.zeros(library.sparsum_ids_count(c_void_p(library.sparsum_table_ids(handle, axis))), np.int64)
    check("table_first_lines", handle, axis, c_void_p(lines.ctypes.data))
    return cells_of(column, lines - 1)


def holds_lists(column: Any) -> bool:
    return any(isinstance(cell, list | np.ndarray) for cell in cells_of(column[:SAMPLE_ROWS]))


def exploded(frame: Any, name: Any) -> Any:
    """With a row for each item of that field's lists."""
    if "pandas" in package_of(frame):
        return frame[frame[name].map(np.size, na_action="ignore") > 0].explode(name).infer_objects()
    if "polars" in package_of(frame):
        lists = frame[name].arr.to_list() if "Array" in str(frame[name].dtype) else frame[name]
        return frame.with_columns(lists).filter(lists.list.len() > 0).explode(name)
    compute = import_module("pyarrow.compute")
    rows = frame.drop_columns([name]).take(compute.list_parent_indices(frame[name]))
    return rows.add_column(field_names(frame).index(name), name, compute.list_flatten(frame[name]))


def read_frame(
    call: Call, frame: Any, options: Reading, purpose: dict[str, bool]
) -> Entries | tuple[Handle, list[Array | None]]:
    """The entries of a matrix; or else a table, and its ids in the frame's types."""
    given = options
    if options.get("format") == "baskets" or (len(field_names(frame)) == 1 and not options.get("format")):
        whole = fetched(frame, field_names(frame))[0]
        if len(lists := [name for name in field_names(whole) if holds_lists(whole[name])]) == 1:
            cells = cells_of(whole[lists[0]])
            return from_baskets(
                [list(cell) for cell in cells if isinstance(cell, list | np.ndarray) and len(cell)]
            )
    if options.get("format") not in (None, "table", "dense", "categories"):
        raise InputError(
            "a frame's format is table, dense or categories, or baskets if it has one field of lists, "
            f"not {options.get('format')!r}"
        )
    names, columns = choose_fields(frame, options)
    frame, types = fetched(
        frame, field_names(frame) if options.get("format") == "dense" or not columns else names
    )
    if isinstance(where := options.get("where"), Mapping):  # by labels, which can be numbers
        where = {names.index(key) + 1 if key in names else repr(key): cells for key, cells in where.items()}
        options = options | {"where": where}
    reading = read_options(options, columns, purpose)
    if options.get("format") == "dense":
        return from_matrix(frame, reading, types)
    labels = [row_labels(frame) if options.get("format") == "categories" else None, None]
    fields = Fields(frame, names, labels[0])
    try:
        roles = fields.roles(reading)
    except InputError:
        if not columns:
            refuse_index(frame)  # as the likelier cause
        raise
    if COLUMN_IDS not in roles and options.get("format") is None:
        return from_matrix(frame, reading, types)
    if COLUMN_IDS in roles and not columns:
        refuse_index(frame)
    if COLUMN_IDS in roles and holds_lists(frame[name := names[roles.index(COLUMN_IDS)]]):
        if holds_lists((flat := exploded(frame, name))[name]):
            raise InputError(
                f"the column ids must be numbers, text or times, or lists of them, unlike {name!r}"
            )
        return read_frame(call, flat, given, purpose)
    fields.complete(roles)
    handle = call.make("table", "table_from_arrow", fields.stream(), byref(reading))
    swapped = bool(options.get("transpose"))
    if COLUMN_IDS in roles:
        for role in ROW_IDS, COLUMN_IDS:
            name = names[roles.index(role)]
            labels[role] = in_own_type(own_ids(handle, role ^ swapped, frame[name]), name, types)
    labels = labels[::-1] if swapped else labels
    for axis, ids in enumerate(labels):
        check("table_set_id_type", handle, axis, b"" if ids is None else type_of(ids))
    return handle, labels
