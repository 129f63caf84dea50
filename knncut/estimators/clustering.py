"""Clustering by a balanced cut, as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from knncut.api import balanced_cut, choose_n_clusters, is_auto
from knncut.estimators.base import GraphEstimator
from knncut.estimators.confidence import confidence
from knncut.estimators.kernels import Poll, average_agreeing, vote
from knncut.graph.build import NeighborCount
from knncut.points.cloud import Metric
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState


class CutClustering(ClusterMixin, GraphEstimator):
    """Cluster by a balanced cut of the k-nearest-neighbour graph.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" chooses the number as `scan` does. If the data shows no clusters, it warns and
        makes one.
    n_neighbors : int or "theory"
        The k of `knn_graph`.
    affinity : {"nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"}
        What X holds: points; a square matrix of similarities; or a square matrix of distances to
        neighbours, as `KNeighborsTransformer` gives. A `Graph` or a networkx graph is always taken
        as it is. With a matrix, `predict` takes one with a column for each fitted row.
    objective, method, effort, min_size, random_state, n_jobs, progress
        See `balanced_cut`.
    weights, mutual, metric, neighbors
        See `knn_graph`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, from 0 for the largest. A fragment of a supplied graph has -1.
    n_clusters_ : int
    value_ : float
        The value of the cut; lower is better.
    confidence_ : ndarray of shape (n_rows,)
        The chance that three steps of a random walk from the row all stay in its cluster. It is
        computed when first read.
    cut_ : Cut
    graph_ : Graph
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import knncut
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(1000, noise=0.07, random_state=0)
    >>> model = knncut.CutClustering("auto").fit(X)
    >>> model.n_clusters_
    2
    >>> upper, lower = model.predict([[0, 1], [1, -0.5]])
    >>> bool(upper != lower)
    True
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 2,
        *,
        n_neighbors: NeighborCount = 10,
        affinity: str = "nearest_neighbors",
        objective: str | None = None,
        method: str = "multilevel",
        effort: str = "standard",
        min_size: int | None = None,
        weights: str = "gaussian",
        mutual: bool = False,
        metric: Metric = "euclidean",
        neighbors: str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.objective = objective
        self.method = method
        self.effort = effort
        self.min_size = min_size
        self.weights = weights
        self.mutual = mutual
        self.metric = metric
        self.neighbors = neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph of X and cut it. `y` is ignored."""
        names = ("objective", "method", "min_size", "random_state", "n_jobs", "progress")
        options = {name: getattr(self, name) for name in names}
        graph, n_clusters = self._fit_graph(X), self.n_clusters
        if is_auto(n_clusters):
            points = graph if self._index is None else X
            n_clusters = choose_n_clusters(graph, points, **options)
        self.cut_ = balanced_cut(graph, n_clusters=n_clusters, effort=self.effort, **options)
        self.labels_, self.value_ = self.cut_.labels, self.cut_.value
        self.n_clusters_ = self.cut_.n_clusters
        self._confidence: Floats | None = None
        # Users may edit `labels_`, and kernels index by these.
        self._labels = self.labels_.copy()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "labels_" in state and "_labels" not in state:  # as version 0.1.0 pickled it
            state["_labels"] = state["labels_"].copy()
            state["n_clusters_"] = int(state["_labels"].max()) + 1
        super().__setstate__(state)

    @property
    def confidence_(self) -> Floats:
        check_is_fitted(self, "cut_")
        if self._confidence is None:
            self._confidence = confidence(self.cut_)
        return self._confidence

    def predict(self, X: Any) -> Integers:
        """The cluster that holds most of the weight of each point's neighbours.

        A fitted row gets its own label, and a precomputed row with no neighbours gets -1.
        """
        return self._poll(X, self._vote, np.int64)

    def predict_confidence(self, X: Any) -> Floats:
        """The mean `confidence_` of each point's neighbours, with 0 for those outvoted."""
        fitted = self.confidence_

        def average(poll: Poll, means: Floats) -> None:
            self._vote(poll, winners := np.empty(len(means), np.int64))
            average_agreeing(poll, self._labels, winners, fitted, means)

        return self._poll(X, average, float)

    def _vote(self, poll: Poll, winners: Integers) -> None:
        vote(poll, self._labels, np.zeros(self.n_clusters_ + 1), winners)
