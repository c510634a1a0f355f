"""The C library, with the structs and result types of its header, and its tables of options."""

import ctypes
import json
import os
import re
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_size_t, c_void_p
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from sparsum._errors import InputError

# SPARSUM_BUILD lets a checkout use its build folder.
FOLDER = Path(os.environ.get("SPARSUM_BUILD") or Path(__file__).parent / "native").resolve()
library = ctypes.CDLL(str(FOLDER / "libsparsum.so.0"))

HEADER = re.sub(r"/\*.*?\*/|\bconst\b", "", (FOLDER / "sparsum.h").read_text(), flags=re.DOTALL)
CONSTANTS = dict(re.findall(r"#define (\w+) (\d+)\n", HEADER))
STRUCTS: dict[str, Any] = {}


def _type_of(name: str, stars: int) -> Any:
    if stars:
        return (c_char_p, POINTER(c_char_p))[stars - 1] if name == "char" else c_void_p
    if name.startswith("sparsum_"):
        return c_void_p if name.endswith("_callback") else STRUCTS.get(name.removeprefix("sparsum_"), c_int)
    return getattr(ctypes, f"c_{name}", None) or getattr(ctypes, f"c_{name.removesuffix('_t')}")


def _struct_of(name: str, body: str) -> Any:
    fields: list[tuple[str, Any]] = []
    for member in re.sub(r"\(\*(\w+)\)\(.*?\)", r"*\1", body, flags=re.DOTALL).split(";")[:-1]:
        if "SPARSUM_AFTER_PADDING" in member:
            fields.append(("padding", c_size_t * 0))
        base, names = member.replace("SPARSUM_AFTER_PADDING", "").split(maxsplit=1)
        for stars, field, length in re.findall(r"([*\s]*)(\w+)(?:\[(\w+)\])?", names):
            kind = _type_of(base, stars.count("*"))
            fields.append((field, kind * int(CONSTANTS.get(length, length)) if length else kind))
    if name == "text":  # It has no terminator.
        fields[0] = ("data", c_void_p)
    return type(name, (Structure,), {"_fields_": fields})


for _name, _body in re.findall(r"typedef struct sparsum_(\w+) \{(.*?)\}", HEADER, re.DOTALL):
    STRUCTS[_name] = _struct_of(_name, _body)
for _base, _stars, _name in re.findall(r"\nSPARSUM_API +(?!void)(\w+) +(\*?)(\w+)\(", HEADER):
    _pointed = _stars and STRUCTS.get(_base.removeprefix("sparsum_"))
    getattr(library, _name).restype = POINTER(_pointed) if _pointed else _type_of(_base, len(_stars))

Error, Text = STRUCTS["error"], STRUCTS["text"]
ProgressCallback = CFUNCTYPE(c_int, c_void_p, POINTER(STRUCTS["progress"]))
SectionCallback = CFUNCTYPE(None, c_void_p, POINTER(STRUCTS["section"]))
CandidateCallback = CFUNCTYPE(None, c_void_p, POINTER(STRUCTS["candidate"]))


class Option(NamedTuple):
    """As cli/main/describe_options.c writes it."""

    name: str  # the command's
    type: str
    offset: int
    lowest: float
    highest: float  # 0 for one that has no range
    words: dict[str, int]
    help: str


# Each table's options, by their keywords.
TABLES = {
    table: {keyword: Option(**entry) for keyword, entry in entries.items()}
    for table, entries in json.loads((FOLDER / "options.json").read_text()).items()
}


class Handle(c_void_p):
    """An object of the library, which is freed with this."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._free = getattr(library, f"sparsum_{kind}_free")

    def close(self) -> None:
        self._free(self)
        self.value = None

    __del__ = close


def struct(name: str, /, **fields: Any) -> Any:
    """With the library's defaults where a field is None or not given."""
    made = STRUCTS[name]()
    getattr(library, f"sparsum_{name}_init")(ctypes.byref(made), c_size_t(ctypes.sizeof(made)))
    types = dict(made._fields_)
    for field, value in fields.items():
        if value is None:
            continue
        whole = types[field] in (ctypes.c_int32, ctypes.c_int64, ctypes.c_uint64)  # which ctypes would wrap
        if whole and not (isinstance(value, Integral) and types[field](value).value == value):
            raise InputError(f"{field} is no whole number, or is out of range: {value!r}")
        if types[field] is c_char_p and isinstance(value, int) and value:  # which ctypes takes for an address
            raise TypeError(f"{field} must be text, not {value!r}")
        setattr(made, field, value.encode() if isinstance(value, str) and types[field] is c_char_p else value)
    return made
