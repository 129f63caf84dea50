"""Descends on all the clusters of a partition, and from there looks for a better basin."""

from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.solvers.problem import Problem, Settings
from knncut.solvers.sweep import ClusterPair
from knncut.solvers.tv.descent import MIN_GAIN, Denoiser, Split, descend
from knncut.solvers.tv.moves import moves, touching_pairs

_MAX_ROUNDS = 10
# These were chosen with the constants of `moves`. A move is worth a descent if it adds less than
# _MAX_EXCESS times one cluster's mean cost, and the search ends after _PATIENCE futile rounds.
_MAX_EXCESS = 0.6
_MOVES_PER_ROUND = 2
_PATIENCE = 2


class Partition(NamedTuple):
    """Labels and their value. A vertex gives `doubt`, at most ½, to its `runner_up` cluster."""

    value: float
    labels: Integers
    runner_up: Integers
    doubt: Floats


class Search:
    """`best` is the best partition so far, and `history` has the value of each that has been."""

    def __init__(
        self, problem: Problem, settings: Settings, labels: Integers, denoise: Denoiser
    ) -> None:
        self._problem, self._workers, self._denoise = problem, settings.workers, denoise
        self._generator = np.random.default_rng(settings.seed)
        # A cluster is known by the sum of its vertices' tags, whatever its label.
        self._tags = self._generator.random(problem.n_vertices)
        self._settled: set[frozenset[float]] = set()
        self._seen: set[frozenset[float]] = set()
        self.best = self._rate(labels)
        self.history = [self.best.value]

    def explore(self) -> None:
        """Descend from the most promising moves, for as long as that finds better partitions."""
        n_vain, ceiling = 0, 1 + _MAX_EXCESS / self._problem.n_clusters
        for _ in range(_MAX_ROUNDS):
            before = self.best.value
            proposed = moves(self._problem, self.best.labels, self._generator, self._workers)
            self._seen.add(self._fingerprint(self.best.labels))
            rated = (self._rate(labels) for labels in proposed if self._is_new(labels))
            promising = (move for move in rated if move.value < ceiling * before)
            chosen = nsmallest(_MOVES_PER_ROUND, promising, key=lambda move: move.value)
            for move in chosen:
                if self.best.value > (1 - MIN_GAIN) * before:
                    self.settle(move)
            n_vain = 0 if self.best.value < (1 - MIN_GAIN) * before else n_vain + 1
            if n_vain == _PATIENCE or not chosen:
                return

    def settle(self, partition: Partition) -> None:
        """Descend on each pair of touching clusters, and again where a third has changed one."""
        self._offer(partition)
        for _ in range(_MAX_ROUNDS):
            before, pairs = partition.value, touching_pairs(self._problem.edges, partition.labels)
            for pair in self._workers.track(pairs, len(pairs), "total variation"):
                if self._fingerprint(partition.labels, pair) in self._settled:
                    continue
                inside = np.isin(partition.labels, pair)
                side = partition.labels[inside] == pair[0]
                for split in descend(ClusterPair(self._problem, inside), side, self._denoise):
                    partition = self._with_split(partition, inside, pair, split)
                self._settled.add(self._fingerprint(partition.labels, pair))
            if partition.value >= (1 - MIN_GAIN) * before:
                return

    def _fingerprint(self, labels: Integers, clusters: list[int] | None = None) -> frozenset[float]:
        return frozenset(np.bincount(labels, self._tags)[clusters or slice(None)].tolist())

    def _is_new(self, labels: Integers) -> bool:
        """Whether this is the first time that the partition is asked about."""
        is_new = (fingerprint := self._fingerprint(labels)) not in self._seen
        self._seen.add(fingerprint)
        return is_new

    def _rate(self, labels: Integers) -> Partition:
        value = self._problem.value(labels) if self._problem.admits(labels) else np.inf
        return Partition(value, labels, labels, np.zeros(len(labels)))

    def _offer(self, partition: Partition) -> None:
        if partition.value < self.best.value:
            self.best = partition
            self.history.append(partition.value)

    def _with_split(
        self, old: Partition, inside: Flags, pair: list[int], split: Split
    ) -> Partition:
        """The partition with a pair split anew, if the objective itself says that it is better."""
        labels, runner_up, doubt = old.labels.copy(), old.runner_up.copy(), old.doubt.copy()
        labels[inside] = np.where(split.side, *pair)
        runner_up[inside] = np.where(~split.side, *pair)
        doubt[inside] = (1 - abs(split.u) / (abs(split.u).max() or 1.0)) / 2
        new = self._rate(labels)._replace(runner_up=runner_up, doubt=doubt)
        self._offer(new)
        return new if new.value < old.value else old
