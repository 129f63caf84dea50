"""The one formula behind the four objectives, and the sums that feed it."""

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

_TINY = 1e-290


@inlined
def balance(mass: float, other_mass: float, n_clusters: int, capped: bool) -> float:
    """What a cluster's cut is divided by. It is positive, so a cut of 0 always costs 0."""
    value = min(mass, other_mass / (n_clusters - 1)) if capped else mass
    return value if value > 0 else _TINY


@kernel
def sum_clusters(
    indptr: Integers,
    indices: Integers,
    edge_weight: Floats,
    copies: Integers,
    labels: Integers,
    cluster_cut: Floats,
    cluster_volume: Floats,
) -> None:
    """Add up each cluster's cut and volume, as if the vertices labelled -1 were not there."""
    for vertex in range(len(labels)):
        cluster = labels[vertex]
        if cluster < 0:
            continue
        degree = leaving = 0.0
        for arc in range(indptr[vertex], indptr[vertex + 1]):
            other = labels[indices[arc]]
            if other >= 0:
                degree += edge_weight[arc]
                if other != cluster:
                    leaving += edge_weight[arc]
        cluster_cut[cluster] += leaving
        cluster_volume[cluster] += degree * copies[vertex]
