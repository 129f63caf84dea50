"""Turns arrays, lists, frames and sparse matrices into a checked table of floats."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.frames import is_frame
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
    cells = _as_array(X)
    check_shape(cells.shape, X)
    names = list(X.columns) if is_frame(X) else None
    if np.ma.is_masked(cells):
        place = Table(cells, names, first_row).cell(*np.argwhere(cells.mask)[0])
        raise ValueError(f"X has a masked cell at {place}. Drop or fill the masked cells first.")
    if not sparse.issparse(cells):
        cells = np.asarray(cells)
    elif cells.shape[1] <= NARROW:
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


def with_known_shape(X: Any) -> Any:
    """X itself, or for a Dask array with chunks of unknown size, one that has measured them."""
    return X.copy().compute_chunk_sizes() if is_dask(X) and np.isnan(X.size) else X


def _as_array(X: Any) -> Rows:
    """X as a dense, masked or sparse array."""
    if is_dask(X):
        if isinstance(X._meta, np.ndarray):
            remedy = "Only Euclidean or cosine k-NN graphs of over 8 columns read it in blocks."
            check_memory(with_known_shape(X).size * 16, "Loading this Dask array", remedy)
        X = X.compute()
    if sparse.issparse(X) or isinstance(X, np.ndarray):
        return X
    if is_frame(X):
        _refuse_dates(X)
    check_type(X)
    try:
        has_masks = _is_list(X) and any(map(np.ma.isMaskedArray, X))
        return np.ma.array(X) if has_masks else np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X must all have the same length.") from error


def check_type(X: Any) -> None:
    """Refuse an object that is no table. NumPy would walk through it, which can take minutes."""
    for part in (X, *islice(X, 1)) if _is_list(X) else (X,):
        is_cell = part is not X and (part is None or np.isscalar(part))
        if not (is_cell or _is_list(part) or _offers_array(part) or sparse.issparse(X)):
            raise _unknown_type(part)


def _is_list(X: object) -> bool:
    return isinstance(X, Sequence) and not isinstance(X, str | bytes | memoryview)


def _offers_array(X: object) -> bool:
    protocols = "__array__", "__array_interface__", "__array_struct__"
    return isinstance(X, memoryview) or any(hasattr(type(X), name) for name in protocols)


def type_name(value: object) -> str:
    """The name of a value's type with its library, such as "igraph.Graph"."""
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


def _unknown_type(X: object) -> TypeError:
    return TypeError(
        "X must be a table of points, one a row: an array, a data frame, a sparse matrix or a "
        f"list of rows; got {type_name(X)}."
    )


def _refuse_dates(frame: Any) -> None:
    for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if dtype.is_temporal() if hasattr(dtype, "is_temporal") else dtype.kind in "mM":
            raise TypeError(
                f"Column {name!r} of X holds dates or times, and not real numbers. Leave it out, "
                "or turn it into a number, such as the days since a date."
            )


def check_shape(shape: tuple[int, ...], X: Any) -> None:
    """Refuse anything but a table with rows and columns."""
    if not shape:
        raise _unknown_type(X)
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
