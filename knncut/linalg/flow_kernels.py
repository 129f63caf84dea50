"""Minimum cuts by push-relabel, on a network whose terminals are folded into its vertices."""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel, subroutine


class Network(NamedTuple):
    """A residual network. Vertex v's arcs run from start[v] to stop[v].

    A positive `surplus` is capacity from the source, and a negative one is capacity to the sink.
    It may be changed between solves, which then start from the flow that is already there.
    """

    start: Integers
    stop: Integers
    head: Integers
    reverse: Integers
    residual: Floats
    surplus: Floats


@subroutine
def _measure_heights(network: Network, free: Integers, height: Integers, queue: Integers) -> None:
    """Set each free vertex's height to its residual distance from the sink."""
    unreachable, length = len(height), 0
    for vertex in free:
        has_room = network.surplus[vertex] < 0
        height[vertex] = 0 if has_room else unreachable
        queue[length] = vertex
        length += has_room
    index = 0
    while index < length:
        vertex = queue[index]
        index, next_height = index + 1, height[vertex] + 1
        for arc in range(network.start[vertex], network.stop[vertex]):
            other = network.head[arc]
            # Arithmetic in place of a branch that no processor could predict.
            found = (height[other] == unreachable) & (network.residual[network.reverse[arc]] > 0)
            height[other] += found * (next_height - unreachable)
            queue[length] = other
            length += found


@kernel
def push_flow(
    network: Network, free: Integers, height: Integers, queue: Integers, max_rounds: int
) -> bool:
    """Push surplus towards the sink among the `free` vertices, and return whether that is done.

    When it is, the free vertices of height len(height) are the source side of a minimum cut.
    Every other vertex must have a greater height. `queue` has room for one more than all vertices.
    """
    head, residual, surplus = network.head, network.residual, network.surplus
    unreachable = len(height)
    for _ in range(max_rounds):
        _measure_heights(network, free, height, queue)
        front = back = 0
        for vertex in free:
            queue[back] = vertex
            back += surplus[vertex] > 0 and height[vertex] < unreachable
        if back == 0:
            return True
        # Heights drift from the true distances, so they are measured again after this many lifts.
        lifts_left = len(free) // 2 + 8
        while front != back and lifts_left > 0:
            vertex = queue[front]
            front = front + 1 if front + 1 < len(queue) else 0
            excess = surplus[vertex]
            while excess > 0 and height[vertex] < unreachable:
                lowest, downhill = unreachable, height[vertex] - 1
                for arc in range(network.start[vertex], network.stop[vertex]):
                    other = head[arc]
                    other_height = max(height[other], (residual[arc] <= 0) * unreachable)
                    if other_height != downhill:
                        lowest = min(lowest, other_height)
                        continue
                    amount = min(excess, residual[arc])
                    residual[arc] -= amount
                    residual[network.reverse[arc]] += amount
                    before = surplus[other]
                    surplus[other] = before + amount
                    if before <= 0 < before + amount:
                        queue[back] = other
                        back = back + 1 if back + 1 < len(queue) else 0
                    excess -= amount
                    if excess == 0:
                        break
                if excess > 0:
                    height[vertex] = min(lowest + 1, unreachable)
                    lifts_left -= 1
            surplus[vertex] = excess
    return False
