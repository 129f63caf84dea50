"""Finds the neighbours of new points among those that a graph was built from."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR, rank_mask_for, unpack
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.sketch import Frame, sketch_rows
from knncut.neighbors.tiles import Tiles
from knncut.neighbors.tree import MAX_TREE_COLUMNS, PointTree
from knncut.points.cloud import FAST_METRICS, Cloud, Metric
from knncut.points.geometry import rescaled, safe_scale, unit_rows
from knncut.points.large import is_large, open_large
from knncut.points.table import Rows, check_table, read_only
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_METRIC_QUERIES_PER_TASK = 2048
_FRAME_SAMPLE = 256
# This many times the greatest coordinate away, all the distances agree in every digit.
_MAX_REMOTENESS = 1e15


class PointIndex:
    """An exact search over the `distinct` rows of a checked table. It is built by the first query.

    It copies the rows at once, unless they are large. Of those, a Dask array or a memory map is
    never loaded: each search reads it a block at a time.
    """

    def __init__(self, rows: Rows, distinct: Integers, metric: Metric) -> None:
        self._metric = metric
        self._source: Any = (rows, distinct) if is_large(rows) else (rows[distinct], slice(None))

    def __getstate__(self) -> dict[str, Any]:
        return {"_source": self._source, "_metric": self._metric}

    @cached_property
    def is_streamed(self) -> bool:
        """Whether each search reads all the rows again."""
        rows = self._source[0]
        return is_large(rows) and type(rows) is not np.ndarray and self._metric in FAST_METRICS

    @cached_property
    def search(self) -> "_EuclideanQuery | _MetricQuery":
        """Its `nearest(queries, first_row, k, workers)` gives rows and squared distances.

        They come nearest first, in some fixed unit, and an equal row is at exactly 0. Errors
        number the queries from `first_row`.
        """
        (rows, distinct), to_unit = self._source, self._metric == "cosine"
        with Workers() as workers:
            if self.is_streamed:
                return _StreamQuery(open_large(rows, to_unit, workers)[0], distinct, to_unit)
            if is_large(rows):
                rows = check_table(rows).rows[distinct]
            if self._metric not in FAST_METRICS:
                return _MetricQuery(rows, self._metric, workers)
            is_narrow = not sparse.issparse(rows) and rows.shape[1] <= MAX_TREE_COLUMNS
            rows = unit_rows(rows) if to_unit else rows
            return _TreeQuery(rows, to_unit) if is_narrow else _TileQuery(rows, to_unit, workers)


class _EuclideanQuery:
    """Gives queries the form and the scale of the rows. A subclass finds their keys."""

    def __init__(self, rows: Rows, to_unit: bool, scale: float | None = None) -> None:
        extent = float(max(rows.max(), -rows.min()))
        self._scale = safe_scale(0, extent) if scale is None else scale
        self._reach = _MAX_REMOTENESS * (extent / (scale or 1) or 1)
        self._to_unit, self._is_sparse = to_unit, sparse.issparse(rows)
        self._rank_mask = rank_mask_for(rows.shape[0])

    def nearest(
        self, queries: Rows, first_row: int, k: int, workers: Workers
    ) -> tuple[Integers, Floats]:
        queries = _stored_as(queries, self._is_sparse)
        if self._to_unit:
            queries = unit_rows(queries, first_row)
        elif float(max(queries.max(), -queries.min())) > self._reach:
            raise _too_far(first_row + abs(queries).argmax() // queries.shape[1])
        keys = self._find_keys(rescaled(queries, self._scale), k, workers)
        return unpack(keys, self._rank_mask), keys.view(np.float64)

    def _find_keys(self, queries: Rows, k: int, workers: Workers) -> Integers:
        raise NotImplementedError


class _TreeQuery(_EuclideanQuery):
    def __init__(self, rows: Rows, to_unit: bool) -> None:
        super().__init__(rows, to_unit)
        self._tree = PointTree(rows * np.float64(self._scale))
        self._boxes = self._tree.grouped(np.zeros(len(rows), dtype=np.int32))

    def _find_keys(self, queries: Rows, k: int, workers: Workers) -> Integers:
        queries, group = np.array(queries, np.float64, order="C"), np.ones(len(queries), np.int32)
        # Queries go through the tree together if they lie densely enough to share much of the way.
        if len(queries) * 4 ** queries.shape[1] < len(self._tree.order) or len(queries) == 1:
            order = np.arange(len(queries), dtype=np.int32)
            return self._tree.search(self._boxes, queries, group, order, k, workers, lanes=1)
        order, keys = PointTree(queries).order, np.empty((len(queries), k), dtype=np.int64)
        keys[order] = self._tree.search(self._boxes, queries, group, order, k, workers)
        return keys


class _TileQuery(_EuclideanQuery):
    def __init__(self, rows: Rows, to_unit: bool, workers: Workers) -> None:
        super().__init__(rows, to_unit)
        rows = rescaled(rows, self._scale)
        self._frame = None if self._is_sparse else Frame.fit(rows, rows)
        self._tiles = _targets(
            rows, self._frame, np.arange(rows.shape[0]), self._rank_mask, workers
        )

    def _find_keys(self, queries: Rows, k: int, workers: Workers) -> Integers:
        return _ask(self._tiles, queries, self._frame, self._rank_mask, k, workers)


class _StreamQuery(_EuclideanQuery):
    """Sends the queries to each block of large rows, wherever it is, and merges the answers."""

    def __init__(self, rows: Rows, distinct: Integers, to_unit: bool) -> None:
        super().__init__(rows, to_unit, rows.scale)
        self._rows, self._distinct, ranks = rows, distinct, np.argsort(distinct)
        self._lots = [ranks[lot] for lot in blocks(len(ranks), rows.region_rows)]
        self._frame = Frame.fit(rows.take(distinct[:: 1 + len(ranks) // _FRAME_SAMPLE]), rows)

    def _find_keys(self, queries: Rows, k: int, workers: Workers) -> Integers:
        question = queries, self._frame, self._rank_mask, k
        jobs = [(self._distinct[ranks], (ranks, *question)) for ranks in self._lots]
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        for found in self._rows.each(_ask_lot, jobs, workers, "neighbours"):
            keys = np.sort(np.hstack([keys, found]))[:, :k]
        return np.ascontiguousarray(keys)


class _MetricQuery:
    """scikit-learn's search under its other metrics, set up as it was for the graph."""

    def __init__(self, rows: Rows, metric: Metric, workers: Workers) -> None:
        every_row = np.arange(rows.shape[0])
        search = MetricSearch(Cloud(rows, every_row, every_row, metric, 1.0), workers)
        self._dtype, self._is_sparse = search.dtype, sparse.issparse(rows)
        self._index = search.index(rows.astype(self._dtype))

    def nearest(
        self, queries: Rows, first_row: int, k: int, workers: Workers
    ) -> tuple[Integers, Floats]:
        queries = _stored_as(queries, self._is_sparse).astype(self._dtype)

        def ask(block: slice) -> tuple[Floats, Integers]:
            workers.checkpoint()
            return self._index.kneighbors(queries[block], k)

        found = workers.map(ask, blocks(queries.shape[0], _METRIC_QUERIES_PER_TASK))
        distances, neighbors = (np.concatenate(part) for part in zip(*found, strict=True))
        if not np.isfinite(farthest := distances.max(axis=1, keepdims=True)).all():
            raise _too_far(first_row + np.isfinite(farthest).argmin())
        # Only the ratios within a row matter, and in this unit the squares stay in range.
        return neighbors, (distances / np.where(farthest > 0, farthest, 1)) ** 2


def _stored_as(queries: Rows, is_sparse: bool) -> Rows:
    if sparse.issparse(queries) == is_sparse:
        return queries
    return (
        sparse.csr_array(queries, dtype=np.float64) if is_sparse else read_only(queries.toarray())
    )


def _too_far(row: int) -> ValueError:
    return ValueError(f"Row {row} of X is too far from the fitted points to tell the nearest.")


def _targets(
    rows: Rows, frame: Frame | None, ranks: Integers, rank_mask: int, workers: Workers
) -> Tiles:
    return Tiles(sketch_rows(rows, frame, workers), ranks, np.zeros_like(ranks), rank_mask, workers)


def _ask(
    targets: Tiles, queries: Rows, frame: Frame | None, rank_mask: int, k: int, workers: Workers
) -> Integers:
    numbers = np.arange(queries.shape[0])
    with single_threaded_blas():
        asking = Tiles(
            sketch_rows(queries, frame, workers), numbers, np.ones_like(numbers), rank_mask, workers
        )
        return asking.search(numbers, k, among=targets)


def _ask_lot(
    rows: Rows,
    ranks: Integers,
    queries: Rows,
    frame: Frame,
    rank_mask: int,
    k: int,
    workers: Workers,
) -> Integers:
    return _ask(
        _targets(rows, frame, ranks, rank_mask, workers), queries, frame, rank_mask, k, workers
    )
