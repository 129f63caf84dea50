"""Prepares checked rows for a search under a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.distinct import rank_distinct
from knncut.points.table import Rows, Table, check_table, read_only
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers

Metric = str | Callable[..., float]

_DWARFING_RATIO = 20
_SPREAD_SAMPLE = 2000
_SAFE_EXPONENT = 100
_DROPPED_BITS = 16


@dataclass(frozen=True)
class Cloud:
    """Points ready for a search, in which a distinct row is known by its rank.

    `metric` is the one to search by: cosine has become Euclidean distance between unit rows.
    `scale` is the factor by which the coordinates were multiplied. With a `box`, each column lies
    between 0 and its side of the box, and wraps round there.
    """

    rows: Rows
    row_of_rank: Integers
    rank_of_row: Integers
    metric: Metric
    scale: float
    box: Floats | None = None

    @property
    def n_points(self) -> int:
        """The number of distinct rows."""
        return len(self.row_of_rank)

    def take(self, ranks: Any = slice(None)) -> Rows:
        """A copy of the distinct rows with these ranks."""
        wanted = self.row_of_rank[ranks]
        return self.rows[wanted] if sparse.issparse(self.rows) else self.rows.take(wanted, axis=0)


def prepare_cloud(X: Any, metric: Metric, workers: Workers, period: Any = None) -> Cloud:
    """Check the user's points, merge the copies and rank what is left."""
    if metric == "precomputed":
        raise ValueError(
            "metric='precomputed' is not supported. Turn the distances into similarities and "
            "pass knncut.Graph(similarities)."
        )
    table = check_table(X)
    rows, scale, box = table.rows, 1.0, None
    if period is not None:
        if metric != "euclidean" or sparse.issparse(rows):
            raise ValueError("period needs dense points and metric='euclidean'.")
        rows, box = _wrap(rows, check_period(period, rows.shape[1]))
    if metric == "cosine":
        rows = _unit_rows(rows)
    elif metric in ("euclidean", "l2", "minkowski"):
        rows, scale = _within_safe_range(rows)
        box = None if box is None else box * scale
    else:
        return Cloud(rows, *rank_distinct(rows, workers), metric, scale)
    cloud = Cloud(rows, *rank_distinct(rows, workers), "euclidean", scale, box)
    if metric != "cosine" and box is None:
        _warn_of_dominant_column(cloud, table)
    return cloud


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


def _wrap(rows: Rows, periods: Floats) -> tuple[Rows, Floats]:
    """Move the rows into a box with a corner at 0, and return them with its sides."""
    wraps = np.isfinite(periods)
    rows = rows - np.where(wraps, 0.0, rows.min(axis=0))
    # No shortest path goes round a side more than twice as long as the data.
    box = np.where(wraps, periods, 3 * rows.max(axis=0) + np.finfo(np.float64).tiny)
    rows %= box
    # The remainder of a tiny negative number rounds up to the period.
    rows[rows == box] = 0
    return read_only(rows), box


def _within_safe_range(rows: Rows) -> tuple[Rows, float]:
    """Rescale by a power of two, which is exact, if squares could overflow or vanish."""
    if rows.dtype == np.float32:
        return rows, 1.0
    exponent = int(np.frexp(max(rows.max(), -rows.min()))[1])
    if abs(exponent) < _SAFE_EXPONENT:
        return rows, 1.0
    scale = 2.0 ** -max(exponent, -1000)
    return (rows * scale if sparse.issparse(rows) else read_only(rows * scale)), scale


def _unit_rows(rows: Rows) -> Rows:
    is_sparse = sparse.issparse(rows)
    peak = abs(rows).max(axis=1)
    peak = peak.toarray().ravel() if is_sparse else peak
    if not peak.all():
        raise ValueError(
            f"Row {peak.argmin()} of X is all zeros, so it has no direction under "
            f"metric='cosine' ({np.sum(peak == 0):,} such rows). Drop them first."
        )
    unit = rows.astype(np.float64)
    values = unit.data if is_sparse else unit

    def for_each_cell(per_row: Floats) -> Floats:
        return np.repeat(per_row, np.diff(unit.indptr)) if is_sparse else per_row[:, None]

    values /= for_each_cell(peak)
    # Rounding off the last bits makes a row and its multiples equal, and not just nearly so.
    bits = values.view(np.int64)
    bits += 1 << (_DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
    squares = (unit * unit).sum(axis=1) if is_sparse else np.einsum("ij,ij->i", unit, unit)
    values /= for_each_cell(np.sqrt(squares))
    return unit if is_sparse else read_only(unit)


def _warn_of_dominant_column(cloud: Cloud, table: Table) -> None:
    sample = cloud.take(slice(None, None, 1 + cloud.n_points // _SPREAD_SAMPLE))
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
