"""Frames as Arrow C streams. polars and pyarrow make their own; pandas' is made here, without pyarrow."""

from __future__ import annotations

import ctypes
import sys
from collections import Counter
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, Structure, addressof, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from sparsum._ids import Array, as_array, texts_of
from sparsum._streams import holds_uuids, uuid_texts

SAMPLE_ROWS = 100  # that decide the roles
NUMBER_FORMATS = dict(zip("i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), "cCsSiIlLefg", strict=True))  # noqa: SIM905
Release = CFUNCTYPE(None, c_void_p)
Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
FAMILY = [("children", c_void_p), ("dictionary", c_void_p), ("release", c_void_p), ("data", c_void_p)]


class ArrowSchema(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *FAMILY,
    )


class ArrowArray(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        ("buffers", c_void_p),
        *FAMILY,
    )


class ArrowStream(Structure):
    _fields_ = (
        ("get_schema", Get),
        ("get_next", Get),
        ("get_last_error", c_void_p),
        ("release", Release),
        ("data", c_void_p),
    )


# Python owns all memory here, so there is nothing to release.
RELEASE = Release(lambda _: None)
NOT_RELEASED = ctypes.cast(RELEASE, c_void_p)
pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def pointers(addresses: Sequence[int | None]) -> Any:
    return (c_void_p * len(addresses))(*addresses)


class Column:
    """An Arrow array and its type, with all that they point to."""

    def __init__(self, form: str, length: int, *buffers: Array, gaps: Array | None = None) -> None:
        nulls = 0 if gaps is None else int(gaps.sum())
        valid = np.packbits(~gaps, bitorder="little") if gaps is not None and nulls else None
        addresses = pointers([None if part is None else part.ctypes.data for part in (valid, *buffers)])
        self.held: list[Any] = [valid, buffers, addresses]
        self.schema = ArrowSchema(form.encode(), release=NOT_RELEASED)
        self.array = ArrowArray(
            length, nulls, 0, len(addresses), 0, addressof(addresses), release=NOT_RELEASED
        )
        self.ambiguous: bytes | None = None  # the text of two different cells


def from_pyarrow(values: Any) -> Column:
    column = Column("n", 0)
    column.held += (capsules := values.__arrow_c_array__())
    column.schema = ArrowSchema.from_buffer_copy(
        ArrowSchema.from_address(pointer_in(capsules[0], b"arrow_schema"))
    )
    column.array = ArrowArray.from_address(pointer_in(capsules[1], b"arrow_array"))
    return column


def from_objects(series: Any, whole: bool) -> Column:
    """A dictionary of the cells' texts. Unless it is `whole`, only the sample and the gaps are true."""
    try:
        codes, labels = (series if whole else series.iloc[:SAMPLE_ROWS]).factorize()
    except TypeError:  # such as lists
        return Column("+s", len(series))
    texts = texts_of(as_array(labels.to_flat_index()))
    offsets = np.cumsum([0, *map(len, texts)])
    dictionary = Column("U", len(texts), offsets, np.frombuffer(b"".join(texts) + b"\0", np.uint8))
    indices = np.zeros(len(series), np.int64)
    indices[: len(codes)] = codes
    column = Column("l", len(series), indices, gaps=codes < 0 if whole else series.isna().to_numpy())
    column.schema.dictionary, column.array.dictionary = (
        addressof(dictionary.schema),
        addressof(dictionary.array),
    )
    column.held.append(dictionary)
    if len(set(texts)) < len(texts):
        column.ambiguous = Counter(texts).most_common(1)[0][0]
    return column


def from_series(series: Any, whole: bool) -> Column:
    kind = series.dtype
    if hasattr(kind, "pyarrow_dtype") or str(getattr(kind, "storage", "")).startswith("pyarrow"):
        cells = sys.modules["pyarrow"].chunked_array(series.array.__arrow_array__())
        return from_pyarrow(uuid_texts(cells) if holds_uuids(cells.type) else cells.combine_chunks())
    if getattr(kind, "tz", None):
        return from_series(series.dt.tz_convert(None), whole)
    plain = getattr(kind, "numpy_dtype", getattr(kind, "subtype", kind))  # of those with gaps, or sparse
    if (
        not isinstance(plain, np.dtype)
        or plain.kind not in "biufmM"
        or plain.itemsize > 8
        or kind.kind == "O"
    ):
        return from_objects(series, whole)
    gaps = series.isna().to_numpy(bool)
    values = (
        series.to_numpy(plain, na_value=plain.type(0)) if hasattr(kind, "numpy_dtype") else series.to_numpy()
    )
    values = np.ascontiguousarray(values, plain.newbyteorder("="))
    if plain.kind == "b":
        return Column("b", len(values), np.packbits(values, bitorder="little"), gaps=gaps)
    if plain.kind in "mM":
        unit = np.datetime_data(plain)[0][0]
        return Column(f"ts{unit}:" if plain.kind == "M" else f"tD{unit}", len(values), values, gaps=gaps)
    return Column(NUMBER_FORMATS[plain.str[1:]], len(values), values, gaps=gaps)


class Stream:
    """The library takes it as a pointer, once."""

    def __init__(self, frame: Any) -> None:
        self._capsule = frame.__arrow_c_stream__()
        self._as_parameter_ = c_void_p(pointer_in(self._capsule, b"arrow_array_stream"))


class ColumnStream:
    """Likewise, for one batch of columns."""

    def __init__(self, names: Sequence[str], columns: Sequence[Column], rows: int) -> None:
        batch = Column("+s", rows)
        for name, column in zip(names, columns, strict=True):
            column.schema.name = name.encode(errors="replace")
        for part in "schema", "array":
            children = pointers([addressof(getattr(column, part)) for column in columns])
            getattr(batch, part).n_children, getattr(batch, part).children = len(columns), addressof(children)
            batch.held += children, columns
        arrays = [batch.array]

        def give_schema(_: int, out: int) -> int:
            ctypes.cast(out, POINTER(ArrowSchema))[0] = batch.schema
            return 0

        def give_next(_: int, out: int) -> int:
            ctypes.cast(out, POINTER(ArrowArray))[0] = arrays.pop() if arrays else ArrowArray()
            return 0

        self._as_parameter_ = ctypes.pointer(ArrowStream(Get(give_schema), Get(give_next), None, RELEASE))
