"""Finds the best of a band's minimum cuts, by a parametric flow.

With multiplier μ the cut minimises TV(u) - μ<mass, u>, where u marks the first cluster. These
minimisers grow with μ (Gallo, Grigoriadis and Tarjan, 1989), so each solve settles one side for
good, and the next goes on from the same flow.
"""

from typing import Any, NamedTuple

import numpy as np

from knncut.linalg.flow_kernels import push_flow
from knncut.linalg.level import Level
from knncut.runtime.arrays import Flags, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.solvers.multilevel.kernels.band import Band
from knncut.solvers.multilevel.kernels.fm import TOLERANCE, mark_boundary
from knncut.solvers.multilevel.kernels.model import (
    Goal,
    Pair,
    Partition,
    linearize,
    load_pair,
    pair_score,
    store,
    transfer,
    violation,
)

_MAX_SOLVES = 8
# A plain int would have Numba compile `push_flow` once more, for this very value.
_MAX_FLOW_ROUNDS: Any = np.int64(100)
# A slight preference for the present cut breaks ties, of which meshes have many.
_INERTIA = 0.3
_MULTIPLIER_PRECISION = 0.03
_MASS_PRECISION = 2e-4


class CutScratch(NamedTuple):
    """Scratch with an entry for each member of the band, and one to spare."""

    free: Integers
    height: Integers
    queue: Integers
    in_first: Flags
    best_in_first: Flags


@inlined
def _switch(level: Level, band: Band, in_first: Flags, index: int, pair: Pair) -> Pair:
    """Move a member to the other side, and return the pair after it."""
    network, vertex = band.network, band.members[index]
    preference = band.anchor[index]
    for arc in range(network.start[index], network.stop[index]):
        preference += band.capacity[arc] * (2 * in_first[network.head[arc]] - 1)
    sign = 2 * in_first[index] - 1
    in_first[index] = not in_first[index]
    mass, size = level.mass[vertex], level.size[vertex]
    return transfer(pair, sign * preference, sign * band.outside[index], sign * mass, sign * size)


@inlined
def _marginal_score(goal: Goal, pair: Pair, window: float) -> float:
    """What the score gains by a unit of mass in the first cluster, in units of cut."""
    excess = violation(goal, pair.second.size) - violation(goal, pair.first.size)
    if excess:
        return excess * np.inf
    return linearize(goal, pair, window)[1]


@kernel
def cut_band(
    level: Level,
    goal: Goal,
    partition: Partition,
    first: int,
    second: int,
    band: Band,
    n_members: int,
    scratch: CutScratch,
) -> bool:
    """Give the band its best minimum cut if that beats the present one, and say if it did."""
    members, surplus, in_first = band.members, band.network.surplus, scratch.in_first
    free, height = scratch.free, scratch.height[:n_members]
    pair = best_pair = load_pair(goal, partition.totals, first, second)
    start_score = best_score = pair_score(goal, pair)

    band_mass = max_depth = 0.0
    for index in range(n_members):
        band_mass += level.mass[members[index]]
        max_depth = max(max_depth, abs(band.depth[index]))
    if not band_mass > 0:
        return False
    outside_cost, multiplier = linearize(goal, pair, band_mass / 8)
    typical = (pair.first.cut + pair.second.cut) / (pair.first.mass + pair.second.mass)
    for index in range(n_members):
        own_multiplier = multiplier + _INERTIA * typical * band.depth[index] / max_depth
        surplus[index] = band.anchor[index] + outside_cost * band.outside[index]
        surplus[index] += own_multiplier * level.mass[members[index]]
        free[index], in_first[index] = index, band.depth[index] > 0

    low, high = multiplier - (2 + _INERTIA) * typical, multiplier + (2 + _INERTIA) * typical
    n_free = n_members
    for _ in range(_MAX_SOLVES):
        if not push_flow(band.network, free[:n_free], height, scratch.queue, _MAX_FLOW_ROUNDS):
            break
        for index in free[:n_free]:
            if in_first[index] != (height[index] == n_members):
                pair = _switch(level, band, in_first, index, pair)
        if pair_score(goal, pair) < best_score * (1 - TOLERANCE):
            best_score, best_pair = pair_score(goal, pair), pair
            for index in range(n_members):
                scratch.best_in_first[index] = in_first[index]

        wanted = _marginal_score(goal, pair, band_mass / n_members)
        if abs(wanted - multiplier) <= _MULTIPLIER_PRECISION * typical:
            break
        rising, beyond = wanted > multiplier, wanted + (wanted - multiplier) / 2
        low, high = (multiplier, min(high, beyond)) if rising else (max(low, beyond), multiplier)
        change, multiplier = (low + high) / 2 - multiplier, (low + high) / 2
        n_left, mass_left = 0, 0.0
        for index in free[:n_free]:
            if in_first[index] == rising:
                height[index] = n_members + 1
            else:
                surplus[index] += change * level.mass[members[index]]
                mass_left += level.mass[members[index]]
                free[n_left] = index
                n_left += 1
        n_free = n_left
        if mass_left <= _MASS_PRECISION * min(pair.first.mass, pair.second.mass):
            break

    if not best_score < start_score:
        return False
    for index in range(n_members):
        vertex, label = members[index], first if scratch.best_in_first[index] else second
        if partition.labels[vertex] != label:
            partition.labels[vertex] = label
            mark_boundary(level, partition, vertex)
    store(partition.totals, first, best_pair.first)
    store(partition.totals, second, best_pair.second)
    return True
