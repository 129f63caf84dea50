"""Walks a k-d tree with a batch of nearby queries at once, one in each SIMD lane."""

from typing import Any, NamedTuple

import numpy as np

from knncut.neighbors.keys import NO_NEIGHBOR, pack
from knncut.neighbors.tree_kernels import Nodes, Tree
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.simd import choose, first_lane, load, spread, store

QUERY_LANES = 32


class Space(NamedTuple):
    """Distance is the norm of this `order`: 1, 2 or infinity. An axis wraps after its `period`."""

    order: float
    period: Floats
    is_euclidean: bool


class Queries(NamedTuple):
    """The rows `wanted` of `points`, `per_batch` at a time. They skip points of their `group`."""

    points: Floats
    group: Integers
    wanted: Integers
    per_batch: int


class Batch(NamedTuple):
    """Scratch for the queries in flight. The last axis of each array but `stack` has the lanes."""

    coordinates: Floats
    group: Integers
    best: Integers
    stack: Integers


@inlined
def _load_batch(queries: Queries, first: int, batch: Batch) -> int:
    """Fill the lanes from query `first` on, repeating the last, and return how many there are."""
    n_queries = min(queries.per_batch, len(queries.wanted) - first)
    for lane in range(QUERY_LANES):
        query = queries.wanted[first + min(lane, n_queries - 1)]
        batch.group[lane] = queries.group[query]
        for axis in range(len(batch.coordinates)):
            batch.coordinates[axis, lane] = queries.points[query, axis]
    return n_queries


@inlined
def _add_gap(space: Space, total: Any, gap: Any) -> Any:
    if space.order == 2:
        return total + gap * gap
    return total + gap if space.order == 1 else max(total, gap)


@inlined
def _squares_to_box(space: Space, batch: Batch, tree: Tree, node: int) -> Any:
    """Each lane's squared distance from a node. It rounds to no more than that from its points."""
    total = spread(0.0, QUERY_LANES)
    for axis in range(len(batch.coordinates)):
        coordinate = load(batch.coordinates, axis * QUERY_LANES, QUERY_LANES)
        below, above = tree.low[node, axis] - coordinate, coordinate - tree.high[node, axis]
        gap = max(max(below, above), 0.0)
        if space.period[axis] < np.inf:
            gap = min(gap, space.period[axis] + min(below, above))
        total = _add_gap(space, total, gap)
    return total if space.order == 2 else total * total


@inlined
def _squares_to_point(space: Space, batch: Batch, tree: Tree, point: int) -> Any:
    total = spread(0.0, QUERY_LANES)
    for axis in range(len(batch.coordinates)):
        gap = load(batch.coordinates, axis * QUERY_LANES, QUERY_LANES) - tree.points[point, axis]
        if not space.is_euclidean:
            gap = max(gap, 0.0 - gap)
            gap = min(gap, space.period[axis] - gap)
        total = _add_gap(space, total, gap)
    return total if space.order == 2 else total * total


@inlined
def _insert(best: Integers, keys: Any) -> None:
    """Put each lane's key in its place in that lane's sorted list."""
    for place in range(len(best)):
        held = load(best, place * QUERY_LANES, QUERY_LANES)
        store(best, place * QUERY_LANES, min(held, keys))
        keys = max(held, keys)


@inlined
def _squared_gap(tree: Tree, node: int, batch: Batch, lane: int) -> float:
    total = 0.0
    for axis in range(len(batch.coordinates)):
        value = batch.coordinates[axis, lane]
        gap = value - min(max(value, tree.low[node, axis]), tree.high[node, axis])
        total += gap * gap
    return total


@kernel
def find_nearest(
    nodes: Nodes,
    tree: Tree,
    space: Space,
    queries: Queries,
    batch: Batch,
    rank_mask: int,
    keys: Integers,
) -> None:
    """Fill each row of `keys` with the points nearest to its query."""
    best, stack, k = batch.best, batch.stack, len(batch.best)
    for first in range(0, len(keys), queries.per_batch):
        n_queries = _load_batch(queries, first, batch)
        group, worst = load(batch.group, 0, QUERY_LANES), spread(NO_NEIGHBOR, QUERY_LANES)
        for place in range(k):
            store(best, place * QUERY_LANES, worst)
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            reach = _squares_to_box(space, batch, tree, node)
            if not (pack(reach, 0, rank_mask) < worst) & (group != tree.node_group[node]):
                continue
            child = nodes.child[node]
            if child:
                guide = n_queries // 2
                left_gap = _squared_gap(tree, child, batch, guide)
                swap = _squared_gap(tree, child + 1, batch, guide) < left_gap
                stack[depth], stack[depth + 1] = child + 1 - swap, child + swap
                depth += 2
                continue
            for point in range(nodes.start[node], nodes.stop[node]):
                distances = _squares_to_point(space, batch, tree, point)
                offered = pack(distances, tree.rank[point], rank_mask)
                better = (offered < worst) & (group != tree.group[point])
                if better:
                    _insert(best, choose(better, offered, NO_NEIGHBOR))
                    worst = load(best, (k - 1) * QUERY_LANES, QUERY_LANES)
        for lane in range(n_queries):
            for place in range(k):
                keys[first + lane, place] = best[place, lane]


@kernel
def find_within(
    nodes: Nodes,
    tree: Tree,
    space: Space,
    queries: Queries,
    batch: Batch,
    squared_radius: float,
    cursor: Integers,
    found: Integers,
) -> None:
    """List each query's points within the radius, in order, from its `cursor` in `found` on.

    With nothing in `found`, the cursors only count.
    """
    stack = batch.stack
    for first in range(0, len(cursor), queries.per_batch):
        real_lanes = (1 << _load_batch(queries, first, batch)) - 1
        group = load(batch.group, 0, QUERY_LANES)
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _squares_to_box(space, batch, tree, node) <= squared_radius:
                continue
            child = nodes.child[node]
            if child:
                stack[depth], stack[depth + 1] = child + 1, child
                depth += 2
                continue
            for point in range(nodes.start[node], nodes.stop[node]):
                distances = _squares_to_point(space, batch, tree, point)
                lanes = (distances <= squared_radius) & (group != tree.group[point]) & real_lanes
                while lanes:
                    query, lanes = first + first_lane(lanes), lanes & (lanes - 1)
                    if len(found):
                        found[cursor[query]] = point
                    cursor[query] += 1
