"""Rows that live in a Dask array. Tasks go to the rows, and only their results come back."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed, delayed

from knncut.points.distinct import Marks
from knncut.points.large import Job, LargeRows, convert_block, survey_block
from knncut.points.metrics import Conversion
from knncut.points.table import Rows
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.resources import free_memory
from knncut.runtime.workers import Workers

_MIN_REGIONS = 16
# A wave reads the array once. Its rows are a small share of it, so no process holds them all.
_MIN_WAVES = 3


class DaskRows(LargeRows):
    """`LargeRows` whose work runs on the current Dask scheduler or client."""

    def __init__(self, cells: Any, conversion: Conversion) -> None:
        if np.isnan(cells.shape[0]):
            cells = cells.copy().compute_chunk_sizes()
        if cells.numblocks[1] > 1:
            cells = cells.rechunk({0: "auto", 1: -1})
        super().__init__(cells, conversion)
        self._chunks = cells.to_delayed().ravel().tolist()

    @property
    def block_starts(self) -> Integers:
        return np.cumsum([0, *self._cells.chunks[0]])

    @property
    def region_rows(self) -> int:
        return min(super().region_rows, 1 + self.shape[0] // _MIN_REGIONS)

    def take(self, wanted: Integers, axis: int = 0) -> Rows:
        return self._run_wave(_keep_rows, [(wanted, ())])[0]

    def each(
        self, task: Callable[..., Any], jobs: Sequence[Job], workers: Workers, stage: str
    ) -> Iterator[Any]:
        # The local schedulers hold a whole wave in this process.
        affordable = free_memory() // (4 * self.shape[1] * self._cells.itemsize)
        wave_rows = max(1, min(self.shape[0] // _MIN_WAVES, affordable))
        wave_of_job = np.cumsum([0, *(len(wanted) for wanted, _ in jobs)])[:-1] // wave_rows
        waves = [np.flatnonzero(wave_of_job == wave) for wave in np.unique(wave_of_job)]
        for wave in workers.track(waves, len(waves), stage):
            yield from self._run_wave(task, [jobs[index] for index in wave.tolist()])

    def _survey_blocks(self, workers: Workers) -> Sequence[tuple[Marks, float]]:
        chunks = zip(self._chunks, self.block_starts.tolist(), self._cells.chunks[0], strict=False)
        survey = partial(survey_block, self.conversion)
        return _compute([_deferred(survey, chunk, start) for chunk, start, size in chunks if size])

    def _run_wave(self, task: Callable[..., Any], jobs: Sequence[Job]) -> Sequence[Any]:
        """Read each chunk that the jobs need once, and send each job its piece of it."""
        starts = self.block_starts
        requests: list[dict[int, Integers]] = [{} for _ in self._chunks]
        orders = []
        for number, (wanted, _) in enumerate(jobs):
            orders.append(np.argsort(wanted).astype(np.int32))
            ascending = wanted[orders[-1]]
            ends = np.searchsorted(ascending, starts)
            for chunk in np.flatnonzero(np.diff(ends)):
                local = ascending[ends[chunk] : ends[chunk + 1]] - starts[chunk]
                requests[chunk][number] = local.astype(np.int32)

        pieces: list[list[Delayed]] = [[] for _ in jobs]
        for chunk, request in zip(self._chunks, requests, strict=True):
            cut_up = _deferred(partial(_cut_up, request), chunk)
            for number in request:
                pieces[number].append(cut_up[number])
        return _compute(
            [
                _deferred(partial(_run_job, task, self.conversion, order, job[1]), *own)
                for job, order, own in zip(jobs, orders, pieces, strict=True)
            ]
        )


def _deferred(function: Callable[..., Any], *inputs: Any) -> Any:
    """Bulky arguments belong in a partial function, where Dask neither hashes nor searches them."""
    return delayed(function, pure=False)(*inputs)


def _compute(tasks: list[Delayed]) -> Sequence[Any]:
    with warnings.catch_warnings():
        # The graph is large because it holds the row numbers that each task needs.
        warnings.filterwarnings("ignore", "Sending large graph")
        return dask.compute(*tasks)


def _cut_up(request: dict[int, Integers], chunk: Array) -> dict[int, Array]:
    return {number: np.asarray(chunk)[rows] for number, rows in request.items()}


def _run_job(
    task: Callable[..., Any],
    conversion: Conversion,
    order: Integers,
    arguments: tuple[Any, ...],
    *pieces: Array,
) -> Any:
    cells = np.empty((len(order), pieces[0].shape[1]), dtype=pieces[0].dtype)
    ends = np.cumsum([len(piece) for piece in pieces])
    for piece, end in zip(pieces, ends, strict=True):
        cells[order[end - len(piece) : end]] = piece
    with Workers() as workers:
        return task(convert_block(conversion, cells), *arguments, workers)


def _keep_rows(rows: Rows, workers: Workers) -> Rows:
    return rows
