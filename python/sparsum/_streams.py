"""Frames whose cells are not in memory yet: lazy ones, DuckDB's relations, datasets and Arrow streams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any
from uuid import UUID

from sparsum._errors import InputError
from sparsum._inputs import package_of

# For some fields, what turns a cell back into the type that it had.
Types = dict[str, Callable[[Any], Any]]

# DuckDB's types that Arrow lacks: what they are fetched as, and their type in Python.
DUCKDB_TYPES = {"UUID": ("VARCHAR", UUID), "HUGEINT": ("DECIMAL(38, 0)", int)}


def is_relation(data: Any) -> bool:
    return type(data).__name__ == "DuckDBPyRelation"


def is_lazy(data: Any) -> bool:
    """Whether it is a frame that can fetch some of its fields, any number of times."""
    return type(data).__name__ == "LazyFrame" or is_relation(data) or hasattr(type(data), "scanner")


def is_in_memory(data: Any) -> bool:
    known = package_of(data) & {"pandas", "polars", "pyarrow"}
    return bool(known) and not is_lazy(data) and hasattr(data, "columns")


def arrow_package(purpose: str) -> Any:
    for name in "pyarrow", "polars":
        with suppress(ImportError):
            return import_module(name)
    raise ImportError(f"{purpose} needs pyarrow or polars; install either")


def drained(stream: Any) -> Any:
    package = arrow_package(f"reading a {type(stream).__name__}")
    if package.__name__ == "polars":
        return package.DataFrame(stream)
    try:
        return package.RecordBatchReader.from_stream(stream).read_all()
    except package.ArrowInvalid as error:
        raise InputError(f"the Arrow stream cannot be read as records: {error}") from None


def as_frame(data: Any) -> Any:
    """Reads a stream, which may give its rows only once. Anything else stays as it is."""
    if "pyarrow" in package_of(data) and hasattr(data, "to_reader"):  # a scanner
        data = data.to_reader()
    if (
        not hasattr(type(data), "__arrow_c_stream__")
        or type(data).__name__ in ("Series", "ChunkedArray", "Embedding")
        or is_lazy(data)
        or is_in_memory(data)
    ):
        return data
    if not len(frame := drained(data)):
        raise InputError("the Arrow stream has no rows; if it has been read already, make a new one")
    return frame


def uuid_texts(column: Any) -> Any:
    """Each distinct one is spelt once."""
    pyarrow = import_module("pyarrow")
    coded = column.cast(column.type.storage_type).dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    texts = pyarrow.array([str(UUID(bytes=cell)) for cell in coded.dictionary.to_pylist()], "large_string")
    return pyarrow.DictionaryArray.from_arrays(coded.indices, texts)


def holds_uuids(kind: Any) -> bool:
    """For a type of pyarrow or of polars."""
    return (
        kind.ext_name() if hasattr(kind, "ext_name") else getattr(kind, "extension_name", "")
    ) == "arrow.uuid"


def from_relation(relation: Any, names: Sequence[str]) -> tuple[Any, Types]:
    kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
    fields = {name: '"{}"'.format(name.replace('"', '""')) for name in names}
    types: Types = {}
    for name, field in fields.items():
        if kinds[name] in DUCKDB_TYPES:
            cast, types[name] = DUCKDB_TYPES[kinds[name]]
            fields[name] = f"CAST({field} AS {cast}) AS {field}"
    return drained(relation.project(", ".join(fields.values()))), types


def fetched(frame: Any, names: Sequence[Any]) -> tuple[Any, Types]:
    """In memory, with at least these fields, and with its UUIDs as text."""
    types: Types = {}
    if is_relation(frame):
        frame, types = from_relation(frame, names)
    elif type(frame).__name__ == "LazyFrame":
        frame = frame.select(import_module("polars").selectors.by_name(names)).collect()
    elif is_lazy(frame):
        frame = frame.scanner(columns=list(names)).to_table()
    wanted = set(names)
    if "pyarrow" in package_of(frame):
        for at, field in enumerate(frame.schema):
            if field.name in wanted and holds_uuids(field.type):
                frame = frame.set_column(at, field.name, uuid_texts(frame.column(at)))
                types[field.name] = UUID
    elif "polars" in package_of(frame):
        for name in (name for name, kind in frame.schema.items() if name in wanted and holds_uuids(kind)):
            digits = frame[name].ext.storage().bin.encode("hex")
            frame = frame.with_columns(digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))
            types[name] = UUID
    return frame, types
