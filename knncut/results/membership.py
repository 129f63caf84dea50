"""How firmly rows belong to their clusters, by short random walks on the graph."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import check_count, check_memory

# One step sees only the rows on a boundary; many more would blur small clusters.
_STEPS = 3
# Enough to survive rounding to single precision.
_LEAD = 1e-6


def confidence(canonical: Canonical, labels: Integers, fragments: Flags) -> Floats:
    """The chance that a short walk from each row never leaves its cluster.

    It is 0 for the label -1, and on fragments, which were placed by distance or not at all.
    """
    labels = canonical.rows.to_vertices(np.where(fragments, UNLABELED, labels))
    return canonical.rows.to_rows(_walk_within(canonical, labels, np.ones(len(labels))).clip(0, 1))


def memberships(canonical: Canonical, labels: Integers) -> Floats:
    """For each row, the chance that a short walk ends in each cluster, with its own in the lead.

    Walks that end on the label -1 do not count, and a row with that label has zeros.
    """
    n_clusters = labels.max() + 1
    check_memory(24.0 * len(labels) * n_clusters, "The table of memberships", "Use fewer clusters.")
    labels = canonical.rows.to_vertices(labels)
    placed = np.flatnonzero(labels != UNLABELED)
    entries = np.ones(len(placed)), (placed, labels[placed])
    chances, step = sparse.csr_array(entries, (len(labels), n_clusters)), _transitions(canonical)
    for _ in range(_STEPS):
        chances = step @ chances
    return canonical.rows.to_rows(led_by(labels, chances.toarray()))


def led_by(labels: Integers, weights: Floats) -> Floats:
    """Scale each row of weights, in place, to add up to 1 and to be largest at the row's label.

    Where another entry is larger, the label's is raised to just above it. The label -1 gets zeros.
    """
    rows = np.arange(len(labels))
    own, weights[rows, labels] = weights[rows, labels], 0
    rival = weights.max(axis=1, initial=np.finfo(np.float32).tiny)
    weights[rows, labels] = np.maximum(own, rival * (1 + _LEAD))
    weights /= weights.sum(axis=1, keepdims=True)
    weights[labels == UNLABELED] = 0
    return weights


def exemplars(canonical: Canonical, labels: Integers, n: int) -> list[list[Hashable]]:
    """For each cluster, up to n distinct rows or nodes, the most typical first.

    A typical row is dense, and short walks from it stay in its cluster and end on dense rows.
    Where there are no distances, a node is as dense as the weight of its edges.
    """
    n, rows, geometry = check_count("n", n), canonical.rows, canonical.geometry
    labels = rows.to_vertices(labels)
    if geometry is not None and geometry.has_lengths:
        density = rows.copies ** (1 / (geometry.intrinsic_dim or 1)) / geometry.reach
    else:
        density = canonical.edges.sum(axis=1)
    density = density / (density.max() or 1)
    order = np.lexsort((-density * _walk_within(canonical, labels, density), labels))
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    names = rows.names or range(rows.n_rows)
    return [
        [names[row] for row in rows.first_row[vertices[:n]]]
        for vertices in np.split(order, starts)[1:]
    ]


def _transitions(canonical: Canonical) -> sparse.csr_array:
    """The chances of one step. A vertex without edges stays where it is."""
    edges = canonical.edges
    degree = edges.sum(axis=1)
    chances = edges.data / np.repeat(np.where(degree > 0, degree, 1), np.diff(edges.indptr))
    step = sparse.csr_array((chances, edges.indices, edges.indptr), edges.shape)
    return step if degree.all() else step + sparse.diags_array((degree == 0) * 1.0, format="csr")


def _walk_within(canonical: Canonical, labels: Integers, values: Floats) -> Floats:
    """The mean value at the end of a short walk, with 0 for a walk that leaves its cluster."""
    step = _transitions(canonical)
    step.data *= np.repeat(labels, np.diff(step.indptr)) == labels[step.indices]
    values = np.where(labels == UNLABELED, 0, values)
    for _ in range(_STEPS):
        values = step @ values
    return values
