"""Classification by the posterior under a Gaussian prior on the graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, softmax
from sklearn.utils.validation import check_is_fitted

from knncut.estimators.fitted import fitted_attribute
from knncut.graph.graph import Graph
from knncut.learning.base import GraphClassifier, Learnt, per_copy, squeeze
from knncut.learning.centering import margins
from knncut.learning.chains import MAX_SAMPLED_LABELS, draw_latent
from knncut.learning.expansion import Expansion, expand
from knncut.learning.posterior import condition, covariance_factor
from knncut.learning.precision import Precision
from knncut.learning.prior import Prior, is_small
from knncut.learning.probit import Probit, find_mode
from knncut.learning.suggest import most_informative, rank_rows
from knncut.learning.task import Task
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import (
    RandomState,
    check_choice,
    check_count,
    check_memory,
    check_number,
    check_seed,
)
from knncut.runtime.workers import Workers

NOISES = ("gaussian", "probit")

# Eigenvectors only speed up a fit, but they are all that suggestions see of the covariance.
_FITTING_MODES, _SUGGESTING_MODES = 24, 64
# Labels this many times as precise as the prior are as good as exact, and more would lose digits.
_MAX_FIDELITY = 1e9
# An `Expansion` costs two multigrid solves a label, and a `Precision` about ten a class.
_LABELS_TO_EXPAND, _LABELS_TO_EXPAND_PER_CLASS, _MAX_EXPANDED = 64, 5, 1000
# An expansion needs the prior's deviations to span fewer digits than a double has.
_MAX_EXPANDED_DIGITS = 9
_MIN_MISFIT = 1e-14
_MIN_UNCERTAINTY = 1e-6
_BYTES_PER_SAMPLED_VALUE = 48


@dataclass(frozen=True, eq=False)
class FittedPosterior:
    """The posterior on a task's vertices. `probit` is None under Gaussian noise.

    `fidelity` is the precision of the labels at each labelled vertex, and `noise` the variance of
    one label. `uncertainty` is near 0 where the class is sure.
    """

    task: Task
    alpha: float
    tau: float
    probit: Probit | None
    seed: int
    noise: float
    fidelity: Floats
    mode: Floats
    variance: Floats
    uncertainty: Floats

    @cached_property
    def function(self) -> Floats:
        """The mode on the rows."""
        return squeeze(self.task.per_row(self.mode))

    @cached_property
    def std(self) -> Floats:
        """The standard deviation on the rows."""
        return np.where(self.task.reached, self.task.per_row(np.sqrt(self.variance)), np.inf)


@dataclass(eq=False, repr=False, kw_only=True)
class BayesianGraphClassifier(GraphClassifier):
    """Classify with uncertainty, under a Gaussian prior of precision (Δ + tau²)^alpha.

    Δ is the graph's Laplacian, degrees less weights. Each class has a function u, whose labels y
    are 1 in the class and -1 outside it. Under Gaussian noise the MAP minimises
    ½ ⟨(Δ + tau²)^alpha u, u⟩ + Σ (u_i - y_i)² / (2 gamma²).

    Parameters
    ----------
    n_neighbors : int or "theory"
    alpha : positive float
        Higher is smoother, and slower. It need not be a whole number.
    tau : float, optional
        At 0 the prior is flat on constants. By default tau² is Δ's least positive eigenvalue.
    gamma : positive float
        The standard deviation of the noise.
    noise : {"gaussian", "probit"}
        Whether a label is u plus noise, or the sign of that.
    unlabeled : object
        The value in y that marks a row as unlabelled, as a missing value also does.
    affinity, weights, mutual, metric, neighbors, random_state, n_jobs, progress
        As in `CutClustering`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row.
    function_ : ndarray of shape (n_rows, n_classes), or (n_rows,) for the second of two classes
        The MAP.
    std_ : ndarray of shape (n_rows,)
        The posterior's standard deviation; infinite in a component without a label. Above 800
        vertices it is partly estimated from draws. For probit it is Laplace's approximation.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        The chance of each class's label being 1, scaled to add up to 1. Under Gaussian noise the
        variances are first multiplied by the one factor that makes the labels most likely.
    tau_ : float
    graph_ : Graph

    References
    ----------
    Bertozzi, Luo, Stuart and Zygalakis, "Uncertainty quantification in graph-based classification
    of high dimensional data", SIAM/ASA Journal on Uncertainty Quantification, 2018.

    Examples
    --------
    >>> import knncut, networkx
    >>> model = knncut.BayesianGraphClassifier().fit(networkx.path_graph(9), {0: "a", 8: "b"})
    >>> int(model.std_.argmax()), model.suggest().tolist()
    (4, [4])
    >>> model.sample(100).shape
    (100, 9)
    """

    alpha: float = 2.0
    tau: float | None = None
    gamma: float = 0.5
    noise: str = "gaussian"
    random_state: RandomState = 0

    function_ = fitted_attribute("details.function")
    std_ = fitted_attribute("details.std")
    tau_ = fitted_attribute("details.tau")

    def sample(
        self, n_samples: int = 1, *, n_steps: int = 200, random_state: RandomState = 0
    ) -> Floats:
        """Draw independent functions from the posterior.

        Gaussian noise gives exact draws. For probit, each is the end of its own preconditioned
        Crank-Nicolson chain of `n_steps` sweeps, and at most 2,000 vertices may have labels.

        Returns an array of shape (n_samples, *function_.shape).
        """
        check_is_fitted(self)
        fitted: FittedPosterior = self._fitted.details
        n_samples, n_steps = check_count("n_samples", n_samples), check_count("n_steps", n_steps)
        task, generator = fitted.task, np.random.default_rng(check_seed(random_state))
        check_memory(
            _BYTES_PER_SAMPLED_VALUE * n_samples * len(task.vertex_of_row) * fitted.mode.shape[1],
            f"Drawing {n_samples:,} samples",
            "Draw fewer at a time.",
        )
        shape = (task.n_vertices, n_samples, fitted.mode.shape[1])
        with Workers(self.n_jobs, self.progress) as workers, single_threaded_blas():
            fidelity = task.n_votes[task.labeled] / fitted.noise
            prior = _pose_prior(task, fitted.alpha, fitted.tau, fitted.seed, workers)[1]
            posterior = condition(prior, fidelity, workers)
            means = fitted.mode[:, None]
            if fitted.probit is not None:
                _check_chain_size(fitted.probit)
                latent = draw_latent(
                    posterior, fitted.probit, fitted.mode, n_samples, n_steps, generator, workers
                )
                means = posterior.mean(np.hstack(list(latent))).reshape(shape)
            draws = means + posterior.draw(shape[1] * shape[2], generator).reshape(shape)
        return squeeze(task.per_row(draws).swapaxes(0, 1))

    def suggest(self, n_rows: int = 1) -> Integers:
        """The numbers of the unlabelled rows that are most worth labelling next, best first.

        They are chosen together, to remove the most variance where the class is in doubt. A
        component without a label comes first if it is larger than one label's share of the rows,
        and otherwise last. Fewer rows come back if fewer distinct ones are unlabelled.
        """
        check_is_fitted(self)
        fitted: FittedPosterior = self._fitted.details
        count, task = check_count("n_rows", n_rows), fitted.task
        with Workers(self.n_jobs, self.progress) as workers, single_threaded_blas():
            prior = Prior(task, fitted.alpha, fitted.tau, _SUGGESTING_MODES, fitted.seed, workers)
            factor = covariance_factor(prior, np.flatnonzero(task.labeled), fitted.fidelity)
            total = fitted.variance + fitted.noise
            picks = most_informative(task, factor, total, fitted.uncertainty, count, workers)
        return rank_rows(self.graph_.canonical, task, picks, count)

    def _check_parameters(self) -> None:
        check_number("alpha", self.alpha)
        check_number("gamma", self.gamma)
        check_choice("noise", self.noise, NOISES)
        if self.tau is not None:
            check_number("tau", self.tau, strict=False)

    def _learn(self, task: Task, graph: Graph, classes: Array, workers: Workers) -> Learnt:
        task, seed = per_copy(task, graph), check_seed(self.random_state)
        probit = self._pose_probit(task) if self.noise == "probit" else None
        spectrum, prior = _pose_prior(task, self.alpha, self.tau, seed, workers)
        vertices, noise = prior.vertices, self.gamma**2
        if probit is None:
            noise = max(noise, 1 / (_MAX_FIDELITY * (spectrum.diagonal.max() or 1)))
            fidelity = task.n_votes[vertices] / noise
            posterior = condition(prior, fidelity, workers)
            observed = 2 * task.targets[vertices] - 1
            mode = posterior.mean(observed)
            # The maximum-likelihood factor on all variances is twice the least energy per label.
            misfit = np.mean(1 - mode[vertices] * observed, axis=1)
            amplitude = max(np.average(misfit, weights=fidelity), _MIN_MISFIT) / noise
        else:
            mode, amplitude = find_mode(prior, probit, workers), 1.0
            # Laplace's approximation, at the classes' mean curvature.
            fidelity = probit.derivatives(mode[vertices])[1].mean(axis=1)
            posterior = condition(prior, fidelity, workers)
        variance = posterior.variance(np.random.default_rng(seed))
        scores = mode / np.sqrt(amplitude * (variance + noise))[:, None]
        scores = np.hstack([-scores, scores]) if task.n_classes == 2 else scores
        distributions = softmax(log_ndtr(scores), axis=1)
        uncertainty = np.maximum(1 - margins(distributions), _MIN_UNCERTAINTY)
        return distributions, FittedPosterior(
            task,
            self.alpha,
            spectrum.tau,
            probit,
            seed,
            noise,
            fidelity,
            mode,
            variance,
            uncertainty,
        )

    def _pose_probit(self, task: Task) -> Probit:
        if self.tau == 0 and not (task.by_component(np.ones(task.n_vertices)) @ task.votes).all():
            raise ValueError(
                "With noise='probit' and tau=0 there is no posterior, because a component of the "
                "graph lacks labels of some class. Use a positive tau, or the default."
            )
        n_votes = task.n_votes[task.labeled, None]
        inside = np.rint(task.targets[task.labeled] * n_votes)
        return Probit(inside, n_votes - inside, self.gamma)


def _pose_prior(
    task: Task, alpha: float, tau: float | None, seed: int, workers: Workers
) -> tuple[Prior, Expansion | Precision]:
    """The prior, and the form of it in which this task is solved soonest."""
    vertices = np.flatnonzero(task.labeled)
    limit = np.clip(_LABELS_TO_EXPAND_PER_CLASS * task.n_classes, _LABELS_TO_EXPAND, _MAX_EXPANDED)
    if is_small(task) or (alpha % 2 == 0 and len(vertices) <= limit):
        prior = Prior(task, alpha, tau, 1, seed, workers)
        digits = alpha / 2 * np.log10(prior.top / (prior.gap + prior.tau**2))
        if prior.complete or digits <= _MAX_EXPANDED_DIGITS:
            return prior, expand(task, prior, seed, workers)
    prior = Prior(task, alpha, tau, _FITTING_MODES, seed, workers)
    return prior, Precision(prior, vertices, workers)


def _check_chain_size(probit: Probit) -> None:
    if len(probit.inside) > MAX_SAMPLED_LABELS:
        raise ValueError(
            f"Sampling with noise='probit' takes at most {MAX_SAMPLED_LABELS:,} labelled points; "
            f"got {len(probit.inside):,}. noise='gaussian' has no limit."
        )
