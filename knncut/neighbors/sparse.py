"""Search among sparse rows.

A few queries go through the postings of their columns. Many go through the filter of `cosines`,
which is as exact and faster. With very many rows, the approximate search of `impacts` is faster
still, if a sample shows that it finds nearly all the neighbours.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.cosine_kernels import measure_candidates
from knncut.neighbors.cosines import BLOCK_ROWS, MAX_ENTRIES, CosineFilter, squared_norms
from knncut.neighbors.impacts import ImpactIndex, count_candidates
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.search import Search
from knncut.neighbors.sparse_kernels import LANES, Lists, SparsePoints, as_lists, scan_postings
from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers, blocks

# The documented recall is 0.95; the rest covers the error of an estimate from a sample.
_SAMPLE_RECALL = 0.962
_RECALL_SAMPLE = 1024
# An exact pair and a candidate each cost as much as reading this many postings, times a row's
# terms plus _FIXED_TERMS. They were timed on tf-idf rows of 25 to 72 terms.
_PAIR_COST, _CANDIDATE_COST, _FIXED_TERMS = 0.0009, 0.3, 16
_PAIRS_PER_TASK = 2**22
# With fewer of either, the filter takes longer than the scan that it would spare.
_MIN_FILTERED_QUERIES, _TARGETS_PER_NEIGHBOR = 256, 400


class SparseSearch(Search):
    """Points stand in the order of their ranks."""

    def __init__(self, cloud: Cloud, exact: bool = True) -> None:
        super().__init__(np.arange(cloud.n_points, dtype=np.int32))
        self._rows, self._may_prune = cloud.take(), not exact
        self._points = _as_points(self._rows, self.every_point)

    def nearest(self, k: int, workers: Workers) -> Integers:
        if self._may_prune and (budgets := self._budgets(k)):
            impacts = ImpactIndex(self._rows, self._points, self.rank_mask)
            sample = np.random.default_rng(0).permutation(self.every_point)[:_RECALL_SAMPLE]
            farthest = self.nearest_outside(sample, self.every_point, k, workers)[:, -1:]
            for budget in budgets:
                is_true = impacts.search(sample, k, budget, workers) <= farthest | self.rank_mask
                if is_true.mean() >= _SAMPLE_RECALL:
                    keys, self.exact = impacts.search(self.every_point, k, budget, workers), False
                    if len(short := self.every_point[keys[:, -1] == NO_NEIGHBOR]):
                        keys[short] = self.nearest_outside(short, self.every_point, k, workers)
                    return keys
        return super().nearest(k, workers)

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        points = self._points._replace(group=group.astype(np.int32))
        return self._find(points, points, self._rows, queries, k, workers)

    def fill_lists(self, queries: Integers, empty: Integers, workers: Workers) -> Integers:
        return self._scan(self._points, self._points, queries, len(empty), workers, empty)

    def query(self, rows: sparse.csr_array, k: int, workers: Workers) -> Integers:
        queries = _as_points(rows, np.full(rows.shape[0], -1, dtype=np.int32))
        return self._find(self._points, queries, rows, np.arange(rows.shape[0]), k, workers)

    @cached_property
    def _postings(self) -> Lists:
        return as_lists(self._rows.T.tocsr())

    @cached_property
    def _filter(self) -> CosineFilter:
        return CosineFilter(self._rows, self.rank_mask)

    def _budgets(self, k: int) -> list[int]:
        """The rising budgets of postings with which a query would cost less than an exact one."""
        n_points, n_terms = self._rows.shape[0], self._rows.nnz / self._rows.shape[0]
        exact_cost = n_points * _PAIR_COST * (n_terms + _FIXED_TERMS)
        return [
            budget
            for budget in (int(50 * k * 1.25**step) for step in range(40))
            if budget + count_candidates(budget, k) * _CANDIDATE_COST * (n_terms + _FIXED_TERMS)
            < exact_cost
        ]

    def _find(
        self,
        targets: SparsePoints,
        queries: SparsePoints,
        rows: sparse.csr_array,
        wanted: Integers,
        k: int,
        workers: Workers,
    ) -> Integers:
        """Filter the targets if that pays, and scan them for the queries that it did not serve."""
        pays = (
            len(wanted) >= _MIN_FILTERED_QUERIES and len(targets.group) >= _TARGETS_PER_NEIGHBOR * k
        )
        if not pays or np.diff(self._rows.indptr).max() > MAX_ENTRIES:
            return self._scan(targets, queries, wanted, k, workers)
        keys, wanted = np.full((len(wanted), k), NO_NEIGHBOR), wanted.astype(np.int32)
        cosines, is_settled = self._filter, np.empty(len(wanted), dtype=bool)

        def filter_block(block: slice) -> None:
            some, unit = wanted[block], cosines.unit**2
            found = cosines.candidates(rows[some], queries.group[some], targets.group, k, workers)
            measure_candidates(
                targets, queries, some, found, unit, self.rank_mask, keys[block], is_settled[block]
            )
            keys[block].sort()

        workers.map(filter_block, blocks(len(keys), BLOCK_ROWS), "neighbours")
        if (is_left := ~is_settled).any():
            keys[is_left] = self._scan(targets, queries, wanted[is_left], k, workers)
        return keys

    def _scan(
        self,
        targets: SparsePoints,
        queries: SparsePoints,
        wanted: Integers,
        k: int,
        workers: Workers,
        initial: Any = NO_NEIGHBOR,
    ) -> Integers:
        keys, wanted = np.full((len(wanted), k), initial), wanted.astype(np.int32)
        index = targets, self._postings, self.rank_mask
        n_likely = k if np.isscalar(initial) else 1

        def scan_block(block: slice) -> None:
            workers.checkpoint()
            scratch = np.empty(len(targets.half)), np.empty((1, n_likely), dtype=np.int64)
            scan_postings(*index, queries, wanted[block], keys[block], *scratch)
            keys[block].sort()

        per_task = 1 + _PAIRS_PER_TASK // (len(targets.half) + 64 * k)
        workers.map(scan_block, blocks(len(keys), per_task), "neighbours")
        return keys


def _as_points(rows: sparse.csr_array, group: Integers) -> SparsePoints:
    norms, precision = squared_norms(rows), np.finfo(np.float64)
    half = norms / 2 - (np.diff(rows.indptr).max() + 16) * (
        2 * precision.eps * norms + precision.tiny
    )
    return SparsePoints(as_lists(rows), np.append(half, np.full(-len(half) % LANES, np.nan)), group)
