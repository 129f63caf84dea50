"""Clusters by the priced objective: the cut, plus a price on uneven sizes."""

from copy import copy
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.graph.rows import RowMap
from knncut.linalg.coarsening import coarsen, contract_groups, restrict
from knncut.linalg.level import matrix_of
from knncut.linalg.matrices import positive_mass
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Flags, Floats, Integers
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
from knncut.selection.rivals import challenge
from knncut.selection.separation import quick_separations
from knncut.selection.slicing import Slicing
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings
from knncut.solvers.sizes import check_size_limits

# What a row of noise and its edges still weigh, so that the graph keeps its components.
_NOISE_WEIGHT = 1e-6
# A scrap is a cluster of under a fifth of the even size that stands apart by less than this, or one
# of under MIN_SHARE. While a fifth of the clusters are scraps, the price is raised in these steps.
_SCRAP_SHARE, _SCRAP_SEPARATION = 0.2, 3.0
_RAISES = 1, 1.5, 2.25, 4, 10, 40
# Along a curve the best slice runs through a chance near-gap, and costs far less than a ball's. On
# Gaussian groups on a line, 0.005 to 0.02 found the groups and 0.1 did not.
_CURVE_DISCOUNT = 0.02
# The tighter a cap on sizes, the higher the price that guides the solver best: this over the cap's
# slack, per volume of a cluster, up to a limit. Measured on the Walshaw meshes.
_CAPPED_PRICE, _MAX_CAPPED_PRICE = 0.045, 2.0
# A cap this loose has no say in the price.
_LOOSE_SLACK = 0.3
# A contraction that shrinks a graph less than this saves too little time.
_MIN_SHRINK = 2.5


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
        self.is_curve = is_curve(graph)
        self._balance = wishes.balance * (_CURVE_DISCOUNT if self.is_curve else 1)
        self._workers = workers
        self.clumps = None
        if graph.clumps is not None:
            noise = None if noise is None else graph.clumps.rows.to_vertices(noise)
            self.clumps = Clusterer(graph.clumps, wishes, workers, noise)

    @cached_property
    def whole(self) -> Problem:
        """The problem of the whole graph, as yet with one cluster and no price."""
        return self.problem(np.zeros(len(self.graph.component), dtype=bool), 1)

    @cached_property
    def slicing(self) -> Slicing:
        """What it costs to slice the graph where it has no features."""
        return Slicing(self.whole.level)

    @cached_property
    def volume(self) -> Floats:
        """The degree of each vertex."""
        return self.whole.degree

    @cached_property
    def rated(self) -> Floats:
        """The weights of the arcs by which cuts are rated, once they are made.

        They are the square roots of those that are cut, times the density again. More edges then
        have a say, so a cut that is low by chance gains little, while one in a valley stays low.
        """
        return scaled(self.graph.edges.sqrt(), self.density, self._workers).data

    def contracted(self, n_vertices: int, seed: int) -> Self:
        """The clusterer of a coarse graph of about this size. Its prices are the full graph's."""
        level, generator = self.whole.level, np.random.default_rng(seed)
        if self.wishes.has_limits or len(level.mass) < _MIN_SHRINK * n_vertices:
            return self
        if not (steps := coarsen(level, n_vertices, generator, self._workers)):
            return self
        group = np.arange(len(steps[-1].level.mass), dtype=np.uint32)
        for step in reversed(steps):
            group = group[step.group]
        # Both kinds of weights are contracted alike, so that their arcs stay in one order.
        step, rated = self._workers.map(
            lambda weights: contract_groups(level._replace(edge_weight=weights), group.copy()),
            [level.edge_weight, self.rated],
        )
        rows = RowMap(np.arange(len(step.level.mass)), positive_mass(step.level.mass, 1e-6))
        coarse = copy(self)
        coarse.graph = Canonical(
            matrix_of(step.level), restrict(self.graph.component, step), rows, None
        )
        coarse.rated, coarse.slicing = matrix_of(rated.level).data, self.slicing
        coarse.volume = np.bincount(step.group, self.volume).astype(float)
        coarse._objective, coarse.clumps = OBJECTIVES["cheeger"], None
        # It was cached for the full graph.
        del coarse.whole
        return coarse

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
        problem = self.problem(aside, n_clusters)
        return problem.varied(price=self._price(problem))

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
            if (grouped := group_components(self.graph, nothing, whole)) is not None:
                return grouped
        labels = self._solve(whole, settings)
        connected = connect_clusters(whole, labels)
        connected = attach_fragments(self.graph, connected)
        connected = np.where(connected == UNLABELED, labels, connected)
        return connected if whole.admits(connected) else labels

    def _price(self, problem: Problem) -> float:
        share = problem.mass.sum() / (self.whole.mass.sum() or 1) / problem.n_clusters
        return self._balance * self.slicing.price(share)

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
            grouped = group_components(graph, small, self.problem(small, n_clusters))
            assert grouped is not None, "Without size limits, any grouping is admitted."
            labels[~small] = grouped
            return labels
        aside = small & ~find_plausible(graph, n_clusters)
        # A large component in which no cluster is left gets one, and the rest is cut again.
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
        price = max(self._price(problem), guide * level.degree.sum() / n_clusters)
        for multiple in _RAISES:
            problem = problem.varied(price=multiple * price)
            labels = solve_multilevel(problem, settings)
            if not _has_many_scraps(problem, labels):
                break
        geometry = self.graph.geometry
        if settings.effort == "fast" or self.wishes.has_limits or geometry is None:
            return labels
        return challenge(problem, labels, geometry.intrinsic_dim or 0, settings)


def _has_many_scraps(problem: Problem, labels: Integers) -> bool:
    """Whether clusters only make up the number, as when the data has fewer groups than asked."""
    level, many = problem.level, _SCRAP_SHARE * problem.n_clusters
    masses = np.bincount(labels, level.mass)
    is_small = masses < _SCRAP_SHARE * masses.mean()
    if is_small.sum() < many:
        return False
    found = quick_separations(level, level.edge_weight, labels)
    is_speck = (masses < MIN_SHARE * masses.mean()) & (found < np.inf)
    return bool(np.sum(is_small & (found < _SCRAP_SEPARATION) | is_speck) >= many)
