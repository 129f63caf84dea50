"""Solves with the prior's precision plus that of observations at the labelled vertices.

Conjugate gradients need a guess at the covariance. Here it is that of a like model, in which u is
a sum of the lowest eigenvectors and a rough part whose covariance R is a polynomial. A label pins
its vertex far more firmly than R does, and each such spike costs iterations. Up to a limit the
spikes are therefore allowed for exactly, by Woodbury's identity.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from knncut.learning.descent import Operator, conjugate_gradients, dots, sum_rows
from knncut.learning.prior import Prior
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import LANES, zeros
from knncut.runtime.workers import Workers, blocks

_MAX_SPIKES = 1000
# An observation with less than this share of the rough part's precision is no spike.
_MIN_SPIKE = 0.02
# Subtracting a spike cancels digits, so this share of its variance stays.
_JITTER = 1e-11
_MIN_ROUGHNESS = 1e-12


class Precision:
    """(Δ + τ²)^α + diag(sharpness), for any sharpness that lies on the `vertices`."""

    def __init__(self, prior: Prior, vertices: Integers, workers: Workers) -> None:
        self.prior, self.vertices = prior, vertices
        self._rough_covariance = None
        if len(vertices) <= _MAX_SPIKES:
            self._rough_covariance = covariance_on(
                vertices, prior.rough_inverse(0.0, workers), len(prior.basis), workers
            )
            self._rough_covariance[np.diag_indices(len(vertices))] *= 1 + _JITTER

    def solver(self, sharpness: Floats, workers: Workers) -> Callable[..., Floats]:
        """A function of a block and a tolerance. Each lane may have a sharpness of its own."""
        vertices, stiffen = self.vertices, self.prior.power(self.prior.alpha, workers)
        precondition = self._preconditioner(sharpness, workers)

        def observe(u: Floats) -> Floats:
            return np.ascontiguousarray((sharpness.T * u[vertices].T).T)

        def multiply(u: Floats) -> Floats:
            image = stiffen(u)
            image[vertices] += observe(u)
            return image

        def allowance(tolerance: float, u: Floats, energy: Floats) -> Floats:
            # Firm labels hold nearly all the energy, but the prior's share is what must be right.
            roughness = energy - dots(u[vertices], observe(u))
            return tolerance**2 * np.maximum(roughness, _MIN_ROUGHNESS * energy)

        def solve(source: Floats, tolerance: float) -> Floats:
            u, solved = conjugate_gradients(
                multiply, precondition, source, partial(allowance, tolerance)
            )
            if not solved:
                raise ValueError(
                    "The posterior is too ill-conditioned to solve on this graph. Raise gamma or "
                    "tau, or lower alpha."
                )
            return u

        return solve

    def _preconditioner(self, sharpness: Floats, workers: Workers) -> Operator:
        prior, vertices, has_spikes = self.prior, self.vertices, self._rough_covariance is not None
        smooth, floor = prior.smooth, 0.0
        if not has_spikes:
            # Many labels act as if spread over all the vertices. One cannot pin its surroundings
            # more firmly than the prior ties them to it.
            floor = (
                np.minimum(sharpness.T, prior.tie[vertices]).mean() * len(vertices) / len(smooth)
            )
        rough_inverse = prior.rough_inverse(floor, workers)
        conditioners = [self._conditioner(each) for each in np.atleast_2d(sharpness.T)]
        # Only its labels hold the constant of a component that is too small to be in the basis.
        loose, sizes = prior.left_out, np.bincount(prior.component)
        held = sum_rows(np.ascontiguousarray(sharpness), prior.component[vertices], len(loose))
        slack = loose / (held.T + sizes * prior.tau ** (2 * prior.alpha))

        def precondition(residual: Floats) -> Floats:
            rough = rough_inverse(residual)
            parts = smooth.T @ residual, rough[vertices]
            if sharpness.ndim == 1:
                modes, pull = conditioners[0](*parts)
            else:
                lanes = zip(conditioners, parts[0].T, parts[1].T, strict=True)
                found = [each(*own) for each, *own in lanes]
                modes, pull = map(np.transpose, zip(*found, strict=True))
            if has_spikes:
                relieved = residual.copy()
                relieved[vertices] -= pull
                rough = rough_inverse(relieved)
            rough += smooth @ modes
            if loose.any():
                totals = sum_rows(residual, prior.component, len(loose))
                rough += (totals.T * slack).T[prior.component]
            return rough

        return precondition

    def _conditioner(self, sharpness: Floats) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
        """Conditions the like model on the labels.

        It takes a source's parts along the eigenvectors, and R times the source at the vertices.
        It gives the solution's parts along the eigenvectors, and the labels' pull on the rest.
        """
        spikes, covariance = np.empty(0, dtype=int), zeros((0, 0))
        if self._rough_covariance is not None:
            spikes = np.flatnonzero(sharpness * self._rough_covariance.diagonal() > _MIN_SPIKE)
            covariance = self._rough_covariance[np.ix_(spikes, spikes)]
        lower = linalg.cholesky(covariance + np.diag(1 / sharpness[spikes]), lower=True)
        whiten = partial(linalg.solve_triangular, lower, lower=True, check_finite=False)
        seen = self.prior.smooth[self.vertices]
        white = whiten(seen[spikes])
        seen *= np.sqrt(sharpness)[:, None]
        seen[spikes] = white
        root = inverse_root(seen, self.prior.stiffness[: seen.shape[1]])

        def condition(along: Floats, rough: Floats) -> tuple[Floats, Floats]:
            surprise, pull = whiten(rough[spikes]), np.zeros(rough.shape)
            modes = root @ (root.T @ (along - white.T @ surprise))
            pull[spikes] = whiten(surprise + white @ modes, trans="T")
            return modes, pull

        return condition


def inverse_root(observations: Floats, stiffness: Floats) -> Floats:
    """F with F Fᵀ = (observationsᵀ observations + diag(stiffness))⁻¹."""
    # QR of the square root keeps the digits that forming the precision would lose.
    triangle = np.linalg.qr(np.vstack([observations, np.diag(np.sqrt(stiffness))]), mode="r")
    return linalg.solve_triangular(triangle, np.eye(len(triangle)))


def covariance_on(
    vertices: Integers, operator: Operator, n_vertices: int, workers: Workers
) -> Floats:
    """These rows and columns of a symmetric operator."""

    def columns(block: slice) -> Floats:
        units, width = zeros((n_vertices, LANES)), block.stop - block.start
        units[vertices[block], np.arange(width)] = 1
        return operator(units)[vertices, :width]

    matrix = np.hstack(workers.map(columns, blocks(len(vertices), LANES), "covariance"))
    return (matrix + matrix.T) / 2
