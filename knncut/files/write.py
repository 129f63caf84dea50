"""Writes a table in the format that its file name asks for."""

import codecs
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from knncut.files.numbers import MISSING
from knncut.files.sheet import Sheet, as_text
from knncut.files.workbook import MAX_COLUMNS, MAX_ROWS, PROFILE_SHEET, write_workbook
from knncut.runtime.atomic import replacing
from knncut.runtime.checks import warn

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

_FORMULA = r"^(?:\s*[-=+@].|[\t\r])"
# A number would lose a cell's unit, its leading zeros, or its digits past the fifteenth.
_MORE_THAN_A_NUMBER = r"[^-+−0-9.,'’()\seE]|^\s*0[0-9]|^[-+\s]*[0-9]{16}"


def check_fits(sheet: Sheet, path: Path) -> None:
    """Refuse, before any work, a table that the format cannot hold."""
    n_rows, n_columns = sheet.cells.shape
    if path.suffix.lower() == ".xlsx" and (n_rows > MAX_ROWS or n_columns >= MAX_COLUMNS):
        size = f"{n_rows:,} rows of {n_columns:,} columns"
        raise ValueError(f"{size} do not fit in a spreadsheet. Write a .csv or .parquet file.")


def write_table(
    sheet: Sheet, path: Path, profile: pl.DataFrame | None = None, bare_text: bool = False
) -> None:
    """Write the whole file, or none of it. A workbook gets `profile` as a second sheet."""
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".xlsx":
            columns = [_typed(cells, sheet).to_list() for cells in sheet.cells]
            # A spreadsheet can keep the spelling of a missing cell among numbers.
            for values, cells in zip(columns, sheet.cells, strict=True):
                values[:] = [cells[at] if v is None else v for at, v in enumerate(values)]
            pages: dict[str, Any] = {"Sheet1": [sheet.titles, *zip(*columns, strict=True)]}
            if profile is not None:
                pages[PROFILE_SHEET] = [profile.columns, *profile.rows()]
            write_workbook(draft, pages)
        elif suffix == ".parquet":
            pl.DataFrame([_one_type(_typed(cells, sheet)) for cells in sheet.cells]).write_parquet(
                draft
            )
        else:
            # A file with semicolons goes back to a spreadsheet that expects them.
            delimiter = {".csv": ";" if sheet.delimiter == ";" else ","}.get(suffix, "\t")
            _write_text(sheet, draft, delimiter, bare_text)


def _write_text(sheet: Sheet, path: Path, delimiter: str, bare_text: bool) -> None:
    """Cells that came from delimited text stay as they are, and no others become formulas."""
    header = pl.DataFrame([[title or None for title in sheet.titles]], orient="row")
    n_bare = sheet.cells.width - sheet.n_added if sheet.delimiter else 0
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8 * sheet.has_byte_order_mark)
        for rows in header, sheet.cells:
            escaped = [] if bare_text else map(_escape_formulas, rows.get_columns()[n_bare:])
            text = pl.DataFrame([as_text(cells) for cells in rows]).with_columns(*escaped)
            text.write_csv(file, include_header=False, separator=delimiter)


def _escape_formulas(cells: pl.Series) -> pl.Series:
    text = as_text(cells)
    is_formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    if not is_formula.any():
        return text
    warn(
        "Text that a spreadsheet would run as a formula got an apostrophe before it. Write .xlsx "
        "or .parquet, or pass --bare-text, to keep it as it is."
    )
    return ("'" + text).zip_with(is_formula.fill_null(False), text).alias(cells.name)


def _typed(cells: pl.Series, sheet: Sheet) -> pl.Series:
    """A text file's column as numbers, if it was measured or each cell would come back the same."""
    if sheet.delimiter is None or cells.dtype != pl.String:
        return cells
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    is_number = (as_text(numbers) == cells) & numbers.is_finite()
    if cells.name in sheet.numbers:
        measured = pl.Series(cells.name, sheet.numbers[cells.name], nan_to_null=True)
        numbers, is_number = measured.fill_null(numbers), is_number | measured.is_not_null()
    elif cells.filter(cells.str.contains(r"\.")).str.contains(r"^-?\d{1,3}\.\d{3}$").mean() == 1:
        # These points may be thousands separators.
        return cells
    is_number &= ~cells.str.contains(_MORE_THAN_A_NUMBER)
    is_missing = cells.str.strip_chars().str.to_lowercase().is_in(MISSING)
    if not is_number.any() or not (is_number.fill_null(False) | is_missing).all():
        return cells
    is_whole = (numbers % 1 == 0) & (numbers.abs() < 1e15) & ~cells.str.contains("[.,]00?$")
    return numbers.cast(pl.Int64) if is_whole.all() else numbers


def _one_type(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.Object:
        return cells
    kinds = set(map(type, cells)) - {type(None)}
    is_typed = len(kinds) == 1 and kinds <= {bool, float, date, datetime, time, timedelta}
    return pl.Series(cells.name, cells.to_list()) if is_typed else as_text(cells)
