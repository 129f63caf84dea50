"""The probit likelihood: a label is the sign of u plus Gaussian noise of deviation gamma."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from knncut.learning.precision import Precision
from knncut.linalg.iterative import dots, search_line
from knncut.runtime.arrays import Floats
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


def find_mode(precision: Precision, probit: Probit, workers: Workers) -> Floats:
    """The MAP of each class, by Newton's method."""
    vertices, prior = precision.vertices, precision.prior
    stiffen = prior.power(prior.alpha, workers)

    def descend(inside: Floats, outside: Floats) -> Floats:
        labels = Probit(inside, outside, probit.gamma)
        u, pull = np.zeros((2, len(prior.basis), *inside.shape[1:]))
        for _ in range(_MAX_NEWTON_STEPS):
            if take_step(labels, u, pull):
                break
        return u

    def take_step(labels: Probit, u: Floats, pull: Floats) -> bool:
        """Improve u, and `pull`, the prior's precision times u. Say if that is enough."""
        slope, curvature = labels.derivatives(u[vertices])
        force = -pull
        force[vertices] -= slope
        step = precision.solver(curvature, workers)(force, _STEP_TOLERANCE)
        step_pull, decrement = stiffen(step), dots(force, step)
        roughness, rate, bend = dots(u, pull), dots(step, pull), dots(step, step_pull)

        def energy(stride: Floats) -> Floats:
            misfit = labels.misfit(u[vertices] + stride * step[vertices]).sum(axis=0)
            return misfit + roughness / 2 + stride * rate + stride**2 * bend / 2

        stride = search_line(energy, energy(np.zeros(rate.shape)), decrement)
        u += stride * step
        pull += stride * step_pull
        return bool(np.all((decrement <= _DECREMENT * roughness) | (stride == 0)))

    return map_blocks(descend, [probit.inside, probit.outside], workers, "Newton")
