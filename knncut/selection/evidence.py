"""Rates a partition by how much better its clusters stand apart than chance would have it.

Chance gives the parts of a featureless cloud a separation that follows φ, the conductance of a
ball: the fewer edges a cut crosses, the more chance can do. The constants were chosen on the six
families of benchmarks/families.py, and on 162 draws of data without clusters.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from knncut.graph.per_row import UNLABELED
from knncut.objectives.objective import cluster_sums
from knncut.runtime.arrays import Floats, Integers
from knncut.selection.clustering import Clusterer
from knncut.selection.density import is_curve, scaled
from knncut.selection.separation import (
    boundary_costs,
    halving_cost,
    quick_halving_costs,
    separations,
)
from knncut.selection.slicing import measure_ball
from knncut.solvers.problem import Settings

# Balls in clusters of fewer vertices than this say little of the dimension.
_MIN_BALL_CLUSTER = 150
# These are in logarithms of separation over chance. A cluster's part is clipped, so that one remote
# cluster cannot pay for slicing the others.
_CLIP, _MARGIN_CLIP = (-1.0, 0.6), (-1.1, 1.7)
# Over this range a cluster comes to count as clear, whatever its size.
_CLEAR, _CLEAR_WEIGHT = (1.2, 1.7), 0.12
_INFORMATION_POWER = 1.0
# Quick halvings overstate separation, but by less than this.
_SAFE_MARGIN = 1.1
_CHECKED_CLUSTERS = 12
# A random graph of mean degree c has a modularity of 0.97 / √c (Reichardt and Bornholdt, 2006).
# That is the measure of chance for a network whose balls have at least this conductance.
_RANDOM_MODULARITY, _ABOVE_RANDOM, _EXPANDER_CONDUCTANCE = 0.97, 1.5, 0.5


def _usual_separation(conductance: float, n_vertices: int) -> float:
    """What chance gives a part, by quick halving. More vertices offer more cuts to pick from."""
    return 0.6 / max(conductance, 0.05) ** 0.7 * (min(n_vertices, 20_000) / 3000) ** 0.08


def _luckiest_separation(conductance: float, along_curve: bool) -> float:
    """What chance seldom passes, as a geometric mean over the parts, by the solver's halving."""
    return 1.12 / max(conductance, 0.09) ** 0.5 * (2 if along_curve else 1)


class Rating(NamedTuple):
    """A partition of the vertices, and the case for it.

    `n_apart` clusters beat chance, and they have `share_apart` of the mass. `margin` is a quick and
    generous measure of how far the whole partition is beyond chance. `is_cut` says whether any edge
    runs between two clusters.
    """

    labels: Integers
    evidence: float = 0.0
    modularity: float = 0.0
    share_apart: float = 0.0
    n_apart: int = 0
    margin: float = -np.inf
    is_cut: bool = False

    def in_words(self) -> str:
        """The heart of the case."""
        return f"{self.n_apart} stand apart and hold {self.share_apart:.0%} of the data"


class Judge:
    """Rates partitions of a clusterer's graph. Labels have no gaps, and -1 for fragments."""

    def __init__(self, clusterer: Clusterer, settings: Settings) -> None:
        graph, self._problem, self._settings = clusterer.graph, clusterer.whole, settings
        self._is_network, self._is_curve = graph.geometry is None, is_curve(graph)
        self.n_vertices, level = len(graph.component), self._problem.level
        # The root lets more edges have a say in a cut, and the density then counts for more.
        self._rated = scaled(graph.edges.sqrt(), clusterer.density, settings.workers).data
        self._measure_ball = cache(lambda count: measure_ball(level, count).conductance)

    def rate(self, labels: Integers) -> Rating:
        """The rating of a partition."""
        level, count = self._problem.level, int(labels.max()) + 1
        if count == 1 or not len(level.indices):
            return Rating(labels)
        parts, conductance = _with_fragments_last(labels), self._conductance(count)
        shares = np.bincount(parts, level.mass)[:count]
        shares /= shares.sum()
        costs = (cost(level, self._rated, parts) for cost in (quick_halving_costs, boundary_costs))
        found = separations(*costs)[:count]
        excess = np.log(np.maximum(found, 1e-9) / _usual_separation(conductance, self.n_vertices))
        # Of two partitions that stand apart equally well, the one that says more wins.
        quality = shares @ excess.clip(*_CLIP)
        information = (0.5 + entr(shares).sum()) ** _INFORMATION_POWER if quality > 0 else 1
        n_clear = np.interp(excess, _CLEAR, (0, 1)).sum()

        cuts, volumes = cluster_sums(self._problem.edges, level.size, parts, by_volume=True)
        modularity = 1 - cuts.sum() / volumes.sum() - np.sum((volumes / volumes.sum()) ** 2)
        margin = self._margin(found, count)
        if self._is_network and conductance > _EXPANDER_CONDUCTANCE:
            by_chance = _RANDOM_MODULARITY / np.sqrt(len(level.indices) / self.n_vertices)
            margin = np.inf if modularity > _ABOVE_RANDOM * by_chance else margin
        return Rating(
            labels,
            evidence=float(quality * information + _CLEAR_WEIGHT * np.log1p(n_clear)),
            modularity=float(modularity),
            share_apart=float(shares @ (excess > 0)),
            n_apart=int(np.sum(excess > 0)),
            margin=margin,
            is_cut=bool(cuts.any()),
        )

    def is_beyond_chance(self, rating: Rating) -> bool:
        """Whether featureless data would hardly give this partition. Close calls are checked."""
        if not 0 < rating.margin < _SAFE_MARGIN:
            return rating.margin > 0
        labels, problem, count = rating.labels, self._problem, int(rating.labels.max()) + 1
        checked = list(range(0, count, max(1, count // _CHECKED_CLUSTERS)))
        inner = self._settings.workers.map(
            lambda one: halving_cost(
                problem, self._rated, np.flatnonzero(labels == one), self._settings
            ),
            checked,
        )
        outer = boundary_costs(problem.level, self._rated, _with_fragments_last(labels))
        return self._margin(separations(np.array(inner), outer[checked]), count) > 0

    def _conductance(self, count: int) -> float:
        return self._measure_ball(max(1, min(count, self.n_vertices // _MIN_BALL_CLUSTER)))

    def _margin(self, found: Floats, count: int) -> float:
        ratios = found / _luckiest_separation(self._conductance(count), self._is_curve)
        return float(np.log(ratios.clip(*np.exp(_MARGIN_CLIP))).mean())


def _with_fragments_last(labels: Integers) -> Integers:
    return np.where(labels == UNLABELED, labels.max() + 1, labels)
