"""Groups the vertices of a level, and contracts the groups into the next.

Grouping is by size-constrained label propagation (Meyerhenke, Sanders and Schulz, 2014), and by the
two-hop rule of METIS (LaSalle and others, 2015) where that leaves too many vertices alone.
"""

from typing import NamedTuple

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.rng import below

_NONE = -1
# A vertex whose best group is full stays put, sooner than join one across a far weaker link.
_MIN_RATING_SHARE = 0.1


class Limits(NamedTuple):
    """Rules for grouping.

    A vertex with less than `min_attachment` of degree for its mass may be a small cluster already,
    so it joins nothing. Its connection to a group is divided by `size_bias` plus their joint size.
    """

    max_size: float
    min_attachment: float
    size_bias: float


@inlined
def gather_ties(level: Level, vertex: int, group: Integers, tie: Floats, nearby: Integers) -> int:
    """Add up the vertex's `tie` to each group, list those groups, and return their number."""
    n_nearby = 0
    for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
        other = group[level.indices[arc]]
        nearby[n_nearby] = other
        n_nearby += tie[other] == 0
        tie[other] += level.edge_weight[arc]
    return n_nearby


@kernel
def propagate_groups(
    level: Level,
    fence: Integers,
    limits: Limits,
    span: tuple[int, int],
    order: Integers,
    state: Array,
    group: Integers,
    group_size: Floats,
    connection: Floats,
    nearby: Integers,
) -> None:
    """Put each vertex of `order` that is still alone in the group that it is best connected to.

    Every vertex starts as the group of its own number. No group crosses a fence, or leaves the
    `span` of vertices, so what other threads do in other spans has no effect. `connection` is all
    zeros.
    """
    max_size, min_attachment, size_bias = limits
    for vertex in order:
        size = level.size[vertex]
        if group_size[vertex] > size or level.degree[vertex] < min_attachment * level.mass[vertex]:
            continue
        n_nearby = gather_ties(level, vertex, group, connection, nearby)
        best, best_rating, strongest = vertex, 0.0, 0.0
        own_fence, salt = fence[vertex], below(state, 1024)
        for index in range(n_nearby):
            other = nearby[index]
            joint_size = group_size[other] + size
            # A hash of the group breaks ties, at less cost than a random number for each.
            jitter = (np.int64(other) * salt & 1023) * 1e-5
            rating = connection[other] * (1 + jitter) / (size_bias + joint_size)
            connection[other] = 0.0
            is_open = (fence[other] == own_fence) & (span[0] <= other) & (other < span[1])
            rating = rating if is_open else 0.0
            strongest = max(strongest, rating)
            rating = rating if joint_size <= max_size else 0.0
            best = other if rating > best_rating else best
            best_rating = max(rating, best_rating)
        best = best if best_rating >= _MIN_RATING_SHARE * strongest else vertex
        group[vertex], group_size[vertex] = best, 0.0
        group_size[best] += size


@kernel
def group_two_hop(
    level: Level,
    fence: Integers,
    max_size: float,
    group: Integers,
    group_size: Floats,
    waiting: Integers,
) -> None:
    """Join lone vertices that hang on the same group, as the leaves of a full hub do.

    `waiting` is all -1; its last entry serves the vertices that have no neighbour.
    """
    for vertex in range(len(group)):
        own, size = group[vertex], level.size[vertex]
        if group_size[own] > size:
            continue
        hub, heaviest = len(group), 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            if level.edge_weight[arc] > heaviest:
                hub, heaviest = group[level.indices[arc]], level.edge_weight[arc]
        mate = waiting[hub]
        if mate != _NONE and fence[mate] == fence[vertex] and group_size[mate] + size <= max_size:
            group[vertex] = mate
            group_size[mate] += size
            group_size[own] = 0.0
        else:
            waiting[hub] = own


@kernel
def number_groups(group: Integers, number: Integers, first: Integers, following: Integers) -> int:
    """Renumber the groups from 0, link each one's members, and return how many there are.

    `number` is all -1. Group g's members are first[g], following[first[g]] and so on, until -1.
    """
    n_groups = 0
    for vertex in range(len(group)):
        if number[group[vertex]] == _NONE:
            number[group[vertex]], first[n_groups] = n_groups, _NONE
            n_groups += 1
        group[vertex] = number[group[vertex]]
        following[vertex], first[group[vertex]] = first[group[vertex]], vertex
    return n_groups


@kernel
def contract(
    fine: Level,
    group: Integers,
    first: Integers,
    following: Integers,
    span: tuple[int, int],
    coarse: Level,
    connection: Floats,
) -> int:
    """Fill a span of the vertices of `coarse`, adding up weights, masses and sizes.

    Their arcs are written from 0 on, and the number of them is returned. Each vertex's own number
    of arcs goes in the next entry of `indptr`. `connection` is all zeros.
    """
    n_arcs = 0
    for vertex in range(span[0], span[1]):
        first_arc, mass, size, degree = n_arcs, 0.0, 0.0, 0.0
        # The vertex counts as already listed, which drops the edges inside it without a branch.
        connection[vertex] = 1.0
        member = first[vertex]
        while member != _NONE:
            mass, size = mass + fine.mass[member], size + fine.size[member]
            for arc in range(fine.indptr[member], fine.indptr[member + 1]):
                other = group[fine.indices[arc]]
                coarse.indices[n_arcs] = other
                n_arcs += connection[other] == 0
                connection[other] += fine.edge_weight[arc]
            member = following[member]
        connection[vertex] = 0.0
        for arc in range(first_arc, n_arcs):
            coarse.edge_weight[arc] = connection[coarse.indices[arc]]
            degree += coarse.edge_weight[arc]
            connection[coarse.indices[arc]] = 0.0
        coarse.indptr[vertex + 1] = n_arcs - first_arc
        coarse.degree[vertex], coarse.mass[vertex], coarse.size[vertex] = degree, mass, size
    return n_arcs
