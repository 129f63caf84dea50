"""The metrics, and the changes of coordinates that reduce most of them to a norm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from knncut.points.kernels import scale_to_unit
from knncut.points.table import Rows, check_table, read_only
from knncut.runtime.arrays import Floats

Metric = str | Callable[..., float]

FAST_METRICS = ("euclidean", "l2", "minkowski", "cosine")
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_NORM_ORDERS = {
    **dict.fromkeys(FAST_METRICS, 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    "chebyshev": np.inf,
}
# Squares of numbers within 2^±100 are far from overflow and underflow in double precision.
_SAFE_EXPONENT = 100


@dataclass(frozen=True)
class Conversion:
    """Turns checked rows into the rows that are searched.

    Under cosine they get length 1, so that Euclidean distance orders them alike. A column with a
    finite `period` is wrapped to lie between 0 and that. Then all are multiplied by `scale`.
    """

    metric: Metric
    period: Floats | None = None
    scale: float = 1.0

    @property
    def norm_order(self) -> float | None:
        """1, 2 or infinity, if the distance between converted rows is that norm."""
        return _NORM_ORDERS.get(self.metric) if isinstance(self.metric, str) else None

    def scaled_for(self, extent: float) -> Self:
        """With a scale that is safe for converted cells up to this size."""
        return replace(self, scale=safe_scale(extent) if self.norm_order else 1.0)

    def __call__(self, rows: Rows, first_row: int = 0) -> Rows:
        """Errors number the rows from `first_row`."""
        if self.period is not None:
            rows = _wrapped(rows, self.period)
        elif self.metric == "cosine":
            rows = unit_rows(rows, first_row)
        elif self.metric in BOOLEAN_METRICS:
            rows = check_table(rows != 0).rows
        elif self.metric == "haversine":
            _check_radians(rows, first_row)
        return rescaled(rows, self.scale)


def extent_of(rows: Rows) -> float:
    """The greatest absolute value."""
    return max(float(rows.max()), -float(rows.min()))


def safe_scale(extent: float) -> float:
    """1, or if squares of values this large could overflow or vanish, a power of two."""
    exponent = int(np.frexp(extent)[1])
    return 1.0 if abs(exponent) < _SAFE_EXPONENT else 2.0 ** -max(exponent, -1000)


def radius_as_length(radius: float, metric: object) -> float:
    """A radius under cosine is 1 - cos θ; this is the distance between such unit rows."""
    return float(np.sqrt(2 * radius)) if metric == "cosine" else radius


def rescaled(rows: Rows, scale: float) -> Rows:
    """The rows times a power of two, which is exact."""
    if scale == 1:
        return rows
    scaled = rows * np.float64(scale)
    return scaled if sparse.issparse(rows) else read_only(scaled)


def unit_rows(rows: Rows, first_row: int = 0) -> Rows:
    """Rows of length 1, in double precision. Errors number the rows from `first_row`."""
    unit, is_sparse = rows.astype(np.float64), sparse.issparse(rows)
    starts = unit.indptr if is_sparse else np.arange(len(unit) + 1) * unit.shape[1]
    row = scale_to_unit(unit.data if is_sparse else unit.ravel(), starts.astype(np.int64))
    if row < unit.shape[0]:
        raise ValueError(
            f"Row {first_row + row} of X is all zeros, so it has no direction under "
            "metric='cosine'. Drop such rows first."
        )
    return unit if is_sparse else read_only(unit)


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


def _wrapped(rows: Rows, period: Floats) -> Rows:
    """Move each column that wraps to between 0 and its period."""
    rows = np.mod(rows, period, out=rows.astype(np.float64), where=np.isfinite(period))
    # The remainder of a tiny negative number rounds up to the period.
    rows[rows == period] = 0
    return read_only(rows)


def _check_radians(rows: Rows, first_row: int) -> None:
    needs = "metric='haversine' needs two columns, latitude and then longitude, in radians"
    if rows.shape[1] != 2:
        raise ValueError(f"{needs}; X has {rows.shape[1]}.")
    # The margin lets a pole pass that was rounded in single precision.
    is_outside = (abs(rows) > np.array([0.5, 2]) * np.pi * (1 + 1e-6)).any(axis=1)
    if is_outside.any():
        row = is_outside.argmax()
        raise ValueError(
            f"{needs}, but row {first_row + row} of X is ({rows[row, 0]:g}, {rows[row, 1]:g}). "
            "If those are degrees, pass numpy.radians(X)."
        )
