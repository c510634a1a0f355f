"""The C library, and the structs of include/sparsum.h. A test holds them against the header."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint64,
    c_void_p,
)
from ctypes import c_int32 as i32
from ctypes import c_int64 as i64
from numbers import Integral
from pathlib import Path
from typing import Any

# SPARSUM_BUILD lets a checkout use its build folder.
FOLDER = Path(os.environ.get("SPARSUM_BUILD") or Path(__file__).parent / "native")
library = ctypes.CDLL(str(FOLDER.resolve() / "libsparsum.so.0"))

STRUCTS: dict[str, Any] = {}


def _struct(name: str, /, **fields: Any) -> Any:
    STRUCTS[name] = type(name, (Structure,), {"_fields_": list(fields.items())})
    return STRUCTS[name]


def _sized(name: str, /, **fields: Any) -> Any:
    return _struct(name, size=c_size_t, **fields)


Error = _struct("error", status=c_int, line=i64, message=c_char * 1024)
Text = _struct("text", data=c_void_p, length=c_size_t)
Column = _struct("column", name=c_char_p, type=c_int, ids=c_void_p, values=c_void_p, stride=i64)
ProgressCallback = CFUNCTYPE(c_int, c_void_p, POINTER(_struct("progress", stage=c_char_p, fraction=c_double)))
_struct(
    "table_summary",
    format=c_char_p,
    layout=c_char_p,
    rows=i32,
    columns=i32,
    records=i64,
    entries=i64,
    repeats=i64,
    has_values=c_bool,
    has_times=c_bool,
    two_kinds_of_id=c_bool,
    skipped=i64,
    repeats_rule=c_int,
    directed=c_bool,
)
_struct("model_summary", kind=c_char_p, rows=i32, columns=i32, entries=i64)
_struct(
    "usage",
    device=c_char_p,
    device_name=c_char_p,
    device_reason=c_char_p,
    threads=i32,
    read_seconds=c_double,
    start_seconds=c_double,
    transfer_seconds=c_double,
    compute_seconds=c_double,
    write_seconds=c_double,
    peak_host_bytes=c_uint64,
    peak_device_bytes=c_uint64,
    received_bytes=c_uint64,
    ranks=i32,
    streamed=c_bool,
)
_sized(
    "context_options",
    device=c_char_p,
    threads=i32,
    seed=c_uint64,
    memory_limit=c_uint64,
    on_progress=ProgressCallback,
    progress_data=c_void_p,
    collectives=c_void_p,
    exact_ids=c_bool,
)
_sized(
    "read_options",
    format=c_char_p,
    columns=c_char_p,
    separator=c_char_p,
    header=c_int,
    repeats=c_int,
    transpose=c_bool,
    pairs_only=c_bool,
    single_use=c_bool,
    weighting=c_int,
    dat_is_baskets=c_bool,
    shared=c_bool,
    decimal=c_int,
    dates=c_int,
    where=POINTER(c_char_p),
    where_count=i32,
    skip_missing=c_bool,
    exact_numbers=c_bool,
    features=c_char_p,
)
_sized(
    "entries",
    rows=i32,
    columns=i32,
    count=i64,
    row_numbers=c_void_p,
    column_numbers=c_void_p,
    values=c_void_p,
    times=c_void_p,
    row_ids=c_void_p,
    column_ids=c_void_p,
    repeats=c_int,
    weighting=c_int,
    row_offsets=c_void_p,
    id_types=c_char_p * 2,
    on_gpu=c_bool,
)
_sized(
    "header",
    names=c_void_p,
    count=i32,
    pairs_only=c_bool,
    unique_first=c_bool,
    two_kinds_of_id=c_bool,
    rows_may_be_keys=c_bool,
    names_records=c_bool,
)
_sized(
    "factor_options",
    solver=c_int,
    rank=i32,
    iterations=i32,
    inner=i32,
    lambda_=c_double,
    bias=c_bool,
    test=c_void_p,
    on_iteration=c_void_p,
    iteration_data=c_void_p,
    implicit=c_bool,
    padding=c_char * 7,
    keep_outliers=c_bool,
)
_sized(
    "nmf_options",
    rank=i32,
    solver=c_int,
    loss=c_int,
    init=c_int,
    iterations=i32,
    inner=i32,
    restarts=i32,
    tolerance=c_double,
    l1=c_double,
    l2=c_double,
    on_iteration=c_void_p,
    iteration_data=c_void_p,
)
_sized("components_options", top=i32, names=c_bool)
_sized(
    "neighbors_options",
    of=c_int,
    k=i32,
    metric=c_int,
    center=c_bool,
    min_overlap=i32,
    shrink=c_double,
    ids=c_void_p,
    id_count=i32,
)
_sized(
    "knn_options",
    of_rows=c_int,
    k=i32,
    implicit=c_bool,
    classic=c_bool,
    metric=c_int,
    center=c_bool,
    min_overlap=i32,
    shrink=c_double,
    keep_outliers=c_bool,
)
_sized(
    "communities_options",
    effort=c_int,
    method=c_int,
    objective=c_int,
    iterations=i32,
    resolution=c_double,
    tolerance=c_double,
    directed=c_bool,
    bipartite=c_bool,
    drop_loops=c_bool,
    levels=c_bool,
    on_level=c_void_p,
    level_data=c_void_p,
    undirected=c_bool,
    unipartite=c_bool,
)
_sized("partition", edges=i64, modularity=c_double, vertices=i32, communities=i32, largest=i32 * 5)
_sized("concepts_options", min_support=i32, min_size=i32, top=i32, extents=c_bool, unsorted=c_bool)
_sized("lattice_options", min_support=i32, diagram=c_bool, names=c_char_p)
_sized("rules_options", min_support=i32, min_confidence=c_double)
_sized(
    "recommend_options",
    count=i32,
    users=c_void_p,
    user_count=i32,
    rank_by=c_int,
    history=c_void_p,
    allowed=c_void_p,
    keep_seen=c_bool,
)
_sized("evaluate_options", count=i32, padding=c_char * 4, keep_seen=c_bool)
_sized(
    "metrics",
    rmse=c_double,
    mae=c_double,
    ndcg=c_double,
    recall=c_double,
    precision=c_double,
    coverage=c_double,
    unknown_users=i32,
    unknown_items=i32,
    seen_pairs=i64,
)
_sized("split_options", by=c_int, fraction=c_double)
_sized(
    "compare_options",
    by=c_int,
    count=i32,
    fraction=c_double,
    implicit=c_bool,
    padding=c_char * 7,
    keep_seen=c_bool,
    keep_outliers=c_bool,
)
_sized(
    "comparison",
    train_records=i64,
    test_records=i64,
    test_users=i32,
    new_users=i32,
    by_time=c_bool,
    verdict=c_char * 512,
    seen_pairs=i64,
    winner=c_char * 32,
)
_sized("export_options", of=c_int, biases=c_bool)

for _name, _type in {
    "version": c_char_p,
    "ids_type": c_char_p,
    "would_overwrite": c_bool,
    "table_ids": c_void_p,
    "model_ids": c_void_p,
    "result_column": POINTER(Column),
    "table_get_summary": POINTER(STRUCTS["table_summary"]),
    "model_get_summary": POINTER(STRUCTS["model_summary"]),
    "context_usage": POINTER(STRUCTS["usage"]),
}.items():
    getattr(library, f"sparsum_{_name}").restype = _type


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
        whole = types[field] in (i32, i64, c_uint64)
        if whole and not (
            isinstance(value, Integral) and types[field](value).value == value
        ):  # ctypes would wrap it.
            raise ValueError(f"{field} is no whole number, or is out of range: {value!r}")
        setattr(made, field, value.encode() if isinstance(value, str) and types[field] is c_char_p else value)
    return made


def choice(name: str, word: str | None, words: Sequence[str], first: int = 0) -> int | None:
    """The value of an enum whose words count from `first`."""
    if word is None:
        return None
    if word not in words:
        raise ValueError(f"{name} must be one of {', '.join(words)}, not {word!r}")
    return first + words.index(word)


def at_least(least: int, **values: float | None) -> None:
    """For options where the library would take a lower value for its default, or know them by other names."""
    for name, value in values.items():
        if value is not None and not value >= least:
            raise ValueError(f"{name} must be at least {least}, not {value!r}")


def axis_of(word: str) -> int:
    return (choice("of", word, ("rows", "columns", "users", "items")) or 0) % 2
