"""Large moves for the coarsest level: split clusters into extra pieces, and merge them back.

A piece is made by the greedy graph growing of METIS (Karypis and Kumar, 1998).
"""

from typing import NamedTuple

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel, subroutine
from knncut.runtime.heap import ABSENT, pop, put
from knncut.runtime.rng import below, uniform
from knncut.solvers.multilevel.kernels.fm import Scratch, after_move, measure, refine
from knncut.solvers.multilevel.kernels.model import (
    Cluster,
    Goal,
    Pair,
    Partition,
    grown,
    load,
    lone_score,
    pair_score,
    store,
)

_SWEEPS = 4
_PATIENCE = 0.3


class MergeTable(NamedTuple):
    """For each piece: its weight to each other, its best partner, their gain, and where it went."""

    between: Floats
    partner: Integers
    gain: Floats
    merged_into: Integers


@subroutine
def _split(
    level: Level, goal: Goal, labels: Integers, scratch: Scratch, seed: int, piece: int
) -> bool:
    """Grow a new piece from the seed through its whole cluster, and keep the best-scoring stage.

    Returns False, having changed nothing, if the seed is alone in its cluster.
    """
    cluster, heaps, weight_to = int(labels[seed]), scratch.heaps, scratch.weight_to
    n_members = 0
    whole = empty = Cluster(0.0, 0.0, 0.0)
    for vertex in range(len(labels)):
        if labels[vertex] == cluster:
            measure(level, labels, vertex, cluster, piece, weight_to)
            scratch.touched[n_members] = vertex
            n_members += 1
            whole = grown(whole, weight_to[vertex, 2], level.mass[vertex], level.size[vertex])
    pair = Pair(whole, empty, max(goal.total_mass - whole.mass, 0.0))

    by_share = uniform(scratch.state) < 0.5
    best_score, n_kept, unreached = np.inf, 0, 0
    heaps.length[0] = 0
    put(heaps, 0, seed, 0.0)
    for n_moved in range(n_members - 1):
        if heaps.length[0] == 0:
            while labels[scratch.touched[unreached]] != cluster:
                unreached += 1
            put(heaps, 0, scratch.touched[unreached], 0.0)
        vertex = pop(heaps, 0)
        pair = after_move(level, pair, weight_to, vertex, 0)
        labels[vertex], scratch.moved[n_moved] = piece, vertex
        score = pair_score(goal, pair)
        if score < best_score or n_kept == 0:
            best_score, n_kept = score, n_moved + 1
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = level.indices[arc]
            if labels[other] == cluster:
                weight_to[other, 0] -= level.edge_weight[arc]
                weight_to[other, 1] += level.edge_weight[arc]
                gain = weight_to[other, 1] - weight_to[other, 0]
                inside = weight_to[other, 1] + max(weight_to[other, 0], 0.0)
                put(heaps, 0, other, gain / inside if by_share else gain)

    for index in range(n_kept, n_members - 1):
        labels[scratch.moved[index]] = cluster
    for index in range(n_members):
        heaps.place[scratch.touched[index]] = ABSENT
    return n_members > 1


@subroutine
def _loosest(level: Level) -> int:
    """The vertex that would make the cheapest cluster alone, which random seeds could miss."""
    loosest, lowest = 0, np.inf
    for vertex in range(len(level.mass)):
        if level.degree[vertex] < lowest * level.mass[vertex]:
            loosest, lowest = vertex, level.degree[vertex] / level.mass[vertex]
    return loosest


@inlined
def _merged(totals: Floats, table: MergeTable, piece: int, other: int) -> Cluster:
    cut, mass, size = load(totals, other)
    return grown(load(totals, piece), cut - 2 * table.between[piece, other], mass, size)


@subroutine
def _find_partner(goal: Goal, totals: Floats, table: MergeTable, piece: int) -> None:
    """Note the neighbour whose merger with the piece gains most; any piece, if it has none."""
    alone, found = lone_score(goal, load(totals, piece)), False
    for min_weight in (0.0, -1.0):
        for other in range(len(totals)):
            weight = table.between[piece, other]
            if weight <= min_weight or other == piece or table.merged_into[other] != other:
                continue
            gain = alone + lone_score(goal, load(totals, other))
            gain -= lone_score(goal, _merged(totals, table, piece, other))
            if gain > table.gain[piece] or not found:
                table.partner[piece], table.gain[piece], found = other, gain, True
        if found:
            return


@subroutine
def _merge(level: Level, goal: Goal, pieces: Partition, table: MergeTable) -> None:
    """Merge pieces greedily until the goal's clusters are left, and number those from 0."""
    labels, totals, between = pieces.labels, pieces.totals, table.between
    n_pieces = len(totals)
    for piece in range(n_pieces):
        table.merged_into[piece] = piece
        for other in range(n_pieces):
            between[piece, other] = 0.0
    for vertex in range(len(labels)):
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            between[labels[vertex], labels[level.indices[arc]]] += level.edge_weight[arc]
    for piece in range(n_pieces):
        _find_partner(goal, totals, table, piece)

    for _ in range(n_pieces - goal.n_clusters):
        kept = -1
        for piece in range(n_pieces):
            is_better = kept < 0 or table.gain[piece] > table.gain[kept]
            if is_better and table.merged_into[piece] == piece:
                kept = piece
        gone = table.partner[kept]
        store(totals, kept, _merged(totals, table, kept, gone))
        for piece in range(n_pieces):
            between[kept, piece] += between[gone, piece]
            between[piece, kept] = between[kept, piece]
            if table.merged_into[piece] == gone:
                table.merged_into[piece] = kept
        for piece in range(n_pieces):
            stale = piece == kept or table.partner[piece] == kept or table.partner[piece] == gone
            if stale and table.merged_into[piece] == piece:
                _find_partner(goal, totals, table, piece)

    number, n_numbered = table.partner, 0
    for piece in range(n_pieces):
        number[piece] = n_numbered
        n_numbered += table.merged_into[piece] == piece
    for vertex in range(len(labels)):
        labels[vertex] = number[table.merged_into[labels[vertex]]]


@kernel
def split_and_merge(
    level: Level,
    goal: Goal,
    best: Integers,
    best_score: float,
    n_fresh: int,
    n_trials: int,
    trial: Partition,
    scratch: Scratch,
    table: MergeTable,
) -> float:
    """Improve `best` by trials of splitting and merging, and return its score.

    The first `n_fresh` trials start from one cluster, and the rest from the best so far.
    """
    labels, n_vertices = trial.labels, len(best)
    for index in range(n_trials):
        fresh = index < n_fresh
        for vertex in range(n_vertices):
            labels[vertex] = 0 if fresh else best[vertex]
        # Few extra pieces make a local change, and many make a sweeping one.
        room = len(trial.totals) - goal.n_clusters
        draw = uniform(scratch.state)
        extra = int((room + 1) * draw if fresh else (room + 1) ** draw)
        n_pieces = min(goal.n_clusters + extra, len(trial.totals))
        for piece in range(1 if fresh else goal.n_clusters, n_pieces):
            is_first = index == 0 and piece == 1
            seed = _loosest(level) if is_first else below(scratch.state, n_vertices)
            while not _split(level, goal, labels, scratch, seed, piece):
                seed = (seed + 1) % n_vertices

        score = np.inf
        for final in range(n_pieces == goal.n_clusters, 2):
            for vertex in range(n_vertices):
                trial.boundary[vertex] = True
            totals = trial.totals[: goal.n_clusters if final else n_pieces]
            partition = Partition(labels, trial.boundary, totals)
            score = refine(level, goal, partition, scratch, _SWEEPS if final else 1, _PATIENCE)
            if not final:
                _merge(level, goal, partition, table)
        if score < best_score or best_score == np.inf:
            best_score = score
            for vertex in range(n_vertices):
                best[vertex] = labels[vertex]
    return best_score
