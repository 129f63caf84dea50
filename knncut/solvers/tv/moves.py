"""Partitions in other basins than a given one, made by splitting clusters afresh and merging.

Their boundaries come from coarse graphs and are rough; the descent smooths the promising ones.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from knncut.graph.canonical import find_components
from knncut.linalg.coarsening import coarsen
from knncut.linalg.eigenpairs import lowest_eigenpairs
from knncut.runtime.arrays import Flags, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.problem import Problem
from knncut.solvers.sweep import ClusterPair
from knncut.solvers.tv.descent import best_split

# These were chosen on nine shape sets, and on draws of rings, stripes and squares.
_COARSEST = 80
_N_VECTORS, _N_MIXTURES = 6, 6
_SPLITS_PER_PAIR = 3
_HALVINGS = 2
_N_COARSENINGS, _EXTRA_PIECES = 2, 30
# A split that moves a smaller share of its vertices lies in the same basin.
_MIN_MOVED = 0.05


def moves(
    problem: Problem, labels: Integers, generator: np.random.Generator, workers: Workers
) -> Iterator[Integers]:
    """Merge a coarse graph's vertices; split each touching pair anew; relocate clusters."""
    for _ in range(_N_COARSENINGS):
        n_pieces = problem.n_clusters + _EXTRA_PIECES
        coarse, group = _coarsened(ClusterPair(problem), n_pieces, generator, workers)
        if problem.n_clusters <= len(coarse.mass) <= 2 * n_pieces:
            yield _merge(problem, group.astype(np.int32))
    for upper, lower in touching_pairs(problem.edges, labels):
        inside = np.isin(labels, (upper, lower))
        for side in _splits(ClusterPair(problem, inside), generator, workers)[:_SPLITS_PER_PAIR]:
            if _MIN_MOVED < np.mean(side != (labels[inside] == upper)) < 1 - _MIN_MOVED:
                moved = labels.copy()
                moved[inside] = np.where(side, upper, lower)
                yield moved
    pieces = labels.copy()
    for halving in range(_HALVINGS):
        for piece in range(pieces.max() + 1):
            inside = pieces == piece
            for side in _splits(ClusterPair(problem, inside), generator, workers)[:1]:
                half = np.flatnonzero(inside)[side]
                pieces[half] = pieces.max() + 1
                if halving == 0:
                    moved = labels.copy()
                    moved[half] = problem.n_clusters
                    yield _merge(problem, moved, keep_apart=(piece, problem.n_clusters))
        yield _merge(problem, pieces).copy()


def touching_pairs(edges: sparse.csr_array, labels: Integers) -> list[list[int]]:
    """The pairs of clusters that an edge joins, with the higher label first."""
    ends = labels[np.stack(edges.tocoo().coords)]
    return list(np.unique(ends[:, ends[0] > ends[1]], axis=1).T.tolist())


def _coarsened(
    pair: ClusterPair, n_vertices: int, generator: np.random.Generator, workers: Workers
) -> tuple[ClusterPair, Integers]:
    """The pair on about so many vertices, and the one that each of its own has joined."""
    group: Integers = np.arange(len(pair.mass))
    for step in coarsen(pair.level, n_vertices, generator, workers):
        pair, group = pair.contracted(step), step.group[group]
    return pair, group


def _splits(pair: ClusterPair, generator: np.random.Generator, workers: Workers) -> list[Flags]:
    """The best level sets of low eigenvectors and of random mixtures of them, cheapest first."""
    pair, group = _coarsened(pair, _COARSEST, generator, workers)
    if len(pair.mass) < 2:
        return []
    component = find_components(pair.edges)
    _, vectors = lowest_eigenpairs(pair.edges, pair.mass, component, _N_VECTORS, 0, workers)
    functions = [vectors, vectors @ generator.normal(size=(vectors.shape[1], _N_MIXTURES))]
    if component.any():
        # The eigenvectors of eigenvalue 0 are constant on each component.
        functions.append(generator.normal(size=(component.max() + 1, _N_VECTORS))[component])
    sides = {cost: side for cost, side, _ in (best_split(pair, u) for u in np.hstack(functions).T)}
    return [sides[cost][group] for cost in sorted(sides) if cost < np.inf]


def _merge(
    problem: Problem, pieces: Integers, keep_apart: tuple[int, int] | None = None
) -> Integers:
    """Join the two pieces whose union is best for the objective, until `n_clusters` are left."""
    member = sparse.csr_array((np.ones(len(pieces)), pieces, np.arange(len(pieces) + 1)))
    between, mass = (member.T @ problem.edges @ member).toarray(), problem.mass @ member
    np.fill_diagonal(between, 0)
    while len(mass) > problem.n_clusters:
        # Entry ij is for the union of pieces i and j, and entry ii for piece i alone.
        cut, is_union = between.sum(axis=1), 1 - np.eye(len(mass))
        cuts, masses = cut + is_union * cut[:, None] - 2 * between, mass + is_union * mass[:, None]
        cost = cuts / problem.objective.balances(masses, mass.sum() - masses, problem.n_clusters)
        change = cost - cost.diagonal() - cost.diagonal()[:, None]
        change[np.tril_indices(len(mass))] = np.inf
        if keep_apart:
            change[keep_apart] = np.inf
        kept, gone = divmod(int(change.argmin()), len(mass))
        between[kept] += between[gone]
        between[:, kept] += between[:, gone]
        between[kept, kept], mass[kept] = 0, mass[kept] + mass[gone]
        between, mass = np.delete(np.delete(between, gone, 0), gone, 1), np.delete(mass, gone)
        pieces = np.where(pieces == gone, kept, pieces - (pieces > gone))
    return pieces
