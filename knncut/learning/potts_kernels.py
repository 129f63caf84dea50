"""One class's expansion over a band of vertices, as a minimum cut.

Between expansions every vertex has a `height` above the number of vertices, which keeps it out
of the flow.
"""

from typing import NamedTuple

from knncut.linalg.flow_kernels import Network
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import kernel

# A smaller share of what is at stake is rounding, and no gain.
_MIN_GAIN = 1e-12


class Labeling(NamedTuple):
    """The edges' weights, the price of a unit of them, votes[vertex, class], and the labels."""

    weight: Floats
    price: float
    votes: Floats
    labels: Integers


@kernel
def spread(network: Network, labels: Integers, queue: Integers) -> None:
    """Give each vertex whose label is -1 that of the labelled vertex the fewest hops away."""
    length = index = 0
    for vertex in range(len(labels)):
        queue[length] = vertex
        length += labels[vertex] >= 0
    while index < length < len(labels):
        vertex, index = queue[index], index + 1
        for arc in range(network.start[vertex], network.stop[vertex]):
            other = network.head[arc]
            if labels[other] < 0:
                labels[other], queue[length] = labels[vertex], other
                length += 1
    for vertex in range(len(labels)):
        labels[vertex] = max(labels[vertex], 0)


@kernel
def find_band(
    network: Network, labels: Integers, chosen: int, hops: int, band: Integers, seen: Flags
) -> int:
    """List in order the other classes' vertices within some hops of the chosen class. Count them.

    `seen` is scratch, and all False before and after.
    """
    length = stop = 0
    for vertex in range(len(labels)):
        if labels[vertex] == chosen:
            band[length], seen[vertex] = vertex, True
            length += 1
    for _ in range(hops):
        first, stop = stop, length
        for index in range(first, stop):
            for arc in range(network.start[band[index]], network.stop[band[index]]):
                other = network.head[arc]
                if not seen[other]:
                    band[length], seen[other] = other, True
                    length += 1
    length = 0
    for vertex in range(len(labels)):
        if seen[vertex]:
            band[length], seen[vertex] = vertex, False
            length += labels[vertex] != chosen
    return length


@kernel
def pose(network: Network, state: Labeling, chosen: int, band: Integers, height: Integers) -> None:
    """Set the band's capacities so that the source side is the best set to switch."""
    for vertex in band:
        height[vertex] = 0
    for vertex in band:
        own = state.labels[vertex]
        surplus = (state.votes[vertex, chosen] - state.votes[vertex, own]) / state.price
        for arc in range(network.start[vertex], network.stop[vertex]):
            other, weight = network.head[arc], state.weight[arc]
            is_cut = state.labels[other] != own
            if height[other]:
                surplus += weight * (is_cut - (state.labels[other] != chosen))
            else:
                # A cut edge stays cut unless both its ends switch. With x for a switch that costs
                # 1 - x_i x_j, which is 1 - (x_i + x_j) / 2 + |x_i - x_j| / 2.
                surplus += weight * is_cut / 2
                network.residual[arc] = weight * (1 - is_cut / 2)
        network.surplus[vertex] = surplus


@kernel
def settle(
    network: Network, state: Labeling, chosen: int, band: Integers, height: Integers
) -> bool:
    """Switch the source side if that lowers the energy, and say whether it did."""
    labels, source_side, before, after = state.labels, len(height), 0.0, 0.0
    for vertex in band:
        if height[vertex] == source_side:
            before += state.votes[vertex, chosen] / state.price
            after += state.votes[vertex, labels[vertex]] / state.price
            for arc in range(network.start[vertex], network.stop[vertex]):
                other, weight = network.head[arc], state.weight[arc]
                switches = height[other] == source_side
                before += weight * (labels[other] != labels[vertex]) / (1 + switches)
                after += weight * (labels[other] != chosen and not switches)
    improves = after < (1 - _MIN_GAIN) * before
    for vertex in band:
        if improves and height[vertex] == source_side:
            labels[vertex] = chosen
        height[vertex] = source_side + 1
    return improves
