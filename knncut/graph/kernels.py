"""Compiled loops over a graph's edges and labels."""

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel


@kernel
def label_components(
    indptr: Integers,
    indices: Integers,
    component: Integers,
    queue: Integers,
    labels: Integers | None = None,
) -> None:
    """Number the components of a symmetric graph. `component` is all -1.

    With `labels`, only edges within a label count. SciPy's routine cannot assume symmetry, and
    takes several times as long.
    """
    n_components = 0
    for root in range(len(component)):
        if component[root] >= 0:
            continue
        component[root], queue[0] = n_components, root
        front, back = 0, 1
        while front < back:
            vertex = queue[front]
            front += 1
            for arc in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[arc]
                if labels is not None and labels[other] != labels[vertex]:
                    continue
                queue[back] = other
                back += component[other] < 0
                component[other] = n_components
        n_components += 1


@kernel
def pair_arcs(indptr: Integers, indices: Integers, weights: Floats, unpaired: Integers) -> bool:
    """Whether the rows are sorted, and each arc has a positive weight and an equal reverse.

    `unpaired` is a copy of `indptr`. Vertices come in order, so the reverse of an arc is the first
    one of its row that is not yet paired, and no transpose is needed.
    """
    n_vertices = len(indptr) - 1
    for vertex in range(n_vertices):
        previous = vertex
        for arc in range(unpaired[vertex], indptr[vertex + 1]):
            other, weight = indices[arc], weights[arc]
            if not (previous < other < n_vertices and 0 < weight < np.inf):
                return False
            back = unpaired[other]
            if back == indptr[other + 1] or indices[back] != vertex or weights[back] != weight:
                return False
            unpaired[other], previous = back + 1, other
    return True


@kernel
def number_by_first_use(labels: Integers, number: Integers) -> None:
    """Renumber the labels from 0 as they turn up. `number` is all -1, and a label -1 stays."""
    n_seen = 0
    for index, label in enumerate(labels):
        if label >= 0:
            if number[label] < 0:
                number[label], n_seen = n_seen, n_seen + 1
            labels[index] = number[label]


@kernel
def keep_nearest(
    indptr: Integers,
    indices: Integers,
    entries: Floats,
    query_of_row: Integers,
    point_of_column: Integers,
    query_group: Integers,
    point_group: Integers,
    neighbors: Integers,
    distances: Floats,
) -> None:
    """Merge a sparse matrix of distances into each query's list of nearest points in other groups.

    Lists stay sorted by distance and then by point, and hold each point once.
    """
    last = neighbors.shape[1] - 1
    for row, query in enumerate(query_of_row):
        points, nearest = neighbors[query], distances[query]
        for entry in range(indptr[row], indptr[row + 1]):
            distance = max(entries[entry], 0.0)
            if distance > nearest[last] or distance == np.inf:
                continue
            point, slot = point_of_column[indices[entry]], 0
            while slot < last and points[slot] != point:
                slot += 1
            is_nearer = (distance, point) < (nearest[slot], points[slot])
            if is_nearer and point_group[point] != query_group[query]:
                while slot and (distance, point) < (nearest[slot - 1], points[slot - 1]):
                    points[slot], nearest[slot] = points[slot - 1], nearest[slot - 1]
                    slot -= 1
                points[slot], nearest[slot] = point, distance


@kernel
def hash_rows(
    indptr: Integers, indices: Integers, bits: Integers, column_hash: Integers, row_hash: Integers
) -> None:
    """Add a hash of each entry to that of its row. A sum ignores the order of the columns."""
    odd, half = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    for row in range(len(row_hash)):
        for entry in range(indptr[row], indptr[row + 1]):
            mixed = bits[entry] + column_hash[indices[entry]]
            for _ in range(2):
                mixed = (mixed ^ (mixed >> half)) * odd
            row_hash[row] += mixed
