"""Minimises Σ w |u_i - u_j|^p + Σ firmness (u_i - y_i)², by Newton's method.

It follows a path from the solution at p = 2. Above 2, p rises in stages. Below 2 the energy has
infinite curvature at 0, so |d| is smoothed to √(d² + ε²), ε falls in stages, and the curvature is
that of the primal-dual method of Chan, Golub and Mulet (1999), which does not overshoot.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.learning.laplace import LaplaceSystem
from knncut.learning.task import Task
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

_GROWTH = 1.5
_SMOOTHINGS = 10.0 ** np.arange(-2, -8, -1)
_MAX_STEPS = 100
_MAX_HALVINGS = 40
# A stage ends when a step promises less than this share of the energy.
_ROUGH, _FINE = 1e-2, 1e-8
_STEP_TOLERANCE = 3e-2
# Curvatures are kept within this factor of the greatest, so that the system stays definite.
_MAX_CONTRAST = 1e12


class _Stage(NamedTuple):
    power: float
    smoothing: float
    tolerance: float


class PLaplaceProblem:
    """The energy on one task, each edge counted once. Infinite firmness holds the labels."""

    def __init__(self, task: Task, power: float, firmness: float, workers: Workers) -> None:
        self._task, self._firmness, self._workers = task, firmness, workers
        upper = sparse.triu(task.edges, format="coo")
        self._tail, self._head, self._weight = upper.row, upper.col, upper.data
        self._free = ~task.labeled if np.isinf(firmness) else np.ones(task.n_vertices, dtype=bool)
        # Numbering the edges, and laying the numbers out as a matrix, finds each arc's edge.
        numbers = sparse.csr_array((np.arange(1, upper.nnz + 1), upper.coords), shape=upper.shape)
        self._edge_numbers = (numbers + numbers.T)[self._free][:, self._free]
        self._leaves_free = self._free[self._tail] != self._free[self._head]
        if power > 2:
            n_stages = int(np.ceil(np.log(power / 2) / np.log(_GROWTH)))
            path = [(stage, 0.0) for stage in np.geomspace(2, power, n_stages + 1)[1:]]
        else:
            path = [(power, smoothing) for smoothing in _SMOOTHINGS]
        self._stages = [_Stage(*stage, _ROUGH) for stage in path[:-1]] + [_Stage(*path[-1], _FINE)]

    def solve(self, targets: Floats, start: Floats) -> tuple[Floats, bool]:
        """The minimiser, and whether the steps converged."""
        u, converged = start.copy(), True
        slope = np.zeros(len(self._weight))
        if self._free.any():
            for stage in self._stages:
                converged = any(self._step(stage, targets, u, slope) for _ in range(_MAX_STEPS))
        return u, converged

    def _step(self, stage: _Stage, targets: Floats, u: Floats, slope: Floats) -> bool:
        """Improve u, and `slope`, the dual estimate of each jump's sign. Say if that is enough."""
        power, free = stage.power, self._free
        jump = self._jumps(u)
        # In units of the greatest jump, no power overflows and the energy never underflows.
        unit = max(np.abs(jump).max(initial=0), stage.smoothing)
        if unit < np.finfo(float).eps:
            return True
        jump, misfit = jump / unit, (u - targets) / unit
        smoothing = max(stage.smoothing / unit, 1 / _MAX_CONTRAST)
        firmness = self._scaled_firmness(power, unit)

        length = np.sqrt(jump**2 + smoothing**2)
        stiffness = power * self._weight * length ** (power - 2)
        sign = jump / length
        curvature = stiffness * (1 + (power - 2) * sign * (slope if power < 2 else sign))
        flow = stiffness * jump
        gradient = self._sum_at(self._tail, flow) - self._sum_at(self._head, flow)
        gradient += 2 * firmness * misfit
        direction = np.zeros(len(u))
        direction[free] = self._system(curvature, 2 * firmness).solve(
            -gradient[free], _STEP_TOLERANCE
        )
        change = self._jumps(direction)

        def energy(stride: float) -> float:
            with np.errstate(over="ignore"):
                lengths = ((jump + stride * change) ** 2 + smoothing**2) ** (power / 2)
                return self._weight @ lengths + firmness @ (misfit + stride * direction) ** 2

        present = stiffness @ length**2 / power + firmness @ misfit**2
        stride = _search_line(energy, present)
        u += stride * unit * direction
        if power < 2:
            np.clip(sign + (1 - slope * sign) * change / length, -1, 1, out=slope)
        return stride == 0 or -gradient @ direction <= stage.tolerance * present

    def _scaled_firmness(self, power: float, unit: float) -> Floats:
        if np.isinf(self._firmness):
            return np.zeros(len(self._free))
        limit = np.log(_MAX_CONTRAST * self._weight.max())
        scaled = np.exp(min(np.log(self._firmness) + (2 - power) * np.log(unit), limit))
        return scaled * self._task.n_votes

    def _system(self, curvature: Floats, absorption: Floats) -> LaplaceSystem:
        curvature = np.maximum(
            curvature, self._weight * (curvature / self._weight).max() / _MAX_CONTRAST
        )
        numbers, leaving = self._edge_numbers, curvature * self._leaves_free
        edges = sparse.csr_array(
            (curvature[numbers.data - 1], numbers.indices, numbers.indptr), shape=numbers.shape
        )
        if not self._free.all():
            absorption = self._sum_at(self._tail, leaving) + self._sum_at(self._head, leaving)
        return LaplaceSystem(edges, absorption[self._free], self._workers)

    def _jumps(self, u: Floats) -> Floats:
        return u.take(self._tail) - u.take(self._head)

    def _sum_at(self, ends: Integers, values: Floats) -> Floats:
        return np.bincount(ends, values, len(self._free)).astype(np.float64, copy=False)


def _search_line(energy: Callable[[float], float], present: float) -> float:
    """A stride that lowers a convex energy, or 0. On a high power, Newton's own falls short."""
    stride, value = 1.0, energy(1.0)
    factor = 2.0 if value < present else 0.5
    for _ in range(_MAX_HALVINGS):
        following = energy(stride * factor)
        if value < present and following >= value:
            break
        stride, value = stride * factor, following
    return stride if value < present else 0.0
