"""Rates a partition by how much better its clusters stand apart than chance would have it."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from knncut.graph.per_row import UNLABELED
from knncut.linalg.coarsening import contract_groups
from knncut.objectives.objective import cluster_sums
from knncut.runtime.arrays import Floats, Integers
from knncut.selection import chance
from knncut.selection.clustering import Clusterer
from knncut.selection.separation import boundary_costs, halving_cost, quick_separations, separations
from knncut.solvers.problem import Settings

# Balls in clusters of fewer vertices than this say little of the dimension.
_MIN_BALL_CLUSTER = 150
# These are in logarithms of separation over chance. A cluster's part is clipped, so that one remote
# cluster cannot pay for slicing the others.
_CLIP, _MARGIN_CLIP = (-1.0, 0.6), (-1.5, 1.7)
# Over this range a cluster comes to count as clear, whatever its size.
_CLEAR, _CLEAR_WEIGHT = (0.9, 1.4), 0.12
_CHECKED_CLUSTERS = 12
# Below this conductance of a ball, greedy growth follows ridges and misses the short way across.
_THIN_CONDUCTANCE = 0.08
# Parts that lie in a row have fewer neighbours than this.
_ROW_NEIGHBORS = 4
# Times a random graph's modularity: clusters need the first, and the second is proof of them.
_ABOVE_RANDOM = 1.15, 1.5


class Rating(NamedTuple):
    """A partition of the vertices, and the case for it.

    `n_apart` clusters beat chance, and they have `share_apart` of the mass. `margin` is a quick and
    generous measure of how far their `separations` are beyond chance, and `is_modular` says whether
    the modularity is. `is_cut` says whether any edge runs between two clusters.
    """

    labels: Integers
    evidence: float = 0.0
    modularity: float = 0.0
    share_apart: float = 0.0
    n_apart: int = 0
    margin: float = -np.inf
    is_modular: bool = False
    is_cut: bool = False
    separations: Floats = np.empty(0)

    def in_words(self) -> str:
        """The heart of the case."""
        verbs = "stands apart and holds" if self.n_apart == 1 else "stand apart and hold"
        return f"{self.n_apart} {verbs} {self.share_apart:.0%} of the data"


def most_evidence(count: int) -> float:
    """What no partition into this many clusters can beat."""
    return _CLIP[1] * _information(np.log(count)) + _CLEAR_WEIGHT * np.log1p(count)


class Judge:
    """Rates partitions of a clusterer's graph, which may be a contraction of the `full` one's.

    Labels have no gaps, and -1 for fragments.
    """

    def __init__(self, full: Clusterer, clusterer: Clusterer, settings: Settings) -> None:
        self._full, self._problem, self._settings = full, clusterer.whole, settings
        self._rated, self._volume = clusterer.rated, clusterer.volume

    def rate(self, labels: Integers, found: Floats | None = None) -> Rating:
        """The rating of a partition, by quick separations unless better ones were `found`."""
        level, count = self._problem.level, int(labels.max()) + 1
        if count == 1 or not len(level.indices):
            return Rating(labels)
        parts = _with_fragments_last(labels)
        masses = np.bincount(parts, level.mass)[:count]
        shares = masses / masses.sum()
        if found is None:
            found = quick_separations(level, self._rated, parts)[:count]
        usual = chance.usual_separation(self._conductance(count), len(parts))
        excess = np.log(np.maximum(found, 1e-9) / usual)
        quality = shares @ excess.clip(*_CLIP)
        information = _information(entr(shares).sum()) if quality > 0 else 1
        n_clear = np.interp(excess, _CLEAR, (0, 1)).sum()

        cuts = cluster_sums(self._problem.edges, level.size, parts, by_volume=False)[0]
        volumes = np.bincount(parts, self._volume)
        # Fragments are many tiny parts, to which chance would give next to no edges.
        modularity = 1 - cuts.sum() / volumes.sum() - np.sum((volumes[:count] / volumes.sum()) ** 2)
        return Rating(
            labels,
            evidence=float(quality * information + _CLEAR_WEIGHT * np.log1p(n_clear)),
            modularity=float(modularity),
            share_apart=float(shares @ (excess > 0)),
            n_apart=int(np.sum(excess > 0)),
            margin=self._margin(found, count),
            is_modular=self._beats_chance(modularity, parts, count),
            is_cut=bool(cuts.any()),
            separations=found,
        )

    def needs_review(self, rating: Rating) -> bool:
        """Whether quick halvings may have flattered the partition."""
        count = len(rating.separations)
        return rating.evidence > 0 and self._conductance(count) < _THIN_CONDUCTANCE

    def review(self, rating: Rating) -> Rating:
        """The rating again, with the largest clusters halved by the solver."""
        found, largest = rating.separations.copy(), np.argsort(-np.bincount(rating.labels + 1)[1:])
        checked = largest[:_CHECKED_CLUSTERS]
        found[checked] = np.minimum(found[checked], self._separations(rating.labels, checked))
        return self.rate(rating.labels, found)

    def is_beyond_chance(self, rating: Rating) -> bool:
        """Whether featureless data would hardly give this partition, by the solver's halvings."""
        count = len(rating.separations)
        if rating.modularity < _ABOVE_RANDOM[0] * self._random_modularity(count, otherwise=-1):
            return False
        checked = np.arange(0, count, max(1, count // _CHECKED_CLUSTERS))
        return self._margin(self._separations(rating.labels, checked), count) > 0

    def _separations(self, labels: Integers, clusters: Integers) -> Floats:
        problem, settings = self._problem, self._settings
        inner = settings.workers.map(
            lambda one: halving_cost(problem, self._rated, np.flatnonzero(labels == one), settings),
            clusters.tolist(),
        )
        outer = boundary_costs(problem.level, self._rated, _with_fragments_last(labels))
        return separations(np.array(inner), outer[clusters])

    def _beats_chance(self, modularity: float, parts: Integers, count: int) -> bool:
        geometry, n_vertices = self._full.graph.geometry, self._full.whole.n_vertices
        if geometry is None:
            return modularity > _ABOVE_RANDOM[1] * self._random_modularity(count, otherwise=1)
        cloud = n_vertices / count, geometry.intrinsic_dim or 0, geometry.k or 1
        if modularity <= chance.luckiest_cloud_modularity(count, *cloud):
            return False
        between = contract_groups(self._problem.level, parts.astype(np.uint32)).level
        return len(between.indices) > _ROW_NEIGHBORS * count

    def _random_modularity(self, count: int, otherwise: float) -> float:
        """That of a random graph, if this is a network whose balls are mostly boundary too."""
        graph = self._full.graph
        if graph.geometry is not None or self._conductance(count) <= 0.5:
            return otherwise
        return float(chance.random_network_modularity(graph.edges.nnz / len(graph.component)))

    def _conductance(self, count: int) -> float:
        count = max(1, min(count, self._full.whole.n_vertices // _MIN_BALL_CLUSTER))
        return self._full.slicing.ball(1 / count).conductance

    def _margin(self, found: Floats, count: int) -> float:
        ratios = found / chance.luckiest_separation(self._conductance(count), self._full.is_curve)
        return float(np.log(ratios.clip(*np.exp(_MARGIN_CLIP))).mean())


def _information(entropy: float) -> float:
    """Of two partitions that stand apart equally well, the one that says more is to win."""
    return (0.5 + entropy) ** 1.5


def _with_fragments_last(labels: Integers) -> Integers:
    return np.where(labels == UNLABELED, labels.max() + 1, labels)
