"""Exact search under scikit-learn's other metrics."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR, merge_keys
from knncut.neighbors.search import Search
from knncut.points.cloud import Cloud
from knncut.points.metrics import BOOLEAN_METRICS
from knncut.points.table import NARROW, Rows
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

# Ctrl-C waits for a task, so one does about a tenth of a second's work, counted in coordinates.
_WORK_PER_TASK = 2**26
_MAX_QUERIES_PER_TASK = 2048
# What a pair costs besides its coordinates, under a compiled metric and under one in Python.
_PAIR_WORK, _PYTHON_PAIR_WORK = 16, 2**13
_PAIRS_PER_TREE_QUERY = 1024


class MetricSearch(Search):
    """Points stand in the order of their ranks. Keys hold distances, whose squares may overflow."""

    def __init__(self, cloud: Cloud) -> None:
        super().__init__(np.arange(cloud.n_points, dtype=np.int32))
        self._metric = cloud.conversion.metric
        self._dtype = bool if self._metric in BOOLEAN_METRICS else np.float64
        self._rows = cloud.take().astype(self._dtype, copy=False)
        self._parameters = _metric_parameters(self._metric, self._rows)

    def nearest(self, k: int, workers: Workers) -> Integers:
        keys = self._finite(self.query(self._rows, k + 1, workers))
        # Distinct rows can be at distance 0, so a point need not be first in its own list.
        is_self = (keys & self.rank_mask) == self.every_point[:, None]
        is_self[~is_self.any(axis=1), -1] = True
        return keys[~is_self].reshape(-1, k)

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        assert k == 1, "The searches below overlap, so a longer list would have repeats."
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        # Any two groups differ in some bit, so searching across each bit covers all pairs.
        for bit in range(int(group.max()).bit_length()):
            has_bit = (group >> bit) & 1
            for side in np.unique(has_bit[queries]):
                asking, targets = has_bit[queries] == side, np.flatnonzero(has_bit != side)
                model = self._fit(self._rows[targets])
                found = self._keys(model, targets, self._rows[queries[asking]], k, workers)
                keys[asking] = merge_keys(keys[asking], found)
        return self._finite(keys)

    def query(self, rows: Rows, k: int, workers: Workers) -> Integers:
        rows = rows.astype(self._dtype, copy=False)
        return self._keys(self._model, self.every_point, rows, k, workers)

    def within(self, queries: Integers, radius: float, workers: Workers) -> sparse.csr_array:
        def search_block(block: slice) -> sparse.csr_array:
            workers.checkpoint()
            found = self._model.radius_neighbors_graph(self._rows[queries[block]], radius)
            return sparse.csr_array(found, dtype=bool)

        return sparse.vstack(
            workers.map(search_block, blocks(len(queries), self._queries_per_task(1)))
        )

    def distances(self, keys: Integers) -> Floats:
        return (keys & ~self.rank_mask).view(np.float64)

    @cached_property
    def _model(self) -> Any:
        return self._fit(self._rows)

    def _fit(self, rows: Rows) -> Any:
        from sklearn.neighbors import NearestNeighbors

        # scikit-learn looks its metric up in tables, and not every callable can be hashed.
        metric = self._metric if isinstance(self._metric, str) else partial(self._metric)
        return NearestNeighbors(metric=metric, metric_params=self._parameters).fit(rows)

    def _keys(self, model: Any, ranks: Integers, rows: Rows, k: int, workers: Workers) -> Integers:
        def search_block(block: slice) -> Integers:
            workers.checkpoint()
            distances, found = model.kneighbors(rows[block], k)
            bits = np.nan_to_num(abs(distances), nan=np.inf, posinf=np.inf).view(np.int64)
            return np.sort((bits + self.rank_mask // 2) & ~self.rank_mask | ranks[found])

        tasks = blocks(rows.shape[0], self._queries_per_task(k))
        return np.concatenate(workers.map(search_block, tasks, "neighbours"))

    def _queries_per_task(self, k: int) -> int:
        from sklearn.neighbors import VALID_METRICS

        (n_points, n_columns), is_compiled = self._rows.shape, isinstance(self._metric, str)
        # scikit-learn compares all pairs unless the rows are narrow and the metric suits a tree.
        has_tree = (
            is_compiled and self._metric in VALID_METRICS["ball_tree"] and n_columns <= NARROW
        )
        n_pairs = min(n_points, _PAIRS_PER_TREE_QUERY + 16 * k) if has_tree else n_points
        work = n_pairs * (n_columns + (_PAIR_WORK if is_compiled else _PYTHON_PAIR_WORK))
        return min(1 + _WORK_PER_TASK // work, _MAX_QUERIES_PER_TASK)

    def _finite(self, keys: Integers) -> Integers:
        if keys.max() >= NO_NEIGHBOR:
            raise ValueError(f"metric={self._metric!r} gives no finite distance for some rows.")
        return keys


def _metric_parameters(metric: object, rows: Rows) -> dict[str, Floats] | None:
    """What two of the metrics need to know about the data as a whole."""
    if metric == "seuclidean":
        variance = rows.var(axis=0, ddof=1)
        return {"V": np.where(variance > 0, variance, 1.0)}
    if metric == "mahalanobis":
        return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(rows.T)))}
    return None
