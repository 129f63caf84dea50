"""Training rows, and their merged form in which a weight and a repeat are the same thing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from regression.threads import blocks

T = TypeVar("T")


class Source(Protocol):
    """Rows that can be read more than once, in memory or in chunks."""

    @property
    def n_classes(self) -> int: ...

    def map(self, transform: Callable[["Rows"], "Rows"]) -> "Source":
        """Pass each chunk through `transform`."""

    def reduce(self, summarise: Callable[["Rows"], T], merge: Callable[[T, T], T]) -> T:
        """Summarise each chunk, and merge the summaries two at a time."""


@dataclass(frozen=True)
class Rows:
    """Labelled rows with positive weights: a `Source` of one chunk."""

    points: np.ndarray  # (n_rows, n_features), float64
    labels: np.ndarray  # (n_rows,), in range(n_classes)
    weights: np.ndarray  # (n_rows,)
    n_classes: int

    @classmethod
    def concatenate(cls, *parts: "Rows") -> "Rows":
        """Join `parts` end to end."""
        if len(parts) == 1:
            return parts[0]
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

    def select(self, columns: np.ndarray) -> "Rows":
        """Keep only these columns."""
        return replace(self, points=self.points[:, columns])

    def map(self, transform: Callable[["Rows"], "Rows"]) -> "Rows":
        return transform(self)

    def reduce(self, summarise: Callable[["Rows"], T], merge: Callable[[T, T], T]) -> T:
        return summarise(self)

    def take(self, mask: np.ndarray) -> "Rows":
        """Keep the rows where `mask` is true."""
        kept = np.flatnonzero(mask)
        return Rows(self.points[kept], self.labels[kept], self.weights[kept], self.n_classes)

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct points by rising hash, and the weight of each class at each."""
        hashes, point_of_row = np.unique(self.hashes, return_inverse=True)
        row_of_point = np.empty(len(hashes), np.intp)
        row_of_point[point_of_row] = np.arange(len(point_of_row))
        slot = self.labels * len(hashes) + point_of_row
        counts = np.bincount(slot, self.weights, self.n_classes * len(hashes))
        return self.points[row_of_point], counts.reshape(self.n_classes, -1)
