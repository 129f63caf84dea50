"""`method="tv"`: checks the size, and runs the search with its programs in a child process."""

import time

import numpy as np
from scipy import sparse

from knncut.linalg.matrices import factor_size
from knncut.runtime.arrays import Floats
from knncut.runtime.checks import check_memory, warn
from knncut.runtime.child import Isolated
from knncut.solvers.problem import Problem, Settings, Solution
from knncut.solvers.sizes import meet_size_limits
from knncut.solvers.spectral.solver import solve_spectral
from knncut.solvers.tv.program import DEFAULT_SOLVER, check_solver, denoise
from knncut.solvers.tv.search import Search

MAX_EDGES = 500_000
MAX_FACTOR_SIZE = 50_000_000


class _UnsolvedError(Exception):
    """A convex program was not solved; the argument is the solver's status."""


def solve_tv(problem: Problem, settings: Settings) -> Solution:
    """Descend from `settings.start`, or else search from the spectral cut."""
    _check_size(problem)
    solver = (settings.solver or DEFAULT_SOLVER).upper()

    def denoise_in_child(edges: sparse.csr_array, mass: Floats, s: Floats) -> Floats:
        u = child.call(denoise, edges, mass, s, solver)
        if isinstance(u, str):
            raise _UnsolvedError(u)
        return u

    with Isolated(time.monotonic() + (settings.time_limit or np.inf)) as child:
        if settings.start is None:
            labels = solve_spectral(problem, settings).labels
        else:
            labels = meet_size_limits(problem, settings.start)
        search = Search(problem, settings, labels, denoise_in_child)
        try:
            if solver != DEFAULT_SOLVER:
                child.call(check_solver, solver)
            search.settle(search.best)
            if settings.start is None:
                search.explore()
        except TimeoutError:
            pass
        except _UnsolvedError as status:
            warn(
                f"{solver} ended with status '{status}', so the descent stopped early, with the "
                "best cut so far. Another solver may get further."
            )
    _, labels, runner_up, doubt = search.best
    membership, vertices = np.zeros((len(labels), problem.n_clusters)), np.arange(len(labels))
    membership[vertices, runner_up] = doubt
    membership[vertices, labels] = 1 - doubt
    relaxed = membership[:, 1] if problem.n_clusters == 2 else membership
    return Solution(labels, relaxed, tuple(search.history))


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
