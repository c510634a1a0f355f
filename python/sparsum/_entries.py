"""Tells what kind of data the caller gave, and converts it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsum._frames import from_frame, is_frame
from sparsum._inputs import (
    ROLES,
    Entries,
    from_baskets,
    from_columns,
    from_cupy,
    from_dense,
    from_graph,
    from_scipy,
    from_torch,
    package_of,
)


def entries_of(data: Any, form: str | None, fields: Sequence[Any] | None, pairs_only: bool) -> Entries:
    packages = package_of(data)
    if isinstance(data, Entries):
        return data
    if form not in (None, "table", "dense", "categories" if is_frame(data) else "baskets"):
        raise ValueError(
            f"in memory, format is table, dense, baskets (a list) or categories (a frame), not {form!r}"
        )
    if type(data).__name__ == "LazyFrame":
        raise ValueError("collect the frame first")
    if "networkx" in packages and not hasattr(data, "is_directed"):  # a graph's edges
        data, packages = list(data() if callable(data) else data), set()  # the call drops a multigraph's keys
    if is_frame(data):
        return from_frame(data, form, fields, pairs_only)
    if fields:
        raise ValueError("columns is for a file or a data frame")
    for package, convert in {
        "scipy": from_scipy,
        "torch": from_torch,
        "cupy": from_cupy,
        "cupyx": from_cupy,
        "networkx": from_graph,
    }.items():
        if package in packages:
            return convert(data)
    if form == "baskets":
        return from_baskets(list(data))
    tuples = form is None and isinstance(data, list) and all(isinstance(line, tuple) for line in data)
    if form == "table" or pairs_only or tuples:
        records = data.T if isinstance(data, np.ndarray) and data.ndim == 2 else list(zip(*data, strict=True))
        if not 2 <= len(records) <= len(ROLES):
            raise ValueError("each record needs a row id, a column id, and maybe a value and a time")
        return from_columns(*records[: 2 if pairs_only else None])
    return from_dense(data)
