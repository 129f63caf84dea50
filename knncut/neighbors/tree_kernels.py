"""Builds a k-d tree."""

from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

LEAF_SIZE = 16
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
    points: Floats, leaf_size: int, order: Integers, nodes: Nodes, spare: Integers, stack: Integers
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
        if stop - start <= leaf_size:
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
