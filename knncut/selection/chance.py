"""Which splits of a tree are better than the luckiest split of a mass that has no clusters.

A split's depth is ln(what a random wiring of the cluster would put across it / its seam).
By the continuum limit, in a featureless cloud of m points in d dimensions it grows as ln(m) / d. In
a random graph of mean degree c it is a multiple of 1 / √c (Dembo, Montanari and Sen, 2017).
"""

import numpy as np

from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.selection import fitted
from knncut.selection.tree import Totals, Tree


def excess_of_merges(tree: Tree, log_separation: Floats) -> Floats:
    """For every merge, how much deeper its split is than luck would make it."""
    sides = Totals(*(each[tree.children.T] for each in tree.totals))
    inside = sides.volume - tree.cut[tree.children.T]
    apart = log_separation.clip(0, 1) * (1 - tree.totals.share)
    # Chance can open a gap, but seldom one whose sides are both far harder to halve.
    clearness = (np.minimum(*log_separation[tree.children.T]) - 1).clip(0, 2)
    bonus = clearness * tree.totals.mean_inverse_dim[tree.inner]
    return _excess(tree.seam, inside, sides, apart[tree.inner]) + bonus


def excess_of_nodes(tree: Tree, nodes: Integers, above: Integers) -> Floats:
    """The same for cutting each of these nodes out of a node above it."""
    sides = Totals(*(np.array([each[nodes], each[above] - each[nodes]]) for each in tree.totals))
    return _excess(tree.cut[nodes], sides.volume - tree.cut[nodes], sides, 1 - sides.share[0])


def _excess(seam: Floats, inside: Floats, sides: Totals, apart: Floats) -> Floats:
    """`inside` and `sides` have a row for each side. `apart` is up to 1 for a cluster that stands
    apart from the rest of the data, and is so one of many that might be thin.
    """
    both = Totals(*(np.add(*each) for each in sides))
    seam = np.maximum(seam, 1e-30 * both.volume + 1e-100)
    volumes = np.maximum(inside, 0) + seam
    depth = -np.log(np.add(*(seam / volumes)))

    # In this mean of the two sides' sizes, the smaller has the greater say.
    log_side = np.log(2 * np.multiply(*sides.n_vertices) / both.n_vertices)
    inverse_dim = both.mean_inverse_dim
    # In few dimensions, one chance gap is much of a cut.
    slope = fitted.CLOUD_LUCK + fitted.LINE_LUCK * inverse_dim + fitted.PART_LUCK * apart
    of_clouds = slope * inverse_dim * log_side + fitted.MARGIN * np.sqrt(inverse_dim)

    # A complete graph has no lucky split. A sparser one has more, unless it has very few vertices.
    sparsity = both.one_edge * both.n_vertices / np.add(*volumes) - 1 / both.n_vertices
    of_networks = fitted.NETWORK_LUCK * np.sqrt(sparsity.clip(0)) * (1 - 2 / both.n_vertices)

    # There are many small sides to pick from, and the fewer their edges the more chance can do.
    n_arcs = np.minimum(*(volumes / sides.one_edge))
    of_picking = (np.log(both.n_vertices / 2) - log_side) / np.sqrt(n_arcs.clip(1))
    return depth - of_clouds - of_networks - of_picking


def beyond_chance(tree: Tree, excess: Floats) -> Flags:
    """Mark the splits, from the root down, that have the greatest sum of excess, weighted by size.

    So a split that chance could explain is still made if it leads to better ones. Each halving of
    the clusters counts for less than the one before, lest many slight excesses add up.
    """
    share = tree.totals.share
    best = tree.accumulate(0, -tree.gain(share * np.sqrt(share)) * excess, floor=0.0)
    return tree.inherit(best[tree.inner] <= 0)[tree.inner] == 0
