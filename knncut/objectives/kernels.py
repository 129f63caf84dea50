"""The one formula behind the four objectives, and sums over the edges.

Indices are cast to unsigned, which spares a test for negative ones at each use.
"""

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

_TINY = 1e-290


@inlined
def balance(mass: float, other_mass: float, n_clusters: int, capped: bool) -> float:
    """What a cluster's cut is divided by. It is positive, so a cut of 0 always costs 0."""
    value = min(mass, other_mass / (n_clusters - 1)) if capped else mass
    return value if value > 0 else _TINY


@inlined
def imbalance(share: float) -> float:
    """x ln x - x + 1, for a cluster of x times the mean mass.

    Its mean over R clusters is ln R less the entropy of their masses.
    """
    return share * np.log(max(share, _TINY)) - share + 1


@kernel
def fill_balances(
    mass: Floats, other_mass: Floats, n_clusters: int, capped: bool, balances: Floats
) -> None:
    """The balance of each of some clusters."""
    for index in range(len(mass)):
        balances[index] = balance(mass[index], other_mass[index], n_clusters, capped)


@kernel
def sum_clusters(
    indptr: Integers,
    indices: Integers,
    edge_weight: Floats,
    copies: Integers,
    labels: Integers,
    by_volume: bool,
    cluster_cut: Floats,
    cluster_mass: Floats,
) -> None:
    """Add up each cluster's cut and mass, as if the vertices labelled -1 were not there."""
    for vertex in range(len(labels)):
        cluster = labels[vertex]
        if cluster < 0:
            continue
        degree = leaving = 0.0
        for arc in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            other = labels[np.uint32(indices[arc])]
            weight = edge_weight[arc] if other >= 0 else 0.0
            degree += weight
            leaving += weight if other != cluster else 0.0
        cluster_cut[cluster] += leaving
        cluster_mass[cluster] += degree if by_volume else copies[vertex]


@kernel
def sum_jumps(
    indptr: Integers, indices: Integers, edge_weight: Floats, u: Floats, squared: bool
) -> float:
    """Σ w_ij |u_i - u_j| over the edges, or the same with squares."""
    total = 0.0
    for vertex in range(len(u)):
        own, row_total = u[vertex], 0.0
        for arc in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            jump = abs(own - u[np.uint32(indices[arc])])
            row_total += edge_weight[arc] * (jump * jump if squared else jump)
        total += row_total / 2
    return total


@kernel
def list_jumps(
    indptr: Integers, indices: Integers, edge_weight: Floats, u: Floats, listed: Floats
) -> int:
    """List |u_i - u_j| and w_ij in two rows, for the edges with a jump, and return how many."""
    n_listed = np.uint32(0)
    for vertex in range(len(u)):
        own = u[vertex]
        for arc in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            jump = own - u[np.uint32(indices[arc])]
            listed[0, n_listed], listed[1, n_listed] = jump, edge_weight[arc]
            n_listed += np.uint32(jump > 0)
    return int(n_listed)
