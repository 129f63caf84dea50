"""Turns a table's features, or an array's rows, into points, with notes on odd cells."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from knncut.files.sheet import Sheet, listing
from knncut.points.encoding import Encoding
from knncut.points.scale import column_scale
from knncut.points.table import check_table
from knncut.runtime.arrays import Array, Flags, Floats
from knncut.runtime.checks import warn

_SHOWN = 5


class Points(NamedTuple):
    """Coordinates with NaN for a missing number, and a mark for each missing cell of any kind."""

    values: Floats
    is_missing: Flags


@dataclass(frozen=True)
class Scale:
    """What an `Encoding` is to a table, for an array: a centre and a spread for each column."""

    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Array, standardize: bool) -> Self:
        """The scale of these rows, or one that changes nothing."""
        if (is_void := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"Column {is_void.argmax()} of the array holds only NaN. Drop it.")
        if standardize:
            return cls(*column_scale(values))
        return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))

    def points(self, values: Array) -> Points:
        """The rows on this scale. An array that needs no scaling keeps its type and its memory."""
        if values.shape[1] != len(self.centre):
            raise ValueError(
                f"The array has {values.shape[1]:,} columns, and the model {len(self.centre):,}."
            )
        if self.centre.any() or (self.spread != 1).any():
            # Halving first keeps the difference of two huge values finite.
            values = (values / 2 - self.centre / 2) / (self.spread / 2)
        return Points(values, np.isnan(values))

    def to_state(self) -> tuple[None, dict[str, Array]]:
        """As `Encoding.to_state`."""
        return None, {"centre": self.centre, "spread": self.spread}

    @classmethod
    def from_state(cls, settings: Any, arrays: dict[str, Array]) -> Self:
        """Undo `to_state`."""
        return cls(*np.array([arrays["centre"], arrays["spread"]], dtype=float).reshape(2, -1))


def array_rows(array: Array) -> Array:
    """A dense array with one point a row."""
    values = array.reshape(len(array), -1)
    if np.isinf(values).any():
        check_table(np.where(np.isnan(values), 0, values))
    return values


def table_points(encoding: Encoding, frame: pl.DataFrame, sheet: Sheet) -> Points:
    """The points of a table's rows."""
    encoded = encoding.encode(frame)
    for name, row in list(encoding.outliers.items())[:_SHOWN]:
        cell = sheet.cell(row, name) if name in sheet.cells else f"{sheet.place(row)}: {name}"
        warn(f"{cell} is far from the other values, and does not count in their scale. Check it.")
    for name in encoding.names:
        if frame[name].null_count() == len(frame) > 1:
            warn(f"Column {name!r} is empty, so the rows are placed by the other columns alone.")
    for name, levels in encoded.unseen.items():
        shown = listing(list(map(repr, levels)), _SHOWN)
        warn(f"Column {name!r} has categories that the model lacks, taken as missing: {shown}.")
    return Points(encoded.with_gaps(), encoded.is_missing)
