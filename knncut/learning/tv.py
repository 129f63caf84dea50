"""Classification by empirical risk plus total variation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from knncut.estimators.fitted import fitted_attribute
from knncut.graph.graph import Graph
from knncut.learning.base import FittedClassifier, GraphClassifier, Learnt
from knncut.learning.centering import one_hot
from knncut.learning.potts import Potts
from knncut.learning.task import Task
from knncut.learning.validation import best_of_noisy, draw_folds, without_labels
from knncut.learning.wide_vote import WideVote
from knncut.objectives.variation import gtv, total_variation
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.checks import RandomState, check_number, check_seed, warn
from knncut.runtime.workers import Workers

# The prices tried, in units of `Potts.unit_price`. On noisy labels the best is near 2 with binary
# weights, and near 5 with Gaussian ones.
_STRENGTHS = np.array([0.7, 1.4, 1.7, 2.1, 2.5, 3.1, 4, 5, 6.3, 8, 11, 16, 32, 64])
_TYPICAL_STRENGTH = 5
_MIN_LABELS_PER_CLASS = 10
# A class has not spread if it gets under this much of the share that its labels suggest.
_STRANDED_SHARE = 0.1


@dataclass(eq=False, repr=False, kw_only=True)
class TVClassifier(GraphClassifier):
    """Classify by minimising the share of wrong labels plus `lam` times the total variation.

    This is the classifier for many labels, some of them wrong. Classes expand in turn by minimum
    cuts. For two, that finds the exact minimiser of (1/q) Σ |u_i - y_i| + lam GTV(u), over the q
    labelled rows. For more, an edge counts once where the class changes.
    It warns when the labels are too few: the minimiser then merely cuts them out.

    A new point gets a vote of the labels around it, in which the minimiser counts for 15 labels.
    The first prediction chooses how many neighbours vote, on held-out labels.

    Parameters
    ----------
    n_neighbors : int or "theory"
    lam : positive float, optional
        The weight of `gtv`, or on a supplied graph of `total_variation`. By default it is the one
        that best predicts held-out labels.
    dim : positive float or "auto", optional
        The dimension in the scale of `gtv`. It only changes the units of `lam`.
    unlabeled : object
        The value in y that marks a row as unlabelled, as a missing value also does.
    affinity, weights, mutual, metric, neighbors, random_state, n_jobs, progress
        As in `CutClustering`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row. Where it differs from y, the label is suspect.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        1 for a row's class and 0 for the others.
    lam_ : float
        The weight that was used.
    graph_ : Graph

    References
    ----------
    García Trillos and Murray, "A new analytical approach to consistency and overfitting in
    regularized empirical risk minimization", European Journal of Applied Mathematics, 2017.

    Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts", IEEE
    Transactions on Pattern Analysis and Machine Intelligence, 2001.

    Examples
    --------
    >>> import knncut, numpy as np
    >>> from sklearn.datasets import make_moons
    >>> X, moon = make_moons(2000, noise=0.1, random_state=0)
    >>> y = np.where(np.arange(2000) % 5 == 0, 1 - moon, moon)
    >>> model = knncut.TVClassifier().fit(X, y)
    >>> bool(np.mean(model.transduction_ == moon) > 0.98)
    True
    """

    lam: float | None = None
    dim: float | Literal["auto"] | None = None
    random_state: RandomState = 0

    lam_ = fitted_attribute("details")

    def _check_parameters(self) -> None:
        if self.lam is not None:
            check_number("lam", self.lam)

    def _learn(self, task: Task, graph: Graph, classes: Array, workers: Workers) -> Learnt:
        price_per_lam = task.n_votes.sum() * self._variation_scale(graph)
        if self.lam is None:
            price = _validate(task, check_seed(self.random_state), workers)
        else:
            price = self.lam * price_per_lam
        potts = Potts(task.edges, task.votes, workers)
        potts.minimize(price)
        _warn_if_few(task, potts.labels)
        lam = float(self.lam or price / price_per_lam)
        return one_hot(potts.labels, task.n_classes), (lam, price)

    def _finish(self, fitted: FittedClassifier, task: Task) -> WideVote:
        lam, price = fitted.details
        shared = vars(fitted) | {"details": lam}
        return WideVote(**shared, given=task.given(), price=price, n_jobs=self.n_jobs)

    def _variation_scale(self, graph: Graph) -> float:
        """What a unit of cut adds to the variation."""
        if graph.dim is None or graph.n_edges == 0:
            return 1.0
        u = graph.canonical.rows.vertex_of_row
        return gtv(graph, u, self.dim) / total_variation(graph, u)


def _validate(task: Task, seed: int, workers: Workers) -> float:
    """The price of a unit of cut, in wrong labels, that best predicts held-out vertices."""
    folds = draw_folds(task, seed)
    hits = np.sum(workers.map(lambda fold: _hits(task, fold, workers), folds, "lam"), axis=0)
    # A held-out vertex shows neither that a low price keeps wrong labels, nor, after one sweep,
    # how far a high price wears classes away. So near ties go to the price that is typical.
    hits -= abs(np.log(_STRENGTHS / _TYPICAL_STRENGTH)) * np.sqrt(hits.max()) / 10
    # The next price up is checked, since the fit to all the labels may collapse a little sooner.
    while (best := best_of_noisy(hits)) > 0 and _collapses(task, folds[0], best + 1, workers):
        hits[best:] = -np.inf
    return float(_STRENGTHS[best] * task.n_votes.sum() / (task.degree.sum() or 1))


def _collapses(task: Task, held_out: Integers, step: int, workers: Workers) -> bool:
    """Whether at this price the commonest class takes whole others, which sweeps cannot see."""
    potts = Potts(task.edges, without_labels(task, held_out).votes, workers)
    price = _STRENGTHS.take(step, mode="clip") * potts.unit_price
    potts.approach(price)
    before = task.votes[held_out, potts.labels[held_out]].sum()
    potts.expand(int(task.votes.sum(axis=0).argmax()), price)
    after = task.votes[held_out, potts.labels[held_out]].sum()
    return bool(after < before - np.sqrt(task.n_votes[held_out].sum()))


def _hits(task: Task, held_out: Integers, workers: Workers) -> Floats:
    """How many held-out labels each price gets right."""
    potts = Potts(task.edges, without_labels(task, held_out).votes, workers)
    hits = np.zeros(len(_STRENGTHS))
    for index, strength in enumerate(_STRENGTHS):
        potts.sweep(strength * potts.unit_price)
        hits[index:] = task.votes[held_out, potts.labels[held_out]].sum()
        # A higher price brings back no hits that were lost beyond chance.
        if hits[index] < hits.max() - np.sqrt(task.n_votes[held_out].sum()):
            break
    return hits


def _warn_if_few(task: Task, labels: Integers) -> None:
    n_labels, others = int(task.n_votes.sum()), labels[~task.labeled]
    expected = task.votes.sum(axis=0) / n_labels * len(others)
    stranded = np.bincount(others, minlength=task.n_classes) < _STRANDED_SHARE * expected
    is_sparse = len(others) > task.labeled.sum()
    if is_sparse and (stranded.any() or n_labels < _MIN_LABELS_PER_CLASS * task.n_classes):
        warn(
            f"{n_labels:,} labels among {task.copies.sum():,} rows are too few for TVClassifier, "
            "which then cuts labelled points out rather than spread their classes. Use "
            "SeededCutClassifier."
        )
