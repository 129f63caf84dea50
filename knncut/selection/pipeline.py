"""From a graph and checked options to a `Cut`: by the priced objective, or by a named one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn
from knncut.selection.clustering import Clusterer, Wishes, check_feasible
from knncut.selection.components import group_components, without
from knncut.selection.count import search_counts
from knncut.selection.cut import Cut, build_cut
from knncut.selection.floors import choose_floor, choose_fragments
from knncut.selection.noise import check_has_lengths, find_outliers
from knncut.selection.start import complete_start
from knncut.solvers.bounds.bound import bound_problem
from knncut.solvers.exact.solver import solve_exact
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings, Solution
from knncut.solvers.spectral.solver import solve_spectral
from knncut.solvers.tv.solver import solve_tv

SOLVERS: dict[str, Callable[[Problem, Settings], Solution]] = {
    "multilevel": lambda problem, settings: Solution(solve_multilevel(problem, settings)),
    "tv": solve_tv,
    "spectral": solve_spectral,
    "exact": solve_exact,
}


def cluster_graph(
    graph: Graph, n_clusters: int | None, wishes: Wishes, noise: bool | float, settings: Settings
) -> Cut:
    """Cluster by the priced objective. None leaves the number of clusters to the data."""
    canonical, workers = graph.canonical, settings.workers
    if noise:
        check_has_lengths(canonical)
    clusterer = Clusterer(canonical, wishes, workers)
    count = n_clusters or choose_count(clusterer, settings)
    cut = build_cut(graph, clusterer.labels(count, settings), min_size=wishes.min_size)
    if not noise:
        return cut
    # The first cut says what is usual in each place, but may have spent clusters on the noise.
    outliers = find_outliers(canonical, cut.labels, noise)
    is_noise = canonical.rows.to_vertices(outliers.is_noise)
    labels = Clusterer(canonical, wishes, workers, is_noise).labels(count, settings)
    if len(np.unique(labels[~is_noise & (labels != UNLABELED)])) < count:
        labels = canonical.rows.to_vertices(cut.labels)
    cut = build_cut(graph, labels, min_size=wishes.min_size, noise=is_noise)
    return replace(cut, outliers=outliers)


def choose_count(clusterer: Clusterer, settings: Settings) -> int:
    """The number of clusters that "auto" stands for."""
    search = search_counts(clusterer, settings)
    if search.best == 1:
        warn(f"{search.verdict()} All rows are in one cluster; to split them, set n_clusters.")
    return search.best


def cut_graph(
    graph: Graph,
    objective: Objective,
    n_clusters: int,
    min_size: float | None,
    method: str,
    settings: Settings,
) -> Cut:
    """Minimise a named objective. `settings.start` covers all the canonical vertices."""
    canonical = graph.canonical
    check_feasible(canonical, n_clusters, Wishes(min_size=min_size or 0))
    fragments = np.zeros(graph.n_vertices, dtype=bool)
    if min_size is None and n_clusters > 1 and graph.n_components > 1:
        fragments = choose_fragments(canonical, n_clusters, settings)
    edges, copies = without(canonical.edges, fragments), canonical.rows.copies[~fragments]
    problem = Problem(edges, copies, objective, n_clusters, min_size or 0)

    labels = None
    if graph.n_components >= n_clusters:
        labels = group_components(canonical, fragments, problem)
    start = None if settings.start is None else complete_start(problem, settings.start[~fragments])
    if labels is None:
        solution = SOLVERS[method](problem, replace(settings, start=start))
    else:
        solution = Solution(labels)
    if start is not None and problem.admits(start):
        solution = replace(solution, labels=min(start, solution.labels, key=problem.value))
    if min_size is None and start is None and method == "multilevel":
        problem, labels = choose_floor(canonical, fragments, problem, solution.labels, settings)
        solution = Solution(labels)

    solved_value, lower_bound = problem.value(solution.labels), solution.lower_bound or None
    if settings.certify and lower_bound is None:
        lower_bound = bound_problem(problem, settings, solved_value)
    labels = np.full(graph.n_vertices, UNLABELED, dtype=np.int32)
    labels[~fragments] = solution.labels
    cut = build_cut(graph, labels, objective, problem.min_size)
    return replace(
        cut,
        method=method,
        solved_value=solved_value if fragments.any() else cut.value,
        relaxed=_relaxed_per_row(cut, fragments, solution),
        history=solution.history,
        lower_bound=lower_bound,
    )


def _relaxed_per_row(cut: Cut, fragments: Flags, solution: Solution) -> Floats | None:
    relaxed, rows = solution.relaxed, cut.graph.canonical.rows
    if relaxed is None:
        return None
    if relaxed.shape[1:] == (cut.n_clusters,):
        one_of_each = np.unique(rows.to_vertices(cut.labels)[~fragments], return_index=True)[1]
        relaxed = relaxed[:, solution.labels[one_of_each]]
    on_vertices = np.full((len(fragments), *relaxed.shape[1:]), np.nan)
    on_vertices[~fragments] = relaxed
    return rows.to_rows(on_vertices)
