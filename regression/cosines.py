"""Cosine series on the unit cube, sampled at the centres of a regular grid of cells.

The last ``len(shape)`` axes of an array are the cube's; any before them are a batch. Cosines are
flat at the faces, so data is kept an eighth of the cube away from each, where the fit can keep its
slope. Values and masses are held only for the inner cells, unless ``whole`` is set.
"""

from dataclasses import dataclass
from functools import lru_cache, reduce
from math import prod

import numpy as np
from scipy import fft

Shape = tuple[int, ...]

# On short axes a matrix product beats the fast transform.
_MAX_MATRIX_CELLS = 256

# The share of an axis that is empty at each end.
MARGIN = 1 / 8


def inner_cells(n_cells: int, whole: bool = False) -> range:
    """Return which of an axis's cells are held."""
    margin = 0 if whole else int(n_cells * MARGIN)
    return range(margin, n_cells - margin)


@lru_cache(maxsize=256)
def _cosine_matrix(n_modes: int, n_cells: int, whole: bool) -> np.ndarray:
    """Return the orthonormal cosines at the cell centres, a row for each mode."""
    cosines = fft.idct(np.eye(n_modes, n_cells, dtype=np.float32), norm="ortho") * n_cells**0.5
    return cosines.take(inner_cells(n_cells, whole), axis=1)


def _apply(matrix: np.ndarray, array: np.ndarray, axis: int) -> np.ndarray:
    """Multiply by `matrix` along a negative `axis`, with no transposed copy."""
    if axis == -1:
        product = array.reshape(-1, array.shape[-1]) @ matrix.T
    else:
        product = matrix @ array.reshape(-1, array.shape[axis], prod(array.shape[axis + 1 :]))
    return product.reshape(*array.shape[:axis], -1, *array.shape[axis:][1:])


def synthesise(coefficients: np.ndarray, cells: Shape, whole: bool = False) -> np.ndarray:
    """Evaluate a series in the orthonormal cosines at the centres of `cells`."""
    values = coefficients
    for axis in range(-1, -len(cells) - 1, -1):
        n_cells = cells[axis]
        if n_cells <= _MAX_MATRIX_CELLS:
            values = _apply(_cosine_matrix(values.shape[axis], n_cells, whole).T, values, axis)
        else:
            held = inner_cells(n_cells, whole)
            values = fft.idct(values, n=n_cells, axis=axis, norm="ortho") * n_cells**0.5
            values = values.take(np.arange(held.start, held.stop), axis)
    return values


def analyse(masses: np.ndarray, modes: Shape, whole: bool = False) -> np.ndarray:
    """Sum `masses` against each of the lowest `modes` cosines: the adjoint of `synthesise`."""
    for axis in range(-len(modes), 0):
        n_cells = masses.shape[axis] if whole else masses.shape[axis] * 4 // 3
        if n_cells <= _MAX_MATRIX_CELLS:
            masses = _apply(_cosine_matrix(modes[axis], n_cells, whole), masses, axis)
        else:
            margin = np.zeros_like(masses.take(np.arange(inner_cells(n_cells, whole).start), axis))
            padded = np.concatenate([margin, masses], axis)
            spectrum = fft.dct(padded, n=n_cells, axis=axis, norm="ortho")
            masses = spectrum.take(np.arange(modes[axis]), axis) * n_cells**0.5
    return masses


def resize(coefficients: np.ndarray, modes: Shape) -> np.ndarray:
    """Cut a series, or pad it with zeros, to `modes`."""
    resized = np.zeros(coefficients.shape[: -len(modes)] + modes, coefficients.dtype)
    shared = tuple(map(slice, np.minimum(coefficients.shape, resized.shape)))
    resized[shared] = coefficients[shared]
    return resized


def coarsen(masses: np.ndarray, cells: Shape) -> np.ndarray:
    """Halve each axis, adding neighbours, until it has as few cells as `cells` asks."""
    for axis in range(-len(cells), 0):
        while masses.shape[axis] > len(inner_cells(cells[axis])):
            moved = np.moveaxis(masses, axis, 0)
            masses = np.moveaxis(moved[::2] + moved[1::2], 0, axis)
    return masses


def cells_for(modes: Shape, cells_per_mode: float, least: int) -> Shape:
    """Return for each axis the least power of two with `cells_per_mode` cells to each mode."""
    return tuple(max(least, 1 << int(np.ceil(np.log2(cells_per_mode * n)))) for n in modes)


@dataclass(frozen=True)
class Penalty:
    """The cost (Σ_j (l_j / cutoffs_j)²)^order of frequency l: a Sobolev seminorm."""

    cutoffs: np.ndarray  # for each axis, the frequency that is halved where the density is 1
    order: int

    @property
    def key(self) -> tuple[float, ...]:
        """The same for penalties that differ only by rounding."""
        return self.order, *self.cutoffs.round(6)

    def scaled(self, factor: np.ndarray | float) -> "Penalty":
        """Multiply the cutoffs by `factor`."""
        return Penalty(self.cutoffs * factor, self.order)

    def diagonal(self, modes: Shape) -> np.ndarray:
        """Return the cost of every frequency in the box `modes`."""
        terms = [(np.arange(n) / c) ** 2 for n, c in zip(modes, self.cutoffs, strict=True)]
        return reduce(np.add.outer, terms).astype(np.float32) ** self.order
