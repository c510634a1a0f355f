"""From the caller's matrices, frames, graphs and lists to the arrays that the library takes.

Other packages are known by what their objects have, and never imported. The library checks the arrays'
contents; their types and lengths are checked here.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsum._ids import Array, Texts, as_array, objects
from sparsum._native import Text, library

ROLES = ("row ids", "column ids", "values", "times")
LINE_NUMBERS = len(ROLES)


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
    gpu: int | None = None  # where the columns and values are


def package_of(thing: object) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}


def is_frame(data: Any) -> bool:
    return bool(package_of(data) & {"pandas", "polars", "pyarrow"}) and hasattr(data, "columns")


def field_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def numbers(array: Any, kind: Any, what: str) -> Array:
    array = np.asarray(array)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.ndim != 1 or (np.dtype(kind).kind == "i" and array.dtype.kind not in "iu"):
        raise ValueError(f"the {what} must be a list of {'whole ' * (np.dtype(kind).kind == 'i')}numbers")
    if (
        kind is np.int32
        and array.dtype != kind
        and array.size
        and not 0 <= array.min() <= array.max() < 2**31
    ):
        raise ValueError(f"the {what} must be from 0 to the limit of 2,147,483,647")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(array, kind)


def from_dense(array: Any) -> Entries:
    array = array.filled(0) if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
    if array.ndim != 2:
        raise ValueError(f"a matrix needs 2 dimensions, and this has {array.ndim}. Reshape your data")
    array = array if array.dtype.kind in "biufc" else array.astype(np.float64)
    if array.dtype.kind == "f" and np.isnan(array).any():
        place = tuple(np.argwhere(np.isnan(array))[0].tolist())
        raise ValueError(f"the matrix has NaN at {place}; write 0 for a cell that is absent")
    rows, columns = np.nonzero(array)
    return Entries(array.shape, columns, rows, values=array[rows, columns])


def from_scipy(matrix: Any) -> Entries:
    if len(matrix.shape) != 2:
        raise ValueError(f"a matrix needs 2 dimensions, and this has {len(matrix.shape)}. Reshape your data")
    if matrix.format == "csr":
        return Entries(matrix.shape, matrix.indices, offsets=matrix.indptr, values=matrix.data)
    if matrix.format == "csc":
        columns = np.repeat(np.arange(matrix.shape[1], dtype=np.int32), np.diff(matrix.indptr))
        return Entries(matrix.shape, columns, matrix.indices, values=matrix.data)
    matrix = matrix.tocoo()
    return Entries(matrix.shape, matrix.col, matrix.row, values=matrix.data)


def from_torch(tensor: Any) -> Entries:
    torch = sys.modules["torch"]
    if tensor.ndim != 2 or tensor.is_complex():
        raise ValueError("a tensor needs 2 dimensions, and real numbers")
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
    if not hasattr(matrix, "tocsr") or matrix.dtype.kind == "c":
        raise ValueError(
            "from CuPy, give a sparse matrix of real numbers, as from cupyx.scipy.sparse.csr_matrix"
        )
    matrix = matrix.tocsr()
    with matrix.data.device as device:
        columns, values = (
            sys.modules["cupy"].ascontiguousarray(array, kind)
            for array, kind in ((matrix.indices, np.int32), (matrix.data, np.float32))
        )
        device.synchronize()
    return Entries(matrix.shape, columns, offsets=matrix.indptr.get(), values=values, gpu=device.id)


def from_graph(graph: Any) -> Entries:
    places = {node: place for place, node in enumerate(graph)}
    edges = [
        (places[start], places[end], weight) for start, end, weight in graph.edges(data="weight", default=1)
    ]
    if not graph.is_directed():
        edges += [(end, start, weight) for start, end, weight in edges if start != end]
    rows, columns, values = np.array(edges, np.float64).reshape(-1, 3).T
    nodes = as_array(places)
    return Entries(
        (len(nodes), len(nodes)),
        columns.astype(np.int32),
        rows.astype(np.int32),
        values=values,
        labels=[nodes, nodes],
        directed=graph.is_directed(),
    )


def is_missing(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def factorize(column: Any, what: str) -> tuple[Array, Array]:
    """Numbers by first appearance, and the ids."""
    packages = package_of(column)
    if "pandas" in packages:
        codes, labels = column.factorize()
        missing = (codes < 0).any()
    elif "pyarrow" in packages:
        plain = column.cast(column.type.value_type) if hasattr(column.type, "index_type") else column
        encoded = plain.dictionary_encode()
        encoded = encoded.combine_chunks() if hasattr(encoded, "combine_chunks") else encoded
        codes, labels = (
            part.to_numpy(zero_copy_only=False) for part in (encoded.indices, encoded.dictionary)
        )
        missing = column.null_count > 0
    elif (array := as_array(column)).dtype == object:
        places: dict[Any, int] = {}
        codes = np.fromiter((places.setdefault(label, len(places)) for label in array), np.int32, len(array))
        labels = as_array(places)
        missing = any(map(is_missing, places))
    else:
        labels, firsts, codes = np.unique(array, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        codes, labels, missing = np.argsort(order)[codes], labels[order], False
    labels = np.asarray(labels)
    if missing or (labels.dtype.kind in "fM" and np.isnan(labels).any()):
        raise ValueError(f"some {what} are missing; drop those rows, or fill them in")
    return codes, labels


def seconds(column: Any) -> Array:
    zoned = "pandas" in package_of(column) and getattr(column.dtype, "tz", None)
    times = np.asarray(column.dt.tz_convert(None) if zoned else column)
    if times.dtype.kind in "OU":
        times = times.astype("datetime64[us]")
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


def usual_role(name: object) -> int:
    held = Texts([str(name).encode()])
    return int(library.sparsum_usual_field(Text.from_address(held.address)))


def kind_of(frame: Any, name: Any) -> str:
    column = frame[name][:1]
    return "M" if getattr(getattr(column, "dtype", None), "tz", None) else str(np.asarray(column).dtype.kind)


def names_ids(name: object) -> bool:
    return len(str(name)) > 2 and str(name).lower().endswith("id")


def choose_ids(names: list[Any], chosen: list[Any]) -> None:
    """By position, but beside a usual name one such as "movieId" goes first."""
    rest = [name for name in names if name not in chosen and usual_role(name) != LINE_NUMBERS]
    if chosen[:2].count(None) == 1:
        rest.sort(key=names_ids, reverse=True)
    for role in (0, 1):
        if chosen[role] is None and rest:
            chosen[role] = rest.pop(0)
    if None in chosen[:2]:
        raise ValueError("a table needs a column of row ids, and one of column ids; an index is not read")


def choose_fields(frame: Any, pairs_only: bool) -> list[Any]:
    """Usual names take their roles, and so does a single further column of numbers, or of times."""
    names = field_names(frame)
    chosen = [next((name for name in names if usual_role(name) == role), None) for role in range(len(ROLES))]
    choose_ids(names, chosen)
    if pairs_only:
        return chosen[:2]
    rest = [
        name
        for name in names
        if name not in chosen and usual_role(name) != LINE_NUMBERS and not names_ids(name)
    ]
    numeric, times = ([name for name in rest if kind_of(frame, name) in kinds] for kinds in ("biuf", "M"))
    if chosen[2] is None and numeric:
        if len(numeric) > 1 or (np.asarray(frame[numeric[0]][:100]) > 1e9).all():  # as Unix times are
            raise ValueError(
                f"it is unclear which of {numeric[:5]} could be the values; give columns=(ROW, COLUMN, "
                'VALUE, TIME) with None for what is absent, or format="dense" if the frame is a matrix'
            )
        chosen[2] = numeric[0]
    chosen[3] = times[0] if chosen[3] is None and len(times) == 1 else chosen[3]
    return chosen


def from_wide(frame: Any) -> Entries:
    """A frame as a matrix. An index that repeats gives way to numbers."""
    entries = from_dense(frame)
    named = hasattr(frame, "index") and frame.index.is_unique
    entries.labels = [as_array(frame.index) if named else None, as_array(field_names(frame))]
    return entries


def is_flags(frame: Any) -> bool:
    """Whether a frame holds only 0 and 1."""
    names = field_names(frame)
    return all(kind_of(frame, name) in "biuf" and np.isin(frame[name], (0, 1)).all() for name in names)


def from_frame(frame: Any, form: str | None, fields: Sequence[Any] | None, pairs_only: bool) -> Entries:
    names = field_names(frame)
    if len(set(names)) < len(names):
        raise ValueError("two columns of the frame have the same name")
    if form == "dense" or (
        form is None and not fields and all(kind_of(frame, name) == "b" for name in names)
    ):
        adjacency = hasattr(frame, "index") and len(frame) == len(names) and set(frame.index) == set(names)
        entries = from_wide(frame[list(frame.index)] if adjacency else frame)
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


def from_baskets(baskets: Sequence[Any]) -> Entries:
    if any(isinstance(basket, str | bytes) or not hasattr(basket, "__len__") for basket in baskets):
        raise ValueError("each basket must be a list of items, as in [['tea', 'jam']]")
    columns, labels = factorize(objects(item for basket in baskets for item in basket), "items")
    offsets = np.cumsum([0, *map(len, baskets)])
    return Entries((len(baskets), len(labels)), columns, offsets=offsets, labels=[None, labels])


def entries_of(data: Any, form: str | None, fields: Sequence[Any] | None, pairs_only: bool) -> Entries:
    packages = package_of(data)
    if isinstance(data, Entries):
        return data
    if form not in (None, "table", "dense", "baskets"):
        raise ValueError(f"data in memory can have the format table, dense or baskets, not {form!r}")
    if type(data).__name__ == "LazyFrame":
        raise ValueError("collect the frame first")
    if "networkx" in packages and not hasattr(data, "is_directed"):  # a graph's edges
        data, packages = list(data), set()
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
