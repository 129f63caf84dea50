"""Descent on TV(u) / S(u), the tight relaxation of cut(A) / balance(A), for two clusters.

S is the Lovász extension of the balance; for the Cheeger cut it is ‖u - median u‖₁. With λ the
value of u's best level set and s a subgradient of S at u, a step is

    u ← argmin over v of TV(v) + ½‖v‖² - λ <s, v>.

The minimiser is either 0, and the cut is stationary, or has TV(u) < λ <s, u> ≤ λ S(u), and then one
of its level sets beats λ by the coarea formula. This is the inverse power method of Hein and
Bühler (2010). Vertices far from the boundary are contracted, which keeps each program small.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.linalg.coarsening import contract_groups
from knncut.linalg.matrices import positive_mass
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.solvers.sweep import ClusterPair, Sweep

Denoiser = Callable[[sparse.csr_array, Floats, Floats], Floats]

# A step that gains less than this share of its clusters' cost is the last.
MIN_GAIN = 1e-3

_MAX_STEPS = 50
# This share of the vertices, nearest the boundary, stay apart; a step seldom moves more.
_BAND_SHARE, _MIN_BAND = 0.25, 100


class Split(NamedTuple):
    """Two sides, what they add to the objective's sum, and a function positive on `side` only."""

    cost: float
    side: Flags
    u: Floats


def best_split(pair: ClusterPair, u: Floats) -> Split:
    """The best level set of u. Its cost is infinite if none has sides of an allowed size."""
    sweep = pair.sweep(u)
    if sweep.best is None:
        return Split(np.inf, u > 0, u)
    threshold = u[sweep.order[sweep.best : sweep.best + 2]].mean()
    return Split(float(sweep.cost[sweep.best]), sweep.upper_side(sweep.best), u - threshold)


def descend(pair: ClusterPair, side: Flags, denoise: Denoiser) -> Iterator[Split]:
    """The split after each step from `side`. None is worse than the one before."""
    split = best_split(pair, _signed_distance(pair.edges, side))
    for _ in range(_MAX_STEPS):
        before, split = split.cost, _step(pair, split, denoise)
        yield split
        if split.cost >= (1 - MIN_GAIN) * before:
            return


def _step(pair: ClusterPair, split: Split, denoise: Denoiser) -> Split:
    group = _band(pair.edges, split.side)
    band = pair.contracted(contract_groups(pair.level, group))
    sweep = band.sweep(np.bincount(group, split.u) / np.bincount(group))
    if sweep.best is None or band.edges.nnz == 0 or not (s := subgradient(sweep)).any():
        return split
    mass = positive_mass(band.mass)
    mass /= np.median(mass)
    scale = np.abs(s).sum() / mass.sum()
    following = best_split(pair, denoise(band.edges / scale, mass, s / scale)[group])
    return following if following.cost < split.cost else split


def _band(edges: sparse.csr_array, side: Flags) -> Integers:
    """Groups: each vertex near the boundary alone, and the others by their distance from it."""
    hops = _signed_distance(edges, side)
    width = min(len(hops), max(_MIN_BAND, int(_BAND_SHARE * len(hops))))
    is_near = abs(hops) <= np.sort(abs(hops))[width - 1]
    _, first, layer = np.unique(hops, return_index=True, return_inverse=True)
    return np.where(is_near, np.arange(len(hops)), first[layer]).astype(np.uint32)


def subgradient(sweep: Sweep) -> Floats:
    """λ s: what each vertex, taken in order, adds to the cut that would tie with the best one.

    With two clusters that cut is λ balance(A), and these steps are the gradient of its Lovász
    extension. With more, the edges to other clusters use up part of λ.
    """
    affordable_cut = (sweep.cost[sweep.best] - sweep.outer_cost) * sweep.balance
    steps = np.empty(len(sweep.order))
    steps[sweep.order] = np.diff(affordable_cut, prepend=0.0, append=0.0)
    return steps


def _signed_distance(edges: sparse.csr_array, side: Flags) -> Floats:
    """A function that is positive on `side` only, and grows away from the boundary."""
    boundary = np.flatnonzero(np.where(side, edges @ ~side, edges @ side))
    hops = np.zeros(len(side))
    if len(boundary):
        hops = sparse.csgraph.dijkstra(edges, indices=boundary, unweighted=True, min_only=True)
        hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    return np.where(side, hops + 0.5, -hops - 0.5)
