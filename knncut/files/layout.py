"""Finds where a table starts: below any title, with or without a header."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from statistics import median_high

from knncut.files.numbers import is_missing, is_number
from knncut.files.source import NO_HEADER
from knncut.runtime.checks import warn

HEAD_LINES = 60
COMMENT_MARKS = ("#", "%")
# A line that starts like "#tag" is a row, and no comment, if it has a row's number of cells.
TAG = r"[#%]\w"

_JUDGED_COLUMNS = 50


@dataclass(frozen=True)
class Record:
    """The cells of one row near the top of a file, and the line on which it starts."""

    line: int
    cells: list[str]

    @cached_property
    def n_filled(self) -> int:
        """How many cells are not empty."""
        return len(self.cells) - list(map(str.strip, self.cells)).count("")

    @property
    def is_comment(self) -> bool:
        """Whether it starts as comments do, or is Excel's note of the delimiter."""
        return self.n_filled > 0 and self.cells[0].lstrip().startswith((*COMMENT_MARKS, "sep="))


def find_start(records: list[Record], header_line: int | None) -> tuple[Record, bool]:
    """The table's first record, and whether that is a header."""
    records = [record for record in records if record.n_filled]
    if not records:
        raise ValueError("The file is empty.")
    if header_line:
        for record in records:
            if record.line == header_line:
                return record, True
        raise ValueError(f"--header {header_line}: that line is empty, or past the end.")
    numeric = _numeric_columns(records)
    start = _skip_titles(records, numeric)
    first = records[start]
    titles = [title for title in records[:start] if not title.is_comment]
    is_header = header_line != NO_HEADER and _is_header(first, records[start + 1 :], numeric)
    if titles and not is_header and header_line is None:
        raise header_error(titles[-1], "a title or a header with too few names")
    if titles:
        warn(f"The table starts on line {first.line}; the text above that is not part of it.")
    return first, is_header


def without_comments(text: str, unless: str = "(?!)") -> str:
    """The text with its comment lines emptied, so that the others keep their numbers."""
    if not any(mark in text for mark in COMMENT_MARKS):
        return text
    return re.sub(f"(?m)^(?=[#%])(?!{unless})[^\r\n]*", "", text)


def _numeric_columns(records: list[Record]) -> list[int]:
    body = [record.cells[:_JUDGED_COLUMNS] for record in records[len(records) // 2 :]]
    filled = ([c for c in cells if not is_missing(c)] for cells in zip_longest(*body, fillvalue=""))
    return [at for at, cells in enumerate(filled) if 2 * sum(map(is_number, cells)) > len(cells)]


def _cells_in(record: Record, columns: list[int]) -> list[str]:
    cells = (record.cells[column] for column in columns if column < len(record.cells))
    return [cell.strip() for cell in cells if not is_missing(cell)]


def _skip_titles(records: list[Record], numeric: list[int]) -> int:
    """The index of the first record that spans the table, or that holds data."""
    body = records[len(records) // 2 :]
    body = [record for record in body if not record.is_comment] or body
    width = median_high(len(record.cells) for record in body)
    n_filled = median_high(record.n_filled for record in body)

    def is_data(record: Record) -> bool:
        cells = _cells_in(record, numeric)
        return bool(cells) and all(map(is_number, cells))

    for index, (record, below) in enumerate(pairwise(records)):
        spans = 2 * record.n_filled > n_filled and len(record.cells) >= width - 1
        # NumPy writes its header as a comment, and a column may be named "#".
        is_row = re.match(TAG, record.cells[0]) or (not below.is_comment and is_data(below))
        if record.is_comment and not (is_row and len(record.cells) == width):
            continue
        if spans or (is_data(record) and len(record.cells) >= width):
            is_note = (record.is_comment or below.n_filled > record.n_filled) and not is_data(below)
            if not (is_note and _cells_in(below, numeric) and not is_data(record)):
                return index
    return len(records) - 1


def _is_header(first: Record, body: list[Record], numeric: list[int]) -> bool:
    cells = _cells_in(first, numeric)
    numbers = [cell for cell in cells if is_number(cell)]
    if not numbers:
        # With nothing to go by, "NA" is a missing value and anything else a name.
        return bool(cells) or not numeric
    has_words = len(numbers) < len(cells)
    # pandas leaves the name of its index empty, and numbers the other columns.
    if _counts_up(numbers) and (has_words or not first.cells[0].strip()):
        return True
    if 3 * len(numbers) <= len(cells) and all(map(str.isdecimal, numbers)):
        return True
    if has_words or _counts_up(numbers) or _stands_apart(first, body, numeric):
        raise header_error(first, "column names or data")
    return False


def _counts_up(cells: list[str]) -> bool:
    """Whether these are like 0, 1, 2 or 1990, 2000, 2010."""
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
    return steps == {1} or (len(steps) == 1 and len(cells) > 2 and min(steps) > 0)


def _stands_apart(first: Record, body: list[Record], numeric: list[int]) -> bool:
    """Whether every number is longer or shorter than all those below it, as wavelengths are."""

    def magnitudes(records: list[Record], column: int) -> set[int]:
        cells = (cell for record in records for cell in _cells_in(record, [column]))
        return {len(cell.replace(",", ".").lstrip("-+").partition(".")[0]) for cell in cells}

    pairs = [(magnitudes([first], column), magnitudes(body, column)) for column in numeric]
    return len(body) > 5 and len(pairs) > 2 and all(own and not own & rest for own, rest in pairs)


def header_error(record: Record, readings: str) -> ValueError:
    """The error for a line that may or may not be the header."""
    shown = " | ".join(cell.strip() for cell in record.cells if cell.strip())
    return ValueError(
        f"line {record.line}: {shown[:50]!r} may be {readings}. Pass --header {record.line} if it "
        "names the columns, or --no-header if no line does."
    )
