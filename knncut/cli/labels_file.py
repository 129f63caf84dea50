"""Matches the labels of --labels-file to the rows of the data, by key or in order."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from knncut.cli.columns import named_alike, one_column
from knncut.files.sheet import Sheet, as_text


class _Key(NamedTuple):
    """A `column` of the labels' file, the keys `given` there, and those of the data's rows."""

    column: str
    given: pl.Series
    of_rows: pl.Series

    def is_found(self) -> pl.Series:
        return self.given.is_in(self.of_rows.implode()).fill_null(False)


def match_labels(source: Sheet, rows: Sheet, wanted: str | None) -> tuple[str, pl.Series]:
    """The title of the labels' column in `source`, and a label for each of the `rows`."""
    if source.header is None and len(source.cells) and _has_header(source, rows, wanted):
        header = [as_text(cells[:1])[0] or "" for cells in source.cells]
        named = Sheet.of(source.cells[1:].get_columns(), header)
        source = replace(source, cells=named.cells, header=header, first_line=source.first_line + 1)
    if not len(source.cells):
        raise ValueError("The file has a header but no rows.")
    name = one_column(source, wanted) if wanted else _default_label_column(source, rows)
    title, labels = name if source.header else "label", source.text(name)
    key = _find_key(source, rows, name)
    if key and not key.given.equals(key.of_rows):
        return title, _by_key(source, key, labels)
    if len(labels) != len(rows.cells):
        raise ValueError(
            f"It has {len(labels):,} labels for {len(rows.cells):,} rows. Give it a line for each "
            "row, or an id column that the data has too."
        )
    return title, labels


def plain_text(sheet: Sheet, name: str) -> pl.Series:
    """A column as text, without the ".0" or the apostrophe that saving it may have added."""
    return sheet.text(name).str.replace(r"^(-?\d+)\.0+$|^'([-=+@])", "$1$2")


def _default_label_column(source: Sheet, rows: Sheet) -> str:
    *others, last = source.cells.columns
    shared = named_alike(last, rows.cells.columns) if source.header else []
    is_id = shared and plain_text(rows, shared[0]).fill_null("").is_unique().all()
    return others[-1] if others and is_id else last


def _has_header(source: Sheet, rows: Sheet, wanted: str | None) -> bool:
    """Labels may be words, so only what the file is matched against can reveal a header."""
    top = [as_text(cells[:1])[0] or "" for cells in source.cells]
    names = [wanted] if wanted and not wanted.isdecimal() else []
    names += rows.cells.columns if source.cells.width > 1 else []
    if any(named_alike(name, top) for name in names):
        return True
    first, last = (plain_text(source, source.cells.columns[end]) for end in (0, -1))
    if last[0] in last[1:]:
        return False
    if source.cells.width == 1:
        return len(source.cells) == len(rows.cells) + 1
    return all(first[0] not in keys for keys in _identifying_columns(rows))


def _identifying_columns(rows: Sheet) -> list[pl.Series]:
    """The columns in which no value stands twice."""
    columns = (plain_text(rows, name) for name in rows.cells.columns)
    return [keys for keys in columns if keys.drop_nulls().is_unique().all()]


def _find_key(source: Sheet, rows: Sheet, label_column: str) -> _Key | None:
    """The column that says which row each label is for, or None if only their order does.

    It has the name of a column that identifies the data's rows, or comes first and has the values
    of one. Failing that, all the columns that the files share make the key together.
    """
    others = [name for name in source.cells.columns if name != label_column]
    if not others:
        return None
    titled = [name for name in others if source.header and not name.startswith("column_")]
    shared = [
        _Key(name, plain_text(source, name), plain_text(rows, own))
        for name in titled
        for own in named_alike(name, rows.cells.columns)[:1]
    ]
    first = plain_text(source, others[0])
    keys = [key for key in shared if key.of_rows.drop_nulls().is_unique().all()]
    if not shared or shared[0].column != others[0]:
        numbers = first.cast(pl.Int64, strict=False)
        counts_rows = numbers[0] in (0, 1) and (numbers.diff() == 1).sum() == len(rows.cells) - 1
        by_value = [_Key(others[0], first, own) for own in _identifying_columns(rows)]
        # pandas and R write row numbers under an empty title, and these are not the data's ids.
        is_index = source.header and others[0] not in titled
        if counts_rows:
            by_value = [key for key in by_value if not is_index and key.is_found().all()]
        keys += by_value
        if counts_rows and not keys:
            return None
    best = max(keys, key=lambda key: key.is_found().sum(), default=None)
    if shared and not (best and 2 * best.is_found().sum() > len(first)):
        given, of_rows = _joined([key.given for key in shared]), [key.of_rows for key in shared]
        return _Key(shared[0].column, given, _joined(of_rows))
    if best and best.is_found().any():
        return best
    is_distinct = first.drop_nulls().is_unique().all()
    return _Key(others[0], first, first.clear(len(rows.cells))) if is_distinct else None


def _joined(columns: list[pl.Series]) -> pl.Series:
    filled = (column.fill_null("") for column in columns)
    return pl.select(pl.concat_str(filled, separator="\x1f")).to_series()


def _by_key(source: Sheet, key: _Key, labels: pl.Series) -> pl.Series:
    is_filled, is_first = pl.Series(~source.is_empty()), key.given.is_first_distinct()
    for is_bad, fault in (
        (~key.is_found(), "names no node or row of the data"),
        (~is_first & _joined([key.given, labels]).is_first_distinct(), "stands there twice"),
    ):
        for row in (is_bad & is_filled).arg_true()[:1]:
            raise ValueError(
                f"{source.cell(row, key.column)} {fault}. Correct or remove it; to match the "
                "labels in order, keep only their column."
            )
    kept = is_filled & is_first
    return key.of_rows.replace_strict(key.given.filter(kept), labels.filter(kept), default=None)
