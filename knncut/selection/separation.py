"""Whether each cluster is harder to cut in two than to cut off from its neighbours."""

import numpy as np

from knncut.linalg.coarsening import contract_groups
from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.selection.kernels import halve_clusters
from knncut.selection.slicing import growth_scratch

_HALVINGS = 3


def separations(level: Level, rated_weight: Floats, labels: Integers) -> Floats:
    """For each cluster, the cost of halving it over the cost of its strongest boundary.

    Both are a cut's weight over the mass of its smaller side. Halves are chosen by the level's own
    weights and all cuts are measured in `rated_weight`, so a cut that is low by chance in the one
    gains little in the other. The labels run from 0 without gaps.
    """
    step = contract_groups(level._replace(edge_weight=rated_weight), labels.astype(np.uint32))
    between, cluster = step.level, step.group
    masses, n_clusters = between.mass, len(between.mass)
    first = np.repeat(np.arange(n_clusters), np.diff(between.indptr))
    smaller = np.maximum(np.minimum(masses[first], masses[between.indices]), 1e-300)
    outer = np.zeros(n_clusters)
    np.maximum.at(outer, first, between.edge_weight / smaller)

    order = np.argsort(cluster.astype(np.uint16), kind="stable")
    depths = (np.arange(_HALVINGS) + 0.5) / _HALVINGS
    places = level.mass[order].cumsum().searchsorted(masses.cumsum() - np.outer(depths, masses))
    seeds = order[np.minimum(places.ravel(), len(order) - 1)]
    scratch = *growth_scratch(len(order)), np.zeros(len(order))
    lowest, inner = np.full(n_clusters, np.inf), np.zeros(n_clusters)
    halve_clusters(level, rated_weight, cluster, seeds, masses, *scratch, lowest, inner)

    # A boundary of one or two edges proves little, so it counts as up to one edge more.
    one_edge = np.bincount(cluster[level.indices[::8]], rated_weight[::8], n_clusters)
    one_edge /= np.maximum(np.bincount(cluster[level.indices[::8]], minlength=n_clusters), 1)
    outer += np.minimum(outer, one_edge / np.maximum(masses, 1e-300))
    ratios = np.divide(inner, outer, out=np.where(inner > 0, np.inf, 0), where=outer > 0)
    by_label = np.empty(n_clusters)
    by_label[labels] = ratios[cluster]
    return by_label
