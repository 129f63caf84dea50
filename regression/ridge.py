"""Penalised least squares in a basis, tuned by exact leave-one-out.

Functions are evaluated in single precision, and their sums are taken in double.
"""

import operator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from regression.bases import Basis
from regression.rows import Rows, Source
from regression.sample import Sample
from regression.scaling import CubeMap
from regression.scores import HeldOut, fitted_classes
from regression.threads import blas_threads, blocks, spread

_VALUES_PER_BLOCK = 1 << 19
_MIN_BLOCK_ROWS = 1024  # a block's products are a matrix of size², however few its rows
_THREADED_SIZE = 800
_RELATIVE_RIDGES = np.logspace(1, -9, 26)
# Added to each variance. It is well above single precision's, so no fit uses rounding errors.
_ROUNDING = 1e-12
_CLOSE_LOSS_RATIO = 1.01
MAX_HELD_OUT_SHARE = 0.02


@dataclass(frozen=True)
class BasisSmoother:
    """An intercept plus a combination of basis functions."""

    basis: Basis
    coefficients: np.ndarray  # (n_fitted_classes, basis.size)
    intercept: np.ndarray  # (n_fitted_classes, 1)

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        parts = blocks(coordinates.shape[1], _VALUES_PER_BLOCK // 2 // self.basis.size)
        scores = [self.coefficients @ self.basis(coordinates[:, part]) for part in parts]
        return self.intercept + np.concatenate(scores, axis=1)


def _blocks(n_rows: int, basis: Basis) -> list[slice]:
    return blocks(n_rows, max(_MIN_BLOCK_ROWS, _VALUES_PER_BLOCK // basis.size))


def _sums(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return all that least squares needs of some points. Those of blocks and chunks add up.

    It is the weighted sum of each function and each class's indicator, against each function
    and 1, in shape (size + n_classes, size + 1).
    """
    extended = np.empty((len(values) + 1, values.shape[1]))
    extended[:-1], extended[-1] = values, 1
    by_class, weights = counts @ extended.T, counts.sum(axis=0)
    if (weights != 1).any():
        extended *= np.sqrt(weights)
    products = extended @ extended.T
    return np.vstack([products[:-1], by_class])


def _sums_of_rows(to_cube: CubeMap, basis: Basis, rows: Rows) -> np.ndarray:
    points, counts = rows.distinct()

    def of_block(block: slice) -> np.ndarray:
        return _sums(basis(to_cube(points[block]), np.float32), counts[:, block])

    return reduce(operator.iadd, spread(of_block, _blocks(len(points), basis)))


class RidgeFit:
    """One eigendecomposition, which serves every class and every strength of the penalty.

    It fits all of `source`, or without one just `sample`, whose points `to_cube` maps to
    `coordinates`. Only the sample's points are left out.
    """

    def __init__(
        self,
        to_cube: CubeMap,
        basis: Basis,
        sample: Sample,
        coordinates: np.ndarray,
        source: Source | None = None,
    ) -> None:
        self.to_cube, self.basis, self.name = to_cube, basis, basis.name
        parts, counts = _blocks(len(sample), basis), sample.inflated_counts
        values = list(spread(lambda part: basis(coordinates[:, part], np.float32), parts))
        beyond_sample = source is not None and not sample.is_complete
        if source is not None and beyond_sample:
            self._decompose(source.reduce(partial(_sums_of_rows, to_cube, basis), operator.add))
        else:
            sums = spread(lambda i: _sums(values[i], counts[:, parts[i]]), range(len(parts)))
            self._decompose(reduce(operator.iadd, sums))
        mean, rotation = self._mean.astype(np.float32), self._to_eigenbasis.astype(np.float32)
        rotated = np.hstack(list(spread(lambda raw: rotation @ (raw - mean), values)))
        self._choose_ridge(rotated, sample, beyond_sample)
        variances = self._spectrum - _ROUNDING * (self._to_eigenbasis**2).sum(axis=1)
        self.degrees_of_freedom = float((variances / (self._spectrum + self._ridge)).sum())

    def smoother(self) -> BasisSmoother:
        """Return the fit at the chosen penalty."""
        coefficients = self._moments / (self._spectrum + self._ridge) @ self._to_eigenbasis
        return BasisSmoother(self.basis, coefficients, self._prior - coefficients @ self._mean)

    def _decompose(self, sums: np.ndarray) -> None:
        size = self.basis.size
        self._total = sums[size:, -1].sum()
        products, by_class = sums[:size] / self._total, fitted_classes(sums[size:]) / self._total
        self._mean, self._prior = products[:, -1:], by_class[:, -1:]
        covariance = products[:, :-1] - self._mean * self._mean.T + _ROUNDING * np.eye(size)
        with blas_threads() if size > _THREADED_SIZE else nullcontext():
            whitening = self.basis.whitening()
            spectrum, vectors = np.linalg.eigh(whitening @ covariance @ whitening.T)
            self._spectrum, self._to_eigenbasis = np.maximum(spectrum, 0), vectors.T @ whitening
        self._moments = (by_class[:, :-1] - self._prior * self._mean.T) @ self._to_eigenbasis.T

    def _choose_ridge(self, values: np.ndarray, sample: Sample, beyond_sample: bool) -> None:
        """Score each class seen at each point with that observation left out, for each penalty."""
        point, label = np.nonzero(sample.counts.T)
        copies, inflation = sample.counts[label, point], sample.inflation[label]
        # Copies that all agree may be one observation repeated, so they leave together, unless
        # they are so many that new rows will land there too. Copies that disagree are independent.
        unanimous = np.bincount(point)[point] == 1
        many = max(1, MAX_HELD_OUT_SHARE * self._total)
        removed = np.minimum(copies, np.where(unanimous, many, 1))
        removed_share = removed * (1 if beyond_sample else inflation) / self._total
        indicator = np.arange(len(sample.counts))[:, None] == label
        targets, weights = fitted_classes(indicator).astype(np.float32), copies * inflation

        ridges = _RELATIVE_RIDGES * (self._spectrum[-1] or 1.0)
        gains = 1 / (self._spectrum + ridges[:, None])
        leverages = 1 + (gains.astype(np.float32) @ np.square(values)).take(point, axis=1)
        kept = np.maximum(1 - removed_share.astype(np.float32) * leverages, 1e-12)[:, None]
        baseline = self._prior.astype(np.float32) - targets

        def residuals(part: slice) -> np.ndarray:
            coefficients = (gains[part, None] * self._moments).astype(np.float32)
            return np.tensordot(coefficients, values, 1).take(point, axis=2) + baseline

        def errors(part: slice) -> np.ndarray:
            """Return the mean squared error when held out, and when trained on."""
            trained = residuals(part)
            held_out = np.clip(trained / kept[part], -targets, 1 - targets)
            squares = [np.einsum("rcn,rcn->rn", both, both) for both in (held_out, trained)]
            return np.array(squares) @ (weights / weights.sum())

        parts = blocks(len(ridges), 2 * _VALUES_PER_BLOCK // targets.size)
        losses, on_sample = np.hstack(list(spread(errors, parts)))
        # The training error on all rows less that on the sample, up to a constant.
        explained = (gains + ridges[:, None] * gains**2) @ (self._moments**2).sum(axis=0)
        best = _choose(losses, beyond_sample * (-explained - on_sample))
        self._ridge, self.loss = ridges[best], float(losses[best])
        scores = targets + residuals(slice(best, best + 1))[0] / kept[best]
        self.held_out = HeldOut(scores, indicator * weights, float((copies / removed).sum()))


def _choose(losses: np.ndarray, corrections: np.ndarray) -> int:
    """Among the penalties that the sample cannot tell apart, let all the rows decide.

    The correction is a control variate for the sample's noise. It is of the unclipped error, and
    the losses of the clipped, so it only breaks near ties.
    """
    close = losses <= _CLOSE_LOSS_RATIO * losses.min()
    return int(np.where(close, losses + corrections, np.inf).argmin())
