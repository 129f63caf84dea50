"""A full box of cosines, fitted to counts on a fine grid.

The rows are read once, into a histogram with two folds. Tuning and fitting then take a time that
does not depend on their number.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from regression.cells import ATOM_SHARE, GridSmoother, cells_per_axis, find_snaps
from regression.cosines import Penalty, Shape, analyse, cells_for, coarsen, resize, synthesise
from regression.multilevel import EmptyRegionCorrection
from regression.sample import Sample
from regression.scaling import CubeMap
from regression.scores import HeldOut, fitted_classes
from regression.solve import solve_penalised
from regression.threads import blocks, spread

_TUNING_TOLERANCE = 5e-3
_FINAL_TOLERANCE = 5e-4
_LOWEST_CUTOFF = 0.5
_CHEAP_CUTOFF = 4
_AGREEMENT = 0.7  # at 1, on an even density, a trial would just break even
_HIGH_ORDER = 4
_RIDGE = 0.1
_CELLS_PER_TASK = 1 << 16


@dataclass(frozen=True)
class _Trial:
    penalty: Penalty
    coefficients: np.ndarray  # (n_fitted_classes, 2, *modes)
    table: np.ndarray  # (n_fitted_classes, 2, *inner cells), less the prior
    held_out: HeldOut
    loss: float


class GridFit:
    """The search for the smoothing of one histogram, by two-fold cross-validation.

    `counts` comes from `histogram`, and `sample` from the same rows.
    """

    name = "grid"

    def __init__(self, to_cube: CubeMap, counts: np.ndarray, sample: Sample) -> None:
        self.to_cube = to_cube
        self._cells: Shape = (cells_per_axis(counts.ndim - 2, len(counts)),) * (counts.ndim - 2)
        self._n_points = sample.population
        self._snaps = find_snaps(to_cube(sample.points), sample.counts.sum(axis=0), self._cells[0])
        shares = (counts / counts.sum()).astype(np.float32)
        flat = shares.reshape(len(shares), 2, -1)
        # A heavy cell that is mostly in one fold holds one point, often repeated. New rows will
        # land on it too, so it goes in both folds.
        first, second = flat.sum(axis=0)
        lopsided = np.maximum(first, second) > 4 * np.minimum(first, second)
        atoms = np.flatnonzero(lopsided & (first + second > ATOM_SHARE))
        flat[:, :, atoms] = flat[:, :, atoms].mean(axis=1, keepdims=True)

        fold, cell = np.nonzero(flat.sum(axis=0))
        self._held_out_counts = np.ascontiguousarray(flat[:, fold, cell], np.float64)
        self._slot_in_other_fold = (1 - fold) * flat.shape[2] + cell

        mass = shares.sum(axis=0)
        self._prior = fitted_classes(flat.sum(axis=(1, 2))).reshape(-1, *[1] * mass.ndim)
        excess = fitted_classes(shares) - self._prior * mass
        self._density = self._typical_density(mass)
        # In these units a typical row sees a density of 1, in each fold.
        self._sums = np.concatenate([mass[None], excess]) * (2 / self._density)
        self._coarsened: dict[Shape, np.ndarray] = {}
        self._tried: set[tuple[float, ...]] = set()
        self._best = self._scan()

    @property
    def held_out(self) -> HeldOut:
        """The out-of-fold scores at the chosen smoothing."""
        return self._best.held_out

    def smoother(self) -> GridSmoother:
        """Fit both folds together."""
        # Twice the data supports a higher cutoff: for k derivatives, by 2^(1 / (m + 2k)). Rougher
        # functions than the penalty expects want a little more.
        penalty = self._best.penalty
        penalty = penalty.scaled(2 ** (1 / (len(self._cells) + 2 * penalty.order - 1)))
        start = self._best.coefficients.mean(axis=1, keepdims=True)
        coefficients = self._solve(penalty, start, final=True)
        table = self._prior + synthesise(coefficients, self._cells, whole=True)
        return GridSmoother(table[:, 0].astype(np.float64), self._snaps)

    def _typical_density(self, mass: np.ndarray) -> float:
        """Return the geometric mean, over rows, of the density on a coarse grid."""
        coarse = coarsen(mass, (16,) * len(self._cells)).sum(axis=0)
        occupied = coarse[coarse > 0]
        return float(16 ** len(self._cells) * np.exp(occupied @ np.log(occupied)))

    def _scan(self) -> _Trial:
        """Look at every octave, as a fine pattern is invisible at a coarse cutoff."""
        n_axes = len(self._cells)
        octaves = 2.0 ** np.arange(np.log2(_LOWEST_CUTOFF), np.log2(self._cells[0]))
        affordable = octaves <= self._n_points ** (1 / n_axes)
        candidates = list(np.outer(octaves[affordable], np.ones(n_axes)))
        # A fine pattern along some axes is lost in the noise of a fit that is fine along all.
        for axes in list(product((False, True), repeat=n_axes))[1:-1]:
            candidates += list(np.where(axes, octaves[-3:, None], _LOWEST_CUTOFF))

        best, residuals = self._try(Penalty(candidates[0], order=2), None), None
        for cutoffs in candidates[1:]:
            penalty = Penalty(cutoffs, order=2)
            if (cutoffs <= best.penalty.cutoffs).all():
                continue
            if cutoffs.max() > _CHEAP_CUTOFF:
                if residuals is None:
                    residuals = analyse(self._sums[1:] - self._sums[0] * best.table, self._cells)
                if not _folds_agree(residuals, penalty, self._modes(penalty)):
                    continue
            trial = self._try(penalty, best)
            if trial.loss < best.loss:
                best, residuals = trial, None
        return best

    def refine(self) -> None:
        """Tune the cutoff between octaves, for a low and a high order, and then axis by axis."""
        low_order = self._either_way(self._best, 2**-0.5)
        high_order = self._try(replace(low_order.penalty, order=_HIGH_ORDER), low_order)
        high_order = self._either_way(high_order, 2**-0.25)
        best = before = high_order if high_order.loss < low_order.loss else low_order
        # A feature that matters less wants a lower cutoff, which lets the others' rise.
        for axis in np.eye(len(self._cells)) if len(self._cells) > 1 else ():
            cutoffs = best.penalty.cutoffs
            search = self._either_way if cutoffs @ axis < cutoffs.max() else self._descend
            best = search(best, 0.5**axis)
        self._best = best if best is before else self._descend(best, 2**0.25)

    def _either_way(self, best: _Trial, factor: np.ndarray | float) -> _Trial:
        moved = self._descend(best, factor)
        return self._descend(best, 1 / factor) if moved is best else moved

    def _descend(self, best: _Trial, factor: np.ndarray | float) -> _Trial:
        """Multiply the cutoffs by `factor` for as long as that helps."""
        for _ in range(6):
            penalty = best.penalty.scaled(factor)
            if penalty.cutoffs.min() < _LOWEST_CUTOFF / 4 or penalty.cutoffs.max() > self._cells[0]:
                break
            if penalty.key in self._tried or (trial := self._try(penalty, best)).loss >= best.loss:
                break
            best = trial
        return best

    def _try(self, penalty: Penalty, nearby: _Trial | None) -> _Trial:
        start = None if nearby is None else nearby.coefficients
        coefficients = self._solve(penalty, start)
        table = synthesise(coefficients, self._cells)
        scores = table.reshape(len(table), -1).take(self._slot_in_other_fold, axis=1)
        scores += self._prior.reshape(-1, 1)
        held_out = HeldOut(scores, self._held_out_counts, self._n_points)
        self._tried.add(penalty.key)
        return _Trial(penalty, coefficients, table, held_out, held_out.loss())

    def _modes(self, penalty: Penalty) -> Shape:
        """Beyond these, the penalty leaves about 1% of a mode or less."""
        reach = 3 if penalty.order == 2 else 2
        return tuple(min(self._cells[0], int(reach * cutoff) + 2) for cutoff in penalty.cutoffs)

    def _solve(self, penalty: Penalty, start: np.ndarray | None, final: bool = False) -> np.ndarray:
        """Minimise the penalised squared error for all classes: on each fold, or on both."""
        tolerance, cells_per_mode = (_FINAL_TOLERANCE, 3) if final else (_TUNING_TOLERANCE, 1.2)
        modes = self._modes(penalty)
        cells = tuple(min(self._cells[0], n) for n in cells_for(modes, cells_per_mode, least=16))
        if cells not in self._coarsened:
            self._coarsened[cells] = coarsen(self._sums, cells)
        sums = self._coarsened[cells]
        sums = sums.mean(axis=1, keepdims=True) if final else sums

        # The ridge draws empty regions to the prior, and so bounds the condition number.
        freedom = float(np.maximum(penalty.cutoffs, 1).prod())
        ridge = _RIDGE * freedom / (self._n_points * self._density)
        diagonal = penalty.diagonal(modes) + ridge
        diagonal.flat[0] = 0  # the intercept is free

        def solve(folds: slice) -> np.ndarray:
            mass, excess = sums[0, folds], sums[1:, folds]
            return solve_penalised(
                lambda coefficients: analyse(mass * synthesise(coefficients, cells), modes),
                diagonal,
                analyse(excess, modes),
                tolerance,
                None if start is None else resize(start[:, folds], modes),
                EmptyRegionCorrection(mass, penalty, modes, ridge),
            )

        tasks = blocks(sums.shape[1], _CELLS_PER_TASK // sums[1:, 0].size)
        return np.concatenate(list(spread(solve, tasks)), axis=1)


def _folds_agree(residuals: np.ndarray, penalty: Penalty, modes: Shape) -> bool:
    """Whether each fold's smoothed residual predicts the other's: a cheap forecast of a trial."""
    kept = resize(residuals, modes)
    smoothed = kept / (1 + penalty.diagonal(modes))
    return bool(2 * np.vdot(smoothed, kept[:, ::-1]) > _AGREEMENT * np.vdot(smoothed, smoothed))
