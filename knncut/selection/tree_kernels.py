"""Compiled loops that grow a tree of clusters over a graph, and walk it."""

import numpy as np

from knncut.linalg.coarsening_kernels import gather_ties
from knncut.linalg.level import Level
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import kernel


@kernel
def move_for_modularity(
    level: Level,
    resolution: float,
    order: Integers,
    pending: Flags,
    group: Integers,
    group_mass: Floats,
    tie: Floats,
    nearby: Integers,
) -> int:
    """Move each pending vertex to the group that raises modularity most, and count the moves.

    The neighbours that a vertex leaves behind are pending again. `tie` is all zeros.
    """
    n_moved = 0
    for vertex in order:
        if not pending[vertex]:
            continue
        own, mass, pending[vertex] = group[vertex], level.mass[vertex], False
        n_nearby, rate = gather_ties(level, vertex, group, tie, nearby), resolution * mass
        group_mass[own] -= mass
        best, highest = own, tie[own] - rate * group_mass[own]
        for index in range(n_nearby):
            other = nearby[index]
            gain, tie[other] = tie[other] - rate * group_mass[other], 0.0
            best, highest = other if gain > highest else best, max(gain, highest)
        group_mass[best] += mass
        if best != own:
            group[vertex], n_moved = best, n_moved + 1
            for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
                pending[level.indices[arc]] |= group[level.indices[arc]] != best
    return n_moved


@kernel
def merge_round(
    level: Level,
    fence: Integers,
    slack: float,
    node: Integers,
    children: Integers,
    seam: Floats,
    n_merges: int,
    group: Integers,
    scratch: Floats,
    nearby: Integers,
) -> int:
    """Join vertices to groups by average linkage, within fences. Returns the merges made so far.

    A merge is made if neither side has one that is over `slack` times denser. `node` has each
    vertex's node of the tree, and then each group's. Every vertex starts as the group of its own
    number, and `scratch` as three rows of zeros.
    """
    densest, joined_mass, tie = scratch[0], scratch[1], scratch[2]
    mass, n_leaves = level.mass, len(children) + 1
    for vertex in range(len(group)):
        highest = 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = level.indices[arc]
            density = level.edge_weight[arc] / mass[other]
            highest = max(highest, density if fence[other] == fence[vertex] else 0.0)
        densest[vertex] = highest / mass[vertex]
    for vertex in range(len(group)):
        if joined_mass[vertex] or not densest[vertex]:
            continue
        best, highest, weight = np.uint32(vertex), 0.0, 0.0
        for index in range(gather_ties(level, vertex, group, tie, nearby)):
            other = nearby[index]
            density = tie[other] / (mass[other] + joined_mass[other])
            if density > highest and fence[other] == fence[vertex]:
                best, highest, weight = other, density, tie[other]
            tie[other] = 0.0
        if slack * highest / mass[vertex] >= max(densest[vertex], densest[best]):
            children[n_merges, 0], children[n_merges, 1] = node[best], node[vertex]
            group[vertex], node[best], seam[n_merges] = best, n_leaves + n_merges, weight
            joined_mass[best] += mass[vertex]
            n_merges += 1
    return n_merges


@kernel
def add_upward(children: Integers, factors: Floats, floor: float, values: Floats) -> None:
    """Add to each inner node's row its children's rows, times their factors; `floor` at least."""
    n_leaves = len(values) - len(children)
    for merge in range(len(children)):
        first, second = children[merge, 0], children[merge, 1]
        for column in range(values.shape[1]):
            total = values[n_leaves + merge, column] + factors[merge, 0] * values[first, column]
            total += factors[merge, 1] * values[second, column]
            values[n_leaves + merge, column] = max(total, floor)


@kernel
def pass_downward(children: Integers, values: Floats) -> None:
    """Raise each node's value to the highest among its ancestors."""
    n_leaves = len(values) - len(children)
    for merge in range(len(children) - 1, -1, -1):
        for side in range(2):
            child = children[merge, side]
            values[child] = max(values[child], values[n_leaves + merge])
