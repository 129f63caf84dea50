"""Compiled loops that weigh a graph by the density of its points."""

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel


@kernel
def mean_lengths(lengths: Floats, means: Floats) -> None:
    """The mean of each row's finite lengths, or 0 if it has none."""
    for vertex in range(len(means)):
        total, count = 0.0, 0
        for length in lengths[vertex]:
            total += length if length < np.inf else 0.0
            count += length < np.inf
        means[vertex] = total / max(count, 1)


@kernel
def smooth(neighbors: Integers, values: Floats, smoothed: Floats) -> None:
    """Add to each of `smoothed` the values of its neighbours, and take the mean."""
    for vertex in range(len(smoothed)):
        total = smoothed[vertex]
        for other in neighbors[vertex]:
            total += values[np.uint32(other)]
        smoothed[vertex] = total / (neighbors.shape[1] + 1)


@kernel
def scale_arcs(level: Level, factor: Floats, start: int, stop: int, scaled: Floats) -> None:
    """Multiply the weight of these vertices' arcs by the lesser factor of their two ends."""
    for vertex in range(start, stop):
        own = factor[vertex]
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            scaled[arc] = level.edge_weight[arc] * min(own, factor[level.indices[arc]])
