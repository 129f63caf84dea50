"""Changes of coordinates that leave only Euclidean distances to be measured."""

import numpy as np
from scipy import sparse

from knncut.points.table import Rows, read_only
from knncut.runtime.arrays import Floats

_SAFE_EXPONENT = 100
_DROPPED_BITS = 16


def safe_scale(low: float, high: float) -> float:
    """1, or if squares of values in this range could overflow or vanish, a power of two."""
    exponent = int(np.frexp(max(high, -low))[1])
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
    is_sparse = sparse.issparse(rows)
    peak = abs(rows).max(axis=1)
    peak = peak.toarray().ravel() if is_sparse else peak
    if not peak.all():
        raise ValueError(
            f"Row {first_row + peak.argmin()} of X is all zeros, so it has no direction under "
            f"metric='cosine' (such rows: at least {np.sum(peak == 0):,}). Drop them first."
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
