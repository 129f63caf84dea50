"""The probit likelihood: a label is the sign of u plus Gaussian noise of deviation gamma."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import log_ndtr, ndtri_exp

from knncut.learning.posterior import Posterior
from knncut.learning.prior import Prior
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

# The sampler keeps a dense matrix over the labelled vertices.
MAX_SAMPLED_LABELS = 2000

_MAX_NEWTON_STEPS = 50
_STEP_TOLERANCE = 0.05
_DECREMENT = 1e-7
_STRIDES = 2.0 ** np.arange(1, -12, -1)
_MIN_CURVATURE = 1e-8
_MARGINAL_TOLERANCE = 1e-6
_COLUMNS_AT_ONCE = 64
_TARGET_ACCEPTANCE = 0.25


@dataclass(frozen=True)
class Probit:
    """The labels, as counts of rows `inside` and `outside` each class at the `vertices`."""

    vertices: Integers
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


def find_mode(prior: Prior, probit: Probit, workers: Workers) -> tuple[Floats, Posterior]:
    """The MAP by Newton's method, and Laplace's approximation at the classes' mean curvature."""
    vertices = probit.vertices
    u, pull, sharpness = np.zeros((3, len(prior.basis), probit.inside.shape[1]))
    for _ in range(_MAX_NEWTON_STEPS):
        slope, sharpness[vertices] = probit.derivatives(u[vertices])
        posterior = Posterior(prior, sharpness.mean(axis=1), workers)
        gradient = pull.copy()
        gradient[vertices] += slope
        step = posterior.solve(-gradient, _STEP_TOLERANCE, sharpness)
        step_pull, strides = posterior.stiffen(step), _STRIDES[:, None]
        energies = probit.misfit(u[vertices] + strides[:, None] * step[vertices]).sum(axis=1)
        energies += strides * (step * pull).sum(0) + strides**2 / 2 * (step * step_pull).sum(0)
        best = _STRIDES[energies.argmin(axis=0)]
        u += best * step
        pull += best * step_pull
        if np.all(-(gradient * step).sum(0) <= _DECREMENT * (u * pull).sum(0)):
            break
    return u, posterior


def draw_latent(
    posterior: Posterior,
    probit: Probit,
    mode: Floats,
    n_samples: int,
    n_steps: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Floats:
    """Draws of the noisy values behind the labels, summed over each labelled vertex's rows.

    Given these the posterior is the Gaussian one, which is how the chains, run on the labelled
    vertices alone, extend to the graph. The shape is (n_samples, n_labelled, n_columns).
    """
    precision = _marginal_precision(posterior, probit.vertices)
    start = np.tile(mode[probit.vertices], (n_samples, 1, 1))
    u = _run_chains(precision, probit, start, n_steps, generator, workers)
    total = np.zeros(u.shape)
    for sign, counts in ((1, probit.inside), (-1, probit.outside)):
        cells = np.repeat(np.arange(counts.size), counts.ravel().astype(np.int64))
        for sums, values in zip(
            total.reshape(n_samples, -1), u.reshape(n_samples, -1), strict=True
        ):
            # Inverting the distribution function gives noise that leaves the sign as labelled.
            z = sign * values[cells] / probit.gamma
            z -= ndtri_exp(log_ndtr(z) - generator.standard_exponential(len(cells)))
            sums += sign * probit.gamma * np.bincount(cells, z, counts.size)
    return total


def _marginal_precision(posterior: Posterior, vertices: Integers) -> Floats:
    """The prior's precision on these vertices, with the others integrated out."""
    covariance = np.empty((len(vertices),) * 2)
    for block in blocks(len(vertices), _COLUMNS_AT_ONCE):
        sources = 1.0 * (np.arange(len(posterior.sharpness))[:, None] == vertices[block])
        covariance[:, block] = posterior.solve(sources, _MARGINAL_TOLERANCE)[vertices]
    return linalg.inv((covariance + covariance.T) / 2) - np.diag(posterior.sharpness[vertices])


def _run_chains(
    precision: Floats,
    probit: Probit,
    u: Floats,
    n_steps: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Floats:
    """Preconditioned Crank-Nicolson, on one independent chain for each sample and class.

    A proposal leaves the prior invariant, so only the likelihood decides on it. Each step moves
    all the vertices together, and then each under its prior given the rest: the first kind of
    move suits labels that are tied closely, and the second those that are not.
    """
    values, vectors = linalg.eigh(precision)
    # Where τ = 0 leaves the prior flat, the joint move leaves that direction to the single ones.
    proper = values > 1e-9 * values[-1]
    vectors, deviations = vectors[:, proper], values[proper, None] ** -0.5
    chains, joint_size = (len(u), u.shape[2]), 0.5
    misfit = probit.misfit(u)
    for step in workers.track(range(n_steps), n_steps, "sampling"):
        coordinates = vectors.T @ u
        moved = _propose(coordinates, deviations, joint_size, generator)
        proposal = u + vectors @ (moved - coordinates)
        proposed = probit.misfit(proposal)
        accept = (proposed - misfit).sum(axis=1) < generator.standard_exponential(chains)
        u, misfit = np.where(accept[:, None], (proposal, proposed), (u, misfit))
        if step < n_steps // 2:
            joint_size = min(1.0, joint_size * np.exp(accept.mean() - _TARGET_ACCEPTANCE))

        for vertex, row in enumerate(precision):
            own = u[:, vertex]
            mean = own - row @ u / row[vertex]
            size = generator.random(chains) ** 2
            proposal = mean + _propose(own - mean, row[vertex] ** -0.5, size, generator)
            proposed = probit.misfit(proposal, vertex)
            accept = proposed - misfit[:, vertex] < generator.standard_exponential(chains)
            own[accept], misfit[:, vertex][accept] = proposal[accept], proposed[accept]
    return u


def _propose(
    centered: Floats, deviation: Floats, size: Floats | float, generator: np.random.Generator
) -> Floats:
    noise = deviation * generator.standard_normal(centered.shape)
    return np.sqrt(1 - size**2) * centered + size * noise
