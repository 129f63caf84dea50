"""Reads numbers as people and spreadsheets spell them."""

import re

import numpy as np
import polars as pl

from knncut.files.sheet import Sheet, stacked
from knncut.files.source import ReadOptions
from knncut.runtime.arrays import Flags, Floats

# BLANKS are missing in any column; the rest of MISSING could be the name of a class.
BLANKS: tuple[str, ...] = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "?")
MISSING = (*BLANKS, "none", "nil", "missing", "unknown", ".", "-", "--", "–", "—")
MISSING += ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")

_DIGITS = {
    ".": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:[,'’\s][0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+",
    ",": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[.'’\s][0-9]{3})+)(?:,[0-9]+)?|,[0-9]+",
}
_BEFORE = (
    r"(?P<open>\()?(?P<sign>[-+−–]?)\s?(?P<currency>[$€£¥₹]|USD|EUR|GBP|CHF)?\s?(?P<late>[-−]?)"
)
_AFTER = (
    r"(?P<exponent>[eE][-+]?[0-9]+)?"
    r"(?P<unit>\s?[%‰$€£¥₹]|\s?°[CF]?|\s[A-Za-zµ][A-Za-z/²³]{0,3}|[kcmµ]?[mg])?\)?(?P<after>-?)"
)
# A number under each decimal mark.
_NUMBER = {mark: f"^{_BEFORE}(?P<digits>{digits}){_AFTER}$" for mark, digits in _DIGITS.items()}
_SAMPLED_CELLS = 1000


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(re.match(pattern, cell.strip()) for pattern in _NUMBER.values())


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says so."""
    return cell.strip().lower() in MISSING


def are_numbers(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """`is_number` for cells without padding, and null for those that are missing."""
    is_plain = cells.cast(pl.Float64, strict=False).is_not_null()
    fits = is_plain | cells.str.contains(_NUMBER["."]) | cells.str.contains(_NUMBER[","])
    return fits.set(
        cells.str.to_lowercase().is_in(_missing_spellings(missing)).fill_null(True), None
    )


def _missing_spellings(missing: tuple[str, ...]) -> list[str]:
    return [*MISSING, *(word.strip().lower() for word in missing)]


def read_numbers(sheet: Sheet, names: list[str], options: ReadOptions) -> tuple[Floats, Flags]:
    """These columns, one a row, with NaN for a missing cell or an unreadable one, which is marked.

    All columns are read in one series, as a call for each would take seconds on a wide table.
    """
    columns = [sheet.cells[name] for name in names]
    values = np.full((len(names), len(sheet.cells)), np.nan)
    unreadable = np.zeros(values.shape, dtype=bool)
    written: dict[int, pl.Series] = {}
    for place, column in enumerate(columns):
        if column.dtype.is_numeric():
            values[place] = column.cast(pl.Float64).to_numpy()
        elif column.dtype == pl.Object:
            # A number that a workbook stores as one has no decimal mark to misread.
            values[place] = [cell if type(cell) in (int, float) else np.nan for cell in column]
            written[place] = sheet.text(column.name).set(pl.Series(~np.isnan(values[place])), None)
        else:
            written[place] = column
    if written:
        places, cells = list(written), stacked(written.values())
        has_comma = _find_decimal_commas(sheet, [names[at] for at in places], cells, options)
        parsed, unreadable[places] = _parse(cells, has_comma, _missing_spellings(options.missing))
        for place, column_values in zip(places, parsed, strict=True):
            np.fmax(values[place], column_values, out=values[place])
    codes = pl.Series(options.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    values[np.isin(values, codes)] = np.nan
    return values, unreadable


def _find_decimal_commas(
    sheet: Sheet, names: list[str], cells: pl.Series, options: ReadOptions
) -> Flags:
    """Marks the columns with decimal commas. An ambiguous column follows the other columns."""
    if options.decimal:
        return np.full(len(names), options.decimal == ",")
    if sheet.delimiter != ";" and not cells.str.contains(r",|\.[0-9]{3}\.").any():
        return np.zeros(len(names), dtype=bool)
    has_mark = cells.str.contains("[.,][0-9]").fill_null(False).to_numpy().reshape(len(names), -1)
    sampled = np.flatnonzero(has_mark & (has_mark.cumsum(1, dtype=np.int32) <= _SAMPLED_CELLS))
    (column, row), text = np.divmod(sampled, len(sheet.cells)), cells[sampled].str.strip_chars()
    fits_point, fits_comma = (text.str.contains(_NUMBER[mark]).to_numpy() for mark in ".,")
    lead = np.bincount(column, fits_point * 1 - fits_comma, len(names))
    has_point, has_comma = lead > 0, lead < 0
    # Files with semicolons come from locales in which 1.234 means 1234.
    is_usual = text.str.contains(".", literal=True).to_numpy() & (sheet.delimiter != ";")
    doubtful = np.flatnonzero(fits_point & fits_comma & ~is_usual & (lead == 0)[column])
    if len(doubtful) and has_point.any() == has_comma.any():
        first = doubtful[0]
        raise ValueError(
            f"{sheet.cell(row[first], names[column[first]])} may have a decimal mark or a "
            "thousands separator. Say which mark is the decimal one, with --decimal point or "
            "--decimal comma."
        )
    return has_comma | (has_comma.any() and not has_point.any())


def _parse(cells: pl.Series, has_comma: Flags, missing: list[str]) -> tuple[Floats, Flags]:
    n_rows, plain = len(cells) // len(has_comma), cells
    if has_comma.any():
        swapped = cells.str.replace_many([",", "."], [".", ","])
        plain = swapped.zip_with(pl.Series(has_comma.repeat(n_rows)), cells)
    values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    gaps = np.flatnonzero(np.isnan(values))
    values[gaps] = plain[gaps].str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    is_blank = cells[gaps].str.strip_chars().str.to_lowercase().is_in(missing).fill_null(True)
    unreadable: Flags = np.zeros(len(values), dtype=bool)
    unreadable[gaps] = np.isnan(values[gaps]) & ~is_blank.to_numpy()
    values, unreadable = values.reshape(-1, n_rows), unreadable.reshape(-1, n_rows)
    for column in np.flatnonzero(unreadable.any(axis=1)):
        rows, units = np.flatnonzero(unreadable[column]), np.full(n_rows, "", dtype=object)
        text, mark = cells[column * n_rows + rows].str.strip_chars(), ".,"[int(has_comma[column])]
        values[column, rows], units[rows] = _parse_formatted(text, mark)
        # A unit can be dropped only if every number has it.
        is_read = ~np.isnan(values[column])
        usual = pl.Series(units[is_read].tolist()).mode().min()
        unreadable[column] = np.where(is_read, units != usual, unreadable[column])
    values[unreadable] = np.nan
    return values, unreadable


def _parse_formatted(text: pl.Series, mark: str) -> tuple[Floats, list[str]]:
    """The values and units of cells like "$1,200.50", "(3.5)" and "12 kg"."""
    bare = pl.col("digits").str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".")
    size = (bare + pl.col("exponent")).cast(pl.Float64, strict=False)
    is_negative = pl.concat_str("open", "sign", "late", "after").str.contains("[-−–(]")
    parts = text.str.extract_groups(_NUMBER[mark]).struct.unnest().fill_null("")
    read = parts.select(
        value=pl.when(is_negative).then(-size).otherwise(size),
        unit=pl.concat_str("currency", "unit").str.strip_chars(),
    )
    return read["value"].to_numpy(), read["unit"].to_list()
