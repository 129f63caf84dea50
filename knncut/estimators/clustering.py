"""Clustering by a balanced cut, as a scikit-learn estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClusterMixin

from knncut.api import balanced_cut, cluster
from knncut.estimators.base import GraphEstimator
from knncut.estimators.fitted import Fitted, fitted_attribute
from knncut.estimators.kernels import Poll, average_agreeing
from knncut.estimators.voting import vote
from knncut.graph.build import NeighborCount
from knncut.points.metrics import Metric
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState
from knncut.selection.cut import Cut
from knncut.selection.membership import confidence


@dataclass(frozen=True, eq=False)
class FittedClustering(Fitted):
    """The cut, and a copy of its labels that the user cannot reach."""

    cut: Cut
    labels: Integers

    @cached_property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @cached_property
    def confidence(self) -> Floats:
        """The `confidence_` of each row."""
        return confidence(self.cut.graph.canonical, self.labels, self.cut.fragments)

    @cached_property
    def reach(self) -> Floats:
        """The length from each row to its k-th neighbour."""
        graph = self.input.graph.canonical
        assert graph.geometry is not None
        return graph.rows.to_rows(graph.geometry.reach)

    def vote(self, poll: Poll) -> Integers:
        """The cluster of each polled point."""
        return vote(poll, self.labels, self.n_clusters)

    def average_confidence(self, poll: Poll) -> Floats:
        """The confidence of each polled point."""
        winners = self.vote(poll)
        average_agreeing(
            poll, self.labels, winners, self.confidence, means := np.empty(len(winners))
        )
        if len(poll.lengths):
            ratios = (poll.lengths / self.reach[poll.rows]).reshape(len(means), -1).min(axis=1)
            means /= np.maximum(ratios, 1) ** 2
        return means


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
    balance, effort, min_size, random_state, n_jobs, progress
        See `cluster`.
    objective, method : str, optional
        Naming either one makes the cut of `balanced_cut`, in place of that of `cluster`.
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

    _fitted: FittedClustering
    cut_ = fitted_attribute("cut")
    labels_ = fitted_attribute("cut.labels")
    value_ = fitted_attribute("cut.value")
    n_clusters_ = fitted_attribute("n_clusters")
    confidence_ = fitted_attribute("confidence")

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 2,
        *,
        n_neighbors: NeighborCount = 10,
        affinity: str = "nearest_neighbors",
        balance: float = 1.0,
        objective: str | None = None,
        method: str | None = None,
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
        self.balance = balance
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
        names = ("n_clusters", "effort", "min_size", "random_state", "n_jobs", "progress")
        options = {name: getattr(self, name) for name in names}
        is_classical = self.objective is not None or self.method is not None
        if is_classical and self.balance != 1:
            raise ValueError("balance cannot be combined with an objective or a method.")
        fitted_input = self._read_input(X)
        if is_classical:
            method = "multilevel" if self.method is None else self.method
            cut = balanced_cut(
                fitted_input.graph, objective=self.objective, method=method, **options
            )
        else:
            cut = cluster(fitted_input.graph, balance=self.balance, **options)
        self._fitted = FittedClustering(fitted_input, cut, cut.labels.astype(np.int64))
        return self

    def predict(self, X: Any) -> Integers:
        """The cluster that holds most of the weight of each point's neighbours.

        A fitted row gets its own label, and a precomputed row with no neighbours gets -1.
        """
        return self._poll(X, lambda poll: self._fitted.vote(poll))

    def predict_confidence(self, X: Any) -> Floats:
        """The mean `confidence_` of each point's neighbours, with 0 for those outvoted.

        For a point that no fitted row has within the distance to its own k-th neighbour, it falls
        with the square of the distance.
        """
        return self._poll(X, lambda poll: self._fitted.average_confidence(poll))
