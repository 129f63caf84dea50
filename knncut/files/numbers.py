"""Reads numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from knncut.files.options import ReadOptions
from knncut.files.sheet import Sheet
from knncut.runtime.arrays import Flags, Floats

# The first are missing in any column; the others could be the name of a class.
BLANKS = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "?")
MISSING = (*BLANKS, "none", "nil", "missing", "unknown", ".", "-", "--", "–", "—", "#div/0!")

_NUMBER = re.compile(
    r"^(?P<open>\()?(?P<sign>[-+−–]?)\s?(?P<currency>[$€£¥₹]|USD|EUR|GBP|CHF)?\s?(?P<late>[-−]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9.])?)(?P<exponent>[eE][-+]?[0-9]+)?"
    r"(?P<unit>\s?[%‰$€£¥₹]|\s?°[CF]?|\s[A-Za-zµ][A-Za-z/²³]{0,3}|[kcmµ]?[mg])?\)?(?P<after>-?)$"
)
_DIGITS = {
    ".": re.compile(r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:[,'’\s][0-9]{3})+)(?:\.[0-9]*)?$"),
    ",": re.compile(r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[.'’\s][0-9]{3})+)(?:,[0-9]+)?$"),
}
_FIRST_ROWS = 50
_DECISIVE_LEAD = 3
_SAMPLE = 1000


@dataclass(frozen=True)
class Numbers:
    """A column's values, with NaN where a cell is missing or is `unreadable` as a number."""

    values: Floats
    unreadable: Flags


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_fitting_marks(cell.strip()))


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says so."""
    return cell.strip().lower() in MISSING


def read_numbers(sheet: Sheet, names: Iterable[str], options: ReadOptions) -> dict[str, Numbers]:
    """Read these columns as numbers. Each settles its decimal mark, or else the others do."""
    numbers, undecided, marks = {}, {}, set()
    missing = [*MISSING, *(word.strip().lower() for word in options.missing)]
    for name in names:
        if (column := sheet.cells[name]).dtype.is_numeric():
            values = column.cast(pl.Float64).to_numpy(writable=True)
            numbers[name] = Numbers(values, np.zeros(len(values), dtype=bool))
            continue
        text = sheet.text(name)
        mark, doubtful_row = (options.decimal, None) if options.decimal else _decimal_mark(text)
        if column.dtype == pl.Object and not any(isinstance(cell, str) for cell in column):
            mark, doubtful_row = ".", None
        if doubtful_row is None:
            marks |= {mark} - {None}
            numbers[name] = _parse(text, mark or ".", missing)
        else:
            undecided[name] = text, doubtful_row
    for name, (text, row) in undecided.items():
        # Semicolons part the cells in just the places that write 1.234 for a thousand and more.
        point_is_usual = "." in text[row] and sheet.delimiter != ";"
        if len(marks) != 1 and not point_is_usual:
            raise ValueError(
                f"{sheet.cell(row, name)} may have a decimal mark or a thousands separator. "
                "Say which mark is the decimal one, with --decimal point or --decimal comma."
            )
        numbers[name] = _parse(text, "," if marks == {","} else ".", missing)
    codes = pl.Series(options.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    for read in numbers.values():
        read.values[np.isin(read.values, codes)] = np.nan
    return numbers


def looks_numeric(sample: pl.Series) -> bool:
    """Whether most of these cells, the missing ones aside, are numbers."""
    others = sample.filter(sample.cast(pl.Float64, strict=False).is_null())
    words = [cell for cell in others if not is_missing(cell)]
    n_plain, n_dressed = len(sample) - len(others), sum(map(is_number, words))
    return 2 * (n_plain + n_dressed) >= n_plain + len(words)


def _decimal_mark(text: pl.Series) -> tuple[str | None, int | None]:
    """The mark that the cells prove; failing that, a row whose value depends on it."""
    lead, doubtful = 0, None
    for row in _rows_with_marks(text):
        marks = _fitting_marks(text[row])
        lead += (marks == ".") - (marks == ",")
        if abs(lead) == _DECISIVE_LEAD:
            break
        if marks == ".," and doubtful is None:
            doubtful = row
    return ("." if lead > 0 else ",", None) if lead else (None, doubtful)


def _rows_with_marks(text: pl.Series) -> Iterator[int]:
    """The first rows usually settle the matter, which saves a search of the others."""
    for start, part in (0, text[:_FIRST_ROWS]), (_FIRST_ROWS, text[_FIRST_ROWS:]):
        yield from start + part.str.contains("[.,][0-9]").arg_true().head(_SAMPLE)


def _fitting_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number."""
    parts = _NUMBER.match(cell)
    return "".join(mark for mark in ".," if parts and _DIGITS[mark].match(parts["digits"]))


def _parse(text: pl.Series, mark: str, missing: list[str]) -> Numbers:
    plain = text if mark == "." else text.str.replace_many([",", "."], [".", ","])
    values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    unreadable = np.zeros(len(values), dtype=bool)
    if not (gaps := np.isnan(values)).any():
        return Numbers(values, unreadable)
    rows = np.flatnonzero(gaps)
    rows = rows[~text[rows].fill_null("").str.to_lowercase().is_in(missing).to_numpy()]
    if len(rows):
        units = np.full(len(values), "", dtype=object)
        values[rows], units[rows] = _parse_dressed(text[rows], mark)
        unreadable[rows] = np.isnan(values[rows])
        # A unit can be dropped only if every number has it.
        if (is_read := ~np.isnan(values)).any():
            usual = pl.Series(units[is_read].tolist()).mode().min()
            unreadable |= is_read & (units != usual)
        values[unreadable] = np.nan
    return Numbers(values, unreadable)


def _parse_dressed(text: pl.Series, mark: str) -> tuple[Floats, list[str]]:
    """The values and units of cells like "$1,200.50", "(3.5)" and "12 kg"."""
    digits = pl.col("digits")
    bare = digits.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".") + pl.col("exponent")
    is_negative = pl.concat_str("open", "sign", "late", "after").str.contains("[-−–(]")
    is_valid = digits.str.contains(_DIGITS[mark].pattern)
    size = pl.when(is_valid).then(bare.cast(pl.Float64, strict=False))
    parts = text.str.extract_groups(_NUMBER.pattern).struct.unnest().fill_null("")
    read = parts.select(
        value=pl.when(is_negative).then(-size).otherwise(size),
        unit=pl.concat_str("currency", "unit").str.strip_chars(),
    )
    return read["value"].to_numpy(), read["unit"].to_list()
