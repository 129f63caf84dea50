"""Minimises wrong labels + price × cut, by minimum cuts."""

import numpy as np
from scipy import sparse

from knncut.learning.potts_kernels import Labeling, find_band, pose, settle
from knncut.linalg.flow import minimum_cut
from knncut.linalg.flow_kernels import Network, push_flow
from knncut.linalg.matrices import reverse_arcs
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

_MAX_ROUNDS = 10
_ROUNDS_PER_CALL = 8
# A class first expands within this many times its size, so a round's time is not per class.
_BAND_RATIO = 12


def denoise(
    edges: sparse.csr_array,
    votes: Floats,
    price: float,
    start: Integers,
    workers: Workers,
    rough: bool = False,
) -> Integers:
    """The exact minimiser for two classes; for more, one that no expansion of a class improves.

    That is within a factor of 2 of the minimum (Boykov, Veksler and Zabih, 2001). A `rough` one
    has only tried each class near where it is.
    """
    if votes.shape[1] == 2:
        return minimum_cut(edges, (votes[:, 1] - votes[:, 0]) / price, workers).astype(np.int32)
    expansions, n_classes = _Expansions(edges, votes / price, start, workers), votes.shape[1]
    # The commonest class always expands everywhere, as it does when the price is too high.
    near = np.where(np.arange(n_classes) == votes.sum(axis=0).argmax(), n_classes, _BAND_RATIO)
    passes = [near] if rough or n_classes <= _BAND_RATIO else [near, np.full(n_classes, n_classes)]
    for ratios in passes:
        n_futile = 0
        for step in range(_MAX_ROUNDS * n_classes):
            chosen = step % n_classes
            n_futile = 1 if expansions.expand(chosen, ratios[chosen]) else n_futile + 1
            if n_futile == n_classes:
                break
    return expansions.state.labels


class _Expansions:
    def __init__(
        self, edges: sparse.csr_array, rewards: Floats, start: Integers, workers: Workers
    ) -> None:
        edges, n_vertices = edges.sorted_indices(), len(start)
        indptr, head = edges.indptr.astype(np.uint32), edges.indices.astype(np.uint32)
        capacities = np.empty(edges.nnz), np.empty(n_vertices)
        self._network = Network(indptr[:-1], indptr[1:], head, reverse_arcs(edges), *capacities)
        self.state = Labeling(edges.data, np.ascontiguousarray(rewards.T), start.astype(np.int32))
        self._band, self._queue = np.empty((2, n_vertices + 1), dtype=np.uint32)
        self._height, self._workers = np.full(n_vertices, n_vertices + 1, np.int32), workers

    def expand(self, chosen: int, ratio: int) -> bool:
        """Give the chosen class the best set of vertices in its band. Say if there was one."""
        network, state, height = self._network, self.state, self._height
        band = self._band[: find_band(network, state, chosen, ratio, self._band, height)]
        pose(network, state, chosen, band, height)
        for _ in range(2 * len(height) + 2):
            self._workers.checkpoint()
            if push_flow(network, band, height, self._queue, _ROUNDS_PER_CALL):
                break
        return settle(network, state, chosen, band, height)
