"""Gives the levels of category columns places in a few dimensions.

One indicator column for each level would make the neighbour search slow, and would let a column
that is unrelated to the rest part the rows. So combinations of indicators count for more, the more
they vary with other columns, much as in multiple correspondence analysis.
"""

import numpy as np
from scipy import sparse

from knncut.points.frames import MISSING
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas

# Chosen on 32 tables, apart from the test tables of `benchmarks/tables.py`. Nearby values score
# within .03 in mean adjusted Rand index, but a step under 2 leaves gaps.
_MIN_COVARIANCE = 0.04  # weaker directions are dropped, or else count as one of this strength
_FADING = 0.25  # a direction's length goes with this power of its covariance
_STEP = 2.4  # in standard deviations; two equally common levels lie 2 apart
_OVERLAP = 1.5  # blends the levels of an unrelated column, which would else pass for clusters
_MIN_DIMENSIONS = 3  # so that a column which shares nothing with the others still counts

_MAX_DIMENSIONS = 32


def place_levels(
    codes: Integers, n_levels: list[int], numbers: Floats, drop_weak: bool
) -> tuple[Floats, Floats]:
    """Return a place for each level, and the step that one column can make along each dimension.

    The levels of all the columns of `codes` are numbered one after another, and a row's place is
    the sum of its levels' places. `numbers` has the rows' other columns, standardised. Pass
    `drop_weak` if the steps are to be filled, since that turns a weak direction into noise.
    """
    if not n_levels:
        return np.zeros((0, 0)), np.zeros(0)
    n_rows, ends = len(codes), np.cumsum(n_levels)
    blocks = [slice(end - count, end) for end, count in zip(ends, n_levels, strict=True)]
    rows, columns = np.nonzero(codes != MISSING)
    entries = np.ones(len(rows)), (rows, codes[rows, columns])
    indicators = sparse.csr_array(entries, shape=(n_rows, ends[-1]))
    share = indicators.mean(axis=0)

    with single_threaded_blas():
        covariance = _covariance(indicators, numbers)
        strength, directions = _shared_directions(covariance, blocks)
    n_kept = max(np.sum(strength > _MIN_COVARIANCE), _MIN_DIMENSIONS) if drop_weak else None
    strength = np.maximum(strength[:n_kept], _MIN_COVARIANCE)
    lengths = (strength / strength.max(initial=1)) ** _FADING
    places = directions[:, :n_kept] * lengths

    step, total = np.zeros(places.shape[1]), np.trace(covariance) + numbers.var(axis=0).sum()
    for block in blocks:
        # A missing cell adds nothing, and so lies at the column's mean.
        places[block] -= np.average(places[block], axis=0, weights=share[block] + 1e-300)
        variance = (share[block, None] * places[block] ** 2).sum(axis=0)
        longest = np.ptp(places[block], axis=0)
        overlap = _OVERLAP if _is_unrelated(covariance, block, total, n_rows) else 1
        step = np.maximum(step, overlap * np.minimum(_STEP * np.sqrt(variance), longest))
    return places, step


def _covariance(indicators: sparse.csr_array, numbers: Floats) -> Floats:
    """That of the indicators and then the numbers, with zeros for the numbers among themselves."""
    n_rows, mean = indicators.shape[0], indicators.mean(axis=0)
    among = (indicators.T @ indicators).toarray() / n_rows - np.outer(mean, mean)
    across = indicators.T @ (numbers - numbers.mean(axis=0)) / n_rows
    # Rotating the numbers changes nothing here, and leaves no more of them than there are levels.
    across = np.linalg.qr(across.T).R.T
    return np.block([[among, across], [across.T, np.zeros((across.shape[1],) * 2)]])


def _shared_directions(covariance: Floats, blocks: list[slice]) -> tuple[Floats, Floats]:
    """Orthonormal combinations of indicators, by how much they vary with other columns."""
    shared, n_levels = covariance.copy(), blocks[-1].stop
    for block in blocks:
        # What is left of a column's own variance only ranks the directions that share nothing.
        shared[block, block] *= 1e-6
        # A column's indicators add up to a constant, so that direction is ranked last.
        shared[block, block] -= 1e3 / (block.stop - block.start)
    strength, vectors = np.linalg.eigh(shared)
    n_leading = min(max(n_levels - len(blocks), 1), _MAX_DIMENSIONS)
    leading = vectors[:n_levels, ::-1][:, :n_leading]
    return strength[::-1][:n_leading], np.linalg.qr(leading)[0]


def _is_unrelated(covariance: Floats, block: slice, total: float, n_rows: int) -> bool:
    """Whether a column varies with the others only by chance. `total` is all the variance."""
    own = np.trace(covariance[block, block])
    by_chance = own * (total - own) / n_rows
    squares = np.sum(np.delete(covariance[block], block, axis=1) ** 2)
    return bool(squares < 3 * by_chance + _MIN_COVARIANCE**2)
