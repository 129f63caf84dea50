"""Arrays too large to copy, which are read and converted a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from knncut.points.distinct import Marks, mark_rows
from knncut.points.metrics import Conversion, extent_of
from knncut.points.table import NARROW, Rows, Table, check_table, dense_floats, is_dask
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

# The rows that a task wants, and its other arguments.
Job = tuple[Integers, tuple[Any, ...]]

LARGE_CELLS = 2**26
REGION_CELLS = 2**24
BLOCK_CELLS = 2**22


def is_large(X: Any) -> bool:
    """Whether X is a wide and dense Dask array, or a wide NumPy array of very many numbers."""
    is_huge = type(X) in (np.ndarray, np.memmap) and X.size > LARGE_CELLS
    is_dense_dask = is_dask(X) and isinstance(X._meta, np.ndarray)
    return (is_huge or is_dense_dask) and X.ndim == 2 and X.shape[1] > NARROW


def survey_block(conversion: Conversion, cells: Array, first_row: int) -> tuple[Marks, float]:
    """Check a block, and return its marks and its greatest absolute value."""
    rows = conversion(check_table(cells, first_row).rows, first_row)
    return mark_rows(rows), extent_of(rows)


def convert_block(conversion: Conversion, cells: Array) -> Rows:
    """The rows to search, from cells that have been checked before."""
    return conversion(dense_floats(Table(cells, None)))


class LargeRows:
    """A NumPy array, perhaps memory-mapped, whose rows are converted as they are read."""

    def __init__(self, cells: Any, conversion: Conversion) -> None:
        self.shape: tuple[int, int] = cells.shape
        self._cells, self.conversion = cells, conversion

    @property
    def block_starts(self) -> Integers:
        """The first row of each block that is cheap to read, and then the number of rows."""
        n_rows, n_columns = self.shape
        return np.append(np.arange(0, n_rows, 1 + BLOCK_CELLS // n_columns), n_rows)

    @property
    def region_rows(self) -> int:
        """How many rows a task should search among."""
        return 1 + REGION_CELLS // self.shape[1]

    def survey(self, workers: Workers) -> tuple[Sequence[Marks], float]:
        """Check every cell and choose the scale. Return the blocks' marks, and the extent."""
        marks, extents = zip(*self._survey_blocks(workers), strict=True)
        self.conversion = self.conversion.scaled_for(max(extents))
        return marks, max(extents) * self.conversion.scale

    def take(self, wanted: Integers, axis: int = 0) -> Rows:
        """These rows, converted."""
        return convert_block(self.conversion, np.asarray(self._cells[wanted]))

    def each(
        self, task: Callable[..., Any], jobs: Sequence[Job], workers: Workers, stage: str
    ) -> Iterator[Any]:
        """For each job, in order: task(rows, *arguments, workers)."""
        return run_locally(self.take, task, jobs, workers, stage)

    def _survey_blocks(self, workers: Workers) -> Sequence[tuple[Marks, float]]:
        return workers.map(
            lambda ends: survey_block(self.conversion, self._cells[ends[0] : ends[1]], ends[0]),
            list(pairwise(self.block_starts.tolist())),
            "reading",
        )


def run_locally(
    read: Callable[[Integers], Rows],
    task: Callable[..., Any],
    jobs: Sequence[Job],
    workers: Workers,
    stage: str,
) -> Iterator[Any]:
    """Run jobs on this process's threads, in waves so that their results do not pile up."""
    waves = blocks(len(jobs), 8 * workers.count)
    for wave in workers.track(waves, len(waves), stage if len(waves) > 1 else None):
        with single_threaded_blas():
            results = workers.map(
                lambda job: task(read(job[0]), *job[1], workers),
                jobs[wave],
                stage if len(waves) == 1 < len(jobs) else None,
            )
        yield from results
