"""Clustering by a balanced cut, as a scikit-learn estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import ClassifierTags, Tags, _safe_indexing, check_consistent_length, indexable

from knncut.api import balanced_cut, cluster
from knncut.estimators.base import GraphEstimator
from knncut.estimators.fitted import Fitted, fitted_attribute
from knncut.estimators.kernels import Poll, average_agreeing, mix
from knncut.estimators.spectral_options import explain_spectral_options, refuse_kernel
from knncut.estimators.voting import vote_or_reject
from knncut.graph.build import NeighborCount
from knncut.graph.graph import is_graph
from knncut.graph.per_row import UNLABELED
from knncut.points.metrics import Metric
from knncut.results.cut import Cut
from knncut.results.membership import confidence, led_by, memberships
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.runtime.checks import RandomState

# The options that `cluster` has and `balanced_cut` lacks.
_CLUSTER_DEFAULTS = {"resolution": 1, "balance": 1, "max_size": None, "noise": False}


@dataclass(frozen=True, eq=False)
class FittedClustering(Fitted):
    """The cut, and a copy of its labels that the user cannot reach.

    If some rows of X had no weight, the cut is of those that `is_counted` marks.
    """

    cut: Cut
    labels: Integers
    is_counted: Flags | None = None

    @cached_property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @cached_property
    def confidence(self) -> Floats:
        """The confidence of each row of the cut."""
        return confidence(self.cut.graph.canonical, self.labels, self.cut.fragments)

    @cached_property
    def membership(self) -> Floats:
        """The membership of each row of the cut."""
        return memberships(self.cut.graph.canonical, self.labels)

    @property
    def labels_(self) -> Integers:
        """The public result, which like those below has an entry for every row of X."""
        return self._for_all_rows(self.labels, UNLABELED)

    @property
    def confidence_(self) -> Floats:
        return self._for_all_rows(self.confidence, 0)

    @property
    def membership_(self) -> Floats:
        return self._for_all_rows(self.membership, 0)

    @property
    def outlier_score_(self) -> Floats | None:
        geometry = self.cut.graph.canonical.geometry
        has_scores = geometry is not None and geometry.has_lengths
        return self._for_all_rows(self.cut.outlier_score, np.nan) if has_scores else None

    def _for_all_rows(self, values: Array, absent: float) -> Array:
        if self.is_counted is None:
            return values
        padded = np.full((len(self.is_counted), *values.shape[1:]), absent, values.dtype)
        padded[self.is_counted] = values
        return padded

    @cached_property
    def noise_limits(self) -> Floats | None:
        """The `Outliers.limits` of each row, or None if noise was not asked for."""
        return None if self.cut.outliers is None else self.cut.outliers.limits

    @cached_property
    def reach(self) -> Floats:
        """The length from each row to its k-th neighbour."""
        graph = self.input.graph.canonical
        assert graph.geometry is not None
        return graph.rows.to_rows(graph.geometry.reach)

    def vote(self, poll: Poll) -> Integers:
        """The cluster of each polled point."""
        return vote_or_reject(poll, self.labels, self.n_clusters, self.noise_limits)

    def average_membership(self, poll: Poll) -> Floats:
        """The membership of each polled point in each cluster."""
        winners = self.vote(poll)
        mix(poll, self.labels, self.membership, means := np.empty((len(winners), self.n_clusters)))
        return led_by(winners, means)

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
        "auto" chooses the number as `cluster` does. If the data shows no clusters, it warns and
        makes one.
    n_neighbors : int or "theory", optional
        The k of `knn_graph`.
    affinity : {"nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"}
        What X holds: points; a square matrix of similarities; or a square matrix of distances to
        neighbours, as `KNeighborsTransformer` gives. A `Graph` or a networkx graph is always taken
        as it is. With a matrix, `predict` takes one with a column for each fitted row.
    resolution, balance, effort, min_size, max_size, noise, random_state, n_jobs, progress
        See `cluster`.
    objective, method : str, optional
        Naming either one makes the cut of `balanced_cut`, in place of that of `cluster`.
    weights, mutual, metric, neighbors
        See `knn_graph`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, from 0 for the largest. Noise, and a fragment of a supplied graph,
        has -1.
    n_clusters_ : int
    value_ : float
        The value of the cut; lower is better.
    confidence_ : ndarray of shape (n_rows,)
        The chance that three steps of a random walk from the row all stay in its cluster.
    membership_, outlier_score_ : ndarray
        As in `Cut`. These two and `confidence_` are computed when first read.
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
    labels_ = fitted_attribute("labels_")
    value_ = fitted_attribute("cut.value")
    n_clusters_ = fitted_attribute("n_clusters")
    confidence_ = fitted_attribute("confidence_")
    membership_ = fitted_attribute("membership_")
    outlier_score_ = fitted_attribute("outlier_score_")

    @explain_spectral_options
    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 2,
        *,
        n_neighbors: NeighborCount = None,
        affinity: str = "nearest_neighbors",
        resolution: float = 1.0,
        balance: float = 1.0,
        objective: str | None = None,
        method: str | None = None,
        effort: str = "standard",
        min_size: int | None = None,
        max_size: int | None = None,
        noise: bool | float = False,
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
        self.resolution = resolution
        self.balance = balance
        self.objective = objective
        self.method = method
        self.effort = effort
        self.min_size = min_size
        self.max_size = max_size
        self.noise = noise
        self.weights = weights
        self.mutual = mutual
        self.metric = metric
        self.neighbors = neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks read this from whatever has a predict_proba.
        tags.classifier_tags = ClassifierTags(multi_class=self.n_clusters != 2)
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the graph of X and cut it. `y` is ignored.

        `sample_weight` is as in `cluster`. A point of weight 0 is left out of `graph_` and `cut_`,
        and has the label -1.
        """
        refuse_kernel(self.affinity)
        names = ("n_clusters", "effort", "min_size", "random_state", "n_jobs", "progress")
        options = {name: getattr(self, name) for name in names}
        is_classical = self.objective is not None or self.method is not None
        for name, default in _CLUSTER_DEFAULTS.items():
            if not is_classical:
                options[name] = getattr(self, name)
            elif getattr(self, name) != default:
                raise ValueError(f"{name} cannot be combined with an objective or a method.")
        if (is_counted := self._counted_points(X, sample_weight)) is not None:
            X = _safe_indexing(indexable(X)[0], np.flatnonzero(is_counted))
            sample_weight = np.asarray(sample_weight)[is_counted]
        fitted_input = self._read_input(X, sample_weight)
        if is_classical:
            method = "multilevel" if self.method is None else self.method
            cut = balanced_cut(
                fitted_input.graph, objective=self.objective, method=method, **options
            )
        else:
            cut = cluster(fitted_input.graph, **options)
        self._fitted = FittedClustering(fitted_input, cut, cut.labels.astype(np.int64), is_counted)
        return self

    def _counted_points(self, X: Any, sample_weight: Any) -> Flags | None:
        """Marks the points whose weight is not 0, or is None if none is to be left out."""
        if sample_weight is None or is_graph(X) or self.__sklearn_tags__().input_tags.pairwise:
            return None
        is_counted = np.asarray(sample_weight) != 0
        if is_counted.ndim != 1 or is_counted.all():
            return None
        if not is_counted.any():
            raise ValueError("Every sample_weight is zero, so there is nothing to cluster.")
        check_consistent_length(X, is_counted)
        return is_counted

    def predict(self, X: Any) -> Integers:
        """The cluster that holds most of the weight of each point's neighbours.

        A fitted row gets its own label. The label is -1 for a precomputed row with no neighbours
        and, with `noise`, for a point as remote as the fitted noise.
        """
        return self._poll(X, lambda poll: self._fitted.vote(poll))

    def predict_proba(self, X: Any) -> Floats:
        """The mean `membership_` of each point's neighbours, with a column for each cluster.

        The largest entry is the label of `predict`, and a point whose label is -1 has zeros.
        """
        return self._poll(X, lambda poll: self._fitted.average_membership(poll))

    def predict_confidence(self, X: Any) -> Floats:
        """The mean `confidence_` of each point's neighbours, with 0 for those outvoted.

        For a point that no fitted row has within the distance to its own k-th neighbour, it falls
        with the square of the distance.
        """
        return self._poll(X, lambda poll: self._fitted.average_confidence(poll))
