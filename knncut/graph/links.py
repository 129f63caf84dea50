"""The shortest links that would join the components of a graph, by Borůvka's method."""

import numpy as np

from knncut.graph.distances import DistanceIndex, merge_groups
from knncut.graph.geometry import Links
from knncut.neighbors.index import Index
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers

# A group with more points than its share of a round searches from an even sample of them.
_PAIRS_PER_ROUND = 2**23
_MIN_QUERIES_PER_ROUND = 256
_MIN_QUERIES_PER_GROUP = 8


def find_links(index: Index | DistanceIndex, component: Integers, workers: Workers) -> Links:
    """Link each component to its nearest, then each linked group likewise, while any can be."""
    first, second = np.empty((2, 0), dtype=np.int32)
    lengths = np.empty(0)
    group, n_groups = component, int(component.max()) + 1
    while n_groups > 1:
        # A matrix is read whole in any case, and a sample could miss its few known links.
        is_search = isinstance(index, Index)
        sources = _sample_groups(group, n_groups) if is_search else np.arange(len(group))
        # Searching back from what a sample found shortens the links that it offers.
        for _ in range(2 if is_search else 1):
            targets, distances = index.nearest_outside(sources, group, workers)
            by_length = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
            shortest = by_length[np.unique(group[sources[by_length]], return_index=True)[1]]
            first = np.append(first, sources[shortest].astype(np.int32))
            second = np.append(second, targets[shortest])
            lengths = np.append(lengths, distances[shortest])
            sources = np.unique(targets[shortest])
        if not len(shortest):
            break
        n_groups, merged = merge_groups(group[first], group[second], n_groups)
        group = merged[group]
    by_length = np.argsort(lengths, kind="stable")
    return Links(first[by_length], second[by_length], lengths[by_length])


def _sample_groups(group: Integers, n_groups: int) -> Integers:
    """Points to search from. The largest group has none: the others will find it."""
    sizes = np.bincount(group)
    n_queries = max(_MIN_QUERIES_PER_ROUND, _PAIRS_PER_ROUND // len(group))
    quota = max(_MIN_QUERIES_PER_GROUP, n_queries // (n_groups - 1))
    members = np.flatnonzero(group != sizes.argmax()).astype(np.int32)
    members = members[np.argsort(group[members], kind="stable")]
    stride = -(-sizes // quota)
    return np.sort(members[np.arange(len(members)) % stride[group[members]] == 0])
