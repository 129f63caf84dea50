"""Keeps rows with missing cells, without letting invented values shape the graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knncut.cli.space import Points
from knncut.files.sheet import Sheet, listing
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import warn

NO_PLACE = -1

_MAX_COMPARED_CELLS = 2**28
_MIN_CANDIDATES = 2000
_BLOCK_CELLS = 2**18
_LINES_SHOWN = 5


@dataclass(frozen=True)
class Placement:
    """Rows `in_graph` make the graph. Each row takes the cluster of its `stand_in` there."""

    in_graph: Flags
    stand_in: Integers

    @classmethod
    def of_all(cls, n_rows: int) -> Self:
        """Every row stands for itself."""
        return cls(np.ones(n_rows, dtype=bool), np.arange(n_rows))

    @property
    def has_place(self) -> Flags:
        """Marks the rows that are in the graph, or that follow one there."""
        return self.stand_in != NO_PLACE

    def totals(self, weights: Floats) -> Floats:
        """The weight of each of the graph's rows, with that of the rows that follow it."""
        return np.bincount(self.stand_in[self.has_place], weights[self.has_place]).astype(float)

    def gather(self, labels: Integers) -> Integers:
        """The labels of the graph's rows. One that has none takes that of a row that follows it."""
        gathered = np.full(self.in_graph.sum(), -1)
        for rows in self.has_place, self.in_graph:
            is_labeled = rows & (labels >= 0)
            gathered[self.stand_in[is_labeled]] = labels[is_labeled]
        return gathered

    def to_rows(self, labels: Integers) -> Integers:
        """Each row's label from those of the graph's rows, with -1 where it has no place."""
        return np.append(labels, -1)[self.stand_in]


def place_rows(rows: Points, by_angle: bool) -> tuple[Floats, Placement]:
    """The points for the graph, and where every row stands.

    A row that lacks over half its cells has no place. The graph takes the complete rows, or if
    those are too few the fuller half, with column means in their gaps. Each other row follows
    the one nearest to it in the cells that it has.
    """
    values, is_missing = rows
    if not is_missing.any():
        return values, Placement.of_all(len(values))
    n_gaps, has_place = is_missing.sum(axis=1), _has_place(is_missing)
    if not has_place.any():
        raise ValueError("Every row lacks most of its cells. Choose fuller ones with --columns.")
    in_graph = n_gaps <= np.quantile(n_gaps[has_place], 0.5, method="lower")
    points = values[in_graph]
    np.copyto(points, np.nanmean(values, axis=0), where=np.isnan(points))
    stand_in = np.where(in_graph, np.cumsum(in_graph) - 1, NO_PLACE)
    if (follows := has_place & ~in_graph).any():
        stand_in[follows] = _nearest(values[follows], points, by_angle)
    return points, Placement(in_graph, stand_in)


def place_new_rows(rows: Points, fitted: Floats, by_angle: bool) -> tuple[Floats, Placement]:
    """The points of the new rows that have a place. One with gaps gets the nearest fitted point."""
    has_place, is_complete = _has_place(rows.is_missing), rows.is_missing.sum(axis=1) == 0
    points = rows.values[has_place].astype(np.result_type(rows.values, fitted))
    if (has_gaps := ~is_complete[has_place]).any():
        points[has_gaps] = fitted[_nearest(points[has_gaps], fitted, by_angle)]
    return points, Placement(is_complete, np.where(has_place, np.cumsum(has_place) - 1, NO_PLACE))


def report_gaps(sheet: Sheet, is_missing: Flags, placement: Placement) -> int:
    """Note what became of the rows with missing cells, and return how many there are."""
    has_gap = np.asarray(is_missing.any(axis=1))
    is_unplaced, in_graph = ~placement.has_place, placement.in_graph
    if is_unplaced.any():
        has_gap &= ~sheet.is_empty()
    fates = {
        "left blank, as most of their cells are missing": is_unplaced & has_gap,
        "placed with the nearest row, by the cells that they have": ~is_unplaced & ~in_graph,
        "given column means for their missing cells": has_gap & in_graph,
    }
    for fate, rows in fates.items():
        if rows.any():
            warn(f"Rows {fate}: {rows.sum():,} ({_places(sheet, rows)}).")
    return int(has_gap.sum())


def _places(sheet: Sheet, is_meant: Flags) -> str:
    first, *others = np.flatnonzero(is_meant)[: _LINES_SHOWN + 1]
    shown = [sheet.place(first), *map(sheet.line, others[: _LINES_SHOWN - 1])]
    return listing(shown) + (", ..." if len(others) == _LINES_SHOWN else "")


def _has_place(is_missing: Flags) -> Flags:
    return 2 * is_missing.sum(axis=1) <= is_missing.shape[1]


def _nearest(partial: Floats, points: Floats, by_angle: bool) -> Integers:
    """The point nearest to each partial row; among a sample of them, if both are many."""
    n_candidates = max(_MIN_CANDIDATES, _MAX_COMPARED_CELLS // partial.size)
    candidates = np.random.default_rng(0).permutation(len(points))[:n_candidates]
    sample = points[candidates].astype(np.float64)
    # Distances come from dot products, which lose their digits far from the origin.
    centre = 0 if by_angle else sample.mean(axis=0)
    sample, partial = (sample - centre).T, partial - centre
    terms = np.vstack([sample**2, -2 * sample])
    nearest = []
    n_blocks = min(len(partial), 1 + len(partial) * len(candidates) // _BLOCK_CELLS)
    for block in np.array_split(partial, n_blocks):
        is_known, known = ~np.isnan(block), np.nan_to_num(block)
        if by_angle:
            distances = -(known @ sample) / np.sqrt(is_known @ terms[: len(sample)] + 1e-300)
        else:
            distances = np.hstack([is_known, known]) @ terms
        nearest.append(distances.argmin(axis=1))
    return candidates[np.concatenate(nearest)]
