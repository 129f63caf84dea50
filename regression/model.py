"""A fitted model: all that prediction needs, and nothing else."""

from dataclasses import dataclass

import numpy as np

from regression.link import Clip, Sigmoid
from regression.rows import blocks
from regression.scaling import CubeMap
from regression.scores import Smoother


@dataclass(frozen=True)
class Member:
    """One way from features to the unit cube, then to scores, then to probabilities."""

    basis: str
    to_cube: CubeMap
    smoother: Smoother
    link: Clip | Sigmoid
    share: float


@dataclass(frozen=True)
class Model:
    """A weighted mean of one or two members, on the columns that vary."""

    columns: np.ndarray
    members: list[Member]

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """Map points of shape (n, n_features) to shape (n, n_classes)."""
        parts = [self._mean(points[block, self.columns]) for block in blocks(len(points), 1 << 14)]
        return np.concatenate(parts, axis=1).T

    def _mean(self, points: np.ndarray) -> np.ndarray:
        terms = [one.share * one.link(one.smoother(one.to_cube(points))) for one in self.members]
        return np.sum(terms, axis=0)
