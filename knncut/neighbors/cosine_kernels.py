"""The loops of `cosines`: each target in turn meets a block of queries that stays in cache."""

from typing import NamedTuple

import numpy as np

from knncut.neighbors.instructions import converted, high_product, prefetch
from knncut.neighbors.keys import NO_NEIGHBOR, offer, pack, reach
from knncut.neighbors.sparse_kernels import Lists, SparsePoints, measure
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.simd import choose, first_lane, load, spread, store

# The code of a coordinate of 1, and the sum that stands for a cosine of 1.
CODE_ONE = 2**15 - 1
SUM_ONE = CODE_ONE**2 / 2**16
STRIPE = 256
# A product loses less than 1 to truncation, and a quarter to the rounding of each code.
PRODUCT_ERROR = 1.5

_LANES = 64
_ODD_LANES = -0x5555555555555556
# Norms are compared in single precision. These cover its rounding and its underflow.
_SLACK, _TINY = 1e-5, 1e-30


class Targets(NamedTuple):
    """Codes of unit rows, in the common and in the rare columns, and the rows' scaled norms."""

    common: Lists
    rare: Lists
    norm: Floats
    group: Integers


class Block(NamedTuple):
    """Queries' codes, as common[stripe, column, query in the stripe] and as lists.

    Rare column c has the pairs (query, code) from rare[rare_start[c]] up to those of the next.
    Each query has a heap of `candidates`, whose keys hold lower bounds. Its `gap` is its squared
    norm less the greatest of those, or NaN for a spare lane.
    """

    common: Array
    rare_start: Integers
    rare: Array
    norm: Floats
    group: Integers
    error: Floats
    gap: Floats
    candidates: Integers


@inlined
def _sum_products(targets: Targets, target: int, block: Block, sums: Array, products: Array) -> int:
    """Add the target's products with every query to `sums`. Return how many terms it has."""
    common, rare, n_products = targets.common, targets.rare, 0
    # Lists are short and of any length. Copying them a vector at a time into one long list spares
    # the processor a wrong guess at the end of each.
    for entry in range(rare.start[target], rare.start[target + 1]):
        column = np.int64(rare.place[entry])
        first, length = (
            block.rare_start[column],
            block.rare_start[column + 1] - block.rare_start[column],
        )
        done = 0
        while True:
            pairs = load(block.rare, 2 * (first + done), _LANES)
            pairs = choose(_ODD_LANES, high_product(pairs, rare.value[entry]), pairs)
            store(products, 2 * (n_products + done), pairs)
            done += _LANES // 2
            if done >= length:
                break
        n_products += length
    for stripe in range(len(block.common)):
        total, first = spread(np.int16(0), STRIPE), stripe * block.common.shape[1]
        for entry in range(common.start[target], common.start[target + 1]):
            column = load(block.common, (first + common.place[entry]) * STRIPE, STRIPE)
            total += high_product(column, common.value[entry])
        store(sums, stripe * STRIPE, total)
    for place in range(n_products):
        sums[np.uint16(products[place, 0])] += products[place, 1]
    n_common = np.int64(common.start[target + 1] - common.start[target])
    return int(n_common + np.int64(rare.start[target + 1] - rare.start[target]))


@kernel
def find_candidates(
    targets: Targets,
    first: int,
    stop: int,
    block: Block,
    rank_mask: int,
    sums: Array,
    products: Array,
) -> None:
    """Give each query those of some targets that may be among its nearest."""
    for target in range(first, stop):
        own_error = PRODUCT_ERROR * _sum_products(targets, target, block, sums, products)
        norm = np.float64(targets.norm[target])
        factor, square = 2 * norm / SUM_ONE, norm * norm * (1 - _SLACK) - _TINY
        for start in range(0, len(sums), _LANES):
            # Only the columns that both rows use can add to the error.
            errors = min(load(block.error, start, _LANES), own_error)
            cosines = converted(load(sums, start, _LANES), block.norm) + errors
            cross = cosines * load(block.norm, start, _LANES) * factor
            near = load(block.gap, start, _LANES) + square <= cross
            while near:
                query, near = start + first_lane(near), near & (near - 1)
                if block.group[query] != targets.group[target]:
                    other = np.float64(block.norm[query])
                    cosine = sums[query] + min(block.error[query], own_error)
                    bound = other * other * (1 - _SLACK) + square - factor * other * cosine
                    offer(block.candidates, query, pack(max(bound, 0.0), target, rank_mask))
                    limit = reach(block.candidates[query, 0], rank_mask)
                    block.gap[query] = other * other * (1 - _SLACK) - limit


@kernel
def measure_candidates(
    targets: SparsePoints,
    queries: SparsePoints,
    wanted: Integers,
    candidates: Integers,
    unit: float,
    rank_mask: int,
    heaps: Integers,
    is_settled: Flags,
) -> None:
    """Offer each query's sorted candidates to its heap, until their bounds are out of reach.

    A query whose candidates run out before that is not settled.
    """
    rows, k = targets.rows, heaps.shape[1]
    for slot in range(len(wanted)):
        for key in candidates[slot, : k + 4]:
            start, stop = rows.start[key & rank_mask], rows.start[(key & rank_mask) + 1]
            for entry in range(np.int64(start), np.int64(stop), 8):
                prefetch(rows.place, entry)
                prefetch(rows.value, entry)
        is_settled[slot] = False
        for key in candidates[slot]:
            bound = np.int64(key & ~rank_mask).view(np.float64) * unit
            if bound >= reach(heaps[slot, 0], rank_mask):
                is_settled[slot] = key < NO_NEIGHBOR
                break
            measure(
                targets, key & rank_mask, queries, np.int64(wanted[slot]), rank_mask, heaps, slot
            )
