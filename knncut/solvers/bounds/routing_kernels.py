"""Chooses roots, routes flow from them along shortest paths, and lengthens the arcs it uses."""

import math
from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import kernel, subroutine
from knncut.runtime.heap import Heaps, pop, put
from knncut.runtime.rng import below, uniform

_FORESTS_PER_CHOICE = 4
_KEPT_SHARE = 0.25
# Between choices a root walks into its tree until no more than this share of it lies beyond.
_DRIFT_SHARE = 0.4
# Once lengths mean something, a forest is used only if it costs less than the recent mean.
_CHOOSY_AFTER = 2000
_RECENT = 20


class FlowNetwork(NamedTuple):
    """A graph with a length and a load per unit of weight on each arc.

    An arc shares both with its `partner`, which is its `reverse` or else itself.
    """

    indptr: Integers
    head: Integers
    reverse: Integers
    partner: Integers
    mass: Floats
    degree: Floats
    weight: Floats
    length: Floats
    congestion: Floats


# Numba builds a returned tuple by running Python code, where Ctrl-C would crash the interpreter.
# So the running totals are a record. `received` sums flow per unit of mass × rootless clusters.
TALLY = np.dtype([("n_forests", int), ("n_roots", int), ("received", float), ("usual_cost", float)])


class Forest(NamedTuple):
    """Shortest paths from the nearest root. `order` lists the vertices from the roots outwards.

    `tree` is the place in that order of each vertex's root.
    """

    roots: Integers
    order: Integers
    tree: Integers
    parent: Integers
    parent_arc: Integers
    distance: Floats
    last_distance: Floats
    carried: Floats


@subroutine
def _spread(network: FlowNetwork, roots: Integers, forest: Forest, heaps: Heaps) -> int:
    """Dijkstra's algorithm, over the vertices that these roots bring nearer; return how many."""
    for root in roots:
        forest.distance[root], forest.parent[root] = 0.0, root
        put(heaps, 0, root, 0.0)
    n_reached = 0
    while heaps.length[0]:
        vertex = forest.order[n_reached] = pop(heaps, 0)
        n_reached, so_far = n_reached + 1, forest.distance[vertex]
        for arc in range(network.indptr[vertex], network.indptr[vertex + 1]):
            other, distance = network.head[arc], so_far + network.length[arc]
            if distance < forest.distance[other]:
                forest.distance[other], forest.parent[other] = distance, vertex
                forest.parent_arc[other] = arc
                put(heaps, 0, other, -distance)
    return n_reached


@subroutine
def _grow(network: FlowNetwork, n_roots: int, forest: Forest, heaps: Heaps) -> None:
    for vertex in range(len(network.mass)):
        forest.distance[vertex], forest.carried[vertex] = math.inf, network.mass[vertex]
    _spread(network, forest.roots[:n_roots], forest, heaps)


@subroutine
def _choose_roots(
    network: FlowNetwork,
    n_roots: int,
    shuffled: Integers,
    state: Array,
    forest: Forest,
    heaps: Heaps,
) -> int:
    """Drop most roots, give each component one, and add those that pay. Return their number.

    The aim is a low cost, Σ mass × distance, for each cluster that is left without a root.
    """
    roots, distance, last_distance = forest.roots, forest.distance, forest.last_distance
    old_roots, n_roots = roots[:n_roots], 0
    for root in old_roots:
        roots[n_roots] = root
        n_roots += uniform(state) < _KEPT_SHARE
    _grow(network, n_roots, forest, heaps)
    cost, offset = 0.0, below(state, len(shuffled))
    for place in range(len(shuffled)):
        vertex = shuffled[place - offset]
        if distance[vertex] == math.inf:
            roots[n_roots] = vertex
            _spread(network, roots[n_roots : n_roots + 1], forest, heaps)
            n_roots += 1
        cost += network.mass[vertex] * distance[vertex]
        last_distance[vertex] = distance[vertex]
    for place in range(len(shuffled)):
        vertex, n_rootless = shuffled[place - offset], len(roots) - n_roots
        price = cost / n_rootless
        if n_rootless > 1 and network.mass[vertex] * distance[vertex] > uniform(state) * price:
            roots[n_roots], saving = vertex, 0.0
            nearer = forest.order[: _spread(network, roots[n_roots : n_roots + 1], forest, heaps)]
            for other in nearer:
                saving += network.mass[other] * (last_distance[other] - distance[other])
            outcome = last_distance
            if saving > price:
                n_roots, cost, outcome = n_roots + 1, max(cost - saving, 0.0), distance
            for other in nearer:
                distance[other] = last_distance[other] = outcome[other]
    return n_roots


@subroutine
def _weigh(network: FlowNetwork, branches: Integers, forest: Forest) -> tuple[float, float]:
    """Add up the mass beyond each vertex. Return the cost, and the worst mass per arc weight."""
    cost = width = 0.0
    for vertex in branches[::-1]:
        forest.carried[forest.parent[vertex]] += forest.carried[vertex]
        cost += network.mass[vertex] * forest.distance[vertex]
        width = max(width, forest.carried[vertex] / network.weight[forest.parent_arc[vertex]])
    return cost, width


@subroutine
def _send(
    network: FlowNetwork, branches: Integers, width: float, rate: float, forest: Forest
) -> float:
    """Send each vertex its mass over `width`. Return the growth of Σ weight × length."""
    growth = 0.0
    for vertex in branches:
        arc = forest.parent_arc[vertex]
        added, partner = forest.carried[vertex] / network.weight[arc] / width, network.partner[arc]
        extra_length = network.length[arc] * rate * added
        network.congestion[partner] = network.congestion[arc] = network.congestion[arc] + added
        network.length[partner] = network.length[arc] = network.length[arc] + extra_length
        growth += extra_length * network.weight[arc] * (1 + (partner != arc))
    return growth


@subroutine
def _drift(network: FlowNetwork, root: int, state: Array, forest: Forest) -> int:
    """A vertex on the way from a root to a random part of its tree's mass."""
    vertex, parent = int(root), -1
    while vertex != parent and forest.carried[vertex] > _DRIFT_SHARE * forest.carried[root]:
        parent, mass_to_pass = vertex, uniform(state) * forest.carried[vertex]
        for other in network.head[network.indptr[parent] : network.indptr[parent + 1]]:
            if mass_to_pass > 0 and forest.parent[other] == parent:
                vertex, mass_to_pass = int(other), mass_to_pass - forest.carried[other]
    return vertex


@kernel
def plant_forest(
    network: FlowNetwork,
    n_roots: int,
    shuffled: Integers,
    state: Array,
    forest: Forest,
    heaps: Heaps,
) -> int:
    """Grow a forest but send nothing, and move its roots for next time. Return their number."""
    if n_roots == 0 or len(forest.roots) > 2:
        n_roots = _choose_roots(network, n_roots, shuffled, state, forest, heaps)
    _grow(network, n_roots, forest, heaps)
    _weigh(network, forest.order[n_roots:], forest)
    for place, vertex in enumerate(forest.order):
        forest.tree[vertex] = place if place < n_roots else forest.tree[forest.parent[vertex]]
    for index in range(n_roots):
        forest.roots[index] = _drift(network, forest.roots[index], state, forest)
    return n_roots


@kernel
def route_forests(
    network: FlowNetwork,
    tally: Array,
    count: int,
    rate: float,
    shuffled: Integers,
    state: Array,
    forest: Forest,
    heaps: Heaps,
) -> None:
    """Route more forests, on a graph with fewer components than `forest.roots` has places."""
    totals = tally[0]
    first, n_roots = totals.n_forests, totals.n_roots
    volume = 0.0
    for arc in range(len(network.head)):
        volume += network.weight[arc] * network.length[arc]
    for number in range(first, first + count):
        if number % _FORESTS_PER_CHOICE == 0:
            n_roots = _choose_roots(network, n_roots, shuffled, state, forest, heaps)
        _grow(network, n_roots, forest, heaps)
        branches, n_rootless = forest.order[n_roots:], len(forest.roots) - n_roots
        cost, width = _weigh(network, branches, forest)
        cost /= n_rootless * volume
        if number < _CHOOSY_AFTER or cost <= totals.usual_cost:
            volume += _send(network, branches, width, rate, forest)
            totals.received += n_rootless / width
        totals.usual_cost += (cost - totals.usual_cost) / _RECENT
        for index in range(n_roots):
            forest.roots[index] = _drift(network, forest.roots[index], state, forest)
    totals.n_forests, totals.n_roots = first + count, n_roots
