"""Merges repeated rows, and ranks the rest in an order that ignores how they arrived."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.points.kernels import mark_dense_rows, mark_sparse_rows
from knncut.points.table import Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_CELLS_PER_TASK = 2**21


class Marks(NamedTuple):
    """Each row's position along one fixed, generic direction, and a 64-bit hash of its cells.

    Rows are copies when both agree. Shifting or scaling the data keeps the order of positions.
    """

    projection: Floats
    digest: Integers


def mark_rows(rows: Rows) -> Marks:
    """The marks of dense or sparse rows."""
    n_rows, n_columns = rows.shape
    # These add up to less than 1, so no sum can overflow.
    direction = np.random.default_rng(0).uniform(0.5, 1, n_columns) / n_columns
    marks = Marks(np.empty(n_rows), np.empty(n_rows, dtype=np.uint64))
    if sparse.issparse(rows):
        mark_sparse_rows(rows.indptr, rows.indices, rows.data, direction, *marks)
    else:
        mark_dense_rows(rows, direction, *marks)
    return marks


def rank_marks(parts: Iterable[Marks]) -> tuple[Integers, Integers]:
    """From the marks of consecutive blocks: a row for each rank, and the rank of each row."""
    projection, digest = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(projection)
    projection = projection[order]
    tied = np.flatnonzero(projection[1:] == projection[:-1]) + 1
    if (digest[order[tied]] != digest[order[tied - 1]]).any():
        order = order[np.lexsort((digest[order], projection))]
    is_new = np.ones(len(order), dtype=bool)
    is_new[tied] = digest[order[tied]] != digest[order[tied - 1]]
    rank_of_row = np.empty(len(order), dtype=np.int32)
    rank_of_row[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return order[is_new], rank_of_row


def rank_distinct(rows: Rows, workers: Workers) -> tuple[Integers, Integers]:
    """Return a row for each rank, and the rank of each row. Copies share a rank."""
    if sparse.issparse(rows):
        return rank_marks([mark_rows(rows)])
    tasks = blocks(len(rows), 1 + _CELLS_PER_TASK // rows.shape[1])
    return rank_marks(workers.map(lambda block: mark_rows(rows[block]), tasks))


def invert(permutation: Integers) -> Integers:
    """The inverse of a permutation."""
    inverse = np.empty(len(permutation), dtype=np.int32)
    inverse[permutation] = np.arange(len(permutation), dtype=np.int32)
    return inverse
