"""What every search offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR, rank_mask_for
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

_FIRST_LIST_LENGTH = 128


class Search(ABC):
    """A search over distinct points, which it numbers in an order of its own.

    That numbering is the canonical order of the graph. It depends only on the set of points, and
    where it can, it keeps near points near in memory. Keys come sorted, a row for each query.
    """

    exact = True

    def __init__(self, rank_of_point: Integers) -> None:
        self.rank_of_point = rank_of_point
        self.every_point = np.arange(len(rank_of_point), dtype=np.int32)
        self.rank_mask = rank_mask_for(len(rank_of_point))

    def nearest(self, k: int, workers: Workers) -> Integers:
        """The keys of each point's k nearest others."""
        return self.nearest_outside(self.every_point, self.every_point, k, workers)

    @abstractmethod
    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        """The keys of the k points nearest to each of some points, outside its own group."""

    @abstractmethod
    def query(self, rows: Any, k: int, workers: Workers) -> Integers:
        """The keys of the k points nearest to each new row, which has been converted."""

    def within(self, queries: Integers, radius: float, workers: Workers) -> sparse.csr_array:
        """For each of some points, a row that marks the others within the radius.

        This takes lists of the nearest, longer ones for the queries that fill theirs, and so it
        needs `nearest_below`, and points in the order of their ranks.
        """
        square = np.float64(radius * radius).view(np.int64)
        limit = min((int(square) + self.rank_mask // 2 | self.rank_mask) + 1, NO_NEIGHBOR)
        slots, k, pairs = np.arange(len(queries)), _FIRST_LIST_LENGTH, []
        while len(slots):
            keys = self.nearest_below(queries[slots], k, limit, workers)
            is_full = keys[:, -1] < limit
            slot, place = np.nonzero((keys < limit) & ~is_full[:, None])
            pairs.append([slots[slot], keys[slot, place] & self.rank_mask])
            slots, k = slots[is_full], 4 * k
        ends = np.hstack(pairs).astype(np.int32)
        marks = np.ones(ends.shape[1], dtype=bool)
        return sparse.csr_array((marks, tuple(ends)), (len(queries), len(self.every_point)))

    def nearest_below(self, queries: Integers, k: int, limit: int, workers: Workers) -> Integers:
        """Each of some points' k lowest keys below the limit, which fills the places left over."""
        raise NotImplementedError

    def distances(self, keys: Integers) -> Floats:
        """The distances that the keys hold."""
        return np.sqrt((keys & ~self.rank_mask).view(np.float64))
