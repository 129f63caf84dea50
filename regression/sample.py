"""The points of least hash: a random sample that is the same however the rows are split."""

from dataclasses import dataclass

import numpy as np

from regression.rows import Rows

_EVERY_HASH = np.iinfo(np.uint64).max


@dataclass(frozen=True)
class Sample:
    """Distinct points in a pseudo-random order, each with the weight of all its copies."""

    points: np.ndarray  # (n_points, n_features)
    counts: np.ndarray  # (n_classes, n_points)
    inflation: np.ndarray  # (n_classes,): how many points of the data a sampled one stands for
    population: float  # the number of distinct points in the data, estimated if some are left out

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_complete(self) -> bool:
        """Whether every row of the data is here."""
        return self.population == len(self)

    @property
    def inflated_counts(self) -> np.ndarray:
        """The counts, weighted to stand for all of the data."""
        return self.counts * self.inflation[:, None]


@dataclass(frozen=True)
class Sampler:
    """Takes `size` points, and more of any class that has fewer than `per_class` among them."""

    size: int
    per_class: int = 0

    @classmethod
    def stratified(cls, size: int, n_classes: int) -> "Sampler":
        """Give each class at least a quarter of an equal share."""
        return cls(size, max(1, size // (4 * n_classes)))

    def __call__(self, rows: Rows) -> Sample:
        limit, limits = self._limits(rows)
        points, counts = rows.take(rows.hashes <= limits[rows.labels]).distinct()
        population = len(points) if limit == _EVERY_HASH else self.size * 2.0**64 / limit
        return Sample(points, counts, 2.0**64 / np.maximum(limits, 1), population)

    def thin(self, rows: Rows) -> Rows:
        """Return few rows, which give the same sample as `rows`, now and beside any others."""
        sample = self(rows)
        labels, point = np.nonzero(sample.counts)
        return Rows(sample.points[point], labels, sample.counts[labels, point], len(sample.counts))

    def join(self, first: Rows, second: Rows) -> Rows:
        """Thin two sets of rows together."""
        return self.thin(Rows.concatenate(first, second))

    def _limits(self, rows: Rows) -> tuple[int, np.ndarray]:
        """Return the greatest hash that is kept in all classes, and in each."""
        limit = _nth_least(rows.hashes, self.size)
        limits = np.full(rows.n_classes, limit, np.uint64)
        if self.per_class and limit < _EVERY_HASH:
            for label in range(rows.n_classes):
                own = _nth_least(rows.hashes[rows.labels == label], self.per_class)
                limits[label] = max(limit, own)
        return limit, limits


def _nth_least(hashes: np.ndarray, n: int) -> int:
    ordered = np.sort(hashes)
    later = ordered[1:][ordered[1:] != ordered[:-1]]  # much faster than np.unique
    distinct = np.r_[ordered[:1], later[: n - 1]]
    return int(distinct[-1]) if len(distinct) == n else _EVERY_HASH
