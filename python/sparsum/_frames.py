"""pandas, polars and pyarrow frames: as records, whose fields go by their names, or as wide tables."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np

from sparsum._ids import Array, Texts, as_array, objects, text_of
from sparsum._inputs import ROLES, Entries, factorize, from_columns, from_dense, is_missing, package_of
from sparsum._native import Text, library

LINE_NUMBERS = len(ROLES)
EARLIEST_UNIX_TIME = 3e8
ADVICE = (
    'give columns=(ROW, COLUMN, VALUE, TIME) with None for what is absent, or format="dense" if the frame '
    'is a matrix, or format="categories" if each field holds an answer'
)


def is_frame(data: Any) -> bool:
    return bool(package_of(data) & {"pandas", "polars", "pyarrow"}) and hasattr(data, "columns")


def field_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def usual_role(name: object, ask: Any = library.sparsum_usual_field) -> int:
    held = Texts([str(name).encode()])
    return int(ask(Text.from_address(held.address)))


def likely_role(name: object) -> int:
    return usual_role(name, library.sparsum_likely_field)


def named_field(names: list[Any], role: int) -> Any:
    """The field that has the role by its usual name, or None."""
    held = Texts([str(name).encode() for name in names])
    at = library.sparsum_field_for(c_void_p(held.address), held.count, role)
    if at < -1:
        rivals = [name for name in names if likely_role(name) == role]
        raise ValueError(f"it is unclear which of {rivals} could be the {ROLES[role]}; {ADVICE}")
    return names[at] if at >= 0 else None


def hinted(names: list[Any], role: int) -> Any:
    """The one field whose less usual name suggests the role, or None."""
    found = [name for name in names if likely_role(name) == role != usual_role(name)]
    found = [name for name in found if not str(name).lower().endswith(("name", "title"))] or found
    return found[0] if len(found) == 1 else None


def kind_of(frame: Any, name: Any) -> str:
    column = frame[name][:1]
    return "M" if getattr(getattr(column, "dtype", None), "tz", None) else str(np.asarray(column).dtype.kind)


def has_fractions(frame: Any, name: Any) -> bool:
    return kind_of(frame, name) == "f" and bool((np.asarray(frame[name][:100]) % 1 > 0).any())


def names_ids(name: object) -> bool:
    return len(str(name)) > 2 and str(name).lower().endswith("id")


def is_spare(name: object) -> bool:
    """Whether a further field could hold values or times."""
    return usual_role(name) < 0 and not names_ids(name) and str(name).lower() not in ("id", "key", "year")


def choose_ids(names: list[Any], chosen: list[Any]) -> None:
    """By position, but beside a usual name one such as "movieId" goes first."""
    rest = [name for name in names if name not in chosen and usual_role(name) != LINE_NUMBERS]
    likely = [hinted(rest, role) if chosen[role] is None else chosen[role] for role in (0, 1)]
    if None not in likely:
        chosen[:2] = likely
    if chosen[:2].count(None) == 1 or (rest[:1] == ["id"] and sum(map(names_ids, rest)) > 1):
        rest.sort(key=names_ids, reverse=True)
    for role in (0, 1):
        if chosen[role] is None and rest:
            chosen[role] = rest.pop(0)
    if None in chosen[:2]:
        raise ValueError("a table needs a column of row ids, and one of column ids; an index is not read")


def choose_fields(frame: Any, pairs_only: bool) -> list[Any]:
    """Usual names take their roles, and so does a single further column of numbers, or of times."""
    names = field_names(frame)
    chosen = [named_field(names, role) for role in range(2 if pairs_only else len(ROLES))]
    named = chosen[:2] != [None, None] or None not in (hinted(names, 0), hinted(names, 1))
    if not named and any(getattr(getattr(frame, "index", None), "names", ())):
        raise ValueError(f"an index is not read; call reset_index() if it holds ids, or {ADVICE}")
    choose_ids(names, chosen)
    if pairs_only:
        return chosen[:2]
    rest = [name for name in names if name not in chosen and is_spare(name)]
    numeric, times = ([name for name in rest if kind_of(frame, name) in kinds] for kinds in ("biuf", "M"))
    wide = not named and (
        len(rest) > len(numeric) + len(times) + 1 or (rest and has_fractions(frame, chosen[1]))
    )
    if wide or (rest and likely_role(chosen[1]) != 1 and is_flags(frame, [chosen[1], *rest])):
        raise ValueError(f"this looks like a wide table, not a record in each row; {ADVICE}")
    if named and (when := hinted(numeric, 3)) is not None:
        numeric.remove(when)
        times = times or [when]
    chosen[2] = hinted(numeric, 2) if chosen[2] is None else chosen[2]
    if chosen[2] is None and numeric:
        if len(numeric) > 1 or (np.asarray(frame[numeric[0]][:100]) > EARLIEST_UNIX_TIME).all():
            raise ValueError(f"it is unclear which of {numeric[:5]} could be the values; {ADVICE}")
        chosen[2] = numeric[0]
    chosen[3] = times[0] if chosen[3] is None and len(times) == 1 else chosen[3]
    return chosen


def holds_records(frame: Any) -> bool:
    """Whether its first two fields are named as the two ids, and it has few others."""
    names = field_names(frame)
    return len(names) <= len(ROLES) and {likely_role(name) for name in names[:2]} == {0, 1}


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
    chosen = fields or choose_fields(frame, pairs_only)
    return from_columns(*(None if name is None else frame[name] for name in chosen))
