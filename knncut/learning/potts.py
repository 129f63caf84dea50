"""Minimises wrong labels + price × cut, the Potts energy, by α-expansion."""

import numpy as np
from scipy import sparse

from knncut.learning.potts_kernels import Labeling, find_band, pose, settle, spread
from knncut.linalg.flow_kernels import Network, push_flow
from knncut.linalg.matrices import reverse_arcs
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_MAX_STEPS, _ROUNDS_PER_CALL = 12, 8
# A local move reaches this many hops, and takes as many vertices at once as fit in a core's cache.
_HOPS, _LOCAL_VERTICES = 2, 4096


class Potts:
    """Lets one class at a time take the set of vertices that lowers the energy most.

    That set is a minimum cut (Boykov, Veksler and Zabih, 2001). `labels` start at each vertex's
    commonest vote, and each call goes on from where the last one left them. At `unit_price`,
    cutting out a typical vertex costs as much as its share of the votes.
    """

    def __init__(self, edges: sparse.csr_array, votes: Floats, workers: Workers) -> None:
        n_vertices, indptr = len(votes), edges.indptr.astype(np.uint32)
        arcs = indptr[:-1], indptr[1:], edges.indices.astype(np.uint32), reverse_arcs(edges)
        self._network = Network(*arcs, np.empty(edges.nnz), np.empty(n_vertices))
        self._weight, self._votes, self._workers = edges.data, votes, workers
        self.unit_price = votes.sum() / (edges.data.sum() or 1)
        self._band, self._queue = np.empty((2, n_vertices + 1), dtype=np.uint32)
        self._height = np.full(n_vertices, n_vertices + 1, dtype=np.int32)
        self._seen = np.zeros(n_vertices, dtype=bool)
        self.labels = np.where(votes.any(axis=1), votes.argmax(axis=1), -1).astype(np.int32)
        spread(self._network, self.labels, self._queue)

    def sweep(self, price: float) -> None:
        """Expand each class once, near where it is. The time hardly depends on their number."""
        for chosen in range(self._votes.shape[1]):
            size = find_band(self._network, self.labels, chosen, _HOPS, self._band, self._seen)
            for block in blocks(size, _LOCAL_VERTICES):
                self._expand(chosen, self._band[block], price)

    def approach(self, price: float) -> None:
        """Come near a minimum, by sweeps at prices that rise to this one."""
        # At a high price the first class to expand would take all that is still noisy.
        n_steps = int(np.clip(2 * np.log2(price / self.unit_price), 1, _MAX_STEPS))
        for step in np.geomspace(price, min(price, 2 * self.unit_price), n_steps)[::-1]:
            self.sweep(step)

    def minimize(self, price: float) -> None:
        """Reach the minimum for two classes; for more, labels that no expansion improves."""
        self.approach(price)
        chosen, n_futile, n_classes = 0, 0, self._votes.shape[1]
        while n_futile < n_classes:
            n_futile = 1 if self.expand(chosen, price) else n_futile + 1
            chosen = (chosen + 1) % n_classes

    def expand(self, chosen: int, price: float) -> bool:
        """Expand one class over the whole graph, and say whether it gained anything."""
        return self._expand(chosen, np.flatnonzero(self.labels != chosen).astype(np.uint32), price)

    def _expand(self, chosen: int, band: Integers, price: float) -> bool:
        network, height = self._network, self._height
        state = Labeling(self._weight, float(price), self._votes, self.labels)
        pose(network, state, chosen, band, height)
        for _ in range(2 * len(height) + 2):
            self._workers.checkpoint()
            if push_flow(network, band, height, self._queue, _ROUNDS_PER_CALL):
                break
        return settle(network, state, chosen, band, height)
