"""Reads the graphs that come as lists of edges: tables, and those of networkx and igraph."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from knncut.graph.rows import is_missing
from knncut.points.frames import is_frame
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.checks import warn


class EdgeList(NamedTuple):
    """Edges between numbered vertices, with weights that are not yet checked."""

    ends: Integers  # of shape (n_edges, 2)
    weights: Sequence[Any] | Array
    n_vertices: int
    names: Sequence[Hashable] | None
    is_directed: bool


def is_from(package: str, graph: object) -> bool:
    """Whether this is a graph of networkx or igraph, without the cost of importing either."""
    return isinstance(graph, getattr(sys.modules.get(package), "Graph", ()))


def from_networkx(graph: Any) -> EdgeList:
    """The edges of any kind of networkx graph."""
    number = {node: position for position, node in enumerate(graph)}
    ends, weights = [], []
    for first, second, weight in graph.edges(data="weight", default=1.0):
        ends += [number[first], number[second]]
        weights.append(weight)
    pairs = np.array(ends, dtype=np.int32).reshape(-1, 2)
    return EdgeList(pairs, weights, len(number), list(number), graph.is_directed())


def from_igraph(graph: Any) -> EdgeList:
    """The edges of an igraph graph, with its "weight" and "name" attributes if it has them."""
    ends = np.array(graph.get_edgelist(), dtype=np.int32).reshape(-1, 2)
    weights = graph.es["weight"] if graph.is_weighted() else np.ones(len(ends))
    names = graph.vs["name"] if graph.is_named() else None
    return EdgeList(ends, weights, graph.vcount(), names, graph.is_directed())


def from_table(table: Any, source: Any, target: Any, weight: Any) -> EdgeList:
    """The edges in a frame or in rows of two or three values; see `Graph.from_edges`."""
    if is_frame(table):
        columns = {name: table[name] for name in table.columns}
    else:
        # As objects, the whole numbers that name nodes do not turn to floats or text.
        cells = table if isinstance(table, np.ndarray) else np.array(list(table), dtype=object)
        if cells.ndim != 2 or cells.shape[1] not in (2, 3):
            raise ValueError(
                f"Each edge must be two nodes and perhaps a weight; got {cells.shape}."
            )
        columns = dict(zip(("source", "target", "weight"), cells.T, strict=False))
    by_role = {str(name).lower(): name for name in columns}
    weight = by_role.get("weight") if weight is None else weight
    unclaimed = [name for name in columns if name not in (source, target, weight)]
    unclaimed.sort(key=lambda name: {"source": 0, "target": 1}.get(str(name).lower(), 2))
    if len(unclaimed) < (source is None) + (target is None):
        raise ValueError(f"Edges need a column for each end; got the columns {list(columns)}.")
    source, target = (unclaimed.pop(0) if name is None else name for name in (source, target))
    for name in (source, target, weight):
        if name is not None and name not in columns:
            raise ValueError(f"The edges have no column {name!r}; they have {list(columns)}.")
    if weight is None and len(unclaimed) == 1:
        warn(
            f"Every edge weighs 1, and the column {unclaimed[0]!r} is not used. If it holds the "
            f"weights, pass weight={unclaimed[0]!r}; if not, drop it."
        )
    names, ends = _number_nodes(np.asarray(columns[source]), np.asarray(columns[target]))
    weights = np.ones(len(ends)) if weight is None else np.asarray(columns[weight])
    return EdgeList(ends, weights, len(names), names, is_directed=False)


def _number_nodes(sources: Array, targets: Array) -> tuple[list[Hashable], Integers]:
    """The names, sorted so that the order of the edges does not matter, and the numbered ends."""
    if sources.dtype == targets.dtype and sources.dtype.kind in "iuU":
        distinct, numbers = np.unique(np.column_stack([sources, targets]), return_inverse=True)
        return distinct.tolist(), numbers.reshape(-1, 2).astype(np.int32)
    ends = sources.tolist() + targets.tolist()
    if any(map(is_missing, names := set(ends))):
        edge = next(place for place, name in enumerate(ends) if is_missing(name)) % len(sources)
        raise ValueError(f"An end of edge {edge} is missing. Drop such edges first.")
    try:
        in_order = sorted(names)
    except TypeError:
        in_order = sorted(names, key=repr)
    number = {name: position for position, name in enumerate(in_order)}
    return in_order, np.array([number[name] for name in ends], dtype=np.int32).reshape(2, -1).T
