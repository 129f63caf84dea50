"""Turns arrays, lists, frames and sparse matrices into a checked table of floats."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Array

Rows = Any  # a C-ordered float array, or a SciPy csr_array

# Sparse rows this narrow take no more room as dense ones, which the tree search needs.
_NARROW = 8


@dataclass(frozen=True)
class Table:
    """Finite rows, which may share memory with the user's, and the names of their columns."""

    rows: Rows
    column_names: list[Any] | None

    def column(self, index: int) -> str:
        """Name a column as the user knows it."""
        return f"column {self.column_names[index]!r}" if self.column_names else f"column {index}"


def check_table(X: Any) -> Table:
    """Return X as a `Table`, or raise an error that names the first bad cell."""
    names = list(X.columns) if hasattr(X, "columns") else None
    cells: Rows = X if sparse.issparse(X) else _as_array(X)
    _check_shape(cells.shape, X)
    if sparse.issparse(cells) and cells.shape[1] <= _NARROW:
        cells = cells.toarray()
    if cells.dtype.kind in "cmM":
        raise TypeError(f"X must hold real numbers; got {cells.dtype}.")
    convert = _sparse_floats if sparse.issparse(cells) else _dense_floats
    table = Table(convert(Table(cells, names)), names)
    if cells.dtype.kind not in "biu":
        _check_finite(table)
    return table


def _as_array(X: Any) -> Array:
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(np.float64), np.nan)
    try:
        return np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X must all have the same length.") from error


def _check_shape(shape: tuple[int, ...], X: Any) -> None:
    if not shape:
        raise TypeError(f"X must be a table of points, one a row; got {type(X).__name__}.")
    if shape[0] == 0:
        raise ValueError("X has no rows.")
    if len(shape) != 2:
        remedy = "X.reshape(-1, 1)" if len(shape) == 1 else "X.reshape(len(X), -1)"
        raise ValueError(f"X must have one point a row, but its shape is {shape}. Try {remedy}.")
    if shape[1] == 0:
        raise ValueError("X has no columns.")


def _sparse_floats(table: Table) -> Rows:
    rows = sparse.csr_array(table.rows.astype(np.float64), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _dense_floats(table: Table) -> Rows:
    cells = table.rows
    if cells.dtype.kind not in "biuf":
        cells = np.column_stack([_numeric_column(table, index) for index in range(cells.shape[1])])
    # Wide tables are the large ones, so they stay in single precision when that loses nothing.
    compact = cells.shape[1] > _NARROW and np.can_cast(cells.dtype, np.float32)
    return read_only(np.ascontiguousarray(cells, dtype=np.float32 if compact else np.float64))


def read_only(array: Array) -> Array:
    """A view that cannot change the array, and that kernels compile for only once."""
    view = array.view()
    view.flags.writeable = False
    return view


def _numeric_column(table: Table, index: int) -> Array:
    values = np.empty(len(table.rows))
    for row, cell in enumerate(table.rows[:, index].tolist()):
        try:
            values[row] = np.nan if cell is None else float(cell)
        except (TypeError, ValueError):
            raise ValueError(
                f"X holds {cell!r} at row {row}, {table.column(index)}, which is not a number. "
                "Fill it, or drop or encode the column."
            ) from None
    return values


def _check_finite(table: Table) -> None:
    rows = table.rows
    values = rows.data if sparse.issparse(rows) else rows.ravel()
    if values.size == 0 or (np.isfinite(values.min()) and np.isfinite(values.max())):
        return
    bad = np.flatnonzero(~np.isfinite(values))
    if sparse.issparse(rows):
        row, column = (axis[bad[0]] for axis in rows.tocoo().coords)
    else:
        row, column = divmod(bad[0], rows.shape[1])
    raise ValueError(
        f"X holds {'NaN' if np.isnan(values[bad[0]]) else 'infinity'} at row {row}, "
        f"{table.column(column)} ({len(bad):,} cells are not finite). Drop or fill them first."
    )
