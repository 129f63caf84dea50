"""Routes flow along shortest-path trees, and makes the edges that it uses longer."""

import math
from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel, subroutine
from knncut.solvers.multilevel.kernels.heap import Heaps, pop, put

_MAX_GROWTH = 2.0


class Roads(NamedTuple):
    """A connected graph, with a length and a load per unit of weight on each edge."""

    indptr: Integers
    indices: Integers
    edge_of_arc: Integers
    mass: Floats
    weight: Floats
    length: Floats
    congestion: Floats


class Tree(NamedTuple):
    """Scratch for a tree: its vertices from the root outwards, and the mass beyond each."""

    order: Integers
    parent: Integers
    parent_edge: Integers
    distance: Floats
    carried: Floats


@subroutine
def _grow_tree(roads: Roads, root: int, tree: Tree, heaps: Heaps) -> None:
    """Dijkstra's algorithm. Lengths are finite and not negative, so it reaches each vertex once."""
    for vertex in range(len(roads.mass)):
        tree.distance[vertex], tree.carried[vertex] = math.inf, roads.mass[vertex]
    tree.distance[root] = 0.0
    put(heaps, 0, root, 0.0)
    for position in range(len(tree.order)):
        vertex = tree.order[position] = pop(heaps, 0)
        so_far = tree.distance[vertex]
        for arc in range(roads.indptr[vertex], roads.indptr[vertex + 1]):
            other, edge = roads.indices[arc], roads.edge_of_arc[arc]
            distance = so_far + roads.length[edge]
            if distance < tree.distance[other]:
                tree.distance[other], tree.parent[other] = distance, vertex
                tree.parent_edge[other] = edge
                put(heaps, 0, other, -distance)


@kernel
def route_trees(
    roads: Roads,
    roots: Integers,
    amounts: Floats,
    fitted: bool,
    max_cost: float,
    rate: float,
    tree: Tree,
    heaps: Heaps,
    costs: Floats,
) -> None:
    """Send amounts[i] × mass[v] from roots[i] to every vertex v.

    If `fitted`, the amount is set here, to add 1 to the congestion of the tree's worst edge.
    costs[i] is the root's mean distance to the mass, per unit of Σ weight × length; where that is
    over `max_cost` the amount becomes 0.
    """
    volume = 0.0
    for edge in range(len(roads.weight)):
        volume += roads.weight[edge] * roads.length[edge]
    for index in range(len(roots)):
        _grow_tree(roads, roots[index], tree, heaps)
        cost = width = 0.0
        for position in range(len(tree.order) - 1, 0, -1):
            vertex = tree.order[position]
            tree.carried[tree.parent[vertex]] += tree.carried[vertex]
            cost += roads.mass[vertex] * tree.distance[vertex]
            width = max(width, tree.carried[vertex] / roads.weight[tree.parent_edge[vertex]])
        costs[index] = cost / volume
        if costs[index] > max_cost:
            amounts[index] = 0.0
            continue
        if fitted:
            amounts[index] = 1 / width
        for position in range(1, len(tree.order)):
            vertex = tree.order[position]
            edge = tree.parent_edge[vertex]
            added = amounts[index] * (tree.carried[vertex] / roads.weight[edge])
            roads.congestion[edge] += added
            growth = roads.length[edge] * min(rate * added, _MAX_GROWTH)
            roads.length[edge] += growth
            volume += growth * roads.weight[edge]
