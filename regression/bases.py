"""Bases for any number of features, scaled so that the penalty is the coefficients' norm."""

from heapq import heappop, heappush
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from regression.migrations import State, upgrade_landmarks
from regression.threads import blocks

# A factor cos(π l x) multiplies a mode's penalty by _COST * l**_POWER.
_COST = 8.0
_POWER = 3
_MAX_MODES = 1000
_MAX_LANDMARKS = 2000
_POINTS_PER_LANDMARK = 10
_LLOYD_STEPS = 2
_CACHED_VALUES = 1 << 16
_LINEAR_SLOPE = 0.05
_JITTER = 1e-6


class Basis(Protocol):
    """A finite set of functions on the unit cube."""

    name: str
    size: int

    def __call__(self, coordinates: np.ndarray, dtype: type = np.float64) -> np.ndarray:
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
        self._tabulate(_cheapest_modes(n_features, max(max_size, n_features)))

    def __setstate__(self, state: State) -> None:
        if "_modes" in state:  # as version 0.1.0 pickled it
            self._tabulate(state.pop("_modes"))
        vars(self).update(state)

    def _tabulate(self, modes: list[tuple[float, int, int, int]]) -> None:
        n_features = 1 + max(axis for _, _, axis, _ in modes)
        self.size = len(modes) - 1
        self._penalties = np.array([penalty for penalty, *_ in modes[1:]])
        factors: list[list[tuple[int, int]]] = [[]]
        for _, parent, axis, frequency in modes[1:]:
            factors.append([*factors[parent], (axis, frequency)])
        # Each mode is a product of rows from one table of cosines, padded with the constant.
        depth = max(map(len, factors))
        padded = np.array([own + [(0, 0)] * (depth - len(own)) for own in factors[1:]])
        codes, rows = np.unique(padded @ [1, n_features], return_inverse=True)
        self._frequencies, self._axes = np.divmod(codes, n_features)
        self._rows = rows.reshape(self.size, depth).T

    def __call__(self, coordinates: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        # Single precision gives the cosines twenty times faster.
        angles = (np.pi * self._frequencies[:, None] * coordinates[self._axes]).astype(np.float32)
        table: np.ndarray = np.cos(angles).astype(dtype, copy=False)
        table[self._frequencies > 0] *= 2**0.5
        values = table[self._rows[0]]
        for rows in self._rows[1:]:
            values *= table[rows]
        return values

    def whitening(self) -> np.ndarray:
        return np.diag(self._penalties**-0.5)


class MaternLandmarks:
    """Matérn-3/2 bumps on landmarks: a Sobolev penalty on the whole space.

    `length` is relative to a typical distance. With a `stretch`, distances are taken after that
    matrix, and faint linear terms keep in play any direction that it leaves out.
    """

    name = "kernel"

    def __init__(
        self,
        coordinates: np.ndarray,
        max_size: int,
        length: float = 1.0,
        stretch: np.ndarray | None = None,
    ) -> None:
        self._stretch, self._centre = stretch, coordinates.mean(axis=1, keepdims=True)
        points = self._stretched(coordinates - self._centre)
        typical_distance = np.sqrt(2 * np.vdot(points, points) / points.shape[1]) or 1.0
        self._rate = np.sqrt(3) / (length * typical_distance)
        # On many points, more than one landmark to three of them gains next to nothing.
        worthwhile = np.clip(points.shape[1] // 3, _MAX_LANDMARKS // 4, _MAX_LANDMARKS)
        landmarks = _spread_landmarks(self._rate * points, min(max_size, int(worthwhile)))
        # With two more columns here and two more rows of points, one product gives |x - z|².
        self._left = np.c_[-2 * landmarks, (landmarks**2).sum(axis=1), np.ones(len(landmarks))]
        # So that both precisions have the same functions.
        self._rounded_left = self._left.astype(np.float32)
        self.size = len(landmarks) + (0 if stretch is None else len(coordinates))

    def __setstate__(self, state: State) -> None:
        vars(self).update(upgrade_landmarks(state))

    def __call__(self, coordinates: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        centred, n_bumps = coordinates - self._centre, len(self._left)
        values: np.ndarray = np.empty((self.size, centred.shape[1]), dtype)
        _matern(self._rounded_left, self._rate * self._stretched(centred), out=values[:n_bumps])
        values[n_bumps:] = _LINEAR_SLOPE * self._rate * centred[: self.size - n_bumps]
        return values

    def whitening(self) -> np.ndarray:
        gram, n_bumps = np.eye(self.size), len(self._left)
        _matern(self._left, self._left[:, :-2].T / -2, out=gram[:n_bumps, :n_bumps])
        return _invert_lower(np.linalg.cholesky(gram + _JITTER * np.eye(self.size)))

    def _stretched(self, points: np.ndarray) -> np.ndarray:
        return points if self._stretch is None else self._stretch @ points


def _matern(left: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    """Write (1 + d) exp(-d) for the distance d from each landmark to each point."""
    right = np.ones((len(points) + 2, points.shape[1]), out.dtype)
    right[:-2], right[-1] = points, np.einsum("ij,ij->j", points, points)
    np.matmul(left.astype(out.dtype, copy=False), right, out=out)
    for part in blocks(len(out), _CACHED_VALUES // points.shape[1]):
        distance = out[part]
        np.sqrt(np.abs(distance, out=distance), out=distance)
        decay = np.negative(distance)
        distance += 1
        distance *= np.exp(decay, out=decay)


def _invert_lower(matrix: np.ndarray) -> np.ndarray:
    """Invert a lower triangle by halves. NumPy has no such routine, and SciPy's holds the GIL."""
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
    landmarks, lifted = points[:size], np.c_[points, np.ones(len(points))].astype(np.float32)
    for _ in range(_LLOYD_STEPS if len(points) > size else 0):
        planes = np.vstack([landmarks.T, -(landmarks**2).sum(axis=1) / 2], dtype=np.float32)
        nearest = np.concatenate([(lifted[p] @ planes).argmax(1) for p in blocks(len(points), 512)])
        sizes = np.bincount(nearest)
        means = csr_array((1 / sizes[nearest], (nearest, np.arange(len(points))))) @ points
        landmarks = means[sizes > 0]
    return landmarks
