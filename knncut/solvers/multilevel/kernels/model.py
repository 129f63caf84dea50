"""The bare arrays that the kernels work on, and the score that they lower."""

from typing import NamedTuple

from knncut.objectives.kernels import balance, imbalance
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import inlined, subroutine

CUT, MASS, SIZE = range(3)


class Goal(NamedTuple):
    """The objective, and a `penalty` above any of its values for falling short of `min_size`.

    With a `price`, the objective is the total cut plus that price on each cluster's imbalance.
    """

    n_clusters: int
    capped: bool
    total_mass: float
    min_size: float
    penalty: float
    price: float


class Partition(NamedTuple):
    """Labels, and a row of `totals` (CUT, MASS, SIZE) for each cluster.

    `frontier` marks every vertex with a neighbour in another cluster, and may mark others.
    """

    labels: Integers
    frontier: Flags
    totals: Floats


class Pair(NamedTuple):
    """The totals of two clusters that trade vertices, and the mass of all the rest."""

    first_cut: float
    second_cut: float
    first_mass: float
    second_mass: float
    first_size: float
    second_size: float
    other_mass: float


@inlined
def _cut_rate(goal: Goal, mass: float, other_mass: float) -> float:
    """What a unit of a cluster's cut costs."""
    return 1.0 if goal.price else 1 / balance(mass, other_mass, goal.n_clusters, goal.capped)


@inlined
def cluster_score(goal: Goal, cut: float, mass: float, other_mass: float, size: float) -> float:
    """One cluster's term of the objective, plus its penalty."""
    value = max(cut, 0.0) * _cut_rate(goal, mass, other_mass)
    if goal.price:
        value += goal.price * imbalance(mass * goal.n_clusters / goal.total_mass)
    # Squared, so that a shortfall spreads through full neighbours to a cluster with rows to spare.
    return value + goal.penalty * max(goal.min_size - size, 0.0) ** 2


@subroutine
def partition_score(goal: Goal, totals: Floats) -> float:
    """The score of all the clusters."""
    score = 0.0
    for cluster in range(len(totals)):
        cut, mass, size = totals[cluster, CUT], totals[cluster, MASS], totals[cluster, SIZE]
        other_mass = goal.total_mass - mass
        if other_mass < mass:
            # Subtraction would lose the others when one cluster outweighs them by 1e16.
            other_mass = 0.0
            for other in range(len(totals)):
                other_mass += totals[other, MASS] if other != cluster else 0.0
        score += cluster_score(goal, cut, mass, other_mass, size)
    return score


@inlined
def load_pair(goal: Goal, totals: Floats, first: int, second: int) -> Pair:
    """The `Pair` of two clusters."""
    other_mass = goal.total_mass - totals[first, MASS] - totals[second, MASS]
    return Pair(
        totals[first, CUT],
        totals[second, CUT],
        totals[first, MASS],
        totals[second, MASS],
        totals[first, SIZE],
        totals[second, SIZE],
        max(other_mass, 0.0) if len(totals) > 2 else 0.0,
    )


@inlined
def store_pair(totals: Floats, first: int, second: int, pair: Pair) -> None:
    """Write a `Pair` back."""
    totals[first, CUT], totals[second, CUT] = pair.first_cut, pair.second_cut
    totals[first, MASS], totals[second, MASS] = pair.first_mass, pair.second_mass
    totals[first, SIZE], totals[second, SIZE] = pair.first_size, pair.second_size


@inlined
def transfer(pair: Pair, between: float, outside: float, mass: float, size: float) -> Pair:
    """The pair after some vertices go from its first cluster to its second.

    The weight between the two grows by `between`. The vertices take along `outside`, their weight
    to other clusters, and their mass and size; these three are negative for the way back.
    """
    return Pair(
        pair.first_cut + between - outside,
        pair.second_cut + between + outside,
        pair.first_mass - mass,
        pair.second_mass + mass,
        pair.first_size - size,
        pair.second_size + size,
        pair.other_mass,
    )


@inlined
def pair_score(goal: Goal, pair: Pair) -> float:
    """The score of the two clusters."""
    first_other, second_other = (
        pair.other_mass + pair.second_mass,
        pair.other_mass + pair.first_mass,
    )
    first = cluster_score(goal, pair.first_cut, pair.first_mass, first_other, pair.first_size)
    second = cluster_score(goal, pair.second_cut, pair.second_mass, second_other, pair.second_size)
    return first + second


@subroutine
def linearize(goal: Goal, pair: Pair, window: float) -> tuple[float, float]:
    """The cost of a unit of `outside` and of `mass` in a transfer, when `between` costs 1.

    The cost of mass is a secant over ±window, so it passes smoothly through the kink that a
    capped balance has.
    """
    first_rate = _cut_rate(goal, pair.first_mass, pair.other_mass + pair.second_mass)
    second_rate = _cut_rate(goal, pair.second_mass, pair.other_mass + pair.first_mass)
    step = min(window, pair.first_mass / 2, pair.second_mass / 2)
    slope = 0.0
    if step > 0:
        unconstrained = Goal(goal.n_clusters, goal.capped, goal.total_mass, 0.0, 0.0, goal.price)
        ahead = pair_score(unconstrained, transfer(pair, 0.0, 0.0, step, 0.0))
        behind = pair_score(unconstrained, transfer(pair, 0.0, 0.0, -step, 0.0))
        slope = (ahead - behind) / (2 * step)
    return (second_rate - first_rate) / (first_rate + second_rate), slope / (
        first_rate + second_rate
    )
