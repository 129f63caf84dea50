"""A file's rows and columns, with the cells as they were stored."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from knncut.runtime.arrays import Flags, Floats


@dataclass(frozen=True)
class Sheet:
    """Cells, and what it takes to name one in a message and to write them all back.

    The columns of `cells` have distinct names; `header` has them as the file does, where they may
    be blank or repeated, and is None if the file has none. `first_line` is the line of row 0.
    `delimiter` is None unless the file is text, whose cells are all strings; `numbers` then has
    the values of the columns that were read as measurements. The last `n_added` columns are new.
    """

    cells: pl.DataFrame
    header: list[str] | None = None
    first_line: int = 1
    delimiter: str | None = None
    has_byte_order_mark: bool = False
    numbers: dict[str, Floats] = field(default_factory=dict)
    n_added: int = 0

    @classmethod
    def of(
        cls, columns: Sequence[pl.Series], header: list[str] | None = None, **source: Any
    ) -> Self:
        """Name the columns after the header, or after their places."""
        named: dict[str, pl.Series] = {}
        seen: Counter[str] = Counter()
        for place, column in enumerate(columns):
            name = " ".join(header[place].split()) if header else ""
            # Polars would take these for patterns.
            name = f"[{name}]" if re.fullmatch(r"\*|\^.*\$", name) else name
            seen[name := name or f"column_{place + 1}"] += 1
            named[_unused(name, named, seen[name])] = column
        return cls(pl.DataFrame(named), header, **source)

    @property
    def titles(self) -> list[str]:
        """The header to write."""
        return self.header or self.cells.columns

    def text(self, name: str) -> pl.Series:
        """A column as strings without their padding."""
        return as_text(self.cells[name]).str.strip_chars()

    def is_empty(self) -> Flags:
        """Marks the rows that have nothing in them."""
        texts = (self.text(name).fill_null("") for name in self.cells.columns)
        return pl.select(pl.all_horizontal(text == "" for text in texts)).to_series().to_numpy()

    def line(self, row: int) -> int:
        """The line of the file on which a row starts."""
        if self.delimiter is None:
            return self.first_line + int(row)
        breaks = self.cells.head(row).select(pl.all().str.count_matches("\n", literal=True).sum())
        return self.first_line + int(row) + sum(breaks.row(0))

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        return f"{'row' if self.delimiter is None else 'line'} {self.line(row)}"

    def cell(self, row: int, name: str) -> str:
        """A cell's line, value and column, with which to start a message."""
        value = as_text(self.cells[name].slice(int(row), 1)).item() or ""
        return f"{self.place(row)}: {value[:40]!r} in column {name!r}"

    def with_column(self, name: str, values: pl.Series) -> Self:
        """Add a last column, under a name that no other has."""
        name = _unused(name, self.cells.columns)
        cells = self.cells.with_columns(values.alias(name))
        return replace(self, cells=cells, header=[*self.titles, name], n_added=self.n_added + 1)


def stored_column(values: Sequence[Any]) -> pl.Series:
    """A column that keeps each Python value's type, as a workbook or a graph file has them."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Float64, strict=False)
        # A workbook stores 3 as 3.0.
        if numbers.null_count() == values.count(None) and (numbers.abs() < 2**53).all():
            return numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers
    return pl.Series(values, dtype=pl.Object)


def spelled(value: Any) -> str | None:
    """A stored value as text."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return None if value is None else str(value)


def as_text(column: pl.Series) -> pl.Series:
    """Any column as strings."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if dtype == pl.Object or dtype.is_nested() or dtype == pl.Duration:
        return pl.Series(column.name, list(map(spelled, column.to_list())), dtype=pl.String)
    if dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    return column.bin.encode("hex") if dtype == pl.Binary else column.cast(pl.String)


def stacked(columns: Iterable[pl.Series]) -> pl.Series:
    """The columns as strings, one below the other."""
    return pl.concat(list(map(as_text, columns)), rechunk=True)


def listing(items: Sequence[object], shown: int = 12) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more


def _unused(name: str, taken: Any, first: int = 2) -> str:
    numbered = (f"{name}_{number}" for number in range(max(first, 2), first + len(taken) + 2))
    return name if name not in taken else next(other for other in numbered if other not in taken)
