"""Reads a table's measurements, and sets aside the rows that are no observations."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knncut.files.numbers import read_numbers
from knncut.files.roles import find_non_measurements, holds_vectors
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn

_SUMMARY_NAME = r"(?i)^(grand |sub)?(totals?|sum|mean|average):?$"
_MISSING_CODES = (-99, -999, -9999, -99999, 999, 9999, 99999)
_FOOTER_ROWS = 3


@dataclass(frozen=True)
class Measurements:
    """Each measured column, with NaN for a missing cell, and why each other one is left out.

    `is_note` marks the rows that are no observations. `sheet` has its `numbers` filled in.
    """

    columns: dict[str, Floats]
    left_out: dict[str, str]
    is_note: Flags
    sheet: Sheet


def read_measurements(
    sheet: Sheet, options: ReadOptions, left_out: dict[str, str], are_chosen: bool
) -> Measurements:
    """Read the columns that are not `left_out`. Unless chosen, ids and the like go out too."""
    flat = with_vectors_spread(sheet, left_out)
    names = [name for name in flat.cells.columns if name not in left_out]
    columns, unreadable = read_numbers(flat, names, options)
    stated = dict(zip(names, columns.copy() if sheet.delimiter else columns, strict=True))
    is_note = _blank_summary_rows(flat, columns)
    if not are_chosen:
        left_out = left_out | find_non_measurements(dict(zip(names, columns, strict=True)), flat)
    left_out = {name: left_out[name] for name in flat.cells.columns if name in left_out}
    is_used = np.array([name not in left_out for name in names], dtype=bool)
    used, columns = [name for name in names if name not in left_out], columns[is_used]
    is_note |= _refuse_bad_cells(flat, used, columns, unreadable[is_used])
    if not are_chosen:
        _refuse_missing_codes(flat, used, columns)
    sheet = replace(sheet, numbers={name: stated[name] for name in used})
    return Measurements(dict(zip(used, columns, strict=True)), left_out, is_note, sheet)


def with_vectors_spread(sheet: Sheet, left_out: dict[str, str]) -> Sheet:
    """The sheet with a column for each entry of a column of vectors."""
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


def _blank_summary_rows(sheet: Sheet, columns: Floats) -> Flags:
    """Blank the totals and averages at the foot of a table, and mark their rows."""
    is_summary = np.zeros(len(sheet.cells), dtype=bool)
    rows = np.flatnonzero(~np.isnan(columns).all(axis=0))
    for row in rows[: -_FOOTER_ROWS - 1 : -1].tolist() if len(rows) > 2 * _FOOTER_ROWS else []:
        if not (_is_named_summary(sheet, row) or _is_sum(columns[:, row], columns[:, :row])):
            break
        warn(f"{sheet.place(row).capitalize()} sums up the rows above it, so it was set aside.")
        columns[:, row], is_summary[row] = np.nan, True
    return is_summary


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


def _refuse_bad_cells(sheet: Sheet, names: list[str], columns: Floats, unreadable: Flags) -> Flags:
    """Refuse words among numbers, but return a mark for rows of words alone, such as units."""
    is_gap = np.isnan(columns)
    is_note = np.asarray(is_gap.all(axis=0) & unreadable.any(axis=0))
    for column, row in np.argwhere(unreadable & (~is_note | is_gap.all(axis=1, keepdims=True)))[:1]:
        raise ValueError(
            f"{sheet.cell(row, names[column])} is not a number. Correct it, "
            "name it with --missing if it marks a missing value, or --ignore the column."
        )
    for column, row in np.argwhere(np.isinf(columns))[:1]:
        raise ValueError(
            f"{sheet.cell(row, names[column])} is infinite. Correct it, pass "
            f"--missing={columns[column, row]} to count it as missing, or --ignore the column."
        )
    return is_note


def _refuse_missing_codes(sheet: Sheet, names: list[str], columns: Floats) -> None:
    """Refuse a value like -999 that lies further from the others than their whole range."""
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
