"""The scan over numbers of clusters that users call."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncut.api import as_graph, check_n_clusters, default_objective
from knncut.graph.build import NeighborCount
from knncut.graph.graph import Graph
from knncut.objectives.objective import check_objective
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_count, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.cut import Cut
from knncut.selection.survey import Survey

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
        Above 0 where the clusters stand apart better than chance would have it. A clear cluster
        adds up to 1.1; one that is half of a cluster, or hides two, takes some away.
    stability : ndarray of shape (n_counts,)
        The mean adjusted Rand index between the cut and those of three copies of the graph whose
        weights are shaken at random; 1 if nothing moves.
    cuts : dict from int to Cut
    """

    best: int
    verdict: str
    counts: Integers
    values: Floats
    evidence: Floats
    stability: Floats
    cuts: dict[int, Cut]

    def __repr__(self) -> str:
        lines = [self.verdict, "clusters      value  evidence  stability"]
        shown = np.sort(np.argsort(abs(self.counts - self.best), kind="stable")[:_ROWS_SHOWN])
        for row in shown:
            lines.append(
                f"{self.counts[row]:8} {self.values[row]:10.3g} {self.evidence[row]:9.1f} "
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
    min_size: int | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    **recipe: Any,
) -> Scan:
    """Cut one graph into many numbers of clusters, and say which number the data supports.

    Parameters
    ----------
    X : points of shape (n_rows, n_columns), a Graph or a networkx graph
        Points are better than their graph, because their density adds to the evidence.
    counts : iterable of int, optional
        The numbers of clusters to try. Leave out 1 to rule out the answer "no clusters". The
        default is the search of `n_clusters="auto"`, up to 200 or an eighth of the points. Away
        from the best count, that makes quick cuts and judges a sample of their clusters.
    k, objective, min_size, random_state, n_jobs, progress
        See `balanced_cut`.
    **recipe
        `weights`, `mutual`, `metric` and `neighbors`; see `knn_graph`.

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
    min_size = None if min_size is None else check_count("min_size", min_size)
    seed = check_seed(random_state)
    graph = as_graph(X, k, n_jobs, progress, **recipe)
    with Workers(n_jobs, progress) as workers:
        survey = Survey(graph, X, chosen or default_objective(graph), min_size, seed, workers)
        if counts is None:
            survey.explore()
        else:
            survey.rate(counts, "standard")
        ratings = dict(sorted(survey.ratings.items()))
        cuts = {count: rating.cut for count, rating in ratings.items()}
        stability = _stability(survey, graph, list(cuts.values()), seed, workers)
    return Scan(
        best=survey.best,
        verdict=survey.verdict(),
        counts=np.array(list(cuts)),
        values=np.array([cut.value for cut in cuts.values()]),
        evidence=np.array([rating.evidence for rating in ratings.values()]),
        stability=stability,
        cuts=cuts,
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


def _stability(
    survey: Survey, graph: Graph, cuts: list[Cut], seed: int, workers: Workers
) -> Floats:
    from sklearn.metrics import adjusted_rand_score

    def agreement(job: tuple[Graph, Cut]) -> float:
        shaken, cut = job
        again = survey.cut(shaken, cut.n_clusters, "fast", seed + 1)
        return adjusted_rand_score(cut.labels, again.labels)

    total = np.zeros(len(cuts))
    for generator in np.random.default_rng(seed).spawn(_SHAKES):
        shaken = _shaken(graph, generator)
        total += workers.map(agreement, [(shaken, cut) for cut in cuts], "stability")
    return total / _SHAKES


def _shaken(graph: Graph, generator: np.random.Generator) -> Graph:
    """The graph with each weight times an exponential variable: a bootstrap of the edges."""
    upper = sparse.triu(graph.canonical.edges, format="csr")
    upper.data = upper.data * generator.exponential(size=upper.nnz)
    shaken = Graph(graph)
    shaken.canonical = replace(graph.canonical, edges=upper + upper.T)
    return shaken
