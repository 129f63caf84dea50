"""How firmly each row belongs to its cluster."""

import numpy as np

from knncut.estimators.kernels import average_agreeing
from knncut.estimators.voting import poll_of_weights
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Floats
from knncut.selection.cut import Cut

_STEPS = 3


def confidence(cut: Cut) -> Floats:
    """The chance that a short random walk from each row never leaves its cluster.

    It is 0 on fragments, which were placed by distance or not at all.
    """
    edges, vertex_of_row = cut.graph.canonical.edges, cut.graph.canonical.rows.vertex_of_row
    labels = np.empty(edges.shape[0], dtype=np.int64)
    labels[vertex_of_row] = np.where(cut.fragments, UNLABELED, cut.labels)
    poll, has_edges = poll_of_weights(edges), np.diff(edges.indptr) > 0
    staying, longer = (labels != UNLABELED).astype(np.float64), np.empty(len(labels))
    for _ in range(_STEPS):
        average_agreeing(poll, labels, labels, staying, longer)
        np.copyto(staying, longer, where=has_edges)
    return staying[vertex_of_row]
