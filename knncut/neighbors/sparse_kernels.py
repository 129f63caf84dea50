"""Finds the neighbours of sparse rows through an inverted index: the rows that use each column."""

from typing import Any, NamedTuple

import numpy as np

from knncut.neighbors.keys import offer, pack, reach
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel, subroutine
from knncut.runtime.simd import first_lane, load, store

LANES = 32


class Lists(NamedTuple):
    """The arrays of a CSR matrix. Unsigned indices spare Numba its test for negative ones."""

    start: Integers
    place: Integers
    value: Floats


def as_lists(rows: Any) -> Lists:
    """The lists of a CSR matrix."""
    return Lists(rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data)


class SparsePoints(NamedTuple):
    """Rows, and half their squared norms, less the most that rounding can add to a product.

    So `2 * (half[i] + half[j] - product)` is at most the squared distance of rows i and j.
    """

    rows: Lists
    half: Floats
    group: Integers


@subroutine
def measure(
    targets: SparsePoints,
    target: Any,
    queries: SparsePoints,
    query: Any,
    rank_mask: int,
    heaps: Integers,
    slot: int,
) -> None:
    """Offer the target to heaps[slot], at its exact distance from the query."""
    rows, others = queries.rows, targets.rows
    left, left_end = np.int64(rows.start[query]), np.int64(rows.start[query + 1])
    right, right_end = np.int64(others.start[target]), np.int64(others.start[target + 1])
    total = 0.0
    while left < left_end and right < right_end:
        use_left, use_right = (
            rows.place[left] <= others.place[right],
            others.place[right] <= rows.place[left],
        )
        gap = rows.value[left] * use_left - others.value[right] * use_right
        total, left, right = total + gap * gap, left + use_left, right + use_right
    for entry in range(left, left_end):
        total += rows.value[entry] * rows.value[entry]
    for entry in range(right, right_end):
        total += others.value[entry] * others.value[entry]
    offer(heaps, slot, pack(total, target, rank_mask))


@inlined
def _limit(heaps: Integers, slot: int, half: float, rank_mask: int) -> float:
    """The most that a target's half norm less its product can be, if it is to join the heap."""
    return reach(heaps[slot, 0], rank_mask) / 2 - half


@kernel
def scan_postings(
    targets: SparsePoints,
    postings: Lists,
    rank_mask: int,
    queries: SparsePoints,
    wanted: Integers,
    heaps: Integers,
    bounds: Floats,
    likely: Integers,
) -> None:
    """Offer every target to heaps[i], for the query wanted[i].

    `bounds` and `targets.half` are padded with NaN to a multiple of `LANES`. `likely` is scratch
    for one more heap.
    """
    for slot in range(len(wanted)):
        query = np.int64(wanted[slot])
        half, group = queries.half[query], queries.group[query]
        for first in range(0, len(bounds), LANES):
            store(bounds, first, load(targets.half, first, LANES))
        for entry in range(queries.rows.start[query], queries.rows.start[query + 1]):
            column, value = np.int64(queries.rows.place[entry]), queries.rows.value[entry]
            for posting in range(postings.start[column], postings.start[column + 1]):
                bounds[postings.place[posting]] -= value * postings.value[posting]

        # The bounds are nearly the distances, so measuring the k lowest first leaves few others.
        for place in range(likely.shape[1]):
            likely[0, place] = heaps[slot, 0]
        limit = _limit(likely, 0, half, rank_mask)
        for first in range(0, len(bounds), LANES):
            near = load(bounds, first, LANES) <= limit
            while near:
                target, near = first + first_lane(near), near & (near - 1)
                if targets.group[target] != group:
                    key = pack(max(2 * (half + bounds[target]), 0.0), target, rank_mask)
                    offer(likely, np.int64(0), key)
                    limit = _limit(likely, 0, half, rank_mask)
        unfilled = heaps[slot, 0]
        for key in likely[0]:
            if key != unfilled:
                measure(targets, key & rank_mask, queries, query, rank_mask, heaps, slot)
                bounds[key & rank_mask] = np.nan
        limit = _limit(heaps, slot, half, rank_mask)
        for first in range(0, len(bounds), LANES):
            near = load(bounds, first, LANES) <= limit
            while near:
                target, near = first + first_lane(near), near & (near - 1)
                if targets.group[target] != group:
                    measure(targets, target, queries, query, rank_mask, heaps, slot)
                    limit = _limit(heaps, slot, half, rank_mask)
