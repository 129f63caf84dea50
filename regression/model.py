"""A fitted model: all that prediction needs, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regression.link import Link
from regression.scaling import CubeMap
from regression.threads import blocks, own_threads, spread

_ROWS_PER_TASK = 1 << 13


@dataclass(frozen=True)
class Member:
    """One way from features to the unit cube, then to scores, then to probabilities."""

    basis: str
    to_cube: CubeMap
    smoother: Callable[[np.ndarray], np.ndarray]  # from (m, n) to (n_fitted_classes, n)
    link: Link
    share: float


@dataclass(frozen=True)
class Model:
    """A weighted mean of one or two members, on the columns that vary."""

    columns: np.ndarray
    members: list[Member]

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """Map points of shape (n, n_features) to shape (n, n_classes)."""
        if len(points) <= _ROWS_PER_TASK:
            return self._mean(points).T
        with own_threads():
            parts = [points[block] for block in blocks(len(points), _ROWS_PER_TASK)]
            return np.concatenate(list(spread(self._mean, parts)), axis=1).T

    def _mean(self, points: np.ndarray) -> np.ndarray:
        points = points[:, self.columns]
        terms = [one.share * one.link(one.smoother(one.to_cube(points))) for one in self.members]
        return np.sum(terms, axis=0)
