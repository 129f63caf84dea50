"""Chooses the number of clusters: cuts one graph into many numbers, and rates each cut."""

from collections.abc import Collection, Iterable
from heapq import nlargest

import numpy as np

from knncut.selection.clustering import Clusterer
from knncut.selection.components import count_plain_components
from knncut.selection.evidence import Judge, Rating, most_evidence
from knncut.solvers.problem import Settings

MAX_CLUSTERS = 2000

# A large graph is searched in a contraction of this many vertices, or this share of them.
_SEARCH_VERTICES, _SEARCH_SHARE = 12_000, 0.04
_FIRST_COUNTS, _LOW_COUNTS = (16, 32), (2, 3, 4, 6, 8)
_MIN_MEAN_SIZE = 5
# Counts past the peak of modularity are ruled out: that keeps the many small clumps of real data
# from being taken for its clusters. The slack allows for the noise of quick cuts.
_MODULARITY_SLACK = 0.02
# Where that peak is beyond chance, a cut with under this share of it only picks off remote rows.
_MIN_SHARE_OF_PEAK = 0.4
_LEADERS, _CHECKED_COUNTS = 2, 3
# Clumps of near-copies may be the clusters themselves, if they are this large on average, or few.
_MIN_CLUMP_SIZE, _FEW_CLUMPS = 20, 100
# A contraction blurs clusters that have fewer of its vertices than this.
_MIN_COARSE_CLUSTER = 40


def search_counts(
    clusterer: Clusterer, settings: Settings, counts: Collection[int] | None = None
) -> "CountSearch":
    """Search the graph of clumps, if there is one and it shows clusters, or else the graph."""
    if counts is not None:
        return CountSearch(clusterer.fit_for(max(counts)), settings, counts)
    if clusterer.clumps is not None:
        search = search_counts(clusterer.clumps, settings)
        n_clumps = len(clusterer.clumps.density)
        are_copies = n_clumps > _FEW_CLUMPS and len(clusterer.density) < _MIN_CLUMP_SIZE * n_clumps
        if search.best > 1 or are_copies:
            return search
    return CountSearch(clusterer, settings)


class CountSearch:
    """The `ratings` of some counts, chosen here unless they are given, and the `best` of them.

    That has the most evidence. If chance explains every cut, it is the fewest clusters that the
    size limits allow, unless the given counts leave out 1.
    """

    ratings: dict[int, Rating]

    def __init__(
        self, clusterer: Clusterer, settings: Settings, counts: Collection[int] | None = None
    ) -> None:
        self._full, self._quick = clusterer, Settings("fast", settings.seed, settings.workers)
        size = max(_SEARCH_VERTICES, int(_SEARCH_SHARE * clusterer.whole.n_vertices))
        coarse = clusterer.contracted(size, settings.seed)
        self._search(coarse, settings, counts)
        is_blurred = _MIN_COARSE_CLUSTER * self._ranked()[0] > coarse.whole.n_vertices
        if is_blurred and coarse is not clusterer:
            self._search(clusterer, settings, counts)
        self._shown = self._choose(may_decline=counts is None or 1 in counts)
        self.best = self._shown or min(self.ratings)

    def verdict(self) -> str:
        """The choice, in a sentence."""
        if self._shown:
            return f"The data shows {self.best} clusters."
        within = " within the size limits" if self._full.wishes.has_limits else ""
        return f"The data shows no clusters{within}: no cut separates it better than chance would."

    def reason(self) -> str:
        """Why the best count beat the others."""
        best, ranked = self.best, self._ranked()
        rivals = [count for count in ranked if count != best]
        said = [f"At {count}, {self.ratings[count].in_words()}." for count in [best, *rivals][:2]]
        if not self._shown:
            return " ".join(said[1:])
        if max(ranked) < max(self.ratings):
            said.append(f"Above {max(ranked)}, modularity falls: the parts are too small.")
        return " ".join(said)

    def _search(
        self, clusterer: Clusterer, settings: Settings, counts: Collection[int] | None
    ) -> None:
        """Rate the counts afresh, in this clusterer's graph."""
        self._clusterer = clusterer
        self._judge = Judge(self._full, clusterer, self._quick)
        self.ratings = {}
        if counts is None:
            self._explore()
        else:
            self._rate(counts, settings)

    def _rate(self, counts: Iterable[int], settings: Settings) -> None:
        counts = sorted(counts, reverse=True)
        ratings = settings.workers.map(
            lambda count: self._judge.rate(self._clusterer.labels(count, settings)),
            counts,
            "counts",
        )
        self.ratings.update(zip(counts, ratings, strict=True))

    def _explore(self) -> None:
        """Double the count until modularity falls, look at low counts, and close in on the best."""
        fewest, most = self._clusterer.count_range()
        n_plain = count_plain_components(self._full.graph)
        room = max(2, n_plain, self._clusterer.whole.n_vertices // _MIN_MEAN_SIZE)
        most = max(fewest, min(most, MAX_CLUSTERS, room))

        def rate_new(counts: Iterable[int]) -> bool:
            new = {min(max(count, fewest), most) for count in counts} - self.ratings.keys()
            self._rate(new, self._quick)
            return bool(new)

        rate_new([1, *_FIRST_COUNTS, n_plain])
        while self._ceiling(0) == (top := max(self.ratings)) or not self.ratings[top].is_cut:
            if not rate_new([2 * top, 4 * top]):
                break
        to_beat = self.ratings[self._ranked()[0]].evidence
        rate_new(count for count in _LOW_COUNTS if most_evidence(count) > to_beat)
        while rate_new(self._between_leaders()):
            pass

    def _choose(self, may_decline: bool) -> int | None:
        reviewed: set[int] = set()
        while (leader := self._ranked()[0]) not in reviewed:
            reviewed.add(leader)
            if self._judge.needs_review(self.ratings[leader]):
                self.ratings[leader] = self._judge.review(self.ratings[leader])
        # Modularity beyond chance shows that there are clusters, at whatever count it is found.
        if not may_decline or self._is_modular():
            return leader if leader > 1 else None
        hopeful = [count for count in self._ranked() if self.ratings[count].margin > 0]
        by_margin = nlargest(_CHECKED_COUNTS, hopeful, key=lambda count: self.ratings[count].margin)
        checked = dict.fromkeys(hopeful[:_CHECKED_COUNTS] + by_margin)
        return next((n for n in checked if self._judge.is_beyond_chance(self.ratings[n])), None)

    def _is_modular(self) -> bool:
        return any(rating.is_modular for rating in self.ratings.values())

    def _ceiling(self, slack: float = _MODULARITY_SLACK) -> int:
        """The highest count whose modularity is near the peak."""
        peak = max(rating.modularity for rating in self.ratings.values())
        return max(count for count, one in self.ratings.items() if one.modularity >= peak - slack)

    def _ranked(self) -> list[int]:
        """The counts in the running, by falling evidence.

        Too few clusters would join components for nothing, and too many would pass the ceiling.
        """
        ratings, ceiling = self.ratings, self._ceiling()
        uncut = [count for count, rating in ratings.items() if not rating.is_cut]
        fewest = max(2, max(uncut, key=lambda count: ratings[count].modularity, default=2))
        fallback = [min((count for count in ratings if count >= fewest), default=1)]
        running = [count for count in sorted(ratings) if fewest <= count <= ceiling]
        if self._is_modular():
            least = _MIN_SHARE_OF_PEAK * ratings[ceiling].modularity
            running = [count for count in running if ratings[count].modularity >= least]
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
