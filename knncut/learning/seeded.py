"""The balanced cut that keeps labelled vertices in their classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from knncut.graph.build import DEFAULT_K, NeighborCount
from knncut.learning.base import GraphClassifier
from knncut.learning.centering import center, margins, one_hot
from knncut.learning.laplace import interpolate
from knncut.learning.task import Task
from knncut.objectives.objective import check_objective
from knncut.points.cloud import Metric
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_choice, check_seed
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.anchored import Anchors, solve_anchored
from knncut.solvers.multilevel.effort import EFFORTS
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# With one label a class, overruling all the Poisson solution costs this many times its own cut.
_TRUST = 1.5
# Each further label a class adds this much ballast: the labels take over from the balance.
_BALLAST_PER_LABEL = 0.1
_MAX_BALLAST = 10
# The unsupervised start spends no cluster on a clump under this much of an even share.
_FLOOR_SHARE = 0.25
# Where labels are many, each is tested by holding it with only this share of a vertex's edges.
# It is outvoted if its class then has under _OUTVOTED of the best score there.
_GENTLE, _OUTVOTED = 0.03, 0.4
_MIN_VOTERS = 10


class SeededCutClassifier(GraphClassifier):
    """Classify by a balanced cut of the graph that holds each labelled row in its class.

    This is the classifier for very few labels. It starts from Poisson learning and from the
    unsupervised cut matched to the labels, and the multilevel solver blends the two. A cut could
    meet a label by cutting out that one vertex, so it also pays for overruling Poisson learning
    where that is sure. More labels raise that price, and make balance matter less. From ten
    labels a class, one that those around it clearly outvote is kept but does not spread.

    Parameters
    ----------
    n_neighbors : int or "theory"
    proportions : array of shape (n_classes,), or a mapping from class to number, optional
        The relative sizes of the classes, in the order of `classes_`. Each class then gets at
        least 97% of its share of the rows, as far as labels and components allow.
    objective : {"cheeger", "ratio", "conductance", "normalized"}, optional
        By default "cheeger" for points, and "conductance" for a supplied graph.
    effort : {"fast", "standard", "thorough"}
    unlabeled : object
        The value in y that marks a row as unlabelled. None stands for None and NaN.
    affinity, weights, mutual, metric, neighbors, random_state, n_jobs, progress
        As in `CutClustering`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row. Copies of a row with different labels get the commonest.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        1 for a row's class and 0 for the others: a cut has no doubts.
    graph_ : Graph

    Examples
    --------
    >>> import knncut, numpy as np
    >>> from sklearn.datasets import load_digits
    >>> X, digit = load_digits(return_X_y=True)
    >>> y = np.where(np.arange(len(X)) < 20, digit, -1)
    >>> model = knncut.SeededCutClassifier().fit(X, y)
    >>> bool(np.mean(model.transduction_ == digit) > 0.9)
    True
    """

    def __init__(
        self,
        n_neighbors: NeighborCount = DEFAULT_K,
        *,
        proportions: Any = None,
        objective: str | None = None,
        effort: str = "standard",
        unlabeled: Any = -1,
        affinity: str = "nearest_neighbors",
        weights: str = "gaussian",
        mutual: bool = False,
        metric: Metric = "euclidean",
        neighbors: str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            n_neighbors, unlabeled, affinity, weights, mutual, metric, neighbors, n_jobs, progress
        )
        self.proportions = proportions
        self.objective = objective
        self.effort = effort
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_choice("effort", self.effort, EFFORTS)
        if self.objective is not None:
            check_objective(self.objective)

    def _learn(self, task: Task, workers: Workers) -> Floats:
        default = "conductance" if self.graph_.dim is None else "cheeger"
        objective = check_objective(self.objective or default)
        problem = Problem(task.edges, task.copies, objective, task.n_classes)
        settings = Settings(self.effort, check_seed(self.random_state), workers)
        shares = self._shares()
        labels = seeded_cut(_without_outvoted(task, workers), problem, shares, settings)
        labels = np.where(task.labeled, task.votes.argmax(axis=1), labels)
        return one_hot(labels, task.n_classes)

    def _shares(self) -> Floats | None:
        given, classes = self.proportions, self.classes_.tolist()
        if given is None:
            return None
        if isinstance(given, Mapping):
            given = [given.get(name, np.nan) for name in classes]
        shares = np.asarray(given, dtype=np.float64)
        if shares.shape != (len(classes),) or not np.all((shares > 0) & (shares < np.inf)):
            raise ValueError(
                f"proportions must have a positive number for each of the classes {classes}; "
                f"got {self.proportions!r}."
            )
        return shares / shares.sum()


def _without_outvoted(task: Task, workers: Workers) -> Task:
    """The task less the labels that those around them outvote, as where classes overlap."""
    firmness = _GENTLE * task.degree.mean()
    if task.labeled.sum() < _MIN_VOTERS * task.n_classes or not firmness:
        return task
    scores = center(task, task.for_each_class(interpolate(task, firmness, workers)))
    upheld = np.max(scores * (task.votes > 0), axis=1) >= _OUTVOTED * scores.max(axis=1)
    kept = task.votes * upheld[:, None]
    # No component loses its last label of a class.
    is_gone = task.by_component(np.ones(task.n_vertices)) @ kept == 0
    upheld |= (task.votes * is_gone[task.component]).any(axis=1)
    return replace(task, votes=task.votes * upheld[:, None])


def seeded_cut(task: Task, problem: Problem, shares: Floats | None, settings: Settings) -> Integers:
    """The class of each vertex."""
    scores = center(task, task.for_each_class(interpolate(task, np.inf, settings.workers)))
    preferred = np.where(task.labeled, task.votes.argmax(axis=1), scores.argmax(axis=1))
    arcs = task.edges.tocoo()
    crossing = preferred[arcs.row] != preferred[arcs.col]
    contested = np.isin(task.component, task.component[arcs.row[crossing]])
    sureness = task.degree * margins(scores) * (contested & ~task.labeled)
    if not sureness.any() and shares is None:
        return preferred

    labels_per_class = max(1.0, task.labeled.sum() / task.n_classes)
    price = _TRUST * np.sqrt(labels_per_class) * arcs.data[crossing].sum() / 2
    anchors = Anchors(
        preferred,
        attachment=price * sureness / (sureness.sum() or 1),
        held=task.labeled | ~contested,
        ballast=min(_BALLAST_PER_LABEL * (labels_per_class - 1), _MAX_BALLAST),
        proportions=shares,
    )
    starts = [preferred]
    if task.n_vertices >= task.n_classes:
        starts.append(_match_clusters(problem, scores, settings))
    return solve_anchored(problem, anchors, starts, settings)


def _match_clusters(problem: Problem, scores: Floats, settings: Settings) -> Integers:
    """The unsupervised cut, its clusters paired with the classes that they score highest for."""
    floor = max(1, int(_FLOOR_SHARE * problem.n_vertices / problem.n_clusters))
    clusters = solve_multilevel(replace(problem, min_size=floor), settings)
    agreement = one_hot(clusters, problem.n_clusters).T @ scores
    return linear_sum_assignment(agreement, maximize=True)[1][clusters]
