"""What every search offers."""

from typing import Protocol

from knncut.runtime.arrays import Floats, Integers


class Search(Protocol):
    """A search over distinct points, which it numbers in an order of its own.

    That numbering is the canonical order of the graph. It depends only on the set of points, and
    where it can, it keeps near points near in memory.
    """

    exact: bool

    @property
    def rank_of_point(self) -> Integers:
        """Each point's rank in the cloud."""

    def nearest(self, k: int) -> tuple[Integers, Floats]:
        """Each point's k neighbours and their squared distances, nearest first: (n, k) each."""

    def nearest_outside(self, queries: Integers, group: Integers) -> tuple[Integers, Floats]:
        """Each query's nearest point of another group, and a number that sorts as its distance."""
