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
from knncut.solvers.multilevel.kernels.fm import Scratch, after_move, measure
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

_STALE = -1


class MergeTable(NamedTuple):
    """For each piece: its weight to each other, its score, its best partner, and their gain."""

    between: Floats
    score: Floats
    gain: Floats
    partner: Integers
    merged_into: Integers


@kernel
def split(
    level: Level, goal: Goal, pieces: Partition, scratch: Scratch, first_new: int, seed: int
) -> None:
    """Make the pieces from `first_new` on, the first from the `seed` and the rest from random ones.

    A piece grows from its seed through the whole cluster, and the best-scoring stage is kept.
    """
    labels, totals, heaps, weight_to = (
        pieces.labels,
        pieces.totals,
        scratch.heaps,
        scratch.weight_to,
    )
    piece, members, empty = first_new, scratch.touched, Cluster(0.0, 0.0, 0.0)
    while piece < len(totals):
        cluster, n_members, whole = int(labels[seed]), 0, empty
        for vertex in range(len(labels)):
            members[n_members] = vertex
            n_members += labels[vertex] == cluster
        if n_members == 1:
            seed = (seed + 1) % len(labels)
            continue
        for index in range(n_members):
            vertex = int(members[index])
            measure(level, labels, vertex, cluster, piece, weight_to)
            whole = grown(whole, weight_to[vertex, 2], level.mass[vertex], level.size[vertex])
        pair = best_pair = Pair(whole, empty, max(goal.total_mass - whole.mass, 0.0))

        by_share = uniform(scratch.state) < 0.5
        best_score, n_kept, unreached = np.inf, 0, 0
        heaps.length[0] = 0
        for n_moved in range(n_members - 1):
            while labels[seed] != cluster:
                seed, unreached = int(members[unreached]), unreached + 1
            vertex = pop(heaps, 0) if heaps.length[0] else seed
            pair = after_move(level, pair, weight_to, vertex, 0)
            labels[vertex], scratch.moved[n_moved] = piece, vertex
            score = pair_score(goal, pair)
            if score < best_score or n_kept == 0:
                best_score, best_pair, n_kept = score, pair, n_moved + 1
            for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
                other = int(level.indices[arc])
                if labels[other] == cluster:
                    weight_to[other, 0] -= level.edge_weight[arc]
                    weight_to[other, 1] += level.edge_weight[arc]
                    gain = weight_to[other, 1] - weight_to[other, 0]
                    inside = weight_to[other, 1] + max(weight_to[other, 0], 0.0)
                    put(heaps, 0, other, gain / inside if by_share else gain)

        for index in range(n_kept, n_members - 1):
            labels[scratch.moved[index]] = cluster
        for index in range(n_members):
            heaps.place[members[index]] = ABSENT
        store(totals, cluster, best_pair.first)
        store(totals, piece, best_pair.second)
        piece, seed = piece + 1, below(scratch.state, len(labels))


@inlined
def _merged(totals: Floats, table: MergeTable, piece: int, other: int) -> Cluster:
    cut, mass, size = load(totals, other)
    return grown(load(totals, piece), cut - 2 * table.between[piece, other], mass, size)


@subroutine
def _find_partner(goal: Goal, totals: Floats, table: MergeTable, piece: int) -> None:
    """Note the neighbour whose merger with the piece gains most; any piece, if it has none."""
    found = False
    for min_weight in (0.0, -1.0):
        for other in range(len(totals)):
            weight = table.between[piece, other]
            if weight <= min_weight or other == piece or table.merged_into[other] != other:
                continue
            gain = table.score[piece] + table.score[other]
            gain -= lone_score(goal, _merged(totals, table, piece, other))
            if gain > table.gain[piece] or not found:
                table.partner[piece], table.gain[piece], found = other, gain, True
        if found:
            return


@kernel
def merge(level: Level, goal: Goal, pieces: Partition, table: MergeTable) -> None:
    """Merge pieces greedily until the goal's clusters are left, and number those from 0."""
    labels, totals, between = pieces.labels, pieces.totals, table.between
    n_pieces = len(totals)
    for piece in range(n_pieces):
        table.merged_into[piece], table.score[piece] = piece, lone_score(goal, load(totals, piece))
        table.partner[piece], table.gain[piece] = _STALE, np.inf
        for other in range(n_pieces):
            between[piece, other] = 0.0
    for vertex in range(len(labels)):
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            between[labels[vertex], labels[level.indices[arc]]] += level.edge_weight[arc]

    n_left = n_pieces
    while n_left > goal.n_clusters:
        kept, highest = 0, -np.inf
        for piece in range(n_pieces):
            if not table.gain[piece] < highest and table.merged_into[piece] == piece:
                kept, highest = piece, table.gain[piece]
        gone = int(table.partner[kept])
        # A piece whose partner has changed keeps its old gain, until that comes to the top.
        if gone == _STALE:
            _find_partner(goal, totals, table, kept)
            continue
        store(totals, kept, _merged(totals, table, kept, gone))
        table.score[kept], table.gain[kept] = lone_score(goal, load(totals, kept)), np.inf
        n_left -= 1
        for piece in range(n_pieces):
            between[kept, piece] += between[gone, piece]
            between[piece, kept] = between[kept, piece]
            if table.merged_into[piece] == gone:
                table.merged_into[piece] = kept
            if table.partner[piece] == kept or table.partner[piece] == gone:
                table.partner[piece] = _STALE

    number, n_numbered = table.partner, 0
    for piece in range(n_pieces):
        number[piece] = n_numbered
        store(totals, n_numbered, load(totals, piece))
        n_numbered += table.merged_into[piece] == piece
    for vertex in range(len(labels)):
        labels[vertex] = number[table.merged_into[labels[vertex]]]
        pieces.boundary[vertex] = True
