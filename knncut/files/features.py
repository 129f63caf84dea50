"""Reads a table's measurements, and sets aside the rows that are no observations."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knncut.files.numbers import read_numbers
from knncut.files.options import ReadOptions
from knncut.files.roles import find_non_measurements, find_non_numbers, holds_vectors
from knncut.files.sheet import Sheet, listing
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn

_SUMMARY_NAME = r"(?i)^(grand |sub)?(totals?|sum|mean|average):?$"
_MISSING_CODES = (-99, -999, -9999, -99999, 999, 9999, 99999)
_FOOTER_ROWS = 3


@dataclass(frozen=True)
class Features:
    """The measurements, with NaN for a missing cell, and why each other column is not one."""

    values: Floats
    used: list[str]
    left_out: dict[str, str]


def choose_features(
    sheet: Sheet, options: ReadOptions, chosen: list[str], excluded: dict[str, str]
) -> Features:
    """Read the `chosen` columns, or else all that measure something, except those `excluded`."""
    others = dict.fromkeys(set(sheet.cells.columns) - set(chosen), "not chosen")
    left_out = (others if chosen else find_non_numbers(sheet)) | excluded
    index_name = None if sheet.titles[0].strip() else sheet.cells.columns[0]
    sheet = _with_vectors_spread(sheet, left_out)
    names = [name for name in sheet.cells.columns if name not in left_out]
    columns, unreadable = read_numbers(sheet, names, options)
    _blank_summary_rows(sheet, columns)
    if not chosen:
        left_out |= find_non_measurements(dict(zip(names, columns, strict=True)), index_name)
    left_out = {name: left_out[name] for name in sheet.cells.columns if name in left_out}
    is_used = [name not in left_out for name in names]
    if not any(is_used):
        reasons = listing([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(
            f"No column holds measurements: {reasons}. Name the ones to use with --columns, or say "
            "how the file is laid out with --delimiter, --header or --format."
        )
    used, columns = [name for name in names if name not in left_out], columns[is_used]
    _refuse_bad_cells(sheet, used, columns, unreadable[is_used])
    if not chosen:
        _refuse_missing_codes(sheet, used, columns)
    return Features(columns.T, used, left_out)


def _with_vectors_spread(sheet: Sheet, left_out: dict[str, str]) -> Sheet:
    if not any(dtype.is_nested() for dtype in sheet.cells.dtypes):
        return sheet
    columns: list[pl.Series] = []
    for column in sheet.cells:
        if column.name in left_out or not holds_vectors(column):
            columns.append(column)
        else:
            entries = column.cast(pl.List(pl.Float64)).list
            length = len(column.drop_nulls()[0])
            columns += [entries.get(at).alias(f"{column.name}[{at}]") for at in range(length)]
    return replace(sheet, cells=pl.DataFrame(columns))


def _blank_summary_rows(sheet: Sheet, columns: Floats) -> None:
    """Blank the totals and averages at the foot of a table."""
    rows = np.flatnonzero(~np.isnan(columns).all(axis=0))
    for row in rows[: -_FOOTER_ROWS - 1 : -1].tolist() if len(rows) > 2 * _FOOTER_ROWS else []:
        if not (_is_named_summary(sheet, row) or _is_sum(columns[:, row], columns[:, :row])):
            return
        warn(f"{sheet.place(row).capitalize()} sums up the rows above it, so it was set aside.")
        columns[:, row] = np.nan


def _is_named_summary(sheet: Sheet, row: int) -> bool:
    cells = sheet.cells.row(row, named=True).items()
    return any(
        (sheet.text(name) == cell.strip()).sum() == 1
        for name, cell in cells
        if isinstance(cell, str) and re.match(_SUMMARY_NAME, cell.strip())
    )


def _is_sum(stated: Floats, above: Floats) -> bool:
    peak = np.fmax(np.fmax.reduce(above, axis=1), -np.fmin.reduce(above, axis=1))
    is_large = abs(stated) / 2 > peak
    with np.errstate(all="ignore"):
        n_sums = np.isclose(stated[is_large], np.nansum(above[is_large], axis=1), rtol=1e-3).sum()
    return bool(2 * n_sums > np.isfinite(stated).sum())


def _refuse_bad_cells(sheet: Sheet, names: list[str], columns: Floats, unreadable: Flags) -> None:
    is_gap = np.isnan(columns)
    is_empty = np.asarray(is_gap.all(axis=1))
    # A row without one number is a note, a line of units or a repeated header.
    for column, row in np.argwhere(unreadable & (~is_gap.all(axis=0) | is_empty[:, None]))[:1]:
        raise ValueError(
            f"{sheet.cell(row, names[column])} is not a number like the others there. Correct it, "
            "name it with --missing if it marks a missing value, or --ignore the column."
        )
    if is_empty.any():
        raise ValueError(
            f"Column {names[is_empty.argmax()]!r} is empty. Leave it out of --columns."
        )
    for column, row in np.argwhere(np.isinf(columns))[:1]:
        raise ValueError(
            f"{sheet.cell(row, names[column])} is infinite. Correct it, pass "
            f"--missing={columns[column, row]} to count it as missing, or --ignore the column."
        )


def _refuse_missing_codes(sheet: Sheet, names: list[str], columns: Floats) -> None:
    """A value like -999, if it lies further from the others than they spread."""
    extremes = np.column_stack([np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])
    for column, end in np.argwhere(np.isin(extremes, _MISSING_CODES)):
        values, code = columns[column], extremes[column, end]
        others = values[(values != code) & ~np.isnan(values)]
        if abs(others - code).min() > np.ptp(others) > 0:
            raise ValueError(
                f"{sheet.cell(int((values == code).argmax()), names[column])} may be a value or a "
                f"code for a missing one. Pass --missing={code:g}, or name the column in --columns "
                "to take it as it is."
            )
