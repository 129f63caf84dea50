"""What a solver is asked, and what it answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.linalg.level import Level, level_of
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers


@dataclass(frozen=True)
class Problem:
    """Split a graph into `n_clusters` clusters of at least `min_size` rows, at the lowest value.

    `edges` is symmetric and may be disconnected. `copies` counts the rows of each vertex.

    A `price` above 0 replaces the objective's ratios, for the multilevel solver alone: it then
    minimises Σ cut(A) + price × Σ imbalance(A), with masses as the objective weighs them.
    """

    edges: sparse.csr_array
    copies: Integers
    objective: Objective
    n_clusters: int
    min_size: int = 1
    price: float = 0.0

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return len(self.copies)

    @cached_property
    def degree(self) -> Floats:
        """The weight of each vertex's edges."""
        return self.edges @ np.ones(self.n_vertices)

    @cached_property
    def mass(self) -> Floats:
        """What each vertex adds to its cluster's balance: its rows, or their volume."""
        return self.copies * self.degree if self.objective.by_volume else self.copies.astype(float)

    @cached_property
    def level(self) -> Level:
        """The graph as kernels take it."""
        return level_of(self.edges, self.degree, self.mass, self.copies.astype(np.float64))

    def value(self, labels: Integers) -> float:
        """The objective at these labels."""
        return self.objective.value(self.edges, self.copies, labels)

    def admits(self, labels: Integers) -> bool:
        """Whether the labels make the right number of clusters, none of them too small."""
        if labels.min() < 0 or labels.max() != self.n_clusters - 1:
            return False
        return bool(np.bincount(labels, self.copies).min() >= self.min_size)


@dataclass(frozen=True)
class Settings:
    """How to solve a `Problem`. A `start` has all its clusters, but may break the size limits.

    `solver` names a solver of cvxpy, and `time_limit` is in seconds.
    """

    effort: str
    seed: int
    workers: Workers
    start: Integers | None = None
    solver: str | None = None
    time_limit: float | None = None
    certify: bool = False


@dataclass(frozen=True)
class Solution:
    """Labels that a `Problem` admits, and what the solver learnt on the way.

    `relaxed` has a row for each vertex; if it has `n_clusters` columns, they are the clusters'.
    `lower_bound` is proven, and 0 says nothing.
    """

    labels: Integers
    relaxed: Floats | None = None
    history: tuple[float, ...] = ()
    lower_bound: float = 0.0
