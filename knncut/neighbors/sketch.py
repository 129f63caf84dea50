"""Single-precision stand-ins for wide rows, which BLAS multiplies much faster."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from knncut.neighbors.centers import nearest_center
from knncut.points.table import Rows, read_only
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_CELLS_PER_TASK = 2**18
_CENTER_SAMPLE = 255
_STEP_SAMPLE = 2048
_STEP_TARGETS = 4096
# Axes that hold less than this share of the steps between neighbours rule out too few pairs.
_KEPT_SHARE = 0.9
_MAX_KEPT_COLUMNS = 0.4
_REDUCIBLE_COLUMNS = range(64, 2049)


class Sketched(NamedTuple):
    """Points whose exact coordinates are rows[row], as an array or the arrays of a CSR matrix.

    For points i and j, (floor[i] + floor[j] - sketch[i] · sketch[j]) * unit is at most half their
    squared distance, whatever the rounding of the product.
    """

    rows: Any
    row: Integers
    sketch: Rows
    floor: Array
    unit: float

    def take(self, points: Integers) -> "Sketched":
        """Some of the points. The exact coordinates are shared."""
        if np.array_equal(points, np.arange(len(self.row))):
            return self
        sketch = self.sketch.take(points, axis=0)
        return self._replace(row=self.row[points], sketch=sketch, floor=self.floor[points])


@dataclass(frozen=True)
class Frame:
    """A centre and a scale in which single precision holds the rows' differences well.

    With orthonormal `axes`, a sketch keeps only its parts along them. That can only shorten a
    distance, so sketches still bound the true distances from below.
    """

    center: Array
    scale: float
    axes: Array | None = None

    @classmethod
    def fit(cls, sample: Array, extent: float) -> Self:
        """The frame for all the rows, centred on the medians of a sample of them."""
        sample = sample[:: 1 + len(sample) // _CENTER_SAMPLE]
        scale = 2.0 ** -np.clip(np.frexp(extent)[1], -120, 120).item()
        return cls(np.sort(sample, axis=0)[len(sample) // 2], scale)

    def reduced(self, sample: Array, workers: Workers) -> Self:
        """The frame with a few axes, if near rows of a random sample differ mostly along few."""
        if len(self.center) not in _REDUCIBLE_COLUMNS or len(sample) < 2 * _STEP_SAMPLE:
            return self
        sketch = self.sketch(sample[: _STEP_SAMPLE + _STEP_TARGETS], workers).sketch
        starts, others = sketch[:_STEP_SAMPLE], sketch[_STEP_SAMPLE:]
        steps = starts - others[nearest_center(starts, others, workers)]
        with single_threaded_blas():
            energy, axes = np.linalg.eigh(steps.T @ steps)
        n_axes = 1 + np.sum(energy[::-1].cumsum() < _KEPT_SHARE * energy.sum())
        if n_axes > _MAX_KEPT_COLUMNS * len(self.center):
            return self
        return replace(self, axes=np.ascontiguousarray(axes[:, -n_axes:]))

    def sketch(self, rows: Array, workers: Workers, row: Integers | None = None) -> Sketched:
        """The rows, or those listed, in this frame."""
        row = np.arange(len(rows)) if row is None else row.astype(np.int64)
        n_axes = rows.shape[1] if self.axes is None else self.axes.shape[1]
        sketch = np.empty((len(row), n_axes), dtype=np.float32)
        floor = np.empty(len(row), dtype=np.float32)
        precision = np.result_type(rows, self.center)

        def sketch_block(block: slice) -> None:
            moved = rows.take(row[block], axis=0).astype(precision, copy=False)
            moved -= self.center
            moved *= self.scale
            moved = moved.astype(np.float32, copy=False)
            lengths = np.einsum("ij,ij->i", moved, moved)
            sketch[block] = kept = moved if self.axes is None else moved @ self.axes
            floor[block] = _floor(np.einsum("ij,ij->i", kept, kept), lengths, rows.shape[1])

        with single_threaded_blas():
            workers.map(sketch_block, blocks(len(row), 1 + _CELLS_PER_TASK // rows.shape[1]))
        return Sketched(read_only(rows), row, sketch, floor, self.scale**-2)


def sketch_rows(rows: Rows, frame: Frame | None, workers: Workers) -> Sketched:
    """Dense rows in their frame. Sparse rows have none, and are their own sketch."""
    if frame is not None:
        return frame.sketch(rows, workers)
    norms = (rows * rows).sum(axis=1)
    exact = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data
    return Sketched(exact, np.arange(len(norms)), rows, _floor(norms, norms, rows.shape[1]), 1.0)


def _floor(norms: Array, full_norms: Array, n_columns: int) -> Array:
    """Half the squared norms, less the worst that rounding and underflow can do to a product."""
    precision = np.finfo(norms.dtype)
    return norms / 2 - (n_columns + 16) * (precision.eps * full_norms + precision.tiny)
