"""States the problem for a graph, hands it to a solver, and builds the `Cut`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED, renumber
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.selection.components import attach_fragments, group_components, small_size, without
from knncut.selection.cut import Cut
from knncut.selection.defaults import avoid_clumps, choose_fragments
from knncut.selection.slicing import slice_conductance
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


def cut_graph(
    graph: Graph,
    objective: Objective,
    n_clusters: int,
    min_size: int | None,
    method: str,
    settings: Settings,
    balance: float = 0.0,
) -> Cut:
    """Cut a graph with checked options. `settings.start` covers all its canonical vertices."""
    canonical = graph.canonical
    _check_feasible(graph, n_clusters, min_size or 1)
    if min_size is None and n_clusters > 1 and graph.n_components > 1:
        fragments = choose_fragments(graph, objective, n_clusters, settings)
    else:
        fragments = np.zeros(graph.n_vertices, dtype=bool)
    edges, copies = without(canonical.edges, fragments), canonical.copies[~fragments]
    problem = Problem(edges, copies, objective, n_clusters, min_size or 1)
    if balance and n_clusters > 1:
        price = balance * 0.65 * slice_conductance(problem.level, n_clusters) * edges.data.sum()
        problem = replace(problem, price=price / n_clusters)

    labels = None
    if graph.n_components >= n_clusters:
        wanted_size = min_size or small_size(graph.n_rows, n_clusters)
        labels = group_components(canonical, fragments, n_clusters, problem.min_size, wanted_size)
    start = None if settings.start is None else complete_start(problem, settings.start[~fragments])
    if labels is None:
        solution = SOLVERS[method](problem, replace(settings, start=start))
    else:
        solution = Solution(labels)
    if start is not None and problem.admits(start):
        solution = replace(solution, labels=min(start, solution.labels, key=problem.value))
    if min_size is None and start is None and method == "multilevel" and not balance:
        problem, labels = avoid_clumps(graph, problem, solution.labels, settings)
        solution = Solution(labels)

    lower_bound = solution.lower_bound or None
    if settings.certify and lower_bound is None:
        lower_bound = bound_problem(problem, settings, problem.value(solution.labels))

    return replace(_build_cut(graph, problem, fragments, solution, method), lower_bound=lower_bound)


def _check_feasible(graph: Graph, n_clusters: int, min_size: int) -> None:
    if graph.n_vertices < n_clusters:
        unit = "vertices" if graph.dim is None else "distinct rows"
        raise ValueError(f"Cannot make {n_clusters:,} clusters of {graph.n_vertices:,} {unit}.")
    if np.minimum(graph.canonical.copies, min_size).sum() < n_clusters * min_size:
        copies = ", whose copies must stay together" if graph.n_vertices < graph.n_rows else ""
        raise ValueError(
            f"Cannot give {n_clusters:,} clusters min_size={min_size:,} rows each out of "
            f"{graph.n_rows:,} rows{copies}."
        )


def _build_cut(
    graph: Graph, problem: Problem, fragments: Flags, solution: Solution, method: str
) -> Cut:
    canonical = graph.canonical
    labels = renumber(attach_fragments(canonical, fragments, solution.labels))
    value = problem.objective.value(canonical.edges, canonical.copies, labels)
    sizes = np.bincount(labels + 1, canonical.copies)[1:]
    by_size = np.append(np.argsort(-sizes, kind="stable").argsort(), UNLABELED)
    return Cut(
        labels=by_size[labels][canonical.vertex_of_row],
        value=value,
        graph=graph,
        objective=problem.objective.name,
        method=method,
        fragments=fragments[canonical.vertex_of_row],
        min_size=problem.min_size,
        solved_value=problem.value(solution.labels) if fragments.any() else value,
        relaxed=_relaxed_per_row(graph, fragments, solution, by_size[labels]),
        history=solution.history,
    )


def _relaxed_per_row(
    graph: Graph, fragments: Flags, solution: Solution, final_labels: Integers
) -> Floats | None:
    relaxed = solution.relaxed
    if relaxed is None:
        return None
    if relaxed.shape[1:] == (final_labels.max() + 1,):
        one_of_each = np.unique(final_labels[~fragments], return_index=True)[1]
        relaxed = relaxed[:, solution.labels[one_of_each]]
    on_vertices = np.full((graph.n_vertices, *relaxed.shape[1:]), np.nan)
    on_vertices[~fragments] = relaxed
    return on_vertices[graph.canonical.vertex_of_row]
