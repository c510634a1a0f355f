"""The library keeps ids as text. Here they become text, and come back in the caller's type."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Sequence
from ctypes import POINTER, byref, c_int64, c_void_p
from datetime import date, datetime, timedelta, timezone
from functools import cached_property
from itertools import pairwise
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from sparsum._errors import InputError
from sparsum._native import Handle, library

Array = NDArray[Any]


def objects(things: Iterable[Any]) -> Array:
    """One dimension, even if they are tuples."""
    return np.fromiter(things, object)


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def as_array(labels: Iterable[Any]) -> Array:
    if hasattr(labels, "__array__"):
        return np.asarray(labels)
    things = objects(labels)
    kinds = set(map(type, things))
    alike = len(kinds) == 1 and issubclass(next(iter(kinds)), int | float | np.number | np.datetime64)
    numbers = np.array(things.tolist()) if alike else things
    return numbers if kinds != {int} or numbers.dtype.kind == "i" else things


def as_list(labels: Any) -> Array:
    """One id, or many."""
    many = hasattr(labels, "__array__") or (
        isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
    )
    array = as_array(labels if many else [labels])
    if array.ndim > 1 and array.shape[1:] != (1,):
        raise InputError(f"ids come as one list or column, and these have the shape {array.shape}")
    return array.ravel()


def text_of(label: Any) -> bytes:
    """1.0 is the same id as 1, since a data frame's column can turn from one into the other."""
    if isinstance(label, bytes):
        return label
    if isinstance(label, timedelta | np.timedelta64):
        second: Any = np.timedelta64(1, "s") if isinstance(label, np.timedelta64) else timedelta(seconds=1)
        label = float(label / second)
    if isinstance(label, float | np.floating) and label.is_integer():
        label = int(label)
    if isinstance(label, datetime) and label.tzinfo:
        label = label.astimezone(timezone.utc).replace(tzinfo=None)
    if isinstance(label, date | np.datetime64):
        label = np.datetime_as_string(
            np.datetime64(label.isoformat() if isinstance(label, date) else label), "auto"
        )
    return str(label).encode(errors="surrogateescape")


def texts_of(labels: Array) -> list[bytes]:
    if labels.dtype.kind in "iu":
        return [b"%d" % number for number in labels.tolist()]
    if labels.dtype.kind == "M":
        return [text.encode() for text in np.datetime_as_string(labels, "auto").tolist()]
    return list(map(text_of, labels))


def type_of(labels: Array) -> bytes:
    """What a model's file remembers. Ids of any other type come back from one as text."""
    if labels.dtype.kind in "iufbM":
        return labels.dtype.name.encode()
    kinds = {type(label).__name__.rstrip("_") for label in labels}
    return kinds.pop().encode() if kinds in ({"bytes"}, {"int"}, {"UUID"}) else b""


def labels_of(texts: list[bytes], kind: str) -> Array:
    if kind in ("bytes", "int"):
        return objects(texts if kind == "bytes" else map(int, texts))
    words = objects(text.decode(errors="surrogateescape") for text in texts)
    if kind == "UUID":
        return objects(map(UUID, words))
    return np.asarray(words == "True") if kind == "bool" else words.astype(kind) if kind else words


class Texts:
    """An array of sparsum_text."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self._bytes = np.frombuffer(b"".join(texts) + b"\0", np.uint8)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        self._pairs = np.column_stack([self._bytes.ctypes.data + lengths.cumsum() - lengths, lengths])
        self.address: int = self._pairs.ctypes.data
        self.count = len(texts)


class Ids:
    """An axis of a table, model or result, which must outlive it unless it is the `owner`. `given` are the
    caller's own."""

    def __init__(self, address: int, given: Array | None = None, owner: Handle | None = None) -> None:
        self.address, self._owner = address, owner
        self.given = None if given is None else frozen(given.copy())
        self.count: int = library.sparsum_ids_count(c_void_p(address))
        self._offsets, self._bytes = POINTER(c_int64)(), c_void_p()
        self.first = library.sparsum_ids_storage(c_void_p(address), byref(self._offsets), byref(self._bytes))
        self._type = library.sparsum_ids_type(c_void_p(address)).decode()

    @cached_property
    def texts(self) -> list[bytes]:
        if self._owner is not None and not self._owner.value:
            raise InputError("the table or model has been freed")
        if self.first >= 0:
            return texts_of(np.arange(self.first, self.first + self.count))
        offsets = self._offsets[: self.count + 1]
        stored = ctypes.string_at(self._bytes, offsets[-1])
        return [stored[begin:end] for begin, end in pairwise(offsets)]

    @cached_property
    def labels(self) -> Array:
        if self.given is not None:
            return self.given
        if self.first >= 0:
            return frozen(np.arange(self.first, self.first + self.count))
        return frozen(labels_of(self.texts, self._type))

    @cached_property
    def numbers(self) -> dict[bytes, int]:
        return {text: number for number, text in enumerate(self.texts)}

    def labels_among(self, known: Sequence[Ids]) -> Array:
        """In the types of other axes, where those have the same ids."""
        for other in known:
            if other.address == self.address:
                return other.labels
        labels = self.labels.astype(object)
        for other in reversed(known):
            numbers = np.array([other.numbers.get(text, -1) for text in self.texts], np.int64)
            if (numbers >= 0).all():
                return other.labels[numbers]
            labels[numbers >= 0] = other.labels[numbers[numbers >= 0]]
        kinds = {other.labels.dtype for other in known}
        whole = len(kinds) == 1 and not any(isinstance(label, str) for label in labels)
        return labels.astype(kinds.pop()) if whole else labels


class Labelled:
    """A table or a model, with the ids of its two axes."""

    _sources: Sequence[bytes] = ()  # the files or folders that the data came from

    def __init__(
        self, handle: Handle, ids_of: Callable[[Handle, int], int], labels: Sequence[Array | None]
    ) -> None:
        self._handle = handle
        self._ids = [Ids(ids_of(handle, axis), labels[axis], handle) for axis in (0, 1)]
        self.shape = (self._ids[0].count, self._ids[1].count)

    @property
    def row_ids(self) -> Array:
        return self._ids[0].labels

    @property
    def column_ids(self) -> Array:
        return self._ids[1].labels
