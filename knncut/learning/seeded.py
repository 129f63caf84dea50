"""Classification by a seeded cut."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.learning.base import GraphClassifier, Learnt
from knncut.learning.centering import one_hot
from knncut.learning.seeded_cut import seeded_cut
from knncut.learning.task import Task
from knncut.objectives.objective import check_objective, default_objective
from knncut.runtime.arrays import Array, Floats
from knncut.runtime.checks import RandomState, check_choice, check_seed
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.effort import EFFORTS
from knncut.solvers.problem import Settings


@dataclass(eq=False, repr=False, kw_only=True)
class SeededCutClassifier(GraphClassifier):
    """Classify by a balanced cut of the graph that holds each labelled row in its class.

    This is the classifier for very few labels. It starts from Poisson learning and from the
    clusters of `cluster` matched to the labels, and the multilevel solver recombines the two. A cut
    could meet a label by cutting out that one vertex, so it also pays for overruling Poisson
    learning where that is sure. More labels raise that price, and make balance matter less.

    From ten labels a class, held-out labels show whether the classes overlap. If they do, a cut
    would follow chance gaps, so the result is Laplace learning with soft labels instead.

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
        The value in y that marks a row as unlabelled, as a missing value also does.
    affinity, weights, mutual, metric, neighbors, random_state, n_jobs, progress
        As in `CutClustering`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row. Copies of a row with different labels get the commonest.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        1 for a row's class and 0 for the others: a cut gives no probabilities.
    graph_ : Graph

    References
    ----------
    Calder, Cook, Thorpe and Slepčev, "Poisson learning: graph based semi-supervised learning at
    very low label rates", ICML 2020.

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

    proportions: Any = None
    objective: str | None = None
    effort: str = "standard"
    random_state: RandomState = 0

    def _check_parameters(self) -> None:
        check_choice("effort", self.effort, EFFORTS)
        if self.objective is not None:
            check_objective(self.objective)

    def _learn(self, task: Task, graph: Graph, classes: Array, workers: Workers) -> Learnt:
        objective = check_objective(self.objective or default_objective(graph).name)
        settings = Settings(self.effort, check_seed(self.random_state), workers)
        return one_hot(
            seeded_cut(task, objective, settings, self._shares(classes.tolist())), task.n_classes
        ), None

    def _shares(self, classes: list[Any]) -> Floats | None:
        given = self.proportions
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
