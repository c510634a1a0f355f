"""Keywords, their defaults and their help, from the library's tables of options."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from numbers import Integral
from typing import Any, TypeVar

from sparsum._call import spell
from sparsum._errors import InputError
from sparsum._native import STRUCTS, TABLES, Option, struct

Function = TypeVar("Function", bound=Callable[..., Any])

# For keywords that the command lacks, or whose values are typed otherwise there.
HELP = {
    "columns": "the fields to read: a frame's labels, or a file's header names or positions from 1",
    "device": '"auto" (default) takes a GPU when the job gains from it; "cpu", "cuda", or as in "cuda:0,1"',
    "forget_users": "keep nothing of any user; the model then serves by a history",
    "format": '"dense", "baskets", "categories" or "text": a line has numbers, items, answers or words',
    "header": "whether the file has a header (default: told from the file)",
    "ids": "list only the neighbours of these (default: everyone's)",
    "items": "the ids of an anonymous basket, which is served in place of any user",
    "layer": 'of an AnnData or an h5ad file, or "raw" (default: X)',
    "memory_limit": "the most bytes that the method takes on its device",
    "method": 'choose only among these: "linear", "filter", "als", "knn", "trending" or "popularity"',
    "min_confidence": 'such as 0.8 or "80%" (default 0)',
    "min_support": 'the fewest rows: a count such as 7, or a share such as 0.14 or "14%"; 0 lists all',
    "n_components": 'up to 1,024; "auto" (default) is the number of columns of a matrix',
    "progress": "True for a line on standard error, or a function of the stage and its fraction",
    "random_state": "the seed, or a numpy RandomState to draw it from",
    "separator": r'such as ";", "::" or "\t" (default: told from the file)',
    "unsorted": "give them as they are found, which needs no memory for them",
    "users": "one id, or several (default: all)",
    "where": 'read only the records with such values, as in {"event": ["view", "purchase"]}',
}

# scikit-learn's words for NMF's choices.
NMF_SYNONYMS: dict[str, dict[Any, Any]] = {
    "solver": {"cd": "hals", "mu": None},
    "init": dict.fromkeys(("nndsvd", "nndsvda", "nndsvdar"), "svd"),
    "beta_loss": {"kullback-leibler": "kl", 1: "kl", 2: "frobenius"},
}


def field_of(table: str, option: Option) -> str:
    """The last at the offset, as padding has no size."""
    kind = STRUCTS[f"{table}_options"]
    return str([name for name, _ in kind._fields_ if getattr(kind, name).offset == option.offset][-1])


def choice(name: str, word: str, words: Collection[str]) -> str:
    if word not in list(words):
        raise InputError(f"{name} must be one of {', '.join(words)}, not {word!r}")
    return word


def field_value(keyword: str, option: Option, value: Any, rows: int) -> Any:
    if option.type == "words":
        if not (words := [value] if isinstance(value, str) else list(value)):
            raise InputError(f"{keyword} must name at least one of {', '.join(option.words)}")
        return sum({option.words[choice(keyword, word, option.words)] for word in words})
    if option.words:
        return option.words[choice(keyword, value, option.words)]
    if option.type == "choice":
        return 2 - value  # sparsum_choice
    if option.type in ("integer", "whole") and not isinstance(value, Integral):
        raise InputError(f"{keyword} must be a whole number, not {value!r}")
    text = str(value).strip()
    if option.type == "support" and text.isdecimal():
        return int(value)
    if option.type in ("share", "support"):
        share = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if option.type == "support" and not 0 <= share <= 1:
            raise InputError(
                f'{keyword} must be a whole number of rows, or a share such as 0.14 or "14%", not {value!r}'
            )
        return math.ceil(share * rows) if option.type == "support" else float(share)
    # The library may take a lower value for its default, which only shrink and tolerance allow here.
    bounded = option.highest and keyword not in ("shrink", "tolerance")
    if bounded and not isinstance(value, str) and not value >= option.lowest:
        raise InputError(f"{keyword} must be at least {option.lowest:g}, not {value!r}")
    return value


def options_struct(table: str, given: Mapping[str, Any], rows: int = 0, /, **fields: Any) -> Any:
    """From the table's keywords among `given`, and from other `fields` of the struct, such as its lists.
    `rows` are those that a support is a share of."""
    for keyword, option in TABLES[table].items():
        if given.get(keyword) is not None and option.type != "list":
            fields[field_of(table, option)] = field_value(keyword, option, given[keyword], rows)
    return struct(f"{table}_options", **fields)


def nmf_struct(given: Mapping[str, Any]) -> Any:
    own = {name: words.get(given.get(name), given.get(name)) for name, words in NMF_SYNONYMS.items()}
    return options_struct("nmf", {**given, **own})


def default_of(table: str, option: Option) -> Any:
    """None where the method chooses."""
    value = getattr(struct(f"{table}_options"), field_of(table, option))
    if option.words:
        return next((word for word, number in option.words.items() if number == value), None)
    return value if option.type == "flag" or (option.highest and value >= option.lowest) else None


def help_for(table: str, keyword: str) -> str:
    if keyword in HELP:
        return f"{keyword}: {HELP[keyword]}"
    table = next(own for own in (table, "read", "context") if keyword in TABLES[own])
    option = TABLES[table][keyword]
    text = re.sub(r"--[a-z-]+( fast)?", lambda flag: spell(flag[0], table).rstrip("="), option.help)
    if option.words:
        words = " | ".join(f'"{word}"' for word in option.words)
        return f"{keyword}={words}: {text}"
    if letter := re.search(r" ([NX])\b", text):  # which stands for the value
        return f"{keyword}={letter[1]}: {text}"
    return f"{keyword}{'=False' * (default_of(table, option) is True)}: {text}"


def document(target: Any, table: str, keywords: Iterable[str]) -> None:
    """Adds their help to a docstring. They are the table's, or for reading or running."""
    lines = (help_for(table, keyword).replace(": (", " (", 1) for keyword in keywords)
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
        parameters = sorted([*own, *keywords.values()], key=lambda each: each.kind)
        function.__signature__ = shown.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return show
