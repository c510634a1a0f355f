"""Which fields of a frame hold its ids, values and times."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_int
from datetime import date
from numbers import Number
from typing import Any

import numpy as np

from sparsum._call import check
from sparsum._ids import Array, Texts
from sparsum._inputs import ROLES, as_dates, is_missing, is_zoned, seconds
from sparsum._native import struct

ROW_IDS, COLUMN_IDS, VALUES, TIMES, SPARE = range(5)  # sparsum_role
USUAL_NAME = 2  # sparsum_clue
SAMPLE_ROWS = 100
EARLIEST_UNIX_TIME = 3e8
SIMPLE = (str, Number, date, np.generic)
FLAG_WORDS = {"t", "f", "true", "false", "yes", "no"}
ADVICE = (
    'give columns=(ROW, COLUMN, VALUE, TIME) with None for what is absent, or format="dense" if the frame '
    'is a matrix, or format="categories" if each field holds an answer'
)


def field_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def sample_of(frame: Any, name: Any) -> Array:
    return np.asarray(frame[name][:SAMPLE_ROWS])


def kind_of(frame: Any, name: Any) -> str:
    column = frame[name][:1]
    return "M" if is_zoned(column) else str(np.asarray(column).dtype.kind)


def is_flags(frame: Any, names: list[Any]) -> bool:
    """Whether those fields hold only 0 and 1."""
    return all(kind_of(frame, name) in "biuf" and np.isin(frame[name], (0, 1)).all() for name in names)


def has_fractions(frame: Any, name: Any) -> bool:
    return kind_of(frame, name) == "f" and bool((sample_of(frame, name) % 1 > 0).any())


def converts(cell: Any, convert: Callable[[Any], object]) -> bool:
    try:
        convert(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def contents_of(frame: Any, name: Any) -> str:
    """One of "numbers", "times" and "text". Most cells decide, so that a bad one is refused later."""
    kind = kind_of(frame, name)
    if kind not in "OU":
        return "numbers" if kind in "biuf" else "times" if kind == "M" else "text"
    cells = [cell for cell in sample_of(frame, name) if isinstance(cell, SIMPLE) and not is_missing(cell)]
    if not cells or any(re.fullmatch(r"0\d+", str(cell)) for cell in cells):  # codes, such as 01234
        return "text"
    if all(str(cell).lower() in FLAG_WORDS for cell in cells):
        return "numbers"
    if 2 * sum(converts(str(cell), float) for cell in cells) > len(cells):
        return "numbers"
    dates = (np.array([cell], object) for cell in cells if str(cell)[:1].isdigit())
    return "times" if 2 * sum(converts(each, as_dates) for each in dates) > len(cells) else "text"


class Header:
    """What the names of a frame's fields say, by the library's rules for a file."""

    def __init__(self, frame: Any, pairs_only: bool = False) -> None:
        names = field_names(frame)
        held = Texts([str(name).encode(errors="replace") for name in names])
        first = [str(cell) for name in names[:1] for cell in sample_of(frame, name)]
        told = struct(
            "header",
            names=held.address,
            count=held.count,
            pairs_only=pairs_only,
            unique_first=10 * len(set(first)) >= 9 * len(first),
        )
        roles, clues = (c_int * len(names))(), (c_int * len(names))()
        check("header_roles", byref(told), roles, clues)
        self.roles: dict[Any, int] = dict(zip(names, roles, strict=True))
        self.clues: dict[Any, int] = dict(zip(names, clues, strict=True))
        self.two_kinds_of_id: bool = told.two_kinds_of_id
        self.rows_may_be_keys: bool = told.rows_may_be_keys

    def having(self, *roles: int) -> list[Any]:
        return [name for name, role in self.roles.items() if role in roles]

    def field(self, role: int) -> Any:
        """The one with that role, or None."""
        if len(found := self.having(role)) > 1:
            raise ValueError(f"it is unclear which of {found} could be the {ROLES[role]}; {ADVICE}")
        return found[0] if found else None

    def id_clues(self) -> list[int]:
        return [self.clues[name] for name in self.having(ROW_IDS, COLUMN_IDS) if self.clues[name]]

    def names_a_role(self) -> bool:
        return any(self.clues[name] for name in self.having(ROW_IDS, COLUMN_IDS, VALUES))

    def names_the_ids(self) -> bool:
        return USUAL_NAME in self.id_clues() or len(self.id_clues()) > 1


def refuse_wide(frame: Any, header: Header, rest: dict[Any, str]) -> None:
    column_ids = header.field(COLUMN_IDS)
    numbered = len({str(name).rstrip("0123456789") for name in header.roles}) == 1  # as baskets are
    wide = not header.names_the_ids() and (
        [*rest.values()].count("text") > (not numbered) or (rest and has_fractions(frame, column_ids))
    )
    if wide or (rest and not header.clues[column_ids] and is_flags(frame, [column_ids, *rest])):
        raise ValueError(
            f"this looks like a wide table, not a record in each row; {ADVICE}; or pass baskets as lists"
        )


def choose_times(frame: Any, header: Header, rest: dict[Any, str]) -> Any:
    named = header.field(TIMES)
    if named is not None and rest.get(named, "times") == "times":
        return named
    times = [name for name in rest if rest[name] == "times"]
    if len(times := [name for name in times if kind_of(frame, name) == "M"] or times) == 1:
        return times[0]
    return named if named is not None and (rest[named] == "text" or header.names_a_role()) else None


def optional_times(frame: Any, header: Header, name: Any) -> Array | None:
    """A field without a usual name counts only if all of it is times."""
    with suppress(ValueError):
        if not np.isnan(times := seconds(frame[name])).any():
            return times
    if header.clues[name]:
        warnings.warn(
            f"the field {name!r} is not read as times; convert it, as to_datetime does, and fill its gaps",
            stacklevel=1,
        )
    return None


def choose_values(frame: Any, numeric: list[Any]) -> Any:
    if not numeric:
        return None
    cells = [float(cell) if converts(cell, float) else 0 for cell in sample_of(frame, numeric[0])]
    if len(numeric) > 1 or all(cell > EARLIEST_UNIX_TIME for cell in cells):
        raise ValueError(f"it is unclear which of {numeric[:5]} could be the values; {ADVICE}")
    return numeric[0]


def choose_fields(frame: Any, header: Header, pairs_only: bool) -> list[Any]:
    """Names give roles, and a single further field of numbers, or of times, takes the one that is left."""
    rows, columns, values, _ = map(header.field, range(len(ROLES)))
    if not header.names_the_ids() and any(getattr(getattr(frame, "index", None), "names", ())):
        raise ValueError(f"an index is not read; call reset_index() if it holds ids, or {ADVICE}")
    if rows is None or columns is None:
        raise ValueError("a table needs a column of row ids, and one of column ids; an index is not read")
    if pairs_only:
        return [rows, columns]
    unsure = [name for name in header.having(VALUES, TIMES, SPARE) if header.clues[name] != USUAL_NAME]
    rest = {name: contents_of(frame, name) for name in unsure}
    refuse_wide(frame, header, rest)
    times = choose_times(frame, header, rest)
    if values is None:
        values = choose_values(frame, [name for name in rest if rest[name] == "numbers" and name != times])
    return [rows, columns, values, times]


def holds_records(frame: Any) -> bool:
    """Whether two fields are named as the ids, and they are not just two of many words that were counted."""
    if len(set(names := field_names(frame))) < len(names):
        return False
    header = Header(frame)
    ids = [name for name in header.having(ROW_IDS, COLUMN_IDS) if header.clues[name]]
    if len(names) > len(ROLES):
        ids = [name for name in ids if header.clues[name] == USUAL_NAME or str(name).lower().endswith("id")]
    return len(ids) > 1 and len(header.having(SPARE)) <= max(len(names) // 2, 6)
