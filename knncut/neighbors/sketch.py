"""Single-precision stand-ins for wide rows, which BLAS multiplies twice as fast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knncut.points.table import Rows
from knncut.runtime.arrays import Array

_CENTER_SAMPLE = 255


@dataclass(frozen=True)
class Frame:
    """A centre and a scale in which single precision holds the rows' differences well."""

    center: Array
    scale: float

    @classmethod
    def fit(cls, sample: Array, rows: Rows) -> Self:
        """The frame for all the rows, centred on the medians of a sample of them."""
        sample = sample[:: 1 + len(sample) // _CENTER_SAMPLE]
        spread = float(rows.max()) - float(rows.min())
        scale = 2.0 ** -np.clip(np.frexp(spread)[1], -120, 120).item()
        return cls(np.sort(sample, axis=0)[len(sample) // 2], scale)

    def sketch(self, rows: Array) -> Array:
        """The rows in this frame."""
        moved = rows - self.center
        moved *= self.scale
        return moved.astype(np.float32, copy=False)
