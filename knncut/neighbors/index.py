"""The neighbour index, which chooses the search that suits the rows."""

import math
import sys
from copy import copy as shallow_copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from knncut.neighbors.choice import choose_search
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.search import Search
from knncut.points.cloud import Cloud, prepare_cloud, warn_of_dominant_column
from knncut.points.distinct import invert
from knncut.points.encoding import Encoding, encode_if_mixed
from knncut.points.large import LargeRows, is_large
from knncut.points.metrics import Conversion, Metric, check_period, extent_of, radius_as_length
from knncut.points.table import Rows, Table, check_table, read_only, with_known_shape
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import check_choice, check_memory
from knncut.runtime.workers import Workers, blocks

NEIGHBOR_MODES = ("auto", "exact", "approximate")

# The square of a shorter distance is too near underflow to keep its digits.
_MIN_DISTANCE = 1e-150
# At this many times the greatest coordinate, all the distances agree in every digit.
_MAX_QUERY_EXTENT = 1e15
_KEYS_PER_TASK = 2**17
_EDGES_PER_TASK = 2**20
_BYTES_PER_EDGE = 48


class Index:
    """Finds the neighbours of a table's own distinct rows, its points, and of new rows.

    Distances are in the units of X, times `scale`. Under cosine they are those between unit rows.
    A pickle holds the rows alone, and the search is rebuilt when it is first needed.

    Parameters
    ----------
    X, metric, period
        As for `knncut.knn_graph`.
    workers : Workers
        The threads that build the index.
    mode : {"auto", "exact", "approximate"}
        The search that `nearest` makes.
    for_radius : bool
        Whether `within` will be called. It needs an exact search, and the rows in memory.
    copy : bool
        Whether to copy the rows, so that X may change afterwards. Large arrays are never copied.
    """

    encoding: Encoding | None = None
    # Only queries follow a pickle, and those are always exact.
    _mode = "exact"

    def __init__(
        self,
        X: Any,
        metric: Metric = "euclidean",
        *,
        workers: Workers,
        period: Any = None,
        mode: str = "auto",
        for_radius: bool = False,
        copy: bool = False,
    ) -> None:
        check_choice("neighbors", mode, NEIGHBOR_MODES)
        X, self.encoding = encode_if_mixed(with_known_shape(X), metric)
        mode = "exact" if for_radius else mode
        table = Table(X, None) if is_large(X) else check_table(X, copy=copy)
        if period is not None:
            if metric != "euclidean" or sparse.issparse(table.rows):
                raise ValueError("period needs dense points and metric='euclidean'.")
            period = check_period(period, table.rows.shape[1])
        self._rows, self._metric, self._period, self._mode = table.rows, metric, period, mode
        self._cloud = prepare_cloud(table.rows, Conversion(metric, period), workers, for_radius)
        warn_of_dominant_column(self._cloud, table)
        self._search = choose_search(self._cloud, mode, workers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_rows", "_metric", "_period", "encoding")}

    @cached_property
    def _cloud(self) -> Cloud:
        rows = self._rows if is_large(self._rows) else check_table(self._rows).rows
        with Workers() as workers:
            return prepare_cloud(rows, Conversion(self._metric, self._period), workers)

    @cached_property
    def _search(self) -> Search:
        with Workers() as workers:
            return choose_search(self._cloud, self._mode, workers)

    @cached_property
    def _point_of_rank(self) -> Integers:
        return invert(self._search.rank_of_point)

    @property
    def n_points(self) -> int:
        """The number of distinct rows."""
        return self._cloud.n_points

    @property
    def n_columns(self) -> int:
        """The number of coordinates."""
        return int(self._rows.shape[1])

    @property
    def point_of_row(self) -> Integers:
        """Each row's point. The numbering does not depend on the order of the rows."""
        return self._point_of_rank[self._cloud.rank_of_row]

    @property
    def scale(self) -> float:
        """1, unless X holds values so large or so small that it was rescaled by a power of two."""
        return self._cloud.conversion.scale

    @property
    def exact(self) -> bool:
        """Whether `nearest` found every true neighbour."""
        return self._search.exact

    @property
    def is_streamed(self) -> bool:
        """Whether each call of `query` reads all the rows again."""
        return isinstance(self._cloud.rows, LargeRows)

    def nearest(self, k: int, workers: Workers) -> tuple[Integers, Floats]:
        """Each point's k nearest other points, and their distances, nearest first."""
        keys = self._search.nearest(k, workers)
        points, distances = self._unpack(keys, self._point_of_rank, workers)
        if self._cloud.conversion.norm_order and np.mean(distances[:, -1] < _MIN_DISTANCE) > 0.5:
            extreme = max(float(self._rows.min()), float(self._rows.max()), key=abs)
            raise ValueError(
                f"X holds {extreme:.3g}, beside which the distances between most rows vanish in "
                "double precision. If that value stands for a missing or infinite one, drop or "
                "fill it."
            )
        return points, distances

    def nearest_outside(
        self, points: Integers, group: Integers, workers: Workers
    ) -> tuple[Integers, Floats]:
        """For some points, in ascending order, the nearest of another group, and its distance."""
        keys = self._search.nearest_outside(points, group, 1, workers)
        return self._unpack(keys.ravel(), self._point_of_rank, workers)

    def within(self, radius: float, workers: Workers) -> sparse.csr_array:
        """A symmetric matrix with 1 for every two points that are at most `radius` apart.

        Under cosine the radius is 1 - cos θ. A matrix too large for the memory is refused.
        """
        search, n_points = self._search, self.n_points
        # A distance that rounds to the radius is within it, though its square may round higher.
        reach = radius_as_length(radius, self._metric) * self.scale * (1 + sys.float_info.epsilon)
        # The sample itself must stay small when every point is in reach of every other.
        step = max(1, n_points // np.clip(8 * _EDGES_PER_TASK // n_points, 8, 32))
        sample = search.every_point[step // 2 :: step].copy()
        degree = search.within(sample, reach, workers).nnz / len(sample)
        check_memory(
            n_points * degree / 2 * _BYTES_PER_EDGE,
            f"An ε-graph with about {n_points * degree / 2:,.0f} edges",
            "Use a smaller radius, or knn_graph.",
        )
        per_task = min(np.clip(n_points // 8, 512, 8192), _EDGES_PER_TASK / (1 + degree))
        found = workers.map(
            lambda block: search.within(search.every_point[block], reach, workers),
            blocks(n_points, 1 + int(per_task)),
            "neighbours",
        )
        edges = sparse.vstack(found, format="csr")
        if isinstance(search, MetricSearch):
            # scikit-learn may measure the two directions of a pair differently.
            edges = sparse.triu(edges, 1, format="csr")
            edges += edges.T
        return sparse.csr_array((np.ones(edges.nnz), edges.indices, edges.indptr), edges.shape)

    def query(
        self, X: Any, k: int, workers: Workers, first_row: int = 0
    ) -> tuple[Integers, Floats]:
        """The k points nearest to each new row, as rows of the table, and their distances.

        The search is exact, and an equal row is at exactly 0. Errors number the new rows from
        `first_row`.
        """
        X = self.encoding.encode_new(X) if self.encoding else X
        cloud, rows = self._cloud, check_table(X, first_row).rows
        if rows.shape[1] != self.n_columns:
            raise ValueError(f"X has {rows.shape[1]} columns; the fitted rows {self.n_columns}.")
        if sparse.issparse(rows) != sparse.issparse(cloud.rows):
            rows = read_only(rows.toarray()) if sparse.issparse(rows) else _as_sparse(rows)
        with np.errstate(over="ignore"):
            rows = cloud.conversion(rows, first_row)
        farthest = _MAX_QUERY_EXTENT * (cloud.extent or 1)
        if cloud.conversion.norm_order and extent_of(rows) > farthest:
            raise _too_far(first_row + abs(rows).argmax() // rows.shape[1])
        keys = self._search.query(rows, k, workers)
        found, distances = self._unpack(keys, cloud.row_of_rank, workers)
        if not (is_finite := np.isfinite(distances[:, -1])).all():
            raise _too_far(first_row + int(is_finite.argmin()))
        return found, distances

    def query_own(self, rows: Integers, k: int, workers: Workers) -> tuple[Integers, Floats]:
        """`query` for these rows of the table, each of which finds itself, or a copy, at 0."""
        cloud = self._cloud
        keys = self._search.query(cloud.take(cloud.rank_of_row[rows]), k, workers)
        return self._unpack(keys, cloud.row_of_rank, workers)

    def subset(self, points: Integers, workers: Workers) -> Self:
        """An index in memory whose row i is points[i]. Its distances are in the same unit."""
        ranks, part = self._search.rank_of_point[points], shallow_copy(self)
        order = np.argsort(ranks)
        part._rows = self._cloud.take(ranks)
        part._cloud = replace(
            self._cloud, rows=part._rows, row_of_rank=order, rank_of_row=invert(order)
        )
        part._search = choose_search(part._cloud, self._mode, workers)
        return part

    def _unpack(
        self, keys: Integers, of_rank: Integers, workers: Workers
    ) -> tuple[Integers, Floats]:
        """of_rank[rank] for each key, and the distances, which take the place of the keys."""
        search = self._search
        found, distances = np.empty(keys.shape, dtype=np.int32), keys.view(np.float64)

        def unpack_block(block: slice) -> None:
            found[block] = of_rank.take(keys[block] & search.rank_mask)
            distances[block] = search.distances(keys[block])

        workers.map(
            unpack_block, blocks(len(keys), 1 + _KEYS_PER_TASK // math.prod(keys.shape[1:]))
        )
        return found, distances


def _as_sparse(rows: Rows) -> Rows:
    return sparse.csr_array(rows, dtype=np.float64)


def _too_far(row: int) -> ValueError:
    return ValueError(f"Row {row} of X is too far from the fitted points to tell the nearest.")
