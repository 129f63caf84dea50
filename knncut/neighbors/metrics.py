"""Exact search under scikit-learn's other metrics."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.cloud import BOOLEAN_METRICS, Cloud
from knncut.points.table import Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_QUERIES_PER_STEP = 2048


class MetricSearch:
    """A `Search` by scikit-learn. Points stand in the order of their ranks."""

    exact = True

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        self.rank_of_point = np.arange(cloud.n_points, dtype=np.int32)
        self._metric, self._workers = cloud.metric, workers
        self.dtype = bool if cloud.metric in BOOLEAN_METRICS else np.float64
        self._rows = cloud.take().astype(self.dtype, copy=False)
        self._parameters = _metric_parameters(cloud.metric, self._rows)

    def index(self, rows: Rows) -> Any:
        """A fitted `NearestNeighbors` over these rows."""
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(metric=self._metric, metric_params=self._parameters).fit(rows)

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        neighbors, distances = self._query(self._rows, self._rows, k + 1)
        # Only ratios matter, and in this unit the squares stay in range.
        squared_distances = (distances / (distances.max() or 1)) ** 2
        # Distinct rows can be at distance 0, so a point need not be first in its own list.
        is_self = neighbors == self.rank_of_point[:, None]
        is_self[~is_self.any(axis=1), -1] = True
        return neighbors[~is_self].reshape(-1, k), squared_distances[~is_self].reshape(-1, k)

    def within(self, queries: Integers, radius: float) -> sparse.csr_array:
        """For each query, a row that marks the points within the radius, itself among them."""
        found = self._whole_index.radius_neighbors_graph(self._rows[queries], radius)
        return sparse.csr_array(found, dtype=bool)

    @cached_property
    def _whole_index(self) -> Any:
        return self.index(self._rows)

    def nearest_outside(self, queries: Integers, group: Integers) -> tuple[Integers, Floats]:
        nearest, nearest_distance = np.empty_like(queries), np.full(len(queries), np.inf)
        # Any two groups differ in some bit, so searching across each bit covers all pairs.
        for bit in range(int(group.max()).bit_length()):
            has_bit = (group >> bit) & 1
            for side in np.unique(has_bit[queries]):
                asking = np.flatnonzero(has_bit[queries] == side)
                targets = np.flatnonzero(has_bit != side)
                found, distance = self._query(self._rows[queries[asking]], self._rows[targets], 1)
                better = distance[:, 0] < nearest_distance[asking]
                nearest[asking[better]] = targets[found[better, 0]]
                nearest_distance[asking[better]] = distance[better, 0]
        return nearest, nearest_distance

    def _query(self, queries: Rows, targets: Rows, k: int) -> tuple[Integers, Floats]:
        index = self.index(targets)
        steps = blocks(queries.shape[0], _QUERIES_PER_STEP)
        found = self._workers.map(
            lambda step: index.kneighbors(queries[step], k), steps, "neighbours"
        )
        distances, neighbors = (np.concatenate(part) for part in zip(*found, strict=True))
        if not np.isfinite(distances).all():
            raise ValueError(f"metric={self._metric!r} gives no finite distance for some rows.")
        return neighbors.astype(np.int32), distances


def _metric_parameters(metric: object, rows: Rows) -> dict[str, Floats] | None:
    """What two of the metrics need to know about the data as a whole."""
    if metric == "seuclidean":
        variance = rows.var(axis=0, ddof=1)
        return {"V": np.where(variance > 0, variance, 1.0)}
    if metric == "mahalanobis":
        return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(rows.T)))}
    return None
