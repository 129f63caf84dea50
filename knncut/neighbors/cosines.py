"""Rules out most pairs of sparse rows by bounds on their cosines, summed in 16-bit integers.

A few common columns, such as frequent words, make nearly all the products. A block of queries
holds those densely, so that one instruction serves many queries, and keeps lists for the rest.
"""

import numpy as np
from scipy import sparse

from knncut.neighbors.cosine_kernels import (
    CODE_ONE,
    PRODUCT_ERROR,
    STRIPE,
    Block,
    Targets,
    find_candidates,
)
from knncut.neighbors.instructions import aligned_zeros
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sparse_kernels import as_lists
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

BLOCK_ROWS = 2048
# With more entries in a row, the errors of its products could overflow 16 bits.
MAX_ENTRIES = 8192

# An entry of a list costs about as much as this many of a dense column.
_LIST_COST = 20
# Twice k and this many candidates settle about 99 queries in 100, on tf-idf rows.
_SPARE = 12
_ENTRIES_PER_CALL = 2**22


def squared_norms(rows: sparse.csr_array) -> Floats:
    """The sum of the squares in each row."""
    return sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape).sum(axis=1)


def _unit_codes(rows: sparse.csr_array) -> tuple[Integers, Floats]:
    """Each entry's share of its row's norm, in 16 bits, and the norms."""
    norm = np.sqrt(squared_norms(rows))
    # The norm of a shorter row may have underflowed. Its codes play no part in any bound.
    codes = np.repeat(CODE_ONE / np.maximum(norm, 1e-150), np.diff(rows.indptr))
    codes *= rows.data
    return np.rint(codes, out=codes).astype(np.int16), norm


class CosineFilter:
    """The codes of some targets."""

    def __init__(self, rows: sparse.csr_array, rank_mask: int) -> None:
        counts = np.bincount(rows.indices, minlength=rows.shape[1])
        # In order of frequency, the lists that are read most lie together.
        used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        self._columns = np.split(used, [np.count_nonzero(counts > rows.shape[0] / _LIST_COST)])
        common, rare, norm = self._encode(rows)
        self._targets_per_call = 1 + _ENTRIES_PER_CALL // (32 + rows.nnz // rows.shape[0])
        self.unit, self._rank_mask = float(norm.max()) or 1.0, rank_mask
        self._targets = as_lists(common), as_lists(rare), (norm / self.unit).astype(np.float32)

    def candidates(
        self, rows: sparse.csr_array, own_group: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        """For each query, the sorted keys of its lowest bounds, as distances in `unit`s."""
        (common, rare, norm), n_queries = self._encode(rows), rows.shape[0]
        n_stripes = -(-n_queries // STRIPE)
        common.resize(n_stripes * STRIPE, common.shape[1])
        dense = aligned_zeros((n_stripes, common.shape[1], STRIPE), np.int16)
        dense[:] = common.toarray().reshape(n_stripes, STRIPE, common.shape[1]).transpose(0, 2, 1)
        norms, error, gap = aligned_zeros((3, n_stripes * STRIPE), np.float32)
        norms[:n_queries], gap[:n_queries], gap[n_queries:] = norm / self.unit, -np.inf, np.nan
        error[:n_queries] = PRODUCT_ERROR * np.diff(rows.indptr)
        found = np.full((n_queries, _SPARE + 2 * k), NO_NEIGHBOR)
        rare = rare.tocsc()
        pairs, products = aligned_zeros((2, rare.nnz + STRIPE, 2), np.int16)
        pairs[: rare.nnz, 0], pairs[: rare.nnz, 1] = rare.indices, rare.data
        block = Block(
            dense, rare.indptr.astype(np.int32), pairs, norms, own_group, error, gap, found
        )
        targets, sums = Targets(*self._targets, group), aligned_zeros(norms.shape, np.int16)
        for some in blocks(len(group), self._targets_per_call):
            workers.checkpoint()
            find_candidates(targets, some.start, some.stop, block, self._rank_mask, sums, products)
        found.sort()
        return found

    def _encode(self, rows: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array, Floats]:
        """The codes of the unit rows in the common and the rare columns, and the rows' norms."""
        codes, norm = _unit_codes(rows)
        unit_rows = sparse.csr_array((codes, rows.indices, rows.indptr), rows.shape)
        return unit_rows[:, self._columns[0]], unit_rows[:, self._columns[1]], norm
