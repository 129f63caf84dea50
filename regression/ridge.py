"""Penalised least squares in a basis, tuned by exact leave-one-out."""

from dataclasses import dataclass

import numpy as np

from regression.bases import Basis
from regression.rows import blocks
from regression.scores import HeldOut, fitted_classes

_VALUES_PER_BLOCK = 1 << 22
_MAX_HELD_OUT_COUNTS = 200_000
_MIN_HELD_OUT_POINTS = 2000
_RELATIVE_RIDGES = np.logspace(1, -10, 34)
_MAX_HELD_OUT_SHARE = 0.02


@dataclass(frozen=True)
class BasisSmoother:
    """An intercept plus a combination of basis functions."""

    basis: Basis
    coefficients: np.ndarray  # (n_fitted_classes, basis.size)
    intercept: np.ndarray  # (n_fitted_classes, 1)

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        parts = blocks(coordinates.shape[1], _VALUES_PER_BLOCK // self.basis.size)
        scores = [self.coefficients @ self.basis(coordinates[:, part]) for part in parts]
        return self.intercept + np.concatenate(scores, axis=1)


class RidgeFit:
    """One eigendecomposition, which serves every class and every strength of the penalty.

    `coordinates` has shape (m, n) and `counts` (n_classes, n), for distinct, shuffled points.
    """

    def __init__(self, basis: Basis, coordinates: np.ndarray, counts: np.ndarray) -> None:
        self._basis, self.name = basis, basis.name
        self._prior = fitted_classes(counts).sum(axis=1, keepdims=True) / counts.sum()
        self._decompose(coordinates, counts / counts.sum())
        ridges = _RELATIVE_RIDGES * (self._spectrum[-1] or 1.0)
        trials = self._leave_one_out(coordinates, counts, ridges)
        best = int(np.argmin([trial.loss() for trial in trials]))
        self._ridge, self.held_out = ridges[best], trials[best]
        self.degrees_of_freedom = float((self._spectrum / (self._spectrum + self._ridge)).sum())

    def smoother(self) -> BasisSmoother:
        """Return the fit at the chosen penalty."""
        coefficients = self._moments / (self._spectrum + self._ridge) @ self._to_eigenbasis
        return BasisSmoother(self._basis, coefficients, self._prior - coefficients @ self._mean)

    def _decompose(self, coordinates: np.ndarray, shares: np.ndarray) -> None:
        size = self._basis.size
        weights = shares.sum(axis=0)
        excess = fitted_classes(shares) - self._prior * weights
        gram, moments = np.zeros((size, size)), np.zeros((len(excess), size))
        # Shifting by a rough mean first keeps the centring below from cancelling digits.
        shift = self._basis(coordinates[:, :256]).mean(axis=1, keepdims=True)
        mean = np.zeros((size, 1))
        for block in blocks(len(weights), _VALUES_PER_BLOCK // size):
            values = self._basis(coordinates[:, block])
            values -= shift
            mean += values @ weights[block, None]
            moments += excess[:, block] @ values.T
            values *= np.sqrt(weights[block])
            gram += values @ values.T
        gram -= mean @ mean.T
        whitening = self._basis.whitening()
        spectrum, vectors = np.linalg.eigh(whitening @ gram @ whitening.T)
        self._spectrum = np.maximum(spectrum, 0)
        self._to_eigenbasis = vectors.T @ whitening
        self._moments = moments @ self._to_eigenbasis.T
        self._mean = mean + shift

    def _leave_one_out(
        self, coordinates: np.ndarray, counts: np.ndarray, ridges: np.ndarray
    ) -> list[HeldOut]:
        """Score each class seen at each point, with that observation taken out of the fit."""
        total = counts.sum()
        counts = counts[:, : max(_MAX_HELD_OUT_COUNTS // len(counts), _MIN_HELD_OUT_POINTS)]
        n_points = counts.shape[1]
        gains = 1 / (self._spectrum + ridges[:, None])
        coefficients = gains[:, None, :] * self._moments
        fitted = np.empty((len(ridges), len(self._prior), n_points))
        leverage = np.empty((len(ridges), n_points))
        for block in blocks(n_points, _VALUES_PER_BLOCK // self._basis.size):
            values = self._to_eigenbasis @ (self._basis(coordinates[:, block]) - self._mean)
            fitted[:, :, block] = self._prior + np.tensordot(coefficients, values, 1)
            leverage[:, block] = (1 + gains @ np.square(values, out=values)) / total

        point, label = np.nonzero(counts.T)
        weights = counts[label, point]
        # Copies that all agree may be one observation repeated, so they leave together, unless
        # they are so many that new rows will land there too. Copies that disagree are independent.
        unanimous = np.count_nonzero(counts, axis=0)[point] == 1
        removed = np.minimum(weights, np.where(unanimous, max(1, _MAX_HELD_OUT_SHARE * total), 1))
        indicator = np.arange(len(counts))[:, None] == label
        targets, held_out_counts = fitted_classes(indicator), indicator * weights
        n_observations = float((weights / removed).sum())
        trials = []
        for scores, unit_leverage in zip(fitted, leverage, strict=True):
            kept = np.maximum(1 - removed * unit_leverage[point], 1e-12)
            left_out = targets + (scores[:, point] - targets) / kept
            trials.append(HeldOut(left_out, held_out_counts, n_observations))
        return trials
