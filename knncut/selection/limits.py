"""What users may ask of a clustering besides its count, and what size limits do to the count."""

from dataclasses import dataclass, replace

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Array
from knncut.selection.ladder import Ladder
from knncut.solvers.problem import Problem
from knncut.solvers.sizes import check_size_limits

# The most clusters that a flat cut is searched for.
MAX_CLUSTERS = 2000
# The solver meets a tight cap best at a high price. On the Walshaw meshes, that price falls e times
# with each step of this size in the cap's slack.
_SLACK_STEP = 0.065


@dataclass(frozen=True)
class Options:
    """As in `knncut.cluster`. The limits count rows, or their weights."""

    balance: float = 1.0
    resolution: float = 1.0
    min_size: float = 0
    max_size: float = np.inf

    @property
    def has_limits(self) -> bool:
        """Whether there is a floor or a cap."""
        return self.min_size > 0 or self.max_size < np.inf

    def admits(self, sizes: Array) -> bool:
        """Whether clusters of these sizes are within the limits."""
        return bool(self.min_size <= sizes.min() and sizes.max() <= self.max_size)

    def limited(self, problem: Problem) -> Problem:
        """The problem with these limits on its clusters."""
        return replace(problem, min_size=self.min_size, max_size=self.max_size)

    def count_range(self, copies: Array) -> tuple[int, int]:
        """The fewest and the most clusters that the vertices and the limits allow."""
        low, high = self.min_size, self.max_size
        most = np.minimum(copies, low).sum() // low if low else len(copies)
        return max(1, int(np.ceil(copies.sum() / high))), int(np.clip(most, 1, len(copies)))

    def has_room(self, copies: Array, n_clusters: int) -> bool:
        """Whether the vertices are many and small enough that any packing meets the limits."""
        n_clusters = max(n_clusters, 2 * self.count_range(copies)[0] - 1)
        mean, largest = copies.sum() / n_clusters, copies.max()
        fits = self.min_size <= max(mean - largest, 0) and mean + largest <= self.max_size
        return n_clusters <= len(copies) and fits


def check_feasible(graph: Canonical, n_clusters: int, options: Options) -> None:
    """Refuse a number of clusters, or limits on their sizes, that no partition can meet."""
    if (n_vertices := len(graph.component)) < n_clusters:
        unit = "vertices" if graph.geometry is None else "distinct rows"
        raise ValueError(f"Cannot make {n_clusters:,} clusters of {n_vertices:,} {unit}.")
    if options.has_limits:
        problem = Problem(graph.edges, graph.rows.copies, OBJECTIVES["ratio"], n_clusters)
        check_size_limits(options.limited(problem))


def count_within_limits(ladder: Ladder, copies: Array, n_clusters: int, options: Options) -> int:
    """How many clusters a rung makes, if large ones are sliced and small ones merge up the tree."""
    tree, splits = ladder.tree, ladder.splits[: n_clusters - 1]
    spare, count = tree.accumulate(np.bincount(ladder.piece, copies), 0), 0
    clusters = np.unique(tree.tops(splits)[: ladder.n_rungs])
    for place, node in enumerate([*clusters, *(tree.inner.start + splits[::-1])]):
        if place >= len(clusters):
            spare[node] = spare[tree.children[node - tree.inner.start]].sum()
        if spare[node] >= options.min_size and spare[node]:
            count, spare[node] = count + max(1, int(np.ceil(spare[node] / options.max_size))), 0
    return count


def capped_price(problem: Problem) -> float:
    """The price that helps the solver to meet the problem's cap; next to 0 if that is loose."""
    slack = problem.max_size * problem.n_clusters / problem.copies.sum() - 1
    return float(2 * np.exp(-slack / _SLACK_STEP) * problem.degree.sum() / problem.n_clusters)
