"""From a graph and checked options to a `Cut`: as `cluster` makes it, or by a named objective."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.subgraph import subgraph
from knncut.objectives.objective import Objective
from knncut.results.cut import Cut, build_cut
from knncut.results.noise import check_has_lengths, find_outliers
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn
from knncut.selection.clustering import Clusterer, clusterer_of
from knncut.selection.components import group_components, with_unlabeled, without
from knncut.selection.floors import choose_floor, choose_fragments
from knncut.selection.limits import Options, check_feasible
from knncut.selection.start import complete_start, follow_nearest
from knncut.solvers.bounds.bound import bound_problem
from knncut.solvers.exact.solver import solve_exact
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings, Solution
from knncut.solvers.spectral.solver import solve_spectral
from knncut.solvers.tv.solver import solve_tv

NO_CLUSTERS = "The data shows no clusters: no cut separates it better than chance would."
SOLVERS: dict[str, Callable[[Problem, Settings], Solution]] = {
    "multilevel": lambda problem, settings: Solution(solve_multilevel(problem, settings)),
    "tv": solve_tv,
    "spectral": solve_spectral,
    "exact": solve_exact,
}


def cluster_graph(
    graph: Graph, n_clusters: int | None, options: Options, noise: bool | float, settings: Settings
) -> Cut:
    """Cluster as `knncut.cluster` does. None leaves the number of clusters to the data."""
    canonical, outliers, is_noise = graph.canonical, None, None
    if noise:
        check_has_lengths(canonical)
        # A first cut says what is usual in each place. The noise then has no say in the second.
        first = clusterer_of(canonical, Options(options.balance), settings, n_clusters or 1)
        labels = first.cluster(n_clusters or first.choose_count(), "fast").labels
        outliers = find_outliers(canonical, canonical.rows.to_rows(labels), noise)
        is_noise = canonical.rows.to_vertices(outliers.is_noise)
        canonical = subgraph(canonical, ~is_noise)
    clusterer = clusterer_of(canonical, options, settings, n_clusters or 1)
    labels, score = clusterer.cluster(n_clusters or choose_count(clusterer))
    if is_noise is not None:
        labels = follow_nearest(graph.canonical.edges, with_unlabeled(labels, is_noise))
    cut = build_cut(graph, labels, min_size=options.min_size, noise=is_noise)
    asked = {"n_clusters": n_clusters or "auto", "noise": noise}
    return replace(explained(cut, score, clusterer, asked, settings), outliers=outliers)


def explained(
    cut: Cut, score: float, clusterer: Clusterer, asked: dict[str, Any], settings: Settings
) -> Cut:
    """The cut with a record of how it was chosen. `asked` has the options that no other holds."""
    ladder, options = clusterer.ladder, clusterer.options
    cap = None if options.max_size == np.inf else options.max_size
    limits = {"min_size": options.min_size or None, "max_size": cap}
    search = {"effort": settings.effort, "random_state": settings.seed}
    fewest, most = clusterer.count_range()
    others = sorted({ladder.choose(), *ladder.alternatives()} - {1, cut.n_clusters})
    return replace(
        cut,
        options=asked | asdict(options) | limits | search,
        score=score,
        alternatives=tuple(count for count in others if fewest <= count <= most),
        weak=cut.n_clusters > 1 and (ladder.is_weak or cut.n_clusters > ladder.finest),
    )


def choose_count(clusterer: Clusterer) -> int:
    """The number of clusters that "auto" stands for, with a warning if the data shows none."""
    count, ladder = clusterer.choose_count(), clusterer.ladder
    if count == ladder.finest == 1 and clusterer.options.admits(clusterer.problem.copies.sum()):
        hint = "".join(f" To split them anyway, try n_clusters={n}." for n in ladder.alternatives())
        warn(f"{NO_CLUSTERS} All rows are in one cluster.{hint}")
    return count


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
    check_feasible(canonical, n_clusters, Options(min_size=min_size or 0))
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
    cut = build_cut(graph, with_unlabeled(solution.labels, fragments), objective, problem.min_size)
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
