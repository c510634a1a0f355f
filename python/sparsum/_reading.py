"""The options for reading, and their way to the library."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from typing import Any, TypedDict

from sparsum._ids import as_list, texts_of
from sparsum._native import choice, struct


class Reading(TypedDict, total=False):
    format: str | None
    columns: Sequence[Any] | str | None
    separator: str | None
    header: bool | None
    decimal: str | None
    dates: str | None
    where: str | Sequence[str] | Mapping[Any, Any] | None
    skip_missing: bool
    features: str | None
    transpose: bool
    repeats: str | None
    weighting: str | None


def merging(options: Reading) -> dict[str, int | None]:
    return {
        "repeats": choice("repeats", options.get("repeats"), ("last", "sum", "mean", "max", "error"), 1),
        "weighting": choice(
            "weighting", options.get("weighting"), ("none", "binary", "log", "tfidf", "bm25"), 1
        ),
    }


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
    header, where = options.get("header"), conditions_in(options.get("where"))
    return struct(
        "read_options",
        format=options.get("format"),
        separator=options.get("separator"),
        columns=columns,
        header=None if header is None else 2 - header,
        decimal=choice("decimal", options.get("decimal"), ("point", "comma"), 1),
        dates=choice("dates", options.get("dates"), ("dmy", "mdy", "ymd"), 1),
        where=(c_char_p * len(where))(*where),
        where_count=len(where),
        skip_missing=options.get("skip_missing"),
        features=options.get("features"),
        transpose=options.get("transpose"),
        **merging(options),
        **purpose,
    )


def joined(fields: Sequence[Any]) -> str:
    return ",".join("" if name is None else str(name) for name in fields).rstrip(",")


def fields_in(columns: Sequence[Any] | str | None) -> Sequence[Any]:
    """From a sequence, or from text as the command takes it."""
    if isinstance(columns, str):
        return [name or None for name in columns.split(",")]
    return () if columns is None else list(columns)


def as_keywords(message: str) -> str:
    """The options that a message about a frame offers, as they are typed in Python."""
    message = re.sub(
        r'--(columns|format|dates|decimal) (?:"([^"]*)"|(baskets|dense|categories|[dmy]{3}|point|comma)\b)',
        r'\1="\2\3"',
        message,
    )
    return (
        message.replace("--skip-missing", "skip_missing=True")
        .replace("--exact-ids", "exact_ids=True")
        .replace('it needs format="baskets"', "pass baskets as lists")
    )
