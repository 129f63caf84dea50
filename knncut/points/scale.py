"""The centre and the spread of columns, by a rule that a few wild cells do not move."""

from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Flags, Floats, Integers

# A cell is far if it lies this many widths of the middle 80% beyond that middle. For a normal
# column that is nine standard deviations from the mean, so clean data has no far cells.
_FAR_WIDTHS = 3
_TAIL = 0.1


class Summary(NamedTuple):
    """For each column: the mean and standard deviation without far cells, and that with them.

    `step` is the usual gap between neighbouring values, or 0 if most values are not repeated.
    """

    centre: Floats
    spread: Floats
    plain_spread: Floats
    step: Floats


def column_scale(values: Floats) -> tuple[Floats, Floats]:
    """The centre of each column and its spread, which is 1 for a constant. NaN is skipped."""
    summary = summarize(values)
    return summary.centre, summary.spread


def summarize(values: Floats) -> Summary:
    """Measure the columns of an array in which NaN is a missing cell and no column is empty."""
    # Sums of sorted values round alike in any row order. NaN sorts last.
    columns = np.array(values.T, dtype=np.float64, order="C")
    columns.sort(axis=1)
    is_known = ~np.isnan(columns)
    last = is_known.sum(axis=1) - 1
    tail = np.ceil(_TAIL * (last - 3)).clip(0).astype(np.intp)
    low, high = _at(columns, tail), _at(columns, last - tail)
    with np.errstate(over="ignore"):
        # Where one value fills the middle, the other cells are all that the column has to say.
        reach = np.where(high > low, _FAR_WIDTHS * (high - low), np.inf)
        is_near = (columns >= (low - reach)[:, None]) & (columns <= (high + reach)[:, None])
        step = _steps(columns, last)
    centre, spread = _moments(columns, is_near)
    varies = _at(columns, last) > columns[:, 0]
    plain_spread = np.where(varies, _moments(columns, is_known)[1], 1)
    return Summary(np.where(varies, centre, low), np.where(varies, spread, 1), plain_spread, step)


def _moments(columns: Floats, counted: Flags) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of the counted cells."""
    cells = np.where(counted, columns, 0)
    # A power of two keeps the squares in range, and rounds nothing.
    unit = np.ldexp(0.5, np.frexp(abs(cells).max(axis=1, initial=0))[1])
    cells /= unit[:, None]
    return cells.mean(axis=1, where=counted) * unit, cells.std(axis=1, where=counted) * unit


def _steps(columns: Floats, last: Integers) -> Floats:
    gaps = np.diff(columns, axis=1, append=np.nan)
    gaps[gaps == 0] = np.nan
    n_gaps = (~np.isnan(gaps)).sum(axis=1)
    gaps.sort(axis=1)
    return np.where((n_gaps > 0) & (2 * n_gaps < last), _at(gaps, (n_gaps - 1) // 2), 0)


def _at(columns: Floats, places: Integers) -> Floats:
    return columns[np.arange(len(columns)), places]
