"""Solves with the prior's precision plus that of observations at the labelled vertices.

The preconditioner of conjugate gradients is the covariance of a simpler model, in which u is a
smooth part, spanned by the lowest eigenvectors, plus a rough part whose covariance is a polynomial
in the Laplacian. Each label changes that covariance by rank one, which would cost iterations, so
up to a limit the labels are included exactly, by Woodbury's identity.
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

_FEW_LABELS, _MAX_WOODBURY = 150, 1000
# Woodbury's subtraction cancels digits, so each label keeps this share of its variance.
_JITTER = 1e-9
_MIN_ROUGHNESS = 1e-12


class Precision:
    """(Δ + τ²)^α + diag(fidelity), for any fidelity that lies on the `vertices`."""

    def __init__(self, prior: Prior, vertices: Integers, workers: Workers) -> None:
        self.prior, self.vertices = prior, vertices
        self._rough_covariance = None
        if len(vertices) <= _MAX_WOODBURY:
            self._rough_covariance = covariance_on(
                vertices, prior.rough_inverse(0.0, workers), len(prior.basis), workers
            )
            self._rough_covariance[np.diag_indices(len(vertices))] *= 1 + _JITTER

    def solver(self, fidelity: Floats, workers: Workers) -> Callable[..., Floats]:
        """A function of a block and a tolerance. Each lane may have a fidelity of its own."""
        vertices, apply_prior = self.vertices, self.prior.power(self.prior.alpha, workers)
        precondition = self._preconditioner(fidelity, workers)

        def observe(u: Floats) -> Floats:
            return np.ascontiguousarray((fidelity.T * u[vertices].T).T)

        def multiply(u: Floats) -> Floats:
            image = apply_prior(u)
            image[vertices] += observe(u)
            return image

        def allowance(tolerance: float, u: Floats, energy: Floats) -> Floats:
            # Precise labels hold nearly all the energy, but the error must be small in the rest.
            roughness = energy - dots(u[vertices], observe(u))
            return tolerance**2 * np.maximum(roughness, _MIN_ROUGHNESS * energy)

        def solve(source: Floats, tolerance: float) -> Floats:
            allowed, remedy = partial(allowance, tolerance), "Raise gamma or tau, or lower alpha."
            return conjugate_gradients(multiply, precondition, source, allowed, remedy)

        return solve

    def _preconditioner(self, fidelity: Floats, workers: Workers) -> Operator:
        prior, vertices, covariance = self.prior, self.vertices, self._rough_covariance
        # A factorisation for each lane must not cost more than the passes over the graph it saves.
        if fidelity.ndim == 2 and len(vertices) ** 2 > max(2 * prior.n_arcs, _FEW_LABELS**2):
            covariance = None
        smooth, shift = prior.smooth, 0.0
        if covariance is None:
            # Many labels act like a constant on the diagonal. A label can constrain its neighbours
            # no more than the prior couples them to it, so each one's part is capped.
            capped = np.minimum(fidelity.T, prior.diagonal[vertices])
            shift = capped.sum(axis=-1).mean() / len(smooth)
        rough_inverse = prior.rough_inverse(shift, workers)
        # These are stacks, with a matrix for each fidelity.
        whiten = np.sqrt(np.atleast_2d(fidelity.T))[..., None]
        if covariance is None:
            seen = whiten * smooth[vertices]
        else:
            whiten = np.array([_whiten(covariance, each[:, 0]) for each in whiten])
            seen = whiten @ smooth[vertices]
        root = inverse_root(seen, prior.stiffness[: smooth.shape[1]])
        # A component too small to be in the basis has its constant solved for separately.
        omitted, sizes = prior.left_out, np.bincount(prior.component)
        label_totals = sum_rows(
            np.ascontiguousarray(fidelity), prior.component[vertices], len(omitted)
        )
        variances = omitted / (label_totals.T + sizes * prior.tau ** (2 * prior.alpha))

        def precondition(residual: Floats) -> Floats:
            rough, along = rough_inverse(residual), _stack(smooth.T @ residual)
            if covariance is None:
                modes = root @ (root.mT @ along)
            else:
                innovation = whiten @ _stack(rough[vertices])
                modes = root @ (root.mT @ (along - seen.mT @ innovation))
                corrected = residual.copy()
                corrected[vertices] -= _unstack(whiten.mT @ (innovation + seen @ modes))
                rough = rough_inverse(corrected)
            rough += smooth @ _unstack(modes)
            if omitted.any():
                totals = sum_rows(residual, prior.component, len(omitted))
                rough += (totals.T * variances).T[prior.component]
            return rough

        return precondition


def _stack(block: Floats) -> Floats:
    """Each function as a matrix of one column."""
    return np.atleast_2d(block.T)[..., None]


def _unstack(stack: Floats) -> Floats:
    return stack[0, :, 0] if len(stack) == 1 else stack[..., 0].T


def _whiten(covariance: Floats, root_fidelity: Floats) -> Floats:
    """W with Wᵀ W = (covariance + diag(1 / fidelity))⁻¹."""
    scaled = root_fidelity[:, None] * covariance * root_fidelity + np.eye(len(covariance))
    return linalg.lapack.dtrtri(linalg.cholesky(scaled), overwrite_c=True)[0].T * root_fidelity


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
