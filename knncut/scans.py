"""The scan over numbers of clusters that users call."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncut.api import check_n_clusters, check_wishes
from knncut.graph.build import NeighborCount, as_graph
from knncut.graph.canonical import Canonical
from knncut.graph.graph import Graph
from knncut.objectives.objective import check_objective
from knncut.points.metrics import Metric
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer, Wishes
from knncut.selection.count import search_counts
from knncut.selection.cut import Cut, build_cut
from knncut.selection.pipeline import cut_graph
from knncut.solvers.problem import Settings

_SHAKES = 3
_ROWS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """Cuts of one graph into several numbers of clusters, from `scan`.

    Attributes
    ----------
    best : int
        The number of clusters that the data supports; 1 if it shows none.
    verdict : str
        The same in a sentence.
    counts : ndarray of shape (n_counts,)
        The numbers that were tried, ascending. The other arrays follow this one.
    values : ndarray of shape (n_counts,)
        Each cut's value. It grows with the count, so it cannot choose one alone.
    evidence : ndarray of shape (n_counts,)
        Higher where more of the data lies in clusters that stand apart better than chance would
        have it, and where more clusters do so clearly. It is 0 for one cluster.
    stability : ndarray of shape (n_counts,)
        The mean adjusted Rand index between the cut and those of three copies of the graph whose
        weights are shaken at random; 1 if nothing moves.
    cuts : dict from int to Cut
    reason : str
        Why the best count won.
    """

    best: int
    verdict: str
    counts: Integers
    values: Floats
    evidence: Floats
    stability: Floats
    cuts: dict[int, Cut]
    reason: str = ""

    def __repr__(self) -> str:
        lines = textwrap.wrap(f"{self.verdict} {self.reason}", 88)
        lines.append("clusters      value  evidence  stability")
        shown = np.sort(np.argsort(abs(self.counts - self.best), kind="stable")[:_ROWS_SHOWN])
        for row in shown:
            lines.append(
                f"{self.counts[row]:8} {self.values[row]:10.3g} {self.evidence[row]:9.2f} "
                f"{self.stability[row]:10.2f}" + ("  <-" if self.counts[row] == self.best else "")
            )
        if len(shown) < len(self.counts):
            lines.append(f"and {len(self.counts) - len(shown)} more, up to {self.counts[-1]}")
        return "\n".join(lines)


def scan(
    X: Any,
    k: NeighborCount = None,
    *,
    counts: Iterable[int] | None = None,
    objective: str | None = None,
    balance: float = 1.0,
    min_size: float | None = None,
    max_size: float | None = None,
    weights: str | None = None,
    mutual: bool | None = None,
    metric: Metric | None = None,
    sample_weight: Any = None,
    neighbors: str = "auto",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Scan:
    """Cut one graph into many numbers of clusters, and say which number the data supports.

    Parameters
    ----------
    X : points of shape (n_rows, n_columns), a Graph, or a networkx or igraph graph
    counts : iterable of int, optional
        The numbers of clusters to try. Leave out 1 to rule out the answer "no clusters". The
        default is the search of `n_clusters="auto"`, whose cuts are quick ones but for the best.
    objective : str, optional
        Makes `Scan.cuts` the lowest cuts of this objective, as `balanced_cut` finds them. By
        default they are those of `cluster`, on which the evidence always rests.
    k, balance, min_size, max_size, weights, mutual, metric, sample_weight, neighbors
        As in `cluster`.
    random_state, n_jobs, progress
        Likewise.

    Returns
    -------
    Scan

    Examples
    --------
    >>> import knncut, networkx
    >>> found = knncut.scan(networkx.ring_of_cliques(4, 10), counts=range(1, 7))
    >>> found.verdict
    'The data shows 4 clusters.'
    >>> found.cuts[4].sizes
    array([10, 10, 10, 10])
    """
    chosen = None if objective is None else check_objective(objective)
    counts = None if counts is None else _check_counts(counts)
    wishes, seed = check_wishes(balance, min_size, max_size), check_seed(random_state)
    if chosen and (max_size is not None or balance != 1):
        raise ValueError("balance and max_size cannot be combined with an objective.")
    recipe = {"weights": weights, "mutual": mutual, "metric": metric, "neighbors": neighbors}
    graph = as_graph(X, k, n_jobs, progress, sample_weight, **recipe)
    with Workers(n_jobs, progress) as workers:
        clusterer = Clusterer(graph.canonical, wishes, workers)
        settings = Settings("standard", seed, workers)
        search = search_counts(clusterer, settings, counts)

        def cut(count: int) -> Cut:
            own = settings if counts or count == search.best else replace(settings, effort="fast")
            if chosen:
                return cut_graph(graph, chosen, count, min_size, "multilevel", own)
            return build_cut(graph, clusterer.labels(count, own), min_size=wishes.min_size)

        tried = sorted(search.ratings)
        cuts = workers.map(cut, tried, "cuts")
        stability = _stability(graph, wishes, cuts, settings)
    return Scan(
        best=search.best,
        verdict=search.verdict(),
        counts=np.array(tried),
        values=np.array([cut.value for cut in cuts]),
        evidence=np.array([search.ratings[count].evidence for count in tried]),
        stability=stability,
        cuts=dict(zip(tried, cuts, strict=True)),
        reason=search.reason(),
    )


def _check_counts(counts: Any) -> set[int]:
    if not isinstance(counts, Iterable) or isinstance(counts, str):
        raise TypeError(
            f"counts must list numbers of clusters, as range(1, 9) does; got {counts!r}."
        )
    checked = {check_n_clusters(count) for count in counts}
    if not checked:
        raise ValueError("counts is empty.")
    return checked


def _stability(graph: Graph, wishes: Wishes, cuts: list[Cut], settings: Settings) -> Floats:
    from sklearn.metrics import adjusted_rand_score

    workers, quick = settings.workers, replace(settings, effort="fast", seed=settings.seed + 1)

    def agreement(job: tuple[Clusterer, Cut]) -> float:
        shaken, cut = job
        again = build_cut(graph, shaken.labels(cut.n_clusters, quick))
        return adjusted_rand_score(cut.labels, again.labels)

    total = np.zeros(len(cuts))
    for generator in np.random.default_rng(settings.seed).spawn(_SHAKES):
        shaken = Clusterer(_shaken(graph.canonical, generator), wishes, workers)
        total += workers.map(agreement, [(shaken, cut) for cut in cuts], "stability")
    return total / _SHAKES


def _shaken(graph: Canonical, generator: np.random.Generator) -> Canonical:
    """The graph with each weight times an exponential variable: a bootstrap of the edges."""
    upper = sparse.triu(graph.edges, format="csr")
    upper.data = upper.data * generator.exponential(size=upper.nnz)
    clumps = graph.clumps and _shaken(graph.clumps, generator)
    return replace(graph, edges=upper + upper.T, clumps=clumps)
