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

from knncut.learning.prior import Prior
from knncut.linalg.iterative import Operator, conjugate_gradients, dots, sum_rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import LANES, zeros
from knncut.runtime.workers import Workers, blocks

_FEW_SPIKES, _MAX_SPIKES = 150, 1000
# Subtracting a spike cancels digits, so this share of its variance stays.
_JITTER = 1e-9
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
            allowed, remedy = partial(allowance, tolerance), "Raise gamma or tau, or lower alpha."
            return conjugate_gradients(multiply, precondition, source, allowed, remedy)

        return solve

    def _preconditioner(self, sharpness: Floats, workers: Workers) -> Operator:
        prior, vertices, covariance = self.prior, self.vertices, self._rough_covariance
        # A factorisation for each lane must not cost more than the passes over the graph it saves.
        if sharpness.ndim == 2 and len(vertices) ** 2 > max(2 * prior.n_arcs, _FEW_SPIKES**2):
            covariance = None
        smooth, floor = prior.smooth, 0.0
        if covariance is None:
            # Many labels act as if spread over all the vertices. One cannot pin its surroundings
            # more firmly than the prior ties them to it.
            firm = np.minimum(sharpness.T, prior.tie[vertices])
            floor = firm.sum(axis=-1).mean() / len(smooth)
        rough_inverse = prior.rough_inverse(floor, workers)
        # These are stacks, with a matrix for each sharpness.
        whiten = np.sqrt(np.atleast_2d(sharpness.T))[..., None]
        if covariance is None:
            seen = whiten * smooth[vertices]
        else:
            whiten = np.array([_whiten(covariance, each[:, 0]) for each in whiten])
            seen = whiten @ smooth[vertices]
        root = inverse_root(seen, prior.stiffness[: smooth.shape[1]])
        # Only its labels hold the constant of a component that is too small to be in the basis.
        loose, sizes = prior.left_out, np.bincount(prior.component)
        held = sum_rows(np.ascontiguousarray(sharpness), prior.component[vertices], len(loose))
        slack = loose / (held.T + sizes * prior.tau ** (2 * prior.alpha))

        def precondition(residual: Floats) -> Floats:
            rough, along = rough_inverse(residual), _stack(smooth.T @ residual)
            if covariance is None:
                modes = root @ (root.mT @ along)
            else:
                surprise = whiten @ _stack(rough[vertices])
                modes = root @ (root.mT @ (along - seen.mT @ surprise))
                relieved = residual.copy()
                relieved[vertices] -= _unstack(whiten.mT @ (surprise + seen @ modes))
                rough = rough_inverse(relieved)
            rough += smooth @ _unstack(modes)
            if loose.any():
                totals = sum_rows(residual, prior.component, len(loose))
                rough += (totals.T * slack).T[prior.component]
            return rough

        return precondition


def _stack(block: Floats) -> Floats:
    """Each function as a matrix of one column."""
    return np.atleast_2d(block.T)[..., None]


def _unstack(stack: Floats) -> Floats:
    return stack[0, :, 0] if len(stack) == 1 else stack[..., 0].T


def _whiten(covariance: Floats, root_sharpness: Floats) -> Floats:
    """W with Wᵀ W = (covariance + diag(1 / sharpness))⁻¹."""
    scaled = root_sharpness[:, None] * covariance * root_sharpness + np.eye(len(covariance))
    return linalg.lapack.dtrtri(linalg.cholesky(scaled), overwrite_c=True)[0].T * root_sharpness


def inverse_root(observations: Floats, stiffness: Floats) -> Floats:
    """F with F Fᵀ = (observationsᵀ observations + diag(stiffness))⁻¹, or a stack of those."""
    # QR of the square root keeps the digits that forming the precision would lose.
    prior = np.broadcast_to(
        np.diag(np.sqrt(stiffness)), (*observations.shape[:-2], *stiffness.shape * 2)
    )
    return np.linalg.inv(np.linalg.qr(np.concatenate([observations, prior], axis=-2), mode="r"))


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
