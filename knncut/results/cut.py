"""The result of a cut."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED, renumber
from knncut.objectives.objective import OBJECTIVES, Objective, default_objective
from knncut.results.membership import exemplars, memberships
from knncut.results.nesting import merge_clusters, split_cluster
from knncut.results.noise import Outliers, find_outliers
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import RandomState, check_choice, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.components import attach_fragments
from knncut.selection.limits import Options
from knncut.solvers.multilevel.solver import EFFORTS
from knncut.solvers.problem import Settings

# A gap this small is within the tolerances of an integer-programming solver.
OPTIMAL_GAP = 2e-6

_SIZES_SHOWN = 10


def fate_of_fragments(graph: Graph) -> str:
    """What becomes of a graph's fragments, in words."""
    return "labelled -1" if graph.canonical.geometry is None else "given to the nearest cluster"


@dataclass(frozen=True, eq=False, repr=False)
class Cut:
    """A partition of a graph, and the problem that it solves.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Each row's cluster, from 0 for the largest. Noise, and a fragment of a supplied graph,
        have -1.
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
    outliers : Outliers or None
        With `noise`, the scores and the threshold by which rows were marked.
    options : dict or None
        The options that `cluster` chose it with, or the cut that it was split or merged from.
    score : float or None
        The score that decided between it and its rivals; higher is better, and one cluster has 0.
        Like the next two, it is set only by `cluster` and `scan`.
    alternatives : tuple of int
        The other numbers of clusters that came close, or that "auto" would choose. Where the data
        shows no clusters, it has the best number to try.
    weak : bool
        Whether chance could come close to making these clusters, or some of them.
    """

    labels: Integers
    value: float
    graph: Graph
    objective: str
    method: str
    fragments: Flags
    min_size: float
    solved_value: float
    relaxed: Floats | None = None
    history: tuple[float, ...] = ()
    lower_bound: float | None = None
    outliers: Outliers | None = None
    options: dict[str, Any] | None = None
    score: float | None = None
    alternatives: tuple[int, ...] = ()
    weak: bool = False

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
        """The rows in each cluster. The largest comes first, by weight if rows have weights."""
        return np.bincount(self.labels[self.labels != UNLABELED])

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @cached_property
    def outlier_score(self) -> Floats:
        """For each row, how many times farther than usual its neighbours are."""
        return (self.outliers or find_outliers(self.graph.canonical, self.labels)).score

    @cached_property
    def membership(self) -> Floats:
        """Where a short random walk from each row ends: an array of shape (n_rows, n_clusters).

        A row's largest entry is at its label, and a row labelled -1 has zeros.
        """
        return memberships(self.graph.canonical, self.labels)

    def exemplars(self, n: int = 5) -> list[list[Hashable]]:
        """The most typical members of each cluster.

        Parameters
        ----------
        n : int
            How many to name for each cluster, at most.

        Returns
        -------
        list of lists
            For each cluster, rows by number or nodes by name, the most typical first.
        """
        return exemplars(self.graph.canonical, self.labels, n)

    def split(
        self,
        cluster: int,
        n_clusters: int = 2,
        *,
        effort: str = "standard",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> "Cut":
        """Cut one cluster into parts, as `knncut.cluster` would, and leave the others as they are.

        Parameters
        ----------
        cluster : int
            The label of the cluster to split.
        n_clusters : int
            The number of its parts. They are cut with the same `balance`, under no limit of size.
        effort, random_state, n_jobs
            As in `knncut.cluster`.

        Returns
        -------
        Cut
            A new cut. As in any, the clusters are numbered from the largest.
        """
        check_choice("effort", effort, EFFORTS)
        with Workers(n_jobs) as workers:
            settings = Settings(effort, check_seed(random_state), workers)
            options = Options(balance=(self.options or {}).get("balance", 1.0))
            labels = labels_of_vertices(self)
            labels = split_cluster(
                self.graph.canonical, labels, cluster, n_clusters, options, settings
            )
        return regroup(self, labels)

    def merge(self, n_clusters: int) -> "Cut":
        """Merge whole clusters, the most closely tied first, as `knncut.hierarchy` does.

        Parameters
        ----------
        n_clusters : int
            The number of clusters to be left. They are under no limit of size.

        Returns
        -------
        Cut
            A new cut. As in any, the clusters are numbered from the largest.
        """
        return regroup(
            self, merge_clusters(self.graph.canonical, labels_of_vertices(self), n_clusters)
        )

    def to_dict(self) -> dict[Hashable, int]:
        """The label of each node of a networkx graph by name, or of each row by number."""
        names = self.graph.nodes or range(len(self.labels))
        return dict(zip(names, self.labels.tolist(), strict=True))

    def communities(self) -> list[set[Hashable]]:
        """The clusters as sets of nodes, the form that networkx uses.

        Every node is in one set: the clusters come first, and then the nodes labelled -1, by
        component for fragments and singly for noise.
        """
        canonical, labels = self.graph.canonical, self.labels
        component = canonical.rows.to_rows(canonical.component)
        leftover = np.where(self.fragments, component, len(labels) + np.arange(len(labels)))
        parts = np.where(labels == UNLABELED, self.n_clusters + leftover, labels)
        members: dict[int, set[Hashable]] = {part: set() for part in np.unique(parts).tolist()}
        for node, part in zip(self.to_dict(), parts.tolist(), strict=True):
            members[part].add(node)
        return list(members.values())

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
        if self.score is not None:
            lines.append(f"score: {self.score:.3g}" + self.weak * " (weak: not far beyond chance)")
        if self.alternatives:
            lines.append(f"also worth a look: {' or '.join(map(str, self.alternatives))} clusters")
        if self.lower_bound is not None:
            proof = "proven optimal" if self.optimal else f"gap {self.gap:.1%}"
            lines.append(f"lower bound: {self.lower_bound:.4g} ({proof})")
            if self.solved_value != self.value:
                lines[-1] += f", without fragments, where the cut has {self.solved_value:.4g}"
        elif self.method == "exact" and not self.optimal:
            lines.append("not proven optimal")
        if self.fragments.any():
            fate = fate_of_fragments(self.graph)
            lines.append(f"fragments: {self.fragments.sum():,} of the rows, {fate}")
        if self.outliers is not None:
            lines.append(f"noise: {self.outliers.is_noise.sum():,} of the rows")
        return "\n  ".join(lines)


def build_cut(
    graph: Graph,
    labels: Integers,
    objective: Objective | None = None,
    min_size: float = 0,
    noise: Flags | None = None,
) -> Cut:
    """The `Cut` for labels of the vertices, in which -1 marks whole components as fragments."""
    canonical, objective = graph.canonical, objective or default_objective(graph)
    fragments, labels = labels == UNLABELED, attach_fragments(canonical, labels)
    if noise is not None:
        fragments, labels = fragments & ~noise, np.where(noise, UNLABELED, labels)
    labels, rows = renumber(labels), canonical.rows
    value = objective.value(canonical.edges, rows.copies, labels)
    sizes = np.bincount(labels + 1, rows.copies)[1:]
    by_size = np.append(np.argsort(-sizes, kind="stable").argsort(), UNLABELED)
    return Cut(
        labels=rows.to_rows(by_size[labels]),
        value=value,
        graph=graph,
        objective=objective.name,
        method="multilevel",
        fragments=rows.to_rows(fragments),
        min_size=int(min_size) if min_size % 1 == 0 < min_size else min_size or 1,
        solved_value=value,
    )


def labels_of_vertices(cut: Cut) -> Integers:
    """A cut's labels in the canonical order of the vertices."""
    return cut.graph.canonical.rows.to_vertices(cut.labels)


def regroup(cut: Cut, labels: Integers) -> Cut:
    """A cut of the same graph into other clusters, with the same fragments and noise."""
    new = build_cut(cut.graph, labels, OBJECTIVES[cut.objective], noise=labels == UNLABELED)
    return replace(new, fragments=cut.fragments, outliers=cut.outliers, options=cut.options)
