"""Minimises the Cheeger ratio over phase fields: sets whose edge is blurred over a few cells.

A phase field u goes from 0 outside a set to 1 inside it, as (1 + tanh(distance / width)) / 2.
Its Modica–Mortola energy ∫ (3/2 width |∇u|² + 6 u² (1 - u)² / width) h is then the set's weighted
perimeter. The energy is smooth, and the edge can rest anywhere between the nodes.
"""

from itertools import combinations

import numpy as np
from scipy import sparse

from knncut.continuum.grid import Grid
from knncut.runtime.arrays import Flags, Floats, Integers

# A narrower edge is pinned to the grid's nodes, and so lines up with the axes.
_WIDTH_IN_CELLS = 2.0
_BAND_IN_WIDTHS = 4.0
_MAX_BAND_MOVES = 20
_KINK_ROUNDING = 1e-3
_N_MODES = 4
_N_THRESHOLDS = 24


class PhaseField:
    """The Cheeger problem on one grid. A set is given by each node's signed distance into it."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.width = _WIDTH_IN_CELLS * float(grid.spacing.max())

    def starts(self) -> list[Floats]:
        """Rough sets, best first: level sets of the coordinates and of low eigenfunctions."""
        from scipy.sparse.linalg import eigsh

        grid = self.grid
        shift = -1e-6 * grid.stiffness.diagonal().sum()
        guess = np.random.default_rng(0).random(len(grid.mass))
        masses = sparse.diags_array(grid.mass)
        modes = eigsh(grid.stiffness, _N_MODES + 1, masses, shift, v0=guess)[1].T
        modes = modes[np.argsort(np.abs(modes @ grid.mass))[:_N_MODES]]
        mixes = [one + sign * other for one, other in combinations(modes, 2) for sign in (1, -1)]
        sets = [self._best_level_set(field) for field in (*grid.nodes.T, *modes, *mixes)]
        sets.sort(key=lambda found: found[0])
        reach = (_BAND_IN_WIDTHS + 1) * self.width
        return [grid.signed_distance(inside, reach) for _, inside in sets]

    def relax(self, distance: Floats, max_steps: int, tolerance: float) -> tuple[float, Floats]:
        """Descend from a set, and return the ratio that was reached, with its set.

        Only the nodes in a band round the edge move, and the band follows the edge.
        """
        u = (1 + np.tanh(distance / self.width)) / 2
        cutoff = np.tanh(_BAND_IN_WIDTHS) / 2
        ratio = np.inf
        for _ in range(_MAX_BAND_MOVES):
            in_band = np.abs(u - 0.5) < cutoff
            u[~in_band] = u[~in_band].round()
            band = np.flatnonzero(abs(self.grid.stiffness) @ in_band.astype(np.float64))
            if not len(band):
                break
            before = ratio
            ratio, u[band] = self._descend(u, band, max_steps)
            if ratio > before * (1 - tolerance):
                break
        limit = np.tanh(_BAND_IN_WIDTHS + 1)
        return ratio, self.width * np.arctanh(np.clip(2 * u - 1, -limit, limit))

    def _best_level_set(self, field: Floats) -> tuple[float, Flags]:
        mass = self.grid.mass
        median = np.quantile(field, 0.5, weights=mass, method="inverted_cdf")
        thresholds = np.append(np.linspace(field.min(), field.max(), _N_THRESHOLDS)[1:-1], median)
        sets = (field[:, None] > thresholds).astype(np.float64)
        cuts = np.abs(sets * (self.grid.stiffness @ sets)).sum(axis=0)
        smaller = np.minimum(mass @ sets, mass @ (1 - sets))
        ratios = np.divide(cuts, smaller, out=np.full(len(cuts), np.inf), where=smaller > 0)
        return ratios.min(), sets[:, ratios.argmin()] > 0

    def _descend(self, u: Floats, band: Integers, max_steps: int) -> tuple[float, Floats]:
        from scipy.optimize import minimize

        grid, fixed = self.grid, u.copy()
        fixed[band] = 0
        stiffness = 1.5 * self.width * grid.stiffness[band][:, band]
        pull = 1.5 * self.width * (grid.stiffness @ fixed)
        fixed_energy, pull, fixed_mass = fixed @ pull, pull[band], fixed @ grid.mass
        well_depth, mass = 6 / self.width * grid.weight[band], grid.mass[band]
        # A diagonal preconditioner: nodes whose cells lie mostly outside would converge slowly.
        unit = np.sqrt(well_depth.mean() / well_depth)

        def log_ratio(scaled: Floats) -> tuple[float, Floats]:
            free = unit * scaled
            hump, force = free * (1 - free), stiffness @ free + pull
            energy = fixed_energy + free @ (force + pull) + well_depth @ hump**2
            energy_slope = 2 * force + 2 * well_depth * hump * (1 - 2 * free)
            # Mass is a smoothstep of u, flat at 0 and 1, so it changes only when the edge moves.
            share = free.clip(0, 1)
            balance, slope = _smaller_side(fixed_mass + mass @ (share**2 * (3 - 2 * share)))
            balance_slope = slope * 6 * mass * np.maximum(hump, 0)
            energy = max(energy, np.finfo(np.float64).eps * well_depth.sum())
            gradient = energy_slope / energy - balance_slope / balance
            return np.log(energy / balance), unit * gradient

        options = {"maxiter": max_steps, "ftol": 1e-9, "gtol": 0, "maxcor": 6}
        found = minimize(log_ratio, u[band] / unit, jac=True, method="L-BFGS-B", options=options)
        return float(np.exp(found.fun)), unit * found.x


def _smaller_side(mass: float) -> tuple[float, float]:
    """min(mass, 1 - mass) with its kink rounded off, and its slope."""
    gap = np.hypot(mass - 0.5, _KINK_ROUNDING)
    return max(np.hypot(0.5, _KINK_ROUNDING) - gap, 1e-15), (0.5 - mass) / gap
