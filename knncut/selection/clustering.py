"""Clusters one graph: by a rung of its ladder, or by a flat cut at a price on uneven sizes."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.per_row import UNLABELED
from knncut.linalg.level import matrix_of
from knncut.objectives.objective import OBJECTIVES, cluster_sums
from knncut.runtime.arrays import Flags, Integers
from knncut.selection.components import (
    MIN_VERTICES,
    attach_fragments,
    connect_clusters,
    find_small,
    find_tiny,
    group_components,
    with_unlabeled,
    without,
)
from knncut.selection.ladder import Ladder
from knncut.selection.limits import (
    MAX_CLUSTERS,
    Options,
    capped_price,
    check_feasible,
    count_within_limits,
)
from knncut.selection.weighing import weigh
from knncut.solvers.multilevel.solver import refine_multilevel, solve_multilevel
from knncut.solvers.problem import Problem, Settings


class Clustering(NamedTuple):
    """Labels, with -1 for fragments, and the score that they were chosen by."""

    labels: Integers
    score: float


def clusterer_of(graph: Canonical, options: Options, settings: Settings, most: int) -> "Clusterer":
    """A clusterer that can make `most` clusters.

    Where points come in clumps of near-copies, their neighbours say nothing of the clusters, so the
    graph of the clumps is cut. But large clumps that show no clusters are the clusters themselves.
    """
    check_feasible(graph, most, Options())
    if (clumps := graph.clumps) is not None and options.has_room(clumps.rows.copies, most):
        coarse = clusterer_of(clumps, options, settings, most)
        if coarse.ladder.finest > 1 or clumps.rows.n_rows < MIN_VERTICES * clumps.rows.n_vertices:
            coarse.vertex = coarse.vertex[clumps.rows.vertex_of_row]
            return coarse
    return Clusterer(graph, options, settings, most)


class Clusterer:
    """Cuts one graph into any number of clusters. Its `tiny` components are in none.

    Results have a label for each entry of `vertex`, which names a vertex of this `graph`.
    """

    def __init__(self, graph: Canonical, options: Options, settings: Settings, most: int) -> None:
        self.graph, self.options, self._settings = graph, options, settings
        self.vertex, self._weighed = np.arange(len(graph.component)), weigh(graph, settings.workers)
        component = graph.component
        if component.any():  # Links may have joined some.
            component = find_components(self._weighed.edges)
        self.tiny = tiny = find_tiny(component, self._weighed.volume)
        if np.sum(~tiny) < most:
            tiny[:] = False
        self.kept = self._weighed.without(tiny) if tiny.any() else self._weighed
        self.ladder = Ladder.of(self.kept, settings.seed, settings.workers)

    @cached_property
    def problem(self) -> Problem:
        """The problem of the kept vertices, as yet with one cluster and no price or limits."""
        by_rows = self.graph.geometry or self.graph.rows.weights is not None
        objective = OBJECTIVES["cheeger" if by_rows else "conductance"]
        return Problem(self.kept.edges, self.graph.rows.copies[~self.tiny], objective, 1)

    def choose_count(self) -> int:
        """The number of clusters that "auto" stands for."""
        ladder, options, copies = self.ladder, self.options, self.problem.copies
        count = min(ladder.choose(options.resolution), max(ladder.choose(), MAX_CLUSTERS))
        if options.has_limits:
            count = count_within_limits(ladder, copies, count, options)
            count = min(max(count, 1), ladder.n_rungs)
            if not self._rung_is_admitted(count):
                count = int(np.clip(count, *self.count_range()))
        return count

    def count_range(self) -> tuple[int, int]:
        """The fewest and the most clusters that the size limits allow."""
        return self.options.count_range(self.graph.rows.copies)

    def cluster(self, n_clusters: int, effort: str | None = None) -> Clustering:
        """The clustering into this many. Limits that it meets anyway change nothing."""
        settings = replace(self._settings, effort=effort or self._settings.effort)
        if self._rung_is_admitted(n_clusters):
            labels, score = self._unlimited(n_clusters, settings)
            if self.options.admits(np.bincount(labels + 1, self.problem.copies)[1:]):
                return Clustering(self.lift(labels), score)
        return self._limited(n_clusters, settings)

    def refined_rung(self, n_clusters: int, settings: Settings) -> Integers:
        """The kept vertices' labels on a rung, with boundaries as the solver would draw them."""
        labels = self.ladder.labels(n_clusters)[self.ladder.piece]
        return self._refined(self.problem, labels, settings)

    def lift(self, labels: Integers) -> Integers:
        """From labels of the kept vertices to a result's."""
        return with_unlabeled(labels, self.tiny)[self.vertex]

    def _refined(self, problem: Problem, labels: Integers, settings: Settings) -> Integers:
        """A rung's labels, refined if that lowers their cut for each pair of rows that they part.

        Where nearly every edge is cut, a price can even the sizes at any cost. And past the finest
        rung, it would grow a small real cluster into one more slice.
        """
        ladder, n_clusters = self.ladder, int(labels.max()) + 1
        if n_clusters > ladder.finest or not ladder.cuts[n_clusters - 1]:
            return labels

        def cut_per_pair(each: Integers) -> float:
            cuts, masses = cluster_sums(problem.edges, problem.mass, each, by_volume=False)
            return float(cuts.sum() / (masses @ (masses.sum() - masses)))

        priced = self._priced(problem, n_clusters, ladder.rung_price(n_clusters))
        return min(refine_multilevel(priced, labels, settings), labels, key=cut_per_pair)

    def _rung_is_admitted(self, n_clusters: int) -> bool:
        """Whether the ladder has a rung of this count, with its sizes within any limits."""
        ladder, options = self.ladder, self.options
        if n_clusters > ladder.n_rungs:
            return False
        if not options.has_limits:
            return True
        labels = ladder.labels(n_clusters)[ladder.piece]
        return options.admits(np.bincount(labels, self.problem.copies))

    def _priced(self, problem: Problem, n_clusters: int, price: float) -> Problem:
        return problem.varied(n_clusters=n_clusters, price=self.options.balance * price)

    def _unlimited(self, n_clusters: int, settings: Settings) -> Clustering:
        ladder, problem = self.ladder, self.problem.varied(n_clusters=n_clusters)
        if n_clusters == 1 or (n_clusters == ladder.choose() and self.options.balance == 1):
            labels = self.refined_rung(n_clusters, settings)
            return Clustering(labels, float(ladder.scores[n_clusters - 1]))
        component = self.graph.component[~self.tiny]
        # Without lengths a blob's slices pass for communities, so if the components are as many as
        # the clusters, they need only half the usual size.
        are_as_many = self.graph.geometry is None and len(np.unique(component)) == n_clusters
        small = find_small(component, problem.copies, n_clusters * (1 + are_as_many))
        if len(np.unique(component[~small])) >= n_clusters and self._are_apart(component, ~small):
            return Clustering(labels := self._grouped(small, n_clusters), ladder.score(labels))
        score, price = self._compare(n_clusters, settings)
        if price is None:
            return Clustering(self.refined_rung(n_clusters, settings), score)
        labels = solve_multilevel(self._priced(problem, n_clusters, price), settings)
        connected = connect_clusters(problem, labels)
        return Clustering(np.where((connected == UNLABELED) & ~small, labels, connected), score)

    def _compare(self, n_clusters: int, settings: Settings) -> tuple[float, float | None]:
        """The best score of two flat cuts and the rung, and the winner's price; None for the rung.

        They are quick cuts of the ladder's pieces whatever the effort, which so cannot change the
        objective. A wish for more even sizes rules out the rung.
        """
        ladder, problem, quick = self.ladder, self.problem, replace(settings, effort="fast")
        price = ladder.even_price(n_clusters)
        if ladder.finest == 1:  # Every slicing of one featureless mass scores 0.
            return 0.0, price
        if ladder.n_rungs < problem.n_vertices:
            level, totals = ladder.tree.pieces
            problem = Problem(matrix_of(level), totals.share, OBJECTIVES["cheeger"], 1)

        def score(price: float | None) -> float:
            if price is None:
                return ladder.score(self._refined(problem, ladder.labels(n_clusters), quick))
            return ladder.score(solve_multilevel(self._priced(problem, n_clusters, price), quick))

        prices = [price, 2 * price] if self.options.balance > 1 else [price, 2 * price, None]
        scores = settings.workers.map(score, prices)
        return max(scores), prices[int(np.argmax(scores))]

    def _are_apart(self, component: Integers, counted: Flags) -> bool:
        """Whether the gaps between components beat chance, which breaks a line of points too."""
        mass = self.ladder.labels(self.ladder.finest)[self.ladder.piece][counted]
        its_component = np.empty(mass.max() + 1, dtype=component.dtype)
        its_component[mass] = component[counted]
        return np.array_equal(its_component[mass], component[counted])

    def _grouped(self, small: Flags, n_clusters: int) -> Integers:
        """Where there are enough large components, each stays whole."""
        aside = self.tiny.copy()
        aside[~aside] = small
        edges, copies = without(self.graph.edges, aside), self.graph.rows.copies[~aside]
        problem = Problem(edges, copies, self.problem.objective, n_clusters)
        grouped = group_components(self.graph, aside, problem)
        assert grouped is not None, "Without size limits, any grouping is admitted."
        return attach_fragments(self.graph, with_unlabeled(grouped, aside))[~self.tiny]

    def _limited(self, n_clusters: int, settings: Settings) -> Clustering:
        """A flat cut within the limits. Tiny components join in under a cap, or for a floor."""
        options, copies, aside = self.options, self.graph.rows.copies, self.tiny
        check_feasible(self.graph, n_clusters, options)
        if n_clusters > MAX_CLUSTERS:
            raise ValueError(
                f"The size limits need {n_clusters:,} clusters, and can be met for at most "
                f"{MAX_CLUSTERS:,}. Widen them."
            )
        has_cap = options.max_size < np.inf
        if has_cap or n_clusters > options.count_range(copies[~aside])[1]:
            aside = np.zeros_like(aside)
        # A cap counts rows, and so must the price that helps to meet it.
        objective = OBJECTIVES["cheeger"] if has_cap else self.problem.objective
        edges = without(self._weighed.edges, aside)
        problem = options.limited(Problem(edges, copies[~aside], objective, n_clusters))
        if (labels := group_components(self.graph, aside, problem)) is None:
            problem = self._priced(problem, n_clusters, self.ladder.even_price(n_clusters))
            problem = problem.varied(price=max(problem.price, capped_price(problem)))
            labels = solve_multilevel(problem, settings)
            connected = connect_clusters(problem, labels)
            connected = np.where(connected == UNLABELED, labels, connected)
            labels = connected if problem.admits(connected) else labels
        everywhere = with_unlabeled(labels, aside)
        return Clustering(everywhere[self.vertex], self.ladder.score(everywhere[~self.tiny]))
