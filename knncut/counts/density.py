"""Puts back the density that a k-NN graph leaves out, so that valleys count as well as necks."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from knncut.graph.graph import Graph, is_graph
from knncut.points.cloud import FAST_METRICS, prepare_cloud
from knncut.points.table import Rows, check_table
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_DENSITY_POWER = 3
# Along a curve, chance alone opens gaps up to about this many times the length of an edge.
_CHANCE_GAP = 4
_CELLS_PER_TASK = 2**19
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
    rows = prepare_cloud(X, "cosine", workers) if graph.metric == "cosine" else check_table(X)
    n_neighbors = np.maximum(np.diff(edges.indptr), 1)
    first = np.repeat(np.arange(graph.n_vertices), np.diff(edges.indptr))
    row_of_vertex = np.empty(graph.n_vertices, dtype=np.int32)
    row_of_vertex[graph.canonical.vertex_of_row] = np.arange(graph.n_rows)

    lengths = _lengths(rows.rows, row_of_vertex[first], row_of_vertex[edges.indices], workers)
    mean_length = np.bincount(first, lengths, graph.n_vertices) / n_neighbors
    log_spacing = np.log(np.maximum(mean_length, np.finfo(np.float64).tiny))
    log_spacing = np.clip(log_spacing - np.median(log_spacing), -_MAX_LOG_SPACING, _MAX_LOG_SPACING)
    log_spacing = np.bincount(first, log_spacing[edges.indices], len(n_neighbors)) / n_neighbors
    sparser_end = np.maximum(log_spacing[first], log_spacing[edges.indices])
    weights = np.sqrt(edges.data) * np.exp(-_DENSITY_POWER * sparser_end)

    gaps = _lengths(rows.rows, row_of_vertex[links.first], row_of_vertex[links.second], workers)
    by_chance = _CHANCE_GAP * np.maximum(mean_length[links.first], mean_length[links.second])
    closeness = np.divide(by_chance, gaps, out=np.ones(len(gaps)), where=gaps > by_chance)
    worth = np.maximum(closeness, np.exp(-_MAX_LOG_SPACING)) ** _DENSITY_POWER
    starts, ends = np.concatenate(links), np.concatenate(links[::-1])
    return Rated(
        sparse.csr_array((weights, edges.indices, edges.indptr), shape=edges.shape),
        sparse.coo_array((np.tile(worth, 2), (starts, ends)), shape=edges.shape),
    )


def _lengths(rows: Rows, first: Integers, second: Integers, workers: Workers) -> Floats:
    """The distances between pairs of rows, in a unit at which their squares are safe."""
    unit = np.float64(max(rows.max(), -rows.min(), np.finfo(np.float64).tiny))
    lengths = np.empty(len(first))

    def measure(block: slice) -> None:
        gaps = (rows[first[block]] - rows[second[block]]) / unit
        lengths[block] = np.sqrt((gaps * gaps).sum(axis=1))

    workers.map(measure, blocks(len(first), 1 + _CELLS_PER_TASK * rows.shape[0] // (rows.size + 1)))
    return lengths
