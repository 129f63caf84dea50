"""Chooses the number of clusters: cuts one graph into many numbers, and rates each cut."""

from collections.abc import Iterable
from functools import cached_property
from heapq import nlargest
from typing import Self

import numpy as np

from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer
from knncut.selection.components import count_plain_components
from knncut.selection.evidence import Judge, Rating
from knncut.solvers.problem import Settings

MAX_CLUSTERS = 2000

_FIRST_COUNTS = 2, 3, 4, 6, 8, 16
_MIN_MEAN_SIZE = 5
# Counts past the peak of modularity are ruled out: that keeps the many small clumps of real data
# from being taken for its clusters. The slack allows for the noise of quick cuts.
_MODULARITY_SLACK = 0.005
_LEADERS, _CHECKED_COUNTS = 2, 3
# Clumps of near-copies may be the clusters themselves, if they are this large on average.
_MIN_CLUMP_SIZE = 20


class CountSearch:
    """The ratings of the counts that were tried."""

    def __init__(self, clusterer: Clusterer, seed: int, workers: Workers) -> None:
        self._clusterer, self._seed, self._workers = clusterer, seed, workers
        self.judge = Judge(clusterer, Settings("fast", seed, workers))
        self.ratings: dict[int, Rating] = {}

    @classmethod
    def run(cls, clusterer: Clusterer, seed: int, workers: Workers) -> Self:
        """A finished search, on the graph of clumps if there is one and it shows clusters."""
        if clusterer.clumps is not None:
            search = cls.run(clusterer.clumps, seed, workers)
            mean_size = len(clusterer.density) / len(clusterer.clumps.density)
            if search.best > 1 or mean_size < _MIN_CLUMP_SIZE:
                return search
        search = cls(clusterer, seed, workers)
        search.explore()
        return search

    @cached_property
    def best(self) -> int:
        """The count with the most evidence; 1 if that was tried and chance explains the others."""
        ranked = self._ranked()
        strongest = nlargest(
            _CHECKED_COUNTS, [self.ratings[count] for count in ranked], key=lambda one: one.margin
        )
        is_real = 1 not in self.ratings or any(map(self.judge.is_beyond_chance, strongest))
        return ranked[0] if is_real else 1

    def verdict(self) -> str:
        """The choice, in a sentence."""
        if self.best > 1:
            return f"The data shows {self.best} clusters."
        return (
            f"The data shows no clusters: no cut into {max(self.ratings)} parts or fewer "
            "separates them better than chance would."
        )

    def reason(self) -> str:
        """Why the best count beat the others."""
        best, ranked = self.best, self._ranked()
        rivals = [count for count in ranked if count != best]
        said = [f"At {count}, {self.ratings[count].in_words()}." for count in [best, *rivals][:2]]
        if len(ranked) < sum(count > 1 for count in self.ratings) and best > 1:
            said.append(f"Above {max(ranked)}, modularity falls: the parts are too small.")
        return " ".join(said[best == 1 :])

    def rate(self, counts: Iterable[int], effort: str) -> None:
        """Cut the graph into each of these numbers of clusters, and record the ratings."""
        settings, counts = Settings(effort, self._seed, self._workers), sorted(counts)[::-1]
        ratings = self._workers.map(
            lambda count: self.judge.rate(self._clusterer.labels(count, settings)), counts, "counts"
        )
        self.ratings.update(zip(counts, ratings, strict=True))

    def explore(self) -> None:
        """Double the count until modularity falls, then close in on the best counts."""
        fewest, most = self._clusterer.count_range()
        most = max(fewest, min(most, MAX_CLUSTERS, max(2, self.judge.n_vertices // _MIN_MEAN_SIZE)))
        first = [1, *_FIRST_COUNTS, count_plain_components(self._clusterer.graph)]
        counts = {int(np.clip(count, fewest, most)) for count in first}
        while counts:
            self.rate(counts, "fast")
            top, counts = max(self.ratings), set()
            if self._ceiling(slack=0) == top or not self.ratings[top].is_cut:
                counts = {min(2 * top, most), min(4 * top, most)} - {top}
        while counts := self._between_leaders():
            self.rate(counts, "fast")

    def _ceiling(self, slack: float = _MODULARITY_SLACK) -> int:
        """The highest count whose modularity is near the peak."""
        peak = max(rating.modularity for rating in self.ratings.values())
        return max(count for count, one in self.ratings.items() if one.modularity >= peak - slack)

    def _ranked(self) -> list[int]:
        """The counts in the running, best first.

        Too few clusters would join components for nothing, and too many would pass the ceiling.
        """
        ratings = self.ratings
        uncut = [count for count, rating in ratings.items() if not rating.is_cut]
        fewest = max([2, *uncut])
        fallback = [min((count for count in ratings if count >= fewest), default=1)]
        running = [count for count in sorted(ratings) if fewest <= count <= self._ceiling()]
        return sorted(running or fallback, key=lambda count: -ratings[count].evidence)

    def _between_leaders(self) -> set[int]:
        """The middles of the gaps beside the best counts, while those gaps matter."""
        tried, middles = np.array(sorted(self.ratings)), set()
        for place, leader in enumerate(self._ranked()[:_LEADERS]):
            # The clearer the clusters, the more exactly their number can be told.
            precision = 0.4 if place else min(0.15, 1 - self.ratings[leader].share_apart)
            at = tried.searchsorted(leader)
            for other in tried[max(at - 1, 0) : at + 2].tolist():
                if abs(other - leader) > max(1, precision * leader):
                    middles.add((leader + other) // 2)
        return middles
