"""Arrays too large to copy, which are read and converted a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from knncut.points.distinct import Marks, mark_rows
from knncut.points.geometry import rescaled, safe_scale, unit_rows
from knncut.points.table import NARROW, Rows, Table, check_shape, check_table, dense_floats, is_dask
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

# The rows that a task wants, and its other arguments.
Job = tuple[Integers, tuple[Any, ...]]

LARGE_CELLS = 2**26
REGION_CELLS = 2**24
BLOCK_CELLS = 2**22


def is_large(X: Any) -> bool:
    """Whether X is a wide Dask array, or a wide NumPy array of very many numbers."""
    is_huge = type(X) in (np.ndarray, np.memmap) and X.size > LARGE_CELLS
    return (is_huge or is_dask(X)) and X.ndim == 2 and X.shape[1] > NARROW


@dataclass(frozen=True)
class Conversion:
    """Turns stored cells into the rows that are searched."""

    to_unit: bool
    scale: float = 1.0

    def __call__(self, cells: Array) -> Rows:
        rows = dense_floats(Table(cells, None))
        return rescaled(unit_rows(rows) if self.to_unit else rows, self.scale)

    def survey(self, cells: Array, first_row: int) -> tuple[Marks, float, float]:
        """Check a block, and return its marks and its least and greatest value."""
        rows = check_table(cells, first_row).rows
        rows = unit_rows(rows, first_row) if self.to_unit else rows
        return mark_rows(rows), float(rows.min()), float(rows.max())


class LargeRows:
    """A NumPy array, perhaps memory-mapped, with the few array methods that a search needs."""

    def __init__(self, cells: Any, to_unit: bool) -> None:
        self.shape: tuple[int, int] = cells.shape
        self._cells, self._convert = cells, Conversion(to_unit)

    @property
    def block_starts(self) -> Integers:
        """The first row of each block that is cheap to read, and then the number of rows."""
        return np.append(
            np.arange(0, self.shape[0], 1 + BLOCK_CELLS // self.shape[1]), self.shape[0]
        )

    @property
    def region_rows(self) -> int:
        """How many rows a task should search among."""
        return 1 + REGION_CELLS // self.shape[1]

    @property
    def scale(self) -> float:
        """The factor by which the coordinates are multiplied."""
        return self._convert.scale

    def survey(self, workers: Workers) -> tuple[Marks, ...]:
        """Check every cell, note the range of the values, and return the marks of the blocks."""
        marks, lows, highs = zip(*self._survey_blocks(workers), strict=True)
        self._convert = replace(self._convert, scale=safe_scale(min(lows), max(highs)))
        self._range = min(lows) * self.scale, max(highs) * self.scale
        return marks

    def min(self) -> float:
        """The least value."""
        return self._range[0]

    def max(self) -> float:
        """The greatest value."""
        return self._range[1]

    def take(self, wanted: Integers, axis: int = 0) -> Rows:
        """These rows, converted."""
        return self._convert(np.asarray(self._cells[wanted]))

    def each(
        self, task: Callable[..., Any], jobs: Sequence[Job], workers: Workers, stage: str
    ) -> Iterator[Any]:
        """For each job, in order: task(rows, *arguments, workers)."""
        return run_locally(self.take, task, jobs, workers, stage)

    def _survey_blocks(self, workers: Workers) -> Sequence[tuple[Marks, float, float]]:
        return workers.map(
            lambda ends: self._convert.survey(self._cells[ends[0] : ends[1]], ends[0]),
            list(pairwise(self.block_starts.tolist())),
            "reading",
        )


def open_large(X: Any, to_unit: bool, workers: Workers) -> tuple[LargeRows, tuple[Marks, ...]]:
    """Check a large array, and return it with its marks."""
    if is_dask(X):
        from knncut.points.dask_rows import DaskRows

        rows: LargeRows = DaskRows(X, to_unit)
    else:
        rows = LargeRows(X, to_unit)
    check_shape(rows.shape, X)
    return rows, rows.survey(workers)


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
