"""Two binary max-heaps of vertices whose priorities can change; a vertex is in at most one."""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, subroutine

ABSENT = 0


class Heaps(NamedTuple):
    """Heap h holds vertex[h, 1 : length[h] + 1]; `place` is a vertex's index there, or ABSENT."""

    priority: Floats
    vertex: Integers
    length: Integers
    place: Integers


@subroutine
def _settle(heaps: Heaps, heap: int, place: int, vertex: int, priority: float) -> None:
    """Put the vertex in the hole at `place`, and move it up or down to where it belongs."""
    priorities, vertices, length = heaps.priority[heap], heaps.vertex[heap], heaps.length[heap]
    while True:
        other = place >> 1
        if other == 0 or not priorities[other] < priority:
            other = 2 * place
            if other < length:
                other += priorities[other + 1] > priorities[other]
            if other > length or not priorities[other] > priority:
                break
        priorities[place], vertices[place] = priorities[other], vertices[other]
        heaps.place[vertices[place]] = place
        place = other
    priorities[place], vertices[place] = priority, vertex
    heaps.place[vertex] = place


@inlined
def put(heaps: Heaps, heap: int, vertex: int, priority: float) -> None:
    """Add the vertex, or change its priority."""
    place = int(heaps.place[vertex])
    if place == ABSENT:
        heaps.length[heap] += 1
        place = int(heaps.length[heap])
    _settle(heaps, heap, place, int(vertex), priority)


@inlined
def pop(heaps: Heaps, heap: int) -> int:
    """Remove and return the vertex of highest priority."""
    top, last = heaps.vertex[heap, 1], heaps.length[heap]
    heaps.length[heap] -= 1
    if last > 1:
        _settle(heaps, heap, 1, int(heaps.vertex[heap, last]), heaps.priority[heap, last])
    heaps.place[top] = ABSENT
    return int(top)
