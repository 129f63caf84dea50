"""Fiduccia-Mattheyses refinement: move vertices, through worse states, and keep the best prefix.

Clusters trade in pairs. A linear model orders each side's vertices, and the true score chooses
between the two sides and decides what is kept.
"""

from typing import NamedTuple

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel, subroutine
from knncut.runtime.heap import ABSENT, Heaps, pop, put
from knncut.runtime.rng import uniform
from knncut.solvers.multilevel.kernels.model import (
    CUT,
    MASS,
    SIZE,
    Goal,
    Pair,
    Partition,
    linearize,
    load_pair,
    pair_score,
    partition_score,
    store_pair,
    transfer,
)

END = -1
LOCKED = -1
# A gain smaller than this share of the score may be rounding.
TOLERANCE = 1e-12
_MIN_PATIENCE = 8
_MIN_SWEEP_GAIN = 1e-3


class Scratch(NamedTuple):
    """Working memory. Between calls `heaps.place` and `pull` are all zeros."""

    heaps: Heaps
    state: Array
    # For each vertex
    weight_to: Floats
    rival: Integers
    partner: Integers
    touched: Integers
    moved: Integers
    following: Integers
    # For each cluster
    pull: Floats
    nearby: Integers
    by_first: Integers
    by_second: Integers
    last_change: Integers


@subroutine
def tally(level: Level, partition: Partition, scratch: Scratch) -> None:
    """Recount the totals, trim the frontier, and chain it by cluster.

    A frontier vertex belongs to one pair: its cluster, and the `rival` that pulls it hardest. It
    joins the chain `by_first` of the lower of the two, and notes the higher as its `partner`.
    """
    labels, totals, pull = partition.labels, partition.totals, scratch.pull
    for cluster in range(len(totals)):
        totals[cluster, CUT] = 0.0
        scratch.by_first[cluster] = scratch.by_second[cluster] = END
    for vertex in range(len(labels)):
        if not partition.frontier[vertex]:
            continue
        own, n_nearby = labels[vertex], 0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = labels[level.indices[arc]]
            scratch.nearby[n_nearby] = other
            n_nearby += pull[other] == 0
            pull[other] += level.edge_weight[arc]
        rival, strongest = own, 0.0
        for index in range(n_nearby):
            other = scratch.nearby[index]
            if other != own:
                totals[own, CUT] += pull[other]
                rating = pull[other] * (1 + 0.3 * uniform(scratch.state))
                if rating > strongest:
                    rival, strongest = other, rating
            pull[other] = 0.0
        partition.frontier[vertex] = rival != own
        if rival != own:
            first = min(own, rival)
            scratch.rival[vertex], scratch.partner[vertex] = rival, max(own, rival)
            scratch.following[vertex], scratch.by_first[first] = scratch.by_first[first], vertex


@subroutine
def weigh_clusters(level: Level, partition: Partition) -> None:
    """Recount the mass and size of every cluster."""
    totals = partition.totals
    for cluster in range(len(totals)):
        totals[cluster, MASS] = totals[cluster, SIZE] = 0.0
    # Labels come in long runs, and summing a run in registers is several times faster.
    cluster, mass, size = partition.labels[0], 0.0, 0.0
    for vertex in range(len(partition.labels) + 1):
        label = partition.labels[vertex] if vertex < len(partition.labels) else END
        if label != cluster:
            totals[cluster, MASS] += mass
            totals[cluster, SIZE] += size
            cluster, mass, size = label, 0.0, 0.0
        if label != END:
            mass, size = mass + level.mass[vertex], size + level.size[vertex]


@subroutine
def measure(
    level: Level, labels: Integers, vertex: int, first: int, second: int, weight_to: Floats
) -> None:
    """Set the vertex's weight to the first cluster, to the second, and to all others."""
    to_first = to_second = to_others = 0.0
    for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
        label, weight = labels[level.indices[arc]], level.edge_weight[arc]
        in_first, in_second = np.float64(label == first), np.float64(label == second)
        to_first += weight * in_first
        to_second += weight * in_second
        to_others += weight * (1 - in_first - in_second)
    weight_to[vertex, 0], weight_to[vertex, 1], weight_to[vertex, 2] = (
        to_first,
        to_second,
        to_others,
    )


@inlined
def after_move(level: Level, pair: Pair, weight_to: Floats, vertex: int, side: int) -> Pair:
    """The pair once the vertex has left its side: 0 for the first cluster, 1 for the second."""
    sign = 1 - 2 * side
    return transfer(
        pair,
        sign * (weight_to[vertex, 0] - weight_to[vertex, 1]),
        sign * weight_to[vertex, 2],
        sign * level.mass[vertex],
        sign * level.size[vertex],
    )


@inlined
def mark_frontier(level: Level, partition: Partition, vertex: int) -> None:
    """Put a vertex that has moved on the frontier, with its neighbours."""
    partition.frontier[vertex] = True
    for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
        partition.frontier[level.indices[arc]] = True


@inlined
def _queue(
    level: Level, scratch: Scratch, vertex: int, side: int, costs: tuple[float, float], age: float
) -> None:
    """Queue the vertex by its modelled gain; of equal gains, the higher `age` goes first."""
    weight_to = scratch.weight_to
    cost = weight_to[vertex, 0] - weight_to[vertex, 1]
    cost += costs[0] * weight_to[vertex, 2] + costs[1] * level.mass[vertex]
    put(scratch.heaps, side, vertex, (2 * side - 1) * cost + age)


@subroutine
def _trade(
    level: Level,
    goal: Goal,
    partition: Partition,
    scratch: Scratch,
    first: int,
    second: int,
    patience: float,
) -> bool:
    """One pass over the chain `by_second[second]`. Returns whether the score fell."""
    labels, heaps, weight_to = partition.labels, scratch.heaps, scratch.weight_to
    pair = best_pair = load_pair(goal, partition.totals, first, second)
    best_score = pair_score(goal, pair)

    n_touched, frontier_mass, frontier_degree = 0, 0.0, 0.0
    vertex = int(scratch.by_second[second])
    while vertex != END:
        if (labels[vertex] == first or labels[vertex] == second) and not level.held[vertex]:
            scratch.touched[n_touched] = vertex
            n_touched += 1
            frontier_mass += level.mass[vertex]
            frontier_degree += level.degree[vertex]
        vertex = int(scratch.following[vertex])
    costs = linearize(goal, pair, frontier_mass / 4)
    tick = 1e-9 * frontier_degree / max(n_touched, 1)
    heaps.length[0] = heaps.length[1] = 0
    for index in range(n_touched):
        vertex = int(scratch.touched[index])
        measure(level, labels, vertex, first, second, weight_to)
        side = int(labels[vertex] == second)
        _queue(level, scratch, vertex, side, costs, -tick * uniform(scratch.state))

    max_futile = _MIN_PATIENCE + patience * n_touched
    n_moved = n_kept = 0
    while n_moved - n_kept < max_futile and heaps.length[0] + heaps.length[1]:
        side, score, following = int(heaps.length[0] == 0), np.inf, pair
        for source in range(2):
            if heaps.length[source]:
                candidate = after_move(level, pair, weight_to, heaps.vertex[source, 1], source)
                candidate_score = pair_score(goal, candidate)
                if candidate_score < score and min(candidate.first_size, candidate.second_size) > 0:
                    side, score, following = source, candidate_score, candidate
        vertex = pop(heaps, side)
        heaps.place[vertex] = LOCKED
        if score == np.inf:
            continue
        pair, labels[vertex] = following, first if side else second
        scratch.moved[n_moved] = vertex
        n_moved += 1
        if score < best_score * (1 - TOLERANCE):
            best_score, best_pair, n_kept = score, pair, n_moved

        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = int(level.indices[arc])
            if heaps.place[other] == LOCKED or (labels[other] != first and labels[other] != second):
                continue
            if heaps.place[other] == ABSENT:
                if level.held[other]:
                    continue
                scratch.touched[n_touched] = other
                n_touched += 1
            if heaps.place[other] == ABSENT and partition.frontier[other]:
                measure(level, labels, other, first, second, weight_to)
            else:
                if heaps.place[other] == ABSENT:
                    weight_to[other, side] = level.degree[other]
                    weight_to[other, 1 - side] = weight_to[other, 2] = 0.0
                weight_to[other, side] -= level.edge_weight[arc]
                weight_to[other, 1 - side] += level.edge_weight[arc]
            _queue(level, scratch, other, int(labels[other] == second), costs, tick * n_moved)

    for index in range(n_kept):
        mark_frontier(level, partition, scratch.moved[index])
    for index in range(n_kept, n_moved):
        vertex = int(scratch.moved[index])
        labels[vertex] = first + second - labels[vertex]
    for index in range(n_touched):
        heaps.place[scratch.touched[index]] = ABSENT
    store_pair(partition.totals, first, second, best_pair)
    return n_kept > 0


@kernel
def refine(
    level: Level,
    goal: Goal,
    partition: Partition,
    scratch: Scratch,
    max_sweeps: int,
    patience: float,
) -> float:
    """Let neighbouring clusters trade until they stop gaining, and return the score.

    A pass gives up after a run of futile moves `patience` times as long as its frontier. The
    totals, the frontier and its rivals are left exact.
    """
    weigh_clusters(level, partition)
    for cluster in range(len(partition.totals)):
        scratch.last_change[cluster] = -1
    tally(level, partition, scratch)
    score = partition_score(goal, partition.totals)
    for sweep in range(max_sweeps):
        improved = False
        for first in range(len(partition.totals)):
            n_rivals, vertex = 0, scratch.by_first[first]
            while vertex != END:
                following, second = scratch.following[vertex], scratch.partner[vertex]
                if scratch.by_second[second] == END:
                    scratch.nearby[n_rivals] = second
                    n_rivals += 1
                scratch.following[vertex] = scratch.by_second[second]
                scratch.by_second[second], vertex = vertex, following
            for index in range(n_rivals):
                second = int(scratch.nearby[index])
                fresh = max(scratch.last_change[first], scratch.last_change[second]) >= sweep - 1
                if fresh and _trade(level, goal, partition, scratch, first, second, patience):
                    scratch.last_change[first] = scratch.last_change[second] = sweep
                    improved = True
                scratch.by_second[second] = END
        if not improved:
            break
        weigh_clusters(level, partition)
        tally(level, partition, scratch)
        before, score = score, partition_score(goal, partition.totals)
        if score > before * (1 - _MIN_SWEEP_GAIN):
            break
    return score
