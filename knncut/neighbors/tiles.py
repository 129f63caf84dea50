"""Exact search in many dimensions, and on sparse rows.

Matrix products, a tile at a time, bound every distance from below. Only a pair that its bound
cannot rule out is measured, so rounding in the products costs time but never changes the result.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.neighbors.keyed import KeyedSearch
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sketch import Frame
from knncut.neighbors.tile_kernels import Sieve, add_sparse_products, sift_tile
from knncut.points.cloud import Cloud
from knncut.points.table import Rows, read_only
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

TILE_ROWS = 512
TILE_COLUMNS = 1024
# Wider, because each tile of sparse targets has an index over all the columns.
_SPARSE_TILE = 32, 8192


class Tiles:
    """Some points, ready to be compared with each other. Sparse rows have no `frame`."""

    def __init__(
        self,
        rows: Rows,
        frame: Frame | None,
        rank: Integers,
        group: Integers,
        rank_mask: int,
        workers: Workers,
    ) -> None:
        self._workers = workers
        if frame is None:
            norms = lengths = (rows * rows).sum(axis=1)
            self.sketch, unit = rows, 1.0
            exact: Rows = (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data)
        else:
            self.sketch, lengths = frame.sketch(rows, workers)
            norms = np.einsum("ij,ij->i", self.sketch, self.sketch)
            unit, exact = frame.scale**-2, read_only(rows)
        # The worst that rounding, and underflow, can do to the norms and to a product.
        precision, n_terms = np.finfo(norms.dtype), rows.shape[1] + 16
        floor = norms / 2 - n_terms * (precision.eps * lengths + precision.tiny)
        # Fresh copies have one type for the kernel, however the originals travelled.
        self._sieve = Sieve(
            exact, rank.astype(np.int32), group.astype(np.int32), floor, unit, rank_mask
        )

    def compare(self, queries: Integers, targets: slice, keys: Integers, slots: Integers) -> None:
        """Improve keys[slots[i]] with the targets outside the group of queries[i]."""
        sketch = self.sketch[queries]
        for first in range(targets.start, targets.stop, TILE_COLUMNS):
            transposed = self.sketch[first : min(first + TILE_COLUMNS, targets.stop)].T
            self._sift(self, sketch @ transposed, queries, first, keys, slots)

    def search(
        self, queries: Integers, n_targets: int, k: int, among: "Tiles | None" = None
    ) -> Integers:
        """The keys of each query's k nearest among the first `n_targets` points.

        Those are its own points, or those of other tiles in the same frame.
        """
        among = among or self
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        if sparse.issparse(self.sketch):
            (height, width), tiles = _SPARSE_TILE, among._sparse_tiles
        else:
            # Few queries take wider tiles, and so fewer calls.
            height, width = TILE_ROWS, TILE_COLUMNS * -(-TILE_ROWS // max(1, len(queries)))
            tiles = [(tile.start, among.sketch[tile].T) for tile in blocks(n_targets, width)]

        def search_block(block: slice) -> None:
            sketch, slots = self.sketch[queries[block]], np.arange(block.start, block.stop)
            # Ranks follow a direction in space, so near tiles tighten the bounds soonest.
            middle = int(queries[block][len(slots) // 2]) - width // 2
            for first, transposed in sorted(tiles, key=lambda tile: abs(tile[0] - middle)):
                self._sift(among, _product(sketch, transposed), queries[block], first, keys, slots)

        with single_threaded_blas():
            self._workers.map(search_block, blocks(len(queries), height), "neighbours")
        return keys

    @cached_property
    def _sparse_tiles(self) -> list[tuple[int, Rows]]:
        tiles = blocks(self.sketch.shape[0], _SPARSE_TILE[1])
        return [(tile.start, self.sketch[tile].T.tocsr()) for tile in tiles]

    def _sift(
        self,
        among: "Tiles",
        products: Array,
        queries: Integers,
        first_target: int,
        keys: Integers,
        slots: Integers,
    ) -> None:
        self._workers.checkpoint()
        queries = queries.astype(np.int64)
        sift_tile(among._sieve, self._sieve, products, queries, first_target, keys, slots)


def _product(left: Rows, right: Rows) -> Array:
    if not sparse.issparse(left):
        return left @ right
    products = np.zeros((left.shape[0], right.shape[1]))
    add_sparse_products(_bare(left), _bare(right), products)
    return products


def _bare(rows: sparse.csr_array) -> tuple[Array, Array, Array]:
    unsigned = np.uint32 if rows.indices.dtype == np.int32 else np.uint64
    return rows.indptr.view(unsigned), rows.indices.view(unsigned), rows.data


class TileSearch(KeyedSearch):
    """Compares every pair of points in memory. They stand in the order of their ranks."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        super().__init__(np.arange(cloud.n_points, dtype=np.int32), workers)
        self._rows = rows = cloud.take()
        self._frame = None if sparse.issparse(rows) else Frame.fit(rows, rows)

    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        rank = self.rank_of_point
        tiles = Tiles(self._rows, self._frame, rank, group, self._rank_mask, self._workers)
        return tiles.search(queries, len(group), k)
