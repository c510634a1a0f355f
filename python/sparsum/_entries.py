"""Tells what kind of data the caller gave, and converts it."""

from __future__ import annotations

from collections.abc import Mapping
from io import IOBase
from typing import Any

import numpy as np

from sparsum._errors import InputError
from sparsum._graphs import from_graph, is_graph
from sparsum._inputs import (
    ROLES,
    Entries,
    from_baskets,
    from_columns,
    from_cupy,
    from_dense,
    from_scipy,
    from_torch,
    package_of,
)
from sparsum._on_gpu import in_known_library, is_on_gpu


def refuse_unclear_array(data: Any, reading: Mapping[str, Any]) -> None:
    """An array of a few columns is a matrix to `read`, but is mostly meant as records."""
    lines = isinstance(data, np.ndarray | list) and np.iterable(data) and len(data) > 0
    narrow = lines and isinstance(data[0], np.ndarray | list) and len(data[0]) <= len(ROLES)
    if narrow and not reading.get("format"):
        raise InputError(
            'say whether the array holds records or a matrix, with format="table" or format="dense"'
        )


def holds_mappings(data: Any) -> bool:
    return isinstance(data[0] if isinstance(data, list) and data else data, Mapping)


def refuse_unframed(data: Any) -> None:
    if holds_mappings(data) or getattr(getattr(data, "dtype", None), "names", None):
        raise InputError("make a data frame of this first, as with pandas.DataFrame(data)")
    if isinstance(data, IOBase):
        raise InputError("give the file's path, or read it with pandas and pass the frame")
    if type(data).__name__ == "DuckDBPyConnection":
        raise InputError("pass the relation that sql() gives, in place of what execute() gives")
    if type(data).__name__ == "Series":
        raise InputError("a Series is one field; make a frame of it and its index, as with reset_index()")


def fields_of(records: Any) -> list[tuple[Any, ...]]:
    if holds_mappings(records):
        refuse_unframed(records)
    try:
        return list(zip(*records, strict=True))
    except TypeError:
        raise InputError("records come in a list, as in [(user, item)]") from None
    except ValueError:
        raise InputError('the records differ in length; if they are baskets, give format="baskets"') from None


def in_memory(data: Any) -> Any:
    """The matrix of a backed AnnData, or one from Dask."""
    if "anndata" in package_of(data) and hasattr(data, "to_memory"):
        return data.to_memory()
    return data.compute() if "dask" in package_of(data) and hasattr(data, "chunks") else data


def entries_of(data: Any, form: str | None, pairs_only: bool = False) -> Entries:
    packages = package_of(data := in_known_library(data) if is_on_gpu(data) else in_memory(data))
    if isinstance(data, Entries):
        return data
    if form not in (None, "table", "dense", "baskets"):
        raise InputError(
            f"in memory, format is table, dense, baskets (a list) or categories (a frame), not {form!r}"
        )
    if is_graph(data):
        return from_graph(data)
    if "networkx" in packages:  # a graph's edges
        data, packages = list(data() if callable(data) else data), set()  # the call drops a multigraph's keys
    for package, convert in {
        "scipy": from_scipy,
        "torch": from_torch,
        "cupy": from_cupy,
        "cupyx": from_cupy,
    }.items():
        if package in packages:
            return convert(data)
    if form == "baskets":
        return from_baskets(list(data))
    tuples = form is None and isinstance(data, list) and all(isinstance(line, tuple) for line in data)
    if form == "table" or pairs_only or tuples:
        records = data.T if isinstance(data, np.ndarray) and data.ndim == 2 else fields_of(data)
        if not 2 <= len(records) <= len(ROLES):
            raise InputError("each record needs a row id, a column id, and maybe a value and a time")
        return from_columns(*records[: 2 if pairs_only else None])
    refuse_unframed(data)
    return from_dense(data)
