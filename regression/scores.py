"""One-against-rest scores: what the solvers fit, and how their held-out values are judged."""

from dataclasses import dataclass

import numpy as np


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

    def relative_mistakes(self) -> float:
        """Return the weight that is misclassified, over that outside the largest class."""
        hits = np.take_along_axis(self.counts, all_classes(self.scores).argmax(axis=0)[None], 0)
        total = self.counts.sum()
        return float((total - hits.sum()) / (total - self.counts.sum(axis=1).max() or 1.0))


def best_share(first: HeldOut, second: HeldOut) -> float:
    """Return the first's share in the best blend of two fits that held out the same points."""
    start = second.scores.clip(0, 1)
    gap, weights = first.scores.clip(0, 1) - start, first.counts.sum(axis=0)
    gain = np.vdot(gap, fitted_classes(first.counts) - weights * start)
    return float(np.clip(gain / (np.vdot(gap, weights * gap) or 1.0), 0, 1))
