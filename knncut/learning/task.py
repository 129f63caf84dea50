"""What a learner is given, and how its answer gets back to every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import check_memory
from knncut.selection.components import attach_fragments, without

# Learners keep about eight arrays with a float for each vertex and class.
_BYTES_PER_SCORE = 64


@dataclass(frozen=True)
class Task:
    """The components of a graph that hold a label.

    `votes` counts each vertex's labelled rows in each class. `vertex_of_row` gives every row of
    the whole graph a vertex here: its own if the row is `reached`, else the one that its
    component is linked to in space, or -1 where there are no coordinates.
    """

    edges: sparse.csr_array
    copies: Integers
    component: Integers
    votes: Floats
    vertex_of_row: Integers
    reached: Flags

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return len(self.votes)

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return self.votes.shape[1]

    @cached_property
    def n_votes(self) -> Floats:
        """The number of labelled rows of each vertex."""
        return self.votes.sum(axis=1)

    @cached_property
    def labeled(self) -> Flags:
        """Whether each vertex has a label."""
        return self.n_votes > 0

    @cached_property
    def degree(self) -> Floats:
        """The weight of each vertex's edges."""
        return self.edges @ np.ones(self.n_vertices)

    @cached_property
    def targets(self) -> Floats:
        """Each class's share of a vertex's labels. Two classes need only the second's column."""
        votes = self.votes[:, 1:] if self.n_classes == 2 else self.votes
        return votes / np.maximum(self.n_votes, 1)[:, None]

    def given(self) -> Integers:
        """For each row, the commonest label of its copies, or -1."""
        on_rows = np.where(self.labeled, self.votes.argmax(axis=1), UNLABELED)[self.vertex_of_row]
        return np.where(self.reached, on_rows, UNLABELED)

    def by_component(self, weight: Floats) -> sparse.csc_array:
        """The matrix that takes a weighted sum over each component."""
        return sparse.csc_array((weight, self.component, np.arange(self.n_vertices + 1)))

    def for_each_class(self, functions: Floats) -> Floats:
        """Functions that were fitted to `targets`, with a column for every class."""
        return np.hstack([1 - functions, functions]) if self.n_classes == 2 else functions

    def per_row(self, values: Floats, unknown: float = np.nan) -> Floats:
        """Carry values from the vertices to all the rows."""
        on_rows = values[self.vertex_of_row]
        on_rows[self.vertex_of_row == UNLABELED] = unknown
        return on_rows


def pose_task(graph: Canonical, codes: Integers, n_classes: int) -> Task:
    """The task for these class numbers of the rows, where -1 is no label."""
    check_memory(
        _BYTES_PER_SCORE * len(graph.rows.copies) * n_classes,
        f"Learning {n_classes:,} classes on {len(graph.rows.copies):,} points",
        "Check that y holds classes, and not ids or measurements.",
    )
    known = codes != UNLABELED
    labeled_vertices = graph.rows.vertex_of_row[known]
    kept = np.isin(graph.component, graph.component[labeled_vertices])
    number = np.append(np.cumsum(kept) - 1, UNLABELED)
    votes = np.zeros((kept.sum(), n_classes))
    np.add.at(votes, (number[labeled_vertices], codes[known]), 1)
    return Task(
        without(graph.edges, ~kept),
        graph.rows.copies[kept],
        np.unique(graph.component[kept], return_inverse=True)[1].astype(np.uint32),
        votes,
        number[_stand_ins(graph, kept)][graph.rows.vertex_of_row],
        kept[graph.rows.vertex_of_row],
    )


def _stand_ins(graph: Canonical, kept: Flags) -> Integers:
    """For each vertex, itself if kept, or else the kept end of its component's shortest link."""
    stand_in = np.where(kept, np.arange(len(kept)), UNLABELED)
    if graph.geometry is not None and not kept.all():
        ends = np.union1d(*graph.geometry.links[:2])
        ends = ends[kept[ends]]
        end_number = np.zeros(len(kept), dtype=np.int32)
        end_number[ends] = np.arange(len(ends))
        linked = attach_fragments(graph, np.where(kept, end_number, UNLABELED))
        stand_in[~kept] = np.append(ends, UNLABELED)[linked[~kept]]
    return stand_in
