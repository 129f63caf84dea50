"""Compiled loops that measure the density along a graph, and the cost of slicing it."""

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.runtime.heap import ABSENT, Heaps, pop, put

_INSIDE = -1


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


@kernel
def grow_balls(
    level: Level,
    seeds: Integers,
    final_mass: float,
    heaps: Heaps,
    reached: Integers,
    cut_per_mass: Floats,
    conductance: Floats,
) -> None:
    """Grow a ball round each seed, by Dijkstra's method with 1 / weight for length.

    Both results start at 0, and end as means over the second half of the growth.
    """
    half = final_mass / 2
    for ball, seed in enumerate(seeds):
        cut = mass = volume = 0.0
        heaps.length[0], reached[0], n_reached = 0, seed, 1
        put(heaps, 0, seed, 0.0)
        while heaps.length[0] and mass < final_mass:
            nearness = heaps.priority[0, 1]
            vertex = pop(heaps, 0)
            heaps.place[vertex] = _INSIDE
            for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
                other, weight = level.indices[arc], level.edge_weight[arc]
                place, further = heaps.place[other], nearness - 1 / weight
                cut += -weight if place == _INSIDE else weight
                if place == ABSENT:
                    reached[n_reached] = other
                    n_reached += 1
                if place == ABSENT or (place != _INSIDE and further > heaps.priority[0, place]):
                    put(heaps, 0, other, further)
            before = max(mass, half)
            mass, volume = mass + level.mass[vertex], volume + level.degree[vertex]
            if mass > before and cut > 0:
                share = (min(mass, final_mass) - before) / half
                cut_per_mass[ball] += share * cut / mass
                conductance[ball] += share * cut / volume
        for index in range(n_reached):
            heaps.place[reached[index]] = ABSENT


@kernel
def halve_clusters(
    level: Level,
    rated_weight: Floats,
    labels: Integers,
    seeds: Integers,
    masses: Floats,
    heaps: Heaps,
    reached: Integers,
    pull: Floats,
    lowest: Floats,
    rated: Floats,
) -> None:
    """Cut each seed's cluster in two by greedy graph growing, with a quarter or more on each side.

    `lowest` has each cluster's lowest ratio of cut to smaller side so far, and `rated` gets that
    ratio in the other weights. `pull` is all zeros.
    """
    for seed in seeds:
        cluster = labels[seed]
        cut = rated_cut = mass = 0.0
        heaps.length[0], reached[0], n_reached = 0, seed, 1
        put(heaps, 0, seed, 0.0)
        while heaps.length[0] and mass <= 0.75 * masses[cluster]:
            vertex = pop(heaps, 0)
            heaps.place[vertex] = _INSIDE
            for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
                other, weight = level.indices[arc], level.edge_weight[arc]
                if labels[other] != cluster:
                    continue
                if heaps.place[other] == _INSIDE:
                    cut, rated_cut = cut - weight, rated_cut - rated_weight[arc]
                    continue
                cut, rated_cut = cut + weight, rated_cut + rated_weight[arc]
                reached[n_reached] = other
                n_reached += heaps.place[other] == ABSENT
                pull[other] += weight
                put(heaps, 0, other, pull[other] / level.degree[other])
            mass += level.mass[vertex]
            smaller = min(mass, masses[cluster] - mass)
            if 4 * smaller >= masses[cluster] and cut < lowest[cluster] * smaller:
                lowest[cluster], rated[cluster] = cut / smaller, max(rated_cut, 0.0) / smaller
        for index in range(n_reached):
            heaps.place[reached[index]], pull[reached[index]] = ABSENT, 0.0
