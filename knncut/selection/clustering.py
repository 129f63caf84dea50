"""Clusters by the priced objective: the cut, plus a price on uneven sizes."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.graph.rows import RowMap
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Flags, Integers
from knncut.runtime.workers import Workers
from knncut.selection.components import (
    MIN_SHARE,
    attach_fragments,
    connect_clusters,
    find_plausible,
    find_small,
    group_components,
    without,
)
from knncut.selection.density import is_curve, scaled, weigh_by_density
from knncut.selection.separation import boundary_costs, quick_halving_costs, separations
from knncut.selection.slicing import priced
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings
from knncut.solvers.sizes import check_size_limits

# What a row of noise and its edges still weigh, so that the graph keeps its components.
_NOISE_WEIGHT = 1e-6
# A scrap has under this share of an even cluster, and is hardly harder to halve than to cut
# off, or else has under MIN_SHARE. While this share of the clusters are scraps, the price is raised.
_SCRAP_SHARE, _SCRAP_SEPARATION = 0.2, 3.0
# Along a curve the best slice runs through a chance near-gap, and costs far less than a ball's. On
# Gaussian groups on a line, 0.005 to 0.02 found the groups and 0.1 did not.
_CURVE_DISCOUNT = 0.02
_RAISES = 1, 1.5, 2.25, 4, 10, 40
# The tighter a cap on sizes, the higher the price that guides the solver best: this over the cap's
# slack, per volume of a cluster, up to a limit. Measured on the Walshaw meshes.
_CAPPED_PRICE, _MAX_CAPPED_PRICE = 0.045, 2.0
# A cap this loose has no say in the price.
_LOOSE_SLACK = 0.3


@dataclass(frozen=True)
class Wishes:
    """What the user asks of the clusters' sizes. The limits count rows, or their weights."""

    balance: float = 1.0
    min_size: float = 0
    max_size: float = np.inf

    @property
    def has_limits(self) -> bool:
        """Whether there is a floor or a cap."""
        return self.min_size > 0 or self.max_size < np.inf


def check_feasible(graph: Canonical, n_clusters: int, wishes: Wishes) -> None:
    """Refuse a number of clusters, or limits on their sizes, that no partition can meet."""
    if (n_vertices := len(graph.component)) < n_clusters:
        unit = "vertices" if graph.geometry is None else "distinct rows"
        raise ValueError(f"Cannot make {n_clusters:,} clusters of {n_vertices:,} {unit}.")
    if wishes.has_limits:
        problem = Problem(graph.edges, graph.rows.copies, OBJECTIVES["ratio"], n_clusters)
        check_size_limits(replace(problem, min_size=wishes.min_size, max_size=wishes.max_size))


class Clusterer:
    """Cuts one graph into any number of clusters.

    `graph` has the weights that are cut. Where the points come in clumps of near-copies, `clumps`
    cuts the graph of those instead, since a point's neighbours then say nothing of the clusters.
    """

    def __init__(
        self, graph: Canonical, wishes: Wishes, workers: Workers, noise: Flags | None = None
    ) -> None:
        self.wishes = wishes
        self.graph, self.density = weigh_by_density(graph, workers)
        if noise is not None:
            weight = np.where(noise, _NOISE_WEIGHT, 1.0)
            rows = RowMap(np.arange(len(noise)), graph.rows.copies * weight)
            self.graph = replace(
                self.graph, edges=scaled(self.graph.edges, weight, workers), rows=rows
            )
        # In a network, counting vertices would make clusters of leaves. A cap counts rows, though.
        by_rows = graph.geometry or graph.rows.weights is not None or wishes.max_size < np.inf
        self._objective = OBJECTIVES["cheeger" if by_rows else "conductance"]
        self._balance = wishes.balance * (_CURVE_DISCOUNT if is_curve(graph) else 1)
        self.clumps = None
        if graph.clumps is not None:
            noise = None if noise is None else graph.clumps.rows.to_vertices(noise)
            self.clumps = Clusterer(graph.clumps, wishes, workers, noise)

    @cached_property
    def whole(self) -> Problem:
        """The problem of the whole graph, as yet with one cluster and no price."""
        return self.problem(np.zeros(len(self.density), dtype=bool), 1)

    def problem(self, aside: Flags, n_clusters: int) -> Problem:
        """The problem without some whole components, and as yet without a price."""
        edges, copies = without(self.graph.edges, aside), self.graph.rows.copies[~aside]
        return Problem(
            edges,
            copies,
            self._objective,
            n_clusters,
            min_size=self.wishes.min_size,
            max_size=self.wishes.max_size,
        )

    def priced(self, aside: Flags, n_clusters: int) -> Problem:
        """The same problem, with the price that it is first solved at."""
        return priced(self.problem(aside, n_clusters), self._balance)

    def count_range(self) -> tuple[int, int]:
        """The fewest and the most clusters that the vertices and the size limits allow."""
        copies, (_, low, high) = self.graph.rows.copies, astuple(self.wishes)
        most = np.minimum(copies, low).sum() // low if low else len(copies)
        return max(1, int(np.ceil(copies.sum() / high))), int(np.clip(most, 1, len(copies)))

    def fit_for(self, n_clusters: int) -> "Clusterer":
        """The clusterer whose own vertices are cut for this many clusters."""
        has_room = self.clumps is not None and self.clumps._has_room(n_clusters)
        return self.clumps.fit_for(n_clusters) if self.clumps and has_room else self

    def labels(self, n_clusters: int, settings: Settings) -> Integers:
        """Each vertex's cluster. Fragments, the components that are no cluster's, get -1."""
        check_feasible(self.graph, n_clusters, self.wishes)
        whole = self.whole.varied(n_clusters=n_clusters)
        if n_clusters == 1:
            return np.zeros(whole.n_vertices, dtype=np.int32)
        if self.clumps and self.graph.clumps and self.fit_for(n_clusters) is not self:
            labels = attach_fragments(self.clumps.graph, self.clumps.labels(n_clusters, settings))
            return labels[self.graph.clumps.rows.vertex_of_row]
        if not self.wishes.has_limits:
            return self._connected_labels(n_clusters, settings)
        if self.graph.component.any():
            # The limits hold for all rows, so no component is set aside.
            nothing = np.zeros(whole.n_vertices, dtype=bool)
            if (labels := group_components(self.graph, nothing, whole)) is not None:
                return labels
        labels = self._solve(whole, settings)
        connected = connect_clusters(whole, labels)
        connected = attach_fragments(self.graph, connected)
        connected = np.where(connected == UNLABELED, labels, connected)
        return connected if whole.admits(connected) else labels

    def _has_room(self, n_clusters: int) -> bool:
        """Whether the vertices are many and small enough that any packing meets the limits."""
        copies, (_, low, high) = self.graph.rows.copies, astuple(self.wishes)
        mean = copies.sum() / n_clusters
        fits = (not low or low <= mean - copies.max()) and mean + copies.max() <= high
        return n_clusters <= len(copies) and fits

    def _connected_labels(self, n_clusters: int, settings: Settings) -> Integers:
        """A large component has clusters to itself, and a small one if the objective says so."""
        graph, component = self.graph, self.graph.component
        if not component.any():
            problem = self.whole.varied(n_clusters=n_clusters)
            return connect_clusters(problem, self._solve(problem, settings))
        small, labels = find_small(graph, n_clusters), np.full(len(component), UNLABELED, np.int32)
        if np.count_nonzero(np.bincount(component, ~small)) >= n_clusters:
            labels[~small] = group_components(graph, small, self.problem(small, n_clusters))
            return labels
        aside = small & ~find_plausible(graph, n_clusters)
        while True:
            problem = self.problem(aside, n_clusters)
            labels[~aside] = connect_clusters(problem, self._solve(problem, settings))
            if not (left_out := (labels == UNLABELED) & ~small).any():
                return labels
            numbers = np.unique(component[left_out], return_inverse=True)[1]
            n_clusters -= int(numbers.max()) + 1
            labels[left_out], aside = n_clusters + numbers, aside | left_out

    def _solve(self, problem: Problem, settings: Settings) -> Integers:
        n_clusters, level = problem.n_clusters, problem.level
        if n_clusters == 1:
            return np.zeros(problem.n_vertices, dtype=np.int32)
        slack = problem.max_size * n_clusters / problem.copies.sum() - 1
        fading = max(0.0, 1 - (slack / _LOOSE_SLACK) ** 2)
        guide = fading * _CAPPED_PRICE / max(slack, _CAPPED_PRICE / _MAX_CAPPED_PRICE)
        price = max(
            priced(problem, self._balance).price,
            guide * level.degree.sum() / n_clusters,
        )
        for multiple in _RAISES:
            labels = solve_multilevel(problem.varied(price=multiple * price), settings)
            if not _has_many_scraps(problem, labels):
                break
        return labels


def _has_many_scraps(problem: Problem, labels: Integers) -> bool:
    """Whether clusters only make up the number, as when the data has fewer groups than asked."""
    level, many = problem.level, _SCRAP_SHARE * problem.n_clusters
    masses = np.bincount(labels, level.mass)
    is_small = masses < _SCRAP_SHARE * masses.mean()
    if is_small.sum() < many:
        return False
    costs = (
        cost(level, level.edge_weight, labels) for cost in (quick_halving_costs, boundary_costs)
    )
    is_loose = separations(*costs) < _SCRAP_SEPARATION
    return bool(np.sum(is_small & is_loose | (masses < MIN_SHARE * masses.mean())) >= many)
