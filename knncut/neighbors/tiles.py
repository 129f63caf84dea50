"""Exact search in many dimensions, and on sparse rows.

Matrix products, a tile at a time, bound every distance from below. Only a pair that its bound
cannot rule out is measured, so rounding in the products costs time but never changes the result.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.neighbors.search import NO_NEIGHBOR, Search
from knncut.neighbors.sketch import Frame, Sketched, sketch_rows
from knncut.neighbors.tile_kernels import (
    SIEVE_LANES,
    Sieve,
    Tile,
    add_sparse_products,
    list_within,
    sift_tile,
)
from knncut.points.cloud import Cloud
from knncut.points.table import Rows, read_only
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

TILE_ROWS = 256
_TILE_COLUMNS = 1024
# Wider, because each tile of sparse targets has an index over all the columns.
_SPARSE_TILE = 32, 8192


class Tiles:
    """Some points, ready to be compared with each other."""

    def __init__(self, points: Sketched, rank: Integers, group: Integers, rank_mask: int) -> None:
        self.sketch = points.sketch
        self._is_sparse = sparse.issparse(self.sketch)
        # Fresh arrays have one type for the kernels, however the originals travelled.
        self._sieve = Sieve(
            points.rows if self._is_sparse else read_only(points.rows),
            points.row.astype(np.int64),
            rank.astype(np.int32),
            group.astype(np.int32),
            np.append(points.floor, np.zeros(SIEVE_LANES, points.floor.dtype)),
            points.unit,
            rank_mask,
        )

    def compare(self, queries: Integers, targets: slice, keys: Integers, slots: Integers) -> None:
        """Improve keys[slots[i]] with the targets outside the group of queries[i]."""
        for tile in self._tiles(queries, self._runs(targets, _TILE_COLUMNS)):
            sift_tile(self._sieve, self._sieve, tile, keys, slots)

    def search(
        self, queries: Integers, k: int, workers: Workers, among: "Tiles | None" = None
    ) -> Integers:
        """The keys of each query's k nearest, among its own points or others in the same frame."""
        among = among or self
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        height, runs = among._layout(len(queries))

        def search_block(block: slice) -> None:
            slots = np.arange(block.start, block.stop)
            # Ranks follow a direction in space, so near tiles tighten the bounds soonest.
            middle = int(queries[block][len(slots) // 2]) - runs[0][1].shape[1] // 2
            for tile in self._tiles(queries[block], sorted(runs, key=lambda r: abs(r[0] - middle))):
                workers.checkpoint()
                sift_tile(among._sieve, self._sieve, tile, keys, slots)

        with single_threaded_blas():
            workers.map(search_block, blocks(len(queries), height), "neighbours")
        return keys

    def within(self, queries: Integers, radius: float, workers: Workers) -> sparse.csr_array:
        """For each query, a row that marks the other points within the radius."""
        (height, runs), found = self._layout(len(queries)), []
        pairs = np.empty((min(height, len(queries)) * runs[0][1].shape[1] + 1, 2), dtype=np.int32)
        with single_threaded_blas():
            for block in blocks(len(queries), height):
                for tile in self._tiles(queries[block], runs):
                    workers.checkpoint()
                    n_pairs = list_within(self._sieve, tile, radius * radius, pairs)
                    found.append(pairs[:n_pairs] + np.array([block.start, 0], dtype=np.int32))
        ends, shape = tuple(np.concatenate(found).T), (len(queries), self.sketch.shape[0])
        return sparse.csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=shape)

    def _layout(self, n_queries: int) -> tuple[int, list[tuple[int, Rows]]]:
        """The height of a tile, and all the points in runs as wide as one."""
        if self._is_sparse:
            return _SPARSE_TILE[0], self._sparse_runs
        # Few queries take wider tiles, and so fewer calls.
        width = _TILE_COLUMNS * -(-TILE_ROWS // max(1, n_queries))
        return TILE_ROWS, self._runs(slice(0, len(self.sketch)), width)

    def _runs(self, targets: slice, width: int) -> list[tuple[int, Rows]]:
        """Each run's first point, and its sketches as columns."""
        firsts = range(targets.start, targets.stop, width)
        return [
            (first, self.sketch[first : min(first + width, targets.stop)].T) for first in firsts
        ]

    @cached_property
    def _sparse_runs(self) -> list[tuple[int, Rows]]:
        runs = self._runs(slice(0, self.sketch.shape[0]), _SPARSE_TILE[1])
        return [(first, columns.tocsr()) for first, columns in runs]

    def _tiles(self, queries: Integers, runs: list[tuple[int, Rows]]) -> Iterator[Tile]:
        """The queries' products with each run. A tile lasts until the next is made."""
        queries = queries.astype(np.int64, copy=False)
        sketch = self.sketch[queries] if self._is_sparse else self.sketch.take(queries, axis=0)
        width = max(columns.shape[1] for _, columns in runs)
        cells = np.empty(len(queries) * width + SIEVE_LANES, dtype=sketch.dtype)
        for first, columns in runs:
            products = cells[: len(queries) * columns.shape[1]].reshape(len(queries), -1)
            if self._is_sparse:
                products[:] = 0
                add_sparse_products(_bare(sketch), _bare(columns), products)
            else:
                np.matmul(sketch, columns, out=products)
            yield Tile(queries, first, columns.shape[1], cells)


def _bare(rows: sparse.csr_array) -> tuple[Array, Array, Array]:
    unsigned = np.uint32 if rows.indices.dtype == np.int32 else np.uint64
    return rows.indptr.view(unsigned), rows.indices.view(unsigned), rows.data


class TileSearch(Search):
    """Compares every pair of points in memory. They stand in the order of their ranks."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        super().__init__(np.arange(cloud.n_points, dtype=np.int32))
        rows = cloud.take()
        self._frame = None if sparse.issparse(rows) else Frame.fit(rows, cloud.extent)
        self._points = sketch_rows(rows, self._frame, workers)
        self._ungrouped = Tiles(self._points, self.every_point, self.every_point, self.rank_mask)

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        tiles = Tiles(self._points, self.every_point, group, self.rank_mask)
        return tiles.search(queries, k, workers)

    def query(self, rows: Rows, k: int, workers: Workers) -> Integers:
        numbers, points = np.arange(rows.shape[0]), sketch_rows(rows, self._frame, workers)
        asking = Tiles(points, numbers, np.full_like(numbers, -1), self.rank_mask)
        return asking.search(numbers, k, workers, among=self._ungrouped)

    def within(self, queries: Integers, radius: float, workers: Workers) -> sparse.csr_array:
        return self._ungrouped.within(queries, radius, workers)
