"""A density on a sphere that is rotated into a space of more dimensions."""

import math
from typing import Any

import numpy as np

from knncut.datasets.distribution import Distribution, Field, along, directions
from knncut.runtime.arrays import Floats
from knncut.runtime.checks import check_count


class Sphere(Distribution):
    """The unit sphere of dimension `dim`, rotated so that it spreads over all `n_columns`.

    Parameters
    ----------
    dim : int
        The dimension of the surface: 2 for the ordinary sphere.
    n_columns : int, optional
        The dimension of the space around it; dim + 1 by default.
    density, inside : functions of points on the sphere, of shape (n, n_columns), optional
        As for `Region`.

    Examples
    --------
    >>> from knncut.datasets import Sphere
    >>> Sphere(2, n_columns=10).sample(100).shape
    (100, 10)
    """

    def __init__(
        self,
        dim: int = 2,
        n_columns: int | None = None,
        density: Field | None = None,
        inside: Field | None = None,
    ) -> None:
        super().__init__(density, inside)
        self.dim = check_count("dim", dim)
        self.draws_per_point = span = self.dim + 1
        self.n_columns = span if n_columns is None else check_count("n_columns", n_columns)
        if self.n_columns < span:
            raise ValueError(f"A sphere of dim={dim} needs n_columns of {span} or more.")
        self.space_volume = 2 * math.exp(span / 2 * math.log(math.pi) - math.lgamma(span / 2))
        self._axes = np.linalg.qr(np.random.default_rng(0).normal(size=(self.n_columns, span))).Q.T

    def height(self, X: Any) -> Floats:
        """Each point's coordinate along the axis through the poles, from -1 to 1."""
        return self.check_points(X) @ self._axes[0]

    def place(self, draws: Floats) -> Floats:
        return directions(draws) @ self._axes

    def walk(self, draws: Floats, progress: Floats) -> tuple[Floats, Floats]:
        start, heading = (self.place(half) for half in np.hsplit(draws, 2))
        heading -= (heading * start).sum(axis=1, keepdims=True) * start
        heading /= np.linalg.norm(heading, axis=1, keepdims=True)
        angles = 2 * np.pi * progress
        points = along(start, np.cos(angles)) + along(heading, np.sin(angles))
        return points, np.full(len(draws), 2 * np.pi)
