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


def denoise(edges: sparse.csr_array, mass: Floats, s: Floats, solver: str) -> Floats | str:
    """The u that minimises TV(u) + ½ Σ mass u² - <s, u>, or the status of a solver that failed.

    This is the dual program, which has half the constraints: mass × u is the least that is left
    of s after a flow within the edges' weights. Masses and entries of s should be about 1 or more.
    """
    import cvxpy as cp

    difference, weight = incidence(edges)
    # No edge carries more than all of s, and a far larger bound would upset the solver.
    weight = np.minimum(weight, 10 * np.abs(s).sum())

    u, flow = cp.Variable(len(mass)), cp.Variable(len(weight))
    program = cp.Problem(
        cp.Minimize(mass @ cp.square(u) / 2),
        [cp.multiply(mass, u) == s - difference.T @ flow, -weight <= flow, flow <= weight],
    )
    try:
        program.solve(solver, **_OPTIONS.get(solver, {}))
    except cp.SolverError:
        return str(cp.SOLVER_ERROR)
    solved = program.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
    return np.asarray(u.value) if solved else str(program.status)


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
