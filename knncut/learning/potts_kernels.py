"""Poses one class's expansion over a band of vertices as a minimum cut."""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel

OUTSIDE = -1


class Arcs(NamedTuple):
    """A graph in CSR form."""

    weight: Floats
    indices: Integers
    indptr: Integers


@kernel
def grow_band(graph: Arcs, queue: Integers, length: int, limit: int, place: Integers) -> None:
    """Mark in `place` what a breadth-first search from the queue finds, up to `limit` in all."""
    for index in range(length):
        place[queue[index]] = 0
    for index in range(len(queue)):
        if index == length or length >= limit:
            break
        for arc in range(graph.indptr[queue[index]], graph.indptr[queue[index] + 1]):
            other = graph.indices[arc]
            if place[other] == OUTSIDE:
                place[other], queue[length] = 0, other
                length += 1


@kernel
def pose_expansion(
    graph: Arcs,
    labels: Integers,
    chosen: int,
    band: Integers,
    place: Integers,
    inner: Arcs,
    surplus: Floats,
) -> None:
    """Fill in the graph of the band, and add to `surplus` the cut that a vertex's switch saves.

    `place` numbers the vertices of the band, none of which has the chosen class.
    """
    n_arcs = inner.indptr[0] = 0
    for index, vertex in enumerate(band):
        for arc in range(graph.indptr[vertex], graph.indptr[vertex + 1]):
            other, weight = graph.indices[arc], graph.weight[arc]
            is_cut = labels[other] != labels[vertex]
            if place[other] == OUTSIDE:
                surplus[index] += weight * (is_cut - (labels[other] != chosen))
            else:
                # A cut edge stays cut unless both its ends switch. With x for a switch that costs
                # 1 - x_i x_j, which is 1 - (x_i + x_j) / 2 + |x_i - x_j| / 2.
                relief = weight * is_cut / 2
                surplus[index] += relief
                inner.indices[n_arcs], inner.weight[n_arcs] = place[other], weight - relief
                n_arcs += 1
        inner.indptr[index + 1] = n_arcs
