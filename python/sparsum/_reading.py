"""The options for reading, and their way to the library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from typing import Any

from sparsum._ids import as_list, texts_of
from sparsum._options import options_struct

Reading = dict[str, Any]


def conditions_in(where: str | Sequence[str] | Mapping[Any, Any] | None) -> list[bytes]:
    """As the command takes them."""
    if isinstance(where, Mapping):
        texts = {name: texts_of(as_list(cells)) for name, cells in where.items()}
        return [
            b"%s=%s"
            % (str(name).encode(), b",".join(b'"%s"' % text if b"," in text else text for text in own))
            for name, own in texts.items()
        ]
    return [condition.encode() for condition in ([where] if isinstance(where, str) else where or ())]


def read_options(options: Reading, columns: str | None, purpose: dict[str, bool]) -> Any:
    where = conditions_in(options.get("where"))
    fields = {"where": (c_char_p * len(where))(*where), "where_count": len(where), **purpose}
    return options_struct("read", options | {"columns": columns}, **fields)


def joined(fields: Sequence[Any]) -> str:
    return ",".join("" if name is None else str(name) for name in fields).rstrip(",")


def fields_in(columns: Sequence[Any] | str | None) -> Sequence[Any]:
    """From a sequence, or from text as the command takes it."""
    if isinstance(columns, str):
        return [name or None for name in columns.split(",")]
    return () if columns is None else list(columns)
