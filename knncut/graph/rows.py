"""The map between the user's rows and a graph's vertices."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers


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
