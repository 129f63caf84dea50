"""Dinkelbach's method: no cut beats the ratio λ exactly when min cut(A) - λ balance(A) ≥ 0.

λ starts at the multilevel cut's ratio, which is usually the optimum, so one program proves it.
Whatever the solver returns is scored again here, and only a finished search counts as proof.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from knncut.linalg.matrices import positive_mass
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn
from knncut.runtime.child import Isolated
from knncut.solvers.exact.program import Question, find_better_side
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings, Solution

MAX_VERTICES = 1000
MAX_EDGES = 20_000
DEFAULT_SECONDS = 600.0
# What is proven is that no cut is lower by this share.
TOLERANCE = 1e-6

_MAX_PROGRAMS = 100
_MASS_RANGE = 2 * MAX_VERTICES
_TANGENTS = 32
# HiGHS gets this long past its own time limit to hand over what it has.
_GRACE_SECONDS = 0.5


def solve_exact(problem: Problem, settings: Settings) -> Solution:
    """The best cut in two, with a lower bound that meets it unless time runs out."""
    _check_size(problem)
    deadline = time.monotonic() + (settings.time_limit or DEFAULT_SECONDS)
    with Isolated(deadline + _GRACE_SECONDS) as child:
        search, proven = _Search(problem, settings, child, deadline), False
        with suppress(TimeoutError):
            proven = all(search.exhaust(free, unit) for free, unit in search.scales())
    if not proven and (settings.time_limit is None or time.monotonic() < deadline):
        late = time.monotonic() >= deadline
        cause = f"{DEFAULT_SECONDS:.0f} s passed (see time_limit)" if late else "HiGHS gave up"
        warn(f"The cut is the best that was found, but it is not proven optimal: {cause}.")
    lower_bound = search.history[-1] * (1 - 1.5 * TOLERANCE) if proven else 0.0
    return Solution(search.labels, history=tuple(search.history), lower_bound=lower_bound)


def _check_size(problem: Problem) -> None:
    n_edges = problem.edges.nnz // 2
    if problem.n_vertices > MAX_VERTICES or n_edges > MAX_EDGES:
        raise ValueError(
            f'method="exact" takes at most {MAX_VERTICES:,} vertices and {MAX_EDGES:,} edges; this '
            f'graph has {problem.n_vertices:,} and {n_edges:,}. Use method="multilevel", with '
            "certify=True to learn how far from the optimum it can be."
        )


class _Search:
    """The best cut so far. A set always means the side without the heaviest vertex."""

    def __init__(
        self, problem: Problem, settings: Settings, child: Isolated, deadline: float
    ) -> None:
        self._problem, self._child, self._deadline = problem, child, deadline
        # A set of isolated vertices has value 0, and needs some mass to be found.
        self._mass = positive_mass(problem.mass, share=1e-12)
        self._root = np.lexsort((problem.degree, self._mass))[-1]
        self.labels = solve_multilevel(problem, settings)
        if settings.start is not None and problem.admits(settings.start):
            self.labels = min(settings.start, self.labels, key=problem.value)
        self.history = [problem.value(self.labels)]
        self._seen = [self.labels != self.labels[self._root]]

    def scales(self) -> Iterator[tuple[Flags, float]]:
        """Vertices to search among, and a unit of mass under which sets are left for later.

        One program cannot weigh a set against another that is a billion times heavier, so light
        vertices get programs of their own. Even masses need only the first.
        """
        free = np.arange(len(self._mass)) != self._root
        while free.any():
            unit = max(self._mass[free].min(), self._mass[free].sum() / _MASS_RANGE)
            yield free, unit
            free = free & (self._mass < unit)

    def exhaust(self, free: Flags, unit: float) -> bool:
        """Improve the cut until no set of free vertices can; return whether that is proven."""
        for _ in range(_MAX_PROGRAMS):
            if self.history[-1] == 0:
                return True
            seconds = self._deadline - time.monotonic()
            if seconds <= 0:
                return False
            proven, side = self._child.call(find_better_side, self._question(free, unit), seconds)
            if side is None:
                return proven
            self._seen.append(side)
            labels = side.astype(np.int32)
            if self._problem.admits(labels) and self._problem.value(labels) < self.history[-1]:
                self.labels = labels
                self.history.append(self._problem.value(labels))
        return False

    def _question(self, free: Flags, unit: float) -> Question:
        problem, seen = self._problem, np.array(self._seen)
        mass, total = np.where(free, self._mass, 0.0) / unit, self._mass.sum() / unit
        # Under a cap, both clusters add the same term to the objective's sum.
        n_terms = 2 if problem.objective.capped else 1
        ratio = self.history[-1] / (n_terms * problem.objective.factor(problem.copies.sum(), 2))
        edges = problem.edges / (ratio * (1 - TOLERANCE)) / unit
        # An edge that outweighs every balance is never cut, so its exact weight does not matter.
        np.minimum(edges.data, 2 * mass.sum(), out=edges.data)
        lines = _balance_lines(problem.objective.capped, total, mass.sum(), seen @ mass)
        return Question(edges, mass, *lines, free, seen, problem.copies, problem.min_size)


def _balance_lines(
    capped: bool, total: float, max_mass: float, exact_at: Floats
) -> tuple[Floats, Floats]:
    """Slopes and intercepts of lines whose minimum is the balance at mass a, or just above it."""
    if capped:
        return np.array([1.0, -1.0]), np.array([0.0, min(total, 2 * max_mass)])
    # Tangents to a (total - a) / total, closer together where it is small.
    grid = np.linspace(0, np.sqrt(min(max_mass, total / 2)), _TANGENTS) ** 2
    points = np.concatenate([grid, total - grid, exact_at])
    points = np.unique(points[points <= max_mass])
    return 1 - 2 * points / total, points**2 / total
