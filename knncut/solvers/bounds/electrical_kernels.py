"""Samples roots for a block of electrical flows, and repairs and checks those flows.

A block has one flow in each of its `LANES` columns.
"""

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.runtime.lanes import LANES, load, store
from knncut.runtime.rng import uniform
from knncut.solvers.bounds.routing_kernels import FlowNetwork, Forest

_EPSILON = float(np.finfo(np.float64).eps)


@kernel
def sample_roots(
    forest: Forest, odds: Floats, quota: Floats, total: Floats, state: Array, roots: Integers
) -> None:
    """Draw each roots[t, j] by these odds, from the first quota[t] vertices of tree t.

    `total` starts as zeros, and `quota` is used up.
    """
    for vertex in forest.order:
        tree = forest.tree[vertex]
        if quota[tree] > 0:
            quota[tree] -= 1
            total[tree] += odds[vertex]
            for lane in range(roots.shape[1]):
                if uniform(state) * total[tree] <= odds[vertex]:
                    roots[tree, lane] = vertex


@kernel
def sum_subtrees(branches: Integers, parent: Integers, block: Floats) -> None:
    """Add each vertex's row to those of its ancestors. `branches` lists parents first."""
    for vertex in branches[::-1]:
        store(block, parent[vertex], load(block, parent[vertex]) + load(block, vertex))


@kernel
def check_flows(
    network: FlowNetwork,
    forest: Forest,
    conductance: Floats,
    potential: Floats,
    repair: Floats,
    arc_load: Floats,
    delivered: Floats,
) -> None:
    """Measure flows that follow rising potential, plus repair[v] from each v's parent to v.

    `arc_load` gets the sum of the flows along each arc. `delivered` gets what stays at each
    vertex, less a bound on rounding. Both ends of an edge compute the same flow, but for its sign.
    """
    for vertex in range(len(potential)):
        own, kept, passing = load(potential, vertex), 0.0 * load(potential, vertex), 0.0
        for arc in range(network.indptr[vertex], network.indptr[vertex + 1]):
            other = network.head[arc]
            flow = conductance[arc] * (load(potential, other) - own)
            if forest.parent[other] == vertex:
                flow = flow + load(repair, other)
            elif forest.parent[vertex] == other:
                flow = flow - load(repair, vertex)
            kept = kept - flow
            store(delivered, vertex, flow)
            outward = 0.0
            for lane in range(LANES):
                outward += max(delivered[vertex, lane], 0.0)
                passing += abs(delivered[vertex, lane])
            arc_load[arc] = outward
        n_terms = network.indptr[vertex + 1] - network.indptr[vertex]
        store(delivered, vertex, kept - (n_terms + 1) * _EPSILON * passing)
