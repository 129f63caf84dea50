"""Cuts one graph into many numbers of clusters, and rates each."""

from collections.abc import Iterable
from heapq import nlargest
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from knncut.graph.graph import Graph
from knncut.objectives.objective import Objective
from knncut.runtime.workers import Workers
from knncut.selection.cut import Cut
from knncut.selection.density import density_weighted
from knncut.selection.pipeline import cut_graph
from knncut.selection.separation import Judge, votes
from knncut.solvers.problem import Settings

MAX_AUTO_CLUSTERS = 200

_MIN_MEAN_SIZE = 8
_SMALL_COUNTS = {1, 2, 3, 4}
# A quick look at a partition judges about this many of its clusters.
_SAMPLE = 16
# Chance alone gives a few good clusters, with less support than this for each cluster.
_MIN_HOPE = 0.25
# Away from the best count, a gap is closed once its ends are within this ratio.
_FINEST_STEP = 1.15
_GAPS_PER_ROUND = 2
_LEADERS = 3
_CONTENDING_SHARE = 0.5
_MAX_ROUNDS = 40
# The evidence is noisy, so a larger count must win by a margin. One clear cluster always meets it.
_MARGIN_SHARE = 0.1
_MAX_MARGIN = 1.0


class Rating(NamedTuple):
    """A cut, the evidence for it, and the part of that which comes from its good clusters."""

    cut: Cut
    evidence: float
    support: float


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
        enough = self._enough()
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
        """Glance at counts far apart, then between them where that may pay, and check the best."""
        floor = self._min_size or 1
        room = np.minimum(self._graph.canonical.copies, floor).sum() // floor
        by_size = max(2, self._graph.n_vertices // _MIN_MEAN_SIZE)
        most = int(min(MAX_AUTO_CLUSTERS, max(1, room), by_size))
        halved = {most >> step for step in range(most.bit_length())}
        self.rate({count for count in _SMALL_COUNTS | halved if count <= most}, "fast")
        checked = {1}
        for _ in range(_MAX_ROUNDS):
            if between := self._promising():
                self.rate(between, "fast")
            elif leaders := self._leaders(most) - checked:
                self.rate(leaders, "standard")
                checked |= leaders
            else:
                break

    def rate(self, counts: Iterable[int], effort: str) -> None:
        """Cut the graph into each of these numbers of clusters, and record the ratings."""
        counts = sorted(counts, reverse=True)
        ratings = self._workers.map(lambda count: self._rating(count, effort), counts, "counts")
        self.ratings.update(zip(counts, ratings, strict=True))

    def cut(self, graph: Graph, count: int, effort: str, seed: int) -> Cut:
        """Cut this graph, or one like it, under the survey's objective and floor."""
        settings = Settings(effort, seed, self._workers)
        return cut_graph(graph, self._objective, count, self._min_size, "multilevel", settings)

    def _enough(self) -> float:
        highest = max(rating.evidence for rating in self.ratings.values())
        return highest - min(_MARGIN_SHARE * abs(highest), _MAX_MARGIN)

    def _promising(self) -> list[int]:
        """The middles of the gaps between rated counts that are likeliest to hide a winner.

        A cut into a few too many or too few parts still has most of the true clusters whole.
        """
        enough, best, hopes = self._enough(), self.best, {}
        for low, high in pairwise(sorted(self.ratings)):
            hope = max(self.ratings[low].support, self.ratings[high].support) * high / low
            is_wide = best in (low, high) or high > _FINEST_STEP * low
            if high - low > 1 and is_wide and hope > max(enough, _MIN_HOPE * high):
                hopes[(low + high) // 2] = hope
        return nlargest(_GAPS_PER_ROUND, hopes, key=lambda middle: hopes[middle])

    def _leaders(self, most: int) -> set[int]:
        """The counts that a better cut might lift to the top."""
        best, least = self.best, _CONTENDING_SHARE * self._enough()
        ranked = nlargest(_LEADERS, self.ratings, key=lambda count: self.ratings[count].evidence)
        contenders = (count for count in ranked if self.ratings[count].support > least)
        return {max(1, best - 1), best, min(best + 1, most), *contenders}

    def _rating(self, count: int, effort: str) -> Rating:
        cut = self.cut(self._graph, count, effort, self._seed)
        if count == 1:
            return Rating(cut, 0.0, 0.0)
        labels = np.empty(self._graph.n_vertices, dtype=np.int32)
        labels[self._graph.canonical.vertex_of_row] = cut.labels
        stride = 1 if effort != "fast" else max(1, count // _SAMPLE)
        found = votes(self._judge.separations(labels, slice(stride // 2, None, stride)))
        return Rating(cut, float(count * found.mean()), float(count * found.clip(0).mean()))
