"""The part of a graph that some of its vertices span."""

from dataclasses import replace

import numpy as np

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.geometry import Geometry, Links
from knncut.graph.rows import RowMap
from knncut.runtime.arrays import Flags


def subgraph(graph: Canonical, kept: Flags) -> Canonical:
    """The graph of the kept vertices, in their order. Its rows are theirs, in their order."""
    edges, rows = graph.edges[kept][:, kept], graph.rows
    is_kept_row = rows.to_rows(kept)
    rows = RowMap(
        (kept.cumsum(dtype=np.int32) - 1)[rows.vertex_of_row[is_kept_row]],
        None if rows.weights is None else rows.weights[is_kept_row],
    )
    clumps = graph.clumps
    if clumps is not None:
        is_kept_clump = clumps.rows.to_vertices(kept)
        are_whole = np.array_equal(clumps.rows.to_rows(is_kept_clump), kept)
        clumps = subgraph(clumps, is_kept_clump) if are_whole else None
    geometry = None if graph.geometry is None else _restrict(graph.geometry, kept)
    return Canonical(edges, find_components(edges), rows, geometry, clumps)


def _restrict(geometry: Geometry, kept: Flags) -> Geometry:
    """Lengths stay as they are, since the density has not changed.

    A neighbour that is not kept is replaced by the vertex itself.
    """
    number = kept.cumsum(dtype=np.int32) - 1
    neighbors = geometry.neighbors[kept]
    neighbors = np.where(kept[neighbors], number[neighbors], number[kept, None])
    first, second, lengths = geometry.links
    inside = kept[first] & kept[second]
    links = Links(number[first[inside]], number[second[inside]], lengths[inside])
    return replace(geometry, neighbors=neighbors, lengths=geometry.lengths[kept], links=links)
