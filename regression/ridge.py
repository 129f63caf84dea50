"""Penalised least squares in a basis, tuned by exact leave-one-out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regression.bases import Basis
from regression.rows import Rows, Source, blocks
from regression.sample import Sample
from regression.scaling import CubeMap
from regression.scores import HeldOut, fitted_classes

_VALUES_PER_BLOCK = 1 << 21
_RELATIVE_RIDGES = np.logspace(1, -10, 34)
_CLOSE_LOSS_RATIO = 1.01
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


@dataclass(frozen=True)
class _Sums:
    """All that least squares needs of the rows. Those of chunks add up."""

    weights: np.ndarray  # (n_classes,)
    values: np.ndarray  # (n_classes, size)
    products: np.ndarray  # (size, size)

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.weights + other.weights, self.values + other.values, self.products + other.products
        )


@dataclass(frozen=True)
class _Features:
    """A basis on the points, less a rough mean, so that centring cancels few digits."""

    to_cube: CubeMap
    basis: Basis
    shift: np.ndarray  # (size, 1)

    def in_blocks(self, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for block in blocks(len(points), _VALUES_PER_BLOCK // self.basis.size):
            values = self.basis(self.to_cube(points[block]))
            values -= self.shift
            yield block, values

    def sums(self, points: np.ndarray, counts: np.ndarray) -> _Sums:
        size = self.basis.size
        by_class, products = np.zeros((len(counts), size)), np.zeros((size, size))
        roots = np.sqrt(counts.sum(axis=0))
        for block, values in self.in_blocks(points):
            by_class += counts[:, block] @ values.T
            if (roots[block] != 1).any():
                values *= roots[block]
            products += values @ values.T
        return _Sums(counts.sum(axis=1), by_class, products)

    def sums_of_rows(self, rows: Rows) -> _Sums:
        return self.sums(*rows.distinct())


class _Trial(NamedTuple):
    ridge: float
    held_out: HeldOut
    loss: float
    correction: float  # the training error on all rows less that on the sample, up to a constant


class RidgeFit:
    """One eigendecomposition, which serves every class and every strength of the penalty.

    It fits all of `source`, or without one just `sample`. Only the sample's points are left out.
    """

    def __init__(
        self, to_cube: CubeMap, basis: Basis, sample: Sample, source: Source | None = None
    ) -> None:
        self.name, self.size = basis.name, basis.size
        shift = basis(to_cube(sample.points[:256])).mean(axis=1, keepdims=True)
        self._features = _Features(to_cube, basis, shift)
        beyond_sample = source is not None and not sample.is_complete
        if source is not None and beyond_sample:
            self._decompose(source.reduce(self._features.sums_of_rows, _Sums.__add__))
        else:
            self._decompose(self._features.sums(sample.points, sample.inflated_counts))
        self._ridge, self.held_out = _choose(self._leave_one_out(sample, beyond_sample))
        self.degrees_of_freedom = float((self._spectrum / (self._spectrum + self._ridge)).sum())

    def smoother(self) -> BasisSmoother:
        """Return the fit at the chosen penalty."""
        coefficients = self._moments / (self._spectrum + self._ridge) @ self._to_eigenbasis
        intercept = self._prior - coefficients @ (self._mean + self._features.shift)
        return BasisSmoother(self._features.basis, coefficients, intercept)

    def _decompose(self, sums: _Sums) -> None:
        self._total = sums.weights.sum()
        self._prior = fitted_classes(sums.weights)[:, None] / self._total
        self._mean = sums.values.sum(axis=0)[:, None] / self._total
        covariance = sums.products / self._total - self._mean @ self._mean.T
        moments = fitted_classes(sums.values) / self._total - self._prior @ self._mean.T
        whitening = self._features.basis.whitening()
        spectrum, vectors = np.linalg.eigh(whitening @ covariance @ whitening.T)
        self._spectrum = np.maximum(spectrum, 0)
        self._to_eigenbasis = vectors.T @ whitening
        self._moments = moments @ self._to_eigenbasis.T

    def _leave_one_out(self, sample: Sample, beyond_sample: bool) -> Iterator[_Trial]:
        """For each penalty, score each class seen at each point, with that observation left out."""
        point, label = np.nonzero(sample.counts.T)
        copies, inflation = sample.counts[label, point], sample.inflation[label]
        # Copies that all agree may be one observation repeated, so they leave together, unless
        # they are so many that new rows will land there too. Copies that disagree are independent.
        unanimous = np.count_nonzero(sample.counts, axis=0)[point] == 1
        many = max(1, _MAX_HELD_OUT_SHARE * self._total)
        removed = np.minimum(copies, np.where(unanimous, many, 1))
        n_observations = float((copies / removed).sum())
        removed_share = removed * (1 if beyond_sample else inflation) / self._total
        indicator = np.arange(len(sample.counts))[:, None] == label
        targets, counts = fitted_classes(indicator), indicator * (copies * inflation)

        for ridge, scores, leverage in self._fits(sample.points):
            residuals = scores.take(point, axis=1) - targets
            kept = np.maximum(1 - removed_share * leverage[point], 1e-12)
            held_out = HeldOut(targets + residuals / kept, counts, n_observations)
            correction = 0.0
            if beyond_sample:
                on_sample = np.average((residuals**2).sum(axis=0), weights=copies * inflation)
                explained = (self._spectrum + 2 * ridge) / (self._spectrum + ridge) ** 2
                correction = -(self._moments**2 @ explained).sum() - on_sample
            yield _Trial(ridge, held_out, held_out.loss(), correction)

    def _fits(self, points: np.ndarray) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        """Yield each penalty, with its scores and its leverages for each unit of weight."""
        ridges = _RELATIVE_RIDGES * (self._spectrum[-1] or 1.0)
        gains = 1 / (self._spectrum + ridges[:, None])
        # Single precision is twice as fast, and these values only choose the penalty and the link.
        rotation = self._to_eigenbasis.astype(np.float32)
        values = np.empty((self.size, len(points)), np.float32)
        for block, raw in self._features.in_blocks(points):
            raw -= self._mean
            values[:, block] = rotation @ raw.astype(np.float32)
        leverages = 1 + gains.astype(np.float32) @ np.square(values)
        for part in blocks(len(ridges), _VALUES_PER_BLOCK // (len(points) * len(self._prior))):
            coefficients = (gains[part, None] * self._moments).astype(np.float32)
            scores = self._prior + np.tensordot(coefficients, values, 1)
            yield from zip(ridges[part], scores, leverages[part], strict=True)


def _choose(trials: Iterator[_Trial]) -> tuple[float, HeldOut]:
    """Among the penalties that the sample cannot tell apart, let all the rows decide.

    The correction cancels the sample's noise. It is unclipped, so it must not decide alone.
    """
    close: list[_Trial] = []
    for trial in trials:
        least = min(one.loss for one in [*close, trial])
        close = [one for one in [*close, trial] if one.loss <= _CLOSE_LOSS_RATIO * least]
    best = min(close, key=lambda one: one.loss + one.correction)
    return best.ridge, best.held_out
