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

# The price is this share of the one at which halving a featureless cluster would break even.
# Chosen on the tuning sets: at 0.4 networks get a giant cluster, and at 0.9 small groups are lost.
_PRICE_SHARE = 0.55
# The best halving of Gaussian clouds in 2 to 50 dimensions costs (0.1 + φ) times a ball's φ.
_BEST_OF_BALL = 0.03
# A random graph of mean degree c has a bisection of conductance 1/2 - 0.763 / √c (Dembo, Montanari
# and Sen, 2017), and no graph is harder to cut. The formula fails where c is small.
_RANDOM_GAIN, _MIN_RANDOM = 0.763, 0.1
_SLOPE = 1.8
_MEAN = 0.25
_N_BALLS = 16
# Larger balls are not grown: their cost is extrapolated by a power law.
_MAX_BALL, _MAX_BALL_SHARE = 1000, 1 / 256


class Ball(NamedTuple):
    """The typical cut of a ball, over its mass and over its volume."""

    cut_per_mass: float
    conductance: float


def priced(problem: Problem, balance: float = 1.0) -> Problem:
    """The problem with a price on imbalance."""
    level, n_clusters = problem.level, problem.n_clusters
    cut_per_mass, conductance = measure_ball(level, n_clusters)
    mean_degree = max(1.0, len(level.indices) / problem.n_vertices)
    hardest = max(_MIN_RANDOM, 0.5 - _RANDOM_GAIN / np.sqrt(mean_degree))
    best_of_ball = min(
        _BEST_OF_BALL + _SLOPE * conductance, hardest / max(conductance, hardest / 2)
    )
    halving = best_of_ball * cut_per_mass * level.mass.sum() / n_clusters
    # Where slicing is free, any price above 0 evens the sizes.
    least = 1e-9 * level.degree.sum() / n_clusters or 1.0
    return problem.varied(price=max(balance * _PRICE_SHARE * halving / np.log(2), least))


def measure_ball(level: Level, n_clusters: float) -> Ball:
    """The cut of a ball that is nearly half as large as a mean cluster."""
    share, cap = 1 / (2 * n_clusters), max(_MAX_BALL / len(level.mass), _MAX_BALL_SHARE)
    ball = _grow(level, min(share, cap))
    if share <= cap or not ball.conductance:
        return ball
    # The decay is between none, as in a random graph, and that along a line.
    decay = np.clip(ball.conductance / (_grow(level, cap / 4).conductance or 1), 1 / 4, 1)
    return Ball(*np.multiply(ball, decay ** (np.log2(share / cap) / 2)))


def _grow(level: Level, share: float) -> Ball:
    running = level.mass.cumsum()
    seeds = running.searchsorted((np.arange(_N_BALLS) + 0.5) / _N_BALLS * running[-1])
    cut_per_mass, conductance = np.zeros((2, _N_BALLS))
    scratch = growth_scratch(len(running))
    grow_balls(level, seeds, share * running[-1], *scratch, cut_per_mass, conductance)
    # A low power mean, since a few balls in a dense place would decide a plain one.
    return Ball(np.mean(cut_per_mass**_MEAN) ** (1 / _MEAN), conductance.mean())


def growth_scratch(n_vertices: int) -> tuple[Heaps, Integers]:
    """An empty heap, and room to list the vertices that a growing set reaches."""
    vertex, reached = np.empty((1, n_vertices + 1), np.uint32), np.empty(n_vertices + 1, np.uint32)
    length, place = np.zeros(1, np.int64), np.zeros(n_vertices, np.int32)
    return Heaps(np.empty(vertex.shape), vertex, length, place), reached
