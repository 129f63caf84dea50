"""Convergence studies: graphs of growing samples, measured against their limit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from knncut.api import cheeger
from knncut.continuum.constants import limit_factor
from knncut.continuum.partition import ContinuumCut
from knncut.continuum.transport import tl1_distance
from knncut.continuum.variation import weighted_tv
from knncut.datasets.distribution import Distribution, Field, check_distribution, evaluate
from knncut.graph.build import NeighborCount, knn_graph
from knncut.graph.graph import Graph
from knncut.objectives.variation import gtv
from knncut.runtime.arrays import Array, Floats
from knncut.runtime.checks import RandomState, check_count, check_seed
from knncut.runtime.workers import Workers

NeighborRule = NeighborCount | Callable[[int], int]

_TRANSPORT_CELLS = 2000


class Study(dict[str, Array]):
    """A table with one row for each sample size, as a dict of columns.

    Beside "n" and "k", each column holds means over the repeats, and the column with "_error"
    added to its name holds their standard errors. `pandas.DataFrame(study)` makes it a frame.
    """

    def __repr__(self) -> str:
        columns = []
        for name, values in self.items():
            if name.endswith("_error"):
                continue
            if (errors := self.get(f"{name}_error")) is None:
                cells = [f"{value:,}" for value in values]
            else:
                cells = [f"{a:.4f} ± {b:.4f}" for a, b in zip(values, errors, strict=True)]
            width = max(map(len, [name, *cells]))
            columns.append([cell.rjust(width) for cell in [name, *cells]])
        return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def gtv_study(
    distribution: Distribution,
    u: Field,
    sizes: Sequence[int] = (1000, 4000, 16_000),
    *,
    k: NeighborRule = "theory",
    weights: str = "gaussian",
    repeats: int = 5,
    random_state: RandomState = 0,
    progress: bool | None = None,
) -> Study:
    """Measure the ratio of a function's `gtv` to its limit, `limit_factor` × `weighted_tv`.

    Parameters
    ----------
    distribution : Distribution
    u : function from points of shape (n, n_columns) to n numbers, or n booleans for a set
    sizes : sequence of int
        The sample sizes n.
    k : int, "theory", or a function from n to k
    weights : {"gaussian", "binary"}
    repeats : int
        Independent samples of each size; at least 2.
    random_state : int, NumPy generator or None
    progress : bool, optional
        Whether to show a progress bar. By default long work shows one in a terminal or notebook.

    Returns
    -------
    Study
        Its "ratio" tends to 1 if log n ≪ k ≪ n.

    Examples
    --------
    >>> import knncut
    >>> torus = knncut.datasets.torus(2)
    >>> study = knncut.continuum.gtv_study(torus, lambda X: X[:, 1] < 0.5, [2000], k=50)
    >>> list(study), study["ratio"].round(1)
    (['n', 'k', 'ratio', 'ratio_error'], array([1.]))
    """
    check_distribution(distribution)
    limit = limit_factor(distribution.dim, weights) * weighted_tv(distribution, u)
    if limit == 0:
        raise ValueError("u is constant on the domain, so its limit is 0.")

    def measure(X: Floats, graph: Graph) -> dict[str, float]:
        return {"ratio": gtv(graph, evaluate(u, X, "u"), distribution.dim) / limit}

    return _run(distribution, measure, sizes, k, weights, repeats, random_state, progress)


def cheeger_study(
    limit: ContinuumCut,
    sizes: Sequence[int] = (1000, 4000, 16_000),
    *,
    k: NeighborRule = "theory",
    weights: str = "gaussian",
    repeats: int = 5,
    random_state: RandomState = 0,
    progress: bool | None = None,
) -> Study:
    """Measure the graph cuts that `knncut.cheeger` finds against the continuum's cut.

    It needs POT, as `tl1_distance` does.

    Parameters
    ----------
    limit : ContinuumCut
        The result of `continuum.cheeger`. The samples come from its region.
    sizes, k, weights, repeats, random_state, progress
        As in `gtv_study`.

    Returns
    -------
    Study
        "ratio" is the graph's scaled value over its limit, and tends to 1. "tl1" is the TL¹
        distance between the two sets, on about 2,000 cells, and "misplaced" is the share of
        points on the wrong side. Those two tend to 0 if the continuum has only one best cut.

    Examples
    --------
    >>> import knncut
    >>> limit = knncut.continuum.cheeger(knncut.datasets.dumbbell(), resolution=32)
    >>> knncut.continuum.cheeger_study(limit, [1000], repeats=2)["misplaced"] < 0.05
    array([ True])
    """
    if not isinstance(limit, ContinuumCut):
        raise TypeError("limit must be the result of knncut.continuum.cheeger(region).")
    region = limit.region
    value = limit_factor(region.dim, weights) * limit.value
    if value == 0:
        raise ValueError("The region is disconnected, so its limit is 0.")
    nodes, masses = region.quadrature(2**17)
    in_limit = limit.contains(nodes)
    cell = (region.volume / _TRANSPORT_CELLS) ** (1 / region.dim)

    def measure(X: Floats, graph: Graph) -> dict[str, float]:
        side = cheeger(graph, min_size=1, progress=False).labels == 1
        scaled_value, expected = gtv(graph, side) / side.mean(), limit.contains(X)
        # A cut is the same whichever of its sides is called A.
        if np.mean(side != expected) > 0.5:
            side = ~side
        options: dict[str, Any] = {"y_mass": masses, "period": region.period, "cell": cell}
        return {
            "ratio": scaled_value / value,
            "tl1": tl1_distance(X, side, nodes, in_limit, **options),
            "misplaced": float(np.mean(side != expected)),
        }

    return _run(region, measure, sizes, k, weights, repeats, random_state, progress)


def _run(
    distribution: Distribution,
    measure: Callable[[Floats, Graph], dict[str, float]],
    sizes: Sequence[int],
    k: NeighborRule,
    weights: str,
    repeats: int,
    random_state: RandomState,
    progress: bool | None,
) -> Study:
    if np.ndim(sizes) != 1 or not len(sizes):
        raise ValueError(f"sizes must be a list of sample sizes; got {sizes!r}.")
    sizes = [check_count("Each size", n) for n in sizes]
    if check_count("repeats", repeats) < 2:
        raise ValueError("repeats must be at least 2, to give error bars.")
    seed = check_seed(random_state)

    def trial(n: int, repeat: int) -> tuple[int | None, dict[str, float]]:
        X = distribution.sample(n, np.random.default_rng([seed, n, repeat]))
        graph = knn_graph(
            X,
            k(n) if callable(k) else k,
            weights=weights,
            period=distribution.period,
            neighbors="exact",
            progress=False,
        )
        return graph.k, measure(X, graph)

    plan = [(n, repeat) for n in sizes for repeat in range(repeats)]
    with Workers(1, progress) as workers:
        trials = workers.map(lambda step: trial(*step), plan, "samples")
    study = Study(n=np.array(sizes), k=np.array([used for used, _ in trials[::repeats]]))
    for name in trials[0][1]:
        values = np.reshape([measured[name] for _, measured in trials], (len(sizes), repeats))
        study[name] = values.mean(axis=1)
        study[f"{name}_error"] = values.std(axis=1, ddof=1) / np.sqrt(repeats)
    return study
