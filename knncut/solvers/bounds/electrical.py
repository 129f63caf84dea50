"""Electrical flows from roots to all the mass (Christiano et al., 2011), solved by multigrid.

One of them spreads over a whole bottleneck, where a tree of shortest paths uses a few of its edges.
The solves are rough: what they fail to deliver is sent along a forest, and then each flow is
measured, so the bound does not depend on their accuracy.
"""

import itertools
import time
from functools import partial

import numpy as np
from scipy import sparse

from knncut.linalg.hierarchy import Hierarchy
from knncut.linalg.iterative import conjugate_gradients, sum_rows
from knncut.linalg.level import Level
from knncut.linalg.multigrid import Multigrid
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.lanes import LANES, zeros
from knncut.runtime.workers import Workers
from knncut.solvers.bounds.electrical_kernels import check_flows, sample_roots, sum_subtrees
from knncut.solvers.bounds.routing_kernels import FlowNetwork, Forest

N_BLOCKS = 2
BYTES_PER_VERTEX = N_BLOCKS * 1000

# These two were chosen on boxes and blobs of 20,000 points. Roots are drawn from this share of a
# tree's vertices, those nearest to its own root.
_NEAR_SHARE = 0.4
_TOLERANCE = 1e-2
_MAX_STEPS = 30
# Rounding would swallow a demand under this share of the mean.
_MIN_DEMAND = 1e-6
# This trace, relative to the conductances, makes the Laplacian definite.
_ABSORPTION = 1e-12


def electrical_flows(
    network: FlowNetwork,
    forest: Forest,
    n_roots: int,
    state: Array,
    workers: Workers,
    deadline: float,
) -> tuple[Floats, float]:
    """The load of some flows on each arc, and what they bring each unit of mass between them.

    Each flow has one root in each of the forest's trees, which supplies that tree's mass.
    """
    conductance = 1 / (network.length + network.length[network.reverse])
    conductance = conductance / conductance.mean()
    arcs = network.head.view(np.int32), network.indptr.view(np.int32)
    demand = np.maximum(network.mass, _MIN_DEMAND * network.mass.mean())
    edges = sparse.csr_array((conductance, *arcs), shape=(len(demand),) * 2)
    hierarchy = Hierarchy.from_edges(edges, demand, workers)
    level = hierarchy.levels[0]

    # A root's own edges limit its flow, so roots with strong and unused edges are likelier.
    odds = level.degree * network.degree
    quota = _NEAR_SHARE * np.bincount(forest.tree)
    roots = np.empty((n_roots, N_BLOCKS * LANES), dtype=np.uint32)
    sample_roots(forest, odds, quota, np.zeros(n_roots), state, roots)

    with single_threaded_blas():
        system = hierarchy.preconditioner(_ABSORPTION * (1 + level.degree))
        route = partial(_route_block, network, forest, level, system, workers, deadline)
        loads, shares = zip(*workers.map(route, np.hsplit(roots, N_BLOCKS)), strict=True)
    return np.sum(loads, axis=0), float(sum(shares))


def _route_block(
    network: FlowNetwork,
    forest: Forest,
    level: Level,
    system: Multigrid,
    workers: Workers,
    deadline: float,
    roots: Integers,
) -> tuple[Floats, float]:
    at_roots, steps = (roots, np.arange(LANES)), itertools.count()
    demand = zeros((len(level.mass), LANES))
    demand[:] = level.mass[:, None]
    demand[at_roots] -= np.bincount(forest.tree, level.mass)[:, None]

    def allowance(_: Floats, energy: Floats) -> Floats:
        workers.checkpoint()
        is_late = next(steps) >= _MAX_STEPS or time.monotonic() > deadline
        return np.full_like(energy, np.inf) if is_late else _TOLERANCE**2 * energy

    potential = conjugate_gradients(system.multiply, system.cycle, demand, allowance)
    repair = demand - system.multiply(potential)
    repair[at_roots] -= sum_rows(repair, forest.tree, len(roots))
    sum_subtrees(forest.order[len(roots) :], forest.parent, repair)

    arc_load, delivered = np.empty(len(network.head)), zeros(demand.shape)
    check_flows(network, forest, level.edge_weight, potential, repair, arc_load, delivered)
    delivered[at_roots] = np.inf
    return arc_load, float(np.maximum((delivered / level.mass[:, None]).min(axis=0), 0).sum())
