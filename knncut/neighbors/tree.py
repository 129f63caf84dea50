"""Exact search in a few dimensions."""

import numpy as np

from knncut.neighbors.keyed import KeyedSearch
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
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers, blocks

_MIN_QUERIES_PER_TASK = 1024
_MAX_KEYS_PER_TASK = 2**16
_CACHE_LINE = 64


class TreeSearch(KeyedSearch):
    """A k-d tree, whose leaves from left to right give the order of the points."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        points, n_points = cloud.take(), cloud.n_points
        order = np.arange(n_points, dtype=np.int32)
        start, stop, child, spare, stack = np.empty((5, 2 * n_points), dtype=np.int32)
        n_nodes = split_nodes(points, order, Nodes(start, stop, child), spare, stack)
        super().__init__(order, workers)
        self._nodes = Nodes(start[:n_nodes].copy(), stop[:n_nodes].copy(), child[:n_nodes].copy())
        self._points = points.take(order, axis=0)

    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        n_nodes, n_columns = len(self._nodes.child), self._points.shape[1]
        low, high = np.empty((2, n_nodes, n_columns))
        node_group = np.empty(n_nodes, dtype=np.int32)
        tree = Tree(self._points, self.rank_of_point, group, low, high, node_group)
        summarize_nodes(self._nodes, tree)
        keys = np.empty((len(queries), k), dtype=np.int64)

        def search_block(block: slice) -> None:
            batch = _empty_batch(n_columns, k)
            stack = np.empty(n_nodes + 1, dtype=np.int32)
            search_tree(
                self._nodes, tree, queries[block], self._rank_mask, keys[block], batch, stack
            )

        per_task = max(_MIN_QUERIES_PER_TASK, min(len(queries) // 16, _MAX_KEYS_PER_TASK // k))
        self._workers.map(search_block, blocks(len(queries), per_task), "neighbours")
        return keys


def _empty_batch(n_columns: int, k: int) -> Batch:
    """Scratch that starts on a cache line, since vector stores across two lines are slow."""
    n_words = (n_columns + k + 3) * LANES
    memory = np.empty(n_words + _CACHE_LINE // 8, dtype=np.int64)
    start = -memory.ctypes.data % _CACHE_LINE // 8
    rows = memory[start : start + n_words].reshape(-1, LANES)
    return Batch(
        coordinates=rows[3 + k :].view(np.float64),
        group=rows[0],
        distance=rows[1].view(np.float64),
        candidate=rows[2],
        best=rows[3 : 3 + k],
    )
