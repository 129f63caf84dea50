"""Keeps rows with missing cells, without letting invented values shape the graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knncut.runtime.arrays import Flags, Floats, Integers

NO_PLACE = -1

_MAX_COMPARED_CELLS = 2**28
_MIN_CANDIDATES = 2000
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Placement:
    """The graph is built from the rows `in_graph`; `stand_in` is each row's place among those."""

    in_graph: Flags
    stand_in: Integers

    @classmethod
    def of_all(cls, n_rows: int) -> Self:
        """Every row stands for itself."""
        return cls(np.ones(n_rows, dtype=bool), np.arange(n_rows))

    def gather(self, labels: Integers) -> Integers:
        """The labels of the graph's rows. One that has none takes that of a row that follows it."""
        gathered = np.full(self.in_graph.sum(), -1)
        for rows in self.stand_in != NO_PLACE, self.in_graph:
            is_labeled = rows & (labels >= 0)
            gathered[self.stand_in[is_labeled]] = labels[is_labeled]
        return gathered

    def spread(self, labels: Integers) -> Integers:
        """Each row's label from those of the graph's rows, with -1 where it has no place."""
        return np.append(labels, -1)[self.stand_in]


def place_rows(values: Floats, by_angle: bool) -> tuple[Floats, Placement]:
    """The points for the graph, and where every row stands.

    A row that lacks over half its cells has no place. The graph takes the complete rows, or if
    those are too few the fuller half, with column means in their gaps. Each other row follows
    the one nearest to it in the cells that it has.
    """
    is_gap = np.isnan(values)
    if not is_gap.any():
        return values, Placement.of_all(len(values))
    n_gaps = is_gap.sum(axis=1)
    has_place = 2 * n_gaps <= values.shape[1]
    if not has_place.any():
        raise ValueError("Every row lacks most of its cells. Choose fuller ones with --columns.")
    in_graph = n_gaps <= np.quantile(n_gaps[has_place], 0.5, method="lower")
    points, means = values[in_graph], np.nanmean(values, axis=0)
    np.copyto(points, means, where=is_gap[in_graph])
    stand_in = np.where(in_graph, np.cumsum(in_graph) - 1, NO_PLACE)
    if (follows := has_place & ~in_graph).any():
        centre = 0 if by_angle else means
        stand_in[follows] = _nearest(values[follows] - centre, points - centre, by_angle)
    return points, Placement(in_graph, stand_in)


def _nearest(partial: Floats, points: Floats, by_angle: bool) -> Integers:
    """The point nearest to each partial row; among a sample of them, if both are many."""
    n_candidates = max(_MIN_CANDIDATES, _MAX_COMPARED_CELLS // partial.size)
    candidates = np.random.default_rng(0).permutation(len(points))[:n_candidates]
    sample = points[candidates].T.astype(np.float64)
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
