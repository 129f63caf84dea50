"""Nested clusterings of one graph into every number of clusters, and the choice among them."""

from typing import Self

import numpy as np
from scipy.special import entr

from knncut.linalg.coarsening import coarsen
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.selection import fitted
from knncut.selection.chance import beyond_chance, excess_of_merges, excess_of_nodes
from knncut.selection.communities import find_communities
from knncut.selection.score import Traits, cluster_scores, score_of
from knncut.selection.tree import Pieces, Tree, grow_tree
from knncut.selection.weighing import Weighed
from knncut.solvers.problem import Problem, Settings

# A larger graph is first contracted to this many pieces, but by no more than the second factor.
_MAX_PIECES, _MAX_SHRINK = 20_000, 20
# The alternatives are the rungs that leave this share of the odds on their far side.
_CLOSE = 0.1
# A cluster with more than this share of the data is searched for small ones that it took in.
_GIANT = 0.25


class Ladder:
    """A tree of clusters with its `splits` in order: rung n is what the first n - 1 of them leave.

    The splits that beat chance come first, the sparsest leading, and end at rung `finest`.
    `is_weak` says that they beat it narrowly. Of the others, the largest clusters' lead.
    `piece` has each vertex's leaf of the tree. Entry n - 1 of `entropy`, `cuts` and `scores` is
    that of rung n.
    """

    def __init__(self, tree: Tree, piece: Integers) -> None:
        self.tree, self.piece = tree, piece
        traits = Traits.of(tree)
        self._excess = excess = excess_of_merges(tree, traits.log_separation)
        is_real = beyond_chance(tree, excess)
        self.is_weak = not beyond_chance(tree, excess - fitted.MARGIN).any()
        self.finest = 1 + int(is_real.sum())
        key = np.where(is_real, tree.density, -tree.totals.share[tree.inner])
        self.splits = tree.in_order(key, ~is_real)
        share, evidence = tree.totals.share, traits.evidence()
        # A node below the finest rung is a slice of a featureless mass, which this names.
        self._mass = tree.tops(self.splits[: self.finest - 1])
        self.scores = self._running(tree.gain(cluster_scores(share, evidence, share[self._mass])))
        self.entropy, self.cuts = self._running(tree.gain(entr(share))), self._running(tree.seam)

    @classmethod
    def of(cls, weighed: Weighed, seed: int, workers: Workers) -> Self:
        """Grow the ladder of a graph."""
        generator, pieces = np.random.default_rng(seed), Pieces.of(weighed)
        piece: Integers = np.arange(n_vertices := len(weighed.mass))
        target = max(_MAX_PIECES, n_vertices // _MAX_SHRINK)
        if steps := coarsen(pieces.level, target, generator, workers):
            for step in steps:
                piece = step.group[piece]
            pieces = Pieces(steps[-1].level, pieces.totals.grouped(piece))
        # Merging alone would keep its first mistakes, which in a noisy graph are many.
        resolution = fitted.COMMUNITY_RESOLUTION / weighed.volume.sum()
        communities = find_communities(pieces.level, resolution, generator)
        whole = np.zeros_like(communities)
        ladder = cls(grow_tree(pieces, communities, whole)[0], piece)
        if not (buried := ladder._buried()).any():
            return ladder
        communities = np.where(buried, len(whole) + buried, communities)
        return cls(grow_tree(pieces, communities, buried, whole)[0], piece)

    @property
    def n_rungs(self) -> int:
        """The most clusters that the ladder has."""
        return len(self.scores)

    def choose(self, resolution: float = 1.0) -> int:
        """The median rung by the odds, which is never far from any of the likely ones.

        Another resolution gives the best rung from √resolution to resolution times that count.
        """
        count = self._quantile(1 / 2)
        ends = count * np.sort([resolution, np.sqrt(resolution)])
        first, last = ends.clip(min(count, 2), self.n_rungs).round().astype(int)
        return int(first + self.scores[first - 1 : last].argmax())

    def alternatives(self) -> list[int]:
        """The other counts that came close or, where there are no clusters, the best to try."""
        if self.finest > 1:
            return sorted({self._quantile(_CLOSE), self._quantile(1 - _CLOSE)} - {self.choose()})
        # Among the first few rungs, the one whose splits come nearest to beating chance.
        splits = self.splits[: self.n_rungs.bit_length()]
        pairs = np.multiply(*self.tree.totals.share[self.tree.children[splits].T])
        mean_excess = np.cumsum(pairs * self._excess[splits]) / pairs.cumsum()
        return [2 + int(mean_excess.argmax())] if len(splits) else []

    def labels(self, n_clusters: int) -> Integers:
        """Each piece's cluster on a rung."""
        nodes = self.tree.tops(self.splits[: n_clusters - 1])[: self.n_rungs]
        return np.unique(nodes, return_inverse=True)[1].astype(np.int32)

    def score(self, labels: Integers) -> float:
        """The score of any clustering of the pieces, or of the vertices as near as they allow."""
        if len(labels) > self.n_rungs:
            labels = labels[np.unique(self.piece, return_index=True)[1]]
        mass_share = self.tree.totals.share[self._mass[: self.n_rungs]]
        return score_of(self.tree.pieces, labels - labels.min(), mass_share)

    def rung_price(self, n_clusters: int) -> float:
        """The price of imbalance for a rung, from that at which it is as good as one cluster."""
        return self._price_at(n_clusters - 1) / n_clusters

    def even_price(self, n_clusters: int) -> float:
        """The same for the rung that says as much as twice this many even clusters would."""
        return self._price_at(int(self.entropy.searchsorted(np.log(2 * n_clusters)))) / n_clusters

    def _buried(self) -> Integers:
        """A number above 0 for each piece of a small cluster that a featureless giant took in.

        Linkage can join such a cluster to the giant's rim before the giant is whole.
        """
        tree, share = self.tree, self.tree.totals.share
        mass_share = share[self._mass]
        nodes = np.flatnonzero((mass_share > _GIANT) & (2 * share < mass_share))
        number = np.zeros(len(share))
        number[nodes] = nodes * (excess_of_nodes(tree, nodes, self._mass[nodes]) > fitted.MARGIN)
        return tree.inherit(number[tree.inner])[: tree.inner.start].clip(0).astype(int)

    def _quantile(self, share: float) -> int:
        return rung_at(share, self.entropy[: self.finest], self.scores[: self.finest])

    def _price_at(self, index: int) -> float:
        index = min(index, self.n_rungs - 1)
        # Where cuts are free, any price above 0 evens the sizes.
        least = 1e-12 * self.tree.totals.volume[-1]
        return fitted.PRICE * float(max(2 * self.cuts[index] / (self.entropy[index] or 1), least))

    def _running(self, of_merges: Floats) -> Floats:
        return np.append(0, of_merges[self.splits].cumsum())


def rung_at(quantile: float, entropy: Floats, scores: Floats) -> int:
    """A quantile of these rungs, by their odds of being the one that is wanted.

    One cluster has none, unless there is no other rung.
    """
    steps = np.diff(entropy, prepend=0, append=entropy[-1] + 2 * fitted.FINEST_SPAN)
    odds = (steps[:-1] + steps[1:]) * np.exp(fitted.SHARPNESS * (scores - scores.max()))
    odds[0] = len(odds) == 1
    return 1 + int(odds.cumsum().searchsorted(quantile * odds.sum()))


def ladder_of(problem: Problem, settings: Settings) -> Ladder:
    """The ladder of a problem's edges as they are."""
    mass = None if problem.objective.by_volume else problem.copies
    return Ladder.of(Weighed.plain(problem.edges, mass), settings.seed, settings.workers)
