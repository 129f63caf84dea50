"""Reads the columns of pandas and Polars frames as numbers and as categories."""

import re
import sys
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from knncut.runtime.arrays import Floats, Integers

NUMBER, BOOLEAN, TEXT, CATEGORY, OTHER = "number", "boolean", "text", "category", "other"
MISSING = -1

# By pandas' inferred type, and by the name of Polars' type.
_KIND_OF = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], NUMBER),
    **dict.fromkeys(["empty", "Null"], NUMBER),
    **dict.fromkeys(["boolean", "Boolean"], BOOLEAN),
    **dict.fromkeys(["string", "mixed-integer", "mixed", "String"], TEXT),
    **dict.fromkeys(["categorical", "Categorical", "Enum"], CATEGORY),
}
# With no more levels than this, a column is taken for categories whatever they look like.
_FEW_LEVELS = 20
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b|\d\d?([-/.])\d\d?\2\d{4}\b")


class Categories(NamedTuple):
    """A column's levels in sorted order, and each row's place among them or `MISSING`."""

    levels: list[str]
    codes: Integers

    def is_free_text(self) -> bool:
        """Whether most cells are unlike any other, as names, ids and comments are."""
        return len(self.levels) > max(_FEW_LEVELS, np.sum(self.codes != MISSING) / 2)

    def is_dates(self) -> bool:
        """Whether the levels are many, and all written like dates."""
        return len(self.levels) > _FEW_LEVELS and all(map(_DATE.match, self.levels))

    def stray_text(self) -> str | None:
        """A level such as "n/a" that keeps a column of many numbers from being one."""
        words = [level for level in self.levels if not _is_number(level)]
        n_numbers = len(self.levels) - len(words)
        return words[0] if words and n_numbers > max(_FEW_LEVELS, len(words)) else None


class Frame:
    """The columns of either library's frame, by their names as text."""

    def __init__(self, frame: Any) -> None:
        if not is_frame(frame):
            raise TypeError(
                "Columns are matched by name, so X must be a pandas or Polars frame; "
                f"got {type(frame).__name__}."
            )
        self._is_polars = _is_frame_of("polars", frame)
        names = [str(name) for name in frame.columns]
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise ValueError(f"X has {count} columns named {name!r}. Rename or drop one.")
        self._series = dict(zip(names, _columns(frame), strict=True))
        self.names, self.n_rows = names, len(frame)

    def kind(self, name: str) -> str:
        """NUMBER, BOOLEAN, TEXT, CATEGORY, or OTHER for such things as dates and lists."""
        return _kind(self._series[name])

    def has_words(self) -> bool:
        """Whether some text column has a cell that is not a number."""
        texts = (name for name in self.names if self.kind(name) == TEXT)
        return not all(all(map(_is_number, self.categories(name).levels)) for name in texts)

    def numbers(self, names: list[str]) -> Floats:
        """These columns side by side, with NaN for a missing cell."""
        values = np.empty((self.n_rows, len(names)), order="F")
        for place, name in enumerate(names):
            values[:, place] = self._floats(name)
        return values

    def categories(self, name: str) -> Categories:
        """A column of any type as categories. Equal values are one level in both libraries."""
        cells = self._series[name]
        if self._is_polars:
            cells = cells.cast(str) if self.kind(name) == CATEGORY else cells
            cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
            distinct = cells.drop_nulls().unique()
            codes = np.full(self.n_rows, MISSING)
            if len(distinct):
                places = np.arange(len(distinct))
                codes = cells.replace_strict(distinct, places, default=MISSING).to_numpy()
        else:
            codes, distinct = cells.factorize()
        spelled = [_spell(value) for value in distinct.to_list()]
        return Categories(levels := sorted(set(spelled)), recode(codes, spelled, levels))

    def _floats(self, name: str) -> Floats:
        cells = self._series[name]
        kind = self.kind(name)
        if kind in (NUMBER, BOOLEAN):
            if self._is_polars:
                return cells.cast(float).to_numpy()
            return cells.to_numpy(dtype=np.float64, na_value=np.nan)
        levels, codes = self.categories(name)
        for code, level in enumerate(levels):
            if not _is_number(level):
                raise ValueError(
                    f"X holds {level!r} at row {np.argmax(codes == code)}, column {name!r}, which "
                    "is not a number. Correct it, or mark it as missing."
                )
        return np.array([*map(float, levels), np.nan])[codes]


def is_frame(X: object) -> bool:
    """Whether this is a pandas or Polars frame, without the cost of importing either."""
    return _is_frame_of("pandas", X) or _is_frame_of("polars", X)


def kinds_of(frame: Any) -> set[str]:
    """The kinds of column in a frame. It is quick for thousands of columns of numbers."""
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return {NUMBER}
    return set(map(_kind, _columns(frame)))


def recode(codes: Integers, levels: list[str], wanted: list[str]) -> Integers:
    """Turn places among `levels` into places among `wanted`, with `MISSING` for the absent."""
    place_of = {level: place for place, level in enumerate(wanted)}
    places = [place_of.get(level, MISSING) for level in levels]
    return np.array([*places, MISSING], dtype=np.int32)[codes]


def _is_frame_of(library: str, X: object) -> bool:
    return library in sys.modules and isinstance(X, sys.modules[library].DataFrame)


def _columns(frame: Any) -> list[Any]:
    if _is_frame_of("polars", frame):
        # Polars takes some names, such as "*", for patterns.
        return [cells.alias("cells") for cells in frame.get_columns()]
    return [cells for _, cells in frame.items()]


def _kind(cells: Any) -> str:
    if not hasattr(cells.dtype, "base_type"):
        inferred = sys.modules["pandas"].api.types.infer_dtype(cells)
        has_lists = "mixed" in inferred and not all(isinstance(cell, Hashable) for cell in cells)
        return OTHER if has_lists else _KIND_OF.get(inferred, OTHER)
    if cells.dtype.is_numeric():
        return NUMBER
    return _KIND_OF.get(cells.dtype.base_type().__name__, OTHER)


def _spell(value: Any) -> str:
    # One missing cell makes pandas store the codes 1 and 2 as 1.0 and 2.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
