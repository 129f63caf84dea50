"""Nested clusterings of one graph, from a few hundred clusters up to one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncut.api import check_n_clusters, check_options
from knncut.graph.build import NeighborCount, as_graph
from knncut.points.metrics import Metric
from knncut.results.cut import Cut, build_cut, labels_of_vertices, regroup
from knncut.results.nesting import cut_tree, linkage_of, refined_leaves
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_choice, check_count, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.clustering import clusterer_of
from knncut.solvers.multilevel.solver import EFFORTS
from knncut.solvers.problem import Settings

_MAX_LEAVES = 500


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """A tree of clusters: each clustering comes from the next finer one by a single merge.

    Attributes
    ----------
    finest : Cut
        The clusters at the leaves of the tree.
    linkage : ndarray of shape (finest.n_clusters - 1, 4)
        The merges of those clusters, in the format of `scipy.cluster.hierarchy`. A merge is one
        unit higher than another if its two sides are e times more weakly tied, for their sizes.
    best : int or None
        The number of clusters that `cluster` chooses; None in a tree saved before version 0.4.
    alternatives : tuple of int
        As in that `Cut`.
    """

    finest: Cut
    linkage: Floats
    best: int | None = None
    alternatives: tuple[int, ...] = ()

    @property
    def levels(self) -> list[int]:
        """Up to five numbers of clusters that are worth a look, in rising order.

        They are the `best`, its `alternatives`, and the two after which the height rises most, if
        that is by 1 or more. The `finest` stands in for a number that the tree does not reach.
        """
        n_leaves, rises = len(self.linkage) + 1, np.diff(self.linkage[:, 2])
        steepest = [n_leaves - 1 - int(at) for at in np.argsort(-rises)[:2] if rises[at] >= 1]
        counts = [count for count in (self.best, *self.alternatives, *steepest) if count]
        return sorted({min(count, n_leaves) for count in counts}) or [n_leaves]

    def cut(self, n_clusters: int) -> Cut:
        """The clustering at one level of the tree.

        Parameters
        ----------
        n_clusters : int
            From 1 to `finest.n_clusters`.

        Returns
        -------
        Cut
        """
        if check_count("n_clusters", n_clusters) > self.finest.n_clusters:
            raise ValueError(
                f"The tree goes down to {self.finest.n_clusters:,} clusters. For more, pass "
                f"max_clusters={n_clusters} to hierarchy."
            )
        merged = cut_tree(self.linkage, labels_of_vertices(self.finest), n_clusters)
        return regroup(self.finest, merged)

    def labels(self, n_clusters: int) -> Integers:
        """Each row's cluster at one level of the tree.

        Parameters
        ----------
        n_clusters : int
            From 1 to `finest.n_clusters`.

        Returns
        -------
        ndarray of shape (n_rows,)
            From 0 for the largest cluster. A fragment of a supplied graph has -1 at every level.
        """
        return self.cut(n_clusters).labels

    def __repr__(self) -> str:
        return (
            f"Hierarchy: 1 to {self.finest.n_clusters:,} clusters, with levels at "
            f"{', '.join(map(str, self.levels))}\n  graph: {self.finest.graph.summary()}"
        )


def hierarchy(
    X: Any,
    max_clusters: int | None = None,
    *,
    k: NeighborCount = None,
    balance: float = 1.0,
    effort: str = "fast",
    weights: str | None = None,
    mutual: bool | None = None,
    metric: Metric | None = None,
    sample_weight: Any = None,
    neighbors: str = "auto",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Hierarchy:
    """Make strictly nested clusterings of points, or of a graph, for every number of clusters.

    They are the rungs of the ladder from which `cluster` chooses: clusters merge two at a time, by
    average linkage on the graph.

    Parameters
    ----------
    X : points of shape (n_rows, n_columns), a Graph, or a networkx or igraph graph
    max_clusters : int, optional
        The number of leaves, up to 2,000. For n distinct rows the default is 2 √n, up to 500 and
        n / 2, but never under the `best` count or its `alternatives`.
    balance, effort
        As in `cluster`. They refine the boundaries at the `best` count, and leave the merges alone.
    k, weights, mutual, metric, sample_weight, neighbors
        As in `cluster`.
    random_state, n_jobs, progress
        As in `cluster`.

    Returns
    -------
    Hierarchy

    References
    ----------
    T. Bonald, B. Charpentier, A. Galland and A. Hollocou, "Hierarchical graph clustering using node
    pair sampling", Workshop on Mining and Learning with Graphs, 2018.

    Examples
    --------
    >>> import knncut
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(800, centers=[[0, 0], [0, 7], [50, 0], [50, 7]], random_state=0)
    >>> tree = knncut.hierarchy(X)
    >>> tree.levels, tree.cut(2).sizes
    ([2, 4], array([400, 400]))
    """
    check_choice("effort", effort, EFFORTS)
    count = (
        None
        if max_clusters is None
        else check_n_clusters(check_count("max_clusters", max_clusters))
    )
    options, seed = check_options(balance, 1, None, None), check_seed(random_state)
    recipe = {"weights": weights, "mutual": mutual, "metric": metric, "neighbors": neighbors}
    graph = as_graph(X, k, n_jobs, progress, sample_weight, **recipe)
    with Workers(n_jobs, progress) as workers:
        settings = Settings(effort, seed, workers)
        clusterer = clusterer_of(graph.canonical, options, settings, count or 1)
        ladder = clusterer.ladder
        best, alternatives = ladder.choose(), tuple(ladder.alternatives())
        usual = int(min(2 * np.sqrt(graph.n_vertices), ladder.n_rungs / 2, _MAX_LEAVES))
        count = count or max(usual, best, *alternatives)
        leaves = clusterer.lift(refined_leaves(clusterer, count, min(best, count), settings))
    finest = build_cut(graph, leaves)
    number = np.empty(count + 1, dtype=int)
    number[leaves] = labels_of_vertices(finest)
    return Hierarchy(finest, linkage_of(ladder, number[:-1]), best, alternatives)
