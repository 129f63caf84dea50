"""The larger of the spectral bound and the flow bound.

Both bound T = Σ cut(A_r) / mass(A_r), and a capped balance only makes each term larger. T is at
least the sum of the R lowest eigenvalues (Ky Fan), and what flows say is in `_flow_bounds`.
"""

import time
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from knncut.bounds.routing import Router
from knncut.bounds.spectrum import MAX_DENSE, counted_floors, dense_floors
from knncut.graph.canonical import find_components
from knncut.graph.graph import check_graph
from knncut.objectives.objective import check_objective
from knncut.runtime.checks import RandomState, check_count, check_seed
from knncut.runtime.workers import Workers
from knncut.solvers.matrices import positive_mass
from knncut.solvers.problem import Problem, Settings

DEFAULT_SECONDS = 10.0

# Flows are sums of fewer than 10^8 positive terms, so rounding changes them by less than this.
_ROUNDING = 1e-7
# Dropping an edge or adding mass can only lower a bound; doing so past this range keeps every
# product of two numbers far from overflow and underflow.
_RANGE = 1e-100
_MIN_MASS = 1e-140
# Flows get this share of the time before a large graph's eigenvalues have their turn.
_FIRST_SHARE = 0.3
# Routing between all pairs is tried if a few passes should fit, at about this speed.
_ARCS_PER_SECOND = 1e8
# Routing ends when twice the trees have added less than this share to the bound.
_MIN_GAIN = 0.003
_MIN_TREES = 1000


def lower_bound(
    graph: Any,
    objective: str = "cheeger",
    n_clusters: int = 2,
    *,
    time_limit: float = DEFAULT_SECONDS,
    random_state: RandomState = 0,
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
    random_state, progress
        As in `balanced_cut`.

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
    problem = Problem(graph.canonical.edges, graph.canonical.copies, chosen, n_clusters)
    with Workers(1, progress) as workers:
        return bound_problem(problem, Settings("standard", seed, workers, time_limit=seconds))


def check_time_limit(time_limit: Any) -> float:
    """Return a positive number of seconds as a float, and refuse anything else."""
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real):
        raise TypeError(f"time_limit must be a number of seconds; got {time_limit!r}.")
    if not float(time_limit) > 0:
        raise ValueError(f"time_limit must be more than 0 seconds; got {time_limit!r}.")
    return float(time_limit)


def bound_problem(problem: Problem, settings: Settings, known_value: float = np.inf) -> float:
    """A lower bound on the problem, floor or no floor. It stops on reaching `known_value`."""
    start, seconds = time.monotonic(), settings.time_limit or DEFAULT_SECONDS
    n_components = find_components(problem.edges).max() + 1
    if known_value == 0 or n_components >= problem.n_clusters:
        return 0.0
    factor = problem.objective.factor(int(problem.copies.sum()), problem.n_clusters)
    mass = np.maximum(positive_mass(problem), _MIN_MASS)
    flows = _flow_bounds(problem, seconds, settings.seed)

    def route(best: float, share: float) -> float:
        """Go on routing until that share of the time is gone."""
        for bound in settings.workers.track(flows, 0, "lower bound"):
            best = max(best, bound)
            reached = factor * best >= (1 - _ROUNDING) * known_value
            if reached or time.monotonic() >= start + share * seconds:
                break
        return best

    if problem.n_vertices <= MAX_DENSE:
        best = route(dense_floors(problem.edges, mass, problem.n_clusters).sum(), 1.0)
    else:
        best = route(0.0, _FIRST_SHARE)
        floors = counted_floors(problem, mass, best, start + seconds, settings.workers)
        best = max(best, floors.sum())
        best = route(best, 1.0) if time.monotonic() < start + seconds else best
    return float(factor * best * (1 - _ROUNDING))


def _flow_bounds(problem: Problem, seconds: float, seed: int) -> Iterator[float]:
    """Rising bounds on the objective's sum, one for each batch of trees, until they level off.

    With shares a_r of the mass, `product` gives T ≥ product × Σ (1 - a_r) = product × (R - 1).
    Under a cap each term is at least `linear`.
    """
    edges, mass = problem.edges.copy(), np.maximum(problem.mass, _MIN_MASS)
    if edges.nnz == 0:
        return
    heaviest, total_mass = edges.data.max(), mass.sum()
    edges.data = np.where(edges.data / heaviest > _RANGE, edges.data / heaviest, 0.0)
    edges.eliminate_zeros()
    if find_components(edges).any():
        return
    router = Router(edges, np.maximum(mass / total_mass, _RANGE), seed)
    n_clusters, capped = problem.n_clusters, problem.objective.capped
    passes_fit = problem.n_vertices * edges.nnz <= _ARCS_PER_SECOND * seconds / 2
    all_pairs = passes_fit and not (capped and n_clusters == 2)

    best = checked_best = 0.0
    next_check = max(_MIN_TREES, 2 * problem.n_vertices if all_pairs else 0)
    for linear, product in router.all_pairs() if all_pairs else router.from_centers():
        best = max(best, product * (n_clusters - 1), linear * n_clusters * capped)
        yield best * (heaviest / total_mass)
        if router.n_trees >= next_check:
            if best < (1 + _MIN_GAIN) * checked_best:
                return
            checked_best, next_check = best, 2 * router.n_trees
