"""Optimal thresholding: the best way to split some vertices at a level of a function."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from knncut.linalg.coarsening import Contraction
from knncut.linalg.level import Level, level_of, matrix_of
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.solvers.problem import Problem


class Sweep(NamedTuple):
    """The level sets A_j = order[: j + 1] of a function, each rated as a split of a `ClusterPair`.

    The two sides of A_j add cost[j] = cut(A_j) / balance[j] + outer_cost[j] to the objective's
    sum, where the cut counts the edges between them and `outer_cost` is for all their others.
    `best` is the j of least cost that meets `min_size`, or None.
    """

    order: Integers
    balance: Floats
    outer_cost: Floats
    cost: Floats
    best: int | None

    def upper_side(self, level: int) -> Flags:
        """Mark the vertices of A_level."""
        side = np.zeros(len(self.order), dtype=bool)
        side[self.order[: level + 1]] = True
        return side


class ClusterPair:
    """The vertices that two clusters share between them; by default, all of them."""

    def __init__(self, problem: Problem, inside: Flags | None = None) -> None:
        self._problem = problem
        self.edges, self.copies, self.mass = problem.edges, problem.copies, problem.mass
        self._outer_weight, self._outer_mass = np.zeros(problem.n_vertices), 0.0
        if inside is not None and not inside.all():
            rows = problem.edges[inside]
            self.edges, self._outer_weight = rows[:, inside], rows @ (~inside).astype(np.float64)
            self.copies, self.mass = problem.copies[inside], problem.mass[inside]
            self._outer_mass = problem.mass[~inside].sum()

    @property
    def level(self) -> Level:
        """The pair's own graph, as coarsening takes it."""
        degree = self.edges @ np.ones(len(self.mass))
        return level_of(self.edges, degree, self.mass, self.copies.astype(np.float64))

    def contracted(self, step: Contraction) -> Self:
        """The pair on a coarser graph, where every split costs what it does here."""
        coarse, level = copy(self), step.level
        coarse.edges = matrix_of(level)
        coarse.copies, coarse.mass = level.size, level.mass
        coarse._outer_weight = np.bincount(step.group, self._outer_weight).astype(float)
        return coarse

    def sweep(self, u: Floats) -> Sweep:
        """Rate every set of the form {u > t}; ties are broken by vertex number."""
        edges, order = self.edges, np.argsort(-u, kind="stable")
        rank, cuts = np.empty(len(u), dtype=np.int32), np.empty(len(u) - 1)
        rank[order] = np.arange(len(u))
        _cut_prefixes(edges.indptr, edges.indices, edges.data, order, rank, cuts)
        masses = _side_sums(self.mass[order])
        cuts[masses.min(axis=0) == 0] = 0.0
        problem, others = self._problem, masses[::-1] + self._outer_mass
        inverses = 1 / problem.objective.balances(masses, others, problem.n_clusters)
        outer_cost = (_side_sums(self._outer_weight[order]) * inverses).sum(axis=0)
        inverse = inverses.sum(axis=0)
        cost = cuts * inverse + outer_cost
        smaller_size = _side_sums(self.copies[order]).min(axis=0)
        allowed = np.flatnonzero(smaller_size >= problem.size_range[0])
        best = int(allowed[cost[allowed].argmin()]) if len(allowed) else None
        return Sweep(order, 1 / inverse, outer_cost, cost, best)


def _side_sums(values: Floats | Integers) -> Floats:
    """The sums before and after each gap between values, each added up from its own end."""
    sums = np.empty((2, len(values) - 1))
    np.cumsum(values[:-1], out=sums[0])
    np.cumsum(values[:0:-1], out=sums[1, ::-1])
    return sums


@kernel
def _cut_prefixes(
    indptr: Integers,
    indices: Integers,
    edge_weight: Floats,
    order: Integers,
    rank: Integers,
    cuts: Floats,
) -> None:
    """Set cuts[j] to the weight that leaves order[: j + 1].

    The sum carries its rounding error along, or heavy edges that enter and leave it would wipe
    out a light cut.
    """
    total = error = 0.0
    for position in range(len(cuts)):
        vertex = order[position]
        for arc in range(indptr[vertex], indptr[vertex + 1]):
            change = edge_weight[arc] * (2 * (rank[indices[arc]] > position) - 1)
            rounded = total + change
            absorbed = rounded - total
            error += (total - (rounded - absorbed)) + (change - absorbed)
            total = rounded
        cuts[position] = max(total + error, 0.0)
