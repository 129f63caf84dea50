"""The functions that users call to cut points or a graph."""

from typing import Any, Literal

from knncut.graph.build import NeighborCount, knn_graph
from knncut.graph.graph import Graph, check_graph, is_graph
from knncut.graph.per_row import vertex_labels
from knncut.objectives.objective import Objective, check_objective
from knncut.points.cloud import Metric
from knncut.runtime.arrays import Integers
from knncut.runtime.checks import (
    RandomState,
    check_choice,
    check_count,
    check_number,
    check_seed,
    warn,
)
from knncut.runtime.workers import Workers
from knncut.selection.advice import advise
from knncut.selection.cut import Cut
from knncut.selection.pipeline import SOLVERS, cut_graph
from knncut.selection.survey import Survey
from knncut.solvers.bounds.bound import check_time_limit
from knncut.solvers.multilevel.solver import EFFORTS
from knncut.solvers.problem import Settings

MAX_CLUSTERS = 2000


def cluster(
    X: Any,
    n_clusters: int | Literal["auto"] = "auto",
    *,
    k: NeighborCount = None,
    balance: float = 1.0,
    effort: str = "standard",
    min_size: int | None = None,
    weights: str = "gaussian",
    mutual: bool = False,
    metric: Metric = "euclidean",
    neighbors: str = "auto",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Cut:
    """Cluster points, or a graph, by the total cut plus a price on uneven sizes."""
    check_choice("effort", effort, EFFORTS)
    count = None if is_auto(n_clusters) else check_n_clusters(n_clusters)
    balance, seed = check_number("balance", balance), check_seed(random_state)
    min_size = None if min_size is None else check_count("min_size", min_size)
    graph = as_graph(
        X, k, n_jobs, progress, weights=weights, mutual=mutual, metric=metric, neighbors=neighbors
    )
    if count is None:
        count = choose_n_clusters(graph, X, None, "multilevel", min_size, seed, n_jobs, progress)
    with Workers(n_jobs, progress) as workers:
        settings, objective = Settings(effort, seed, workers), default_objective(graph)
        return cut_graph(graph, objective, count, min_size, "multilevel", settings, balance)


def balanced_cut(
    X: Any,
    k: NeighborCount = None,
    *,
    objective: str | None = None,
    n_clusters: int | Literal["auto"] | None = None,
    method: str = "multilevel",
    effort: str = "standard",
    min_size: int | None = None,
    init: Any = None,
    certify: bool = False,
    time_limit: float | None = None,
    solver: str | None = None,
    weights: str = "gaussian",
    mutual: bool = False,
    metric: Metric = "euclidean",
    neighbors: str = "auto",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Cut:
    """Cluster points, or a graph, by a balanced cut.

    Parameters
    ----------
    X : points of shape (n_rows, n_columns), a Graph or a networkx graph
        An array, data frame or sparse matrix is always points; wrap an adjacency matrix in `Graph`.
    k : int or "theory", default 10
        The number of neighbours of each point. It is not the number of clusters. "theory" grows
        with the number of points; see `knn_graph`.
    objective : {"cheeger", "ratio", "conductance", "normalized"}, optional
        See `cut_value`. The default is "cheeger" for points and graphs built from them, and
        "conductance" for other graphs, where counting vertices tends to cut off leaves.
    n_clusters : int or "auto", optional
        From 1 to 2,000. The default is 2, or as many as `init` has. "auto" chooses as `scan` does;
        if the data shows no clusters, it warns and makes one.
    method : {"multilevel", "tv", "spectral", "exact"}
        "multilevel" is the fastest and, short of "exact", finds the lowest values. "tv" descends
        on the total-variation relaxation with cvxpy, up to 500,000 edges. "spectral" rounds the
        Laplacian's eigenvectors. "exact" proves the best cut in two, up to 1,000 vertices.
    effort : {"fast", "standard", "thorough"}
        How long "multilevel" searches.
    min_size : int, optional
        A floor on the rows of every cluster; 1 gives the textbook problem. By default, stray
        components under 5% of n_rows / n_clusters are set aside as fragments: each joins the
        cluster nearest in space, or gets -1 in a graph without coordinates. And if three or more
        clusters come out lopsided, "multilevel" sets a floor where that costs little.
    init : array of shape (n_rows,), or a mapping from node to label, optional
        Labels to improve, with -1 for rows that have none. The result is never worse on the
        problem that is solved, if they meet its floor.
    certify : bool
        Whether to prove a `lower_bound` too, and so fill in `Cut.lower_bound` and `Cut.gap`.
    time_limit : float, optional
        Seconds for "exact" (default 600) or "tv" (default none), which then return their best cut
        so far. `certify` gets the same time again (default 10).
    solver : str, default "CLARABEL"
        The cvxpy solver for "tv": any that is installed and takes quadratic programs.
    weights, mutual, metric, neighbors
        How to build the graph from points; see `knn_graph`. A given graph is cut as it is.
    random_state : int, NumPy generator or None
        The same seed gives the same labels on any number of threads, and for points in any order.
    n_jobs : int
        The number of threads; -1 is all cores.
    progress : bool, optional
        Whether to show a progress bar. By default long work shows one in a terminal or notebook.

    Returns
    -------
    Cut

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.balanced_cut(networkx.barbell_graph(5, 0))
    Cut: 2 clusters, conductance value 0.04762 (multilevel)
      sizes: 5 / 5
      graph: 10 vertices, 21 edges, connected
    """
    # Options are checked first, so that a slip does not cost a neighbour search.
    check_choice("method", method, SOLVERS)
    check_choice("effort", effort, EFFORTS)
    chosen = None if objective is None else check_objective(objective)
    count = None if n_clusters is None or is_auto(n_clusters) else check_n_clusters(n_clusters)
    if is_auto(n_clusters) and init is not None:
        raise ValueError('init sets the number of clusters, so n_clusters cannot be "auto".')
    min_size = None if min_size is None else check_count("min_size", min_size)
    seed = check_seed(random_state)
    time_limit = None if time_limit is None else check_time_limit(time_limit)
    _check_method_options(method, certify, time_limit, solver)
    _check_two_clusters(method, count)

    graph = as_graph(
        X, k, n_jobs, progress, weights=weights, mutual=mutual, metric=metric, neighbors=neighbors
    )
    chosen = chosen or default_objective(graph)
    start = None if init is None else vertex_labels(graph, init, "init")
    if is_auto(n_clusters):
        count = choose_n_clusters(graph, X, objective, method, min_size, seed, n_jobs, progress)
    count = _count_clusters(count, start)
    _check_two_clusters(method, count)
    with Workers(n_jobs, progress) as workers:
        settings = Settings(effort, seed, workers, start, solver, time_limit, bool(certify))
        cut = cut_graph(graph, chosen, count, min_size, method, settings)
    if min_size is None and count > 1:
        advise(cut)
    return cut


def cheeger(X: Any, k: NeighborCount = None, **options: Any) -> Cut:
    """Cluster by the Cheeger cut of the k-nearest-neighbour graph.

    For two clusters it minimises cut(A) / min(|A|, n - |A|). `k` counts neighbours, and
    `n_clusters` sets the number of clusters. All options are those of `balanced_cut`.

    Examples
    --------
    >>> import knncut
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(1000, noise=0.07, random_state=0)
    >>> knncut.cheeger(X, 10).sizes
    array([500, 500])
    """
    return balanced_cut(X, k, objective="cheeger", **options)


def ratio_cut(X: Any, k: NeighborCount = None, **options: Any) -> Cut:
    """Cluster by the ratio cut, the sum of cut(A) / |A| over n. See `balanced_cut`.

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.ratio_cut(networkx.path_graph(4)).value
    0.25
    """
    return balanced_cut(X, k, objective="ratio", **options)


def normalized_cut(X: Any, k: NeighborCount = None, **options: Any) -> Cut:
    """Cluster by the normalised cut, the sum of cut(A) / vol(A). See `balanced_cut`.

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.normalized_cut(networkx.cycle_graph(4)).value
    1.0
    """
    return balanced_cut(X, k, objective="normalized", **options)


def as_graph(
    X: Any, k: NeighborCount, n_jobs: int | None, progress: bool | None, **recipe: Any
) -> Graph:
    """The k-NN graph of points, or the graph itself if no option asks for a different one."""
    if not is_graph(X):
        return knn_graph(X, k, n_jobs=n_jobs, progress=progress, **recipe)
    graph, defaults = check_graph(X), knn_graph.__kwdefaults__ or {}
    for name, value in {"k": k, **recipe}.items():
        if value not in (defaults.get(name), getattr(graph, name)):
            raise ValueError(
                f"{name}={value!r} says how to build a graph from points, but X is already a "
                "graph." + (" The number of clusters is n_clusters." if name == "k" else "")
            )
    return graph


def default_objective(graph: Graph) -> Objective:
    """The objective for a user who names none."""
    return check_objective("conductance" if graph.dim is None else "cheeger")


def is_auto(n_clusters: object) -> bool:
    """Whether the number of clusters is left to the data."""
    if isinstance(n_clusters, str) and n_clusters != "auto":
        raise TypeError(f"n_clusters must be a whole number or 'auto'; got {n_clusters!r}.")
    return isinstance(n_clusters, str)


def choose_n_clusters(
    graph: Graph,
    X: Any,
    objective: str | None,
    method: str,
    min_size: int | None,
    random_state: RandomState,
    n_jobs: int | None,
    progress: bool | None,
) -> int:
    """The number that "auto" stands for. X is the graph's points, or else the graph again."""
    check_choice("method", method, SOLVERS)
    if method == "exact":
        raise ValueError('method="exact" makes two clusters, so n_clusters cannot be "auto".')
    chosen = default_objective(graph) if objective is None else check_objective(objective)
    min_size = None if min_size is None else check_count("min_size", min_size)
    with Workers(n_jobs, progress) as workers:
        survey = Survey(graph, X, chosen, min_size, check_seed(random_state), workers)
        survey.explore()
    if survey.best == 1:
        warn(f"{survey.verdict()} All rows are in one cluster; to split them, set n_clusters.")
    return survey.best


def _check_method_options(
    method: str, certify: bool, time_limit: float | None, solver: str | None
) -> None:
    """Refuse an option that would be ignored."""
    if solver is not None and not isinstance(solver, str):
        raise TypeError(f'solver must be the name of a cvxpy solver, as in "OSQP"; got {solver!r}.')
    if solver is not None and method != "tv":
        raise ValueError(f'solver chooses the cvxpy solver of method="tv", not of {method!r}.')
    if time_limit is not None and method not in ("tv", "exact") and not certify:
        raise ValueError(
            f'time_limit applies to "tv", "exact" and certify=True, not to {method!r}. '
            'For a shorter search, use method="multilevel" with effort="fast".'
        )


def _check_two_clusters(method: str, n_clusters: int | None) -> None:
    if method == "exact" and n_clusters is not None and n_clusters > 2:
        raise ValueError(
            f'method="exact" makes two clusters, not {n_clusters:,}. Use method="multilevel", '
            "with certify=True for a lower bound."
        )


def check_n_clusters(n_clusters: Any) -> int:
    """Return a number of clusters as an int, and refuse one that is out of range."""
    if check_count("n_clusters", n_clusters) > MAX_CLUSTERS:
        raise ValueError(f"n_clusters can be at most {MAX_CLUSTERS:,}; got {n_clusters:,}.")
    return int(n_clusters)


def _count_clusters(n_clusters: int | None, start: Integers | None) -> int:
    if start is None:
        return n_clusters or 2
    in_start = int(start.max()) + 1
    if in_start == 0:
        raise ValueError("init labels no row: all its entries are -1.")
    if n_clusters is not None and in_start > n_clusters:
        raise ValueError(f"init has {in_start:,} clusters, more than n_clusters={n_clusters}.")
    return n_clusters or check_n_clusters(in_start)
