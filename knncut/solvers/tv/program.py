"""The convex program of one step, stated in cvxpy."""

from typing import Any

import numpy as np
from scipy import sparse

from knncut.linalg.matrices import incidence
from knncut.runtime.arrays import Floats

DEFAULT_SOLVER = "CLARABEL"

# Only the order of the solution's values is used, so three digits are plenty.
_OPTIONS: dict[str, dict[str, Any]] = {
    "CLARABEL": {
        "tol_gap_rel": 1e-3,
        "tol_gap_abs": 1e-4,
        "tol_feas": 1e-4,
        "iterative_refinement_enable": False,
        "max_threads": 1,
    },
}


class Denoiser:
    """Solves min over u of TV(u) + ½‖u - g‖² on one graph, for one g after another.

    The program is compiled once, with g as its parameter. It is stated in its dual form, which has
    half the constraints: u is the least that is left of g after a flow within the edges' weights.
    The entries of g should be about 1 in size.
    """

    def __init__(self, edges: sparse.csr_array, solver: str) -> None:
        import cvxpy as cp

        difference, weight = incidence(edges)
        n_edges, n_vertices = difference.shape
        # No edge carries more than all of g, and a far larger bound would upset the solver.
        weight = np.minimum(weight, 10.0 * n_vertices)

        g, u, flow = cp.Parameter(n_vertices), cp.Variable(n_vertices), cp.Variable(n_edges)
        program = cp.Problem(
            cp.Minimize(cp.sum_squares(u) / 2),
            [u == g - difference.T @ flow, -weight <= flow, flow <= weight],
        )
        self._g, self._u, self._program, self._solver = g, u, program, solver

    def __call__(self, g: Floats) -> tuple[str, Floats | None]:
        """The solver's status, and u unless that status is a failure."""
        import cvxpy as cp

        self._g.value = g
        try:
            self._program.solve(self._solver, enforce_dpp=True, **_OPTIONS.get(self._solver, {}))
        except cp.SolverError:
            return cp.SOLVER_ERROR, None
        status = self._program.status
        solved = status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
        return status, np.asarray(self._u.value) if solved else None


def check_solver(solver: str) -> None:
    """Refuse a solver that is not installed, or takes no quadratic programs."""
    import cvxpy as cp

    def is_able(name: str) -> bool:
        try:
            cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2)))).get_problem_data(name)
        except cp.SolverError:
            return False
        return True

    if not is_able(solver):
        able = ", ".join(map(repr, filter(is_able, cp.installed_solvers())))
        raise ValueError(
            f"solver must name an installed cvxpy solver of quadratic programs ({able}); "
            f"got {solver!r}."
        )
