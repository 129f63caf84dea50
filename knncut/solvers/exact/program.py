"""The integer program that looks for a better cut, stated in cvxpy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.linalg.matrices import incidence
from knncut.runtime.arrays import Flags, Floats

# HiGHS's tolerances are absolute, and this puts a relative gain of 1e-6 well above them.
_MAGNIFICATION = 1e3

_OPTIONS = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": 1e-7,
    # HiGHS ignores a start, but this cutoff does a start's work, and makes heuristics a waste.
    "objective_bound": 0.0,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    # The relaxation is weak until a few vertices are fixed, so cheap nodes beat clever ones.
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 1,
    "presolve": "off",
    "threads": 1,
}


class Question(NamedTuple):
    """Is there a set A of `free` vertices, not among those `seen`, with cut(A) < balance(A)?

    The balance is the least of slopes × mass(A) + intercepts. A and the rest need `min_size` rows.
    """

    edges: sparse.csr_array
    mass: Floats
    slopes: Floats
    intercepts: Floats
    free: Flags
    seen: Flags
    copies: Floats
    min_size: float


class Answer(NamedTuple):
    """Whether it is proven that there is no such set, and otherwise a candidate, if any."""

    proven: bool
    side: Flags | None


def find_better_side(question: Question, seconds: float) -> Answer:
    """Minimise cut(A) - balance(A). After a time-out the candidate may be anything."""
    import cvxpy as cp

    edges, mass, slopes, intercepts, free, seen, copies, min_size = question
    difference, weight = incidence(edges)

    member, balance = cp.Variable(len(mass), boolean=True), cp.Variable()
    jump = difference @ member
    # |t| = 2 max(t, 0) - t takes one constraint for each edge, where cp.abs takes two.
    rise = cp.Variable(len(weight), bounds=[0, 1])
    cut = weight @ (2 * rise - jump)
    program = cp.Problem(
        cp.Minimize(_MAGNIFICATION * (cut - balance)),
        [
            rise >= jump,
            balance <= slopes * (mass @ member) + intercepts,
            member[~free] == 0,
            copies @ member >= min_size,
            copies @ member <= copies.sum() - min_size,
            np.where(seen, -1, 1) @ member + seen.sum(axis=1) >= 1,
        ],
    )
    try:
        lowest = program.solve(cp.HIGHS, time_limit=seconds, **_OPTIONS)
    except cp.SolverError:
        return Answer(False, None)
    if program.status == cp.INFEASIBLE or (program.status == cp.OPTIMAL and lowest >= 0):
        return Answer(True, None)
    return Answer(False, None if member.value is None else np.asarray(member.value) > 0.5)
