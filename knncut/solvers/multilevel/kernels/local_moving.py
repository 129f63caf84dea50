"""Local moving: each vertex in turn goes to the neighbouring cluster that lowers the score most.

Unlike refinement by pairs, it reads each edge only a few times, however many clusters meet there.
Only vertices whose neighbours have moved are looked at again, as in the Leiden algorithm (Traag,
Waltman and van Eck, 2019). Early rounds accept small losses, as in threshold accepting (Dueck and
Scheuer, 1990), so the score can end a little above where it began.
"""

import numpy as np

from knncut.linalg.level import Level
from knncut.objectives.priced import TINY_SHARE, priced_cut_rate
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.solvers.multilevel.kernels.model import (
    Cluster,
    Goal,
    Partition,
    grown,
    load,
    lone_score,
    store,
)

# In each round, a move may lose this much of the vertex's weight to its own cluster. On networks
# and sentence embeddings, more rounds gained nothing.
_TOLERANCES, _COARSE_TOLERANCES = (0.6, 0.4, 0.2, 0.0), (0.5, 0.0)
_SCORE, _CUT_COST, _SLOPE = range(3)


def move_vertices(level: Level, goal: Goal, partition: Partition, is_finest: bool) -> float:
    """Lower the priced score of a partition whose totals are right, and return it."""
    pending, n_clusters = partition.boundary.copy(), len(partition.totals)
    notes, connection = np.empty((n_clusters, 3)), np.zeros(n_clusters)
    nearby = np.empty(n_clusters + 1, dtype=np.uint32)
    for tolerance in _TOLERANCES if is_finest else _COARSE_TOLERANCES:
        _move_pending(level, goal, partition, tolerance, pending, notes, connection, nearby)
    return float(notes[:, _SCORE].sum())


@inlined
def _note(goal: Goal, cluster: Cluster) -> tuple[float, float, float]:
    """A cluster's score, the part of it that its cut costs, and the price of a little more mass."""
    share = max(cluster.mass / goal.mean_mass, TINY_SHARE)
    slope = goal.price / goal.mean_mass * np.log(share)
    return lone_score(goal, cluster), cluster.cut * priced_cut_rate(share), slope


@inlined
def _estimate_change(goal: Goal, after: Cluster, notes: Floats, cluster: int, mass: float) -> float:
    cut_cost = after.cut * priced_cut_rate(after.mass / goal.mean_mass)
    return cut_cost - notes[cluster, _CUT_COST] + mass * notes[cluster, _SLOPE]


@kernel
def _move_pending(
    level: Level,
    goal: Goal,
    partition: Partition,
    tolerance: float,
    pending: Flags,
    notes: Floats,
    connection: Floats,
    nearby: Integers,
) -> None:
    labels, boundary, totals = partition
    indptr, indices, edge_weight = level.indptr, level.indices, level.edge_weight
    for cluster in range(len(totals)):
        notes[cluster, 0], notes[cluster, 1], notes[cluster, 2] = _note(goal, load(totals, cluster))
    for vertex in range(len(labels)):
        if not pending[vertex] or level.held[vertex]:
            continue
        own, n_nearby, pending[vertex] = labels[vertex], 0, False
        for arc in range(indptr[vertex], indptr[vertex + 1]):
            other = labels[indices[arc]]
            nearby[n_nearby] = other
            n_nearby += connection[other] == 0
            connection[other] += edge_weight[arc]
        inside, connection[own] = connection[own], 0.0
        boundary[vertex] = n_nearby > (inside > 0)
        if not boundary[vertex]:
            continue

        # The price is convex, so its slopes never understate a gain, and they need no logarithm.
        degree, mass, size = level.degree[vertex], level.mass[vertex], level.size[vertex]
        left = grown(load(totals, own), 2 * inside - degree, -mass, -size)
        lowest = tolerance * inside - _estimate_change(goal, left, notes, own, -mass)
        target, weight = own, 0.0
        for index in range(n_nearby):
            other = nearby[index]
            joined = grown(load(totals, other), degree - 2 * connection[other], mass, size)
            change = _estimate_change(goal, joined, notes, other, mass)
            if (change < lowest) & (other != own):
                target, weight, lowest = other, connection[other], change
            connection[other] = 0.0
        if target == own or left.size < goal.unit / 2:
            continue

        joined = grown(load(totals, target), degree - 2 * weight, mass, size)
        own_note, target_note = _note(goal, left), _note(goal, joined)
        allowed = notes[own, _SCORE] + notes[target, _SCORE] + tolerance * inside
        if own_note[_SCORE] + target_note[_SCORE] < allowed:
            store(totals, own, left)
            store(totals, target, joined)
            notes[own, 0], notes[own, 1], notes[own, 2] = own_note
            notes[target, 0], notes[target, 1], notes[target, 2] = target_note
            labels[vertex], pending[vertex] = target, True
            for arc in range(indptr[vertex], indptr[vertex + 1]):
                boundary[indices[arc]] = True
                pending[indices[arc]] |= labels[indices[arc]] != target
