"""Sifts a tile of dot products for the few pairs that deserve an exact distance."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from knncut.neighbors.search import NO_NEIGHBOR, pack, reach
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.compiler import OPTIONS, inlined, kernel
from knncut.runtime.simd import choose, count_lanes, doubled, first_lane, lane_of, load, spread

SIEVE_LANES = 32
_SUM_LANES = 16
# Leave to reorder a sum lets it vectorise.
_SUM_OPTIONS: Any = {**OPTIONS, "fastmath": {"reassoc"}}


class Sieve(NamedTuple):
    """`Sketched` points without the sketch. `floor` has `SIEVE_LANES` entries to spare."""

    rows: Any
    row: Integers
    rank: Integers
    group: Integers
    floor: Array
    unit: float
    rank_mask: int


class Tile(NamedTuple):
    """Some queries' products with a run of targets, row by row, and `SIEVE_LANES` to spare."""

    queries: Integers
    first_target: int
    n_targets: int
    products: Array


def _dense_distance(rows: Any, first: int, others: Any, second: int) -> float:
    n_columns, total, sums = rows.shape[1], 0.0, spread(0.0, _SUM_LANES)
    whole = n_columns - n_columns % _SUM_LANES
    for column in range(0, whole, _SUM_LANES):
        gaps = doubled(load(rows, first * n_columns + column, _SUM_LANES))
        gaps = gaps - doubled(load(others, second * n_columns + column, _SUM_LANES))
        sums += gaps * gaps
    for lane in range(_SUM_LANES):
        total += lane_of(sums, lane)
    for column in range(whole, n_columns):
        gap = np.float64(rows[first, column]) - np.float64(others[second, column])
        total += gap * gap
    return total


def _sparse_distance(rows: Any, first: int, others: Any, second: int) -> float:
    (indptr, columns, values), (other_indptr, other_columns, other_values) = rows, others
    left, left_end = indptr[first], indptr[first + 1]
    right, right_end = other_indptr[second], other_indptr[second + 1]
    total = 0.0
    while left < left_end or right < right_end:
        use_left = right == right_end or (left < left_end and columns[left] <= other_columns[right])
        use_right = left == left_end or (
            right < right_end and other_columns[right] <= columns[left]
        )
        gap = (values[left] if use_left else 0.0) - (other_values[right] if use_right else 0.0)
        total += gap * gap
        left, right = left + use_left, right + use_right
    return total


def squared_distance(rows: Any, first: int, others: Any, second: int) -> float:
    """The squared distance of rows[first] from others[second], in double precision."""
    raise NotImplementedError("Only kernels can call this.")


@overload(squared_distance, jit_options=_SUM_OPTIONS, strict=False)
def _compile_distance(rows: Any, first: Any, others: Any, second: Any) -> Callable[..., float]:
    return _sparse_distance if isinstance(rows, types.BaseTuple) else _dense_distance


@kernel
def add_sparse_products(left: Any, right: Any, products: Array) -> None:
    """products += left @ right, for the arrays of two CSR matrices.

    SciPy would first build a sparse result, which takes several times as long.
    """
    left_indptr, left_columns, left_values = left
    right_indptr, right_columns, right_values = right
    for row in range(len(products)):
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            shared, value = np.int64(left_columns[entry]), left_values[entry]
            for other in range(right_indptr[shared], right_indptr[shared + 1]):
                products[row, right_columns[other]] += value * right_values[other]


@inlined
def _insert(best: Integers, key: int) -> None:
    place = len(best) - 1
    if key < best[place]:
        while place and key < best[place - 1]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = key


@inlined
def _measure(asking: Sieve, query: int, sieve: Sieve, target: int) -> float:
    return squared_distance(asking.rows, asking.row[query], sieve.rows, sieve.row[target])


@inlined
def _bound_limit(sieve: Sieve, query_floor: float, squared_distance: float) -> float:
    """The most that a target's floor less its product can be, if it is within this distance."""
    return squared_distance / (2 * sieve.unit) - query_floor


@inlined
def _bounds(sieve: Sieve, tile: Tile, index: int, start: int) -> Any:
    """Floor less product for a run of the targets of a row of the tile; infinite past its end."""
    floor = load(sieve.floor, tile.first_target + start, SIEVE_LANES)
    bounds = floor - load(tile.products, index * tile.n_targets + start, SIEVE_LANES)
    n_left = tile.n_targets - start
    return bounds if n_left >= SIEVE_LANES else choose((1 << n_left) - 1, bounds, np.inf)


@inlined
def _likely_limit(sieve: Sieve, tile: Tile, index: int, k: int) -> float:
    """A bound that more than k targets in a row of the tile meet, and usually not many more."""
    lowest, limit = _bounds(sieve, tile, index, 0), np.inf
    for start in range(SIEVE_LANES, tile.n_targets, SIEVE_LANES):
        lowest = min(lowest, _bounds(sieve, tile, index, start))
    for lane in range(SIEVE_LANES):
        bound = lane_of(lowest, lane)
        limit = min(limit, bound if count_lanes(lowest <= bound) > k else np.inf)
    return limit


@inlined
def _sift_row(
    sieve: Sieve, asking: Sieve, tile: Tile, index: int, best: Integers, low: float, high: float
) -> None:
    """Improve `best` with the targets in a row of the tile whose bounds lie in (low, high]."""
    query = tile.queries[index]
    limit = min(high, _bound_limit(sieve, asking.floor[query], reach(best[-1], sieve.rank_mask)))
    for start in range(0, tile.n_targets, SIEVE_LANES):
        bounds = _bounds(sieve, tile, index, start)
        near = bounds <= limit
        if near:
            near &= (low < bounds) & (bounds < np.inf)
        while near:
            target, near = tile.first_target + start + first_lane(near), near & (near - 1)
            if sieve.group[target] != asking.group[query]:
                distance = _measure(asking, query, sieve, target)
                _insert(best, pack(distance, sieve.rank[target], sieve.rank_mask))
                worst = reach(best[-1], sieve.rank_mask)
                limit = min(high, _bound_limit(sieve, asking.floor[query], worst))
                near &= bounds <= limit


@kernel
def sift_tile(sieve: Sieve, asking: Sieve, tile: Tile, keys: Integers, slots: Integers) -> None:
    """Improve keys[slots[i]] with the targets in row i of the tile that are near its query."""
    for index in range(len(tile.queries)):
        best, low = keys[slots[index]], -np.inf
        if best[-1] == NO_NEIGHBOR:
            # Taking the likeliest targets first spares most of the exact distances.
            low = _likely_limit(sieve, tile, index, len(best))
            _sift_row(sieve, asking, tile, index, best, -np.inf, low)
        _sift_row(sieve, asking, tile, index, best, low, np.inf)


@kernel
def list_within(sieve: Sieve, tile: Tile, squared_radius: float, pairs: Integers) -> int:
    """Fill `pairs` with (row of the tile, target) for those within the radius; count them."""
    n_pairs = 0
    for index, query in enumerate(tile.queries):
        limit = _bound_limit(sieve, sieve.floor[query], squared_radius)
        for start in range(0, tile.n_targets, SIEVE_LANES):
            bounds = _bounds(sieve, tile, index, start)
            near = (bounds <= limit) & (bounds < np.inf)
            while near:
                target, near = tile.first_target + start + first_lane(near), near & (near - 1)
                pairs[n_pairs, 0], pairs[n_pairs, 1] = index, target
                n_pairs += (
                    target != query and _measure(sieve, query, sieve, target) <= squared_radius
                )
    return n_pairs
