"""A candidate neighbour as one integer: its squared distance, with its rank in the low bits.

Non-negative floats sort as their bit patterns do, so one comparison orders candidates by distance
and breaks ties by rank. Every exact search therefore finds the same neighbours, in any row order.
"""

from typing import Any

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.runtime.compiler import inlined, subroutine
from knncut.runtime.simd import bits_of

NO_NEIGHBOR = int(np.float64(np.inf).view(np.int64))

# Distances that agree to about ten digits tie, so rescaling a lattice does not reorder it.
_MIN_RANK_BITS = 20


def rank_mask_for(n_points: int) -> int:
    """The bits of a key that hold the rank."""
    return (1 << max(_MIN_RANK_BITS, n_points.bit_length())) - 1


def empty_list(limit: int, room: int) -> Integers:
    """What `offer` takes in place of a heap to list all the keys below a limit.

    The second entry, the only negative one, is -1 less their count, even if they overflow.
    """
    return np.array([limit, -1, *[limit] * room])


def merge_keys(keys: Integers, others: Integers) -> Integers:
    """The lowest keys in each row of both arrays, as many as the first has."""
    return np.sort(np.hstack([keys, others]))[:, : keys.shape[1]].copy()


@inlined
def pack(squared_distance: Any, rank: Any, rank_mask: int) -> Any:
    """The key of a candidate, or a vector of its keys for a vector of distances."""
    return (bits_of(squared_distance) + (rank_mask >> 1)) & ~rank_mask | rank


@inlined
def reach(key: int, rank_mask: int) -> float:
    """A squared distance beyond which no candidate can have a lower key."""
    return float(np.int64(min((key | rank_mask) + 1, NO_NEIGHBOR)).view(np.float64))


@subroutine
def offer(heaps: Integers, heap: Any, key: int) -> None:
    """Let a key replace the greatest in heaps[heap], a binary max-heap, if it is less.

    A row that began as an `empty_list` keeps its limit, and takes every key below it.
    """
    size, place, child = heaps.shape[1], 0, 1
    if key >= heaps[heap, 0]:
        return
    if heaps[heap, min(1, size - 1)] < 0:
        heaps[heap, 1] -= 1
        if -heaps[heap, 1] < size:
            heaps[heap, -heaps[heap, 1]] = key
        return
    while child < size:
        child += heaps[heap, min(child + 1, size - 1)] > heaps[heap, child]
        if heaps[heap, child] <= key:
            break
        heaps[heap, place] = heaps[heap, child]
        place, child = child, 2 * child + 1
    heaps[heap, place] = key
