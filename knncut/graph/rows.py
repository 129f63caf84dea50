"""The map between the user's rows and a graph's vertices."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers

# Products of a few weights within this factor of 1 neither overflow nor vanish.
_WEIGHT_RANGE = 1e30


@dataclass(frozen=True, eq=False)
class RowMap:
    """Which vertex each row belongs to. Copies of a row share one.

    `weights` says how many copies each row counts as, and `names` are the node names of a supplied
    graph. Both are in the order of the rows.
    """

    vertex_of_row: Integers
    weights: Floats | None = None
    names: tuple[Hashable, ...] | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.vertex_of_row)

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return len(self.copies)

    @cached_property
    def copies(self) -> Array:
        """The number of rows at each vertex, or the sum of their weights."""
        if self.weights is None:
            return np.bincount(self.vertex_of_row)
        # A sum of floats depends on the order of its terms, and the result must not.
        order = np.argsort(self.weights)
        return np.bincount(self.vertex_of_row[order], self.weights[order])

    @cached_property
    def total(self) -> float:
        """The number of rows, or the sum of their weights."""
        return self.copies.sum().item()

    @cached_property
    def first_row(self) -> Integers:
        """The first row of each vertex."""
        first_row = np.full(self.n_vertices, self.n_rows, dtype=np.int32)
        np.minimum.at(first_row, self.vertex_of_row, np.arange(self.n_rows, dtype=np.int32))
        return first_row

    def to_rows(self, on_vertices: Array) -> Array:
        """Give each row the value of its vertex."""
        return on_vertices[self.vertex_of_row]

    def to_vertices(self, on_rows: Array) -> Array:
        """Give each vertex the value of its first row."""
        return on_rows[self.first_row]

    def by_key(self, values: Any, name: str) -> Any:
        """A pandas Series whose index holds node names, as a mapping; other values as they are."""
        pandas = sys.modules.get("pandas")
        if self.names is None or pandas is None or not isinstance(values, pandas.Series):
            return values
        keys = tuple(values.index)
        if keys == self.names:
            return values
        if keys == tuple(range(self.n_rows)):
            if set(keys) != set(self.names):
                return values
            raise ValueError(
                f"The index of {name} could count rows or name nodes, and the nodes are in another "
                f"order. Pass {name}.to_dict() to match by name, or {name}.to_numpy() by position."
            )
        if values.index.has_duplicates:
            twice = values.index[values.index.duplicated()].tolist()[0]
            raise ValueError(f"{name} has several entries for node {twice!r}.")
        return values.to_dict()

    def align(self, values: Any, name: str) -> Array:
        """One value for each row, from a sequence or from values keyed by node."""
        if isinstance(values := self.by_key(values, name), Mapping):
            try:
                values = [values[node] for node in self.names or range(self.n_rows)]
            except KeyError as missing:
                raise ValueError(f"{name} has no entry for node {missing}.") from None
        if np.ma.is_masked(values):
            raise ValueError(f"{name} is masked at row {values.mask.argmax()}. Fill it first.")
        array = np.asarray(values)
        if array.shape != (self.n_rows,):
            raise ValueError(
                f"{name} must have one entry for each of the {self.n_rows:,} rows; "
                f"got shape {array.shape}."
            )
        # NumPy would turn the -1 in ["a", -1] into text.
        is_listed_text = array.dtype.kind in "US" and array is not values
        return np.asarray(values, dtype=object) if is_listed_text else array

    def align_numbers(self, values: Any, name: str) -> Floats:
        """Like `align`, for values that must be finite numbers. Returns a copy."""
        array = self.align(values, name)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold real numbers; got {array.dtype}.")
        if not np.isfinite(array).all():
            row = np.isfinite(array).argmin()
            raise ValueError(f"{name} must be finite, but it is {array[row]} at row {row}.")
        return array.astype(np.float64)

    def weighted(self, weights: Any, name: str) -> Self:
        """This map with the user's weights, if there are any, once they are checked."""
        if weights is None:
            return self
        weights = self.align_numbers(weights, name)
        if (lightest := weights.min()) <= 0:
            raise ValueError(
                f"{name} must be positive, but it is {lightest:g} at row {weights.argmin()}. Drop "
                "the rows that are not to count."
            )
        if not 1 / _WEIGHT_RANGE <= lightest <= weights.max() <= _WEIGHT_RANGE:
            raise ValueError(
                f"{name} runs from {lightest:g} to {weights.max():g}, and must lie between "
                f"{1 / _WEIGHT_RANGE:g} and {_WEIGHT_RANGE:g}. Rescale or clip it."
            )
        return replace(self, weights=weights)


def is_missing(value: object) -> bool:
    """Whether a value is None, or one of those that do not equal themselves: NaN and pandas' NA."""
    return value is None or str(value == value) != "True"
