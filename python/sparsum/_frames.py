"""pandas, polars and pyarrow frames: as records, whose fields go by their names, or as wide tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsum._fields import (
    ADVICE,
    USUAL_NAME,
    Header,
    choose_fields,
    field_names,
    is_flags,
    kind_of,
    optional_times,
)
from sparsum._ids import Array, as_array, objects, text_of
from sparsum._inputs import ROLES, Entries, factorize, from_columns, from_dense, is_missing, package_of

FEWEST_KEYS = 20


def is_frame(data: Any) -> bool:
    return bool(package_of(data) & {"pandas", "polars", "pyarrow"}) and hasattr(data, "columns")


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


def from_records(frame: Any, fields: Sequence[Any]) -> Entries:
    entries = from_columns(*(None if name is None else frame[name] for name in fields))
    entries.layout = ", ".join(
        f"{role} {name!r}" for role, name in zip(ROLES, fields, strict=False) if name is not None
    )
    return entries


def from_named_records(frame: Any, pairs_only: bool) -> Entries:
    header = Header(frame, pairs_only)
    fields = choose_fields(frame, header, pairs_only)
    when = fields.pop() if not pairs_only and header.clues.get(fields[-1], USUAL_NAME) != USUAL_NAME else None
    entries = from_records(frame, fields)
    if header.rows_may_be_keys and not pairs_only and entries.shape[0] == len(frame) >= FEWEST_KEYS:
        raise ValueError(f"no {fields[0]!r} comes twice, so it looks like a key and not the row id; {ADVICE}")
    if when is not None and (times := optional_times(frame, header, when)) is not None:
        entries.times, entries.layout = times, f"{entries.layout}, times {when!r}"
    entries.two_kinds_of_id = header.two_kinds_of_id
    return entries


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
    return from_records(frame, fields) if fields else from_named_records(frame, pairs_only)
