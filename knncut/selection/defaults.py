"""Without a `min_size`, decides which small groups count as clusters."""

from dataclasses import replace

import numpy as np

from knncut.graph.graph import Graph
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Flags, Integers
from knncut.selection.components import find_fragments, without
from knncut.selection.valleys import count_slices
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# A cluster under this share of an even one may be a clump.
_CLUMP_SHARE = 0.2
# Clumps do little harm while the effective number of clusters is above this share of the wanted.
_LOPSIDED = 0.8
# Chance splits the k-NN graph of n points in a plane only below about k = 0.5 ln n (Balister,
# Bollobás, Sarkar and Walters, 2005). Along a curve it does so for much larger k.
_SAFE_K_PER_LOG = 0.75
_MIN_SAFE_DIMENSION = 1.5
# Any k + 1 outliers make a component. A cluster is well above that, and a share of an even one.
_MIN_SIZE_PER_K = 1.5
_MIN_SHARE = 0.01


def choose_fragments(
    graph: Graph, objective: Objective, n_clusters: int, settings: Settings
) -> Flags:
    """The small components, unless they are real and the rest has too few clusters of its own."""
    canonical = graph.canonical
    fragments = find_fragments(canonical, n_clusters)
    sizes = np.unique(canonical.component[fragments], return_counts=True)[1]
    n_fragments = len(sizes)
    n_cuts_needed = n_clusters - (graph.n_components - n_fragments)
    if 0 < n_fragments <= n_cuts_needed and _could_be_cluster(graph, sizes.min(), n_clusters):
        edges = without(canonical.edges, fragments)
        rest = Problem(edges, canonical.copies[~fragments], objective, n_clusters)
        labels = solve_multilevel(rest, replace(settings, effort="fast", start=None))
        fragments &= count_slices(graph, edges, labels) < n_fragments
    return fragments


def _could_be_cluster(graph: Graph, size: int, n_clusters: int) -> bool:
    """Whether a component of so many vertices is more than a few outliers, or a gap by chance."""
    if graph.k is None or graph.mutual or (graph.intrinsic_dim or 0) < _MIN_SAFE_DIMENSION:
        return False
    if size < max(_MIN_SIZE_PER_K * graph.k, _MIN_SHARE * graph.n_vertices / n_clusters):
        return False
    return bool(graph.k >= _SAFE_K_PER_LOG * np.log(graph.n_vertices))


def avoid_clumps(
    graph: Graph, problem: Problem, labels: Integers, settings: Settings
) -> tuple[Problem, Integers]:
    """The problem and its labels again, or with a floor if they spend clusters on clumps.

    With the floor, fewer boundaries must miss a valley, or none, and it must be cheap. Even in a
    featureless plane the value grows as the root of the number of clusters: a fair price.
    """
    copies, n_clusters = problem.copies, problem.n_clusters
    if n_clusters == 2:
        return problem, labels
    sizes = np.bincount(labels, copies)
    floor, effective = int(_CLUMP_SHARE * sizes.mean()), _effective_count(sizes)
    has_clumps = sizes.min() < floor and effective < _LOPSIDED * n_clusters
    # With twice the rows that the floor needs, no packing of the copies can fail.
    is_reachable = np.minimum(copies, floor).sum() >= 2 * n_clusters * floor
    if not (has_clumps and is_reachable and (value := problem.value(labels))):
        return problem, labels
    floored = replace(problem, min_size=floor)
    even = solve_multilevel(floored, settings)
    price = problem.value(even) / value
    if price <= 1:
        return problem, even
    if price**2 < _effective_count(np.bincount(even, copies)) / effective:
        n_slices = [count_slices(graph, problem.edges, each) for each in (labels, even)]
        if n_slices[1] < max(1, n_slices[0]):
            return floored, even
    return problem, labels


def _effective_count(sizes: Integers) -> float:
    """How many clusters of one size would tell as much about a row."""
    shares = sizes / sizes.sum()
    return float(np.exp(-shares @ np.log(shares)))
