"""Rows that live in a Dask array. Tasks go to the rows, and only their results come back."""

import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed, delayed
from scipy import sparse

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
_UNSTABLE = (
    "This Dask array gives different rows each time that it is computed, as one can after a merge "
    "or a shuffle, and the search reads it many times. Pass X.persist(), or write X to disk first."
)


class DaskRows(LargeRows):
    """`LargeRows` whose work runs on the current Dask scheduler or client."""

    def __init__(self, cells: Any, conversion: Conversion) -> None:
        if cells.numblocks[1] > 1:
            cells = cells.rechunk({0: "auto", 1: -1})
        super().__init__(cells, conversion)
        self._chunks = cells.to_delayed().ravel().tolist()
        self._checksums: dict[int, int] = {}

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
        starts, survey = self.block_starts.tolist(), partial(_survey_chunk, self.conversion)
        filled = np.flatnonzero(self._cells.chunks[0]).tolist()
        tasks = [_deferred(survey, self._chunks[i], starts[i], starts[i + 1]) for i in filled]
        surveys, checksums = zip(*_compute(tasks), strict=True)
        self._checksums = dict(zip(filled, checksums, strict=True))
        return surveys

    def _run_wave(self, task: Callable[..., Any], jobs: Sequence[Job]) -> Sequence[Any]:
        """Read each chunk that the jobs need once, and send each job its piece of it."""
        starts = self.block_starts
        requests: list[dict[int, Integers]] = [{} for _ in self._chunks]
        orders = []
        for number, (wanted, _) in enumerate(jobs):
            orders.append(np.argsort(wanted).astype(np.int32))
            ascending = wanted[orders[-1]]
            ends = np.searchsorted(ascending, starts)
            for chunk in np.flatnonzero(np.diff(ends)).tolist():
                local = ascending[ends[chunk] : ends[chunk + 1]] - starts[chunk]
                requests[chunk][number] = local.astype(np.int32)

        pieces: list[list[Delayed]] = [[] for _ in jobs]
        for chunk, checksum in self._checksums.items():
            request = requests[chunk]
            cut_up = _deferred(partial(_cut_up, request, checksum), self._chunks[chunk])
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


def _checksum(cells: Array) -> int:
    # An array of objects holds their addresses, which differ from one read to the next.
    return zlib.crc32(np.ascontiguousarray(cells, float if cells.dtype.hasobject else None).data)


def _dense(chunk: Any) -> Array:
    return chunk.toarray() if sparse.issparse(chunk) else np.asanyarray(chunk)


def _survey_chunk(conversion: Conversion, chunk: Any, start: int, stop: int) -> tuple[Any, int]:
    if len(cells := _dense(chunk)) != stop - start:
        raise ValueError(_UNSTABLE)
    return survey_block(conversion, cells, start), _checksum(cells)


def _cut_up(request: dict[int, Integers], checksum: int, chunk: Any) -> dict[int, Array]:
    if _checksum(cells := np.asarray(_dense(chunk))) != checksum:
        raise ValueError(_UNSTABLE)
    return {number: cells[rows] for number, rows in request.items()}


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
