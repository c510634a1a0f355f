"""pandas, polars and pyarrow frames: as records, whose fields go by their names, or as wide tables."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_bool, c_int, c_void_p
from typing import Any

import numpy as np

from sparsum._call import check
from sparsum._ids import Array, Texts, as_array, objects, text_of
from sparsum._inputs import ROLES, Entries, factorize, from_columns, from_dense, is_missing, package_of

ROW_IDS, COLUMN_IDS, VALUES, TIMES, SPARE = range(5)  # sparsum_role
USUAL_NAME = 2  # sparsum_clue
SAMPLE_ROWS = 100
EARLIEST_UNIX_TIME = 3e8
ADVICE = (
    'give columns=(ROW, COLUMN, VALUE, TIME) with None for what is absent, or format="dense" if the frame '
    'is a matrix, or format="categories" if each field holds an answer'
)


def is_frame(data: Any) -> bool:
    return bool(package_of(data) & {"pandas", "polars", "pyarrow"}) and hasattr(data, "columns")


def field_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def kind_of(frame: Any, name: Any) -> str:
    column = frame[name][:1]
    return "M" if getattr(getattr(column, "dtype", None), "tz", None) else str(np.asarray(column).dtype.kind)


def has_fractions(frame: Any, name: Any) -> bool:
    return kind_of(frame, name) == "f" and bool((np.asarray(frame[name][:SAMPLE_ROWS]) % 1 > 0).any())


def first_rises(frame: Any) -> bool:
    if not (names := field_names(frame)) or kind_of(frame, names[0]) not in "iu":
        return False
    first = np.asarray(frame[names[0]][:SAMPLE_ROWS])
    return bool((first[1:] > first[:-1]).all())


class Header:
    """What the names of a frame's fields say, by the library's rules for a file."""

    def __init__(self, frame: Any) -> None:
        names = field_names(frame)
        held = Texts([str(name).encode() for name in names])
        roles, clues = (c_int * len(names))(), (c_int * len(names))()
        if names:
            check(
                "header_roles", c_void_p(held.address), held.count, c_bool(first_rises(frame)), roles, clues
            )
        self.roles: dict[Any, int] = dict(zip(names, roles, strict=True))
        self.clues: dict[Any, int] = dict(zip(names, clues, strict=True))

    def having(self, *roles: int) -> list[Any]:
        return [name for name, role in self.roles.items() if role in roles]

    def field(self, role: int) -> Any:
        """The one with that role, or None."""
        if len(found := self.having(role)) > 1:
            raise ValueError(f"it is unclear which of {found} could be the {ROLES[role]}; {ADVICE}")
        return found[0] if found else None

    def names_the_ids(self) -> bool:
        clues = [self.clues[name] for name in self.having(ROW_IDS, COLUMN_IDS)]
        return USUAL_NAME in clues or (len(clues) > 1 and all(clues))


def choose_ids(frame: Any, header: Header) -> list[Any]:
    chosen = [header.field(ROW_IDS), header.field(COLUMN_IDS)]
    if not header.names_the_ids() and any(getattr(getattr(frame, "index", None), "names", ())):
        raise ValueError(f"an index is not read; call reset_index() if it holds ids, or {ADVICE}")
    if None in chosen:
        raise ValueError("a table needs a column of row ids, and one of column ids; an index is not read")
    return chosen


def choose_values_and_times(frame: Any, header: Header) -> list[Any]:
    """Usual names take their roles, and so does a single further column of numbers, or of times."""
    column_ids, values, when = (header.field(role) for role in (COLUMN_IDS, VALUES, TIMES))
    rest = [name for name in header.having(VALUES, TIMES, SPARE) if header.clues[name] != USUAL_NAME]
    numeric, times = ([name for name in rest if kind_of(frame, name) in kinds] for kinds in ("biuf", "M"))
    named = header.names_the_ids()
    wide = not named and (
        len(rest) > len(numeric) + len(times) + 1 or (rest and has_fractions(frame, column_ids))
    )
    if wide or (rest and not header.clues[column_ids] and is_flags(frame, [column_ids, *rest])):
        raise ValueError(f"this looks like a wide table, not a record in each row; {ADVICE}")
    if named and when in numeric:
        numeric.remove(when)
        times = times or [when]
    if values is None or (values in rest and values not in numeric):
        values = sole_values(frame, numeric)
    if when is None or (when in rest and when not in times):
        when = times[0] if len(times) == 1 else None
    return [values, when]


def sole_values(frame: Any, numeric: list[Any]) -> Any:
    if not numeric:
        return None
    if len(numeric) > 1 or (np.asarray(frame[numeric[0]][:SAMPLE_ROWS]) > EARLIEST_UNIX_TIME).all():
        raise ValueError(f"it is unclear which of {numeric[:5]} could be the values; {ADVICE}")
    return numeric[0]


def holds_records(frame: Any) -> bool:
    """Whether its first two fields are named as the two ids, and it has few others."""
    if len(names := field_names(frame)) > len(ROLES) or len(set(names)) < len(names):
        return False
    header = Header(frame)
    return {header.roles[name] for name in names[:2] if header.clues[name]} == {ROW_IDS, COLUMN_IDS}


def row_labels(frame: Any) -> Array | None:
    """An index that repeats gives way to numbers."""
    return as_array(frame.index) if hasattr(frame, "index") and frame.index.is_unique else None


def from_wide(frame: Any, gaps: bool = False) -> Entries:
    entries = from_dense(frame, gaps)
    entries.labels = [row_labels(frame), as_array(field_names(frame))]
    return entries


def from_named_rows(frame: Any) -> Entries:
    """A wide table whose first field holds the row ids."""
    first, *names = field_names(frame)
    rows, labels = factorize(frame[first], ROLES[0])
    if len(labels) < len(rows):
        raise ValueError(f"the field {first!r} names the rows of this matrix, and a name comes twice")
    entries = from_dense(np.column_stack([np.asarray(frame[name]) for name in names]), gaps=True)
    entries.labels = [labels, as_array(names)]
    return entries


def names_rows(frame: Any) -> bool:
    """Whether the first field of a wide table holds its row ids."""
    first, *names = field_names(frame)
    if not names or len(frame) == 0:
        return False
    numbered = not hasattr(frame, "index") or frame.index.dtype.kind == "i"
    called = str(first).lower() in ("id", "name", "user", "userid", "user_id")
    return isinstance(np.asarray(frame[first][:1])[0], str) or (
        numbered and called and not is_flags(frame, [first])
    )


def from_categories(frame: Any) -> Entries:
    """Each cell that is not missing is the column `field=value`."""
    fields = {name: as_array(frame[name]) for name in field_names(frame)}
    cells = [
        (row, f"{name}={text_of(values[row]).decode(errors='surrogateescape')}")
        for row in range(len(frame))
        for name, values in fields.items()
        if not is_missing(values[row])
    ]
    columns, labels = factorize(objects(column for _, column in cells), "answers")
    rows = np.array([row for row, _ in cells], np.int32)
    return Entries((len(frame), len(labels)), columns, rows, labels=[row_labels(frame), labels])


def is_flags(frame: Any, names: list[Any]) -> bool:
    """Whether those fields hold only 0 and 1."""
    return all(kind_of(frame, name) in "biuf" and np.isin(frame[name], (0, 1)).all() for name in names)


def from_frame(frame: Any, form: str | None, fields: Sequence[Any] | None, pairs_only: bool) -> Entries:
    names = field_names(frame)
    if len(set(names)) < len(names):
        raise ValueError("two columns of the frame have the same name")
    if form == "categories":
        return from_categories(frame)
    if form == "dense" and names and names_rows(frame):
        return from_named_rows(frame)
    if form == "dense" or (
        form is None and not fields and all(kind_of(frame, name) == "b" for name in names)
    ):
        adjacency = hasattr(frame, "index") and len(frame) == len(names) and set(frame.index) == set(names)
        entries = from_wide(frame[list(frame.index)] if adjacency else frame, gaps=True)
        entries.labels[1] = entries.labels[0 if adjacency else 1]
        return entries
    if fields and (
        not 2 <= len(fields) <= len(ROLES) or any(name not in names for name in fields if name is not None)
    ):
        raise ValueError(
            f"columns must name the row ids, the column ids, and maybe values and times, among {names}"
        )
    if not fields:
        header = Header(frame)
        fields = choose_ids(frame, header) + ([] if pairs_only else choose_values_and_times(frame, header))
    return from_columns(*(None if name is None else frame[name] for name in fields))
