"""Finds the neighbours of new points among those that a graph was built from."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.metrics import MetricSearch
from knncut.points.cloud import FAST_METRICS, Cloud, Metric
from knncut.points.geometry import safe_scale, unit_rows
from knncut.points.large import is_large
from knncut.points.table import Rows, check_table
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_MAX_TREE_COLUMNS = 12
_QUERIES_PER_TASK = 4096
_CENTER_SAMPLE = 255


class PointIndex:
    """An exact search over the `distinct` rows of a checked table. It is built by the first query.

    It copies the rows at once, unless they are large: those are left where they are until then.
    """

    def __init__(self, rows: Rows, distinct: Integers, metric: Metric) -> None:
        self._metric = metric
        self._source = (rows, distinct) if is_large(rows) else (rows[distinct], slice(None))

    def __getstate__(self) -> dict[str, Any]:
        return {"_source": self._source, "_metric": self._metric}

    @cached_property
    def _rows(self) -> Rows:
        rows, distinct = self._source
        return (check_table(rows).rows if is_large(rows) else rows)[distinct]

    def nearest(self, queries: Rows, k: int, workers: Workers) -> tuple[Integers, Floats]:
        """Each query's k nearest rows and their distances in some fixed unit, nearest first.

        A query that equals one of the rows is at distance exactly 0 from it.
        """
        search, queries = self._search, self._stored_alike(queries)
        if self._metric == "cosine":
            queries = unit_rows(queries)
        neighbors = np.empty((queries.shape[0], k), dtype=np.int32)
        distances = np.empty(neighbors.shape)

        def query_block(block: Any) -> None:
            distances[block], neighbors[block] = search.query(queries[block], k)

        tasks: list[Any] = blocks(len(neighbors), _QUERIES_PER_TASK)
        if isinstance(search, _TreeQuery):
            order = search.visiting_order(queries) if len(tasks) > 1 else np.arange(len(neighbors))
            workers.map(query_block, [order[block] for block in tasks], "neighbours")
        else:
            # scikit-learn brings its own threads.
            for block in workers.track(tasks, len(tasks), "neighbours"):
                query_block(block)
        if not np.isfinite(distances).all():
            row = np.isfinite(distances).all(axis=1).argmin()
            raise ValueError(f"Row {row} of X is at no finite distance from the fitted points.")
        return neighbors, distances

    def _stored_alike(self, queries: Rows) -> Rows:
        if sparse.issparse(self._rows):
            return sparse.csr_array(queries)
        return queries.toarray() if sparse.issparse(queries) else queries

    @cached_property
    def _search(self) -> "_MetricQuery | _TreeQuery | _ProductQuery":
        if self._metric not in FAST_METRICS:
            return _MetricQuery(self._rows, self._metric)
        rows = unit_rows(self._rows) if self._metric == "cosine" else self._rows
        is_narrow = not sparse.issparse(rows) and rows.shape[1] <= _MAX_TREE_COLUMNS
        return _TreeQuery(rows) if is_narrow else _ProductQuery(rows)


class _TreeQuery:
    """SciPy's k-d tree, for a few columns."""

    def __init__(self, rows: Rows) -> None:
        from scipy.spatial import KDTree

        self._scale = np.float64(safe_scale(rows.min(), rows.max()))
        self._tree = KDTree(rows * self._scale, leafsize=24, balanced_tree=False)

    def visiting_order(self, queries: Rows) -> Integers:
        """An order in which one query finds in the cache what the last one used."""
        from scipy.spatial import KDTree

        return KDTree(queries, leafsize=256, balanced_tree=False, compact_nodes=False).indices

    def query(self, queries: Rows, k: int) -> tuple[Floats, Integers]:
        return self._tree.query(queries * self._scale, range(1, k + 1))


class _ProductQuery:
    """scikit-learn's search by matrix products, for many columns and for sparse rows."""

    def __init__(self, rows: Rows) -> None:
        from sklearn.neighbors import NearestNeighbors

        self._scale = np.float64(safe_scale(rows.min(), rows.max()))
        self._center = None
        if not sparse.issparse(rows):
            # The products cancel badly far from the origin.
            sample = rows[:: 1 + len(rows) // _CENTER_SAMPLE]
            self._center = np.median(sample * self._scale, axis=0)
        self._rows = self._moved(rows)
        self._index = NearestNeighbors(algorithm="brute").fit(self._rows)

    def _moved(self, rows: Rows) -> Rows:
        moved = rows * self._scale
        if self._center is not None:
            moved -= self._center
        return moved

    def query(self, queries: Rows, k: int) -> tuple[Floats, Integers]:
        queries = self._moved(queries)
        neighbors = self._index.kneighbors(queries, k, return_distance=False)
        # Differences give the exact zeros that products do not.
        gaps = (self._rows[column] - queries for column in neighbors.T)
        distances = np.sqrt(np.column_stack([(gap * gap).sum(axis=1) for gap in gaps]))
        order = np.lexsort((neighbors, distances))
        return np.take_along_axis(distances, order, 1), np.take_along_axis(neighbors, order, 1)


class _MetricQuery:
    """scikit-learn's search under its other metrics, set up as it was for the graph."""

    def __init__(self, rows: Rows, metric: Metric) -> None:
        every_row = np.arange(rows.shape[0])
        with Workers() as workers:
            search = MetricSearch(Cloud(rows, every_row, every_row, metric, 1.0), workers)
        self._dtype = search.dtype
        self._index = search.index(rows.astype(self._dtype))

    def query(self, queries: Rows, k: int) -> tuple[Floats, Integers]:
        return self._index.kneighbors(queries.astype(self._dtype), k)
