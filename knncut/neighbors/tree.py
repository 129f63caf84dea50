"""Exact search in a few dimensions, by a k-d tree."""

from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.neighbors.search import Search
from knncut.neighbors.tree_kernels import LEAF_SIZE, Nodes, Tree, split_nodes, summarize_nodes
from knncut.neighbors.walk_kernels import (
    QUERY_LANES,
    Batch,
    Queries,
    Space,
    find_nearest,
    find_within,
)
from knncut.points.cloud import Cloud
from knncut.points.table import Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import zeros as aligned_zeros
from knncut.runtime.workers import Workers, blocks

# Up to here the tree is as fast as the cells on rows that fill their space, and faster on others.
MAX_TREE_COLUMNS = 16

_MIN_QUERIES_PER_TASK = 256
_MAX_KEYS_PER_TASK = 2**16
_SUBTREE_SIZE = 2**16


class TreeSearch(Search):
    """Points stand in the order of the tree's leaves."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        points, conversion = _dense(cloud.take()), cloud.conversion
        order, self._nodes, self._points = _build(points, workers)
        super().__init__(order)
        period = np.inf if conversion.period is None else conversion.period * conversion.scale
        is_euclidean = conversion.norm_order == 2 and conversion.period is None
        self._space = Space(
            conversion.norm_order or 2.0, np.full(points.shape[1], period), is_euclidean
        )

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        asking = Queries(self._points, group, queries, QUERY_LANES)
        return self._walk(self._grouped(group), asking, k, workers)

    def query(self, rows: Rows, k: int, workers: Workers) -> Integers:
        points, outsiders = _dense(rows).copy(), np.full(rows.shape[0], -2, dtype=np.int32)
        # Queries go through the tree together if they lie densely enough to share much of the way.
        if len(points) > 1 and len(points) * 4 ** points.shape[1] >= len(self._points):
            asking = Queries(points, outsiders, _split(points, LEAF_SIZE)[0], QUERY_LANES)
        else:
            asking = Queries(points, outsiders, np.arange(len(points), dtype=np.int32), 1)
        keys = np.empty((len(points), k), dtype=np.int64)
        keys[asking.wanted] = self._walk(self._ungrouped, asking, k, workers)
        return keys

    def within(self, queries: Integers, radius: float, workers: Workers) -> sparse.csr_array:
        asking = Queries(self._points, self.every_point, queries, QUERY_LANES)
        walk = self._nodes, self._ungrouped, self._space, asking, self._batch(0), radius * radius
        counts = np.zeros(len(queries), dtype=np.int64)
        find_within(*walk, counts, np.empty(0, dtype=np.int32))
        indptr, found = np.append(0, counts.cumsum()), np.empty(counts.sum(), dtype=np.int32)
        find_within(*walk, indptr[:-1].copy(), found)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=len(found)))
        marks = np.ones(len(found), dtype=bool)
        return sparse.csr_array((marks, found, indptr), shape=(len(queries), len(self._points)))

    @cached_property
    def _ungrouped(self) -> Tree:
        return self._grouped(self.every_point)

    def _grouped(self, group: Integers) -> Tree:
        n_nodes = len(self._nodes.child)
        low, high = np.empty((2, n_nodes, self._points.shape[1]))
        tree = Tree(self._points, self.rank_of_point, group, low, high, np.empty(n_nodes, np.int32))
        summarize_nodes(self._nodes, tree)
        return tree

    def _walk(self, tree: Tree, queries: Queries, k: int, workers: Workers) -> Integers:
        keys = np.empty((len(queries.wanted), k), dtype=np.int64)

        def search_block(block: slice) -> None:
            workers.checkpoint()
            some = queries._replace(wanted=queries.wanted[block])
            batch = self._batch(k)
            find_nearest(self._nodes, tree, self._space, some, batch, self.rank_mask, keys[block])

        per_task = max(_MIN_QUERIES_PER_TASK, min(len(keys) // 16, _MAX_KEYS_PER_TASK // k))
        if self._points.shape[1] > MAX_TREE_COLUMNS:
            # The tree prunes little here, and tasks must be short for Ctrl-C.
            per_task = QUERY_LANES
        workers.map(search_block, blocks(len(keys), per_task), "neighbours")
        return keys

    def _batch(self, k: int) -> Batch:
        rows = aligned_zeros((1 + k + self._points.shape[1], QUERY_LANES)).view(np.int64)
        stack = np.empty(len(self._nodes.child) + 1, dtype=np.int32)
        return Batch(rows[1 + k :].view(np.float64), rows[0], rows[1 : 1 + k], stack)


def _dense(rows: Rows) -> Floats:
    return rows.toarray() if sparse.issparse(rows) else rows.astype(np.float64, copy=False)


def _build(points: Floats, workers: Workers) -> tuple[Integers, Nodes, Floats]:
    """The order of the points along the leaves, the nodes, and the points in that order.

    Below the top levels each subtree is a task, whose points fit in the cache.
    """
    order, top = _split(points, _SUBTREE_SIZE)
    roots, sorted_points = np.flatnonzero(top.child == 0).tolist(), np.empty_like(points)

    def build_subtree(root: int) -> Nodes:
        own = slice(top.start[root], top.stop[root])
        some = points.take(order[own], axis=0)
        within, nodes = _split(some, LEAF_SIZE)
        order[own], sorted_points[own] = order[own][within], some.take(within, axis=0)
        return nodes

    parts, n_nodes = [top], len(top.child)
    for root, (start, stop, child) in zip(roots, workers.map(build_subtree, roots), strict=True):
        child[child > 0] += n_nodes - 1
        top.child[root], n_nodes = child[0], n_nodes + len(child) - 1
        parts.append(Nodes(start[1:] + top.start[root], stop[1:] + top.start[root], child[1:]))
    return order, Nodes(*map(np.concatenate, zip(*parts, strict=True))), sorted_points


def _split(points: Floats, leaf_size: int) -> tuple[Integers, Nodes]:
    """The points in the order of the leaves, and the nodes."""
    order = np.arange(len(points), dtype=np.int32)
    start, stop, child, spare, stack = np.empty((5, 2 * len(points)), dtype=np.int32)
    n_nodes = split_nodes(points, leaf_size, order, Nodes(start, stop, child), spare, stack)
    return order, Nodes(start[:n_nodes].copy(), stop[:n_nodes].copy(), child[:n_nodes].copy())
