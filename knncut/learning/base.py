"""What the four classifiers share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from knncut.estimators.base import GraphEstimator
from knncut.estimators.fitted import Fitted, fitted_attribute
from knncut.estimators.kernels import Poll, find_likeliest, mix
from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED
from knncut.graph.rows import RowMap
from knncut.learning.labels import decode_labels, encode_labels, read_labels
from knncut.learning.task import Task, pose_task
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers

# Each vertex's distribution over the classes, and the classifier's `details`.
Learnt = tuple[Floats, Any]


@dataclass(frozen=True, eq=False)
class FittedClassifier(Fitted):
    """Each row's distribution over the classes, and its `codes`: the likeliest class, or -1.

    `mark` stands for no class, and `details` is what the particular classifier keeps besides.
    """

    classes: Array
    mark: Any
    distributions: Floats
    codes: Integers
    details: Any

    @cached_property
    def transduction(self) -> Array:
        """Each row's class."""
        return decode_labels(self.classes, self.codes, self.mark)

    def mix(self, poll: Poll) -> Floats:
        """The distribution of each polled point."""
        mixtures = np.empty((len(poll.indptr) - 1, len(self.classes)))
        mix(poll, self.codes, self.distributions, mixtures)
        return mixtures

    def find_likeliest(self, poll: Poll) -> Integers:
        """The code of each polled point."""
        codes = np.empty(len(poll.indptr) - 1, dtype=np.int64)
        find_likeliest(poll, self.codes, self.distributions, np.empty(len(self.classes)), codes)
        return codes


@dataclass(eq=False, repr=False, kw_only=True)
class GraphClassifier(ClassifierMixin, GraphEstimator):
    """The base of classifiers that spread labels over the graph of X.

    A subclass checks its own parameters, and learns a distribution over the classes for each
    vertex of a `Task`.
    """

    unlabeled: Any = -1

    _fitted: FittedClassifier = field(init=False)
    classes_ = fitted_attribute("classes")
    transduction_ = fitted_attribute("transduction")
    label_distributions_ = fitted_attribute("distributions")

    def fit(self, X: Any, y: Any) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns), or a graph
            Points, labelled or not. A graph is a `Graph` or a networkx graph.
        y : array of shape (n_rows,), or a mapping from some nodes to their classes
            Classes as text or whole numbers, and -1 (see `unlabeled`) or a missing value where
            there is none. A pandas Series is matched by its index to named nodes or rows.
        """
        self._check_parameters()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        fitted_input, mark = self._read_input(X), self.unlabeled
        graph = fitted_input.graph
        labels, rows = read_labels(y, X, graph.canonical.rows, mark)
        classes, codes = encode_labels(labels, rows, graph.n_rows, mark)
        task = pose_task(graph.canonical, codes, len(classes))
        with Workers(self.n_jobs, self.progress) as workers, single_threaded_blas():
            distributions, details = self._learn(task, graph, classes, workers)
        distributions = task.per_row(distributions, unknown=1 / task.n_classes)
        unknown = task.vertex_of_row == UNLABELED
        codes = np.where(unknown, UNLABELED, distributions.argmax(axis=1))
        if unknown.any():
            warn(
                f"{unknown.sum():,} of {graph.n_rows:,} vertices are in components that "
                f"hold no label, so transduction_ is {mark!r} there. Label a vertex of "
                "each component to classify them."
            )
        fitted = FittedClassifier(fitted_input, classes, mark, distributions, codes, details)
        self._fitted = self._finish(fitted, task)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of `label_distributions_` over each new point's neighbours.

        Returns an array of shape (n_new, n_classes), with the columns in the order of `classes_`.
        """
        return self._poll(X, lambda poll: self._fitted.mix(poll))

    def predict(self, X: Any) -> Array:
        """The most probable class of each new point. A fitted row keeps its `transduction_`."""
        codes = self._poll(X, lambda poll: self._fitted.find_likeliest(poll))
        return decode_labels(self._fitted.classes, codes, self._fitted.mark)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on those rows of X that y labels."""
        predicted = self.predict(X)
        labels, rows = read_labels(y, X, RowMap(np.arange(len(predicted))), self._fitted.mark)
        if not len(rows):
            raise ValueError("y labels no row of X, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(predicted[rows] == labels, weights=weights))

    def _finish(self, fitted: FittedClassifier, task: Task) -> FittedClassifier:
        return fitted

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _learn(self, task: Task, graph: Graph, classes: Array, workers: Workers) -> Learnt:
        raise NotImplementedError


def per_copy(task: Task, graph: Graph) -> Task:
    """The task with Gaussian weights divided by the mean number of copies, which they grow with.

    Otherwise repeating every row would strengthen the graph against the labels.
    """
    factor = task.copies.mean() if graph.weights == "gaussian" else 1
    return task if factor == 1 else replace(task, edges=task.edges / factor)


def squeeze(values: Floats) -> Floats:
    """Drop the last axis where it has the single column that two classes need."""
    return values[..., 0] if values.shape[-1] == 1 else values
