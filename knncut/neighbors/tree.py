"""Exact search in a few dimensions."""

import numpy as np

from knncut.neighbors.keyed import KeyedSearch
from knncut.neighbors.keys import rank_mask_for
from knncut.neighbors.tree_kernels import (
    LANES,
    Batch,
    Nodes,
    Tree,
    search_tree,
    split_nodes,
    summarize_nodes,
)
from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_MIN_QUERIES_PER_TASK = 1024
_MAX_KEYS_PER_TASK = 2**16
_CACHE_LINE = 64


class PointTree:
    """A k-d tree. Its leaves, from left to right, hold the points in `order`."""

    def __init__(self, points: Floats) -> None:
        self.order = order = np.arange(len(points), dtype=np.int32)
        start, stop, child, spare, stack = np.empty((5, 2 * len(points)), dtype=np.int32)
        n_nodes = split_nodes(points, order, Nodes(start, stop, child), spare, stack)
        self._nodes = Nodes(start[:n_nodes].copy(), stop[:n_nodes].copy(), child[:n_nodes].copy())
        self.points = points.take(order, axis=0)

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
        lanes: int = LANES,
    ) -> Integers:
        """The keys of the k points nearest each origins[query], outside its group.

        `lanes` queries in a row go through the tree together, so they should be near each other.
        """
        nodes, rank_mask = self._nodes, rank_mask_for(len(self.order))
        keys = np.empty((len(queries), k), dtype=np.int64)

        def search_block(block: slice) -> None:
            workers.checkpoint()
            batch = _empty_batch(origins.shape[1], k, lanes)
            stack = np.empty(len(nodes.child) + 1, dtype=np.int32)
            asking = origins, origin_group, queries[block]
            search_tree(nodes, tree, *asking, rank_mask, keys[block], batch, stack)

        per_task = max(_MIN_QUERIES_PER_TASK, min(len(queries) // 16, _MAX_KEYS_PER_TASK // k))
        workers.map(search_block, blocks(len(queries), per_task), "neighbours")
        return keys


class TreeSearch(KeyedSearch):
    """Searches a `PointTree`, whose order is that of the points."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        self._tree = PointTree(cloud.take())
        super().__init__(self._tree.order, workers)

    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        tree = self._tree.grouped(group)
        return self._tree.search(tree, tree.points, group, queries, k, self._workers)


def _empty_batch(n_columns: int, k: int, lanes: int) -> Batch:
    """Scratch that starts on a cache line, since vector stores across two lines are slow."""
    n_words = (n_columns + k + 3) * lanes
    memory = np.empty(n_words + _CACHE_LINE // 8, dtype=np.int64)
    start = -memory.ctypes.data % _CACHE_LINE // 8
    rows = memory[start : start + n_words].reshape(-1, lanes)
    return Batch(
        coordinates=rows[3 + k :].view(np.float64),
        group=rows[0],
        distance=rows[1].view(np.float64),
        candidate=rows[2],
        best=rows[3 : 3 + k],
    )
