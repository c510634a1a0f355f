"""Results in an AnnData, under the keys where scanpy looks for them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from sparsum._anndata import SIDES, is_anndata, listed, names_of
from sparsum._errors import InputError
from sparsum._ids import Array, texts_of
from sparsum._results import Result

# By an attribute of the AnnData, such as obs, and the key there.
Additions = dict[tuple[str, str], Any]


def places_among(ids: Array, names: Array) -> Array:
    """Of each name, or -1. The ids of a matrix are positions, so they match only as many names. In a file
    they count from 1."""
    known = {text: place for place, text in enumerate(texts_of(ids))}
    places = np.array([known.get(text, -1) for text in texts_of(names)], np.int64)
    firsts = (0, 1) if (places < 0).any() else (0,)
    if ids.dtype.kind in "iu" and any(np.array_equal(ids, first + np.arange(len(ids))) for first in firsts):
        return np.arange(len(ids)) if len(ids) == len(names) else np.full(len(names), -1)
    return places


def places_on(data: Any, side: str, ids: Array) -> Array:
    """A result from an h5ad file has the `gene_ids`, where there are any."""
    places = places_among(ids, names_of(data, side))
    if side == "var" and (places < 0).all() and "gene_ids" in data.var:
        return places_among(ids, np.asarray(data.var["gene_ids"]))
    return places


def matched(data: Any, ids: Array, axis: int) -> tuple[int, Array]:
    """The AnnData's axis that has these ids, which is likely the one given, and their places."""
    if not is_anndata(data) or not hasattr(data, "uns"):
        raise InputError(f"write_to needs an AnnData, not {type(data).__name__}")
    if data.is_view:
        raise InputError("this AnnData is a view; write to the whole one, or to a copy()")
    for own in axis, 1 - axis:
        if ((places := places_on(data, SIDES[own], ids)) >= 0).any():
            return own, places
    raise InputError(
        f"none of the result's {len(ids):,} ids, such as {listed(ids[:1].tolist())}, is among the AnnData's "
        "names; a result from a matrix needs as many rows as the AnnData has"
    )


def spread(values: Array, places: Array, absent: float = np.nan) -> Array:
    found = values[places]
    found[places < 0] = absent
    return found


def add(data: Any, additions: Additions, overwrite: bool) -> None:
    """All of them, or none."""
    taken = [f"{part}[{key!r}]" for part, key in additions if key in getattr(data, part)]
    if taken and not overwrite:
        raise InputError(f"the AnnData already has {', '.join(taken)}; give another key, or overwrite=True")
    for (part, key), value in additions.items():
        getattr(data, part)[key] = value
        if overwrite and part == "obs":  # what scanpy derived from the old groups
            data.uns.pop(f"dendrogram_{key}", None)


def write_factors(
    data: Any,
    ids: tuple[Array, Array],
    factors: tuple[Array, Array],
    axis: int,
    keys: tuple[str, str],
    summary: dict[str, Any],
    overwrite: bool,
) -> None:
    """The scores of that axis come first, and then the loadings, which are 0 for a gene that was not used."""
    axis, places = matched(data, ids[0], axis)
    additions: Additions = {(f"{SIDES[axis]}m", f"X_{keys[0]}"): spread(factors[0], places)}
    if ((places := places_on(data, SIDES[1 - axis], ids[1])) >= 0).any():
        additions[f"{SIDES[1 - axis]}m", keys[1]] = spread(factors[1], places, 0)
    add(data, additions | {("uns", keys[0]): summary}, overwrite)


def ranked_genes(data: Any, markers: Result, columns: Array, key: str, present: Array) -> Any:
    """scanpy needs as many markers for each group, and the figures of a test, which are NaN here. None if
    the markers are not this AnnData's genes."""
    places, genes, numbers = places_on(data, "var", columns), names_of(data, "var"), markers._numbers["id"]
    if use_raw := data.raw is not None and not np.isin(numbers, places).all():
        genes = np.asarray(data.raw.var_names)
        places = places_among(columns, genes)
        if (places < 0).all() and "gene_ids" in data.raw.var:
            places = places_among(columns, np.asarray(data.raw.var["gene_ids"]))
    kept = np.isin(numbers, places) & np.isin(markers.cluster, present)
    groups = np.unique(markers.cluster[kept])
    if not len(groups):
        return None
    lists = [np.flatnonzero(kept & (markers.cluster == group)) for group in groups]
    rows = np.array([own[: min(map(len, lists))] for own in lists])
    names = np.empty(len(columns), object)
    names[places[places >= 0]] = genes[places >= 0]
    tables = {"names": names[numbers[rows]], "scores": (markers.inside - markers.outside)[rows]}
    tables |= dict.fromkeys(("logfoldchanges", "pvals", "pvals_adj"), np.full(rows.shape, np.nan))
    return {
        "params": {"groupby": key, "reference": "rest", "method": "share_difference", "use_raw": use_raw},
        **{
            name: np.rec.fromarrays(table, [(str(group), table.dtype) for group in groups])
            for name, table in tables.items()
        },
    }


def write_groups(data: Any, groups: Any, axis: int, key: str | None, overwrite: bool) -> None:
    axis, places = matched(data, groups.id, axis)
    side, own = SIDES[axis], list(groups.columns)[1]
    name = key or own
    additions: Additions = {}
    for column, values in groups.columns.items():
        if column == own or column.startswith("level_"):
            codes, labels = spread(values, places, -1), list(map(str, range(values.max() + 1)))
            categories = sys.modules["pandas"].Categorical.from_codes(codes, labels)
            additions[side, name if column == own else f"{name}_{column}"] = (
                categories.remove_unused_categories()
            )
        elif column == "confidence":
            additions[side, f"{name}_{column}"] = spread(values, places)
    if "x" in groups.columns:
        additions[f"{side}m", f"X_{key or 'umap'}"] = spread(np.column_stack([groups.x, groups.y]), places)
    if side == "obs" and hasattr(groups, "markers"):
        present = groups[own][places[places >= 0]]
        if ranked := ranked_genes(data, groups.markers, groups._marked, name, present):
            additions["uns", f"{key}_markers" if key else "rank_genes_groups"] = ranked
    add(data, additions, overwrite)
