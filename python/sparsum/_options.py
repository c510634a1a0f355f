"""Keywords, their defaults and their help, from the library's tables of options."""

from __future__ import annotations

import inspect
import json
import math
import re
from collections.abc import Callable, Collection
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

from sparsum._errors import InputError
from sparsum._native import FOLDER, STRUCTS, struct

Function = TypeVar("Function", bound=Callable[..., Any])
AS_SHARE = 'a share such as 0.14 or "14%"'


class Option(NamedTuple):
    name: str
    keyword: str
    type: str
    offset: int
    lowest: float
    highest: float
    words: dict[str, int]
    help: str


TABLES = {
    table: {entry["keyword"]: Option(**entry) for entry in entries if entry["help"]}
    for table, entries in json.loads((FOLDER / "options.json").read_text()).items()
}


def field_of(table: str, option: Option) -> str:
    kind = STRUCTS[f"{table}_options"]
    return str([name for name, _ in kind._fields_ if getattr(kind, name).offset == option.offset][-1])


def choice(name: str, word: str, words: Collection[str]) -> str:
    if word not in words:
        raise InputError(f"{name} must be one of {', '.join(words)}, not {word!r}")
    return word


def number_for(option: Option, value: Any, rows: int) -> Any:
    """What the C struct holds for a keyword's value. `rows` are those that a support is a share of."""
    if option.type in ("word", "choice"):
        return option.words[choice(option.keyword, value, list(option.words))] if option.words else 2 - value
    text = str(value).strip()
    if option.type == "support" and (isinstance(value, Integral) or text.isdecimal()):
        value = int(value)
    elif option.type in ("share", "support"):
        share = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if option.type == "support" and not 0 <= share <= 1:
            raise InputError(
                f'{option.keyword} must be a whole number of rows, or a share such as 0.14 or "14%", '
                f"not {value!r}"
            )
        value = math.ceil(share * rows) if option.type == "support" else float(share)
    if option.highest and not value >= option.lowest:
        raise InputError(f"{option.keyword} must be at least {option.lowest:g}, not {value!r}")
    return value


def take(table: str, given: dict[str, Any]) -> dict[str, Any]:
    """Removes a table's keywords from `given`, and returns them."""
    return {keyword: given.pop(keyword) for keyword in list(given) if keyword in TABLES[table]}


def options_struct(table: str, given: dict[str, Any], rows: int = 0, /, **fields: Any) -> Any:
    """From the table's keywords among `given`, and from other `fields` of the struct, such as its lists."""
    for keyword, option in TABLES[table].items():
        if given.get(keyword) is not None and option.type != "list":
            fields.setdefault(field_of(table, option), number_for(option, given[keyword], rows))
    return struct(f"{table}_options", **fields)


def default_of(table: str, option: Option) -> Any:
    """None where the method chooses."""
    value = getattr(struct(f"{table}_options"), field_of(table, option))
    if option.type == "word":
        return next((word for word, number in option.words.items() if number == value), None)
    if option.type == "text":
        return value and value.decode()
    return value if option.type == "flag" or (option.highest and value >= option.lowest) else None


def spell(flag: str, table: str) -> str:
    """An option as the command takes it, such as `--format dense`, as a keyword."""
    dashed, _, value = flag.partition(" ")
    name = dashed.lstrip("-").removeprefix("no-").replace("-", "_")
    known = (option for own in (TABLES.get(table, {}), *TABLES.values()) for option in own.values())
    option = next((option for option in known if name == option.name), None)
    if not option:
        return f"{name}="
    if option.type in ("flag", "choice"):
        return f"{option.keyword}={not dashed.startswith('--no-')}"
    value = {"tab": "\\t", "space": " "}.get(value, value) if name == "separator" else value
    return (
        f'{option.keyword}="{value.strip(chr(34) + chr(39))}"'
        if value and not option.highest
        else f"{option.keyword}={value}"
    )


def document(target: Any, table: str, keywords: Collection[str]) -> None:
    """Adds the help of a table's keywords to a docstring."""
    lines = (
        f"{keyword}{'=False' * (default_of(table, option) is True)}: "
        + (f"{' or '.join(map(repr, option.words))}; " if option.words else "")
        + re.sub(r"--[a-z-]+( fast)?", lambda flag: spell(flag[0], table), option.help)
        for keyword, option in TABLES[table].items()
        if keyword in keywords
    )
    target.__doc__ = "\n".join([inspect.cleandoc(target.__doc__ or ""), "", *lines])


def keywords_of(table: str, **defaults: Any) -> dict[str, inspect.Parameter]:
    """With the table's defaults, but for those given, which may be further keywords."""
    found = {keyword: default_of(table, option) for keyword, option in TABLES[table].items()} | defaults
    return {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in found.items()
    }


def takes(table: str, **defaults: Any) -> Callable[[Function], Function]:
    """Shows a table's keywords, which come in `**options`, in a function's signature and docstring."""

    def show(function: Function) -> Function:
        shown, keywords = inspect.signature(function), keywords_of(table, **defaults)
        document(function, table, keywords)
        own = [
            each.replace(default=keywords.pop(name).default) if name in keywords else each
            for name, each in shown.parameters.items()
        ]
        function.__signature__ = shown.replace(
            parameters=sorted([*own, *keywords.values()], key=lambda each: each.kind)
        )  # type: ignore[attr-defined]
        return function

    return show
