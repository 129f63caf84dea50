"""A density on part of a box."""

from typing import Any

import numpy as np

from knncut.datasets.distribution import Distribution, Field, along, directions
from knncut.runtime.arrays import Flags, Floats


class Region(Distribution):
    """Your own density and domain, within a box.

    Parameters
    ----------
    bounds : array of shape (dim, 2)
        The lowest and highest value of each coordinate.
    density : function from points of shape (n, dim) to n numbers, optional
        Any multiple of the density; it is normalised numerically. Uniform by default.
    inside : function from points of shape (n, dim) to n booleans, optional
        The domain; by default, the whole box.
    periodic : bool
        Join the box's opposite faces, which makes it a flat torus.

    Examples
    --------
    >>> from knncut.datasets import Region
    >>> disc = Region([[-1, 1], [-1, 1]], inside=lambda X: (X**2).sum(axis=1) < 1)
    >>> disc.density([[0, 0], [1, 1]]).round(3)
    array([0.318, 0.   ])
    """

    def __init__(
        self,
        bounds: Any,
        density: Field | None = None,
        inside: Field | None = None,
        *,
        periodic: bool = False,
    ) -> None:
        super().__init__(density, inside)
        box = np.array(bounds, dtype=np.float64)
        is_box = box.ndim == 2 and box.shape[1] == 2 and len(box) > 0 and np.isfinite(box).all()
        if not is_box or (box[:, 0] >= box[:, 1]).any():
            raise ValueError(
                f"bounds must hold a finite (low, high) pair for each coordinate; got {bounds!r}."
            )
        self.low, self.high = box.T
        self.sides = self.high - self.low
        self.dim = self.n_columns = self.draws_per_point = len(box)
        self.period = self.sides if periodic else None
        self.space_volume = float(self.sides.prod())

    def check_points(self, X: Any) -> Floats:
        points = super().check_points(X)
        return points if self.period is None else self._wrap(points)

    def contains(self, X: Any) -> Flags:
        points = self.check_points(X)
        inside = super().contains(points)
        for column, low, high in zip(points.T, self.low, self.high, strict=True):
            inside &= (low <= column) & (column <= high)
        return inside

    def place(self, draws: Floats) -> Floats:
        # Points are stored column by column, or NumPy would loop over a few coordinates at a time.
        return self.low + self.sides * np.asfortranarray(draws)

    def walk(self, draws: Floats, progress: Floats) -> tuple[Floats, Floats]:
        start, heading = self.place(draws[:, : self.dim]), directions(draws[:, self.dim :])
        if self.period is None:
            # The path is the box's whole chord through the start.
            to_faces = np.array([self.low - start, self.high - start]) / heading
            first, last = to_faces.min(axis=0).max(axis=1), to_faces.max(axis=0).min(axis=1)
            start, lengths = start + first[:, None] * heading, last - first
        else:
            lengths = np.full(len(draws), self.sides.max())
        points = along(heading, progress * lengths[:, None])
        points += start[:, None]
        return (points if self.period is None else self._wrap(points)), lengths

    def _wrap(self, points: Floats) -> Floats:
        return points - self.sides * np.floor((points - self.low) / self.sides)
