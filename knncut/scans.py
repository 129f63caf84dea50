"""The scan over numbers of clusters that users call."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncut.api import check_n_clusters, check_options
from knncut.graph.build import NeighborCount, as_graph
from knncut.graph.canonical import Canonical
from knncut.graph.graph import Graph
from knncut.objectives.objective import check_objective
from knncut.pipeline import NO_CLUSTERS, cut_graph, explained
from knncut.points.metrics import Metric
from knncut.results.cut import Cut, build_cut
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_seed
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer, clusterer_of
from knncut.selection.limits import MAX_CLUSTERS, Options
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
        The score of each count's rung of the ladder; 0 for one cluster. The `best` is a safe middle
        among the high ones, which is not always the highest.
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
    resolution: float = 1.0,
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
        The numbers of clusters to try. If they leave out that of `n_clusters="auto"` and its
        alternatives, the highest evidence wins.
        By default they are that one, those close to it, and powers of 2; the cuts
        are then quick ones but for the best.
    objective : str, optional
        Makes `Scan.cuts` the lowest cuts of this objective, as `balanced_cut` finds them. By
        default they are those of `cluster`, on which the evidence always rests.
    k, resolution, balance, min_size, max_size, weights, mutual, metric, sample_weight, neighbors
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
    options, seed = check_options(balance, resolution, min_size, max_size), check_seed(random_state)
    if chosen and (max_size is not None or balance != 1):
        raise ValueError("balance and max_size cannot be combined with an objective.")
    recipe = {"weights": weights, "mutual": mutual, "metric": metric, "neighbors": neighbors}
    graph = as_graph(X, k, n_jobs, progress, sample_weight, **recipe)
    with Workers(n_jobs, progress) as workers:
        settings = Settings("standard", seed, workers)
        clusterer = clusterer_of(graph.canonical, options, settings, max(counts or [1]))
        auto, ladder = clusterer.choose_count(), clusterer.ladder
        tried = sorted(counts or _usual_counts(clusterer, auto))
        evidence = ladder.scores[np.minimum(tried, ladder.n_rungs) - 1]
        favorites = [count for count in (auto, *ladder.alternatives()) if count in tried]
        best = favorites[0] if favorites else tried[evidence.argmax()]

        def cut(count: int) -> Cut:
            own = settings if counts or count == best else replace(settings, effort="fast")
            if chosen:
                return cut_graph(graph, chosen, count, min_size, "multilevel", own)
            labels, score = clusterer.cluster(count, own.effort)
            cut = build_cut(graph, labels, min_size=options.min_size)
            return explained(cut, score, clusterer, {"n_clusters": count, "noise": False}, own)

        cuts = workers.map(cut, tried, "cuts")
        stability = _stability(graph, options, cuts, settings)
    verdict, reason = _in_words(clusterer, best)
    return Scan(
        best=best,
        verdict=verdict,
        counts=np.array(tried),
        values=np.array([cut.value for cut in cuts]),
        evidence=evidence,
        stability=stability,
        cuts=dict(zip(tried, cuts, strict=True)),
        reason=reason,
    )


def _usual_counts(clusterer: Clusterer, auto: int) -> set[int]:
    """The chosen count with its neighbours and alternatives, and the powers of 2 to beyond them."""
    close = [auto - 1, auto + 1, auto + 2, *clusterer.ladder.alternatives()]
    fewest, most = clusterer.count_range()
    powers = 2 ** np.arange(max(close).bit_length() + 2)
    most = min(most, clusterer.ladder.n_rungs, MAX_CLUSTERS)
    return {auto} | {count for count in [*close, *powers.tolist()] if fewest <= count <= most}


def _in_words(clusterer: Clusterer, best: int) -> tuple[str, str]:
    """The verdict, and the reason for it."""
    ladder = clusterer.ladder
    others = " or ".join(str(count) for count in ladder.alternatives() if count != best)
    if ladder.finest == 1:
        return NO_CLUSTERS, others and f"The best number to try is {others}."
    verdict = f"The data shows {best} {'weak ' * ladder.is_weak}cluster{'s' * (best > 1)}."
    reason = f"Cuts into up to {ladder.finest:,} beat chance."
    if best != ladder.choose():
        reason += f" Left to itself, the choice would be {ladder.choose():,}."
    return verdict, reason + (others and f" Also worth a look: {others}.")


def _check_counts(counts: Any) -> set[int]:
    if not isinstance(counts, Iterable) or isinstance(counts, str):
        raise TypeError(
            f"counts must list numbers of clusters, as range(1, 9) does; got {counts!r}."
        )
    checked = {check_n_clusters(count) for count in counts}
    if not checked:
        raise ValueError("counts is empty.")
    return checked


def _stability(graph: Graph, options: Options, cuts: list[Cut], settings: Settings) -> Floats:
    from sklearn.metrics import adjusted_rand_score

    workers, quick = settings.workers, replace(settings, effort="fast", seed=settings.seed + 1)

    def agreement(job: tuple[Clusterer, Cut]) -> float:
        shaken, cut = job
        again = build_cut(graph, shaken.cluster(cut.n_clusters).labels)
        return adjusted_rand_score(cut.labels, again.labels)

    total, most = np.zeros(len(cuts)), cuts[-1].n_clusters
    for generator in np.random.default_rng(settings.seed).spawn(_SHAKES):
        shaken = clusterer_of(_shaken(graph.canonical, generator), options, quick, most)
        total += workers.map(agreement, [(shaken, cut) for cut in cuts], "stability")
    return total / _SHAKES


def _shaken(graph: Canonical, generator: np.random.Generator) -> Canonical:
    """The graph with each weight times an exponential variable: a bootstrap of the edges."""
    upper = sparse.triu(graph.edges, format="csr")
    upper.data = upper.data * generator.exponential(size=upper.nnz)
    clumps = graph.clumps and _shaken(graph.clumps, generator)
    return replace(graph, edges=upper + upper.T, clumps=clumps)
