"""A bound from flows: whatever must enter a cluster, the edges of its cut must be able to carry.

Take F roots, fewer than the R clusters, and send every vertex t × its mass from one of them. At
least R - F clusters hold no root, and each of those takes in t × its mass through its cut. So if
many such forests together load no arc past its weight,

    Σ cut(A_r) / mass(A_r) ≥ Σ t (R - F), summed over the forests.

With two clusters under a cap, both terms are cut / the smaller mass, and flow that crosses either
way counts. There the two arcs of an edge share its weight, and each term is at least Σ t.

Multiplicative weights find the routes, and a greedy facility location finds the roots. They decide
how good the bound is, and have no part in why it holds.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from knncut.graph.canonical import find_components
from knncut.linalg.matrices import reverse_arcs
from knncut.runtime.arrays import Floats
from knncut.runtime.heap import Heaps
from knncut.runtime.rng import random_state
from knncut.solvers.bounds.routing_kernels import TALLY, FlowNetwork, Forest, route_forests
from knncut.solvers.problem import Problem

# Dropping an edge or adding mass can only lower a bound; doing so past this range keeps every
# product of two numbers far from overflow and underflow.
_RANGE = 1e-100
_ARCS_PER_BATCH = 2_000_000
_MAX_BATCH = 32
_MAX_FORESTS = 10_000_000
# Lengths first grow at this rate, which falls as 1 / sqrt(forests) after a warm-up.
_RATE = 1.2
_WARM_UP = 300
# No arc's weight × length stays under this share of the mean, or it would be slow to react.
_MIN_PRICE = 0.02
# Each time the forests double, routing ends unless the gain of the last two doublings, if it came
# again, would lift the bound by this factor.
_WORTHWHILE = 1.02
_FIRST_CHECK = 2000


def flow_bounds(problem: Problem, mass: Floats, rival: float, seed: int) -> Iterator[float]:
    """Rising bounds on the objective's sum, until they level off or will not pass `rival`."""
    edges, heaviest = problem.edges.copy(), problem.edges.data.max()
    edges.data = np.where(edges.data / heaviest > _RANGE, edges.data / heaviest, 0.0)
    edges.eliminate_zeros()
    if find_components(edges).max() + 1 >= problem.n_clusters:
        return
    shared = problem.objective.capped and problem.n_clusters == 2
    network = _build_network(edges, np.maximum(mass / mass.sum(), _RANGE), shared)
    unit = (1 + shared) * heaviest / mass.sum()

    best, checked = 0.0, [-np.inf, -np.inf]
    next_check = max(_FIRST_CHECK, problem.n_vertices // 2)
    for n_forests, bound in _route(network, problem.n_clusters, np.random.default_rng(seed)):
        best = max(best, unit * bound)
        yield best
        if n_forests >= next_check:
            if 2 * best - checked[-2] <= _WORTHWHILE * max(best, rival):
                return
            checked, next_check = [*checked, best], 2 * n_forests


def _build_network(edges: sparse.csr_array, mass: Floats, shared: bool) -> FlowNetwork:
    edges.sort_indices()
    partner = reverse_arcs(edges) if shared else np.arange(edges.nnz, dtype=np.uint32)
    indptr, head = edges.indptr.astype(np.uint32), edges.indices.astype(np.uint32)
    return FlowNetwork(indptr, head, partner, mass, edges.data, 1 / edges.data, np.zeros(edges.nnz))


def _route(
    network: FlowNetwork, n_clusters: int, generator: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """After each batch, the number of forests so far, and Σ t (R - F) once they fit the arcs."""
    n_vertices, state = len(network.mass), random_state(generator)
    shuffled = generator.permutation(n_vertices).astype(np.uint32)
    forest = Forest(
        np.empty(n_clusters, dtype=np.uint32),
        *np.empty((3, n_vertices), dtype=np.uint32),
        *np.empty((3, n_vertices)),
    )
    heaps = Heaps(
        priority=np.empty((1, n_vertices + 1)),
        vertex=np.empty((1, n_vertices + 1), dtype=np.uint32),
        length=np.zeros(1, dtype=np.int64),
        place=np.zeros(n_vertices, dtype=np.int32),
    )
    batch = int(np.clip(_ARCS_PER_BATCH // len(network.head), 1, _MAX_BATCH))
    tally = np.zeros(1, TALLY)
    while tally["n_forests"][0] < _MAX_FORESTS:
        price = network.length * network.weight
        network.length[:] = np.maximum(price / price.mean(), _MIN_PRICE) / network.weight
        rate = _RATE / np.sqrt(1 + tally["n_forests"][0] / _WARM_UP)
        route_forests(network, tally, batch, rate, shuffled, state, forest, heaps)
        yield tally["n_forests"][0], tally["received"][0] / network.congestion.max()
