"""What every search offers, and the keys in which it answers.

A key is a candidate neighbour as one integer: its squared distance, with its rank in the low bits.
Non-negative floats sort as their bit patterns do, so one comparison orders candidates by distance
and breaks ties by rank. Every exact search therefore finds the same neighbours, in any row order.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined
from knncut.runtime.simd import bits_of
from knncut.runtime.workers import Workers

NO_NEIGHBOR = int(np.float64(np.inf).view(np.int64))

# Distances that agree to about ten digits tie, so rescaling a lattice does not reorder it.
_MIN_RANK_BITS = 20


@inlined
def pack(squared_distance: Any, rank: int, rank_mask: int) -> Any:
    """The key of a candidate, or a vector of its keys for a vector of distances."""
    return (bits_of(squared_distance) + (rank_mask >> 1)) & ~rank_mask | rank


@inlined
def reach(key: int, rank_mask: int) -> float:
    """A squared distance beyond which no candidate can have a lower key."""
    return float(np.int64(min((key | rank_mask) + 1, NO_NEIGHBOR)).view(np.float64))


def merge_keys(keys: Integers, others: Integers) -> Integers:
    """The lowest keys in each row of both arrays, as many as the first has."""
    return np.sort(np.hstack([keys, others]))[:, : keys.shape[1]].copy()


class Search(ABC):
    """A search over distinct points, which it numbers in an order of its own.

    That numbering is the canonical order of the graph. It depends only on the set of points, and
    where it can, it keeps near points near in memory. Keys come sorted, a row for each query.
    """

    exact = True

    def __init__(self, rank_of_point: Integers) -> None:
        self.rank_of_point = rank_of_point
        self.every_point = np.arange(len(rank_of_point), dtype=np.int32)
        self.rank_mask = (1 << max(_MIN_RANK_BITS, len(rank_of_point).bit_length())) - 1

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
        """For each of some points, a row that marks the others within the radius."""
        raise NotImplementedError

    def distances(self, keys: Integers) -> Floats:
        """The distances that the keys hold."""
        return np.sqrt((keys & ~self.rank_mask).view(np.float64))
