"""Between points and the cells of a fine grid: counting rows in, and looking values up."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from regression.cosines import MARGIN, inner_cells
from regression.migrations import State, upgrade_smoother
from regression.rows import Rows
from regression.scaling import CubeMap
from regression.threads import blocks, spread

MAX_FEATURES = 3
ATOM_SHARE = 0.01  # a value that holds this much of the weight will be seen again
_CELLS_PER_AXIS = {1: 4096, 2: 256, 3: 64}
_MAX_COUNTS_PER_FOLD = 1 << 23


def _position(coordinates: np.ndarray, side: int, margin: float = MARGIN) -> np.ndarray:
    """Convert coordinates in [0, 1] to units of cells. Even 1 falls in an inner cell."""
    return coordinates * (side * (1 - 2 * margin) - 1e-6) + side * margin


def cells_per_axis(n_features: int, n_classes: int) -> int:
    """Return the side of the finest grid, margins included."""
    side = _CELLS_PER_AXIS[n_features]
    while n_classes * side**n_features > _MAX_COUNTS_PER_FOLD and side > 16:
        side //= 2
    return side


def histogram(rows: Rows, to_cube: CubeMap) -> np.ndarray:
    """Add up the weights by class, fold and cell, in shape (n_classes, 2, *inner cells).

    A point's hash picks its fold, so copies stay together and histograms of chunks add up.
    """
    n_features = rows.points.shape[1]
    side = cells_per_axis(n_features, rows.n_classes)
    held = inner_cells(side)

    def slots(block: slice) -> np.ndarray:
        index = 2 * rows.labels[block] + (rows.hashes[block] & 1).view(np.int64)
        for coordinate in to_cube(rows.points[block]):
            index = index * len(held) + _position(coordinate, side).astype(np.intp) - held.start
        return index

    slot = np.concatenate(list(spread(slots, blocks(len(rows.hashes)))))
    shape = (rows.n_classes, 2) + (len(held),) * n_features
    return np.bincount(slot, rows.weights, np.prod(shape)).reshape(shape)


def find_snaps(
    coordinates: np.ndarray, weights: np.ndarray, side: int
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each axis with often-repeated values, pair each cell's mean position with its centre.

    The fit saw such a value at the centre of its cell, so that is where a query must look it up.
    """
    snaps = {}
    for axis, position in enumerate(_position(coordinates, side)):
        value_of_point = np.unique(position, return_inverse=True)[1]
        if np.bincount(value_of_point, weights).max() > ATOM_SHARE * weights.sum():
            cells, cell = np.unique(position.astype(np.intp), return_inverse=True)
            means = np.bincount(cell, weights * position) / np.bincount(cell, weights)
            snaps[axis] = np.r_[0, means, side], np.r_[0, cells + 0.5, side]
    return snaps


@dataclass(frozen=True)
class GridSmoother:
    """A cosine series, tabulated at the cell centres and interpolated between them."""

    table: np.ndarray  # (n_fitted_classes, *cells)
    snaps: dict[int, tuple[np.ndarray, np.ndarray]]
    margin: float = MARGIN

    def __setstate__(self, state: State) -> None:
        vars(self).update(upgrade_smoother(state))

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        position = _position(coordinates, self.table.shape[-1], self.margin)
        for axis, (knots, centres) in self.snaps.items():
            position[axis] = np.interp(position[axis], knots, centres)
        position -= 0.5
        return np.array(
            [map_coordinates(values, position, order=1, mode="nearest") for values in self.table]
        )
