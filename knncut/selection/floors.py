"""Fragments and floors for a named objective, both decided by the score that `cluster` lowers."""

from dataclasses import replace

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Flags, Integers
from knncut.selection.clustering import Clusterer, Wishes
from knncut.selection.components import find_plausible, find_small
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# The floors to try, as shares of an even cluster.
_FLOOR_SHARES = 0.2, 0.5
# A floor changes the problem that was named, so it is judged at a lower price than `cluster` sets.
_FLOOR_BALANCE = 0.7


def choose_fragments(graph: Canonical, n_clusters: int, settings: Settings) -> Flags:
    """The small components, but for those that `cluster` would make clusters of."""
    small = find_small(graph, n_clusters)
    if not (candidates := small & find_plausible(graph, n_clusters)).any():
        return small
    clusterer = Clusterer(replace(graph, clumps=None), Wishes(), settings.workers)
    labels = clusterer.labels(n_clusters, replace(settings, effort="fast", start=None))
    has_own_cluster = np.isin(labels, [UNLABELED, *np.unique(labels[~small])], invert=True)
    return small & ~(candidates & has_own_cluster)


def choose_floor(
    graph: Canonical, fragments: Flags, problem: Problem, labels: Integers, settings: Settings
) -> tuple[Problem, Integers]:
    """The problem and its labels again, or with a floor if that scores better.

    The lowest sum of ratios tends to pick off tight clumps, and leave the rest in one cluster.
    """
    copies, n_clusters = problem.copies, problem.n_clusters
    sizes = np.bincount(labels, copies)
    floors = [int(share * sizes.mean()) for share in _FLOOR_SHARES]
    if n_clusters == 2 or sizes.min() >= floors[-1] or not problem.value(labels):
        return problem, labels
    clusterer = Clusterer(replace(graph, clumps=None), Wishes(_FLOOR_BALANCE), settings.workers)
    score = clusterer.priced(fragments, n_clusters).score
    tried = [(problem, labels)]
    for floor in floors:
        # With twice the rows that the floor needs, no packing of the copies can fail.
        is_reachable = np.minimum(copies, floor).sum() >= 2 * n_clusters * floor
        if is_reachable and np.bincount(tried[-1][1], copies).min() < floor:
            floored = problem.varied(min_size=floor)
            tried.append((floored, solve_multilevel(floored, settings)))
    return min(tried, key=lambda solved: score(solved[1]))
