"""Exact comparison of wide, dense rows, which every search over such rows is made of."""

import math
from copy import copy
from typing import Any

import numpy as np

from knncut.neighbors.instructions import PANEL, QUERIES_AT_ONCE, aligned_zeros, code_type
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.scan_kernels import LANES, Points, Runs, Scratch, encode_runs, scan_runs
from knncut.points.table import read_only
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.workers import Workers, blocks

# The codes of a run stay in a core's own cache while its queries pass.
RUN_LENGTH = 1024

_QUERIES_PER_TASK = 256
_CENTER_SAMPLE = 15
# Ctrl-C is heeded between kernels. Work is counted in products of two coordinates.
_WORK_PER_CALL = 2**32
_MIN_WORK_PER_TASK = 2**27
_CELLS_PER_TASK = 2**20


def as_points(rows: Array, row: Any = None, rank: Any = 0, group: Any = -1) -> Points:
    """The rows, or those listed, in the one set of types that the kernels are compiled for."""
    if rows.shape[1] < LANES:
        rows = np.pad(rows, [(0, 0), (0, LANES - rows.shape[1])])
    row = np.arange(len(rows)) if row is None else row
    single, double = (
        read_only(rows if rows.dtype == kind else np.empty((0, rows.shape[1]), kind))
        for kind in (np.float32, np.float64)
    )
    ranks, groups = (np.full(len(row), values, dtype=np.int32) for values in (rank, group))
    return Points(single, double, row.astype(np.int64), ranks, groups)


def select(points: Points, some: Any) -> Points:
    """Some of the points. Their coordinates are shared."""
    return points._replace(row=points.row[some], rank=points.rank[some], group=points.group[some])


def coordinates(points: Points, some: Any) -> Array:
    """A copy of the rows of some points."""
    return (points.single if len(points.single) else points.double)[points.row[some]]


class Scanner:
    """Targets with their codes. Cell i holds those from cell_start[i] to cell_start[i + 1].

    Any cells give the same keys, but the nearer a cell's targets are to each other, the sooner.
    A long cell is encoded in several runs.
    """

    def __init__(
        self, targets: Points, rank_mask: int, workers: Workers, cell_start: Integers | None = None
    ) -> None:
        n_targets, self._n_columns = len(targets.row), targets.single.shape[1]
        cell_start = np.array([0, n_targets]) if cell_start is None else cell_start
        sizes = np.diff(cell_start)
        self._n_runs = -(-sizes // RUN_LENGTH)
        self._first_run = self._n_runs.cumsum() - self._n_runs
        cell, part = _expand(self._n_runs)
        starts = np.append(cell_start[cell] + sizes[cell] * part // self._n_runs[cell], n_targets)
        self.targets, self._rank_mask, self._sizes = targets, rank_mask, np.diff(starts)
        # Medians, because one far row would move a mean away from all the others.
        steps = np.outer(self._sizes, np.arange(_CENTER_SAMPLE)) // _CENTER_SAMPLE
        sample = np.sort(coordinates(targets, starts[:-1, None] + steps), axis=1)
        center = sample[:, _CENTER_SAMPLE // 2].astype(np.float64)
        unit = (sample[:, -1].astype(np.float64) - sample[:, 0]).max(axis=1)
        unit[unit < np.finfo(float).tiny] = 1

        panel = np.append(0, np.cumsum(-(-self._sizes // PANEL)))
        per_word = 4 // np.dtype(code_type()).itemsize
        codes = aligned_zeros(
            (panel[-1], -(-self._n_columns // per_word), PANEL, per_word), code_type()
        )
        step, norm, error = aligned_zeros((3, panel[-1] * PANEL), np.float32)
        norm[:], radius = np.nan, np.zeros(len(unit))
        # Rows of over 133,000 columns get fewer levels, or their products would overflow 32 bits.
        resolution = 1 / min(127, math.isqrt(2**31 // (self._n_columns + 1)))
        slack = min((self._n_columns + 64) * 2.0**-23, 0.5)
        geometry = starts.astype(np.int64), panel, center, 1 / unit, radius
        runs = Runs(*geometry, codes, step, norm, error, resolution, slack)
        per_task = 1 + _CELLS_PER_TASK * len(unit) // (n_targets * self._n_columns)
        workers.map(
            lambda some: encode_runs(targets, runs, some.start, some.stop, self._scratch()),
            blocks(len(unit), per_task),
        )
        self._runs = runs

    def regrouped(self, group: Integers) -> "Scanner":
        """The same targets and codes, in other groups."""
        other = copy(self)
        other.targets = self.targets._replace(group=group.astype(np.int32))
        return other

    def search(
        self,
        queries: Points,
        k: int,
        workers: Workers,
        initial: Any = NO_NEIGHBOR,
        stage: Any = None,
    ) -> Integers:
        """Each query's k lowest keys, sorted. They replace `initial` ones that are greater."""

        def search_block(block: slice) -> None:
            some, n_queries = select(queries, block), block.stop - block.start
            # Near runs go first, since they put most of the other targets out of reach.
            gaps = self._runs.center - coordinates(some, n_queries // 2)
            visits = np.zeros((len(gaps), 3), dtype=np.int64)
            visits[:, 0], visits[:, 2] = np.einsum("ij,ij->i", gaps, gaps).argsort(), n_queries
            self._visit_runs(some, visits, np.arange(n_queries), keys[block], workers)

        keys = np.full((len(queries.row), k), initial, dtype=np.int64)
        work = len(self.targets.row) * (self._n_columns + 64)
        per_task = max(_QUERIES_PER_TASK, _MIN_WORK_PER_TASK // work)
        workers.map(search_block, blocks(len(keys), per_task), stage)
        return keys

    def visit(
        self, queries: Points, visits: Integers, slots: Integers, keys: Integers, workers: Workers
    ) -> None:
        """For each (cell, first, stop) in `visits`, search it for the queries slots[first:stop].

        Each row of `keys` starts as a constant limit, and ends sorted.
        """
        visit, part = _expand(self._n_runs[visits[:, 0]])
        visits = np.column_stack([self._first_run[visits[visit, 0]] + part, visits[visit, 1:]])
        self._visit_runs(queries, visits, slots, keys, workers)

    def _visit_runs(
        self, queries: Points, visits: Integers, slots: Integers, keys: Integers, workers: Workers
    ) -> None:
        work = self._sizes[visits[:, 0]] * (visits[:, 2] - visits[:, 1])
        call = work.cumsum() * (self._n_columns + keys.shape[1]) // _WORK_PER_CALL
        scratch, mask = self._scratch(), self._rank_mask
        for some in np.split(visits, np.flatnonzero(np.diff(call)) + 1) if call.any() else [visits]:
            workers.checkpoint()
            scan_runs(self.targets, self._runs, queries, some, slots, mask, keys, scratch)
        keys.sort()

    def _scratch(self) -> Scratch:
        width = -(-self._n_columns // LANES) * LANES
        step, norm, error = np.zeros((3, QUERIES_AT_ONCE))
        return Scratch(
            aligned_zeros((QUERIES_AT_ONCE, width), np.float32),
            aligned_zeros((QUERIES_AT_ONCE, width), code_type()),
            np.zeros(QUERIES_AT_ONCE, dtype=np.int32),
            step,
            norm,
            error,
            aligned_zeros((QUERIES_AT_ONCE, RUN_LENGTH + PANEL), np.float32),
        )


def _expand(counts: Integers) -> tuple[Integers, Integers]:
    """All (i, j) with j < counts[i]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
