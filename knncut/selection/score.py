"""The score of a clustering: a sum over its clusters. docs/counts.md derives it."""

from typing import NamedTuple, Self

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.selection import fitted
from knncut.selection.tree import Pieces, Tree, grow_tree

# Stands in for a conductance of 0, which has no logarithm.
_EPSILON = 1e-9


def score_of(pieces: Pieces, labels: Integers, mass_share: Floats) -> float:
    """The score of any clustering of the pieces. Its halvings come from a tree in each cluster.

    `mass_share` has, for each piece, the share of the featureless mass that it lies in.
    """
    tree, clusters = grow_tree(pieces, labels)
    share = tree.totals.share
    mean_share = tree.accumulate(pieces.totals.share * mass_share, 0) / share
    return float(cluster_scores(share, Traits.of(tree).evidence(), mean_share)[clusters].sum())


def cluster_scores(share: Floats, evidence: Floats, mass_share: Floats) -> Floats:
    """What clusters add to the score: their evidence, for each pair of rows that they part.

    A slice of a featureless mass, which has `mass_share` of the data, parts no more than it does.
    """
    return share * (1 - np.maximum(share, mass_share)).clip(0) * evidence


class Traits(NamedTuple):
    """What the evidence for a cluster rests on."""

    log_separation: Floats
    conductance: Floats
    log_size: Floats
    inverse_dim: Floats

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """The traits of every node."""
        totals = tree.totals
        sizes = np.log(totals.n_vertices), totals.mean_inverse_dim
        return cls(log_separations(tree), tree.cut / totals.volume, *sizes)

    def evidence(self) -> Floats:
        """How much better each cluster stands apart than is usual for its size and boundary."""
        # Chance separates more in few dimensions, so there it takes more to be plainly apart.
        most = fitted.MOST_SEPARATION * (1 + (2 * self.inverse_dim) ** 2)
        evidence = self.log_separation.clip(fitted.LEAST_SEPARATION, most) + fitted.OFFSET
        evidence += fitted.SIZE_WEIGHT * (1 - self.inverse_dim) * self.log_size
        return evidence + fitted.CONDUCTANCE_WEIGHT * self.conductance


def log_separations(tree: Tree) -> Floats:
    """For every node, ln(the conductance of halving it / the conductance of its boundary)."""
    totals = tree.totals
    shares, volumes = totals.share[tree.children.T], totals.volume[tree.children.T]
    seams = np.log(np.maximum(tree.seam / np.minimum(*volumes), _EPSILON))
    # An uneven merge is no halving, so there the larger child's halving counts for more.
    evenness = 2 * np.minimum(*shares) / totals.share[tree.inner]
    inherited = (1 - evenness) * np.array([shares[0] >= shares[1], shares[0] < shares[1]])
    halving = tree.accumulate(0, evenness * seams, inherited.T.copy())
    rest = np.maximum(tree.pieces.totals.volume.sum() - totals.volume, _EPSILON * totals.volume)
    boundary = tree.cut + fitted.ALLOWANCE * totals.one_edge
    return halving - np.log(boundary / np.minimum(totals.volume, rest))
