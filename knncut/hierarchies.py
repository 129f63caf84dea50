"""Nested clusterings of one graph, from a few hundred clusters up to one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncut.api import check_n_clusters, check_wishes
from knncut.graph.build import NeighborCount, as_graph
from knncut.points.metrics import Metric
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_choice, check_count, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer
from knncut.selection.cut import Cut, build_cut, labels_of_vertices, regroup
from knncut.selection.nesting import cut_tree, grow_leaves, link_clusters
from knncut.solvers.multilevel.solver import EFFORTS
from knncut.solvers.problem import Settings

# The tree starts from 2 √n clusters. On the tuning sets √n to 3 √n did alike, and this many exceeds
# the number of classes in each.
_LEAVES_PER_ROOT, _MIN_LEAF_VERTICES, _MAX_LEAVES = 2, 5, 500
# Levels are few, this factor apart, and have this share of the best one's score. The values were
# set by eye on the tuning sets.
_MAX_LEVELS, _LEVEL_SPACING, _MIN_LEVEL_SHARE = 5, 1.3, 0.33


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
    """

    finest: Cut
    linkage: Floats

    @property
    def levels(self) -> list[int]:
        """Up to five numbers of clusters that are worth a look, in rising order.

        They are those after which the next merge is unusually much higher. Even data without
        clusters has some; `scan` tests whether clusters are real.
        """
        n_leaves = len(self.linkage) + 1
        counts = np.arange(n_leaves - 1, 1, -1)
        # Chance makes the steps between many clusters smaller than those between few.
        scores = np.diff(self.linkage[:, 2]) * np.sqrt(counts)
        # The first merges only undo the choice of leaves.
        scores[counts > max(2, 0.9 * n_leaves)] = 0
        levels: list[int] = []
        for place in np.argsort(-scores, kind="stable"):
            count = int(counts[place])
            is_new = all(max(count / old, old / count) > _LEVEL_SPACING for old in levels)
            if is_new and scores[place] > _MIN_LEVEL_SHARE * scores.max():
                levels.append(count)
        return sorted(levels[:_MAX_LEVELS]) or [n_leaves]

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

    The data is cut into about a dozen branches, as by `cluster`, and each branch into leaves. Those
    are merged two at a time by average linkage on the graph, which favours the branches.

    Parameters
    ----------
    X : points of shape (n_rows, n_columns), a Graph, or a networkx or igraph graph
    max_clusters : int, optional
        The number of leaves, up to 2,000. For n distinct rows the default is 2 √n, but at most 500,
        and at most n / 5.
    effort : {"fast", "standard", "thorough"}
        How long to search for each cut. Longer searches hardly improve the tree.
    k, balance, weights, mutual, metric, sample_weight, neighbors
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
    wishes, seed = check_wishes(balance, None, None), check_seed(random_state)
    recipe = {"weights": weights, "mutual": mutual, "metric": metric, "neighbors": neighbors}
    graph = as_graph(X, k, n_jobs, progress, sample_weight, **recipe)
    with Workers(n_jobs, progress) as workers:
        clusterer = Clusterer(graph.canonical, wishes, workers)
        count, settings = count or _leaves_for(graph.n_vertices), Settings(effort, seed, workers)
        branches, leaves = grow_leaves(clusterer, graph.canonical, count, settings)
    finest = build_cut(graph, leaves)
    return Hierarchy(finest, link_clusters(clusterer, labels_of_vertices(finest), branches))


def _leaves_for(n_vertices: int) -> int:
    wanted = min(_LEAVES_PER_ROOT * n_vertices**0.5, n_vertices / _MIN_LEAF_VERTICES, _MAX_LEAVES)
    return min(max(2, int(wanted)), n_vertices)
