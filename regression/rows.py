"""Training rows, and their merged form in which a weight and a repeat are the same thing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

_BLOCK_VALUES = 1 << 16


def blocks(n_rows: int, rows_per_block: int = _BLOCK_VALUES) -> list[slice]:
    """Split ``range(n_rows)`` into slices, to keep temporaries small."""
    step = max(1, rows_per_block)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


@dataclass(frozen=True)
class DistinctRows:
    """Distinct points, in a pseudo-random order that does not depend on the input's order."""

    points: np.ndarray  # (n_points, n_features)
    counts: np.ndarray  # (n_classes, n_points): the weight of each class at each point

    def __len__(self) -> int:
        return len(self.points)

    def stratified_sample(self, size: int) -> "DistinctRows":
        """Return about `size` points, with more than their share of rare classes, reweighted."""
        stratum = self.counts.argmax(axis=0)
        inflation = np.zeros(len(self))
        for label in np.unique(stratum):
            members = np.flatnonzero(stratum == label)
            quota = max(size * len(members) // len(self), size // (4 * len(self.counts)), 1)
            inflation[members[:quota]] = max(1, len(members) / quota)
        kept = np.flatnonzero(inflation)
        return DistinctRows(self.points[kept], self.counts[:, kept] * inflation[kept])


@dataclass(frozen=True)
class Rows:
    """Labelled rows with positive weights."""

    points: np.ndarray  # (n_rows, n_features), float64
    labels: np.ndarray  # (n_rows,), in range(n_classes)
    weights: np.ndarray  # (n_rows,)
    n_classes: int

    @classmethod
    def concatenate(cls, parts: list["Rows"]) -> "Rows":
        """Join `parts` end to end."""
        if len(parts) == 1:
            return replace(parts[0])  # shares the arrays, and leaves no hashes cached on the part
        return cls(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
            parts[0].n_classes,
        )

    @cached_property
    def hashes(self) -> np.ndarray:
        """A 64-bit hash of each point: the only source of chance in a fit."""
        hashes = np.zeros(len(self.points), np.uint64)
        for block in blocks(len(hashes)):
            state = hashes[block]
            for column in self.points[block].T:
                state += (column + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
                # The constants and shifts are those of the SplitMix64 generator.
                state += np.uint64(0x9E3779B97F4A7C15)
                state ^= state >> 30
                state *= np.uint64(0xBF58476D1CE4E5B9)
                state ^= state >> 27
                state *= np.uint64(0x94D049BB133111EB)
                state ^= state >> 31
        return hashes

    def sample(self, size: int) -> "Rows":
        """Merge copies and keep the `size` points of least hash, with all of their weight.

        The sample of a concatenation is the sample of its parts' samples, so it streams.
        """
        ordered = np.sort(self.hashes)
        distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
        kept = np.flatnonzero(self.hashes <= distinct[:size][-1])
        merged = Rows(self.points[kept], self.labels[kept], self.weights[kept], self.n_classes)
        distinct_rows = merged.distinct()
        labels, point = np.nonzero(distinct_rows.counts)
        weights = distinct_rows.counts[labels, point]
        return Rows(distinct_rows.points[point], labels, weights, self.n_classes)

    def distinct(self) -> DistinctRows:
        """Merge the copies of each point."""
        hashes, point_of_row = np.unique(self.hashes, return_inverse=True)
        row_of_point = np.empty(len(hashes), np.intp)
        row_of_point[point_of_row] = np.arange(len(point_of_row))
        slot = self.labels * len(hashes) + point_of_row
        counts = np.bincount(slot, self.weights, self.n_classes * len(hashes))
        return DistinctRows(self.points[row_of_point], counts.reshape(self.n_classes, -1))
