"""The exact minimiser of total variation plus a linear term."""

import numpy as np
from scipy import sparse

from knncut.linalg.flow_kernels import Network, push_flow
from knncut.linalg.matrices import reverse_arcs
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.workers import Workers

# About a tenth of a second's work, between which Ctrl-C can be heard.
_ARCS_PER_CALL = 2**23


def minimum_cut(edges: sparse.csr_array, surplus: Floats, workers: Workers | None = None) -> Flags:
    """The largest set S that minimises cut(S) - Σ surplus[S], on a symmetric graph.

    By the coarea formula its indicator also minimises TV(u) - <surplus, u> over 0 ≤ u ≤ 1.
    """
    edges = edges.sorted_indices()
    n_vertices, indptr = edges.shape[0], edges.indptr.astype(np.uint32)
    network = Network(
        start=indptr[:-1],
        stop=indptr[1:],
        head=edges.indices.astype(np.uint32),
        reverse=reverse_arcs(edges),
        residual=edges.data.astype(np.float64),
        surplus=np.array(surplus, dtype=np.float64),
    )
    free = np.arange(n_vertices, dtype=np.uint32)
    height, queue = np.empty(n_vertices, np.int32), np.empty(n_vertices + 1, np.uint32)
    rounds_per_call = 1 + _ARCS_PER_CALL // (edges.nnz + n_vertices)
    # Every round but the last lifts n / 2 times, and no vertex can be lifted more than n times.
    for _ in range(2 * n_vertices + 2):
        if push_flow(network, free, height, queue, rounds_per_call):
            return height == n_vertices
        if workers:
            workers.checkpoint()
    raise ValueError("The minimum cut did not converge: its weights must be finite.")
