"""Single-precision stand-ins for wide rows, which BLAS multiplies twice as fast."""

from typing import Any

import numpy as np

from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Array

_CENTER_SAMPLE = 255


class Sketcher:
    """Centres and scales rows so that single precision holds their differences well."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        sample = cloud.take(slice(None, None, 1 + cloud.n_points // _CENTER_SAMPLE))
        self._center = np.sort(sample, axis=0)[len(sample) // 2]
        spread = float(cloud.rows.max()) - float(cloud.rows.min())
        self.scale = 2.0 ** -np.clip(np.frexp(spread)[1], -120, 120).item()

    def __call__(self, ranks: Any) -> Array:
        """The sketches of the points with these ranks."""
        rows = self._cloud.take(ranks)
        rows *= self.scale
        rows -= self._center * self.scale
        return rows.astype(np.float32, copy=False)
