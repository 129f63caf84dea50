"""Counts the votes of points' neighbours."""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel

_NO_LABEL = -1


class Poll(NamedTuple):
    """How much each point follows each fitted row, in CSR form and in any unit.

    `lengths` are the distances to those rows in the unit of the graph's `Geometry`, equally many
    for each point. It is empty if they are not known.
    """

    indptr: Integers
    rows: Integers
    weight: Floats
    lengths: Floats


@kernel
def vote(poll: Poll, labels: Integers, support: Floats, winners: Integers) -> None:
    """Find the lowest label with the most weight, or -1 if none has any.

    `support` is scratch: a zero for each label, and one more.
    """
    for point in range(len(winners)):
        entries = range(poll.indptr[point], poll.indptr[point + 1])
        for entry in entries:
            support[labels[poll.rows[entry]]] += poll.weight[entry]
        winner, most = _NO_LABEL, 0.0
        for entry in entries:
            label = labels[poll.rows[entry]]
            own, support[label] = support[label], 0
            if label != _NO_LABEL and (own > most or (own == most and label < winner)):
                winner, most = label, own
        winners[point] = winner


@kernel
def average_agreeing(
    poll: Poll, labels: Integers, winners: Integers, values: Floats, means: Floats
) -> None:
    """Average the neighbours' values, with 0 for those whose label did not win."""
    for point in range(len(winners)):
        total = agreeing = 0.0
        for entry in range(poll.indptr[point], poll.indptr[point + 1]):
            row, weight = poll.rows[entry], poll.weight[entry]
            total += weight
            agreeing += weight * values[row] * (labels[row] == winners[point])
        means[point] = min(agreeing / total, 1.0) if total else 0.0


@kernel
def add_shares(poll: Poll, labels: Integers, worth: float, tallies: Floats) -> None:
    """Split `worth` among each point's labels, by their shares of its voters' weight.

    A worth of 0 stands for the effective number of voters, (Σ w)² / Σ w².
    """
    for point in range(len(tallies)):
        entries, total, squares = range(poll.indptr[point], poll.indptr[point + 1]), 0.0, 0.0
        for entry in entries:
            total += poll.weight[entry] * (labels[poll.rows[entry]] != _NO_LABEL)
        if total == 0:
            continue
        for entry in entries:
            squares += (poll.weight[entry] / total) ** 2 * (labels[poll.rows[entry]] != _NO_LABEL)
        for entry in entries:
            label = labels[poll.rows[entry]]
            if label != _NO_LABEL:
                tallies[point, label] += poll.weight[entry] / total * (worth or 1 / squares)


@inlined
def _mix(poll: Poll, point: int, labels: Integers, distributions: Floats, mixture: Floats) -> None:
    total = 0.0
    for column in range(len(mixture)):
        mixture[column] = 0
    for entry in range(poll.indptr[point], poll.indptr[point + 1]):
        row, weight = poll.rows[entry], poll.weight[entry]
        if labels[row] != _NO_LABEL:
            total += weight
            for column in range(len(mixture)):
                mixture[column] += weight * distributions[row, column]
    for column in range(len(mixture)):
        mixture[column] = mixture[column] / total if total else 1 / len(mixture)


@kernel
def mix(poll: Poll, labels: Integers, distributions: Floats, mixtures: Floats) -> None:
    """Average the distributions of the neighbours that have a label. With none it is uniform."""
    for point in range(len(mixtures)):
        _mix(poll, point, labels, distributions, mixtures[point])


@kernel
def find_likeliest(
    poll: Poll, labels: Integers, distributions: Floats, mixture: Floats, winners: Integers
) -> None:
    """Find the top of each point's `mix`, or -1. A row's label is the top of its distribution."""
    for point in range(len(winners)):
        winner, is_disputed = _NO_LABEL, False
        for entry in range(poll.indptr[point], poll.indptr[point + 1]):
            label = labels[poll.rows[entry]]
            if label != _NO_LABEL and poll.weight[entry] > 0:
                winner, is_disputed = label, is_disputed or _NO_LABEL != winner != label
        if is_disputed:
            _mix(poll, point, labels, distributions, mixture)
            winner = 0
            for column in range(len(mixture)):
                winner = column if mixture[column] > mixture[winner] else winner
        winners[point] = winner
