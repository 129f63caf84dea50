"""Turns arrays, lists, frames and sparse matrices into a checked table of floats."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Array
from knncut.runtime.checks import check_memory

Rows = Any  # a C-ordered float array, or a SciPy csr_array

# Up to this many columns, points always go to a tree, and take less room than their graph.
NARROW = 8
MAX_ROWS = 2**30
# Some steps keep a number for each column, even of a sparse matrix.
MAX_COLUMNS = 2**25


@dataclass(frozen=True)
class Table:
    """Finite rows, which may share memory with the user's, and the names of their columns."""

    rows: Rows
    column_names: list[Any] | None
    first_row: int = 0

    def column(self, index: int) -> str:
        """Name a column as the user knows it."""
        return f"column {self.column_names[index]!r}" if self.column_names else f"column {index}"

    def cell(self, row: int, column: int) -> str:
        """Name a cell as the user knows it."""
        return f"row {self.first_row + row}, {self.column(column)}"


def check_table(X: Any, first_row: int = 0, *, copy: bool = False) -> Table:
    """Return X as a `Table`, or raise an error that names the first bad cell.

    When X is a block of a larger table, `first_row` is the number of its first row there. With
    `copy`, the table shares no memory with X.
    """
    names = list(X.columns) if hasattr(X, "columns") else None
    cells: Rows = X if sparse.issparse(X) else _as_array(X)
    check_shape(cells.shape, X)
    if sparse.issparse(cells) and cells.shape[1] <= NARROW:
        cells = cells.toarray()
    if cells.dtype.kind in "cmM":
        raise TypeError(f"X must hold real numbers; got {cells.dtype}.")
    convert = _sparse_floats if sparse.issparse(cells) else dense_floats
    rows = convert(Table(cells, names, first_row))
    if copy and not sparse.issparse(rows) and np.may_share_memory(rows, cells):
        rows = read_only(rows.copy())
    table = Table(rows, names, first_row)
    if cells.dtype.kind not in "biu":
        _check_finite(table)
    return table


def is_dask(X: object) -> bool:
    """Whether this is a Dask array, without the cost of importing Dask."""
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def _as_array(X: Any) -> Array:
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(np.float64), np.nan)
    if is_dask(X):
        remedy = "Only Euclidean or cosine k-NN graphs of over 8 columns read it in blocks."
        check_memory(np.nan_to_num(X.size) * 16, "Loading this Dask array", remedy)
    try:
        return np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X must all have the same length.") from error


def check_shape(shape: tuple[int, ...], X: Any) -> None:
    """Refuse anything but a table with rows and columns."""
    if not shape:
        raise TypeError(f"X must be a table of points, one a row; got {type(X).__name__}.")
    if shape[0] == 0:
        raise ValueError("X has no rows.")
    if len(shape) != 2:
        remedy = "X.reshape(-1, 1)" if len(shape) == 1 else "X.reshape(len(X), -1)"
        raise ValueError(f"X must have one point a row, but its shape is {shape}. Try {remedy}.")
    if shape[0] > MAX_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")
    if shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Drop the empty ones, "
            "or hash the features into fewer."
        )
    if shape[1] == 0:
        raise ValueError("X has no columns.")


def _sparse_floats(table: Table) -> Rows:
    rows = sparse.csr_array(table.rows.astype(np.float64), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def dense_floats(table: Table) -> Rows:
    """The cells as C-ordered floats, without a copy if they already are."""
    cells = table.rows
    if cells.dtype.kind not in "biuf":
        cells = np.column_stack([_numeric_column(table, index) for index in range(cells.shape[1])])
    # Wide tables are the large ones, so they stay in single precision when that loses nothing.
    compact = cells.shape[1] > NARROW and np.can_cast(cells.dtype, np.float32)
    precision = np.dtype(np.float32 if compact else np.float64)
    if cells.dtype != precision or not cells.flags.c_contiguous:
        check_memory(cells.size * precision.itemsize, "A copy of X as floats", "Use fewer rows.")
    return read_only(np.ascontiguousarray(cells, dtype=precision))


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
                f"X holds {cell!r} at {table.cell(row, index)}, which is not a number. "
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
        f"X holds {'NaN' if np.isnan(values[bad[0]]) else 'infinity'} at {table.cell(row, column)} "
        f"(such cells: at least {len(bad):,}). Drop or fill them first."
    )
