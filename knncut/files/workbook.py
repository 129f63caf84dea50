"""Reads and writes spreadsheets."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from knncut.files.layout import HEAD_LINES, Record, find_start
from knncut.files.sheet import Sheet, listing, spelled, stored_column
from knncut.files.source import ReadOptions, open_file, parsing
from knncut.runtime.checks import warn

MAX_ROWS, MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767
PROFILE_SHEET = "Cluster profiles"

_EXACT_BELOW = {int: 10**15, float: float("inf")}
_TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """The table on one sheet, with each cell's own type."""
    rows = _choose_sheet(path, options.sheet)
    columns = [cells for cells in zip(*rows, strict=True) if set(cells) - {None, ""}]
    top = zip(*(cells[: HEAD_LINES + (options.header or 0)] for cells in columns), strict=True)
    records = [Record(line, [spelled(c) or "" for c in row]) for line, row in enumerate(top, 1)]
    first, is_header = find_start(records, options.header)
    first_line = first.line + is_header
    body = [stored_column(cells[first_line - 1 :]) for cells in columns]
    return Sheet.of(body, first.cells if is_header else None, first_line=first_line)


def _choose_sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook, CellError

    with open_file(path) as file, parsing("xlsx"):
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in names
            if name == wanted or (wanted is None and name != PROFILE_SHEET)
        }
    if not sheets:
        raise ValueError(f"There is no sheet {wanted!r}. The sheets are {listing(names)}.")
    name, *others = [name for name, sheet in sheets.items() if sheet.height > 2] or list(sheets)[:1]
    if others:
        raise ValueError(f"Sheets {listing([name, *others])} all hold data. Choose with --sheet.")
    if wanted is None and name != names[0]:
        warn(f"The table was read from sheet {name!r}; the others hold none.")
    rows = sheets[name].to_python(skip_empty_area=False, empty_as_none=True, preserve_errors=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def write_workbook(path: Path, pages: dict[str, Iterable[Sequence[Any]]]) -> None:
    """Write each value with its own type, so that no text becomes a formula, link or number."""
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True}) as workbook:
        styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _TIME_FORMATS.items()}
        for name, rows in pages.items():
            page = workbook.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    _write_cell(page, row, column, cell, styles)


def _write_cell(page: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    if type(cell) in (int, float) and abs(cell) < _EXACT_BELOW[type(cell)]:
        page.write_number(row, column, cell)
    elif type(cell) in styles and _fits_calendar(cell):
        page.write_datetime(row, column, cell, styles[type(cell)])
    elif type(cell) is bool:
        page.write_boolean(row, column, cell)
    elif len(text := "" if cell is None else str(cell)) > _MAX_CHARACTERS:
        raise ValueError(f"row {row + 1}: a cell is too long for .xlsx. Write .csv or .parquet.")
    elif text.startswith("<r>"):
        # In one piece, XlsxWriter would copy such text into the file as XML.
        page.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        page.write_string(row, column, text)


def _fits_calendar(cell: Any) -> bool:
    """Spreadsheets have no time zones or negative times, and disagree on days before March 1900."""
    if isinstance(cell, timedelta):
        return cell.days >= 0
    is_early = isinstance(cell, date) and (cell.year, cell.month) < (1900, 3)
    return not is_early and getattr(cell, "tzinfo", None) is None
