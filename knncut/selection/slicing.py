"""What it costs to slice a mass that has no features, and the price of imbalance that follows.

By the continuum limit, that cost depends on the size and the local dimension of the mass alone.
It is measured here on balls, whose boundaries pay no heed to valleys.
"""

from typing import NamedTuple

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.runtime.heap import Heaps
from knncut.selection.kernels import grow_balls
from knncut.solvers.problem import Problem

# The price is this share of the one at which halving a featureless cluster would break even. At 0.4
# networks get a giant cluster, and at 0.9 small groups are lost.
_PRICE_SHARE = 0.55
# The best halving costs (a + b φ) times as much as a ball of conductance φ: in few dimensions, a
# cut that follows chance gaps gains more over a ball.
_BEST_OF_BALL = 0.03, 1.8
# A random graph of mean degree c has a bisection of conductance 1/2 - 0.763 / √c (Dembo, Montanari
# and Sen, 2017), and no graph is harder to cut. The formula is too low where c is small, and a
# graph of few vertices has fewer cuts to pick from.
_RANDOM_GAIN, _MIN_RANDOM, _FEW_CUTS = 0.763, 0.16, 4.0
_N_BALLS = 16
# Balls are averaged in this power, since a few in a dense place would decide a plain mean.
_MEAN_POWER = 0.25
# Larger balls are not grown: their cost is extrapolated by a power law.
_MAX_BALL, _MAX_BALL_SHARE = 1000, 1 / 256


class Ball(NamedTuple):
    """The typical cut of a ball, over its mass and over its volume."""

    cut_per_mass: float
    conductance: float


class Slicing:
    """Measures balls of one graph. `share` is a cluster's part of the graph's mass."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._balls: dict[float, Ball] = {}

    def price(self, share: float) -> float:
        """The price of imbalance among clusters of this mean size."""
        level, (cut_per_mass, conductance) = self._level, self.ball(share)
        mean_degree = max(1.0, len(level.indices) / len(level.mass))
        hardest = max(_MIN_RANDOM, 0.5 - _RANDOM_GAIN / np.sqrt(mean_degree))
        hardest += _FEW_CUTS / len(level.mass)
        best_of_ball = _BEST_OF_BALL[0] + _BEST_OF_BALL[1] * conductance
        best_of_ball = min(best_of_ball, hardest / max(conductance, hardest / 2))
        halving = best_of_ball * cut_per_mass * level.mass.sum() * share
        # Where slicing is free, any price above 0 evens the sizes.
        return max(_PRICE_SHARE * halving / np.log(2), 1e-9 * level.degree.sum() * share) or 1.0

    def ball(self, share: float) -> Ball:
        """The cut of a ball that is nearly half as large as a cluster."""
        half, cap = share / 2, max(_MAX_BALL / len(self._level.mass), _MAX_BALL_SHARE)
        ball = self._grow(min(half, cap))
        if half <= cap or not ball.conductance:
            return ball
        # The decay is between none, as in a random graph, and that along a line.
        decay = np.clip(ball.conductance / (self._grow(cap / 4).conductance or 1), 1 / 4, 1)
        return Ball(*np.multiply(ball, decay ** (np.log2(half / cap) / 2)))

    def _grow(self, share: float) -> Ball:
        if share not in self._balls:
            running = self._level.mass.cumsum()
            seeds = running.searchsorted((np.arange(_N_BALLS) + 0.5) / _N_BALLS * running[-1])
            cut_per_mass, conductance = results = np.zeros((2, _N_BALLS))
            scratch = growth_scratch(len(running))
            grow_balls(self._level, seeds, share * running[-1], *scratch, *results)
            # A ball that fills a small component has no cut, and says nothing of slicing.
            n_cut = int(np.count_nonzero(conductance)) or 1
            typical = (np.sum(cut_per_mass**_MEAN_POWER) / n_cut) ** (1 / _MEAN_POWER)
            self._balls[share] = Ball(typical, conductance.sum() / n_cut)
        return self._balls[share]


def priced(problem: Problem) -> Problem:
    """The problem with a price on imbalance."""
    return problem.varied(price=Slicing(problem.level).price(1 / problem.n_clusters))


def growth_scratch(n_vertices: int) -> tuple[Heaps, Integers]:
    """An empty heap, and room to list the vertices that a growing set reaches."""
    vertex, reached = np.empty((1, n_vertices + 1), np.uint32), np.empty(n_vertices + 1, np.uint32)
    length, place = np.zeros(1, np.int64), np.zeros(n_vertices, np.int32)
    return Heaps(np.empty(vertex.shape), vertex, length, place), reached
