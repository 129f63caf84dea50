"""What the four classifiers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from knncut.estimators.base import GraphEstimator
from knncut.estimators.kernels import Poll, find_likeliest, mix
from knncut.graph.build import NeighborCount
from knncut.graph.per_row import UNLABELED
from knncut.learning.labels import decode_labels, encode_labels, read_labels
from knncut.learning.task import Task, pose_task
from knncut.points.cloud import Metric
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers


class GraphClassifier(ClassifierMixin, GraphEstimator):
    """The base of classifiers that spread labels over the graph of X.

    A subclass checks its own parameters, and learns a distribution over the classes for each
    vertex of a `Task`.
    """

    def __init__(
        self,
        n_neighbors: NeighborCount,
        unlabeled: Any,
        affinity: str,
        weights: str,
        mutual: bool,
        metric: Metric,
        neighbors: str,
        n_jobs: int | None,
        progress: bool | None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.unlabeled = unlabeled
        self.affinity = affinity
        self.weights = weights
        self.mutual = mutual
        self.metric = metric
        self.neighbors = neighbors
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns), or a graph
            Points, labelled or not. A graph is a `Graph` or a networkx graph.
        y : array of shape (n_rows,), or a mapping from some nodes to their classes
            Classes as text or whole numbers, and -1 (see `unlabeled`) where there is none.
        """
        self._check_parameters()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        graph = self._fit_graph(X)
        self.classes_, codes = encode_labels(graph, y, self.unlabeled)
        task = pose_task(graph.canonical, codes, len(self.classes_))
        with Workers(self.n_jobs, self.progress) as workers, single_threaded_blas():
            distributions = self._learn(task, workers)
        self.label_distributions_ = task.per_row(distributions, unknown=1 / task.n_classes)
        unknown = task.vertex_of_row == UNLABELED
        self._codes = np.where(unknown, UNLABELED, self.label_distributions_.argmax(axis=1))
        self.transduction_ = decode_labels(self.classes_, self._codes, self.unlabeled)
        if unknown.any():
            warn(
                f"{unknown.sum():,} of {graph.n_rows:,} vertices are in components that "
                f"hold no label, so transduction_ is {self.unlabeled!r} there. Label a vertex of "
                "each component to classify them."
            )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of `label_distributions_` over each new point's neighbours.

        Returns an array of shape (n_new, n_classes), with the columns in the order of `classes_`.
        """
        check_is_fitted(self, "classes_")
        return self._poll(X, self._mix, (float, (len(self.classes_),)))

    def predict(self, X: Any) -> Array:
        """The most probable class of each new point. A fitted row keeps its `transduction_`."""
        codes = self._poll(X, self._find_likeliest, np.int64)
        return decode_labels(self.classes_, codes, self.unlabeled)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on those rows of X that y labels."""
        labels, known = read_labels(y, self.unlabeled)
        weight = None if sample_weight is None else np.asarray(sample_weight)[known]
        right = self.predict(X)[known] == labels[known]
        return accuracy_score(np.ones_like(right), right, sample_weight=weight)

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_known" in state:  # as version 0.1.0 pickled it
            likeliest = state["label_distributions_"].argmax(axis=1)
            state["_codes"] = np.where(state.pop("_known"), likeliest, UNLABELED)
        super().__setstate__(state)

    def _learn(self, task: Task, workers: Workers) -> Floats:
        raise NotImplementedError

    def _mix(self, poll: Poll, mixtures: Floats) -> None:
        mix(poll, self._codes, self.label_distributions_, mixtures)

    def _find_likeliest(self, poll: Poll, codes: Integers) -> None:
        scratch = np.empty(len(self.classes_))
        find_likeliest(poll, self._codes, self.label_distributions_, scratch, codes)


def squeeze(values: Floats) -> Floats:
    """Drop the last axis where it has the single column that two classes need."""
    return values[..., 0] if values.shape[-1] == 1 else values
