"""Exact search in many dimensions, and on sparse rows.

Matrix products, a tile at a time, bound every distance from below. Only a pair that its bound
cannot rule out is measured, so rounding in the products costs time but never changes the result.
"""

import numpy as np
from scipy import sparse

from knncut.neighbors.keyed import KeyedSearch
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sketch import Sketcher
from knncut.neighbors.tile_kernels import Sieve, sift_tile
from knncut.points.cloud import Cloud
from knncut.points.table import Rows
from knncut.runtime.arrays import Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

TILE_ROWS = 512
TILE_COLUMNS = 1024


class TileSearch(KeyedSearch):
    """Compares every pair. Points stand in the order of their ranks, unless one is given."""

    def __init__(self, cloud: Cloud, workers: Workers, order: Integers | None = None) -> None:
        order = np.arange(cloud.n_points, dtype=np.int32) if order is None else order
        super().__init__(order, workers)
        rows, unit = cloud.rows, 1.0
        if sparse.issparse(rows):
            self._sketch = cloud.take(order)
            norms = (self._sketch * self._sketch).sum(axis=1)
            rows = (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data)
        else:
            sketcher = Sketcher(cloud)
            unit = sketcher.scale**-2
            self._sketch = np.empty((cloud.n_points, rows.shape[1]), dtype=np.float32)
            norms = np.empty(cloud.n_points, dtype=np.float32)

            def sketch_block(block: slice) -> None:
                part = self._sketch[block] = sketcher(order[block])
                norms[block] = np.einsum("ij,ij->i", part, part)

            workers.map(sketch_block, blocks(cloud.n_points, TILE_ROWS))
        # The worst that rounding, and underflow, can do to the norms and to a product.
        precision, n_terms = np.finfo(norms.dtype), cloud.rows.shape[1] + 16
        floor = norms * (0.5 - n_terms * precision.eps) - n_terms * precision.tiny
        self._sieve = Sieve(rows, cloud.row_of_rank[order], order, floor, unit, self._rank_mask)

    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        tiles = [
            (targets.start, self._transposed(targets))
            for targets in blocks(len(group), TILE_COLUMNS)
        ]

        def search_block(block: slice) -> None:
            sketch = self._sketch[queries[block]]
            slots = np.arange(block.start, block.stop)
            # Ranks follow a direction in space, so near tiles tighten the bounds soonest.
            middle = int(queries[block][len(slots) // 2]) - TILE_COLUMNS // 2
            for first_target, transposed in sorted(tiles, key=lambda tile: abs(tile[0] - middle)):
                self._sift(sketch @ transposed, group, queries[block], first_target, keys, slots)

        with single_threaded_blas():
            self._workers.map(search_block, blocks(len(queries), TILE_ROWS), "neighbours")
        return keys

    def _transposed(self, targets: slice) -> Rows:
        transposed = self._sketch[targets].T
        return transposed.tocsr() if sparse.issparse(transposed) else transposed

    def _sift(
        self,
        products: Rows,
        group: Integers,
        queries: Integers,
        first_target: int,
        keys: Integers,
        slots: Integers,
    ) -> None:
        self._workers.checkpoint()
        products = products.toarray() if sparse.issparse(products) else products
        sift_tile(self._sieve, group, products, queries, first_target, keys, slots)
