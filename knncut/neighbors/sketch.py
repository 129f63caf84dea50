"""Single-precision stand-ins for wide rows, which BLAS multiplies much faster."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from knncut.neighbors.centers import nearest_center
from knncut.points.table import Rows
from knncut.runtime.arrays import Array
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_CELLS_PER_TASK = 2**18
_CENTER_SAMPLE = 255
_STEP_SAMPLE = 2048
_STEP_TARGETS = 8192
# Axes that hold less than this share of the steps between neighbours rule out too few pairs.
_KEPT_SHARE = 0.9
_MAX_KEPT_COLUMNS = 0.4
_REDUCIBLE_COLUMNS = range(64, 2049)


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
    def fit(cls, sample: Array, rows: Rows) -> Self:
        """The frame for all the rows, centred on the medians of a sample of them."""
        sample = sample[:: 1 + len(sample) // _CENTER_SAMPLE]
        spread = float(rows.max()) - float(rows.min())
        scale = 2.0 ** -np.clip(np.frexp(spread)[1], -120, 120).item()
        return cls(np.sort(sample, axis=0)[len(sample) // 2], scale)

    def reduced(self, sample: Array, workers: Workers) -> Self:
        """The frame with a few axes, if near rows of a random sample differ mostly along few."""
        if len(self.center) not in _REDUCIBLE_COLUMNS or len(sample) < 2 * _STEP_SAMPLE:
            return self
        sketch, _ = self.sketch(sample[: _STEP_SAMPLE + _STEP_TARGETS], workers)
        starts, others = sketch[:_STEP_SAMPLE], sketch[_STEP_SAMPLE:]
        steps = starts - others[nearest_center(starts, others, workers)]
        with single_threaded_blas():
            energy, axes = np.linalg.eigh(steps.T @ steps)
        n_axes = 1 + np.sum(energy[::-1].cumsum() < _KEPT_SHARE * energy.sum())
        if n_axes > _MAX_KEPT_COLUMNS * len(self.center):
            return self
        return replace(self, axes=np.ascontiguousarray(axes[:, -n_axes:]))

    def sketch(self, rows: Array, workers: Workers) -> tuple[Array, Array]:
        """The rows in this frame, and their squared lengths before any axes were dropped."""
        n_axes = rows.shape[1] if self.axes is None else self.axes.shape[1]
        sketch = np.empty((len(rows), n_axes), dtype=np.float32)
        lengths = np.empty(len(rows), dtype=np.float32)

        def sketch_block(block: slice) -> None:
            moved = rows[block] - self.center
            moved *= self.scale
            moved = moved.astype(np.float32, copy=False)
            lengths[block] = np.einsum("ij,ij->i", moved, moved)
            sketch[block] = moved if self.axes is None else moved @ self.axes

        with single_threaded_blas():
            workers.map(sketch_block, blocks(len(rows), 1 + _CELLS_PER_TASK // rows.shape[1]))
        return sketch, lengths
