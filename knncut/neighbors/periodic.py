"""Exact search in a box whose opposite faces are joined."""

from typing import Any

import numpy as np

from knncut.neighbors.metrics import MetricSearch
from knncut.points.cloud import Cloud
from knncut.points.table import Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_NEIGHBORS_PER_TASK = 2**17


class PeriodicSearch(MetricSearch):
    """A `Search` by SciPy's k-d tree, whose leaves give the order of the points."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        super().__init__(cloud, workers)
        self._box = cloud.box
        self.rank_of_point = self.index(self._rows).indices.astype(np.int32)
        self._rows = self._rows[self.rank_of_point]

    def index(self, rows: Rows) -> Any:
        """A periodic `KDTree` over these rows."""
        from scipy.spatial import KDTree

        return KDTree(rows, leafsize=24, balanced_tree=False, boxsize=self._box)

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        neighbors, squared_distances = self._query(self._rows, self._rows, k + 1)
        # A point can come second to one so near that their distance rounds to 0.
        is_self = neighbors == np.arange(len(neighbors))[:, None]
        neighbors = np.where(is_self, neighbors[:, :1], neighbors)
        return neighbors[:, 1:].copy(), squared_distances[:, 1:].copy()

    def _query(self, queries: Rows, targets: Rows, k: int) -> tuple[Integers, Floats]:
        tree = self.index(targets)
        neighbors = np.empty((len(queries), k), dtype=np.int32)
        distances = np.empty(neighbors.shape)

        def query_block(block: slice) -> None:
            distances[block], neighbors[block] = tree.query(queries[block], range(1, k + 1))

        tasks = blocks(len(queries), 1 + _NEIGHBORS_PER_TASK // k)
        self._workers.map(query_block, tasks, "neighbours")
        return neighbors, np.square(distances, out=distances)
