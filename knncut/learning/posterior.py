"""The Gaussian posterior: the prior, and observations of given precision at some vertices."""

from functools import cached_property, partial

import numpy as np

from knncut.learning.precision import Precision, covariance_on, inverse_root
from knncut.learning.prior import Prior
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import map_blocks
from knncut.runtime.workers import Workers

_TOLERANCE = 1e-3
_MARGINAL_TOLERANCE = 1e-6
_VARIANCE_DRAWS = 16
_VARIANCE_TOLERANCE = 3e-2


def covariance_factor(prior: Prior, vertices: Integers, sharpness: Floats) -> Floats:
    """F with F Fᵀ the posterior's covariance within the span of the prior's basis."""
    seen = np.sqrt(sharpness[:, None]) * prior.basis[vertices]
    return prior.basis @ inverse_root(seen, prior.stiffness)


class Posterior:
    """The Gaussian of the given precision, with this `sharpness` at its vertices."""

    def __init__(self, precision: Precision, sharpness: Floats, workers: Workers) -> None:
        self._prior, self.vertices, self.sharpness = precision.prior, precision.vertices, sharpness
        self._workers = workers
        if not self._prior.complete:
            self._solve = precision.solver(sharpness, workers)

    @cached_property
    def _factor(self) -> Floats:
        return covariance_factor(self._prior, self.vertices, self.sharpness)

    def solve(self, sources: Floats, tolerance: float = _TOLERANCE) -> Floats:
        """The covariance times each column."""
        if self._prior.complete:
            return self._factor @ (self._factor.T @ sources)
        solve = partial(self._solve, tolerance=tolerance)
        return map_blocks(solve, [sources], self._workers, "posterior")

    def mean(self, observed: Floats) -> Floats:
        """The mean, for each column of values observed at the vertices."""
        sources = np.zeros((len(self._prior.basis), observed.shape[1]))
        sources[self.vertices] = self.sharpness[:, None] * observed
        return self.solve(sources)

    def draw(
        self, count: int, generator: np.random.Generator, tolerance: float = _TOLERANCE
    ) -> Floats:
        """Independent deviations from the mean, in columns.

        Noise whose covariance is the precision, once solved for, has the posterior's covariance.
        """
        white = generator.standard_normal((len(self._prior.basis), count))
        if self._prior.complete:
            return self._factor @ white
        root = self._prior.power(self._prior.alpha / 2, self._workers)
        noise = map_blocks(root, [white], self._workers, "noise")
        deviation = np.sqrt(self.sharpness)[:, None]
        noise[self.vertices] += deviation * generator.standard_normal((len(deviation), count))
        return self.solve(noise, tolerance)

    def variance(self, generator: np.random.Generator) -> Floats:
        """Each vertex's variance: exact within the basis, and estimated from draws beyond it."""
        basis, factor, vertices = self._prior.basis, self._factor, self.vertices
        variance = np.einsum("ij,ij->i", factor, factor)
        if self._prior.complete:
            return variance
        draws = self.draw(_VARIANCE_DRAWS, generator, _VARIANCE_TOLERANCE)
        rough = draws - basis @ (basis.T @ draws)
        expected = rough - factor @ (
            factor[vertices].T @ (self.sharpness[:, None] * rough[vertices])
        )
        return variance + np.mean(expected**2, axis=1)

    def marginal_prior(self) -> Floats:
        """The prior's precision on the observed vertices, with the others integrated out."""
        solve = partial(self.solve, tolerance=_MARGINAL_TOLERANCE)
        covariance = covariance_on(self.vertices, solve, len(self._prior.basis), self._workers)
        return np.linalg.inv(covariance) - np.diag(self.sharpness)
