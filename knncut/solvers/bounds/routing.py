"""A bound from flows: whatever must enter a cluster, the edges of its cut must be able to carry.

Take F roots, fewer than the R clusters, and send every vertex t × its mass from one of them. At
least R - F clusters hold no root, and each of those takes in t × its mass through its cut. So if
many such forests together load no arc past its weight,

    Σ cut(A_r) / mass(A_r) ≥ Σ t (R - F), summed over the forests.

With two clusters under a cap, both terms are cut / the smaller mass, and flow that crosses either
way counts. There the two arcs of an edge share its weight, and each term is at least Σ t.

Any such flows are a proof, however they were found. Here multiplicative weights (Garg and
Könemann, 2007) lengthen the arcs that are in use, and a greedy facility location finds the roots.
A small graph is routed along shortest paths, which in the end prove the most; a large one by
electrical flows, of which far fewer are needed.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import numpy as np
from scipy import sparse

from knncut.graph.canonical import find_components
from knncut.linalg.iterative import ConvergenceError
from knncut.linalg.matrices import reverse_arcs
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.heap import Heaps
from knncut.runtime.resources import free_memory
from knncut.runtime.rng import random_state
from knncut.runtime.workers import Workers
from knncut.solvers.bounds.electrical import BYTES_PER_VERTEX, electrical_flows
from knncut.solvers.bounds.routing_kernels import (
    TALLY,
    FlowNetwork,
    Forest,
    plant_forest,
    route_forests,
)
from knncut.solvers.problem import Problem, Settings

# Dropping an edge or adding mass can only lower a bound; doing so past this range keeps every
# product of two numbers far from overflow and underflow.
_RANGE = 1e-100
_ARCS_PER_BATCH = 2_000_000
_MAX_BATCH = 32
# The allowance for rounding holds for sums of this many terms.
_MAX_ROUNDS = 10_000_000

# The constants from here on were chosen on squares, boxes and blobs of 2,000 and 20,000 points.
_MAX_PATH_VERTICES = 4000
# Lengths first grow with congestion at these rates, which then fall as a square root: of the
# number of forests, or of the worst congestion, in units of the warm-up.
_PATH_RATE, _PATH_WARM_UP = 1.2, 300
_ELECTRICAL_RATE, _ELECTRICAL_WARM_UP = 3.5, 14
# Repairs run either way along a forest, so an arc bears this share of its reverse's price.
_REVERSE_SHARE = 0.2
# No arc's weight × length stays under this share of the mean, or it would be slow to react.
_MIN_PRICE = 0.1
# Whenever the rounds have doubled, routing ends unless the same gain again would lift the bound
# by this factor. The first check comes after so many rounds.
_WORTHWHILE = 1.01
_PATH_CHECK, _ELECTRICAL_CHECK = 2000, 50

Scratch = tuple[Integers, Array, Forest, Heaps]


def flow_bounds(
    problem: Problem, mass: Floats, rival: float, goal: float, settings: Settings, deadline: float
) -> Iterator[float]:
    """Rising bounds on the objective's sum, until they stall, near `goal` or trail `rival`."""
    edges, heaviest = problem.edges.copy(), problem.edges.data.max()
    edges.data = np.where(edges.data / heaviest > _RANGE, edges.data / heaviest, 0.0)
    edges.eliminate_zeros()
    if find_components(edges).max() + 1 >= problem.n_clusters:
        return
    shared = problem.objective.capped and problem.n_clusters == 2
    network = _build_network(edges, np.maximum(mass / mass.sum(), _RANGE), shared)
    scratch = _new_scratch(len(mass), problem.n_clusters, np.random.default_rng(settings.seed))
    if _MAX_PATH_VERTICES < len(mass) < free_memory() / BYTES_PER_VERTEX:
        rounds = _route_electrically(network, scratch, shared, settings.workers, deadline)
        next_check = _ELECTRICAL_CHECK
    else:
        rounds, next_check = _route_on_paths(network, scratch), max(_PATH_CHECK, len(mass))

    unit, best, checked = (1 + shared) * heaviest / mass.sum(), 0.0, -np.inf
    for n_rounds, received in rounds:
        best = max(best, unit * received / network.congestion.max())
        yield best
        if n_rounds >= next_check:
            hope = min(2 * best - checked, goal)
            if hope <= _WORTHWHILE * max(best, rival) or n_rounds > _MAX_ROUNDS:
                return
            checked, next_check = best, 2 * n_rounds
        price = network.length * network.weight
        network.length[:] = np.maximum(price / price.mean(), _MIN_PRICE) / network.weight


def _build_network(edges: sparse.csr_array, mass: Floats, shared: bool) -> FlowNetwork:
    edges.sort_indices()
    reverse, weight = reverse_arcs(edges), edges.data
    return FlowNetwork(
        indptr=edges.indptr.astype(np.uint32),
        head=edges.indices.astype(np.uint32),
        reverse=reverse,
        partner=reverse if shared else np.arange(edges.nnz, dtype=np.uint32),
        mass=mass,
        degree=edges.sum(axis=1),
        weight=weight,
        length=1 / weight,
        congestion=np.zeros(edges.nnz),
    )


def _new_scratch(n_vertices: int, n_clusters: int, generator: np.random.Generator) -> Scratch:
    forest = Forest(
        np.empty(n_clusters, dtype=np.uint32),
        *np.empty((4, n_vertices), dtype=np.uint32),
        *np.empty((3, n_vertices)),
    )
    heaps = Heaps(
        priority=np.empty((1, n_vertices + 1)),
        vertex=np.empty((1, n_vertices + 1), dtype=np.uint32),
        length=np.zeros(1, dtype=np.int64),
        place=np.zeros(n_vertices, dtype=np.int32),
    )
    state = random_state(generator)
    return generator.permutation(n_vertices).astype(np.uint32), state, forest, heaps


def _route_on_paths(network: FlowNetwork, scratch: Scratch) -> Iterator[tuple[int, float]]:
    """After each batch, the number of forests so far, and their Σ t (R - F)."""
    batch = int(np.clip(_ARCS_PER_BATCH // len(network.head), 1, _MAX_BATCH))
    tally = np.zeros(1, TALLY)
    for done in count(0, batch):
        route_forests(
            network, tally, batch, _PATH_RATE / np.sqrt(1 + done / _PATH_WARM_UP), *scratch
        )
        yield done + batch, tally["received"][0]


def _route_electrically(
    network: FlowNetwork, scratch: Scratch, shared: bool, workers: Workers, deadline: float
) -> Iterator[tuple[int, float]]:
    """The same for rounds of electrical flows. They end if the weights defeat the linear solver."""
    _, state, forest, _ = scratch
    n_roots, received = 0, 0.0
    with suppress(ConvergenceError, np.linalg.LinAlgError):
        for n_rounds in count(1):
            n_roots = plant_forest(network, n_roots, *scratch)
            load, share = electrical_flows(network, forest, n_roots, state, workers, deadline)
            added = (load + load[network.reverse] if shared else load) / network.weight
            if not 0 < (width := added.max()) < np.inf:
                return
            added /= width
            received += share * (len(forest.roots) - n_roots) / width
            network.congestion[:] += added
            worst = network.congestion.max()
            rate = _ELECTRICAL_RATE / np.sqrt(1 + worst / _ELECTRICAL_WARM_UP)
            price = np.exp(rate * (network.congestion - worst))
            network.length[:] = (price + _REVERSE_SHARE * price[network.reverse]) / network.weight
            yield n_rounds, received
