"""Fragments and floors for a named objective, by the weights and the score of `cluster`."""

from dataclasses import replace

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.graph.subgraph import subgraph
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Flags, Integers
from knncut.selection.components import connect_clusters, find_small
from knncut.selection.ladder import Ladder
from knncut.selection.weighing import weigh
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# A named objective makes no cluster of a small component with fewer vertices than this. It tries
# larger ones at this share of the price of a flat cut, which is under the cost of a slice.
_MIN_VERTICES, _LOW_PRICE = 15, 1 / 8
# The floors to try, as shares of an even cluster.
_FLOOR_SHARES = 1 / 5, 1 / 2


def choose_fragments(graph: Canonical, n_clusters: int, settings: Settings) -> Flags:
    """The small components, but for those that make clusters because the rest has no cheap cut."""
    if not (small := find_small(graph.component, graph.rows.copies, n_clusters)).any():
        return small
    if not (
        candidates := small & (np.bincount(graph.component) >= _MIN_VERTICES)[graph.component]
    ).any():
        return small
    weighed, quick = weigh(graph, settings.workers), replace(settings, effort="fast", start=None)
    price = Ladder.of(weighed, settings.seed, settings.workers).even_price(n_clusters) * _LOW_PRICE
    problem = Problem(weighed.edges, weighed.mass, OBJECTIVES["cheeger"], n_clusters, price=price)
    labels = connect_clusters(problem, solve_multilevel(problem, quick))
    return small & (~candidates | np.isin(labels, [UNLABELED, *np.unique(labels[~small])]))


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
    kept = subgraph(graph, ~fragments) if fragments.any() else graph
    ladder = Ladder.of(weigh(kept, settings.workers), settings.seed, settings.workers)
    tried = [(problem, labels)]
    for floor in floors:
        # With twice the rows that the floor needs, no packing of the copies can fail.
        is_reachable = np.minimum(copies, floor).sum() >= 2 * n_clusters * floor
        if is_reachable and np.bincount(tried[-1][1], copies).min() < floor:
            floored = problem.varied(min_size=floor)
            tried.append((floored, solve_multilevel(floored, settings)))
    return max(tried, key=lambda solved: ladder.score(solved[1]))
