"""A preconditioner for penalised cosine fits to unevenly spread points.

The operator is about ``density(x) + penalty(frequency)``. Scaling by frequency alone takes the
density to be 1, which is far too stiff for smooth functions that live where there are no points.
Each level here adds the missing response at one scale, as in additive multigrid.
"""

from math import prod

import numpy as np

from regression.cosines import Penalty, Shape, analyse, cells_for, synthesise


class EmptyRegionCorrection:
    """The part of the inverse operator that a diagonal preconditioner misses."""

    def __init__(self, mass: np.ndarray, penalty: Penalty, modes: Shape, ridge: float) -> None:
        self._levels: list[tuple[np.ndarray, np.ndarray]] = []
        step = 4.0**penalty.order
        for octave in range(1, int(np.log2(4 * penalty.cutoffs.max()))):
            widths, cost = penalty.cutoffs / 2**octave, step**-octave
            level_modes = tuple(min(n, int(2 * w) + 1) for n, w in zip(modes, widths, strict=True))
            cells = cells_for(level_modes, 1, least=4)
            window = np.exp(-Penalty(widths, order=1).diagonal(level_modes))
            density = synthesise(np.sqrt(window) * analyse(mass, level_modes), cells, whole=True)
            density = np.maximum(density, 0) + ridge
            finer_levels = 1 / (density + step * cost) if self._levels else 1
            response = np.maximum(1 / (density + cost) - finer_levels, 0)
            if response.max() > 1:
                self._levels.append((window, response / prod(cells)))

    def __call__(self, residual: np.ndarray) -> np.ndarray:
        correction = np.zeros_like(residual)
        for window, response in self._levels:
            lowest = tuple(map(slice, residual.shape[: -window.ndim] + window.shape))
            values = synthesise(window * residual[lowest], response.shape[-window.ndim :], True)
            correction[lowest] += window * analyse(response * values, window.shape, whole=True)
        return correction
