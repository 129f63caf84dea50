"""The result of a cut."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Flags, Floats, Integers

# A gap this small is within the tolerances of an integer-programming solver.
OPTIMAL_GAP = 2e-6

_SIZES_SHOWN = 10


def fate_of_fragments(graph: Graph) -> str:
    """What becomes of a graph's fragments, in words."""
    return "labelled -1" if graph.dim is None else "given to the nearest cluster"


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
    relaxed : ndarray of shape (n_rows,) or (n_rows, n_functions), or None
        The continuous functions that "tv" or "spectral" rounded, with NaN on fragments. It is
        None if no relaxation was solved, as when whole components are the clusters.
    history : tuple of float
        For "tv" and "exact", the solved value at the start and after each step that lowered it.
    lower_bound : float or None
        A value that no partition can beat on the problem that was solved. It is None unless
        `certify=True` or the solver proved one.
    """

    labels: Integers
    value: float
    graph: Graph
    objective: str
    method: str
    fragments: Flags
    min_size: int
    solved_value: float
    relaxed: Floats | None = None
    history: tuple[float, ...] = ()
    lower_bound: float | None = None

    @property
    def gap(self) -> float | None:
        """The share of `solved_value` that a better cut could save at most; None with no bound."""
        if self.lower_bound is None:
            return None
        return 1 - self.lower_bound / self.solved_value if self.solved_value else 0.0

    @property
    def optimal(self) -> bool:
        """Whether it is proven that no partition is better, to two parts in a million."""
        return self.solved_value == 0 or (self.gap is not None and self.gap <= OPTIMAL_GAP)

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
        if self.lower_bound is not None:
            proof = "proven optimal" if self.optimal else f"gap {self.gap:.1%}"
            lines.append(f"lower bound: {self.lower_bound:.4g} ({proof})")
        elif self.method == "exact" and not self.optimal:
            lines.append("not proven optimal")
        if self.fragments.any():
            fate = fate_of_fragments(self.graph)
            lines.append(f"fragments: {self.fragments.sum():,} of the rows, {fate}")
        return "\n  ".join(lines)
