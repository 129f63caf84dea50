"""Fiduccia-Mattheyses refinement: move vertices, through worse states, and keep the best prefix.

Neighbouring clusters exchange vertices in pairs. A linear model orders each side's vertices, and
the true score chooses between the two sides and decides what is kept. The method is from Fiduccia
and Mattheyses (1982), and its use on pairs of clusters from KaHIP (Sanders and Schulz, 2011).
"""

from typing import NamedTuple

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel, subroutine
from knncut.runtime.heap import ABSENT, Heaps, pop, put
from knncut.runtime.rng import random_state, uniform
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
    store,
    transfer,
)

END = -1
LOCKED = -1
# A gain smaller than this share of the score may be rounding.
TOLERANCE = 1e-12
# Every pass may make this many moves that gain nothing.
_MIN_PATIENCE = 8
# Sweeps stop once one gains less than this share of the score.
_MIN_SWEEP_GAIN = 1e-3


class Scratch(NamedTuple):
    """Working memory. Between calls `heaps.place` and `connection` are all zeros."""

    heaps: Heaps
    state: Array
    # For each vertex
    weight_to: Floats
    target: Integers
    partner: Integers
    touched: Integers
    moved: Integers
    following: Integers
    # For each cluster
    connection: Floats
    nearby: Integers
    by_first: Integers
    by_second: Integers
    last_change: Integers


def new_scratch(n_vertices: int, n_clusters: int, generator: np.random.Generator) -> Scratch:
    """Scratch for moves on any level of up to `n_vertices` vertices."""
    shape, place = (2, n_vertices + 1), np.zeros(n_vertices, dtype=np.int32)
    target, partner, touched, moved = np.empty((4, n_vertices), dtype=np.uint32)
    by_first, by_second, last_change = np.empty((3, n_clusters), dtype=np.int32)
    return Scratch(
        heaps=Heaps(np.empty(shape), np.empty(shape, np.uint32), np.zeros(2, np.int64), place),
        state=random_state(generator),
        weight_to=np.empty((n_vertices, 3)),
        target=target,
        partner=partner,
        touched=touched,
        moved=moved,
        following=np.empty(n_vertices, dtype=np.int32),
        connection=np.zeros(n_clusters),
        nearby=np.empty(n_clusters + 1, dtype=np.uint32),
        by_first=by_first,
        by_second=by_second,
        last_change=last_change,
    )


@subroutine
def scan_boundary(level: Level, partition: Partition, scratch: Scratch) -> None:
    """Recount the cuts, unmark the vertices that have left the boundary, and list the rest.

    A boundary vertex belongs to one pair: its cluster, and the `target` that it is best connected
    to, give or take some noise. It joins the linked list `by_first` of the lower of the two, and
    notes the higher as its `partner`.
    """
    labels, totals, connection = partition.labels, partition.totals, scratch.connection
    for cluster in range(len(totals)):
        totals[cluster, CUT] = 0.0
        scratch.by_first[cluster] = scratch.by_second[cluster] = END
    for vertex in range(len(labels)):
        if not partition.boundary[vertex]:
            continue
        own, n_nearby = labels[vertex], 0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = labels[level.indices[arc]]
            scratch.nearby[n_nearby] = other
            n_nearby += connection[other] == 0
            connection[other] += level.edge_weight[arc]
        target, strongest = own, 0.0
        for index in range(n_nearby):
            other = scratch.nearby[index]
            if other != own:
                totals[own, CUT] += connection[other]
                rating = connection[other] * (1 + 0.3 * uniform(scratch.state))
                if rating > strongest:
                    target, strongest = other, rating
            connection[other] = 0.0
        partition.boundary[vertex] = target != own
        if target != own:
            first = min(own, target)
            scratch.target[vertex], scratch.partner[vertex] = target, max(own, target)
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
    weight_to[vertex, 0], weight_to[vertex, 1] = to_first, to_second
    weight_to[vertex, 2] = to_others


@inlined
def after_move(level: Level, pair: Pair, weight_to: Floats, vertex: int, side: int) -> Pair:
    """The pair once the vertex has left its side: 0 for the first cluster, 1 for the second."""
    sign, between = 1 - 2 * side, weight_to[vertex, 0] - weight_to[vertex, 1]
    mass, size = sign * level.mass[vertex], sign * level.size[vertex]
    return transfer(pair, sign * between, sign * weight_to[vertex, 2], mass, size)


@inlined
def mark_boundary(level: Level, partition: Partition, vertex: int) -> None:
    """Put a vertex that has moved on the boundary, with its neighbours."""
    partition.boundary[vertex] = True
    for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
        partition.boundary[level.indices[arc]] = True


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
def _pass_over_pair(
    level: Level,
    goal: Goal,
    partition: Partition,
    scratch: Scratch,
    first: int,
    second: int,
    patience: float,
) -> bool:
    """One pass over the list `by_second[second]`. Returns whether the score fell."""
    labels, heaps, weight_to = partition.labels, scratch.heaps, scratch.weight_to
    pair = best_pair = load_pair(goal, partition.totals, first, second)
    best_score = pair_score(goal, pair)

    n_touched, boundary_mass, boundary_degree = 0, 0.0, 0.0
    vertex = int(scratch.by_second[second])
    while vertex != END:
        if (labels[vertex] == first or labels[vertex] == second) and not level.held[vertex]:
            scratch.touched[n_touched] = vertex
            n_touched += 1
            boundary_mass += level.mass[vertex]
            boundary_degree += level.degree[vertex]
        vertex = int(scratch.following[vertex])
    costs = linearize(goal, pair, boundary_mass / 4)
    tick = 1e-9 * boundary_degree / max(n_touched, 1)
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
                smaller = min(candidate.first.size, candidate.second.size)
                if candidate_score < score and smaller > goal.unit / 2:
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
            if heaps.place[other] == ABSENT and partition.boundary[other]:
                measure(level, labels, other, first, second, weight_to)
            else:
                if heaps.place[other] == ABSENT:
                    weight_to[other, side] = level.degree[other]
                    weight_to[other, 1 - side] = weight_to[other, 2] = 0.0
                weight_to[other, side] -= level.edge_weight[arc]
                weight_to[other, 1 - side] += level.edge_weight[arc]
            _queue(level, scratch, other, int(labels[other] == second), costs, tick * n_moved)

    for index in range(n_kept):
        mark_boundary(level, partition, scratch.moved[index])
    for index in range(n_kept, n_moved):
        vertex = int(scratch.moved[index])
        labels[vertex] = first + second - labels[vertex]
    for index in range(n_touched):
        heaps.place[scratch.touched[index]] = ABSENT
    store(partition.totals, first, best_pair.first)
    store(partition.totals, second, best_pair.second)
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
    """Pass over all pairs of neighbouring clusters until they stop gaining; return the score.

    A pass gives up after a run of futile moves `patience` times as long as its boundary. The
    totals, the boundary and its targets are left exact.
    """
    weigh_clusters(level, partition)
    for cluster in range(len(partition.totals)):
        scratch.last_change[cluster] = -1
    scan_boundary(level, partition, scratch)
    score = partition_score(goal, partition.totals)
    for sweep in range(max_sweeps):
        improved = False
        for first in range(len(partition.totals)):
            n_partners, vertex = 0, scratch.by_first[first]
            while vertex != END:
                following, second = scratch.following[vertex], scratch.partner[vertex]
                if scratch.by_second[second] == END:
                    scratch.nearby[n_partners] = second
                    n_partners += 1
                scratch.following[vertex] = scratch.by_second[second]
                scratch.by_second[second], vertex = vertex, following
            for index in range(n_partners):
                second = int(scratch.nearby[index])
                fresh = max(scratch.last_change[first], scratch.last_change[second]) >= sweep - 1
                if fresh and _pass_over_pair(
                    level, goal, partition, scratch, first, second, patience
                ):
                    scratch.last_change[first] = scratch.last_change[second] = sweep
                    improved = True
                scratch.by_second[second] = END
        if not improved:
            break
        weigh_clusters(level, partition)
        scan_boundary(level, partition, scratch)
        before, score = score, partition_score(goal, partition.totals)
        if score > before * (1 - _MIN_SWEEP_GAIN):
            break
    return score
