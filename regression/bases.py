"""Bases for any number of features, scaled so that the penalty is the coefficients' norm."""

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
        # A mode is (penalty, its parent, its last axis, that axis's frequency): the parent is the
        # mode without that last factor. Growing a bound keeps whole ties, so no axis is favoured.
        bound = _COST
        modes = self._modes_within(bound, n_features)
        for _ in range(200):
            bound *= 1.25
            larger = self._modes_within(bound, n_features, max_size)
            if len(larger) > max_size:
                break
            modes = larger
        self._modes = modes
        self.size = len(modes) - 1

    @staticmethod
    def _modes_within(
        bound: float, n_features: int, max_size: float = np.inf
    ) -> list[tuple[float, int, int, int]]:
        modes = [(1.0, 0, -1, 0)]
        for parent, (penalty, _, last_axis, _) in enumerate(modes):
            highest = int((bound / (penalty * _COST)) ** (1 / _POWER))
            modes.extend(
                (penalty * _COST * frequency**_POWER, parent, axis, frequency)
                for frequency in range(1, highest + 1)
                for axis in range(last_axis + 1, n_features)
            )
            if len(modes) > max_size:
                break
        return modes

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
        worthwhile = np.clip(coordinates.shape[1] // 3, _MAX_LANDMARKS // 2, _MAX_LANDMARKS)
        landmarks = _spread_landmarks(coordinates, min(max_size, int(worthwhile)))
        self._centre = landmarks.mean(axis=1, keepdims=True)
        self._landmarks = landmarks
        typical_distance = np.sqrt(2 * coordinates.var(axis=1).sum()) or 1.0
        self._rate = np.sqrt(3) / (relative_length * typical_distance)
        self.size = landmarks.shape[1]

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        landmarks = self._rate * (self._landmarks - self._centre)
        points = self._rate * (coordinates - self._centre)
        distance = (-2 * landmarks.T) @ points
        distance += (landmarks**2).sum(axis=0)[:, None]
        distance += (points**2).sum(axis=0)
        np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
        values = np.exp(-distance)
        distance += 1
        values *= distance
        return values

    def whitening(self) -> np.ndarray:
        factor = np.linalg.cholesky(self(self._landmarks) + 1e-9 * np.eye(self.size))
        # SciPy's triangular solve measures slower: its BLAS threads compete with NumPy's.
        return np.linalg.inv(factor)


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
