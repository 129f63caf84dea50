"""A grid over a region, with a discrete ∫ |∇u|² h that is the same in every direction.

The usual 5- or 7-point stencil makes steep functions cheaper along the axes. A term in the mixed
second differences cancels that to leading order. Cells that the boundary crosses count by the
share of them that is inside, so the boundary has no staircase either.
"""

from functools import reduce
from itertools import combinations

import numpy as np
from scipy import sparse

from knncut.datasets.distribution import even_draws
from knncut.datasets.region import Region
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import check_memory

_SAMPLES_PER_CELL = 32
_MIN_CELLS_PER_AXIS = 3
_BYTES_PER_CELL = 1500


class Grid:
    """Nodes at the corners of nearly cubic cells; those of cells that meet the domain are kept.

    Attributes
    ----------
    nodes : ndarray of shape (n_nodes, dim)
    mass, weight : ndarray of shape (n_nodes,)
        Each node's share of ∫ ρ, and of ∫ h for h = ρ^power.
    stiffness : csr_array of shape (n_nodes, n_nodes)
        u @ stiffness @ u approximates ∫ |∇u|² h.
    """

    def __init__(self, region: Region, power: float, spacing: float) -> None:
        counts = np.maximum(np.round(region.sides / spacing), _MIN_CELLS_PER_AXIS)
        check_memory(
            counts.prod() * _BYTES_PER_CELL,
            f"A grid of {counts.prod():,.0f} cells",
            "Use a lower resolution, or tighter bounds.",
        )
        self._region, self._counts = region, counts.astype(int)
        self._periodic = region.period is not None
        self.spacing = region.sides / counts
        self._shape = tuple(self._counts + (not self._periodic))

        cell_mass, cell_weight = self._integrate_cells(power)
        to_corners = self._product({axis: self._mean(axis) for axis in range(region.dim)}).T
        self._kept = to_corners @ cell_mass > 0
        self.nodes = self._points(self._shape)[self._kept]
        self.mass = (to_corners @ cell_mass)[self._kept] / cell_mass.sum()
        self.weight = (to_corners @ cell_weight)[self._kept]

        axes = range(region.dim)
        stiffness = sum(self._square((axis,), cell_weight) for axis in axes)
        for pair in combinations(axes, 2):
            stiffness -= (
                (self.spacing[list(pair)] ** 2).sum() / 12 * self._square(pair, cell_weight)
            )
        self.stiffness = sparse.csr_array(stiffness)[self._kept][:, self._kept]

    def extend(self, values: Floats) -> Floats:
        """Values on all the box's nodes, with those outside the domain taken from the nearest."""
        from scipy.ndimage import distance_transform_edt

        everywhere = np.zeros(len(self._kept))
        everywhere[self._kept] = values
        nearest = distance_transform_edt(
            ~self._kept.reshape(self._shape), return_distances=False, return_indices=True
        )
        return everywhere.reshape(self._shape)[tuple(nearest)]

    def interpolate(self, extended: Floats, points: Floats) -> Floats:
        """The result of `extend` between the nodes."""
        from scipy.ndimage import map_coordinates

        places = ((points - self._region.low) / self.spacing).T
        mode = "grid-wrap" if self._periodic else "nearest"
        return map_coordinates(extended, places, order=1, mode=mode)

    def signed_distance(self, inside: Flags, reach: float) -> Floats:
        """Each node's distance into a set of nodes, negative outside it, and at most `reach`."""
        from scipy.spatial import KDTree

        places, distance = self.nodes - self._region.low, np.empty(len(inside))
        for side, sign in ((inside, 1), (~inside, -1)):
            others = KDTree(places[~side], boxsize=self._region.period)
            gaps = others.query(places[side], distance_upper_bound=reach)[0]
            distance[side] = sign * (np.minimum(gaps, reach) - self.spacing.min() / 2)
        return distance

    def smaller_side(self, inside: Flags) -> float:
        """The mass of a set of nodes or of the rest, whichever is less."""
        return float(min(self.mass @ inside, self.mass @ ~inside))

    def _points(self, shape: tuple[int, ...]) -> Floats:
        return self._region.low + self.spacing * np.indices(shape).reshape(len(shape), -1).T

    def _integrate_cells(self, power: float) -> tuple[Floats, Floats]:
        corners = self._points(tuple(self._counts))
        mass, weight = np.zeros((2, len(corners)))
        for offset in even_draws(_SAMPLES_PER_CELL, self._region.dim):
            density = self._region.density(corners + offset * self.spacing)
            mass += density
            weight += (density > 0) * density**power
        volume = self.spacing.prod() / _SAMPLES_PER_CELL
        return volume * mass, volume * weight

    def _ends(self, axis: int) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Along one axis, the maps from nodes to the lower and upper end of each cell."""
        cells, nodes = np.arange(self._counts[axis]), sparse.eye_array(self._shape[axis]).tocsr()
        return nodes[cells], nodes[(cells + 1) % self._shape[axis]]

    def _mean(self, axis: int) -> sparse.csr_array:
        lower, upper = self._ends(axis)
        return (lower + upper) / 2

    def _slope(self, axis: int) -> sparse.csr_array:
        lower, upper = self._ends(axis)
        return (upper - lower) / self.spacing[axis]

    def _product(self, along: dict[int, sparse.csr_array]) -> sparse.csr_array:
        """One map along each axis, applied to the whole grid."""
        factors = [along[axis] for axis in sorted(along)]
        return reduce(lambda left, right: sparse.kron(left, right, format="csr"), factors)

    def _square(self, axes: tuple[int, ...], cell_weight: Floats) -> sparse.csr_array:
        """The form ∫ (∂u)² h, where ∂ differentiates once along each of these axes."""
        derivative, averaging = {}, {}
        for axis, (n_cells, n_nodes) in enumerate(zip(self._counts, self._shape, strict=True)):
            derivative[axis] = self._slope(axis) if axis in axes else sparse.eye_array(n_nodes)
            averaging[axis] = sparse.eye_array(n_cells) if axis in axes else self._mean(axis)
        operator = self._product(derivative)
        return operator.T @ sparse.diags_array(self._product(averaging).T @ cell_weight) @ operator
