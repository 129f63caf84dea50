"""Search among sparse rows, by an inverted index."""

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.search import Search
from knncut.neighbors.sparse_kernels import LANES, Lists, SparsePoints, scan_postings
from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers, blocks

_PAIRS_PER_TASK = 2**22


class SparseSearch(Search):
    """Points stand in the order of their ranks."""

    def __init__(self, cloud: Cloud) -> None:
        super().__init__(np.arange(cloud.n_points, dtype=np.int32))
        self._rows = cloud.take()
        self._points = _as_points(self._rows, self.every_point)
        self._postings = _as_lists(self._rows.T.tocsr())

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        points = self._points._replace(group=group.astype(np.int32))
        return self._scan(points, points, queries, k, workers)

    def nearest_below(self, queries: Integers, k: int, limit: int, workers: Workers) -> Integers:
        return self._scan(self._points, self._points, queries, k, workers, limit)

    def query(self, rows: sparse.csr_array, k: int, workers: Workers) -> Integers:
        queries = _as_points(rows, np.full(rows.shape[0], -1, dtype=np.int32))
        return self._scan(self._points, queries, np.arange(rows.shape[0]), k, workers)

    def _scan(
        self,
        targets: SparsePoints,
        queries: SparsePoints,
        wanted: Integers,
        k: int,
        workers: Workers,
        limit: int = NO_NEIGHBOR,
    ) -> Integers:
        keys, wanted = np.full((len(wanted), k), limit), wanted.astype(np.int32)

        def scan_block(block: slice) -> None:
            workers.checkpoint()
            scratch = np.empty(len(targets.half)), np.empty((1, k), dtype=np.int64)
            index = targets, self._postings, self.rank_mask
            scan_postings(*index, queries, wanted[block], keys[block], *scratch)
            keys[block].sort()

        per_task = 1 + _PAIRS_PER_TASK // (len(targets.half) + 64 * k)
        workers.map(scan_block, blocks(len(keys), per_task), "neighbours")
        return keys


def _as_lists(rows: sparse.csr_array) -> Lists:
    return Lists(rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data)


def _as_points(rows: sparse.csr_array, group: Integers) -> SparsePoints:
    norms, precision = rows.power(2).sum(axis=1), np.finfo(np.float64)
    half = norms / 2 - (np.diff(rows.indptr).max() + 16) * (
        2 * precision.eps * norms + precision.tiny
    )
    return SparsePoints(
        _as_lists(rows), np.append(half, np.full(-len(half) % LANES, np.nan)), group
    )
