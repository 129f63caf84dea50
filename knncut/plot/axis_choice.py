"""Chooses the two columns of a table that show its clusters best."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from knncut.description import describable_categories, title
from knncut.points.frames import MISSING, NUMBER, Frame, is_frame
from knncut.points.scale import summarize
from knncut.runtime.arrays import Array, Floats, Integers

_BINS = 8
_DECIDING_ROWS = 5000
_MAX_TICKS = 20
_STRIP_WIDTH = 0.7


class Axis(NamedTuple):
    """A column's name, its values with NaN where missing, and the levels that they may number."""

    name: str
    values: Floats
    levels: list[str] | None = None

    def positions(self, generator: np.random.Generator) -> Floats:
        """The values, spread over strips where few values would hide one another."""
        step = 1 if self.levels is not None else summarize(self.values[:, None]).step[0]
        return self.values + _STRIP_WIDTH * step * (generator.random(len(self.values)) - 0.5)


def choose_axes(X: Any, names: Sequence[Any], rows: Integers, labels: Integers) -> list[Axis]:
    """Two axes for these rows of X: numbers if there are two such columns, or else categories.

    The rows come shuffled, and the first of them decide. The list is empty if no column will do.
    """
    if is_frame(X):
        frame = Frame(X)
        names = [name for name in names if frame.kind(name) == NUMBER]
        numbers = frame.numbers(names)[rows]
    else:
        frame, numbers = None, X[rows].astype(np.float64)
    numbers[np.isinf(numbers)] = np.nan
    axes = [Axis(title(name), values) for name, values in zip(names, numbers.T, strict=True)]
    axes = [axis for axis in axes if not np.isnan(axis.values).all()]
    if frame and len(axes) < 2:
        axes += [
            Axis(name, np.where(codes == MISSING, np.nan, codes)[rows], levels)
            for name, (levels, codes) in describable_categories(frame)
            if len(levels) <= _MAX_TICKS
        ]
    if len(axes) < 2:
        return [*axes, Axis("", np.zeros(len(rows)), [""])] if axes else []
    bins, labels = [_bins(axis)[:_DECIDING_ROWS] for axis in axes], labels[:_DECIDING_ROWS]
    pair = max(
        combinations(range(len(axes)), 2),
        key=lambda pair: _purity(bins[pair[0]] * (_MAX_TICKS + 1) + bins[pair[1]], labels),
    )
    return [axes[place] for place in pair]


def _bins(axis: Axis) -> Integers:
    """From 0 to `_MAX_TICKS`, which stands for a missing cell."""
    bins: Array = axis.values
    if axis.levels is None:
        bins = np.searchsorted(np.nanquantile(bins, np.arange(1, _BINS) / _BINS), bins)
    return np.where(np.isnan(axis.values), _MAX_TICKS, bins).astype(np.intp)


def _purity(cells: Integers, labels: Integers) -> float:
    """The number of rows whose label a random row of the same cell is expected to share."""
    pairs, counts = np.unique(cells * (labels.max() + 2) + labels + 1, return_counts=True)
    return float(np.sum(counts**2 / np.bincount(cells)[pairs // (labels.max() + 2)]))
