"""Bases for any number of features, scaled so that the penalty is the coefficients' norm."""

from heapq import heappop, heappush
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from regression.rows import blocks

# A factor cos(π l x) multiplies a mode's penalty by _COST * l**_POWER.
_COST = 8.0
_POWER = 3
_MAX_MODES = 1000
_MAX_LANDMARKS = 2000
_POINTS_PER_LANDMARK = 10
_LLOYD_STEPS = 2
_CACHED_VALUES = 1 << 15


class Basis(Protocol):
    """A finite set of functions on the unit cube."""

    name: str
    size: int

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        """Evaluate the raw functions at coordinates of shape (m, n), in shape (size, n)."""

    def whitening(self) -> np.ndarray:
        """Return the matrix that turns the raw functions into ones of unit penalty."""


class CosineCross:
    """The products of cosines with the least mixed-derivative penalty: a hyperbolic cross."""

    name = "cross"

    def __init__(self, coordinates: np.ndarray, max_size: int) -> None:
        n_features, n_points = coordinates.shape
        if n_features > _MAX_MODES:
            raise ValueError(f"basis='cross' takes up to {_MAX_MODES} features, not {n_features}.")
        max_size = min(max_size, _MAX_MODES, 4 * n_points)
        self._modes = _cheapest_modes(n_features, max(max_size, n_features))
        self.size = len(self._modes) - 1

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        values = np.empty((len(self._modes), coordinates.shape[1]))
        values[0] = 1
        factors = {}
        for index, (_, parent, axis, frequency) in enumerate(self._modes[1:], start=1):
            if parent == 0:
                values[index] = np.sqrt(2) * np.cos(np.pi * frequency * coordinates[axis])
                factors[axis, frequency] = values[index]
            else:
                np.multiply(values[parent], factors[axis, frequency], out=values[index])
        return values[1:]

    def whitening(self) -> np.ndarray:
        return np.diag([penalty**-0.5 for penalty, *_ in self._modes[1:]])


class MaternLandmarks:
    """Matérn-3/2 bumps on landmarks: an isotropic Sobolev penalty on the whole space."""

    name = "kernel"

    def __init__(self, coordinates: np.ndarray, max_size: int, relative_length: float) -> None:
        # On many points, more than one landmark to three of them gains next to nothing.
        worthwhile = np.clip(coordinates.shape[1] // 3, _MAX_LANDMARKS // 4, _MAX_LANDMARKS)
        landmarks = _spread_landmarks(coordinates, min(max_size, int(worthwhile)))
        typical_distance = np.sqrt(2 * coordinates.var(axis=1).sum()) or 1.0
        self._rate = np.sqrt(3) / (relative_length * typical_distance)
        self._centre = landmarks.mean(axis=1, keepdims=True)
        self._landmarks = self._rate * (landmarks - self._centre)
        self.size = landmarks.shape[1]

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        return self._bumps(self._rate * (coordinates - self._centre))

    def _bumps(self, points: np.ndarray) -> np.ndarray:
        # Two more rows on each side make one product give the squared distances.
        left = np.vstack([-2 * self._landmarks, (self._landmarks**2).sum(0), np.ones(self.size)])
        right = np.vstack([points, np.ones(points.shape[1]), (points**2).sum(axis=0)])
        values = left.T @ right
        for part in blocks(self.size, _CACHED_VALUES // points.shape[1]):
            distance = values[part]
            np.sqrt(np.abs(distance, out=distance), out=distance)
            decay = np.negative(distance)
            distance += 1
            distance *= np.exp(decay, out=decay)
        return values

    def whitening(self) -> np.ndarray:
        factor = np.linalg.cholesky(self._bumps(self._landmarks) + 1e-9 * np.eye(self.size))
        return _invert_lower(factor)


def _invert_lower(matrix: np.ndarray) -> np.ndarray:
    """Invert a lower triangle by halves. SciPy's routine has BLAS threads that fight NumPy's."""
    half = len(matrix) // 2
    if half < 32:
        return np.linalg.inv(matrix)
    inverse = np.zeros_like(matrix)
    top = inverse[:half, :half] = _invert_lower(matrix[:half, :half])
    bottom = inverse[half:, half:] = _invert_lower(matrix[half:, half:])
    inverse[half:, :half] = -bottom @ matrix[half:, :half] @ top
    return inverse


def _cheapest_modes(n_features: int, max_size: int) -> list[tuple[float, int, int, int]]:
    """Return the constant and up to `max_size` modes by rising penalty, with no tie split.

    A mode is (penalty, its parent, its last axis, that axis's frequency): the parent is the mode
    without that last factor. Whole ties mean that no axis is favoured.
    """
    modes = [(1.0, 0, -1, 0)]
    waiting = [(_COST, 0, 0, 1)]
    for index in range(1, max_size + 1):
        modes.append(heappop(waiting))
        penalty, parent, axis, frequency = modes[-1]
        if axis + 1 < n_features:
            heappush(waiting, (penalty, parent, axis + 1, frequency))
            heappush(waiting, (penalty * _COST, index, axis + 1, 1))
        if axis == modes[parent][2] + 1:
            higher = modes[parent][0] * _COST * (frequency + 1) ** _POWER
            heappush(waiting, (higher, parent, axis, frequency + 1))
    return [mode for mode in modes if mode[0] < waiting[0][0]]


def _spread_landmarks(coordinates: np.ndarray, size: int) -> np.ndarray:
    """Start from the first of the shuffled points, and move each to the mean of those nearest it.

    Written out because scikit-learn's k-means starts OpenMP threads, which do not survive a fork.
    """
    points = np.ascontiguousarray(coordinates[:, : _POINTS_PER_LANDMARK * size].T)
    landmarks = points[:size]
    for _ in range(_LLOYD_STEPS if len(points) > size else 0):
        half_norms = (landmarks**2).sum(axis=1) / 2
        parts = blocks(len(points), 1024)
        nearest = np.concatenate([(points[p] @ landmarks.T - half_norms).argmax(1) for p in parts])
        _, cluster, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        landmarks = csr_array((1 / sizes[cluster], (cluster, np.arange(len(points))))) @ points
    return landmarks.T.copy()
