"""Rates a partition by how much better its clusters stand apart than chance would have it.

The constants were chosen together, on the tuning sets and on data without clusters.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from knncut.graph.per_row import UNLABELED
from knncut.objectives.objective import cluster_sums
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer
from knncut.selection.density import scaled
from knncut.selection.separation import separations
from knncut.selection.slicing import measure_ball

# The parts of a featureless cloud have a separation of about factor / φ^power, where φ is a ball's
# conductance: the fewer edges a cut crosses, the more chance can do. Balls in clusters of fewer
# vertices than this say little of the dimension.
_CHANCE_FACTOR, _CHANCE_POWER, _MIN_CONDUCTANCE = 0.41, 0.8, 0.05
_MIN_BALL_CLUSTER = 150
# The rest is in logarithms of separation over chance. A cluster's part in the evidence is clipped,
# so that one remote cluster cannot pay for slicing the others.
_CLIP = -1.0, 0.2
# Over this range a cluster comes to count as clear. More clear clusters make more evidence.
_CLEAR, _CLEAR_WEIGHT = (0.6, 0.9), 0.12
_SIGNIFICANT, _MAX_SIGNIFICANCE = 0.75, 2.5
# A random graph of mean degree c has a modularity of 0.97 / √c (Reichardt and Bornholdt, 2006).
# That is the measure of chance for a network whose balls have at least this conductance.
_RANDOM_MODULARITY, _ABOVE_RANDOM, _EXPANDER_CONDUCTANCE = 0.97, 1.5, 0.5


class Rating(NamedTuple):
    """A partition of the vertices, and the case for it.

    `share_apart` is the share of the mass in clusters that beat chance, and `n_apart` their number.
    """

    labels: Integers
    evidence: float = 0.0
    modularity: float = 0.0
    share_apart: float = 0.0
    n_apart: int = 0
    is_significant: bool = False

    def in_words(self) -> str:
        """The heart of the case."""
        return f"{self.n_apart} stand apart and hold {self.share_apart:.0%} of the data"


class Judge:
    """Rates partitions of a clusterer's graph."""

    def __init__(self, clusterer: Clusterer, workers: Workers) -> None:
        graph, self._level = clusterer.graph, clusterer.whole.level
        self._edges = graph.edges
        self.n_vertices, self._is_network = len(graph.component), graph.geometry is None
        # The root lets more edges have a say in a cut, and the density then counts for more.
        self._rated_weight = scaled(graph.edges.sqrt(), clusterer.density, workers).data
        self._ball = cache(lambda count: measure_ball(self._level, count).conductance)

    def rate(self, labels: Integers) -> Rating:
        """The rating of labels that run from 0 without gaps, with -1 for fragments."""
        level, count = self._level, int(labels.max()) + 1
        if count == 1 or not len(level.indices):
            return Rating(labels)
        parts = np.where(labels == UNLABELED, count, labels)
        shares = np.bincount(parts, level.mass)[:count]
        shares /= shares.sum()
        conductance = self._ball(max(1, min(count, self.n_vertices // _MIN_BALL_CLUSTER)))
        chance = _CHANCE_FACTOR / max(conductance, _MIN_CONDUCTANCE) ** _CHANCE_POWER
        ratios = separations(level, self._rated_weight, parts)[:count] / chance
        excess = np.log(ratios.clip(np.exp(_CLIP[0]), np.exp(_MAX_SIGNIFICANCE)))
        n_clear = np.interp(excess, _CLEAR, (0, 1)).sum()
        evidence = shares @ excess.clip(*_CLIP) + _CLEAR_WEIGHT * np.log1p(n_clear)

        cuts, volumes = cluster_sums(self._edges, level.size, parts, by_volume=True)
        modularity = float(1 - cuts.sum() / volumes.sum() - np.sum((volumes / volumes.sum()) ** 2))
        is_significant = np.log(np.mean(np.exp(2 * excess))) / 2 > _SIGNIFICANT
        if self._is_network and conductance > _EXPANDER_CONDUCTANCE:
            by_chance = _RANDOM_MODULARITY / np.sqrt(len(level.indices) / self.n_vertices)
            is_significant |= modularity > _ABOVE_RANDOM * by_chance
        is_apart = excess > 0
        found = float(shares @ is_apart), int(is_apart.sum()), bool(is_significant)
        return Rating(labels, float(evidence), modularity, *found)
