"""Conjugate gradients that either converge or raise."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

MAX_STEPS = 5000


class ConvergenceError(RuntimeError):
    """An iterative solve did not reach its tolerance."""


def solve_penalised(
    gram: Callable[[np.ndarray], np.ndarray],
    penalty: np.ndarray,
    moments: np.ndarray,
    tolerance: float,
    start: np.ndarray | None = None,
    correction: Callable[[np.ndarray], np.ndarray] = np.zeros_like,
) -> np.ndarray:
    """Solve ``gram(a) + penalty * a = moments``, where `gram` is of order 1 on smooth `a`.

    The system is scaled to a unit diagonal, and `tolerance` bounds its relative residual.
    `correction` is a positive semi-definite map that is added to the diagonal preconditioner.
    """
    scale = 1 / np.sqrt(1 + penalty)
    scaled_penalty = penalty * scale**2

    def multiply(vector: np.ndarray) -> np.ndarray:
        scaled = vector.reshape(moments.shape)
        return (scale * gram(scale * scaled) + scaled_penalty * scaled).ravel()

    def precondition(residual: np.ndarray) -> np.ndarray:
        return residual + (correction(residual.reshape(moments.shape) / scale) / scale).ravel()

    system, inverse = (
        LinearOperator((moments.size, moments.size), apply, dtype=moments.dtype)
        for apply in (multiply, precondition)
    )
    guess = None if start is None else (start / scale).ravel()
    solution, failed = cg(
        system, (scale * moments).ravel(), guess, rtol=tolerance, maxiter=MAX_STEPS, M=inverse
    )
    if failed:
        raise ConvergenceError(
            f"Conjugate gradients did not reach a residual of {tolerance:g} in {MAX_STEPS} steps: "
            "the points are too unevenly spread for so little smoothing. Use a direct solve "
            "(solver='primal' or 'dual' in TorusRegressor, basis='kernel' in FourierClassifier)."
        )
    return scale * solution.reshape(moments.shape)
