"""The bare arrays that the kernels work on, and the score that they lower."""

from typing import NamedTuple

import numpy as np

from knncut.objectives.kernels import balance, imbalance
from knncut.objectives.priced import priced_cut_rate
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import inlined, subroutine

CUT, MASS, SIZE = range(3)


class Goal(NamedTuple):
    """The objective, and a `penalty` above any of its values for breaking a size limit.

    With a `price`, the objective is the priced one of `Problem`.
    `unit` is the size of the smallest vertex.
    """

    n_clusters: int
    capped: bool
    total_mass: float
    mean_mass: float
    min_size: float
    max_size: float
    unit: float
    penalty: float
    price: float


class Partition(NamedTuple):
    """Labels, and a row of `totals` (CUT, MASS, SIZE) for each cluster.

    `boundary` marks every vertex with a neighbour in another cluster, and may mark others.
    """

    labels: Integers
    boundary: Flags
    totals: Floats


def new_partition(labels: Integers, n_clusters: int) -> Partition:
    """A partition that takes over these labels, with every vertex marked as on its boundary."""
    return Partition(labels, np.ones(len(labels), dtype=bool), np.empty((n_clusters, 3)))


class Candidate(NamedTuple):
    """A partition of some level, and its score."""

    score: float
    partition: Partition

    @property
    def labels(self) -> Integers:
        """The partition's labels."""
        return self.partition.labels


def best(*candidates: Candidate) -> Candidate:
    """The first of those with the lowest score."""
    return min(candidates, key=lambda candidate: candidate.score)


class Cluster(NamedTuple):
    """A row of the totals."""

    cut: float
    mass: float
    size: float


class Pair(NamedTuple):
    """Two clusters that exchange vertices, and the mass of all the rest."""

    first: Cluster
    second: Cluster
    other_mass: float


@inlined
def load(totals: Floats, cluster: int) -> Cluster:
    """Read a cluster's totals."""
    return Cluster(totals[cluster, CUT], totals[cluster, MASS], totals[cluster, SIZE])


@inlined
def store(totals: Floats, cluster: int, new: Cluster) -> None:
    """Write a cluster's totals."""
    totals[cluster, CUT], totals[cluster, MASS], totals[cluster, SIZE] = new


@inlined
def grown(cluster: Cluster, cut: float, mass: float, size: float) -> Cluster:
    """The cluster with this much more of each."""
    return Cluster(cluster.cut + cut, cluster.mass + mass, cluster.size + size)


@inlined
def _cut_rate(goal: Goal, mass: float, other_mass: float) -> float:
    """What a unit of a cluster's cut costs."""
    if goal.price:
        return priced_cut_rate(mass / goal.mean_mass)
    return 1 / balance(mass, other_mass, goal.n_clusters, goal.capped)


@inlined
def _objective_term(goal: Goal, cluster: Cluster, other_mass: float) -> float:
    value = max(cluster.cut, 0.0) * _cut_rate(goal, cluster.mass, other_mass)
    if goal.price:
        value += goal.price * imbalance(cluster.mass / goal.mean_mass)
    return value


@inlined
def violation(goal: Goal, size: float) -> float:
    """How far a size is above the limits, or, if negative, below them."""
    return size - min(max(size, goal.min_size), goal.max_size)


@inlined
def cluster_score(goal: Goal, cluster: Cluster, other_mass: float) -> float:
    """One cluster's term of the objective, plus its penalty."""
    value, excess = _objective_term(goal, cluster, other_mass), violation(goal, cluster.size)
    # Squared, so that an excess spreads through full neighbours to a cluster that has room.
    return value + goal.penalty * (1 + (excess / goal.unit) ** 2) if excess else value


@inlined
def lone_score(goal: Goal, cluster: Cluster) -> float:
    """The score of a cluster beside all the rest of the graph."""
    return cluster_score(goal, cluster, goal.total_mass - cluster.mass)


@subroutine
def partition_score(goal: Goal, totals: Floats) -> float:
    """The score of all the clusters."""
    score = 0.0
    for cluster in range(len(totals)):
        other_mass = goal.total_mass - totals[cluster, MASS]
        if other_mass < totals[cluster, MASS]:
            # Subtraction would lose the others when one cluster outweighs them by 1e16.
            other_mass = 0.0
            for other in range(len(totals)):
                other_mass += totals[other, MASS] if other != cluster else 0.0
        score += cluster_score(goal, load(totals, cluster), other_mass)
    return score


@inlined
def load_pair(goal: Goal, totals: Floats, first: int, second: int) -> Pair:
    """The `Pair` of two clusters."""
    other_mass = goal.total_mass - totals[first, MASS] - totals[second, MASS]
    other_mass = max(other_mass, 0.0) if len(totals) > 2 else 0.0
    return Pair(load(totals, first), load(totals, second), other_mass)


@inlined
def transfer(pair: Pair, between: float, outside: float, mass: float, size: float) -> Pair:
    """The pair after some vertices go from its first cluster to its second.

    The weight between the two grows by `between`. The vertices take along `outside`, their weight
    to other clusters, and their mass and size; these three are negative for the way back.
    """
    first = grown(pair.first, between - outside, -mass, -size)
    return Pair(first, grown(pair.second, between + outside, mass, size), pair.other_mass)


@inlined
def pair_score(goal: Goal, pair: Pair) -> float:
    """The score of the two clusters."""
    first_score = cluster_score(goal, pair.first, pair.other_mass + pair.second.mass)
    return first_score + cluster_score(goal, pair.second, pair.other_mass + pair.first.mass)


@subroutine
def linearize(goal: Goal, pair: Pair, window: float) -> tuple[float, float]:
    """The cost of a unit of `outside` and of `mass` in a transfer, when `between` costs 1.

    The cost of mass is a secant over ±window, so it passes smoothly through the kink that a
    capped balance has.
    """
    first_rate = _cut_rate(goal, pair.first.mass, pair.other_mass + pair.second.mass)
    second_rate = _cut_rate(goal, pair.second.mass, pair.other_mass + pair.first.mass)
    step = min(window, pair.first.mass / 2, pair.second.mass / 2)
    slope = 0.0
    if step > 0:
        for mass in (step, -step):
            first, second, rest = transfer(pair, 0.0, 0.0, mass, 0.0)
            value = _objective_term(goal, first, rest + second.mass)
            slope += (value + _objective_term(goal, second, rest + first.mass)) / (2 * mass)
    between_rate = first_rate + second_rate
    return (second_rate - first_rate) / between_rate, slope / between_rate
