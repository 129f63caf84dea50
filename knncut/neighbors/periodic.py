"""Exact search in a box whose opposite faces are joined."""

from typing import Any

import numpy as np

from knncut.neighbors.keyed import invert
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.tree import TreeSearch
from knncut.points.cloud import Cloud
from knncut.points.table import Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_NEIGHBORS_PER_TASK = 2**17
_SAMPLED_RADII = 64
_MAX_PADDED_GROWTH = 3


class PeriodicSearch(MetricSearch):
    """A `Search` that pads the box with images of the points near its faces.

    Points whose neighbourhoods reach past the padding go to SciPy's periodic tree, which is
    slower. That tree's leaves give the order of the points.
    """

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        super().__init__(cloud, workers)
        self._box = np.asarray(cloud.box)
        self._tree = self.index(self._rows)
        self.rank_of_point = self._tree.indices.astype(np.int32)
        self._rows = self._rows.take(self.rank_of_point, axis=0)

    def index(self, rows: Rows) -> Any:
        """A periodic `KDTree` over these rows."""
        from scipy.spatial import KDTree

        return KDTree(rows, 32, compact_nodes=False, balanced_tree=False, boxsize=self._box)

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        sample = self._rows[:: 1 + len(self._rows) // _SAMPLED_RADII]
        margin = np.quantile(self._tree.query(sample, [k + 1])[0], 0.9)
        # Within half a side, no neighbourhood holds two images of one point.
        half_side = self._box.min() / 2
        if margin >= half_side or np.prod(1 + 2 * margin / self._box) > _MAX_PADDED_GROWTH:
            return self._nearest_by_scipy(np.arange(len(self._rows)), k)
        neighbors, squared_distances = self._nearest_with_padding(margin, k)
        radii = np.sqrt(squared_distances[:, -1])
        far = np.flatnonzero(radii >= margin)
        to_face = np.minimum(self._rows[far], self._box - self._rows[far]).min(axis=1)
        unsure = far[radii[far] >= np.minimum(margin + to_face, 0.999 * half_side)]
        neighbors[unsure], squared_distances[unsure] = self._nearest_by_scipy(unsure, k)
        return neighbors, squared_distances

    def _nearest_with_padding(self, margin: float, k: int) -> tuple[Integers, Floats]:
        padded, original = self._rows, np.arange(len(self._rows), dtype=np.int32)
        for axis, side in enumerate(self._box):
            column = padded[:, axis]
            near_face = np.flatnonzero((column < margin) | (column > side - margin))
            images = padded[near_face]
            images[:, axis] += np.where(images[:, axis] < margin, side, -side)
            padded, original = np.vstack([padded, images]), np.append(original, original[near_face])
        ranks = np.arange(len(padded), dtype=np.int32)
        search = TreeSearch(Cloud(padded, ranks, ranks, "euclidean", 1.0), self._workers)
        neighbors, squared_distances = search.nearest(k)
        real = invert(search.rank_of_point)[: len(self._rows)]
        neighbors = original[search.rank_of_point].take(neighbors.take(real, axis=0))
        return neighbors, squared_distances.take(real, axis=0)

    def _nearest_by_scipy(self, points: Integers, k: int) -> tuple[Integers, Floats]:
        ranks, squared_distances = self._ask(self._tree, self._rows[points], k + 1)
        neighbors = invert(self.rank_of_point)[ranks]
        # A point can come second to one so near that their distance rounds to 0.
        neighbors = np.where(neighbors == points[:, None], neighbors[:, :1], neighbors)
        return neighbors[:, 1:].copy(), squared_distances[:, 1:].copy()

    def _query(self, queries: Rows, targets: Rows, k: int) -> tuple[Integers, Floats]:
        return self._ask(self.index(targets), queries, k)

    def _ask(self, tree: Any, queries: Rows, k: int) -> tuple[Integers, Floats]:
        neighbors = np.empty((len(queries), k), dtype=np.int32)
        distances = np.empty(neighbors.shape)

        def query_block(block: slice) -> None:
            distances[block], neighbors[block] = tree.query(queries[block], range(1, k + 1))

        tasks = blocks(len(queries), 1 + _NEIGHBORS_PER_TASK // k)
        self._workers.map(query_block, tasks, "neighbours")
        return neighbors, np.square(distances, out=distances)
