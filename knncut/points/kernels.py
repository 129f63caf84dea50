"""Compiled loops over rows."""

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.simd import bits_of

# The constants of the SplitMix64 generator.
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
# Far more than the few bits by which multiples of a row can differ after a division.
_DROPPED_BITS = 16


@inlined
def _hash_cell(value: float, column: int) -> np.uint64:
    """64 scrambled bits, or 0 for a zero, so that sparse and dense rows hash alike."""
    bits = np.float64(value).view(np.uint64) + np.uint64(column) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return bits ^ (bits >> np.uint64(31)) if value != 0 else np.uint64(0)


@kernel
def mark_dense_rows(rows: Array, direction: Floats, projection: Floats, digest: Integers) -> None:
    """Project and hash each row. Unlike BLAS, it rounds equal rows alike wherever they stand."""
    for row in range(rows.shape[0]):
        total, bits = 0.0, np.uint64(0)
        for column in range(rows.shape[1]):
            total += rows[row, column] * direction[column]
        for column in range(rows.shape[1]):
            bits += _hash_cell(rows[row, column], column)
        projection[row], digest[row] = total, bits


@kernel
def mark_sparse_rows(
    indptr: Integers,
    columns: Integers,
    values: Floats,
    direction: Floats,
    projection: Floats,
    digest: Integers,
) -> None:
    """The same for CSR rows with sorted columns."""
    for row in range(len(projection)):
        total, bits = 0.0, np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += values[entry] * direction[columns[entry]]
            bits += _hash_cell(values[entry], columns[entry])
        projection[row], digest[row] = total, bits


@kernel
def scale_to_unit(values: Floats, starts: Integers) -> int:
    """Give length 1 to each values[starts[i] : starts[i + 1]]. Return how many rows were done.

    It stops at a row of zeros.
    """
    for row in range(len(starts) - 1):
        cells, peak_bits, square = values[starts[row] : starts[row + 1]], 0, 0.0
        for column in range(len(cells)):
            # A maximum of integers vectorises, and one of floats does not.
            peak_bits = max(peak_bits, bits_of(abs(cells[column])))
        if peak_bits == 0:
            return row
        peak = np.int64(peak_bits).view(np.float64)
        for column in range(len(cells)):
            # Rounding off the last bits makes a row and its multiples equal, and not nearly so.
            bits = bits_of(cells[column] / peak) + (1 << (_DROPPED_BITS - 1))
            cells[column] = np.int64(bits & (-1 << _DROPPED_BITS)).view(np.float64)
        for column in range(len(cells)):
            square += cells[column] * cells[column]
        factor = 1 / np.sqrt(square)
        for column in range(len(cells)):
            cells[column] *= factor
    return len(starts) - 1
