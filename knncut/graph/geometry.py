"""What a graph remembers of the space that its points came from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knncut.points.metrics import Metric
from knncut.runtime.arrays import Floats, Integers

# Lengths stay this far inside single precision, so that sums and ratios of them are finite.
_LENGTH_RANGE = 1e-18, 1e18
_SAMPLED_VERTICES = 2**16


class Links(NamedTuple):
    """Pairs of vertices that join the components of a graph, shortest first."""

    first: Integers
    second: Integers
    lengths: Floats


@dataclass(frozen=True, eq=False)
class Geometry:
    """The distances behind a graph, and the options that it was built with.

    Row v of `neighbors` and `lengths` lists the nearest vertices to v, nearest first. Where too few
    distances were known, the list ends in v itself at infinite length, and `links` may leave some
    components apart. A length times `unit` is a distance in the user's units.

    An ε-graph, or a graph from a file of format version 1, has lists of no columns.
    """

    neighbors: Integers
    lengths: Floats
    links: Links
    unit: float
    metric: Metric
    weights: str
    exact: bool
    dim: int | None
    k: int | None = None
    radius: float | None = None
    mutual: bool | None = None
    period: Any = None
    intrinsic_dim: float | None = None

    @property
    def has_lengths(self) -> bool:
        """Whether the lengths to the neighbours are known."""
        return self.lengths.size > 0

    @cached_property
    def reach(self) -> Floats:
        """The length from each vertex to its last known neighbour; all 1 if there are no lengths.

        A vertex with no known neighbour gets the longest reach of any.
        """
        if not self.has_lengths:
            return np.ones(len(self.lengths), dtype=np.float32)
        reach = last_known(self.lengths)
        return np.where(reach > 0, reach, reach.max() or np.float32(1))


def last_known(distances: Floats) -> Floats:
    """The last finite distance of each sorted list, or 0 if it has none."""
    if np.isfinite(distances[:, -1]).all():
        return distances[:, -1]
    return distances.max(axis=1, where=np.isfinite(distances), initial=0)


def median_reach(distances: Floats) -> float:
    """The median distance to the last neighbour, which is the unit of a geometry's lengths."""
    reach = last_known(distances[:: 1 + len(distances) // _SAMPLED_VERTICES])
    return float(np.median(reach[reach > 0])) if reach.any() else 1.0


def as_lengths(distances: Floats, unit: float) -> Floats:
    """Distances in this unit, as positive single-precision numbers. Infinity stays."""
    with np.errstate(over="ignore"):
        lengths = np.divide(distances, unit, out=np.empty(distances.shape, dtype=np.float32))
    return np.clip(lengths, *_LENGTH_RANGE, out=lengths, where=np.isfinite(distances))
