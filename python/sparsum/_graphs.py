"""NetworkX and igraph graphs as entries."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparsum._errors import InputError
from sparsum._ids import Array, as_array
from sparsum._inputs import Entries, package_of


def is_igraph(data: Any) -> bool:
    return "igraph" in package_of(data) and hasattr(data, "get_edgelist")


def is_graph(data: Any) -> bool:
    return is_igraph(data) or ("networkx" in package_of(data) and hasattr(data, "is_directed"))


def attribute_of(graph: Any, name: str) -> list[Any] | None:
    """Of each vertex, unless none has it."""
    if is_igraph(graph):
        values = graph.vs[name] if name in graph.vs.attributes() else []
    else:
        values = [value for _, value in graph.nodes(data=name)]
    return values if any(value is not None for value in values) else None


def vertices_of(graph: Any) -> Array | None:
    """None if they are only numbered."""
    if not is_igraph(graph):
        return as_array(iter(graph))
    names = attribute_of(graph, "name")
    if names and None in names:
        raise InputError(f"vertex {names.index(None)} has no name, though others do; name all or none")
    return None if names is None else as_array(names)


def edges_of(graph: Any) -> tuple[Array, Array, Array]:
    """Their starts and ends as positions, and their weights, which are 1 unless they have one."""
    if is_igraph(graph):
        pairs = graph.get_edgelist()
        weights = graph.es["weight"] if "weight" in graph.es.attributes() else [1] * len(pairs)
    else:
        places = {node: place for place, node in enumerate(graph)}
        edges = list(graph.edges(data="weight"))
        pairs, weights = [(places[edge[0]], places[edge[1]]) for edge in edges], [edge[2] for edge in edges]
    starts, ends = np.array(pairs, np.int32).reshape(-1, 2).T
    try:
        return starts, ends, np.array([1 if weight is None else weight for weight in weights], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the edges' attribute weight must hold numbers: {error}") from None


def from_graph(graph: Any) -> Entries:
    rows, columns, values = edges_of(graph)
    if not graph.is_directed():
        back = rows != columns
        rows, columns, values = (
            np.append(own, other[back]) for own, other in ((rows, columns), (columns, rows), (values, values))
        )
    size, vertices = graph.vcount() if is_igraph(graph) else len(graph), vertices_of(graph)
    return Entries(
        (size, size), columns, rows, values=values, labels=[vertices, vertices], directed=graph.is_directed()
    )


def from_two_sides(graph: Any) -> tuple[Entries, Array]:
    """Vertices of side 0 are the rows, and the others the columns. Also gives each vertex's place among
    the rows and then the columns."""
    name = "type" if is_igraph(graph) else "bipartite"
    if (sides := attribute_of(graph, name)) is None:
        raise InputError(f"the vertices need the attribute {name}, which says which side each is on: 0 or 1")
    starts, ends, values = edges_of(graph if is_igraph(graph) else graph.to_undirected(as_view=True))
    first, second = (np.array([side == own for side in sides], bool) for own in (0, 1))
    if not (first[starts] & second[ends] | second[starts] & first[ends]).all():
        raise InputError(f"each edge must join a vertex whose attribute {name} is 0 to one where it is 1")
    places = np.where(second, second.cumsum(), (~second).cumsum()) - 1
    rows, columns = np.where(second[starts], (ends, starts), (starts, ends))
    vertices = np.arange(len(sides)) if (named := vertices_of(graph)) is None else named
    shape = (int((~second).sum()), int(second.sum()))
    labels: list[Array | None] = [vertices[~second], vertices[second]]
    entries = Entries(shape, places[columns], places[rows], values=values, labels=labels)
    return entries, places + second * shape[0]
