"""The shortest links that would join the components of a graph, by Borůvka's method."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncut.runtime.arrays import Integers

# A group with more points than its share of a round searches from an even sample of them.
_PAIRS_PER_ROUND = 2**23
_MIN_QUERIES_PER_ROUND = 256
_MIN_QUERIES_PER_GROUP = 8


class Links(NamedTuple):
    """Pairs of vertices, shortest first, that together connect all the components."""

    first: Integers
    second: Integers


def find_links(search: Any, component: Integers, workers: Any) -> Links:
    """Link each component to its nearest, then each linked group likewise, until one is left."""
    first, second = np.empty((2, 0), dtype=np.int32)
    length = np.empty(0)
    group, n_groups = component, int(component.max()) + 1
    while n_groups > 1:
        sources = _sample_groups(group, n_groups)
        # Searching back from what a sample found shortens the links that it offers.
        for _ in range(2):
            targets, distances = search.nearest_outside(sources, group, workers)
            by_length = np.argsort(distances, kind="stable")
            shortest = by_length[np.unique(group[sources[by_length]], return_index=True)[1]]
            first = np.append(first, sources[shortest])
            second = np.append(second, targets[shortest])
            length = np.append(length, distances[shortest])
            sources = np.unique(targets[shortest])
        joins = sparse.coo_array(
            (np.ones(len(first)), (group[first], group[second])), shape=(n_groups, n_groups)
        )
        n_groups, merged = connected_components(joins, directed=False)
        group = merged[group]
    by_length = np.argsort(length, kind="stable")
    return Links(first[by_length], second[by_length])


def _sample_groups(group: Integers, n_groups: int) -> Integers:
    """Points to search from. The largest group has none: the others will find it."""
    sizes = np.bincount(group)
    n_queries = max(_MIN_QUERIES_PER_ROUND, _PAIRS_PER_ROUND // len(group))
    quota = max(_MIN_QUERIES_PER_GROUP, n_queries // (n_groups - 1))
    members = np.flatnonzero(group != sizes.argmax()).astype(np.int32)
    members = members[np.argsort(group[members], kind="stable")]
    stride = -(-sizes // quota)
    return np.sort(members[np.arange(len(members)) % stride[group[members]] == 0])
