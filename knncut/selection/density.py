"""Puts back some of the density that a k-NN graph leaves out, so that valleys count as do necks."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, find_components
from knncut.linalg.level import level_of
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers, blocks
from knncut.selection.kernels import mean_lengths, scale_arcs, smooth

# Weights fall as spacing^(-4/d), and no faster than in a plane. On the tuning sets, powers of 1.5
# to 3 did alike in a plane, and in many dimensions the lower ones did better.
_MAX_POWER = 2.0
# Below this dimension, chance alone breaks a k-NN graph, at gaps of up to this many times
# ln(n) / k the mean length to the neighbours.
_CURVE_DIMENSION, _CHANCE_GAP = 1.5, 10.0
# Bridges over longer gaps fade by this power, and end at this multiple of that length.
_FADE, _FADED_GAP = 2, 4
# Keeps the weights of remote outliers far above the rounding of sums.
_MIN_FACTOR = 1e-6
_VERTICES_PER_TASK = 2**15


def is_curve(graph: Canonical) -> bool:
    """Whether the points lie along lines, where k neighbours leave many near-gaps by chance."""
    if graph.geometry is None or not graph.geometry.has_lengths:
        return False
    return (graph.geometry.intrinsic_dim or 1) < _CURVE_DIMENSION


def weigh_by_density(graph: Canonical, workers: Workers) -> tuple[Canonical, Floats]:
    """The graph with weaker edges where points are sparse, and the factor for each vertex.

    The factor is 1 at the densest place of each component, and everywhere if lengths are unknown.
    Gaps that chance may have opened along a curve are bridged.
    """
    geometry, edges = graph.geometry, graph.edges
    if geometry is None or not geometry.has_lengths:
        return graph, np.ones(edges.shape[0])
    dimension, links = geometry.intrinsic_dim or 1, geometry.links
    own, spacing = np.empty((2, edges.shape[0]))
    tasks = blocks(len(own), _VERTICES_PER_TASK)
    workers.map(lambda block: mean_lengths(geometry.lengths[block], own[block]), tasks)
    np.log(np.where(own > 0, own, own.max() or 1), out=own)
    spacing[:] = own
    workers.map(lambda block: smooth(geometry.neighbors[block], own, spacing[block]), tasks)

    longest = _CHANCE_GAP * np.log(len(own)) / geometry.lengths.shape[1]
    excess = links.lengths / (longest * np.exp(spacing[np.stack(links[:2])].max(axis=0)))
    if is_curve(graph) and (is_chance := excess < _FADED_GAP).any():
        ends = links.first[is_chance], links.second[is_chance]
        strength = edges.data.mean() / np.maximum(excess[is_chance], 1, dtype=float) ** _FADE
        bridges = sparse.csr_array((strength, ends), edges.shape)
        edges = edges + bridges.maximum(bridges.T)
        graph = replace(graph, component=find_components(edges))

    densest = np.full(graph.component.max() + 1, np.inf)
    np.minimum.at(densest, graph.component, spacing)
    power = _MAX_POWER * min(1, 2 / dimension)
    factor = np.maximum(np.exp(power * (densest[graph.component] - spacing)), _MIN_FACTOR)
    return replace(graph, edges=scaled(edges, factor, workers)), factor


def scaled(edges: sparse.csr_array, factor: Floats, workers: Workers) -> sparse.csr_array:
    """Multiply each edge by the lesser factor of its two ends."""
    level, weights = level_of(edges, factor, factor, factor), np.empty(edges.nnz)
    tasks = blocks(len(factor), _VERTICES_PER_TASK)
    workers.map(lambda block: scale_arcs(level, factor, block.start, block.stop, weights), tasks)
    result = sparse.csr_array((weights, edges.indices, edges.indptr), edges.shape)
    result.has_canonical_format = True
    return result
