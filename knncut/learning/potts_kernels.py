"""One class's expansion over a band of vertices, as a minimum cut.

Between expansions every vertex has a `height` above the number of vertices, which keeps it out
of the flow.
"""

from typing import NamedTuple

from knncut.linalg.flow_kernels import Network
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel

# A smaller share of what is at stake is rounding, and no gain.
_MIN_GAIN = 1e-12


class Labeling(NamedTuple):
    """The network's own weights, rewards[class, vertex] in the same unit, and the labels."""

    weight: Floats
    rewards: Floats
    labels: Integers


@kernel
def find_band(
    network: Network, state: Labeling, chosen: int, ratio: int, band: Integers, height: Integers
) -> int:
    """List the other classes' vertices nearest to the chosen class and its votes. Count them.

    The search ends at `ratio` times the number that it starts from, or times an even share.
    """
    (n_classes, n_vertices), length = state.rewards.shape, 0
    for vertex in range(n_vertices):
        if ratio >= n_classes or state.labels[vertex] == chosen or state.rewards[chosen, vertex]:
            band[length], height[vertex] = vertex, 0
            length += 1
    limit, index = min(ratio * max(length, 1 + n_vertices // n_classes), n_vertices), 0
    while index < length and length < limit:
        for arc in range(network.start[band[index]], network.stop[band[index]]):
            other = network.head[arc]
            if height[other]:
                band[length], height[other] = other, 0
                length += 1
        index += 1
    n_free = 0
    for vertex in band[:length]:
        if state.labels[vertex] == chosen:
            height[vertex] = n_vertices + 1
        else:
            band[n_free] = vertex
            n_free += 1
    return n_free


@kernel
def pose(network: Network, state: Labeling, chosen: int, band: Integers, height: Integers) -> None:
    """Set the band's capacities so that the source side is the best set to switch."""
    for vertex in band:
        own = state.labels[vertex]
        surplus = state.rewards[chosen, vertex] - state.rewards[own, vertex]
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
            before += state.rewards[chosen, vertex]
            after += state.rewards[labels[vertex], vertex]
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
