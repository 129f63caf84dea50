"""Approximate search among sparse rows, by postings in order of impact.

A query adds up only its greatest products with other rows, as many as a budget allows, and then
measures the rows that scored highest. See Anh and Moffat, "Pruned query evaluation using
pre-computed impacts", SIGIR 2006.
"""

import numpy as np
from scipy import sparse

from knncut.neighbors import impact_kernels as loops
from knncut.neighbors.impact_kernels import LEVELS_PER_OCTAVE, MAX_LEVEL, Impacts, Scratch
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sparse_kernels import SparsePoints
from knncut.points.distinct import invert
from knncut.points.table import MAX_COLUMNS
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers, blocks

_POSTINGS_PER_TASK = 2**22


def count_candidates(budget: int, k: int) -> int:
    """How many rows a query measures. On tf-idf rows this gave the best recall for the time."""
    return int(np.sqrt(budget * k))


class ImpactIndex:
    """The postings of some points, whose rows these are."""

    def __init__(self, rows: sparse.csr_array, points: SparsePoints, rank_mask: int) -> None:
        sizes, lengths = abs(rows.data), np.diff(rows.indptr)
        top = float(sizes.max())
        shares = np.maximum(sizes / top, 2 ** (-MAX_LEVEL / LEVELS_PER_OCTAVE), out=sizes)
        postings = (
            np.rint(-LEVELS_PER_OCTAVE * np.log2(shares)).astype(np.int64) << loops.LEVEL_SHIFT
        )
        postings |= np.left_shift(rows.indices, loops.COLUMN_SHIFT, dtype=np.int64)
        postings[rows.data < 0] |= 1 << loops.SIGN_SHIFT
        postings |= np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        postings.view(np.uint64).sort()
        counts = np.bincount(rows.indices, minlength=rows.shape[1])
        start = np.append(0, counts.cumsum())
        self._key_column = _key_columns(rows, counts)
        value = np.outer(2 ** (-np.arange(MAX_LEVEL + 1) / LEVELS_PER_OCTAVE), [1, -1]).ravel()
        # The product with the mean row stands in for the small products that a query leaves out.
        prior = (rows @ rows.mean(axis=0) - points.half[: len(lengths)]) / top**2
        self._impacts = Impacts(
            start, postings, value.astype(np.float32), prior.astype(np.float32), top
        )
        self._points, self._rank_mask, self._most_terms = points, rank_mask, lengths.max()

    def search(self, queries: Integers, k: int, budget: int, workers: Workers) -> Integers:
        """The keys of some of the points. One that finds too few ends with `NO_NEIGHBOR`."""
        keys, index = (
            np.full((len(queries), k), NO_NEIGHBOR),
            (self._points, self._impacts, self._rank_mask),
        )

        # Queries on one subject read the same postings and rows, so they go together.
        turn = np.argsort(self._key_column[queries], kind="stable")
        queries = queries[turn]

        def search_block(block: slice) -> None:
            workers.checkpoint()
            scratch = Scratch(
                np.zeros(len(self._impacts.prior), dtype=np.float32),
                np.zeros(len(self._impacts.start)),
                np.empty(2 * budget, dtype=np.uint32),
                np.empty(2 * budget, dtype=np.float32),
                np.empty(2 * budget, dtype=np.uint32),
                np.empty(loops.N_BUCKETS, dtype=np.int64),
                np.empty((4, self._most_terms), dtype=np.int64),
            )
            effort = budget, count_candidates(budget, k)
            loops.probe_postings(*index, queries[block], keys[block], *effort, scratch)
            keys[block].sort()

        workers.map(search_block, blocks(len(keys), 1 + _POSTINGS_PER_TASK // budget), "neighbours")
        return keys.take(invert(turn), axis=0)


def _key_columns(rows: sparse.csr_array, counts: Integers) -> Integers:
    """For each row, a column that is large in it, and that other rows use too."""
    weights = abs(rows.data) * (counts**0.25)[rows.indices]
    # Positive floats sort as their bit patterns do, and the column rides in the low bits.
    tagged = np.append(weights.view(np.int64) & -MAX_COLUMNS | rows.indices, 0)
    return np.maximum.reduceat(tagged, rows.indptr[:-1]) % MAX_COLUMNS
