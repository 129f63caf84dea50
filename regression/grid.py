"""Up to three features: a full box of cosines, fitted to counts on a fine grid.

The rows are read once, into a histogram with two folds. Tuning and fitting then take a time that
does not depend on their number.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates

from regression.cosines import Penalty, Shape, analyse, cells_for, coarsen, resize, synthesise
from regression.multilevel import EmptyRegionCorrection
from regression.rows import Rows, blocks
from regression.scaling import CubeMap
from regression.scores import HeldOut, fitted_classes
from regression.solve import solve_penalised

MAX_FEATURES = 3
_CELLS_PER_AXIS = {1: 4096, 2: 256, 3: 64}
_MAX_COUNTS_PER_FOLD = 1 << 23
_HEAVY_CELL_SHARE = 0.01
_TUNING_TOLERANCE = 2e-3
_FINAL_TOLERANCE = 2e-4
_LOWEST_CUTOFF = 0.5
_RIDGE = 0.1
# Cosines are flat at the ends of the cube. An empty margin lets the fit keep its slope there.
_MARGIN = 0.1


def _position(coordinates: np.ndarray, side: int) -> np.ndarray:
    """Convert coordinates in [0, 1] to units of cells."""
    return coordinates * (side * (1 - 2 * _MARGIN)) + side * _MARGIN


def histogram(rows: Rows, to_cube: CubeMap) -> np.ndarray:
    """Add up the weights by class, fold and cell, in shape (n_classes, 2, *cells).

    A point's hash picks its fold, so copies stay together and histograms of chunks add up.
    """
    n_features = rows.points.shape[1]
    side = _CELLS_PER_AXIS[n_features]
    while rows.n_classes * side**n_features > _MAX_COUNTS_PER_FOLD and side > 16:
        side //= 2
    slot = np.empty(len(rows.points), np.intp)
    for block in blocks(len(slot)):
        index = 2 * rows.labels[block] + (rows.hashes[block] & 1).view(np.int64)
        for coordinate in to_cube(rows.points[block]):
            index = index * side + _position(coordinate, side).astype(np.intp)
        slot[block] = index
    shape = (rows.n_classes, 2) + (side,) * n_features
    return np.bincount(slot, rows.weights, np.prod(shape)).reshape(shape)


@dataclass(frozen=True)
class GridSmoother:
    """A cosine series, tabulated at the cell centres and interpolated between them."""

    table: np.ndarray  # (n_fitted_classes, *cells)

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        position = _position(coordinates, self.table.shape[-1]) - 0.5
        return np.array(
            [map_coordinates(values, position, order=1, mode="nearest") for values in self.table]
        )


@dataclass(frozen=True)
class _Trial:
    penalty: Penalty
    coefficients: np.ndarray  # (n_fitted_classes, 2, *modes)
    held_out: HeldOut
    loss: float


class GridFit:
    """The search for the smoothing of one histogram, by two-fold cross-validation."""

    def __init__(self, counts: np.ndarray, n_points: float) -> None:
        self._cells: Shape = counts.shape[2:]
        self._n_points = n_points
        shares = (counts / counts.sum()).astype(np.float32)
        # A heavy cell is an atom of the distribution: new rows land in it too, so both folds do.
        flat = shares.reshape(len(shares), 2, -1)
        heavy = np.flatnonzero(flat.sum(axis=(0, 1)) > _HEAVY_CELL_SHARE)
        flat[:, :, heavy] = flat[:, :, heavy].mean(axis=1, keepdims=True)

        fold, cell = np.nonzero(flat.sum(axis=0))
        self._held_out_counts = np.ascontiguousarray(flat[:, fold, cell], np.float64)
        self._slot_in_other_fold = (1 - fold) * flat.shape[2] + cell

        mass = shares.sum(axis=0)
        self._prior = fitted_classes(flat.sum(axis=(1, 2))).reshape(-1, *[1] * mass.ndim)
        excess = fitted_classes(shares) - self._prior * mass
        self._density = self._typical_density(mass)
        # In these units a typical row sees a density of 1, in each fold.
        self._sums = np.concatenate([mass[None], excess]) * (2 / self._density)
        self._best = self._scan()

    @property
    def held_out(self) -> HeldOut:
        """The out-of-fold scores at the chosen smoothing."""
        return self._best.held_out

    def smoother(self, calibrated: bool) -> GridSmoother:
        """Fit both folds together, for a link that is or is not `calibrated` on `held_out`."""
        # Twice the data supports a higher cutoff, by an exponent between those for a jump,
        # 1 / (m + 1), and for two derivatives, 1 / (m + 4). But a calibrated link already undoes
        # the blur of the folds' cutoff, and would overshoot with another.
        factor = 1 if calibrated else 2 ** (1 / (len(self._cells) + 3))
        penalty = self._best.penalty.scaled(factor)
        start = self._best.coefficients.mean(axis=1, keepdims=True)
        sums = self._sums.mean(axis=1, keepdims=True)
        coefficients = self._solve(sums, penalty, start, _FINAL_TOLERANCE, cells_per_mode=3)
        table = self._prior + synthesise(coefficients, self._cells)
        return GridSmoother(table[:, 0].astype(np.float64))

    def _typical_density(self, mass: np.ndarray) -> float:
        """Return the geometric mean, over rows, of the density on a coarse grid."""
        coarse = coarsen(mass, (16,) * len(self._cells)).sum(axis=0)
        occupied = coarse[coarse > 0]
        return float(coarse.size * np.exp(occupied @ np.log(occupied)))

    def _scan(self) -> _Trial:
        n_axes = len(self._cells)
        # Every octave is tried, as a fine pattern is invisible at a coarse cutoff.
        highest = min(self._cells[0] / 2, self._n_points ** (1 / n_axes))
        best = trial = self._try(Penalty(np.full(n_axes, _LOWEST_CUTOFF), order=2), None)
        for _ in range(round(np.log2(highest / _LOWEST_CUTOFF))):
            trial = self._try(trial.penalty.scaled(2), trial)
            best = trial if trial.loss < best.loss else best
        return best

    def refine(self) -> None:
        """Tune the cutoffs between octaves and axis by axis, and try a higher order."""
        best, n_axes = self._best, len(self._cells)
        stiffer = self._try(replace(best.penalty, order=3), best)
        best = stiffer if stiffer.loss < best.loss else best
        # A feature that matters less wants a lower cutoff, which lets the others' rise.
        for axis in range(n_axes if n_axes > 1 else 0):
            best = self._descend(best, np.where(np.arange(n_axes) == axis, 0.5, 1.0))
        raised = self._descend(best, np.sqrt(2))
        self._best = self._descend(best, np.sqrt(0.5)) if raised is best else raised

    def _descend(self, best: _Trial, factor: np.ndarray | float) -> _Trial:
        """Multiply the cutoffs by `factor` for as long as that helps."""
        for _ in range(6):
            penalty = best.penalty.scaled(factor)
            if penalty.cutoffs.min() < _LOWEST_CUTOFF / 4 or penalty.cutoffs.max() > self._cells[0]:
                break
            trial = self._try(penalty, best)
            if trial.loss >= best.loss:
                break
            best = trial
        return best

    def _try(self, penalty: Penalty, nearby: _Trial | None) -> _Trial:
        start = None if nearby is None else nearby.coefficients
        coefficients = self._solve(self._sums, penalty, start, _TUNING_TOLERANCE, 1.5)
        table = self._prior + synthesise(coefficients, self._cells)
        scores = table.reshape(len(table), -1).take(self._slot_in_other_fold, axis=1)
        held_out = HeldOut(scores, self._held_out_counts, self._n_points)
        return _Trial(penalty, coefficients, held_out, held_out.loss())

    def _solve(
        self,
        sums: np.ndarray,
        penalty: Penalty,
        start: np.ndarray | None,
        tolerance: float,
        cells_per_mode: float,
    ) -> np.ndarray:
        """Minimise the penalised squared error for all classes and folds in one solve."""
        side = self._cells[0]
        # At three times the cutoff the penalty leaves at most 1% of a mode.
        modes = tuple(min(side, int(3 * cutoff) + 2) for cutoff in penalty.cutoffs)
        cells = tuple(min(side, n) for n in cells_for(modes, cells_per_mode, least=16))
        sums = coarsen(sums, cells)
        mass, excess = sums[0], sums[1:]

        # The ridge draws empty regions to the prior, and so bounds the condition number.
        freedom = float(np.maximum(penalty.cutoffs, 1).prod())
        ridge = _RIDGE * freedom / (self._n_points * self._density)
        diagonal = penalty.diagonal(modes) + ridge
        diagonal.flat[0] = 0  # the intercept is free
        return solve_penalised(
            lambda coefficients: analyse(mass * synthesise(coefficients, cells), modes),
            diagonal,
            analyse(excess, modes),
            tolerance,
            None if start is None else resize(start, modes),
            EmptyRegionCorrection(mass, penalty, modes, ridge),
        )
