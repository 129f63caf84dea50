"""The four balanced-cut objectives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.graph import Graph, check_graph
from knncut.graph.per_row import vertex_labels
from knncut.objectives.kernels import fill_balances, sum_clusters
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.checks import check_choice


def cluster_sums(
    edges: sparse.csr_array, copies: Array, labels: Integers, by_volume: bool
) -> Floats:
    """Each cluster's cut, and its volume or size, in two rows. The label -1 leaves a vertex out."""
    labels, sums = labels.astype(np.int32, copy=False), np.zeros((2, labels.max() + 1))
    copies = copies.astype(np.float64, copy=False)
    sum_clusters(edges.indptr, edges.indices, edges.data, copies, labels, by_volume, *sums)
    return sums


@dataclass(frozen=True)
class Objective:
    """A sum over clusters of cut / balance, times a constant.

    `by_volume` says whether a cluster's mass is its volume or its number of rows. `capped` says
    whether its balance stops at the mean mass of the other clusters, or is its mass alone.
    """

    name: str
    by_volume: bool
    capped: bool

    def factor(self, n_rows: float, n_clusters: int) -> float:
        """The constant in front of the sum."""
        if self.capped:
            return 1 / n_clusters
        return 1.0 if self.by_volume else 1 / n_rows

    def balances(self, mass: Floats, other_mass: Floats, n_clusters: int) -> Floats:
        """What the cuts of clusters with these masses are divided by."""
        balances = np.empty(mass.size)
        fill_balances(mass.ravel(), other_mass.ravel(), n_clusters, self.capped, balances)
        return balances.reshape(mass.shape)

    def value(self, edges: sparse.csr_array, copies: Array, labels: Integers) -> float:
        """The value of labels that run from 0 without gaps, -1 leaving a vertex out."""
        n_clusters = int(labels.max()) + 1
        if n_clusters < 2:
            return 0.0
        cuts, masses = cluster_sums(edges, copies, labels, self.by_volume)
        total, heaviest = masses.sum(), masses.argmax()
        others = total - masses
        # Subtraction would lose the others when one cluster outweighs them by 1e16.
        others[heaviest] = masses[:heaviest].sum() + masses[heaviest + 1 :].sum()
        terms = cuts / self.balances(masses, others, n_clusters)
        return float(self.factor(total, n_clusters) * terms.sum())


OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("cheeger", by_volume=False, capped=True),
        Objective("ratio", by_volume=False, capped=False),
        Objective("conductance", by_volume=True, capped=True),
        Objective("normalized", by_volume=True, capped=False),
    )
}


def check_objective(name: str) -> Objective:
    """The objective of this name."""
    check_choice("objective", name, OBJECTIVES)
    return OBJECTIVES[name]


def default_objective(graph: Graph) -> Objective:
    """The objective for a user who names none. In a network, counting vertices cuts off leaves."""
    counts_rows = graph.canonical.geometry or graph.canonical.rows.weights is not None
    return OBJECTIVES["cheeger" if counts_rows else "conductance"]


def cut_value(graph: Any, labels: Any, objective: str | None = None) -> float:
    """Rate a partition of a graph; lower is better.

    Parameters
    ----------
    graph : Graph or networkx graph
    labels : array of shape (n_rows,), or a mapping from node to label
        Any values; equal ones form a cluster. Rows labelled -1 are left out, with their edges.
    objective : {"cheeger", "ratio", "conductance", "normalized"}, optional
        The default is that of `balanced_cut`, so that `cut_value(graph, cut.labels)` is
        `cut.value`: "cheeger" for a graph of points or with vertex weights, else "conductance".
        For R clusters of n rows, where cut(A) is the weight leaving A:

        - "cheeger": the mean of cut(A) / min(|A|, (n - |A|) / (R - 1))
        - "ratio": the sum of cut(A) / |A|, divided by n
        - "conductance": "cheeger" with volume, the sum of degrees, for size
        - "normalized": the sum of cut(A) / vol(A)

    Returns
    -------
    float

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.cut_value(networkx.path_graph(6), [0, 0, 1, 1, 1, 1], "cheeger")
    0.5
    """
    graph = check_graph(graph)
    chosen = default_objective(graph) if objective is None else check_objective(objective)
    canonical = graph.canonical
    return chosen.value(canonical.edges, canonical.rows.copies, vertex_labels(graph, labels))
