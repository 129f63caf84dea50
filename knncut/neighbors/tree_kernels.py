"""A k-d tree that answers a batch of nearby queries at once, one in each SIMD lane."""

from typing import NamedTuple

import numpy as np

from knncut.neighbors.keys import NO_NEIGHBOR, pack
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

LEAF_SIZE = 16
LANES = 32
_PIVOT_SAMPLE = 16
_MIXED = -1


class Nodes(NamedTuple):
    """Node i holds points start[i] to stop[i]; its children are child[i] and the next, or 0."""

    start: Integers
    stop: Integers
    child: Integers


class Tree(NamedTuple):
    """Points in tree order, and for each node its bounding box and its group, if it has one."""

    points: Floats
    rank: Integers
    group: Integers
    low: Floats
    high: Floats
    node_group: Integers


class Batch(NamedTuple):
    """Scratch for the queries in flight. The last axis of each array runs over the lanes."""

    coordinates: Floats
    group: Integers
    distance: Floats
    candidate: Integers
    best: Integers


@inlined
def _choose_split(points: Floats, order: Integers, start: int, stop: int) -> tuple[int, float]:
    """The widest axis of a sample of the node, and a pivot that leaves neither side empty."""
    step = max(1, (stop - start) // _PIVOT_SAMPLE)
    best_axis, best_pivot, best_spread = 0, 0.0, -1.0
    for axis in range(points.shape[1]):
        low, high, total, count = np.inf, -np.inf, 0.0, 0
        for index in range(start + step // 2, stop, step):
            value = points[order[index], axis]
            low, high, total, count = min(low, value), max(high, value), total + value, count + 1
        if high - low > best_spread:
            mean = total / count
            best_axis, best_pivot = axis, mean if low <= mean < high else low
            best_spread = high - low
    return best_axis, best_pivot


@kernel
def split_nodes(
    points: Floats, order: Integers, nodes: Nodes, spare: Integers, stack: Integers
) -> int:
    """Sort `order` into tree order, fill `nodes` and return their number."""
    nodes.start[0], nodes.stop[0] = 0, len(order)
    stack[0] = 0
    n_nodes = depth = 1
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop = nodes.start[node], nodes.stop[node]
        nodes.child[node] = 0
        if stop - start <= LEAF_SIZE:
            continue
        axis, pivot = _choose_split(points, order, start, stop)
        n_left = n_right = 0
        for index in range(start, stop):
            # Writing to both sides avoids a branch that no processor could predict.
            point = order[index]
            order[start + n_left] = spare[n_right] = point
            goes_left = points[point, axis] <= pivot
            n_left += goes_left
            n_right += 1 - goes_left
        for index in range(n_right):
            order[start + n_left + index] = spare[index]
        if n_right == 0:
            # The sample was all one point. Any split will do, as the boxes are fitted afterwards.
            n_left //= 2
        nodes.child[node] = n_nodes
        nodes.start[n_nodes], nodes.stop[n_nodes] = start, start + n_left
        nodes.start[n_nodes + 1], nodes.stop[n_nodes + 1] = start + n_left, stop
        stack[depth], stack[depth + 1] = n_nodes + 1, n_nodes
        n_nodes, depth = n_nodes + 2, depth + 2
    return n_nodes


@kernel
def summarize_nodes(nodes: Nodes, tree: Tree) -> None:
    """Fill in each node's box and group, from the leaves up."""
    for node in range(len(nodes.child) - 1, -1, -1):
        child, start, stop = nodes.child[node], nodes.start[node], nodes.stop[node]
        for axis in range(tree.points.shape[1]):
            if child:
                low = min(tree.low[child, axis], tree.low[child + 1, axis])
                high = max(tree.high[child, axis], tree.high[child + 1, axis])
            else:
                low, high = np.inf, -np.inf
                for point in range(start, stop):
                    low = min(low, tree.points[point, axis])
                    high = max(high, tree.points[point, axis])
            tree.low[node, axis], tree.high[node, axis] = low, high
        groups = tree.node_group[child : child + 2] if child else tree.group[start:stop]
        tree.node_group[node] = groups[0]
        for group in groups:
            if group != groups[0]:
                tree.node_group[node] = _MIXED


@inlined
def _box_matters(tree: Tree, node: int, batch: Batch, rank_mask: int) -> bool:
    """Whether the node could hold a better neighbour for any lane."""
    lanes, distance, worst = len(batch.distance), batch.distance, batch.best[-1]
    for lane in range(lanes):
        distance[lane] = 0.0
    for axis in range(tree.points.shape[1]):
        low, high, coordinate = tree.low[node, axis], tree.high[node, axis], batch.coordinates[axis]
        for lane in range(lanes):
            gap = coordinate[lane] - min(max(coordinate[lane], low), high)
            distance[lane] += gap * gap
    group, hits = tree.node_group[node], 0
    for lane in range(lanes):
        hits += (pack(distance[lane], 0, rank_mask) < worst[lane]) & (batch.group[lane] != group)
    return hits > 0


@inlined
def _offer_point(tree: Tree, point: int, batch: Batch, rank_mask: int) -> None:
    """Put the point in its place in every lane's sorted list."""
    lanes, distance, candidate = len(batch.distance), batch.distance, batch.candidate
    for lane in range(lanes):
        distance[lane] = 0.0
    for axis in range(tree.points.shape[1]):
        value, coordinate = tree.points[point, axis], batch.coordinates[axis]
        for lane in range(lanes):
            gap = coordinate[lane] - value
            distance[lane] += gap * gap
    rank, group, worst, hits = tree.rank[point], tree.group[point], batch.best[-1], 0
    for lane in range(lanes):
        key = pack(distance[lane], rank, rank_mask) if batch.group[lane] != group else NO_NEIGHBOR
        candidate[lane] = key
        hits += key < worst[lane]
    if hits:
        for place in range(len(batch.best)):
            holder = batch.best[place]
            for lane in range(lanes):
                held, offered = holder[lane], candidate[lane]
                holder[lane], candidate[lane] = min(held, offered), max(held, offered)


@inlined
def _squared_gap(tree: Tree, node: int, point: Floats) -> float:
    total = 0.0
    for axis in range(tree.points.shape[1]):
        value = point[axis]
        gap = value - min(max(value, tree.low[node, axis]), tree.high[node, axis])
        total += gap * gap
    return total


@kernel
def search_tree(
    nodes: Nodes,
    tree: Tree,
    origins: Floats,
    origin_group: Integers,
    queries: Integers,
    rank_mask: int,
    keys: Integers,
    batch: Batch,
    stack: Integers,
) -> None:
    """Fill each row of `keys` with the points nearest origins[query], outside its own group."""
    lanes, k = len(batch.distance), keys.shape[1]
    for first in range(0, len(queries), lanes):
        n_queries = min(lanes, len(queries) - first)
        for lane in range(lanes):
            query = queries[first + min(lane, n_queries - 1)]
            batch.group[lane] = origin_group[query]
            for axis in range(tree.points.shape[1]):
                batch.coordinates[axis, lane] = origins[query, axis]
            for place in range(k):
                batch.best[place, lane] = NO_NEIGHBOR
        guide = origins[queries[first + n_queries // 2]]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _box_matters(tree, node, batch, rank_mask):
                continue
            child = nodes.child[node]
            if child:
                swap = _squared_gap(tree, child + 1, guide) < _squared_gap(tree, child, guide)
                stack[depth], stack[depth + 1] = child + 1 - swap, child + swap
                depth += 2
            else:
                for point in range(nodes.start[node], nodes.stop[node]):
                    _offer_point(tree, point, batch, rank_mask)
        for lane in range(n_queries):
            for place in range(k):
                keys[first + lane, place] = batch.best[place, lane]
