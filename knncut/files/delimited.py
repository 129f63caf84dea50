"""Reads tables from text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections import Counter
from dataclasses import replace

import polars as pl

from knncut.files.layout import COMMENT_MARKS, HEAD_LINES, TAG, Record, find_start, without_comments
from knncut.files.numbers import is_number
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions
from knncut.runtime.checks import check_memory

# A tie goes to the earlier one. Commas come last, as cells often hold them.
_DELIMITERS = "\t;|,"
_SPARE_COLUMNS = 2
_BYTES_PER_CELL = 48


def parse_delimited(text: str, options: ReadOptions, has_comments: bool = False) -> Sheet:
    """The table, as strings. Comments may stand among its rows if spaces separate the cells."""
    text = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text
    delimiter = options.delimiter or _find_delimiter(_top_lines(text, HEAD_LINES))
    if delimiter == " ":
        text = _single_spaced(text)
    top = _top_lines(text, HEAD_LINES + (options.header or 0))
    records = _records(top, delimiter)
    first, is_header = find_start(records, options.header)
    below = [record for record in records if record.line > first.line]
    header = _header(first, below, delimiter, top[first.line - 1]) if is_header else None
    if header and not below:
        raise ValueError("The file has a header but no rows.")
    first_line = below[0].line if header else first.line
    body = text[sum(map(len, top[: first_line - 1])) :].rstrip("\r\n") + "\n"
    width, mark = len(header or first.cells), re.escape(delimiter)
    if has_comments or delimiter == " ":
        cell = rf'(?>"[^"]*"|[^\n{mark}]*)'
        body = without_comments(body, unless=f"{TAG}{cell}(?:{mark}{cell}){{{width - 1}}}\r?$")
    n_lines = body.count("\n")
    job = f"A table of {n_lines:,} lines and {width:,} columns"
    check_memory(_BYTES_PER_CELL * n_lines * width, job, "A .npy array takes far less.")
    columns = _split(body, delimiter, width + _SPARE_COLUMNS, first_line).get_columns()
    sheet = Sheet.of(columns[:width], header, first_line=first_line, delimiter=delimiter)
    _refuse_long_rows(sheet, columns[width:])
    if delimiter == " ":
        _refuse_short_rows(sheet)
    return _without_empty_end(sheet)


def _top_lines(text: str, count: int) -> list[str]:
    """Enough lines to hold `count` that are not comments."""
    lines: list[str] = []
    for match in re.finditer(r".*\n|.+", text):
        lines.append(match[0])
        count -= bool(match[0].strip()) and not match[0].startswith(COMMENT_MARKS)
        if count == 0 or len(lines) > 100 * HEAD_LINES:
            break
    return lines


def _records(lines: list[str], delimiter: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    # A cell can hold a whole document. The limit is the whole process's, so it is put back.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for cells in reader:
            records.append(Record(line, cells))
            line = reader.line_num + 1
    finally:
        csv.field_size_limit(limit)
    return records


def _find_delimiter(top: list[str]) -> str:
    """The delimiter that splits the most lines into the same number of cells."""
    lines = [line for line in top if line.strip() and not line.startswith(COMMENT_MARKS)] or top

    def agreement(delimiter: str) -> float:
        records = [record for record in _records(top, delimiter) if record.n_filled]
        rows = [record for record in records if not record.is_comment] or records
        widths = Counter(len(record.cells) for record in rows)
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        return agreeing / max(1, widths.total())

    # Cells like 3,05 and -0,5 reveal a single column with decimal commas.
    is_lone = all(re.fullmatch(r"-?\d+,\d+\s*|[^,;|\t]*", line) for line in lines)
    if is_lone and any(re.match(r"-0,|-?\d+,0\d", line) for line in lines):
        return ";"
    best = max(_DELIMITERS, key=agreement)
    words = lines[-1].split() if lines else []
    if best == "," and len(words) > 1 and all(map(is_number, words)):
        return " "
    # Tabs only line the words up if every line has as many words, but not as many tabs.
    n_words, n_tabs = {len(line.split()) for line in lines}, {line.count("\t") for line in lines}
    is_aligned = best == "\t" and len(n_words) == 1 and len(n_tabs) > 1
    return " " if is_aligned or agreement(best) < 0.5 <= agreement(" ") else best


def _single_spaced(text: str) -> str:
    runs, kept = (r'("[^"\n]*")|( ) +', "$1$2") if '"' in text else ("  +", " ")
    spaced = pl.Series([text.replace("\t", " ")]).str.replace_all(r"(?m)^ +|[ \r]+$", "")
    return spaced.str.replace_all(runs, kept).str.replace_all("(?m)^([#%]) ", "$1$1").item()


def _header(first: Record, below: list[Record], delimiter: str, line: str) -> list[str]:
    header = list(first.cells)
    if delimiter == " " and len(header[0]) > 1:
        header[0] = header[0].lstrip("#%")
    # R writes no name above its row names. Its quotes tell that from a stray decimal comma.
    rows = [record.cells for record in below if record.n_filled]
    one_short = all(len(cells) == len(header) + 1 for cells in rows)
    if one_short and any(cells[-1] for cells in rows) and (delimiter != "," or line[0] == '"'):
        return ["", *header]
    return header


def _split(body: str, delimiter: str, width: int, first_line: int) -> pl.DataFrame:
    try:
        return pl.read_csv(
            body.encode(),
            has_header=False,
            separator=delimiter,
            schema={str(column): pl.String for column in range(width)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.ComputeError:
        mark = re.escape(delimiter)
        sound = re.match(rf'(?:(?:"(?:[^"]|"")*+"|[^"\n{mark}]*+)(?:{mark}|\r?\n))*+', body)
        offset = sound.end() if sound else 0
        line = first_line + body.count("\n", 0, offset)
        shown = body[offset : offset + 40].partition("\n")[0]
        raise ValueError(
            f"line {line}: the quotes in {shown!r} do not enclose one whole cell. Put quotes "
            "round the cell, with no space outside them, and double each quote inside it."
        ) from None


def _refuse_long_rows(sheet: Sheet, spare: list[pl.Series]) -> None:
    is_long = pl.select(pl.any_horizontal(cells.str.strip_chars() != "" for cells in spare))
    if len(rows := is_long.to_series().arg_true()):
        extra = " ".join(cells[rows[0]] or "" for cells in spare).strip()
        raise ValueError(
            f"{sheet.place(rows[0])}: {extra[:40]!r} lies beyond the table's {sheet.cells.width} "
            f"columns. Put quotes round cells that hold {sheet.delimiter!r}, or say how the table "
            "is laid out with --delimiter or --header."
        )


def _refuse_short_rows(sheet: Sheet) -> None:
    """Where spaces separate the cells, a short row does not show which cell it lacks."""
    first, last = sheet.cells.to_series(0), sheet.cells.to_series(-1)
    if len(rows := (first.is_not_null() & last.is_null()).arg_true()):
        shown = " ".join(filter(None, sheet.cells.row(rows[0])))
        raise ValueError(
            f"{sheet.place(rows[0])}: {shown[:40]!r} has fewer than {sheet.cells.width} cells. "
            "Write NA for a missing one, or start the line with # if it is a comment."
        )


def _without_empty_end(sheet: Sheet) -> Sheet:
    """Drop the column that a delimiter at the end of every line makes."""
    last, is_named = sheet.cells.columns[-1], sheet.header and sheet.header[-1].strip()
    if sheet.cells.width == 1 or is_named or not sheet.cells[last].is_null().all():
        return sheet
    return replace(sheet, cells=sheet.cells.drop(last), header=sheet.header and sheet.header[:-1])
