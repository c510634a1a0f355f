"""One user's list in a few calls of the library, as a service asks for it."""

from __future__ import annotations

from ctypes import addressof, byref, c_char_p, c_int64, c_void_p, string_at
from functools import partial
from typing import Any

import numpy as np

from sparsum._call import check, usage_of
from sparsum._ids import Labelled, objects
from sparsum._native import STRUCTS, Handle, Text, library, struct
from sparsum._results import Result

# The options that change nothing here.
USUAL = {"device": ("auto", "cpu"), "threads": (None, 1), "memory_limit": (None,), "progress": (False,)}

CONTEXT_OPTIONS = byref(struct("context_options", device="cpu", threads=1))
RECOMMEND_OPTIONS = bytes(struct("recommend_options", user_count=1))
ITEM, SCORE, SOURCE = 2, 3, 4
SOURCES = objects(["model", "fallback"])
MOST_ITEMS = 1000


def recommend_one(model: Labelled, user: Any, count: Any, options: dict[str, Any]) -> Result | None:
    """None unless it is a plain request for one known user. It takes too little time to need a thread
    that leaves this one free for Ctrl-C."""
    if not (type(user) in (str, int) or isinstance(user, np.integer)) or type(count) is not int:
        return None
    if not 0 < count <= MOST_ITEMS or any(
        value not in USUAL.get(name, ()) for name, value in options.items()
    ):
        return None
    spelt = str(user).encode(errors="surrogateescape")
    text = Text(c_void_p.from_buffer(c_char_p(spelt)), len(spelt))
    if library.sparsum_ids_find(c_void_p(model._ids[0].address), text) < 0:
        return None
    chosen = STRUCTS["recommend_options"].from_buffer_copy(RECOMMEND_OPTIONS)
    chosen.users, chosen.count = addressof(text), count
    context, result, rows = Handle("context"), Handle("result"), c_int64()
    check("context_new", CONTEXT_OPTIONS, byref(context))
    try:
        check("recommend", context, model._handle, byref(chosen), byref(result))
        check("result_next", result, byref(rows))
        items, scores, sources = (
            string_at(library.sparsum_result_column(result, column)[0].values, 4 * rows.value)
            for column in (ITEM, SCORE, SOURCE)
        )
    finally:
        result.close()
    columns = {
        "user": np.array([user], object if type(user) is str else None).repeat(rows.value),
        "rank": np.arange(1, rows.value + 1, dtype=np.int32),
        "item": model._ids[1].labels.take(np.frombuffer(items, np.int32)),
        "score": np.frombuffer(scores, np.float32).copy(),
        "source": SOURCES.take(np.frombuffer(sources, np.int32)),
    }
    return Result(columns, partial(usage_of, context))
