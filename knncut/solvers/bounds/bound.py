"""The larger of the spectral bound and the flow bound.

Both bound T = Σ cut(A_r) / mass(A_r), and a capped balance only makes each term larger. T is at
least the sum of the R lowest eigenvalues (Ky Fan), and what flows say is in `routing`.
"""

import time
from typing import Any

import numpy as np

from knncut.graph.canonical import find_components
from knncut.graph.graph import check_graph
from knncut.linalg.matrices import positive_mass
from knncut.objectives.objective import check_objective
from knncut.runtime.checks import RandomState, check_count, check_number, check_seed
from knncut.runtime.child import Isolated
from knncut.runtime.workers import Workers
from knncut.solvers.bounds.routing import flow_bounds
from knncut.solvers.bounds.spectrum import (
    dense_bounds,
    estimate_spectrum,
    fits_dense,
    inertia_bounds,
)
from knncut.solvers.problem import Problem, Settings

DEFAULT_SECONDS = 10.0

# Flows are sums of fewer than 10^8 positive terms, so rounding changes them by less than this.
_ROUNDING = 1e-7
# Adding mass can only lower a bound, and this much keeps quotients finite.
_MIN_MASS = 1e-140
# Flows get this share of the time to make the proof of a large graph's eigenvalues needless.
_HEAD_START = 0.25


def lower_bound(
    graph: Any,
    objective: str = "cheeger",
    n_clusters: int = 2,
    *,
    time_limit: float = DEFAULT_SECONDS,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> float:
    """A value that no partition of the graph can beat, rounding errors included.

    It is the larger of a spectral bound and a multicommodity-flow bound. It covers the whole graph,
    so it is 0 if there are `n_clusters` components; for a bound that sets fragments aside as a cut
    does, pass `certify=True` to `balanced_cut`.

    Parameters
    ----------
    graph : Graph or networkx graph
    objective : {"cheeger", "ratio", "conductance", "normalized"}
        See `cut_value`.
    n_clusters : int
    time_limit : float
        Seconds to spend at most; it stops sooner when the bound no longer rises. A bound that the
        limit cuts short is just as sure, but depends on the machine's speed.
    random_state, n_jobs, progress
        As in `balanced_cut`.

    Returns
    -------
    float

    References
    ----------
    Leighton and Rao (1999). Multicommodity max-flow min-cut theorems and their use in designing
    approximation algorithms. Journal of the ACM 46.

    Christiano, Kelner, Mądry, Spielman and Teng (2011). Electrical flows, Laplacian systems, and
    faster approximation of maximum flow in undirected graphs. STOC.

    Examples
    --------
    >>> import knncut, networkx
    >>> path = networkx.path_graph(10)
    >>> round(knncut.lower_bound(path), 2), knncut.cheeger(path).value
    (0.2, 0.2)
    """
    chosen, n_clusters = check_objective(objective), check_count("n_clusters", n_clusters)
    seconds, seed = check_time_limit(time_limit), check_seed(random_state)
    graph = check_graph(graph)
    if n_clusters > graph.n_vertices:
        raise ValueError(f"Cannot make {n_clusters:,} clusters of {graph.n_vertices:,} vertices.")
    problem = Problem(graph.canonical.edges, graph.canonical.rows.copies, chosen, n_clusters)
    with Workers(n_jobs, progress) as workers:
        return bound_problem(problem, Settings("standard", seed, workers, time_limit=seconds))


def check_time_limit(time_limit: Any) -> float:
    """Return a positive number of seconds as a float, and refuse anything else."""
    return check_number("time_limit", time_limit, finite=False)


def bound_problem(problem: Problem, settings: Settings, known_value: float = np.inf) -> float:
    """A lower bound on the problem, whatever its `min_size`. It stops on reaching `known_value`."""
    start, seconds = time.monotonic(), settings.time_limit or DEFAULT_SECONDS
    component = find_components(problem.edges)
    if known_value == 0 or component.max() + 1 >= problem.n_clusters:
        return 0.0
    factor = problem.objective.factor(problem.copies.sum(), problem.n_clusters)
    factor, mass = factor * (1 - _ROUNDING), np.maximum(positive_mass(problem.mass), _MIN_MASS)
    if fits_dense(problem.n_vertices, seconds):
        spectrum = dense_bounds(problem.edges, mass, problem.n_clusters)
        best = spectrum.sum()
    else:
        spectrum, best = estimate_spectrum(problem, component, seconds, settings.workers), 0.0
    bounds = flow_bounds(
        problem, mass, spectrum.sum(), known_value / factor, settings, start + seconds
    )
    bounds = iter(settings.workers.track(bounds, 0, "lower bound"))

    def route(share: float = 1.0) -> bool:
        """Route one batch, and say whether another is wanted within that share of the time."""
        nonlocal best
        bound = next(bounds, None)
        best = max(best, bound or 0.0)
        is_tight = factor * best >= (1 - 2 * _ROUNDING) * known_value
        return bound is not None and not is_tight and time.monotonic() < start + share * seconds

    while route(_HEAD_START):
        pass
    if best < spectrum.sum():
        with Isolated(start + seconds, meanwhile=route) as child:
            best = max(best, inertia_bounds(problem.edges, mass, spectrum, child).sum())
    while time.monotonic() < start + seconds and route():
        pass
    return float(factor * best)
