"""What every search offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR, empty_list, rank_mask_for
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers


class Search(ABC):
    """A search over distinct points, which it numbers in an order of its own.

    That numbering is the canonical order of the graph. It depends only on the set of points, and
    where it can, it keeps near points near in memory. Keys come sorted, a row for each query.
    """

    exact = True
    # A list that overflows is filled again, so each call of `within` sizes those of the next.
    _list_room = 64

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

        This needs `fill_lists`, and points in the order of their ranks.
        """
        square = np.float64(radius * radius).view(np.int64)
        limit = min((int(square) + self.rank_mask // 2 | self.rank_mask) + 1, NO_NEIGHBOR)
        slots, room, pairs = np.arange(len(queries)), self._list_room, []
        while len(slots):
            keys = self.fill_lists(queries[slots], empty_list(limit, room), workers)
            counts, keys = -1 - keys[:, 0], keys[:, 1:]
            is_listed = (keys < limit) & (counts <= room)[:, None]
            # SciPy would take much longer to sort each row's points.
            points = np.sort(np.where(is_listed, keys & self.rank_mask, self.rank_mask))
            pairs.append([np.repeat(slots, is_listed.sum(axis=1)), points[is_listed]])
            if len(pairs) == 1:
                self._list_room = Search._list_room + 4 * int(counts.mean())
            slots, room = slots[counts > room], counts.max()
        ends = np.hstack(pairs).astype(np.int32)
        marks = np.ones(ends.shape[1], dtype=bool)
        return sparse.csr_array((marks, tuple(ends)), (len(queries), len(self.every_point)))

    def fill_lists(self, queries: Integers, empty: Integers, workers: Workers) -> Integers:
        """For each of some points, a copy of the empty list that was offered all others, sorted."""
        raise NotImplementedError

    def distances(self, keys: Integers) -> Floats:
        """The distances that the keys hold."""
        return np.sqrt((keys & ~self.rank_mask).view(np.float64))
