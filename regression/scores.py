"""One-against-rest scores: what the solvers fit, and how their held-out values are judged."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Smoother(Protocol):
    """A fitted function on the unit cube."""

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        """Map coordinates of shape (m, n) to scores of shape (n_fitted_classes, n)."""


def fitted_classes(per_class: np.ndarray) -> np.ndarray:
    """Keep the classes (axis 0) that need a solve: of two, the second determines the first."""
    return per_class[1:] if len(per_class) == 2 else per_class


def all_classes(scores: np.ndarray) -> np.ndarray:
    """Undo `fitted_classes` for scores, which sum to 1 over the classes."""
    return np.concatenate([1 - scores, scores]) if len(scores) == 1 else scores


@dataclass(frozen=True)
class HeldOut:
    """Scores at points whose labels the fit did not see."""

    scores: np.ndarray  # (n_fitted_classes, n_points)
    counts: np.ndarray  # (n_classes, n_points)
    n_observations: float  # how many independent labels the counts stand for

    def loss(self) -> float:
        """Return the mean squared error of the clipped scores."""
        clipped = np.clip(self.scores, 0, 1)
        weights = self.counts.sum(axis=0)
        hits = fitted_classes(self.counts)
        errors = hits * (1 - clipped) ** 2 + (weights - hits) * clipped**2
        return float(errors.sum() / weights.sum())
