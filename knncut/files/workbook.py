"""Reads and writes spreadsheets."""

from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from knncut.files.layout import HEAD_LINES, Record, find_start
from knncut.files.options import ReadOptions
from knncut.files.sheet import Sheet, listing, stored_column
from knncut.runtime.checks import warn

MAX_ROWS, MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767

_TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """The table on one sheet, with each cell's own type."""
    rows = [[_tidy(cell) for cell in row] for row in _choose_sheet(path, options.sheet)]
    used = [at for at, cells in enumerate(zip(*rows, strict=True)) if set(cells) != {None}]
    top = enumerate(rows[: HEAD_LINES + (options.header or 0)], start=1)
    records = [Record(n, ["" if r[at] is None else str(r[at]) for at in used]) for n, r in top]
    first, is_header = find_start(records, options.header)
    body = rows[first.line - 1 + is_header :]
    columns = [stored_column([row[at] for row in body]) for at in used]
    return Sheet.of(columns, first.cells if is_header else None, first_line=first.line + is_header)


def _choose_sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if wanted is not None and wanted not in names:
            raise ValueError(f"There is no sheet {wanted!r}. The sheets are {listing(names)}.")
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    tables = [name for name, sheet in sheets.items() if sheet.height > 2] or names[:1]
    if wanted is None and len(tables) > 1:
        raise ValueError(f"The sheets {listing(tables)} all hold data. Choose one with --sheet.")
    name = wanted or tables[0]
    if wanted is None and name != names[0]:
        warn(f"The table was read from sheet {name!r}; the others hold none.")
    return sheets[name].to_python(skip_empty_area=False)


def _tidy(cell: Any) -> Any:
    """A workbook stores 3 as 3.0, and nothing as an empty string."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def write_workbook(path: Path, header: list[str], columns: list[list[Any]]) -> None:
    """Write each value with its own type, so that no text becomes a formula, link or number."""
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True, "remove_timezone": True}) as workbook:
        page = workbook.add_worksheet()
        styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _TIME_FORMATS.items()}
        for row, cells in enumerate([header, *zip(*columns, strict=True)]):
            for column, cell in enumerate(cells):
                if type(cell) in styles:
                    page.write_datetime(row, column, cell, styles[type(cell)])
                elif isinstance(cell, int | float) and _fits_a_double(cell):
                    page.write(row, column, cell)
                elif len(text := "" if cell is None else str(cell)) > _MAX_CHARACTERS:
                    raise ValueError(
                        f"row {row + 1}: a cell in column {header[column]!r} is too long for a "
                        "spreadsheet. Write a .csv or .parquet file."
                    )
                elif text:
                    page.write_string(row, column, text)


def _fits_a_double(number: float) -> bool:
    return abs(number) < (2**53 if isinstance(number, int) else float("inf"))
