"""Embeddings, and the groups in a table or a graph."""

from __future__ import annotations

import os
from contextlib import closing
from ctypes import byref, c_int32, c_void_p
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from sparsum._anndata import SIDES, field_of, is_anndata
from sparsum._call import Call, path_of
from sparsum._entries import refuse_unclear_array
from sparsum._errors import InputError
from sparsum._graphs import attribute_of, from_two_sides, is_graph, is_igraph
from sparsum._ids import Array, Ids, objects
from sparsum._methods import Neighbors
from sparsum._models import Model
from sparsum._native import Handle, library, struct
from sparsum._options import options_struct, takes
from sparsum._results import Result, collect, plain, view
from sparsum._scanpy import write_factors, write_groups
from sparsum._tables import opened

__all__ = ["Clusters", "Communities", "Embedding", "cluster", "communities", "embed"]


class Embedding(Result):
    """id, factor_1, factor_2, ...; `scores` has those as one array. `model` transforms new rows."""

    scores: Array
    singular_values: Array
    variance_shares: Array
    model: Model
    _of: int
    _side: int  # of an AnnData
    _centered: bool

    def write_to(self, adata: Any, key: str | None = None, *, overwrite: bool = False) -> None:
        """Adds obsm["X_pca"], varm["PCs"] and uns["pca"] to an AnnData; or with a `key`, obsm["X_KEY"],
        varm["KEY"] and uns["KEY"]. Cells and genes are matched by id."""
        loadings = self.model.factors(("columns", "rows")[self._of])
        summary = {
            "params": {"zero_center": self._centered},
            "variance": self.singular_values.astype(float) ** 2 / max(len(self) - 1, 1),
            "variance_ratio": self.variance_shares.astype(float),
        }
        ids, keys = (self.id, self.model._ids[1 - self._of].labels), (key or "pca", key or "PCs")
        write_factors(adata, ids, (self.scores, loadings), self._side, keys, summary, overwrite)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.scores, dtype) if copy else np.asarray(self.scores, dtype)


@takes("embed")
def embed(data: Any, rank: int | None = None, **options: Any) -> Embedding:
    """The scores U S of a truncated SVD, or with `center` of a PCA. A sparse table stays sparse."""
    chosen = options_struct("embed", options | {"rank": rank})
    count, lists = c_int32(), (c_void_p(), c_void_p())
    with opened(data, options, "embed", single_use=True, starts_gpu=True) as (call, table):
        model = Model(
            call.make("model", "embed", table._handle, byref(chosen)), [ids.given for ids in table._ids]
        )
        call.run("model_spectrum", model._handle, byref(count), *map(byref, lists))
        usage = call.usage
    model._sources = table._sources
    scores = model.factors(("rows", "columns")[chosen.of])
    factors = {f"factor_{at + 1}": column for at, column in enumerate(scores.T)}
    made = Embedding({"id": table._ids[chosen.of].labels, **factors}, usage)
    made.scores, made.model, made._centered = scores, model, bool(chosen.center)
    made._of, made._side = chosen.of, chosen.of ^ bool(options.get("transpose"))
    made.singular_values, made.variance_shares = (
        view(at.value or 0, np.float32, count.value).copy() for at in lists
    )
    return made


def labels_in(data: Any, labels: Any, axis: int = 0) -> Any:
    """A name is first looked for among the fields of an AnnData, or the attributes of a graph's vertices."""
    if not isinstance(labels, str):
        return labels
    is_file = Path(labels).exists() or Path(labels.rpartition(":")[0]).is_file()
    if isinstance(data, str | os.PathLike) and Path(data).suffix == ".h5ad" and not is_file:
        return f"{os.fspath(data)}:{labels}"
    if not (is_graph(data) or is_anndata(data)):
        return labels
    if is_anndata(data):
        own = labels in getattr(data, SIDES[axis], ()) or not is_file
        return field_of(data, SIDES[axis], labels) if own else labels
    if (values := attribute_of(data, labels)) is None and not is_file:
        raise InputError(f"{labels!r} is no file, and no attribute of the vertices")
    return values or labels


def label_each(labels: Any, ids: Ids) -> list[Any]:
    """In the order of the ids, with None for one that is missing."""
    if hasattr(labels, "isna"):
        index = getattr(labels, "index", None)
        labels = np.where(labels.isna(), np.array(None), labels.astype(object))
        # A matrix's rows have no names, so its index says nothing.
        if index is not None and ids.first < 0 and index.isin(ids.labels).any() and index.is_unique:
            labels = dict(zip(index, labels, strict=True))
    given = [labels.get(member) for member in plain(ids.labels)] if isinstance(labels, dict) else list(labels)
    if len(given) != ids.count:
        raise InputError(f"there are {len(given):,} labels for {ids.count:,} members")
    return [
        None
        if type(label).__name__ == "NAType" or (isinstance(label, float | np.floating) and np.isnan(label))
        else label
        for label in given
    ]


def number_labels(call: Call, labels: Any, ids: Ids) -> Array:
    """From 0, and -1 for one that is missing."""
    numbers = np.empty(ids.count, np.int32)
    if isinstance(labels, str | os.PathLike):
        call.run(
            "read_labels", call.context, path_of(labels), c_void_p(ids.address), c_void_p(numbers.ctypes.data)
        )
        return numbers
    known: dict[Any, int] = {}
    numbers[:] = [
        -1 if label is None else known.setdefault(label, len(known)) for label in label_each(labels, ids)
    ]
    return numbers


class Groups(Result):
    """What is not asked for is None."""

    count: int
    modularity: float
    null_modularity: float | None = None  # of a rewired graph
    structure: bool | None = None
    stabilities: Array | None = None  # of each group
    ari: float | None = None
    nmi: float | None = None
    svg: str | None = None  # the map as a picture
    _side = 0  # of an AnnData

    @property
    def labels(self) -> Array:
        return list(self.columns.values())[1]

    def to_sets(self) -> list[set[Any]]:
        """As NetworkX gives them, the largest first."""
        sets: list[set[Any]] = [set() for _ in range(self.count)]
        for member, label in zip(plain(self.id), self.labels.tolist(), strict=True):
            sets[label].add(member)
        return sets

    def write_to(self, adata: Any, key: str | None = None, *, overwrite: bool = False) -> None:
        """Adds the groups, their confidence and levels to an AnnData's obs, the map as obsm["X_umap"] and
        the markers as uns["rank_genes_groups"]; or with a `key`, obs["KEY"], obsm["X_KEY"] and
        uns["KEY_markers"]. Cells are matched by id. Groups of genes go to var and varm."""
        write_groups(adata, self, self._side, key, overwrite)

    def __init__(self, call: Call, groups: Handle, axes: list[Ids], labels: Any) -> None:
        found = collect(call, "groups_members", groups, id=axes)
        super().__init__(found.columns, found.usage)
        summary = library.sparsum_groups_get_summary(groups).contents
        self.count, self.modularity = summary.count, summary.modularity
        if summary.judged:
            self.null_modularity, self.structure = summary.null_modularity, summary.structure
            self.stabilities = view(summary.stabilities, np.float32, summary.count).copy()
        if "x" in self.columns:
            self.svg = collect(call, "groups_draw", groups, None)["svg"][0]
        if labels is not None:
            address = library.sparsum_groups_ids(groups)
            ids = Ids(address, Ids(address).labels_among(axes))
            numbers, scores = number_labels(call, labels, ids), struct("agreement")
            call.run("groups_score", call.context, groups, c_void_p(numbers.ctypes.data), byref(scores))
            self.ari, self.nmi = scores.ari, scores.nmi


class Clusters(Groups):
    """id, cluster, confidence, and what the options add, in the order of the input."""

    markers: Result  # cluster, rank, id, inside, outside
    _marked: Array  # the ids that markers were chosen among


@takes("cluster")
def cluster(data: Any, *, labels: Any = None, **options: Any) -> Clusters:
    """The groups among the rows of counts or vectors, with their confidence and markers. `labels` are known
    groups to score them against: one for each row, a dict or Series by id, a field of an AnnData's obs, or
    a file."""
    chosen = options_struct("cluster", options)
    axis = chosen.of ^ bool(options.get("transpose"))
    labels = labels_in(data, labels, axis)
    with opened(data, options, "cluster", single_use=True, starts_gpu=True) as (call, table):
        if not table._weighted:
            table._require_counts('; or say weighting="none" to take the values as they are')
        if table._normalised:
            raise InputError(table._normalised)
        with closing(call.make("groups", "cluster", table._handle, byref(chosen))) as groups:
            made = Clusters(call, groups, [table._ids[chosen.of]], labels)
            made.markers = collect(call, "groups_markers", groups, id=[table._ids[1 - chosen.of]])
    made._side, made._marked = axis, table._ids[1 - chosen.of].labels
    return made


class Communities(Groups):
    """id, community. `labels` are in the order of a matrix's rows or a graph's nodes, and for a list of
    edges in that of `id`. With `bipartite`, the columns follow the rows, except that an igraph graph
    keeps its order."""

    components: int  # connected ones


@takes("communities", directed=None, bipartite=None)
def communities(
    data: Any,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    labels: Any = None,
    **options: Any,
) -> Communities:
    """Leiden or Louvain communities of a graph, or of the result of `neighbors`. It is directed or
    bipartite where the data says so, unless an option overrides that. `labels` are as for `cluster`, or
    name an attribute of a graph's vertices."""
    keeps_order, places = is_igraph(data), None
    labels = labels_in(data, labels)
    if bipartite and is_graph(data):
        data, places = from_two_sides(data)
        if isinstance(labels, list | tuple | np.ndarray) and len(labels) == len(places):  # rows are scored
            labels = list(compress(labels, places < data.shape[0]))
    chosen = options_struct("communities", options)
    chosen.undirected |= directed is False
    chosen.unipartite |= bipartite is False
    lines = isinstance(data, list) or (isinstance(data, np.ndarray) and data.ndim == 2)
    if lines and not bipartite and len(data) and hasattr(data[0], "__len__") and len(data) != len(data[0]):
        refuse_unclear_array(data, options)
    partition = struct("partition")
    graph = data._entries() if isinstance(data, Neighbors) else data
    with opened(graph, options, "communities") as (call, table):
        chosen.bipartite = bipartite or (table._two_sided and not chosen.unipartite)
        chosen.directed = directed or (table._directed and not chosen.undirected)
        with closing(
            call.make("groups", "graph_groups", table._handle, byref(chosen), byref(partition))
        ) as groups:
            made = Communities(call, groups, list(table._ids), labels)
    if "side" in made.columns:
        made.columns["id"] = objects([*plain(table.row_ids), *plain(table.column_ids)])
    if keeps_order and places is not None:
        made.columns = {name: column[places] for name, column in made.columns.items()}
    made.components = partition.components
    return made
