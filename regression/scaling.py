"""Increasing maps from each feature to [0, 1]."""

from dataclasses import dataclass

import numpy as np

from regression.sample import Sample

_RANK_KNOTS = 33
_LEAST_GAP = 1e-300  # between knots that are closer, the slope overflows
# Ranks this close to the linear map are the linear map plus sampling noise.
_SAME_MAP_DISTANCE = 0.05


@dataclass(frozen=True)
class CubeMap:
    """A piecewise-linear map of each feature to [0, 1], constant beyond its end knots."""

    name: str
    knots: list[np.ndarray]
    levels: list[np.ndarray]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Map points of shape (n, m) to coordinates of shape (m, n)."""
        coordinates = np.empty(points.shape[::-1])
        for axis, (knots, levels) in enumerate(zip(self.knots, self.levels, strict=True)):
            coordinates[axis] = np.interp(points[:, axis], knots, levels)
        return coordinates


def linear_map(bounds: np.ndarray) -> CubeMap:
    """Stretch the box `bounds`, of shape (m, 2), onto the unit cube."""
    for low, high in bounds.tolist():
        if low < high and not _LEAST_GAP < high - low < 1 / _LEAST_GAP:
            raise ValueError(f"A feature spans [{low}, {high}], which is too extreme: rescale it.")
    return CubeMap("linear", list(bounds), [np.array([0.0, 1.0])] * len(bounds))


def candidate_maps(sample: Sample, bounds: np.ndarray) -> list[CubeMap]:
    """Return the linear map, and the map to ranks if it differs."""
    linear = linear_map(bounds)
    weights = sample.inflated_counts.sum(axis=0)
    # Chebyshev spacing puts extra knots in the tails, where quantiles change fastest.
    wanted = (1 - np.cos(np.linspace(0, np.pi, _RANK_KNOTS))) / 2
    all_knots, all_levels, distance = [], [], 0.0
    for column, (low, high) in zip(sample.points.T, bounds, strict=True):
        values, value_of_point = np.unique(np.r_[column, low, high], return_inverse=True)
        mass = np.bincount(value_of_point[:-2], weights, len(values))
        mid_ranks = np.cumsum(mass) - mass / 2
        mid_ranks = (mid_ranks - mid_ranks[0]) / (mid_ranks[-1] - mid_ranks[0])
        chosen = np.unique(np.searchsorted(mid_ranks, wanted))
        chosen = chosen[np.diff(values[chosen], prepend=-np.inf) > _LEAST_GAP]
        knots, levels = values[chosen], mid_ranks[chosen]
        distance = max(distance, np.abs(levels - (knots - low) / (high - low)).max())
        all_knots.append(knots)
        all_levels.append(levels)
    if distance < _SAME_MAP_DISTANCE:
        return [linear]
    return [linear, CubeMap("rank", all_knots, all_levels)]
