"""Minimises wrong labels + price × cut, by minimum cuts."""

import numpy as np
from scipy import sparse

from knncut.learning.potts_kernels import OUTSIDE, Arcs, grow_band, pose_expansion
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.flow import minimum_cut

_MAX_ROUNDS = 10
# A class first expands within this many times its size, so a round's time is not per class.
_BAND_RATIO = 3
# A smaller share of the weights at stake is rounding, and no gain.
_MIN_GAIN = 1e-12


def denoise(
    edges: sparse.csr_array,
    votes: Floats,
    price: float,
    start: Integers,
    workers: Workers,
    rough: bool = False,
) -> Integers:
    """The exact minimiser for two classes; for more, one that no expansion of a class improves.

    That is within a factor of 2 of the minimum (Boykov, Veksler and Zabih, 2001). A `rough` one
    has only tried each class near where it is.
    """
    if votes.shape[1] == 2:
        return minimum_cut(edges, (votes[:, 1] - votes[:, 0]) / price, workers).astype(np.int32)
    labels, n_classes = start.astype(np.int32), votes.shape[1]
    for ratio in (_BAND_RATIO,) if rough else (_BAND_RATIO, n_classes):
        n_futile = 0
        for step in range(_MAX_ROUNDS * n_classes):
            workers.checkpoint()
            improved = _expand(edges, votes, price, labels, step % n_classes, ratio, workers)
            n_futile = 1 if improved else n_futile + 1
            if n_futile == n_classes:
                break
    return labels


def _expand(
    edges: sparse.csr_array,
    votes: Floats,
    price: float,
    labels: Integers,
    chosen: int,
    ratio: int,
    workers: Workers,
) -> bool:
    """Give the chosen class the best set of vertices in a band round it. Say if there was one."""
    graph, (n_vertices, n_classes) = Arcs(edges.data, edges.indices, edges.indptr), votes.shape
    is_chosen = labels == chosen
    seeds = np.flatnonzero(is_chosen | (votes[:, chosen] > 0))
    limit = ratio * max(len(seeds), -(-n_vertices // n_classes))
    place = np.full(n_vertices, OUTSIDE if limit < n_vertices else 0, dtype=np.int32)
    queue = np.empty(n_vertices, dtype=np.int32)
    queue[: len(seeds)] = seeds
    grow_band(graph, queue, len(seeds), limit, place)
    place[is_chosen] = OUTSIDE
    band = np.flatnonzero(place == 0)
    if not len(band):
        return False
    place[band] = np.arange(len(band))

    n_arcs = np.sum(edges.indptr[band + 1] - edges.indptr[band])
    arcs = Arcs(
        np.empty(n_arcs), np.empty(n_arcs, np.int32), np.empty(len(band) + 1, edges.indptr.dtype)
    )
    surplus = (votes[band, chosen] - votes[band, labels[band]]) / price
    pose_expansion(graph, labels, chosen, band, place, arcs, surplus)
    inner = sparse.csr_array(tuple(arcs), shape=(len(band),) * 2)
    switching = minimum_cut(inner, surplus, workers)
    if not switching.any():
        return False
    gain = np.sum((surplus - inner @ ~switching)[switching])
    if improved := gain > _MIN_GAIN * np.abs(surplus[switching]).sum():
        labels[band[switching]] = chosen
    return bool(improved)
