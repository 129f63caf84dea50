"""Descent on TV(u) / S(u), the tight relaxation of cut(A) / balance(A).

S is the Lovász extension of the balance; for the Cheeger cut it is ‖u - median u‖₁. With λ the
value of u's best level set and s a subgradient of S at u, a step is

    u ← argmin over v of TV(v) + ½‖v - λ s‖².

The minimiser is either 0, and the cut is stationary, or has TV(u) < λ <s, u> ≤ λ S(u), and then one
of its level sets beats λ by the coarea formula. This is the inverse power method of Hein and
Bühler. More clusters descend two neighbours at a time, with the others held still.
"""

import time
from contextlib import suppress

import numpy as np
from scipy import sparse

from knncut.linalg.matrices import factor_size
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import check_memory, warn
from knncut.runtime.child import Isolated
from knncut.solvers.floor import meet_floor
from knncut.solvers.problem import Problem, Settings, Solution
from knncut.solvers.spectral.solver import solve_spectral
from knncut.solvers.sweep import ClusterPair, Sweep
from knncut.solvers.tv.program import DEFAULT_SOLVER, Denoiser, check_solver

MAX_EDGES = 500_000
MAX_FACTOR_SIZE = 50_000_000

_MAX_STEPS = 50
_MAX_ROUNDS = 10
# A step that gains less than this share of its clusters' cost is the last.
_MIN_GAIN = 1e-3


def solve_tv(problem: Problem, settings: Settings) -> Solution:
    """Descend from `settings.start`, or else from the spectral cut."""
    _check_size(problem)
    solver = (settings.solver or DEFAULT_SOLVER).upper()
    with Isolated(time.monotonic() + (settings.time_limit or np.inf)) as child:
        if settings.start is None:
            start = solve_spectral(problem, settings)
        else:
            start = Solution(meet_floor(problem, settings.start))
        descent = _Descent(problem, start.labels, child, solver)
        with suppress(TimeoutError):
            if solver != DEFAULT_SOLVER:
                child.call(check_solver, solver)
            descent.run(start.relaxed if problem.n_clusters == 2 else None, settings)
    if descent.failure:
        warn(
            f"{solver} ended with status {descent.failure!r}, so the descent stopped early, with "
            "the best cut so far. Another solver may get further."
        )
    relaxed = descent.membership[:, 1] if problem.n_clusters == 2 else descent.membership
    return Solution(descent.labels, relaxed, tuple(descent.history))


def _check_size(problem: Problem) -> None:
    n_edges, remedy = problem.edges.nnz // 2, 'Use method="multilevel".'
    if n_edges > MAX_EDGES:
        raise ValueError(
            f'method="tv" takes at most {MAX_EDGES:,} edges; this graph has {n_edges:,}. {remedy}'
        )
    if (size := factor_size(problem.edges)) > MAX_FACTOR_SIZE:
        raise ValueError(
            f'method="tv" factorises the graph\'s Laplacian, which here could take {size:,} '
            f"entries; the limit is {MAX_FACTOR_SIZE:,}. {remedy}"
        )
    check_memory(24 * problem.n_vertices * problem.n_clusters, 'method="tv"', remedy)


class _Descent:
    """The best labels so far, and the functions whose largest entry gives them."""

    def __init__(self, problem: Problem, labels: Integers, child: Isolated, solver: str) -> None:
        self._problem, self._child, self._solver = problem, child, solver
        self.labels, self.membership = labels, np.eye(problem.n_clusters)[labels]
        self.history = [problem.value(labels)]
        self.failure: str | None = None

    def run(self, fiedler: Floats | None, settings: Settings) -> None:
        """Descend on each pair of touching clusters, and again where a third has changed one."""
        settled: set[tuple[int, int]] = set()
        for _ in range(_MAX_ROUNDS):
            pairs = [pair for pair in self._touching_pairs() if pair not in settled]
            for pair in settings.workers.track(pairs, len(pairs), "total variation"):
                if self._descend(*pair, fiedler) > _MIN_GAIN:
                    settled = {other for other in settled if not set(other) & set(pair)}
                settled.add(pair)
                if self.failure:
                    return

    def _touching_pairs(self) -> list[tuple[int, int]]:
        ends = self.labels[np.stack(self._problem.edges.tocoo().coords)]
        return list(map(tuple, np.unique(ends[:, ends[0] > ends[1]], axis=1).T.tolist()))

    def _descend(self, upper: int, lower: int, u: Floats | None) -> float:
        """Move the boundary between two clusters; return the share of their cost that it saved."""
        inside = np.isin(self.labels, (upper, lower))
        both = ClusterPair(self._problem, inside)
        if both.edges.nnz == 0:
            return 0.0
        if u is None or both.sweep(u).best is None:
            u = _signed_distance(both.edges, self.labels[inside] == upper)
        sweep = both.sweep(u)
        assert sweep.best is not None
        self._accept(inside, upper, lower, sweep.upper_side(sweep.best).astype(float), sweep)
        first_cost = cost = float(sweep.cost[sweep.best])
        scale = np.abs(_subgradient(sweep)).mean()
        if cost == 0 or scale == 0:
            return 0.0
        self._child.keep(Denoiser, both.edges / scale, self._solver)
        for _ in range(_MAX_STEPS):
            status, u = self._child.call_kept(_subgradient(sweep) / scale)
            if u is None:
                self.failure = status
                break
            sweep = both.sweep(u)
            if sweep.best is None or sweep.cost[sweep.best] >= cost:
                break
            self._accept(inside, upper, lower, u, sweep)
            before, cost = cost, float(sweep.cost[sweep.best])
            if cost == 0 or cost > (1 - _MIN_GAIN) * before:
                break
        return 1 - cost / first_cost

    def _accept(self, inside: Flags, upper: int, lower: int, u: Floats, sweep: Sweep) -> None:
        """Take the best level set of u, if the objective itself says that it is better."""
        assert sweep.best is not None
        labels = self.labels.copy()
        labels[inside] = np.where(sweep.upper_side(sweep.best), upper, lower)
        value = self._problem.value(labels)
        if value >= self.history[-1]:
            return
        self.history.append(value)
        centered = u - u[sweep.order[sweep.best : sweep.best + 2]].mean()
        share = 0.5 + 0.5 * centered / (np.abs(centered).max() or 1.0)
        self.labels, self.membership[inside] = labels, 0.0
        self.membership[inside, upper], self.membership[inside, lower] = share, 1 - share


def _subgradient(sweep: Sweep) -> Floats:
    """λ s: what each vertex, taken in order, adds to the cut that would tie with the best one.

    With two clusters that cut is λ balance(A), and these steps are the gradient of its Lovász
    extension. With more, the edges to other clusters use up part of λ.
    """
    affordable_cut = (sweep.cost[sweep.best] - sweep.outer_cost) * sweep.balance
    steps = np.empty(len(sweep.order))
    steps[sweep.order] = np.diff(affordable_cut, prepend=0.0, append=0.0)
    return steps


def _signed_distance(edges: sparse.csr_array, side: Flags) -> Floats:
    """A function that is positive on `side` only, and grows away from the boundary."""
    boundary = np.flatnonzero(np.where(side, edges @ ~side, edges @ side))
    hops = np.zeros(len(side))
    if len(boundary):
        hops = sparse.csgraph.dijkstra(edges, indices=boundary, unweighted=True, min_only=True)
        hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    return np.where(side, hops + 0.5, -hops - 0.5)
