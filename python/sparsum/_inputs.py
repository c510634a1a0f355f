"""From the caller's matrices and lists to the arrays that the library takes.

Other packages are known by what their objects have, and never imported. The library checks the arrays'
contents; their types and lengths are checked here.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsum._errors import InputError
from sparsum._ids import Array, as_array, objects

ROLES = ("row ids", "column ids", "values", "times")


@dataclass
class Entries:
    shape: tuple[int, int]
    columns: Any
    rows: Any = None
    offsets: Array | None = None  # in place of the rows
    values: Any = None
    times: Array | None = None
    labels: list[Array | None] = field(default_factory=lambda: [None, None])
    directed: bool = False
    two_sided: bool = False  # rows and columns are different things
    has_gaps: bool = False  # some absent cells are unknown, and not 0
    repeats: str | None = None  # what a pair that comes twice means there
    gpu: int | None = None  # where the columns and values are
    scaled: str | None = None  # the error where counts are wanted
    normalised: str | None = None  # that of `cluster`, where a layer has them


def package_of(thing: object) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}


def numbers(array: Any, kind: Any, what: str) -> Array:
    array = np.asarray(array)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    if array.ndim != 1 or (np.dtype(kind).kind == "i" and array.dtype.kind not in "iu"):
        raise InputError(f"the {what} must be a list of {'whole ' * (np.dtype(kind).kind == 'i')}numbers")
    narrowed = kind is np.int32 and array.dtype != kind and array.size
    if narrowed and not 0 <= array.min() <= array.max() < 2**31:
        raise InputError(f"the {what} must be from 0 to the limit of 2,147,483,647")
    try:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(array, kind)
    except (TypeError, ValueError, OverflowError) as error:
        advice = (
            "pass the graph itself" if isinstance(array[0], dict) else "correct them, or give other columns"
        )
        raise InputError(f"the {what} must be numbers: {error}; {advice}") from None


def from_dense(array: Any, gaps: bool = False) -> Entries:
    """With `gaps`, NaN is no entry. Nor is 0, unless there are more gaps than zeros, as in a pivot table."""
    try:
        array = array.filled(0) if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
    except ValueError as error:
        raise InputError(f"a matrix needs rows of one length: {error}") from None
    if array.ndim != 2:
        raise InputError(f"a matrix needs 2 dimensions, and this has {array.ndim}. Reshape your data")
    try:
        array = array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except ValueError as error:
        raise InputError(
            f"a matrix holds only numbers, so drop its text or make that the index: {error}"
        ) from None
    has_nan = array.dtype.kind == "f" and np.isnan(array).any()
    if has_nan and not gaps:
        place = tuple(np.argwhere(np.isnan(array))[0].tolist())
        raise InputError(f"the matrix has NaN at {place}; write 0 for a cell that is absent")
    present = array
    if has_nan:
        absent, zeros = np.isnan(array), array == 0
        present = ~absent if absent.sum() > zeros.sum() else ~(absent | zeros)
    rows, columns = np.nonzero(present)
    return Entries(
        array.shape,
        columns,
        rows,
        values=array[rows, columns],
        two_sided=len(array) != array.shape[1],
        has_gaps=bool(has_nan),
    )


def from_scipy(matrix: Any) -> Entries:
    if len(matrix.shape) != 2:
        raise InputError(f"a matrix needs 2 dimensions, and this has {len(matrix.shape)}. Reshape your data")
    if matrix.format == "csr":
        return Entries(matrix.shape, matrix.indices, offsets=matrix.indptr, values=matrix.data, repeats="sum")
    if matrix.format == "csc":
        columns = np.repeat(np.arange(matrix.shape[1], dtype=np.int32), np.diff(matrix.indptr))
        return Entries(matrix.shape, columns, matrix.indices, values=matrix.data, repeats="sum")
    matrix = matrix.tocoo()
    return Entries(matrix.shape, matrix.col, matrix.row, values=matrix.data, repeats="sum")


def from_torch(tensor: Any) -> Entries:
    torch = sys.modules["torch"]
    if tensor.ndim != 2 or tensor.is_complex():
        raise InputError("a tensor needs 2 dimensions, and real numbers")
    tensor = tensor.detach().to_sparse_csr()
    # A number that is too large for 32 bits stays outside the table.
    columns = tensor.col_indices().clamp(-1, 2**31 - 1).int().contiguous()
    entries = Entries(
        tuple(tensor.shape),
        columns,
        offsets=tensor.crow_indices().cpu().numpy(),
        values=tensor.values().float().contiguous(),
    )
    if tensor.is_cuda:
        entries.gpu = tensor.device.index
        torch.cuda.synchronize(tensor.device)
    return entries


def from_cupy(matrix: Any) -> Entries:
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError("an array needs 2 dimensions, and real numbers")
    cupy = sys.modules["cupy"]
    rows = matrix.tocsr() if hasattr(matrix, "tocsr") else None
    with (matrix if rows is None else rows.data).device as device:
        if rows is not None:
            columns, values, offsets = rows.indices, rows.data, rows.indptr.get()
        else:  # CuPy's own conversion leaves a row's columns in any order
            places, columns = cupy.nonzero(matrix)
            values = matrix[places, columns]
            offsets = cupy.searchsorted(places, cupy.arange(len(matrix) + 1)).get()
        columns, values = (
            cupy.ascontiguousarray(columns, np.int32),
            cupy.ascontiguousarray(values, np.float32),
        )
        device.synchronize()
    return Entries(matrix.shape, columns, offsets=offsets, values=values, gpu=device.id)


def is_missing(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def factorize(column: Any, what: str) -> tuple[Array, Array]:
    """Numbers by first appearance, and the ids."""
    try:
        codes, labels = number_ids(as_array(column))
        missing = labels.dtype == object and any(map(is_missing, labels))
    except TypeError as error:
        raise InputError(
            f"the {what} must be numbers, text or times, one in each cell; convert them, or if they are "
            f"lists, give each item its own row as explode() does: {error}"
        ) from None
    if missing or (labels.dtype.kind in "fM" and np.isnan(labels).any()):
        raise InputError(f"some {what} are missing; drop those rows, or fill them in")
    return codes, labels


def number_ids(array: Array) -> tuple[Array, Array]:
    if array.ndim > 1:
        raise TypeError("a cell has several")
    if array.dtype == object:
        places: dict[Any, int] = {}
        codes = np.fromiter((places.setdefault(label, len(places)) for label in array), np.int32, len(array))
        return codes, as_array(places)
    labels, firsts, ranks = np.unique(array, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[ranks], labels[order]


def as_dates(cells: Array) -> Array:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*timezone")  # they are turned into UTC
            return cells.astype("datetime64[us]")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"times must have no gaps, and in text be like 2024-03-09 17:30, so convert them first: {error}"
        ) from None


def seconds(column: Any) -> Array:
    times = np.asarray(column)
    if times.dtype.kind in "OU" and times.size and not isinstance(times[0], np.datetime64):
        with suppress(TypeError, ValueError):
            return times.astype(np.float64)  # numpy would take digits for a year
    times = as_dates(times) if times.dtype.kind in "OU" else times
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if times.dtype.kind == "M" else times


def from_columns(rows: Any, columns: Any, values: Any = None, times: Any = None) -> Entries:
    (rows, row_labels), (columns, column_labels) = factorize(rows, ROLES[0]), factorize(columns, ROLES[1])
    return Entries(
        (len(row_labels), len(column_labels)),
        columns,
        rows,
        values=values,
        times=None if times is None else seconds(times),
        labels=[row_labels, column_labels],
    )


def from_baskets(baskets: Sequence[Any]) -> Entries:
    if any(isinstance(basket, str | bytes) or not hasattr(basket, "__len__") for basket in baskets):
        raise InputError("each basket must be a list of items, as in [['tea', 'jam']]")
    baskets = [[item for item in basket if not isinstance(item, str) or item] for basket in baskets]
    columns, labels = factorize(objects(item for basket in baskets for item in basket), "items")
    offsets = np.cumsum([0, *map(len, baskets)])
    return Entries(
        (len(baskets), len(labels)), columns, offsets=offsets, labels=[None, labels], two_sided=True
    )
