"""Sifts a tile of dot products for the few pairs that deserve an exact distance."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from knncut.neighbors.keys import pack, reach
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.compiler import OPTIONS, inlined, kernel

_RUN = 64
# Leave to reorder a sum lets it vectorise.
_SUM_OPTIONS: Any = {**OPTIONS, "fastmath": {"reassoc"}}


class Sieve(NamedTuple):
    """The points as the sieve sees them.

    For points i and j, (floor[i] + floor[j] - product) * unit is at most half their squared
    distance, whatever the rounding of the product. `rows` holds the exact coordinates, as an
    array or as the three arrays of a CSR matrix.
    """

    rows: Any
    rank: Integers
    group: Integers
    floor: Array
    unit: float
    rank_mask: int


def _dense_distance(rows: Any, first: int, others: Any, second: int) -> float:
    total = 0.0
    for column in range(rows.shape[1]):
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
    distance = _sparse_distance if isinstance(rows, tuple) else _dense_distance
    return distance(rows, first, others, second)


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
def _count_within(floor: Array, products: Array, limit: float) -> int:
    rounded_limit = floor.dtype.type(limit)
    count = np.int32(0)
    for index in range(len(floor)):
        count = np.int32(count + (floor[index] - products[index] <= rounded_limit))
    return int(count)


@kernel
def sift_tile(
    sieve: Sieve,
    asking: Sieve,
    products: Array,
    queries: Integers,
    first_target: int,
    keys: Integers,
    slots: Integers,
) -> None:
    """Improve keys[slots[i]] with the targets in row i of the tile that are near queries[i].

    The targets are points of `sieve`, and the queries of `asking`.
    """
    floor, group = sieve.floor[first_target : first_target + products.shape[1]], sieve.group
    for index in range(len(queries)):
        query, best, row = queries[index], keys[slots[index]], products[index]
        own_floor = asking.floor[query]
        limit = reach(best[-1], sieve.rank_mask) / (2 * sieve.unit) - own_floor
        for start in range(0, len(floor), _RUN):
            stop = min(start + _RUN, len(floor))
            # Most runs hold nothing, and counting is the form of that test that vectorises.
            if not _count_within(floor[start:stop], row[start:stop], limit):
                continue
            for offset in range(start, stop):
                target = first_target + offset
                if floor[offset] - row[offset] <= limit and group[target] != asking.group[query]:
                    distance = squared_distance(asking.rows, query, sieve.rows, target)
                    _insert(best, pack(distance, sieve.rank[target], sieve.rank_mask))
                    limit = reach(best[-1], sieve.rank_mask) / (2 * sieve.unit) - own_floor
