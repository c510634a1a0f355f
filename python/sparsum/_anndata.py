"""An AnnData as entries: its cells are the rows, and its genes the columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsum._entries import entries_of
from sparsum._errors import InputError
from sparsum._ids import Array, as_array
from sparsum._inputs import Entries, package_of

SIDES = ("obs", "var")


def is_anndata(data: Any) -> bool:
    """Or the `raw` of one."""
    return "anndata" in package_of(data) and hasattr(data, "var_names")


def listed(names: Iterable[Any]) -> str:
    return ", ".join(map(repr, names)) or "none"


def names_of(data: Any, side: str) -> Array:
    names = getattr(data, f"{side}_names")
    if not names.is_unique:
        raise InputError(
            f"{names[names.duplicated()][0]!r} comes twice in {side}_names; call {side}_names_make_unique()"
        )
    return as_array(names)


def layers_of(data: Any) -> list[str]:
    layers = [name for name in getattr(data, "layers", ()) if name is not None]  # None can stand for X
    return layers + ["raw"] * ("raw" not in layers and getattr(data, "raw", None) is not None)


def holds_whole_numbers(matrix: Any) -> bool:
    """By its first rows."""
    first = np.asarray(entries_of(matrix[:8], "dense").values)
    return bool((first == first.round()).all())


def chosen_features(source: Any, asked: str | None) -> Array | None:
    """As in a 10x folder. None is all."""
    types = np.char.lower(np.asarray(source.var.get("feature_types", ()), str))
    wanted = asked.lower() if asked else "gene expression"
    if asked and wanted not in ("all", *types):
        raise InputError(
            f"no feature has the type {asked!r}; its types are {listed(np.unique(types).tolist())}"
        )
    return np.flatnonzero(types == wanted) if wanted in types and (types != wanted).any() else None


def from_anndata(data: Any, layer: str | None, features: str | None = None) -> Entries:
    layers, asked = layers_of(data), layer is not None
    layer = None if layer == "X" and layer not in layers else layer
    if layer is not None and layer not in layers:
        raise InputError(f"the AnnData has no layer {layer!r}; it has {listed(layers)}")
    source = data.raw if layer == "raw" and layer not in data.layers else data
    if layer == "raw" and source is not data and not source.var_names.is_unique:
        raise InputError(
            "a name comes twice in raw.var_names; pass raw.to_adata(), after its var_names_make_unique()"
        )
    labels: list[Array | None] = [names_of(data, "obs"), names_of(source, "var")]
    matrix = source.X if layer is None or source is not data else data.layers[layer]
    if matrix is None:
        raise InputError(f"the AnnData has no X; choose among its layers with layer=: {listed(layers)}")
    if (kept := chosen_features(source, features)) is not None:
        matrix, labels[1] = matrix[:, kept], as_array(source.var_names[kept])
    entries = entries_of(matrix, "dense")
    entries.labels, entries.two_sided = labels, True
    if len(entries.values) and entries.values.min() < 0:
        others = [name for name in layers if name != layer]
        entries.scaled = (
            f"{'X' if layer is None else f'the layer {layer!r}'} has negative values, as after scaling, "
            "and this needs counts; "
            + (f"choose them with layer=, among {listed(others)}" if others else "it has no other layers")
        )
    elif not asked and not holds_whole_numbers(matrix):
        counts = [name for name in layers if name in data.layers and holds_whole_numbers(data.layers[name])]
        if counts:
            entries.normalised = (
                f"X has fractions, and this needs counts; choose them with layer=, among {listed(counts)}, "
                'or say layer="X"'
            )
    return entries


def field_of(data: Any, side: str, name: str) -> Any:
    fields = getattr(data, side, {})
    if name not in fields:
        raise InputError(f"{name!r} is no file, and no field of {side}, which has {listed(fields)}")
    return fields[name]
