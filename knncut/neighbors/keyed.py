"""What the searches that work with keys have in common."""

from abc import ABC, abstractmethod

import numpy as np

from knncut.neighbors.keys import rank_mask_for, unpack
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

_KEYS_PER_TASK = 2**18


def invert(permutation: Integers) -> Integers:
    """The inverse of a permutation."""
    inverse = np.empty(len(permutation), dtype=np.int32)
    inverse[permutation] = np.arange(len(permutation), dtype=np.int32)
    return inverse


class KeyedSearch(ABC):
    """A `Search` with one operation: to a search for neighbours, each point is its own group."""

    exact = True

    def __init__(self, rank_of_point: Integers, workers: Workers) -> None:
        self.rank_of_point = rank_of_point
        self._point_of_rank = invert(rank_of_point)
        self._every_point = np.arange(len(rank_of_point), dtype=np.int32)
        self._rank_mask = rank_mask_for(len(rank_of_point))
        self._workers = workers

    @abstractmethod
    def _find_keys(self, queries: Integers, group: Integers, k: int) -> Integers:
        """The sorted keys of each query's k nearest points outside its group."""

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        return self._decode(self._find_keys(self._every_point, self._every_point, k))

    def nearest_outside(self, queries: Integers, group: Integers) -> tuple[Integers, Floats]:
        points, squared_distances = self._decode(self._find_keys(queries, group, 1))
        return points[:, 0], squared_distances[:, 0]

    def _decode(self, keys: Integers) -> tuple[Integers, Floats]:
        points = np.empty(keys.shape, dtype=np.int32)

        def decode_block(block: slice) -> None:
            points[block] = self._point_of_rank.take(unpack(keys[block], self._rank_mask))

        self._workers.map(decode_block, blocks(len(keys), 1 + _KEYS_PER_TASK // keys.shape[1]))
        return points, keys.view(np.float64)
