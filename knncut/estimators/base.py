"""What all the estimators share: checking X, building its graph, and placing new points."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from knncut import migrations
from knncut.estimators.fitted import Fitted, FittedInput, fitted_attribute
from knncut.estimators.voting import Tally, Voters, poll_of_weights
from knncut.graph.build import DEFAULT_K, NeighborCount, as_graph, graph_of_index
from knncut.graph.distances import DistanceIndex
from knncut.graph.edges import WEIGHTINGS
from knncut.graph.graph import Graph, is_graph
from knncut.graph.mistakes import refuse_graph_as_points
from knncut.neighbors.index import Index
from knncut.points.large import is_large
from knncut.points.metrics import Metric
from knncut.points.table import check_table, with_known_shape
from knncut.runtime.arrays import Array
from knncut.runtime.checks import check_choice, check_count
from knncut.runtime.workers import Workers

AFFINITIES = ("nearest_neighbors", "precomputed", "precomputed_nearest_neighbors")


@dataclass(eq=False, repr=False, kw_only=True)
class GraphEstimator(BaseEstimator):
    """The base of estimators that work on the k-NN graph of X.

    A subclass's `fit` starts with `_read_input` and ends by assigning `_fitted`.
    """

    n_neighbors: NeighborCount = field(default=DEFAULT_K, kw_only=False)
    affinity: str = "nearest_neighbors"
    weights: str = "gaussian"
    mutual: bool = False
    metric: Metric = "euclidean"
    neighbors: str = "auto"
    n_jobs: int | None = -1
    progress: bool | None = None

    _fitted: Fitted = field(init=False)
    graph_ = fitted_attribute("input.graph")
    n_features_in_ = fitted_attribute("input.n_features")
    feature_names_in_ = fitted_attribute("input.feature_names")

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity != AFFINITIES[0] or self.metric == "precomputed"
        tags.input_tags.positive_only = tags.input_tags.pairwise
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.upgrade_estimator(self, state))

    def _read_input(self, X: Any, sample_weight: Any = None) -> FittedInput:
        """Check X and build its graph. X is points, a matrix, a `Graph` or a networkx graph."""
        check_choice("affinity", self.affinity, AFFINITIES)
        check_choice("weights", self.weights, WEIGHTINGS)
        if self.n_neighbors not in ("theory", None):
            check_count("n_neighbors", self.n_neighbors)
        k = self._chosen("n_neighbors")
        if is_graph(X):
            recipe = {
                name: self._chosen(name) for name in ("weights", "mutual", "metric", "neighbors")
            }
            return FittedInput(as_graph(X, k, self.n_jobs, self.progress, sample_weight, **recipe))
        X = with_known_shape(X)
        if self.affinity == "precomputed":
            matrix = self._check_similarities(X, square=True)
            graph, voters = Graph(matrix, vertex_weights=sample_weight), None
        else:
            with Workers(self.n_jobs, self.progress) as workers:
                graph, voters = self._connect(X, k, sample_weight, workers)
        # scikit-learn notes the columns on the estimator that it is given.
        validate_data(noted := BaseEstimator(), X, skip_check_array=True)
        return FittedInput(
            graph, voters, noted.n_features_in_, vars(noted).get("feature_names_in_")
        )

    def _chosen(self, name: str) -> Any:
        """A parameter, or None if it is at its default, which the input may then overrule."""
        return None if getattr(self, name) == getattr(GraphEstimator, name) else getattr(self, name)

    def _connect(self, X: Any, k: Any, counts: Any, workers: Workers) -> tuple[Graph, Voters]:
        metric = self.metric if self.affinity == "nearest_neighbors" else "precomputed"
        if metric == "precomputed":
            index: Index | DistanceIndex = DistanceIndex(X)
        else:
            if k is None:
                refuse_graph_as_points(X, "set n_neighbors to a number other than its default")
            with self._explained_for_sklearn(X):
                index = Index(X, metric, workers=workers, mode=self.neighbors, copy=True)
            k = self.n_neighbors
        graph = graph_of_index(
            index, k, self.weights, self.mutual, workers, metric=metric, sample_weight=counts
        )
        geometry, source = graph.canonical.geometry, graph.canonical.rows
        unit = geometry.unit if geometry and geometry.has_lengths else None
        return graph, Voters(
            index if isinstance(index, Index) else source, graph.k or 1, self.weights, unit
        )

    def _poll(self, X: Any, tally: Tally) -> Array:
        """The tally of the fitted neighbours of each new point."""
        check_is_fitted(self)
        fitted = self._fitted
        if is_graph(X) or fitted.input.n_features is None:
            raise ValueError(
                "A graph has no coordinates by which to place new points. The results for the "
                "fitted rows are in the estimator's attributes; to predict others, fit on points."
            )
        X = with_known_shape(X)
        with self._explained_for_sklearn(X):
            validate_data(self, X, reset=False, skip_check_array=True)
            if fitted.voters is not None:
                with Workers(self.n_jobs, self.progress) as workers:
                    return fitted.voters.poll(X, tally, workers)
        return tally(poll_of_weights(self._check_similarities(X, square=False)))

    def _check_similarities(self, X: Any, square: bool) -> Any:
        matrix = check_table(X).rows
        check_non_negative(matrix, f"{type(self).__name__} with affinity='precomputed'")
        if square and matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"affinity='precomputed' needs a square matrix; got {matrix.shape}.")
        return matrix

    @contextmanager
    def _explained_for_sklearn(self, X: Any) -> Iterator[None]:
        """Add to an error about an array the type and wording that scikit-learn's tools expect."""
        try:
            yield
        except (TypeError, ValueError) as ours:
            try:
                if isinstance(X, np.ndarray | list) and not is_large(X):
                    check_array(X, ensure_all_finite=False, estimator=self)
            except (TypeError, ValueError) as theirs:
                raise type(theirs)(f"{ours}\n{theirs}") from None
            raise
