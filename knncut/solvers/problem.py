"""What a solver is asked, and what it answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from knncut.linalg.level import Level, level_of
from knncut.objectives.kernels import imbalance
from knncut.objectives.objective import Objective, cluster_sums
from knncut.objectives.priced import priced_cut_rate
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.workers import Workers

# Sums of fractional sizes are trusted to this share.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Problem:
    """Split a graph into `n_clusters` clusters of `min_size` to `max_size`, at the lowest value.

    `edges` is symmetric and may be disconnected. `copies` is the size of each vertex: the number of
    its rows, or the sum of their weights. `min_size` is by default only what keeps a cluster from
    being empty.

    A `price` above 0 replaces the objective's ratios by Σ cut × (1 + 0.6 / x) + price × Σ (x ln x
    - x + 1), where x is a cluster's mass over the mean, as the objective weighs masses. Only the
    multilevel solver heeds `price` and `max_size`.
    """

    edges: sparse.csr_array
    copies: Array
    objective: Objective
    n_clusters: int
    min_size: float = 0
    price: float = 0.0
    max_size: float = np.inf

    def __post_init__(self) -> None:
        if not self.min_size:
            object.__setattr__(self, "min_size", min(1, self.copies.min(initial=1).item()))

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
        return self.degree if self.objective.by_volume else self.copies.astype(float)

    @cached_property
    def level(self) -> Level:
        """The graph as kernels take it."""
        # Kernels know an empty cluster by its size, so no vertex's may be lost in rounding.
        sizes = np.maximum(self.copies, 1e-13 * self.copies.sum(), dtype=np.float64)
        return level_of(self.edges, self.degree, self.mass, sizes)

    @property
    def size_range(self) -> tuple[float, float]:
        """The limits on a cluster's size, widened to allow for rounding."""
        return self.min_size * (1 - _ROUNDING), self.max_size * (1 + _ROUNDING)

    def varied(self, **changes: Any) -> Self:
        """The problem with another count, price or size limit. It shares the graph's arrays."""
        varied = replace(self, **changes)
        vars(varied).update(degree=self.degree, mass=self.mass, level=self.level)
        return varied

    def value(self, labels: Integers) -> float:
        """The objective at these labels."""
        return self.objective.value(self.edges, self.copies, labels)

    def score(self, labels: Integers) -> float:
        """What the solver lowers: the priced objective if there is a price, or else the value."""
        if not self.price:
            return self.value(labels)
        cuts, masses = cluster_sums(self.edges, self.copies, labels, self.objective.by_volume)
        shares = masses / (masses.mean() or 1)
        return sum(
            cut * priced_cut_rate(share) + self.price * imbalance(share)
            for cut, share in zip(cuts.tolist(), shares.tolist(), strict=True)
        )

    def admits(self, labels: Integers) -> bool:
        """Whether the labels make the right number of clusters, each within the size limits."""
        if labels.min() < 0 or labels.max() != self.n_clusters - 1:
            return False
        sizes, (low, high) = np.bincount(labels, self.copies), self.size_range
        return bool(low <= sizes.min() and sizes.max() <= high and np.bincount(labels).all())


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
