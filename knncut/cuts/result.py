"""The result of a cut."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Flags, Integers

_SIZES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Cut:
    """A partition of a graph, and the problem that it solves.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Each row's cluster, from 0 for the largest. A fragment of a supplied graph has -1.
    value : float
        `cut_value(graph, labels, objective)`; lower is better.
    graph : Graph
    objective, method : str
    fragments : ndarray of shape (n_rows,)
        Marks the rows of the small components that were set aside before cutting.
    min_size : int
        The floor that every cluster had to meet.
    solved_value : float
        The value without the fragments: that of the problem that was solved.
    """

    labels: Integers
    value: float
    graph: Graph
    objective: str
    method: str
    fragments: Flags
    min_size: int
    solved_value: float

    @property
    def sizes(self) -> Integers:
        """The rows in each cluster, largest first."""
        return np.bincount(self.labels[self.labels != UNLABELED])

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    def to_dict(self) -> dict[Hashable, int]:
        """The label of each node of a networkx graph by name, or of each row by number."""
        names = self.graph.nodes or range(len(self.labels))
        return dict(zip(names, self.labels.tolist(), strict=True))

    def communities(self) -> list[set[Hashable]]:
        """The clusters as sets of nodes, the form that networkx uses."""
        members: list[set[Hashable]] = [set() for _ in range(self.n_clusters)]
        for node, label in self.to_dict().items():
            if label != UNLABELED:
                members[label].add(node)
        return members

    def __repr__(self) -> str:
        sizes = [f"{size:,}" for size in self.sizes]
        if len(sizes) > _SIZES_SHOWN:
            sizes[_SIZES_SHOWN - 2 : -1] = ["..."]
        clusters = "1 cluster" if self.n_clusters == 1 else f"{self.n_clusters} clusters"
        lines = [
            f"Cut: {clusters}, {self.objective} value {self.value:.4g} ({self.method})",
            f"sizes: {' / '.join(sizes)}",
            f"graph: {self.graph.summary()}",
        ]
        if self.min_size > 1:
            lines[1] += f" (at least {self.min_size:,} each)"
        if self.fragments.any():
            fate = "labelled -1" if self.graph.dim is None else "given to the nearest cluster"
            lines.append(f"fragments: {self.fragments.sum():,} of the rows, {fate}")
        return "\n  ".join(lines)
