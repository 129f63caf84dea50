"""Writes a table in the format that its file name asks for."""

from datetime import date, datetime, time, timedelta
from pathlib import Path

import polars as pl

from knncut.files.numbers import BLANKS
from knncut.files.sheet import Sheet, as_text
from knncut.files.workbook import MAX_COLUMNS, MAX_ROWS, write_workbook
from knncut.runtime.atomic import replacing

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

# Codes such as 007, and digits that a double would lose, are not numbers.
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?)?$"


def check_fits(sheet: Sheet, path: Path) -> None:
    """Refuse, before any work, a table that the format cannot hold."""
    n_rows, n_columns = sheet.cells.shape
    if path.suffix.lower() == ".xlsx" and (n_rows > MAX_ROWS or n_columns >= MAX_COLUMNS):
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns do not fit in a spreadsheet. Write a .csv "
            "or .parquet file."
        )


def write_table(sheet: Sheet, path: Path) -> None:
    """Write the whole file, or none of it."""
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".xlsx":
            write_workbook(draft, sheet.titles, [cells.to_list() for cells in _typed(sheet)])
        elif suffix == ".parquet":
            pl.DataFrame([_one_type(cells) for cells in _typed(sheet)]).write_parquet(draft)
        else:
            # A file with semicolons goes back to a spreadsheet that expects them.
            delimiter = {".csv": ";" if sheet.delimiter == ";" else ","}.get(suffix, "\t")
            _write_text(sheet, draft, delimiter)


def _write_text(sheet: Sheet, path: Path, delimiter: str) -> None:
    header = pl.DataFrame([[title or None for title in sheet.titles]], orient="row")
    with path.open("wb") as file:
        for rows in header, pl.DataFrame([as_text(cells) for cells in sheet.cells]):
            rows.write_csv(file, include_header=False, separator=delimiter)


def _typed(sheet: Sheet) -> list[pl.Series]:
    """The columns, those of a text file as numbers where they hold nothing else."""
    columns = sheet.cells.get_columns()
    return columns if sheet.delimiter is None else [_as_numbers(cells) for cells in columns]


def _as_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    is_plain = cells.str.contains(_PLAIN_NUMBER)
    if not is_plain.any() or not (is_plain | cells.str.to_lowercase().is_in(BLANKS)).all():
        return cells
    has_fraction = (is_plain & cells.str.contains(".", literal=True)).any()
    return cells.cast(pl.Float64 if has_fraction else pl.Int64, strict=False)


def _one_type(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.Object:
        return cells
    kinds = set(map(type, cells)) - {type(None)}
    is_typed = len(kinds) == 1 and kinds <= {bool, float, date, datetime, time, timedelta}
    return pl.Series(cells.name, cells.to_list()) if is_typed else as_text(cells)
