"""Prepares checked rows for a search under a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.distinct import rank_distinct, rank_marks
from knncut.points.geometry import rescaled, safe_scale, unit_rows
from knncut.points.large import LargeRows, is_large, open_large
from knncut.points.table import Rows, Table, check_table, read_only
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers

Metric = str | Callable[..., float]

_DWARFING_RATIO = 20
_SPREAD_SAMPLE = 2000
FAST_METRICS = ("euclidean", "l2", "minkowski", "cosine")
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
NORM_ORDERS: dict[Metric, float] = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}
_SEARCHED_AS: dict[Metric, str] = {
    **dict.fromkeys(FAST_METRICS, "euclidean"),
    **dict.fromkeys(["cityblock", "l1"], "manhattan"),
}


@dataclass(frozen=True)
class Cloud:
    """Points ready for a search, in which a distinct row is known by its rank.

    `metric` is the one to search by: cosine has become Euclidean distance between unit rows.
    `rows` is an array, a sparse array, or `LargeRows` that stay where they are.
    `scale` is the factor by which the coordinates were multiplied. A column with a finite `period`
    lies between 0 and that, and wraps round there.
    """

    rows: Rows
    row_of_rank: Integers
    rank_of_row: Integers
    metric: Metric
    scale: float
    period: Floats | None = None

    @property
    def n_points(self) -> int:
        """The number of distinct rows."""
        return len(self.row_of_rank)

    def take(self, ranks: Any = slice(None)) -> Rows:
        """A copy of the distinct rows with these ranks."""
        wanted = self.row_of_rank[ranks]
        return self.rows[wanted] if sparse.issparse(self.rows) else self.rows.take(wanted, axis=0)

    def blocks(self, ranks: Integers) -> list[Integers]:
        """Split the ranks into lots that are cheap to read together: one, for rows in memory."""
        if not isinstance(self.rows, LargeRows):
            return [ranks]
        rows = self.row_of_rank[ranks]
        order = np.argsort(rows)
        lots = np.split(ranks[order], np.searchsorted(rows[order], self.rows.block_starts))
        return [lot for lot in lots if len(lot)]


def prepare_cloud(
    X: Any, metric: Metric, workers: Workers, period: Any = None, *, in_memory: bool = True
) -> Cloud:
    """Check the user's points, merge the copies and rank what is left.

    Without `in_memory`, large arrays under a fast metric are left where they are.
    """
    if metric == "precomputed":
        raise ValueError(
            "metric='precomputed' is not supported. Turn the distances into similarities and "
            "pass knncut.Graph(similarities)."
        )
    if not in_memory and is_large(X) and metric in FAST_METRICS and period is None:
        large, marks = open_large(X, metric == "cosine", workers)
        table = Table(large, None)
        cloud = Cloud(large, *rank_marks(marks), "euclidean", large.scale)
    else:
        table = check_table(X)
        cloud = _cloud_in_memory(table.rows, metric, period, workers)
    if cloud.metric in (*NORM_ORDERS, "sqeuclidean") and metric != "cosine" and period is None:
        _warn_of_dominant_column(cloud, table)
    return cloud


def _cloud_in_memory(rows: Rows, metric: Metric, period: Any, workers: Workers) -> Cloud:
    # Metrics are looked up in tables, and not every callable can be hashed.
    searched_by = _SEARCHED_AS.get(metric, metric) if isinstance(metric, str) else partial(metric)
    scale = 1.0
    if period is not None:
        if metric != "euclidean" or sparse.issparse(rows):
            raise ValueError("period needs dense points and metric='euclidean'.")
        period = check_period(period, rows.shape[1])
        rows = _wrap(rows, period)
    if metric == "cosine":
        rows = unit_rows(rows)
    elif searched_by in NORM_ORDERS:
        scale = safe_scale(rows.min(), rows.max())
        rows = rescaled(rows, scale)
        period = None if period is None else period * scale
    elif metric in BOOLEAN_METRICS:
        rows = check_table(rows != 0).rows
    return Cloud(rows, *rank_distinct(rows, workers), searched_by, scale, period)


def check_period(period: Any, n_columns: int) -> Floats:
    """One period for each column; infinity where a column does not wrap."""
    periods = np.asarray(period)
    is_valid = periods.dtype.kind in "iuf" and periods.shape in ((), (n_columns,))
    if not is_valid or not (periods > 0).all():
        raise ValueError(
            f"period must be a positive number, or one for each of the {n_columns} columns "
            f"(inf where a column does not wrap); got {period!r}."
        )
    return np.full(n_columns, periods, dtype=np.float64)


def _wrap(rows: Rows, period: Floats) -> Rows:
    """Move each column that wraps to between 0 and its period."""
    rows = np.mod(rows, period, out=rows.astype(np.float64), where=np.isfinite(period))
    # The remainder of a tiny negative number rounds up to the period.
    rows[rows == period] = 0
    return read_only(rows)


def _warn_of_dominant_column(cloud: Cloud, table: Table) -> None:
    sample = cloud.take(slice(None, None, 1 + cloud.n_points // _SPREAD_SAMPLE))
    sample = rescaled(sample, safe_scale(sample.min(), sample.max()))
    if sparse.issparse(sample):
        variance = (sample * sample).mean(axis=0) - sample.mean(axis=0) ** 2
    else:
        variance = (sample.astype(np.float64) - sample[0]).var(axis=0)
    widest = int(variance.argmax())
    rest = np.delete(variance, widest).sum()
    if rest > 0 and variance[widest] > _DWARFING_RATIO**2 * rest:
        warn(
            f"The spread of {table.column(widest)} is {np.sqrt(variance[widest] / rest):,.0f} "
            "times that of all the other columns together, so it decides the clusters almost "
            "alone. If the columns have different units, standardise them first."
        )
