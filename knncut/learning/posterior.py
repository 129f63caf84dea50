"""The Gaussian posterior: the prior, and observations of given precision at some vertices."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from knncut.learning.kernels import LANES
from knncut.learning.prior import Prior
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_MAX_ITERATIONS = 1000
_TOLERANCE = 1e-3
_MIN_ROUGHNESS = 1e-12
_VARIANCE_DRAWS = 16
_VARIANCE_TOLERANCE = 1e-2


class Posterior:
    """The Gaussian of precision (Δ + τ²)^α + diag(`sharpness`).

    `factor` times its transpose is the covariance within the span of the prior's basis.
    """

    def __init__(self, prior: Prior, sharpness: Floats, workers: Workers) -> None:
        self._prior, self._workers = prior, workers
        self.sharpness = sharpness
        observed = np.flatnonzero(sharpness)
        # QR of the square root keeps the digits that forming the precision would lose.
        root = np.sqrt(sharpness[observed, None]) * prior.basis[observed]
        triangle = np.linalg.qr(np.vstack([root, np.diag(np.sqrt(prior.stiffness))]), mode="r")
        self.factor = linalg.solve_triangular(triangle, prior.basis.T, trans="T").T
        self._stiffen = prior.power(prior.alpha, workers)
        if not prior.complete:
            self._rough_inverse = prior.rough_inverse(self._screening(observed), workers)

    def solve(
        self, sources: Floats, tolerance: float = _TOLERANCE, sharpness: Floats | None = None
    ) -> Floats:
        """The covariance times each column. A column may have a like `sharpness` of its own."""
        if sharpness is None:
            sharpness = np.broadcast_to(self.sharpness[:, None], sources.shape)
        return self._in_lanes(partial(self._iterate, tolerance=tolerance), sources, sharpness)

    def stiffen(self, functions: Floats) -> Floats:
        """The prior's precision times each column."""
        return self._in_lanes(self._stiffen, functions)

    def draw(
        self, count: int, generator: np.random.Generator, tolerance: float = _TOLERANCE
    ) -> Floats:
        """Independent deviations from the mean, in columns.

        Noise whose covariance is the precision, once solved for, has the posterior's covariance.
        """
        shape = (len(self.sharpness), count)
        if self._prior.complete:
            return self.factor @ generator.standard_normal(shape)
        root = self._prior.power(self._prior.alpha / 2, self._workers)
        noise = self._in_lanes(root, generator.standard_normal(shape))
        noise += np.sqrt(self.sharpness)[:, None] * generator.standard_normal(shape)
        return self.solve(noise, tolerance)

    def variance(self, generator: np.random.Generator) -> Floats:
        """Each vertex's variance: exact within the basis, and estimated from draws beyond it."""
        variance = np.einsum("ij,ij->i", self.factor, self.factor)
        if self._prior.complete:
            return variance
        basis, factor = self._prior.basis, self.factor
        draws = self.draw(_VARIANCE_DRAWS, generator, _VARIANCE_TOLERANCE)
        rough = draws - basis @ (basis.T @ draws)
        expected = rough - factor @ (factor.T @ (self.sharpness[:, None] * rough))
        return variance + np.mean(expected**2, axis=1)

    def _in_lanes(self, task: Callable[..., Floats], *arrays: Floats) -> Floats:
        """Run a task on the arrays' columns, in blocks of LANES that are padded with zeros."""

        def run(block: slice) -> Floats:
            width = block.stop - block.start
            padded = (np.pad(array[:, block], ((0, 0), (0, LANES - width))) for array in arrays)
            return task(*map(np.ascontiguousarray, padded))[:, :width]

        return np.hstack(self._workers.map(run, blocks(arrays[0].shape[1], LANES), "posterior"))

    def _screening(self, observed: Integers) -> float:
        """The precision that the observations would have if they were spread over all vertices.

        One observation cannot pin its surroundings more firmly than the prior ties them to it.
        """
        firm = np.minimum(self.sharpness[observed], self._prior.tie[observed])
        return float(firm.sum() / len(self.sharpness))

    def _precondition(self, residual: Floats) -> Floats:
        step = self.factor @ (self.factor.T @ residual)
        return step if self._prior.complete else step + self._rough_inverse(residual)

    def _iterate(self, sources: Floats, sharpness: Floats, tolerance: float) -> Floats:
        """Conjugate gradients on each column of a block."""
        solution, direction = np.zeros((2, *sources.shape))
        residual, error = sources.copy(), np.full(LANES, np.inf)
        for _ in range(_MAX_ITERATIONS):
            step = self._precondition(residual)
            before, error = error, _dots(residual, step)
            # Firm labels hold nearly all the energy, but the prior's share is what must be right.
            energy = _dots(solution, sources)
            roughness = energy - _dots(solution, sharpness * solution)
            if np.all(error <= tolerance**2 * np.maximum(roughness, _MIN_ROUGHNESS * energy)):
                return solution
            direction = step + _ratio(error, before) * direction
            image = self._stiffen(direction) + sharpness * direction
            stride = _ratio(error, _dots(direction, image))
            solution += stride * direction
            residual -= stride * image
        raise ValueError(
            "The posterior is too ill-conditioned to solve on this graph. Raise gamma or tau, or "
            "lower alpha."
        )


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 for a column that is padding, or already solved exactly."""
    return np.divide(above, below, out=np.zeros(LANES), where=below > 0)
