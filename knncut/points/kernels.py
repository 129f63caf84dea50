"""Compiled loops over rows."""

from knncut.runtime.arrays import Array, Floats
from knncut.runtime.compiler import kernel


@kernel
def project_rows(rows: Array, direction: Floats, projection: Floats) -> None:
    """rows @ direction. Unlike BLAS, it rounds equal rows alike wherever they stand."""
    for row in range(rows.shape[0]):
        total = 0.0
        for column in range(rows.shape[1]):
            total += rows[row, column] * direction[column]
        projection[row] = total
