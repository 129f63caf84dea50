"""What it costs to slice through a mass that has no features."""

from dataclasses import replace

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.runtime.heap import ABSENT, Heaps, pop, put
from knncut.solvers.problem import Problem

_TAKEN = -1


@kernel
def grow_ball(
    level: Level, seed: int, heaps: Heaps, pull: Floats, reached: Integers, conductance: Floats
) -> None:
    """Grow a set by its best attached neighbour, and note its conductance at each size."""
    cut = volume = 0.0
    heaps.length[0], reached[0], n_reached = 0, seed, 1
    put(heaps, 0, seed, 0.0)
    for size in range(len(conductance)):
        if heaps.length[0] == 0:
            break
        vertex = pop(heaps, 0)
        heaps.place[vertex] = _TAKEN
        volume += level.degree[vertex]
        cut += level.degree[vertex] - 2 * pull[vertex]
        conductance[size] = max(cut, 0.0) / volume
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = level.indices[arc]
            if heaps.place[other] != _TAKEN:
                reached[n_reached] = other
                n_reached += heaps.place[other] == ABSENT
                pull[other] += level.edge_weight[arc]
                put(heaps, 0, other, pull[other] / level.degree[other])
    for vertex in reached[:n_reached]:
        heaps.place[vertex], pull[vertex] = ABSENT, 0.0


def slice_conductance(level: Level, n_clusters: int) -> float:
    """The conductance of halving a featureless cluster of the mean size."""
    n = len(level.mass)
    size, volume = max(2, n // n_clusters // 2), level.degree.cumsum()
    if not volume[-1]:
        return 1.0
    grown = np.zeros((16, min(size, 2000)))
    heaps = Heaps(
        np.empty((2, n + 1)),
        np.empty((2, n + 1), np.uint32),
        np.zeros(2, np.int64),
        np.zeros(n, np.int32),
    )
    pull, reached = np.zeros(n), np.empty(n + 1, np.uint32)
    for seed, row in zip(
        volume.searchsorted((np.arange(16) + 0.5) / 16 * volume[-1]), grown, strict=True
    ):
        grow_ball(level, seed, heaps, pull, reached, row)
    ball = grown[:, grown.shape[1] // 2 :].mean() * (grown.shape[1] / size) ** 0.4
    return float(np.clip(0.85 * ball**2 / (ball + 0.07), 1e-6, 0.35))


def priced(problem: Problem, balance: float = 1.0) -> Problem:
    """The problem with the price on uneven sizes that `cluster` would give it."""
    share = 0.65 * slice_conductance(problem.level, problem.n_clusters)
    return replace(problem, price=balance * share * problem.edges.data.sum() / problem.n_clusters)
