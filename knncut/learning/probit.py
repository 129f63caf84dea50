"""The probit likelihood: a label is the sign of u plus Gaussian noise of deviation gamma."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from knncut.learning.expansion import Expansion
from knncut.learning.precision import Precision
from knncut.linalg.iterative import Operator, dots, search_line
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import warn
from knncut.runtime.lanes import map_blocks
from knncut.runtime.workers import Workers

_MAX_NEWTON_STEPS = 50
_STEP_TOLERANCE = 0.1
_DECREMENT = 1e-5
_MIN_CURVATURE = 1e-30


@dataclass(frozen=True)
class Probit:
    """The labels, as counts of rows `inside` and `outside` each class at the labelled vertices."""

    inside: Floats
    outside: Floats
    gamma: float

    def misfit(self, u: Floats, where: int | slice = slice(None)) -> Floats:
        """The negative log-likelihood at each labelled vertex and class, or at some of them."""
        z = u / self.gamma
        return -(self.inside[where] * log_ndtr(z) + self.outside[where] * log_ndtr(-z))

    def derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """The first and second derivatives of `misfit`."""
        slope, curvature = np.zeros(u.shape), np.full(u.shape, _MIN_CURVATURE)
        for sign, count in ((1, self.inside), (-1, self.outside)):
            z = sign * u / self.gamma
            hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
            slope -= sign * count * hazard
            curvature += count * hazard * (z + hazard)
        return slope / self.gamma, curvature / self.gamma**2


def find_mode(prior: Expansion | Precision, probit: Probit, workers: Workers) -> Floats:
    """The MAP of each class. Under an expansion it is found at the labelled vertices alone."""
    if isinstance(prior, Precision):
        apply_prior, size = prior.prior.power(prior.prior.alpha, workers), len(prior.prior.basis)

        def solve(curvature: Floats, force: Floats) -> Floats:
            return prior.solver(curvature, workers)(force, _STEP_TOLERANCE)

        return _newton(probit, size, prior.vertices, apply_prior, solve, workers)
    size, apply_prior = len(prior.vertices), prior.marginal_precision.__matmul__
    return prior.interpolate(
        _newton(probit, size, np.arange(size), apply_prior, prior.solve_marginal, workers)
    )


def _newton(
    probit: Probit,
    size: int,
    vertices: Integers,
    apply_prior: Operator,
    solve: Callable[[Floats, Floats], Floats],
    workers: Workers,
) -> Floats:
    """`apply_prior` multiplies by the prior's precision; `solve` inverts it plus a curvature."""

    def descend(inside: Floats, outside: Floats) -> Floats:
        labels = Probit(inside, outside, probit.gamma)
        u, pull = np.zeros((2, size, *inside.shape[1:]))
        for _ in range(_MAX_NEWTON_STEPS):
            if take_step(labels, u, pull):
                return u
        warn("Newton's method stopped short of the probit MAP. Raise gamma or tau.")
        return u

    def take_step(labels: Probit, u: Floats, pull: Floats) -> bool:
        """Improve u, and `pull`, the prior's precision times u. Say if that is enough."""
        slope, curvature = labels.derivatives(u[vertices])
        force = -pull
        force[vertices] -= slope
        step = solve(curvature, force)
        step_pull, decrement = apply_prior(step), dots(force, step)
        roughness, rate, bend = dots(u, pull), dots(step, pull), dots(step, step_pull)

        def energy(stride: Floats) -> Floats:
            misfit = labels.misfit(u[vertices] + stride * step[vertices]).sum(axis=0)
            return misfit + roughness / 2 + stride * rate + stride**2 * bend / 2

        stride = search_line(energy, energy(np.zeros(rate.shape)), decrement)
        u += stride * step
        pull += stride * step_pull
        return bool(np.all((decrement <= _DECREMENT * roughness) | (stride == 0)))

    return map_blocks(descend, [probit.inside, probit.outside], workers, "Newton")
