"""Approximate search for many points in many dimensions.

Points are sorted into k-means cells, and each is compared with the cells whose centres are nearest
to it. How near is set from the data, by the exact neighbours of a sample. Data that offers no
short cut gets the exact search.
"""

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sketch import Sketcher
from knncut.neighbors.tiles import TILE_COLUMNS, TILE_ROWS, TileSearch
from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

# The promise is 0.98; the rest covers the error of an estimate from a sample.
_SAMPLE_RECALL = 0.99
_RECALL_SAMPLE = 1024
_CELLS_PER_ROOT = 1.5
_TRAINING_POINTS_PER_CELL = 32
_LLOYD_STEPS = 4
_QUERIES_PER_TASK = 4096
_MAX_PROBED_SHARE = 0.5


class CellSearch(TileSearch):
    """Compares each point with the cells near it. Points stand in the order of their cells."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        # A fixed seed: the graph is a function of the points alone.
        self._generator = np.random.default_rng(0)
        sketcher = Sketcher(cloud)
        n_cells = int(_CELLS_PER_ROOT * np.sqrt(cloud.n_points))
        training = self._generator.permutation(cloud.n_points)[
            : n_cells * _TRAINING_POINTS_PER_CELL
        ]
        with single_threaded_blas():
            centers = _train_centers(sketcher(training), n_cells, workers)
            cell_of_rank = np.concatenate(
                workers.map(
                    lambda block: _remoteness(sketcher(block), centers).argmin(axis=1),
                    blocks(cloud.n_points, TILE_ROWS),
                )
            )
        order = np.argsort(cell_of_rank, kind="stable").astype(np.int32)
        super().__init__(cloud, workers, order)
        used, self._cell_of_point = np.unique(cell_of_rank[order], return_inverse=True)
        self._centers = centers[used]
        self._cell_start = np.searchsorted(self._cell_of_point, np.arange(len(used) + 1))

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        keys = np.full((len(self._every_point), k), NO_NEIGHBOR)
        with single_threaded_blas():
            n_probes = self._count_probes(k)
            if n_probes > _MAX_PROBED_SHARE * len(self._centers):
                return super().nearest(k)
            self._workers.map(
                lambda block: self._probe(block, n_probes, keys),
                blocks(len(keys), _QUERIES_PER_TASK),
                "neighbours",
            )
        self.exact = False
        starved = np.flatnonzero(keys[:, -1] == NO_NEIGHBOR).astype(np.int32)
        keys[starved] = self._find_keys(starved, self._every_point, k)
        return self._decode(keys)

    def _count_probes(self, k: int) -> int:
        """How many cells each point of a sample must search to find nearly all its neighbours."""
        sample = np.sort(self._generator.permutation(self._every_point)[:_RECALL_SAMPLE])
        neighbors, _ = self._decode(self._find_keys(sample, self._every_point, k))
        turn_of_cell = _remoteness(self._sketch[sample], self._centers).argsort().argsort()
        turns = np.take_along_axis(turn_of_cell, self._cell_of_point[neighbors], axis=1)
        return 1 + int(np.quantile(turns, _SAMPLE_RECALL, method="higher"))

    def _probe(self, block: slice, n_probes: int, keys: Integers) -> None:
        queries, own_cell = self._every_point[block], self._cell_of_point[block]
        remoteness = _remoteness(self._sketch[block], self._centers)
        probed = remoteness <= np.partition(remoteness, n_probes - 1)[:, n_probes - 1, None]
        probed[np.arange(len(queries)), own_cell] = False
        # A point's own cell goes first, because its tight bounds spare most exact distances.
        for cell in np.unique(own_cell):
            self._search_cell(cell, queries[own_cell == cell], keys)
        for cell in np.flatnonzero(probed.any(axis=0)).tolist():
            self._search_cell(cell, queries[probed[:, cell]], keys)

    def _search_cell(self, cell: int, queries: Integers, keys: Integers) -> None:
        start, stop = self._cell_start[cell : cell + 2]
        sketch, slots = self._sketch[queries], queries.astype(np.int64)
        for first in range(start, stop, TILE_COLUMNS):
            targets = self._sketch[first : min(first + TILE_COLUMNS, stop)]
            self._sift(sketch @ targets.T, self._every_point, queries, first, keys, slots)


def _remoteness(sketch: Array, centers: Array) -> Array:
    """For each row, numbers that order the centres by their distance from it."""
    products = sketch @ centers.T
    return np.subtract(np.einsum("ij,ij->i", centers, centers) / 2, products, out=products)


def _train_centers(sample: Array, n_cells: int, workers: Workers) -> Array:
    """A few steps of Lloyd's method. scikit-learn's would round differently on more threads."""
    centers = sample[:n_cells].copy()
    for _ in range(_LLOYD_STEPS):
        cell = np.concatenate(
            workers.map(
                lambda block: _remoteness(sample[block], centers).argmin(axis=1),
                blocks(len(sample), TILE_ROWS),
            )
        )
        counts = np.bincount(cell, minlength=len(centers))
        members = sparse.csr_array(
            ((1 / counts[cell]).astype(np.float32), (cell, np.arange(len(sample)))),
            shape=(len(centers), len(sample)),
        )
        centers[counts > 0] = (members @ sample)[counts > 0]
    return centers
