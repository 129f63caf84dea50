"""Compiled loops over rows."""

import numpy as np

from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import inlined, kernel

# The constants of the SplitMix64 generator.
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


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
