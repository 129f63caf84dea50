"""Merges repeated rows, and ranks the rest in an order that ignores how they arrived."""

import numpy as np
from scipy import sparse

from knncut.points.kernels import project_rows
from knncut.points.table import Rows
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.workers import Workers, blocks

_CELLS_PER_TASK = 2**21


def rank_distinct(rows: Rows, workers: Workers) -> tuple[Integers, Integers]:
    """Return a row for each rank, and the rank of each row. Copies share a rank.

    Rows are sorted along one fixed, generic direction, an order that shifting or scaling the data
    keeps. Only rows that tie there are compared cell by cell.
    """
    projection = _project(rows, workers)
    order = np.argsort(projection)
    projection = projection[order]
    tied = np.flatnonzero(projection[1:] == projection[:-1]) + 1
    is_new = np.ones(len(order), dtype=bool)
    is_new[tied] = _differ(rows, order[tied], order[tied - 1])

    clashes = projection[tied[is_new[tied]]]
    if len(clashes):
        unsettled = np.flatnonzero(np.isin(projection, clashes))
        by_cells = _rank_by_cells(rows[order[unsettled]])
        order[unsettled] = order[unsettled[np.lexsort((by_cells, projection[unsettled]))]]
        is_new[tied] = _differ(rows, order[tied], order[tied - 1])

    rank_of_row = np.empty(len(order), dtype=np.int32)
    rank_of_row[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return order[is_new], rank_of_row


def _project(rows: Rows, workers: Workers) -> Floats:
    n_rows, n_columns = rows.shape
    direction = np.random.default_rng(0).uniform(1, 2, n_columns)
    if sparse.issparse(rows):
        return rows @ direction
    projection = np.empty(n_rows)
    workers.map(
        lambda block: project_rows(rows[block], direction, projection[block]),
        blocks(n_rows, 1 + _CELLS_PER_TASK // n_columns),
    )
    return projection


def _differ(rows: Rows, first: Integers, second: Integers) -> Flags:
    differ = np.empty(len(first), dtype=bool)
    for block in blocks(len(first), 1 + _CELLS_PER_TASK * rows.shape[0] // max(1, rows.size)):
        differ[block] = (rows[first[block]] != rows[second[block]]).sum(axis=1) > 0
    return differ


def _rank_by_cells(rows: Rows) -> Integers:
    if not sparse.issparse(rows):
        return np.argsort(np.lexsort(rows.T))
    lists = rows.tolil()
    return np.argsort(sorted(range(rows.shape[0]), key=lambda i: (lists.rows[i], lists.data[i])))
