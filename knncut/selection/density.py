"""Puts back the density that a k-NN graph leaves out, so that valleys count as well as necks."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from knncut.graph.graph import Graph, is_graph
from knncut.points.cloud import FAST_METRICS
from knncut.points.geometry import rescaled, safe_scale, unit_rows
from knncut.points.large import is_large, open_large
from knncut.points.table import Rows, check_table
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_DENSITY_POWER = 3
# Along a curve, chance alone opens gaps up to about this many times the length of an edge.
_CHANCE_GAP = 4
_CELLS_PER_TASK = 2**16
# Spacings beyond e^15 times the median, either way, tell nothing more.
_MAX_LOG_SPACING = 15


class Rated(NamedTuple):
    """New weights for a graph's edges, and what its links between components are worth.

    A link is worth 1, as much as an edge, unless it is too long for chance to have made the gap.
    """

    edges: sparse.csr_array
    links: sparse.coo_array


def density_weighted(graph: Graph, X: Any, workers: Workers) -> Rated:
    """Each edge's square root, divided by the cubed spacing of the points at its sparser end.

    The root lets more edges have a say in a cut, which steadies it. There is no spacing without
    coordinates, or under metrics other than Euclidean and cosine.
    """
    edges, links = graph.canonical.edges, graph.canonical.links
    if is_graph(X) or links is None or graph.metric not in FAST_METRICS:
        return Rated(edges.sqrt(), sparse.coo_array(edges.shape))
    n_neighbors = np.maximum(np.diff(edges.indptr), 1)
    first = np.repeat(np.arange(graph.n_vertices, dtype=np.int32), np.diff(edges.indptr))
    row_of_vertex = np.empty(graph.n_vertices, dtype=np.int32)
    row_of_vertex[graph.canonical.vertex_of_row] = np.arange(graph.n_rows)

    upper = first < edges.indices
    ends = np.stack([first[upper], edges.indices[upper]])
    pairs = row_of_vertex[np.hstack([ends, links])]
    lengths, gaps = np.split(_lengths(X, graph.metric == "cosine", pairs, workers), [ends.shape[1]])
    mean_length = sum(np.bincount(end, lengths, graph.n_vertices) for end in ends) / n_neighbors
    log_spacing = np.log(np.maximum(mean_length, np.finfo(np.float64).tiny))
    log_spacing = np.clip(log_spacing - np.median(log_spacing), -_MAX_LOG_SPACING, _MAX_LOG_SPACING)
    log_spacing = np.bincount(first, log_spacing[edges.indices], len(n_neighbors)) / n_neighbors
    sparser_end = np.maximum(log_spacing[first], log_spacing[edges.indices])
    weights = np.sqrt(edges.data) * np.exp(-_DENSITY_POWER * sparser_end)

    by_chance = _CHANCE_GAP * np.maximum(mean_length[links.first], mean_length[links.second])
    closeness = np.divide(by_chance, gaps, out=np.ones(len(gaps)), where=gaps > by_chance)
    worth = np.maximum(closeness, np.exp(-_MAX_LOG_SPACING)) ** _DENSITY_POWER
    starts, stops = np.concatenate(links), np.concatenate(links[::-1])
    return Rated(
        sparse.csr_array((weights, edges.indices, edges.indptr), shape=edges.shape),
        sparse.coo_array((np.tile(worth, 2), (starts, stops)), shape=edges.shape),
    )


def _lengths(X: Any, to_unit: bool, pairs: Integers, workers: Workers) -> Floats:
    """The distances between pairs of rows, in a unit at which their squares are safe."""
    if is_large(X):
        large, _ = open_large(X, to_unit, workers)
        lots = (pairs[:, block] for block in blocks(pairs.shape[1], large.region_rows))
        jobs = [
            (wanted, (np.searchsorted(wanted, lot).astype(np.int32),))
            for lot in lots
            for wanted in [np.unique(lot)]
        ]
        return np.concatenate([np.empty(0), *large.each(_measure, jobs, workers, "density")])
    rows = check_table(X).rows
    rows = unit_rows(rows) if to_unit else rescaled(rows, safe_scale(rows.min(), rows.max()))
    return _measure(rows, pairs, workers)


def _measure(rows: Rows, pairs: Integers, workers: Workers) -> Floats:
    lengths = np.empty(pairs.shape[1])

    def measure(block: slice) -> None:
        gaps = (rows[pairs[0, block]] - rows[pairs[1, block]]).astype(np.float64, copy=False)
        lengths[block] = np.sqrt((gaps * gaps).sum(axis=1))

    pairs_per_task = 1 + _CELLS_PER_TASK * rows.shape[0] // (rows.size + 1)
    workers.map(measure, blocks(len(lengths), pairs_per_task))
    return lengths
