"""Cuts one graph into many numbers of clusters, and rates each."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from knncut.counts.density import density_weighted
from knncut.counts.separation import Judge, evidence
from knncut.cuts.pipeline import cut_graph
from knncut.cuts.result import Cut
from knncut.graph.graph import Graph
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers
from knncut.solvers.problem import Settings

MAX_AUTO_CLUSTERS = 200

_MIN_MEAN_SIZE = 8
_COUNT_STEP = 1.15
_LEADERS = 3
_MAX_ROUNDS = 6
# The evidence is noisy, so a larger count must win by a margin. One clear cluster always meets it.
_MARGIN_SHARE = 0.1
_MAX_MARGIN = 1.0


class Rating(NamedTuple):
    """A cut, how far each of its clusters stands apart, and the evidence that they add up to."""

    cut: Cut
    separations: Floats
    evidence: float


class Survey:
    """The ratings of the counts that were tried. X is the graph's points, or the graph again."""

    def __init__(
        self,
        graph: Graph,
        X: Any,
        objective: Objective,
        min_size: int | None,
        seed: int,
        workers: Workers,
    ) -> None:
        self.ratings: dict[int, Rating] = {}
        self._graph, self._objective, self._min_size = graph, objective, min_size
        self._seed, self._workers = seed, workers
        rated = density_weighted(graph, X, workers)
        self._judge = Judge(graph.canonical.edges, rated, seed, workers)

    @property
    def best(self) -> int:
        """The smallest count whose evidence comes near the highest."""
        highest = max(rating.evidence for rating in self.ratings.values())
        enough = highest - min(_MARGIN_SHARE * abs(highest), _MAX_MARGIN)
        return min(count for count, rating in self.ratings.items() if rating.evidence >= enough)

    def verdict(self) -> str:
        """The choice, in a sentence."""
        if self.best > 1:
            return f"The data shows {self.best} clusters."
        return (
            f"The data shows no clusters: no cut into {max(self.ratings)} parts or fewer "
            "separates them better than chance would."
        )

    def explore(self) -> None:
        """Rate counts in growing steps, close in on the best, and look again at the leaders."""
        floor = self._min_size or 1
        room = np.minimum(self._graph.canonical.copies, floor).sum() // floor
        by_size = max(2, self._graph.n_vertices // _MIN_MEAN_SIZE)
        most = min(MAX_AUTO_CLUSTERS, room, by_size)
        counts = [1]
        while counts[-1] < most:
            counts.append(int(min(most, max(counts[-1] + 1, counts[-1] * _COUNT_STEP))))
        self.rate(counts, "fast")
        settled = {1}
        for _ in range(_MAX_ROUNDS):
            leaders = [count for count in self._ranked() if count > 1][:_LEADERS]
            wanted = {*leaders, *self._beside(leaders[:1])} - settled
            self.rate(wanted, "standard")
            settled |= wanted

    def rate(self, counts: Iterable[int], effort: str) -> None:
        """Cut the graph into each of these numbers of clusters, and record the ratings."""
        counts = sorted(counts)
        ratings = self._workers.map(lambda count: self._rating(count, effort), counts, "counts")
        self.ratings.update(zip(counts, ratings, strict=True))

    def cut(self, graph: Graph, count: int, effort: str, seed: int) -> Cut:
        """Cut this graph, or one like it, under the survey's objective and floor."""
        settings = Settings(effort, seed, self._workers)
        return cut_graph(graph, self._objective, count, self._min_size, "multilevel", settings)

    def _ranked(self) -> list[int]:
        return sorted(self.ratings, key=lambda count: -self.ratings[count].evidence)

    def _beside(self, leaders: list[int]) -> Iterator[int]:
        """The counts halfway to a leader's rated neighbours, or those neighbours if adjacent."""
        counts = sorted(self.ratings)
        for leader in leaders:
            place = counts.index(leader)
            yield (counts[place - 1] + leader) // 2
            yield from ((leader + above + 1) // 2 for above in counts[place + 1 : place + 2])

    def _rating(self, count: int, effort: str) -> Rating:
        cut = self.cut(self._graph, count, effort, self._seed)
        if count == 1:
            return Rating(cut, np.ones(1), 0.0)
        labels = np.empty(self._graph.n_vertices, dtype=np.int32)
        labels[self._graph.canonical.vertex_of_row] = cut.labels
        separations = self._judge.separations(labels)
        return Rating(cut, separations, evidence(separations))
