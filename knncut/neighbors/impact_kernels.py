"""The loops of `impacts`."""

from typing import NamedTuple

import numpy as np

from knncut.neighbors.instructions import prefetch
from knncut.neighbors.keys import reach
from knncut.neighbors.sparse_kernels import Lists, SparsePoints, measure
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

N_BUCKETS = 256
LEVELS_PER_OCTAVE, MAX_LEVEL = 16, 255
SIGN_SHIFT, LEVEL_SHIFT, COLUMN_SHIFT = 30, 31, 39

_ROW_MASK = 2**SIGN_SHIFT - 1
_LEVELS_PER_ROUND = 3
_NEVER = 2**40


class Impacts(NamedTuple):
    """Column c has the postings from start[c] to start[c + 1], the greatest values first.

    A posting holds a column, a level, a sign and a row, from its high bits down. Levels count down
    from the greatest value, `top`, on a log scale, so those of two factors add up to their
    product's. value[level and sign] is in units of `top`, and `prior`, which is a target's score
    before any product, in units of its square.
    """

    start: Integers
    postings: Integers
    value: Floats
    prior: Floats
    top: float


class Scratch(NamedTuple):
    """`score` has a zero for each target, and `query` one for each column."""

    score: Floats
    query: Floats
    seen: Integers
    seen_score: Floats
    candidates: Integers
    buckets: Integers
    terms: Integers


@inlined
def _level(impacts: Impacts, place: int) -> int:
    return impacts.postings[np.uint64(place)] >> LEVEL_SHIFT & MAX_LEVEL


@inlined
def _add_products(rows: Lists, query: int, impacts: Impacts, budget: int, scratch: Scratch) -> int:
    """Add about `budget` products to the scores, in rounds of falling size. Return how many."""
    first, n_terms = (
        np.int64(rows.start[query]),
        np.int64(rows.start[query + 1] - rows.start[query]),
    )
    # For each term: its next posting, its last, its own level, and that of its next product.
    cursor, end, own, due = scratch.terms[0], scratch.terms[1], scratch.terms[2], scratch.terms[3]
    limit, n_seen = _NEVER, 0
    for term in range(n_terms):
        column, size = np.int64(rows.place[first + term]), abs(rows.value[first + term])
        cursor[term], end[term] = impacts.start[column], impacts.start[column + 1]
        own[term] = min(LEVELS_PER_OCTAVE * np.log2(impacts.top / size), MAX_LEVEL)
        due[term] = own[term] + _level(impacts, cursor[term])
        limit = min(limit, due[term] + LEVELS_PER_OCTAVE)
    while limit < _NEVER and n_seen < budget:
        soonest = _NEVER
        for term in range(n_terms):
            if due[term] <= limit:
                value, at = np.float32(rows.value[first + term] / impacts.top), cursor[term]
                stop, last_level = (
                    min(end[term], at + len(scratch.seen) - n_seen),
                    limit - own[term],
                )
                while at < stop and _level(impacts, at) <= last_level:
                    posting = impacts.postings[np.uint64(at)]
                    target, kind = posting & _ROW_MASK, posting >> SIGN_SHIFT & 2 * MAX_LEVEL + 1
                    scratch.score[target] += value * impacts.value[kind]
                    scratch.seen[np.uint64(n_seen)], n_seen, at = target, n_seen + 1, at + 1
                cursor[term] = at
                due[term] = own[term] + _level(impacts, at) if at < end[term] else _NEVER
            soonest = min(soonest, due[term])
        limit = max(soonest, limit + _LEVELS_PER_ROUND)
    return n_seen


@inlined
def _choose_candidates(impacts: Impacts, n_seen: int, wanted: int, scratch: Scratch) -> int:
    """List the targets with the highest scores, by a bucket sort, and clear the scores."""
    seen, scores, buckets = scratch.seen, scratch.seen_score, scratch.buckets
    n_distinct, low, high = 0, np.float32(np.inf), np.float32(-np.inf)
    for place in range(n_seen):
        target = seen[place]
        score, scratch.score[target] = scratch.score[target], 0
        total = score + impacts.prior[target]
        seen[np.uint64(n_distinct)], scores[np.uint64(n_distinct)] = target, total
        n_distinct, low, high = n_distinct + (score != 0), min(low, total), max(high, total)
    scale = np.float32((N_BUCKETS - 1) / max(float(high - low), 1e-30))
    for bucket in range(N_BUCKETS):
        buckets[bucket] = 0
    for place in range(n_distinct):
        buckets[np.uint32((high - scores[place]) * scale)] += 1
    n_taken = n_chosen = 0
    while n_taken < N_BUCKETS and n_chosen < wanted:
        buckets[n_taken], n_chosen, n_taken = n_chosen, n_chosen + buckets[n_taken], n_taken + 1
    for place in range(n_distinct):
        its_bucket = np.uint32((high - scores[place]) * scale)
        if its_bucket < n_taken:
            scratch.candidates[buckets[its_bucket]] = seen[place]
            buckets[its_bucket] += 1
    return min(n_chosen, wanted)


@kernel
def probe_postings(
    points: SparsePoints,
    impacts: Impacts,
    rank_mask: int,
    wanted: Integers,
    heaps: Integers,
    budget: int,
    n_candidates: int,
    scratch: Scratch,
) -> None:
    """Offer to heaps[i] the targets that score highest in the greatest products of wanted[i]."""
    rows = points.rows
    for slot in range(len(wanted)):
        query = wanted[slot]
        n_seen = _add_products(rows, query, impacts, budget, scratch)
        n_chosen = _choose_candidates(impacts, n_seen, n_candidates, scratch)
        for entry in range(rows.start[query], rows.start[query + 1]):
            scratch.query[rows.place[entry]] = rows.value[entry]
        for place in range(n_chosen):
            ahead = np.int64(scratch.candidates[min(place + 4, n_chosen - 1)])
            for entry in range(np.int64(rows.start[ahead]), np.int64(rows.start[ahead + 1]), 8):
                prefetch(rows.value, entry)
                prefetch(rows.place, entry)
            target, product = np.int64(scratch.candidates[place]), 0.0
            for entry in range(rows.start[target], rows.start[target + 1]):
                product += rows.value[entry] * scratch.query[rows.place[entry]]
            bound = 2 * (points.half[query] + points.half[target] - product)
            if bound <= reach(heaps[slot, 0], rank_mask) and target != query:
                measure(points, target, points, np.int64(query), rank_mask, heaps, slot)
        for entry in range(rows.start[query], rows.start[query + 1]):
            scratch.query[rows.place[entry]] = 0
