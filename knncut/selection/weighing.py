"""The weights that `cluster` cuts: a graph's own, weakened in valleys and across gaps.

A k-NN graph gives every point the same number of edges, however far away its neighbours are. So it
hardly sees how deep a valley is, and a group of under k rows has full edges across any gap.
"""

from math import comb
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical
from knncut.graph.edges import weigh_copies
from knncut.graph.geometry import Geometry
from knncut.linalg.level import level_of
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.runtime.workers import Workers, row_blocks
from knncut.selection import fitted
from knncut.selection.components import without
from knncut.selection.weighing_kernels import mean_lengths, scale_arcs, smooth

# A row's spacing is the length to this neighbour, so a group needs one more row to stand apart.
_SPACING_RANK = 3
# No factor goes lower, so that weights stay far above the rounding of sums.
_EPSILON = 1e-10


class Weighed(NamedTuple):
    """The edges to be cut, and what is known of each vertex.

    `mass` is what a vertex adds to its cluster's share. `n_vertices` is 1 and `volume` is its
    degree, but a remote pile counts its copies, and the ties among them. `n_arcs` is how many equal
    edges the volume is worth.
    `inverse_dim` estimates 1 over the dimension of the points round it, and is 0 in a network.
    """

    edges: sparse.csr_array
    mass: Floats
    n_vertices: Floats
    volume: Floats
    n_arcs: Floats
    inverse_dim: Floats

    @classmethod
    def plain(cls, edges: sparse.csr_array, mass: Array | None, dimension: float = np.inf) -> Self:
        """Edges as they are. With no `mass`, vertices count by volume."""
        volume, n_arcs = _volumes(edges)
        mass = volume if mass is None else mass.astype(float)
        return cls(
            edges, mass, np.ones(len(mass)), volume, n_arcs, np.full(len(volume), 1 / dimension)
        )

    def without(self, aside: Flags) -> Self:
        """The same, less some whole components."""
        return type(self)(without(self.edges, aside), *(each[~aside] for each in self[1:]))


def weigh(graph: Canonical, workers: Workers) -> Weighed:
    """The graph as it is if it has no lengths, or else weighed by them and joined by its links."""
    geometry, copies = graph.geometry, graph.rows.copies
    if geometry is None:
        # In a network, counting vertices would make clusters of leaves.
        return Weighed.plain(graph.edges, None if graph.rows.weights is None else copies)
    if not geometry.has_lengths:
        return Weighed.plain(graph.edges, copies, geometry.intrinsic_dim or geometry.dim or np.inf)

    # Roots give more edges a say, so that a cut gains less by a chance gap. Copies keep theirs.
    edges, (first, second, gaps) = (
        _with_data(graph.edges, np.sqrt(graph.edges.data)),
        geometry.links,
    )
    if geometry.weights != "binary":
        edges = weigh_copies(edges, np.sqrt(copies))
    if len(gaps):
        links = sparse.csr_array((np.ones(len(gaps)), (first, second)), edges.shape)
        edges = edges + (links + links.T > 0) * (edges.data.mean() if edges.nnz else 1.0)
    edges = _scaled(edges, _density(geometry, graph.component, workers), workers)

    # A pile has no width of its own, so it gets no more than the usual one. If every row is in one
    # of a few large piles there is no usual width, and every length is a gap.
    spacing = np.minimum(geometry.lengths[:, :_SPACING_RANK][:, -1], geometry.reach)
    usual_copies, usual_spacing = np.median(copies), np.median(spacing)
    if graph.rows.weights is None and copies.min() > max(len(copies), _SPACING_RANK):
        usual_copies, usual_spacing = 1, _EPSILON * usual_spacing
    piles = np.flatnonzero(copies > _SPACING_RANK * usual_copies)
    spacing[piles] = np.minimum(spacing[piles], usual_spacing)

    unfaded = edges[piles].sum(axis=1)
    _fade_gaps(edges, geometry, spacing)
    volume, n_arcs = _volumes(edges)
    # What a gap takes from a pile's edges, each copy has in edges to the others.
    loops = (
        np.maximum(1 - volume[piles] / unfaded.clip(volume.min()), 0) * copies[piles] / usual_copies
    )
    volume[piles] += loops * unfaded
    n_vertices = np.ones(len(copies))
    n_vertices[piles] += loops
    return Weighed(
        edges, copies.astype(float), n_vertices, volume, n_arcs * n_vertices, _inverse_dim(geometry)
    )


def _with_data(edges: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    result = sparse.csr_array((weights, edges.indices, edges.indptr), edges.shape)
    result.has_canonical_format = True
    return result


def _volumes(edges: sparse.csr_array) -> tuple[Floats, Floats]:
    """Each vertex's degree, which is kept above 0, and how many equal edges it is worth."""
    ones = np.ones(edges.shape[0])
    degree, squares = edges @ ones, _with_data(edges, edges.data**2) @ ones
    n_arcs = np.divide(degree**2, squares, out=ones, where=squares > 0)
    return np.maximum(degree, 1e-30 * degree.max() or 1e-200), n_arcs


def _density(geometry: Geometry, component: Integers, workers: Workers) -> Floats:
    """A factor for each vertex, which is 1 at the densest place of its component."""
    own, spread = np.empty((2, len(component)))
    tasks = row_blocks(len(own))
    workers.map(lambda block: mean_lengths(geometry.lengths[block], own[block]), tasks)
    np.log(np.where(own > 0, own, own.max() or 1), out=own)
    spread[:] = own
    workers.map(lambda block: smooth(geometry.neighbors[block], own, spread[block]), tasks)
    densest = np.full(component.max() + 1, np.inf)
    np.minimum.at(densest, component, spread)
    power = fitted.DENSITY_POWER * min(1, 2 / (geometry.intrinsic_dim or 1))
    return np.maximum(np.exp(power * (densest[component] - spread)), _EPSILON)


def _scaled(edges: sparse.csr_array, factor: Floats, workers: Workers) -> sparse.csr_array:
    """Multiply each edge by the lesser factor of its two ends."""
    level, weights = level_of(edges, factor, factor, factor), np.empty(edges.nnz)
    tasks = row_blocks(len(factor))
    workers.map(lambda block: scale_arcs(level, factor, block.start, block.stop, weights), tasks)
    return _with_data(edges, weights)


def _fade_gaps(edges: sparse.csr_array, geometry: Geometry, spacing: Floats) -> None:
    """Multiply each edge by the number of gaps as wide that chance would open, if that is under 1.

    Among random points in d dimensions, a gap of t times the length to the j-th neighbour on both
    its sides has a chance of about C(2j, j) / t^(2jd). Real data is seldom as even as that, so d
    counts as 2 at most.
    """
    power = 2 * _SPACING_RANK * np.clip(geometry.intrinsic_dim or 1, 1, 2)
    widest = spacing * (len(spacing) * comb(2 * _SPACING_RANK, _SPACING_RANK)) ** (1 / power)
    rows, k = np.flatnonzero(geometry.reach > widest), geometry.lengths.shape[1]
    listed = rows.repeat(k), geometry.neighbors[rows], geometry.lengths[rows]
    first, second, lengths = map(np.append, listed, geometry.links)
    ratio = np.maximum(widest[first], widest[second]) / lengths
    if not (is_gap := (ratio < 1) & (first != second)).any():
        return
    tails, heads = np.hstack([[first[is_gap], second[is_gap]], [second[is_gap], first[is_gap]]])
    fade = np.maximum(np.tile(ratio[is_gap].astype(float), 2) ** power, 1e-20)
    # A mutual graph lacks some of the listed edges.
    is_edge = (weights := edges[tails, heads]) > 0
    edges[tails[is_edge], heads[is_edge]] = (weights * fade)[is_edge]


def _inverse_dim(geometry: Geometry) -> Floats:
    """From how the radius grows over a list's later part, which near-copies leave alone.

    In d dimensions, the logarithm of the radius grows by 1 / (d j) from neighbour j to the next.
    """
    k = geometry.lengths.shape[1]
    start = k // _SPACING_RANK
    growth = np.log(geometry.reach / np.minimum(geometry.lengths[:, start], geometry.reach))
    local = np.minimum(growth / (np.sum(1 / np.arange(start + 1, k)) or 1), 2)
    # Evenly spaced points open fewer gaps by chance, and their whole lists show a higher dimension.
    return local / max(1, local.mean() * (geometry.intrinsic_dim or 1)) ** 2
