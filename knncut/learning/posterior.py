"""The Gaussian posterior: the prior, and observations of given precision at some vertices."""

from functools import partial

import numpy as np

from knncut.learning.expansion import Expansion
from knncut.learning.precision import Precision, covariance_on, inverse_root
from knncut.learning.prior import Prior
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import map_blocks
from knncut.runtime.workers import Workers

_TOLERANCE, _MARGINAL_TOLERANCE, _VARIANCE_TOLERANCE = 1e-3, 1e-6, 3e-2
_VARIANCE_DRAWS = 16


def covariance_factor(prior: Prior | Expansion, vertices: Integers, fidelity: Floats) -> Floats:
    """F with F Fᵀ the posterior's covariance within the span of the prior's basis."""
    seen = np.sqrt(fidelity[:, None]) * prior.basis[vertices]
    return prior.basis @ inverse_root(seen, prior.stiffness)


class DensePosterior:
    """The posterior of an expansion, given observations of this `fidelity` at its vertices."""

    def __init__(self, prior: Expansion, fidelity: Floats) -> None:
        self._prior, self.vertices, self._fidelity = prior, prior.vertices, fidelity
        self._factor = covariance_factor(prior, prior.vertices, fidelity)

    def mean(self, observed: Floats) -> Floats:
        """The mean, for each column of values observed at the vertices."""
        factor = self._factor
        return factor @ (factor[self.vertices].T @ (self._fidelity[:, None] * observed))

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        """Independent deviations from the mean, in columns."""
        white = generator.standard_normal((self._factor.shape[1], count))
        return self._factor @ white + self._draw_remainder(count, generator)

    def variance(self, generator: np.random.Generator) -> Floats:
        """Each vertex's variance: exact within the basis, and estimated from draws beyond it."""
        beyond = np.mean(self._draw_remainder(_VARIANCE_DRAWS, generator) ** 2, axis=1)
        return np.einsum("ij,ij->i", self._factor, self._factor) + beyond

    def marginal_prior(self) -> Floats:
        """The prior's precision on the observed vertices, with the others integrated out."""
        return self._prior.marginal_precision

    def _draw_remainder(self, count: int, generator: np.random.Generator) -> Floats:
        if self._prior.remainder is None:
            return np.zeros((1, 1))
        return self._prior.remainder(generator.standard_normal((len(self._factor), count)))


class IterativePosterior:
    """What `DensePosterior` offers, by conjugate gradients, for any number of labels."""

    def __init__(self, precision: Precision, fidelity: Floats, workers: Workers) -> None:
        self._prior, self.vertices, self._fidelity = precision.prior, precision.vertices, fidelity
        self._workers, self._solve_block = workers, precision.solver(fidelity, workers)

    def mean(self, observed: Floats) -> Floats:
        sources = np.zeros((len(self._prior.basis), observed.shape[1]))
        sources[self.vertices] = self._fidelity[:, None] * observed
        return self._solve(sources, _TOLERANCE)

    def draw(
        self, count: int, generator: np.random.Generator, tolerance: float = _TOLERANCE
    ) -> Floats:
        # Noise whose covariance is the precision, once solved for, has the posterior's covariance.
        white = generator.standard_normal((len(self._prior.basis), count))
        root = self._prior.power(self._prior.alpha / 2, self._workers)
        noise = map_blocks(root, [white], self._workers, "noise")
        deviation = np.sqrt(self._fidelity)[:, None]
        noise[self.vertices] += deviation * generator.standard_normal((len(deviation), count))
        return self._solve(noise, tolerance)

    def variance(self, generator: np.random.Generator) -> Floats:
        basis, vertices, fidelity = self._prior.basis, self.vertices, self._fidelity
        factor = covariance_factor(self._prior, vertices, fidelity)
        draws = self.draw(_VARIANCE_DRAWS, generator, _VARIANCE_TOLERANCE)
        rough = draws - basis @ (basis.T @ draws)
        expected = rough - factor @ (factor[vertices].T @ (fidelity[:, None] * rough[vertices]))
        return np.einsum("ij,ij->i", factor, factor) + np.mean(expected**2, axis=1)

    def marginal_prior(self) -> Floats:
        solve = partial(self._solve, tolerance=_MARGINAL_TOLERANCE)
        covariance = covariance_on(self.vertices, solve, len(self._prior.basis), self._workers)
        return np.linalg.inv(covariance) - np.diag(self._fidelity)

    def _solve(self, sources: Floats, tolerance: float) -> Floats:
        solve = partial(self._solve_block, tolerance=tolerance)
        return map_blocks(solve, [sources], self._workers, "posterior")


Posterior = DensePosterior | IterativePosterior


def condition(prior: Expansion | Precision, fidelity: Floats, workers: Workers) -> Posterior:
    """The posterior, given observations of this precision at the labelled vertices."""
    if isinstance(prior, Expansion):
        return DensePosterior(prior, fidelity)
    return IterativePosterior(prior, fidelity, workers)
