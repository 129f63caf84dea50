"""Bounds from multicommodity flow: whatever must cross a cut, its edges must be able to carry.

Let each root r send s_r × mass_v to every vertex v, with no edge loaded past its weight, and let
the masses add up to 1. A set of mass a then has

    cut ≥ s(A) (1 - a) + s(rest) a ≥ Σ s × min(a, 1 - a).

If every vertex is a root with s_r = κ mass_r, which is mass_i × mass_j between all pairs, the first
form is 2 κ a (1 - a). The second holds for any roots, so it needs no pass over all of them, and a
choice of central roots makes it tight on uneven cuts as well. Multiplicative weights find the
routes; they decide how good the bound is, and have no part in why it holds.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.bounds.routing_kernels import Roads, Tree, route_trees
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import blocks
from knncut.solvers.multilevel.kernels.heap import Heaps

_ARCS_PER_BATCH = 2_000_000
_MAX_BATCH = 32
_MAX_TREES = 10_000_000
# Lengths first grow at this rate, which falls as 1 / sqrt(trees) after a warm-up.
_RATE = 2.5
_WARM_UP = 300
# No edge's weight × length stays under this share of the mean, or it would be slow to react.
_MIN_PRICE = 0.02
# Once there are trees enough to be choosy, this share of the roots counts as central.
_CENTRAL_SHARE = 0.6
_CHOOSY_AFTER = 1000


class Expansion(NamedTuple):
    """Every set of mass a has cut ≥ `linear` × min(a, 1 - a) and ≥ `product` × a (1 - a)."""

    linear: float
    product: float


class Router:
    """Routes flow on a connected graph whose masses add up to 1."""

    def __init__(self, edges: sparse.csr_array, mass: Floats, seed: int) -> None:
        n_vertices = len(mass)
        edge_of_arc, weight = _number_edges(edges)
        self._roads = Roads(
            edges.indptr.astype(np.int64),
            edges.indices.astype(np.int32),
            edge_of_arc,
            mass,
            weight,
            1 / weight,
            np.zeros(len(weight)),
        )
        self._tree = Tree(*np.empty((3, n_vertices), dtype=np.int32), *np.empty((2, n_vertices)))
        self._heaps = Heaps(
            np.empty((1, n_vertices + 2)),
            np.empty((1, n_vertices + 2), dtype=np.int32),
            np.zeros(1, dtype=np.int64),
            np.zeros(n_vertices, dtype=np.int32),
        )
        self._generator = np.random.default_rng(seed)
        self._batch = int(np.clip(_ARCS_PER_BATCH // edges.nnz, 1, _MAX_BATCH))
        self._sent = self._usual_amount = 0.0
        self.n_trees = 0

    def from_centers(self, max_trees: int = _MAX_TREES) -> Iterator[Expansion]:
        """Route from roots that are near the mass, and report after each batch."""
        self._forget(0.0)
        max_cost = np.inf
        recent_costs: deque[float] = deque(maxlen=_MAX_BATCH)
        for batch in range(1, max_trees // self._batch + 1):
            roots = self._generator.integers(len(self._roads.mass), size=self._batch)
            amounts = np.empty(len(roots))
            costs = self._route(roots, amounts, fitted=True, max_cost=max_cost)
            self._sent += amounts.sum()
            self._usual_amount = amounts.max() or self._usual_amount
            linear = self._sent / self._roads.congestion.max()
            yield Expansion(linear, linear)
            recent_costs.extend(costs.tolist())
            if self.n_trees > _CHOOSY_AFTER:
                max_cost = sorted(recent_costs)[int(_CENTRAL_SHARE * len(recent_costs))]
            self._forget(batch / (batch + 2))

    def all_pairs(self) -> Iterator[Expansion]:
        """Route from every vertex in turn, and report after each batch. Only whole passes count."""
        yield from self.from_centers(_WARM_UP)
        self._forget(0.0)
        mass, expansion = self._roads.mass, Expansion(0.0, 0.0)
        # On a small graph a pass visits each root several times, to fill a batch.
        everyone = np.tile(np.arange(len(mass)), max(1, self._batch // len(mass)))
        for n_passes in range(1, _MAX_TREES // len(everyone) + 2):
            order = self._generator.permutation(everyone)
            for batch in blocks(len(order), self._batch):
                yield expansion
                amounts = self._usual_amount * len(mass) * mass[order[batch]]
                self._route(order[batch], amounts, fitted=False, max_cost=np.inf)
            self._sent += self._usual_amount * len(everyone)
            linear = self._sent / self._roads.congestion.max()
            expansion = Expansion(linear, 2 * linear)
            self._forget(n_passes / (n_passes + 4))

    def _forget(self, memory: float) -> None:
        """Scale down all the flow so far, since early routes are the poor ones."""
        self._roads.congestion[:] *= memory
        self._sent *= memory

    def _route(self, roots: Integers, amounts: Floats, fitted: bool, max_cost: float) -> Floats:
        roads, costs = self._roads, np.empty(len(roots))
        price = roads.length * roads.weight
        roads.length[:] = np.maximum(price / price.mean(), _MIN_PRICE) / roads.weight
        rate = _RATE / np.sqrt(1 + self.n_trees / _WARM_UP)
        route_trees(roads, roots, amounts, fitted, max_cost, rate, self._tree, self._heaps, costs)
        self.n_trees += len(roots)
        return costs


def _number_edges(edges: sparse.csr_array) -> tuple[Integers, Floats]:
    """The edge of each arc, and the weight of each edge."""
    tail, head = np.array(edges.tocoo().coords, dtype=np.int64)
    keys = np.minimum(tail, head) * edges.shape[0] + np.maximum(tail, head)
    _, first_arc, edge_of_arc = np.unique(keys, return_index=True, return_inverse=True)
    return edge_of_arc.astype(np.int32), edges.data[first_arc]
