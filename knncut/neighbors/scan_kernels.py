"""Compares queries with runs of targets: first by their 8-bit codes, then exactly where need be.

A row's code is its offset from the centre of a run, rounded to a multiple of its own step. By the
triangle inequality, the distance between two codes is within their two rounding errors of the true
one. So most pairs are ruled out, and the rounding costs time but never changes the result.
"""

from typing import Any, NamedTuple

import numpy as np

from knncut.neighbors.instructions import (
    BYTE_BIAS,
    PANEL,
    QUERIES_AT_ONCE,
    converted,
    lane_max,
    lane_sum,
    multiply_panel,
)
from knncut.neighbors.keys import offer, pack, reach
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.simd import choose, count_lanes, doubled, first_lane, load, spread, store

LANES = 16

# Offsets, in units of a run's extent, are held to this range so that no square leaves a float32's.
_MAX_OFFSET = 1e15
# Adding and then subtracting this rounds a float32 to a whole number.
_ROUNDER = 1.5 * 2**23
_BISECTIONS = 12


class Points(NamedTuple):
    """Point i is rows[row[i]], where rows is whichever of `single` and `double` is not empty.

    Both are there so that one compiled kernel serves either precision. They have at least `LANES`
    columns. A query skips the targets of its own group.
    """

    single: Array
    double: Array
    row: Integers
    rank: Integers
    group: Integers


class Runs(NamedTuple):
    """Run r holds the targets from start[r] to start[r + 1], from the start of panel[r] on.

    Lengths are multiplied by the run's `scale`, and `radius` bounds its targets' distances from
    its centre. `step`, `norm` and `error` have an entry for each place in a panel; a spare one has
    norm NaN. A step is `resolution` times the greatest coordinate of its offset. `slack` is a
    relative error that covers all the rounding in single precision.
    """

    start: Integers
    panel: Integers
    center: Floats
    scale: Floats
    radius: Floats
    codes: Array
    step: Floats
    norm: Floats
    error: Floats
    resolution: float
    slack: float


class Scratch(NamedTuple):
    """An entry or a row for each query in flight."""

    offset: Floats
    codes: Array
    sums: Integers
    step: Floats
    norm: Floats
    error: Floats
    products: Floats


@inlined
def _load(points: Points, cell: int) -> Any:
    if len(points.single):
        return doubled(load(points.single, cell, LANES))
    return load(points.double, cell, LANES)


@inlined
def _squared_distance(queries: Points, query: int, targets: Points, target: int) -> float:
    n_columns = queries.single.shape[1]
    first, second, n_odd = queries.row[query], targets.row[target], n_columns % LANES
    first, second = first * n_columns, second * n_columns
    gaps = choose((1 << n_odd) - 1, _load(queries, first) - _load(targets, second), 0.0)
    squares = gaps * gaps
    for column in range(n_odd, n_columns, LANES):
        gaps = _load(queries, first + column) - _load(targets, second + column)
        squares += gaps * gaps
    return lane_sum(squares)


@inlined
def _offset(points: Points, first: int, runs: Runs, run: int, column: int, scratch: Scratch) -> Any:
    center = load(runs.center, run * runs.center.shape[1] + column, LANES)
    offset = converted((_load(points, first + column) - center) * runs.scale[run], scratch.offset)
    return min(max(offset, -_MAX_OFFSET), _MAX_OFFSET)


@inlined
def _find_offset(
    points: Points, point: int, runs: Runs, run: int, scratch: Scratch, at: int
) -> None:
    """Put the point's offset from the run's centre at this place, and choose its step."""
    n_columns, width = points.single.shape[1], scratch.offset.shape[1]
    first, n_odd = points.row[point] * n_columns, n_columns % LANES
    # The first columns go last if they do not fill a vector, so that its spare lanes do too.
    low = high = choose((1 << n_odd) - 1, _offset(points, first, runs, run, 0, scratch), 0.0)
    store(scratch.offset, (at + 1) * width - LANES, low)
    for place in range(n_columns // LANES):
        offset = _offset(points, first, runs, run, n_odd + place * LANES, scratch)
        store(scratch.offset, at * width + place * LANES, offset)
        low, high = min(low, offset), max(high, offset)
    scratch.step[at] = max(lane_max(max(high, 0.0 - low)), 1 / _MAX_OFFSET) * runs.resolution


@inlined
def _round_offset(runs: Runs, scratch: Scratch, at: int) -> None:
    """Turn the offset at this place into a code, with its sum, squared norm and error."""
    width, step = scratch.offset.shape[1], scratch.step[at]
    sums = norms = errors = spread(np.float32(0), LANES)
    for place in range(width // LANES):
        exact = load(scratch.offset, at * width + place * LANES, LANES) * (1 / step)
        code = exact + _ROUNDER - _ROUNDER
        store(scratch.codes, at * width + place * LANES, converted(code, scratch.codes))
        sums, norms = sums + code, norms + code * code
        errors += (exact - code) * (exact - code)
    scratch.sums[at] = lane_sum(doubled(sums))
    scratch.norm[at] = lane_sum(norms) * step * step * (1 - runs.slack)
    # The second part is for the rounding of the offset itself to single precision.
    scratch.error[at] = step * (np.sqrt(lane_sum(errors)) * (1 + runs.slack) + 127 * runs.slack)


@kernel
def encode_runs(
    targets: Points, runs: Runs, first_run: int, stop_run: int, scratch: Scratch
) -> None:
    """Fill in the codes and the radius of some runs."""
    n_words, per_word = runs.codes.shape[1], runs.codes.shape[3]
    bias = BYTE_BIAS if per_word > 1 else 0
    for run in range(first_run, stop_run):
        for index in range(runs.start[run + 1] - runs.start[run]):
            _find_offset(targets, runs.start[run] + index, runs, run, scratch, 0)
            _round_offset(runs, scratch, 0)
            place = runs.panel[run] * PANEL + index
            for word in range(n_words):
                for part in range(per_word):
                    code = scratch.codes[0, word * per_word + part] + bias
                    runs.codes[place // PANEL, word, place % PANEL, part] = code
            runs.step[place], runs.norm[place] = scratch.step[0], scratch.norm[0]
            runs.error[place] = scratch.error[0]
            length = np.sqrt(scratch.norm[0] / (1 - runs.slack)) + scratch.error[0]
            runs.radius[run] = max(runs.radius[run], length)


@inlined
def _likely_limit(estimates: Floats, first: int, stop: int, k: int) -> float:
    """A value that more than k of these estimates are within, and usually not many more."""
    least, most = spread(np.float32(np.inf), PANEL), spread(np.float32(0), PANEL)
    for place in range(first, stop, PANEL):
        some = load(estimates, place, PANEL)
        least, most = min(some, least), max(some, most)
    low, high = -lane_max(0.0 - least), lane_max(most)
    for _ in range(_BISECTIONS):
        middle, count = np.float32(0.6 * low + 0.4 * high), 0
        for place in range(first, stop, PANEL):
            count += count_lanes(load(estimates, place, PANEL) <= middle)
        low, high = (middle, high) if count <= k else (low, middle)
        if k < count <= k + 2 + k // 8:
            break
    return high


@inlined
def _in_reach(estimates: Any, runs: Runs, place: int, radius: float) -> int:
    limits = load(runs.error, place, PANEL) + radius
    return estimates <= limits * limits


@kernel
def scan_runs(
    targets: Points,
    runs: Runs,
    queries: Points,
    visits: Integers,
    slots: Integers,
    rank_mask: int,
    heaps: Integers,
    scratch: Scratch,
) -> None:
    """For each (run, first, stop) in `visits`, offer its targets to the queries slots[first:stop].

    heaps[i] holds the lowest keys so far of query i.
    """
    products, k, width = scratch.products, heaps.shape[1], scratch.products.shape[1]
    for visit in range(len(visits)):
        run, cursor, last = visits[visit, 0], visits[visit, 1], visits[visit, 2]
        count, scale = runs.start[run + 1] - runs.start[run], runs.scale[run]
        base = runs.panel[run] * PANEL
        for first in range(cursor, last, QUERIES_AT_ONCE):
            n_queries, any_in_reach = min(QUERIES_AT_ONCE, last - first), False
            for at in range(n_queries):
                _find_offset(queries, slots[first + at], runs, run, scratch, at)
            for at in range(n_queries):
                _round_offset(runs, scratch, at)
            for at in range(n_queries):
                radius = np.sqrt(reach(heaps[slots[first + at], 0], rank_mask)) * scale
                radius += scratch.error[at] + runs.radius[run]
                any_in_reach |= scratch.norm[at] <= radius * radius
            if not any_in_reach:
                continue
            for column in range(0, count, PANEL):
                panel = (base + column) // PANEL
                multiply_panel(scratch.codes, scratch.sums, runs.codes, panel, products, column)
            for at in range(n_queries):
                slot, row, error = slots[first + at], at * width, scratch.error[at]
                radius = np.sqrt(reach(heaps[slot, 0], rank_mask)) * scale + error
                factor, norm, n_near = -2 * scratch.step[at], scratch.norm[at], 0
                for column in range(0, count, PANEL):
                    cross = load(runs.step, base + column, PANEL) * factor
                    cross = cross * load(products, row + column, PANEL)
                    estimates = load(runs.norm, base + column, PANEL) + norm + cross
                    store(products, row + column, estimates)
                    n_near += count_lanes(_in_reach(estimates, runs, base + column, radius))
                if n_near == 0:
                    continue
                # Measuring the likeliest targets first puts most of the others out of reach.
                low, high = -np.inf, np.inf
                if n_near > k + 4:
                    high = _likely_limit(products, row, row + count, k)
                while low < np.inf:
                    for column in range(0, count, PANEL):
                        estimates = load(products, row + column, PANEL)
                        near = _in_reach(estimates, runs, base + column, radius)
                        near &= (low < estimates) & (estimates <= high)
                        while near:
                            target = runs.start[run] + column + first_lane(near)
                            near &= near - 1
                            if targets.group[target] == queries.group[slot]:
                                continue
                            square = _squared_distance(queries, slot, targets, target)
                            offer(heaps, slot, pack(square, targets.rank[target], rank_mask))
                            radius = np.sqrt(reach(heaps[slot, 0], rank_mask)) * scale + error
                    low, high = high, np.inf
