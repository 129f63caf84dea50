"""Minimises wrong labels + price × cut, by minimum cuts."""

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.flow import minimum_cut

_MAX_ROUNDS = 10


def denoise(
    edges: sparse.csr_array, votes: Floats, price: float, start: Integers, workers: Workers
) -> Integers:
    """The exact minimiser for two classes; for more, one that no expansion of a class improves.

    That is within a factor of 2 of the minimum (Boykov, Veksler and Zabih, 2001).
    """
    n_classes = votes.shape[1]
    if n_classes == 2:
        return minimum_cut(edges, (votes[:, 1] - votes[:, 0]) / price, workers).astype(np.int32)
    arcs, rewards = edges.tocoo(), votes / price
    labels, energy, n_futile = start, _energy(arcs, rewards, start), 0
    for step in range(_MAX_ROUNDS * n_classes):
        expanded = _expand(arcs, rewards, labels, step % n_classes, workers)
        new_energy = _energy(arcs, rewards, expanded)
        n_futile = 1 if new_energy < energy else n_futile + 1
        if new_energy < energy:
            labels, energy = expanded, new_energy
        if n_futile == n_classes:
            break
    return labels


def _energy(arcs: sparse.coo_array, rewards: Floats, labels: Integers) -> float:
    cut = arcs.data @ (labels[arcs.row] != labels[arcs.col]) / 2
    return float(cut - rewards[np.arange(len(labels)), labels].sum())


def _expand(
    arcs: sparse.coo_array, rewards: Floats, labels: Integers, chosen: int, workers: Workers
) -> Integers:
    """The best labels in which each vertex keeps its class or takes the chosen one."""
    own, other = labels[arcs.row], labels[arcs.col]
    # An edge between two other classes stays cut unless both its ends switch. With x for a switch
    # that costs 1 - x_i x_j, which is 1 - (x_i + x_j) / 2 + |x_i - x_j| / 2.
    relief = np.where(other == chosen, 1, (own != other) / 2) * arcs.data
    surplus = rewards[:, chosen] - rewards[np.arange(len(labels)), labels]
    surplus += np.bincount(arcs.row, relief, len(labels))
    free = (own != chosen) & (other != chosen)
    remaining = ((arcs.data - relief)[free], (arcs.row[free], arcs.col[free]))
    switching = minimum_cut(sparse.csr_array(remaining, shape=arcs.shape), surplus, workers)
    return np.where(switching, chosen, labels)
