"""Samples the probit posterior, by Markov chains on the labelled vertices."""

import numpy as np
from scipy import linalg
from scipy.special import log_ndtr, ndtri_exp

from knncut.learning.posterior import Posterior
from knncut.learning.probit import Probit
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers

# The sampler keeps a dense matrix over the labelled vertices.
MAX_SAMPLED_LABELS = 2000

_TARGET_ACCEPTANCE = 0.25


def draw_latent(
    posterior: Posterior,
    probit: Probit,
    mode: Floats,
    n_samples: int,
    n_steps: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Floats:
    """Draws of the noisy values behind the labels, averaged over each vertex's rows.

    Given these the posterior is the Gaussian one, which is how the chains, run on the labelled
    vertices alone, extend to the graph. The shape is (n_samples, n_labelled, n_columns).
    """
    precision = posterior.marginal_prior()
    start = np.tile(mode[posterior.vertices], (n_samples, 1, 1))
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
    return total / (probit.inside + probit.outside)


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
