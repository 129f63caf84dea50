"""Minimises Σ w |u_i - u_j|^p + Σ fidelity (u_i - y_i)², by Newton's method.

It follows a path from the solution at p = 2. Above 2, p rises in stages. Below 2 the energy has
infinite curvature at 0, so |d| is smoothed to √(d² + ε²), ε falls in stages, and the curvature is
that of the primal-dual method of Chan, Golub and Mulet (1999), which does not overshoot.
"""

import numpy as np
from scipy import sparse

from knncut.learning import newton_kernels as kernels
from knncut.learning.laplace import interpolate
from knncut.learning.newton_kernels import MAX_CONTRAST, Energy
from knncut.learning.task import Task
from knncut.linalg.hierarchy import Hierarchy
from knncut.linalg.iterative import dots, search_line
from knncut.linalg.multigrid import Multigrid
from knncut.runtime.arrays import Floats
from knncut.runtime.lanes import LANES, map_blocks, zeros
from knncut.runtime.workers import Workers

_GROWTH = 1.5
_SMOOTHINGS = 10.0 ** np.arange(-2, -8, -1)
_MAX_STEPS = 100
# A stage ends when the Newton decrement is under this share of the energy.
_ROUGH, _FINE = 1e-2, 1e-6
_START_TOLERANCE, _STEP_TOLERANCE = 3e-3, 0.1
# A function whose squared jumps are all under this is constant, but for rounding.
_FLAT = 1e-24
# Below this power the functions are flat in different places, so each needs its own hierarchy.
_MIN_SHARING_POWER = 1.3


class PLaplaceProblem:
    """The energy on one task, each edge counted once. An infinite fidelity fixes the labels."""

    def __init__(self, task: Task, power: float, fidelity: float, workers: Workers) -> None:
        self._task, self._fidelity, self._workers = task, fidelity, workers
        upper = sparse.triu(task.edges, format="coo")
        is_free = ~task.labeled | np.isfinite(fidelity)
        self._free = np.flatnonzero(is_free)
        # Numbering the edges, and laying the numbers out as a matrix, finds each arc's edge.
        numbers = sparse.csr_array((np.arange(1, upper.nnz + 1), upper.coords), shape=upper.shape)
        numbers = (numbers + numbers.T)[is_free]
        inner, held = numbers[:, is_free], numbers[:, ~is_free]
        self._inner, self._edge_of_arc = inner, inner.data - 1
        self._to_held = sparse.csr_array(
            (np.ones(held.nnz), held.data - 1, held.indptr), shape=(len(self._free), upper.nnz)
        )
        self._shared = None
        if power >= _MIN_SHARING_POWER:
            self._shared = self._coarsen(upper.data, np.ones(len(self._free)))
        if power > 2:
            n_stages = int(np.ceil(np.log(power / 2) / np.log(_GROWTH)))
            path = [(stage, 0.0) for stage in np.geomspace(2, power, n_stages + 1)[1:]]
        else:
            path = [(power, smoothing) for smoothing in _SMOOTHINGS]
        tail, head = (ends.astype(np.uint32) for ends in upper.coords)
        self._stages = [Energy(tail, head, upper.data, *stage) for stage in path]
        self.converged = True

    def solve(self) -> Floats:
        """The minimiser for each column of the targets."""
        start = interpolate(self._task, self._fidelity, self._workers, _START_TOLERANCE)
        arrays, width = [self._task.targets, start], LANES if self._shared else 1
        return map_blocks(self._follow_path, arrays, self._workers, "Newton", width)

    def _follow_path(self, targets: Floats, start: Floats) -> Floats:
        u, per_edge = start.copy(), (len(self._stages[0].weight), *start.shape[1:])
        diffusivity, dual = zeros(per_edge), zeros(per_edge)
        for energy in self._stages if len(self._free) else ():
            is_last = energy is self._stages[-1]
            decrements = (
                self._step(energy, targets, u, diffusivity, dual) for _ in range(_MAX_STEPS)
            )
            if not any(share <= (_FINE if is_last else _ROUGH) for share in decrements) and is_last:
                self.converged = False
        return u

    def _step(
        self, energy: Energy, targets: Floats, u: Floats, diffusivity: Floats, dual: Floats
    ) -> float:
        """Improve u and `dual`, and return the greatest decrement, as a share of its energy."""
        # In units of the greatest jump, no power overflows and the energy never underflows.
        longest = np.full((1, *u.shape[1:]), _FLAT)
        kernels.find_longest(energy, u, longest)
        fidelity = self._scaled_fidelity(energy, longest)

        def measure(trial: Floats) -> Floats:
            kernels.square_lengths(energy, trial, longest, diffusivity)
            with np.errstate(over="ignore"):
                np.power(diffusivity, energy.power / 2 - 1, out=diffusivity)
            totals = dots(trial - targets, fidelity * (trial - targets))
            kernels.add_energy(energy, trial, diffusivity, totals)
            return totals

        present, force, step = measure(u), 2 * fidelity * (targets - u), zeros(u.shape)
        kernels.linearize(energy, u, diffusivity, dual, force)
        system = self._system(diffusivity, 2 * fidelity[self._free])
        step[self._free] = system.solve(force[self._free], self._workers, _STEP_TOLERANCE)
        decrement = dots(force, step) * (longest > _FLAT)
        stride = search_line(lambda stride: measure(u + stride * step), present, decrement)
        if energy.power < 2:
            kernels.update_dual(energy, u, step, dual)
        u += stride * step
        moved = stride * decrement > 0
        return np.max(decrement[moved] / present[moved], initial=0)

    def _scaled_fidelity(self, energy: Energy, longest: Floats) -> Floats:
        if np.isinf(self._fidelity):
            return np.zeros((self._task.n_vertices, *longest.shape[1:]))
        logarithm = np.log(self._fidelity) + (1 - energy.power / 2) * np.log(longest[0])
        limit = np.log(MAX_CONTRAST * energy.weight.max(initial=np.finfo(float).tiny))
        return np.multiply.outer(self._task.n_votes, np.exp(np.minimum(logarithm, limit)))

    def _coarsen(self, weight: Floats, absorption: Floats) -> Hierarchy:
        inner = self._inner
        edges = sparse.csr_array(
            (weight[self._edge_of_arc], inner.indices, inner.indptr), shape=inner.shape
        )
        return Hierarchy.from_edges(edges, absorption, self._workers)

    def _system(self, curvature: Floats, absorption: Floats) -> Multigrid:
        absorption = absorption + self._to_held @ curvature
        if self._shared is None:
            return self._coarsen(curvature, absorption).preconditioner()
        return self._shared.reweighted(curvature.take(self._edge_of_arc, axis=0), absorption)
