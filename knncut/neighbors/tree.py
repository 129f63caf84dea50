"""Exact search in a few dimensions."""

from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.neighbors.keyed import KeyedSearch
from knncut.neighbors.keys import rank_mask_for
from knncut.neighbors.tree_kernels import Nodes, Tree, split_nodes, summarize_nodes
from knncut.neighbors.walk_kernels import (
    QUERY_LANES,
    Batch,
    Queries,
    Space,
    find_nearest,
    find_within,
)
from knncut.points.cloud import NORM_ORDERS, Cloud
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import zeros as aligned_zeros
from knncut.runtime.workers import Workers, blocks

# Up to here the tree is as fast as the tiles on rows that fill their space, and faster on others.
MAX_TREE_COLUMNS = 16

_MIN_QUERIES_PER_TASK = 1024
_MAX_KEYS_PER_TASK = 2**16


class PointTree:
    """A k-d tree. Its leaves, from left to right, hold the points in `order`."""

    def __init__(self, points: Floats, norm_order: float = 2, period: Floats | None = None) -> None:
        self.order = order = np.arange(len(points), dtype=np.int32)
        start, stop, child, spare, stack = np.empty((5, 2 * len(points)), dtype=np.int32)
        n_nodes = split_nodes(points, order, Nodes(start, stop, child), spare, stack)
        self._nodes = Nodes(start[:n_nodes].copy(), stop[:n_nodes].copy(), child[:n_nodes].copy())
        self.points = points.take(order, axis=0)
        period = np.full(points.shape[1], np.inf) if period is None else period
        self._space = Space(float(norm_order), period)

    def grouped(self, group: Integers) -> Tree:
        """The tree, ready to be searched, with a group for each of `points`."""
        n_nodes = len(self._nodes.child)
        low, high = np.empty((2, n_nodes, self.points.shape[1]))
        tree = Tree(self.points, self.order, group, low, high, np.empty(n_nodes, dtype=np.int32))
        summarize_nodes(self._nodes, tree)
        return tree

    def search(
        self,
        tree: Tree,
        origins: Floats,
        origin_group: Integers,
        queries: Integers,
        k: int,
        workers: Workers,
        lanes: int = QUERY_LANES,
    ) -> Integers:
        """The keys of the k points nearest each origins[query], outside its group.

        `lanes` queries in a row go through the tree together, so they should be near each other.
        """
        rank_mask = rank_mask_for(len(self.order))
        keys = np.empty((len(queries), k), dtype=np.int64)

        def search_block(block: slice) -> None:
            workers.checkpoint()
            asking, batch = Queries(origins, origin_group, queries[block], lanes), self._batch(k)
            find_nearest(self._nodes, tree, self._space, asking, batch, rank_mask, keys[block])

        per_task = max(_MIN_QUERIES_PER_TASK, min(len(queries) // 16, _MAX_KEYS_PER_TASK // k))
        if origins.shape[1] > MAX_TREE_COLUMNS:
            # The tree prunes little here, and tasks must be short for Ctrl-C.
            per_task = QUERY_LANES
        workers.map(search_block, blocks(len(queries), per_task), "neighbours")
        return keys

    def within(self, tree: Tree, queries: Integers, radius: float) -> sparse.csr_array:
        """For some of the tree's own points, a row that marks the others within the radius."""
        asking = Queries(tree.points, tree.group, queries, QUERY_LANES)
        walk = self._nodes, tree, self._space, asking, self._batch(0), radius * radius
        counts = np.zeros(len(queries), dtype=np.int64)
        find_within(*walk, counts, np.empty(0, dtype=np.int32))
        indptr, found = np.append(0, counts.cumsum()), np.empty(counts.sum(), dtype=np.int32)
        find_within(*walk, indptr[:-1].copy(), found)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=len(found)))
        marks = np.ones(len(found), dtype=bool)
        return sparse.csr_array((marks, found, indptr), shape=(len(queries), len(self.order)))

    def _batch(self, k: int) -> Batch:
        rows = aligned_zeros((1 + k + self.points.shape[1], QUERY_LANES)).view(np.int64)
        stack = np.empty(len(self._nodes.child) + 1, dtype=np.int32)
        return Batch(rows[1 + k :].view(np.float64), rows[0], rows[1 : 1 + k], stack)


class TreeSearch(KeyedSearch):
    """Searches a `PointTree`, whose order is that of the points."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        rows = cloud.take()
        points = rows.toarray() if sparse.issparse(rows) else rows.astype(np.float64, copy=False)
        self._tree = PointTree(points, NORM_ORDERS[cloud.metric], cloud.period)
        super().__init__(self._tree.order, workers)

    def within(self, queries: Integers, radius: float) -> sparse.csr_array:
        return self._tree.within(self._ungrouped, queries, radius)

    @cached_property
    def _ungrouped(self) -> Tree:
        return self._tree.grouped(self._every_point)

    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        tree = self._tree.grouped(group)
        return self._tree.search(tree, tree.points, group, queries, k, self._workers)
