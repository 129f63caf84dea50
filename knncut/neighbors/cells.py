"""Search among wide, dense rows, by an inverted file of k-means cells.

The exact search visits every cell. The approximate one probes the cells with the nearest centres,
as many as a sample needs to find its true neighbours. If that is most of them, it is exact too.
"""

from typing import Any

import numpy as np

from knncut.neighbors import centers as kmeans
from knncut.neighbors.scan import Scanner, as_points
from knncut.neighbors.scan_kernels import Points
from knncut.neighbors.search import Search
from knncut.points.cloud import Cloud
from knncut.points.distinct import invert
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.workers import Workers

# The documented recall is 0.98; the rest covers the error of an estimate from a sample.
_SAMPLE_RECALL = 0.99
_RECALL_SAMPLE = 1024
_RESCANNED = 256
# These balance the work of choosing cells against that of searching them, as timed on MNIST and on
# real and synthetic embeddings.
_CELLS_PER_ROOT = 1.0
_POINTS_PER_EXACT_CELL = 640
_TRAINING_POINTS_PER_CELL = 48
_MAX_PROBED_SHARE = 0.5
MAX_EXACT_QUERIES = 2**14


class CellSearch(Search):
    """Points stand in the order of their cells, or if the search is `exact`, of their ranks.

    The private methods know points by their ranks, and `_order` has those in the order of cells.
    """

    def __init__(self, cloud: Cloud, workers: Workers, exact: bool = False) -> None:
        self._cloud, n_points = cloud, cloud.n_points
        # A fixed seed: the graph is a function of the points alone.
        self._generator = np.random.default_rng(0)
        n_cells = min(int(_CELLS_PER_ROOT * np.sqrt(n_points)), kmeans.MAX_CELLS)
        n_cells = min(n_cells, self._exact_cells()) if exact else n_cells
        centers: Floats = np.empty((1, 0))
        cell_of_rank = np.zeros(n_points, dtype=np.int16)
        if n_cells > 1:
            n_training = min(n_points, n_cells * _TRAINING_POINTS_PER_CELL)
            sample = cloud.take(self._generator.choice(n_points, n_training, replace=False))
            centers = kmeans.train_centers(sample, n_cells, workers)
            centers = centers if exact else kmeans.line_up(centers)
            cell_of_rank[:] = self._assign(centers, workers)
        sizes = np.bincount(cell_of_rank, minlength=len(centers))
        self._centers, self._cell_start = centers[sizes > 0], np.cumsum([0, *sizes[sizes > 0]])
        self._order = np.argsort(cell_of_rank, kind="stable").astype(np.int32)
        self._place_of_rank, self._may_probe, self._n_probes = invert(self._order), not exact, 0
        super().__init__(np.arange(n_points, dtype=np.int32) if exact else self._order)
        self._encode(workers)

    def nearest(self, k: int, workers: Workers) -> Integers:
        if self._may_probe and len(self._centers) > 1:
            self._n_probes = self._count_probes(k, workers)
            self.exact = self._n_probes > _MAX_PROBED_SHARE * len(self._centers)
        return self._find(self.every_point, self.every_point, k, workers, self.exact)

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        exact = self.exact or len(queries) <= MAX_EXACT_QUERIES
        return self._find(queries, group, k, workers, exact)

    def fill_lists(self, queries: Integers, empty: Integers, workers: Workers) -> Integers:
        ranks = self.rank_of_point[queries]
        return self._scanner.search(self._points(ranks, ranks), len(empty), workers, empty)

    def query(self, rows: Array, k: int, workers: Workers) -> Integers:
        return self._scanner.search(as_points(rows), k, workers)

    def _find(
        self, queries: Integers, group: Integers, k: int, workers: Workers, exact: bool
    ) -> Integers:
        group_of_rank = np.empty_like(group)
        group_of_rank[self.rank_of_point] = group
        # Queries from one cell want the same targets, so they go together.
        turn = np.argsort(self._place_of_rank[self.rank_of_point[queries]], kind="stable")
        ranks = self.rank_of_point[queries[turn]]
        keys = (self._scan if exact else self._probe)(ranks, group_of_rank, k, workers)
        if not exact:
            # A query that missed its own cluster, or found too few points, has far neighbours.
            farthest = np.sort(keys[:, -1])[-min(_RESCANNED, len(keys))]
            is_doubtful = keys[:, -1] >= farthest
            keys[is_doubtful] = self._scan(ranks[is_doubtful], group_of_rank, k, workers)
        return keys.take(invert(turn), axis=0)

    def _count_probes(self, k: int, workers: Workers) -> int:
        """How many cells each point of a sample must search to find nearly all its neighbours."""
        places = np.sort(self._generator.permutation(self.every_point)[:_RECALL_SAMPLE])
        sample, n_cells = self._order[places], len(self._centers)
        neighbors = self._scan(sample, self.every_point, k, workers) & self.rank_mask
        most = 1 + int(_MAX_PROBED_SHARE * n_cells)
        centers = kmeans.center_scanner(self._centers, workers)
        probes = centers.search(as_points(self._cloud.take(sample)), most, workers)
        turn_of_cell = np.full((len(sample), n_cells), most)
        np.put_along_axis(turn_of_cell, probes & kmeans.CELL_MASK, np.arange(most), axis=1)
        turns = np.take_along_axis(turn_of_cell, self._cell_at(self._place_of_rank[neighbors]), 1)
        return 1 + int(np.quantile(turns, _SAMPLE_RECALL, method="higher"))

    def _cell_at(self, places: Integers) -> Integers:
        return np.searchsorted(self._cell_start, places, side="right") - 1

    # The methods below read all the rows. `LargeSearch` has its own.

    def _exact_cells(self) -> int:
        return self._cloud.n_points // _POINTS_PER_EXACT_CELL

    def _assign(self, centers: Floats, workers: Workers) -> Integers:
        """The cell of each rank."""
        return kmeans.nearest_center(self._points(slice(None), -1), centers, workers)

    def _encode(self, workers: Workers) -> None:
        targets = self._points(self._order, self._order)._replace(rank=self._order)
        self._scanner = Scanner(targets, self.rank_mask, workers, self._cell_start)

    def _scan(self, ranks: Integers, group: Integers, k: int, workers: Workers) -> Integers:
        """Compare some points with all."""
        scanner = self._scanner.regrouped(group[self._order])
        return scanner.search(self._points(ranks, group[ranks]), k, workers, stage="neighbours")

    def _probe(self, ranks: Integers, group: Integers, k: int, workers: Workers) -> Integers:
        """Compare some points, which are in the order of their cells, with the cells near them."""
        scanner, asking = (
            self._scanner.regrouped(group[self._order]),
            self._points(ranks, group[ranks]),
        )
        centers = kmeans.center_scanner(self._centers, workers)
        return kmeans.probe_cells(scanner, centers, asking, self._n_probes, k, workers)

    def _points(self, ranks: Any, group: Any) -> Points:
        return as_points(self._cloud.rows, self._cloud.row_of_rank[ranks], group=group)
