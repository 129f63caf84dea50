"""Disconnected graphs: which components to cut, and where the others go."""

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.neighbors.links import Links
from knncut.runtime.arrays import Flags, Integers
from knncut.solvers.floor import spread_evenly

# A component or cluster is small below this share of an even cluster's rows.
SMALL_SHARE = 0.05
_MIN_KEPT_SHARE = 0.1


def small_size(n_rows: int, n_clusters: int) -> int:
    """The fewest rows that a component or cluster can have without being small."""
    return int(np.ceil(SMALL_SHARE * n_rows / n_clusters - 1e-9))


def find_fragments(graph: Canonical, n_clusters: int) -> Flags:
    """Mark the vertices of small components, unless that would leave too little to cut."""
    n_rows = len(graph.vertex_of_row)
    sizes = np.bincount(graph.component, graph.copies)
    is_small = sizes < small_size(n_rows, n_clusters)
    fragments = is_small[graph.component]
    # Points have a better course when most are in fragments: to group the components in space.
    min_kept = 0 if graph.links is None else _MIN_KEPT_SHARE * n_rows
    if np.sum(~fragments) < n_clusters or sizes[~is_small].sum() < min_kept:
        fragments[:] = False
    return fragments


def without(edges: sparse.csr_array, fragments: Flags) -> sparse.csr_array:
    """The graph less some whole components."""
    if not fragments.any():
        return edges
    rows = edges[~fragments]
    number = np.cumsum(~fragments, dtype=rows.indices.dtype) - 1
    return sparse.csr_array(
        (rows.data, number[rows.indices], rows.indptr), shape=(rows.shape[0],) * 2
    )


def group_components(
    graph: Canonical, fragments: Flags, n_clusters: int, floor: int, wanted_size: int
) -> Integers | None:
    """Labels of value 0 for the kept vertices, or None if whole components cannot give them.

    Components near in space go together, in groups of `wanted_size` rows where that is possible.
    Without coordinates, or when that breaks the floor, they are spread to balance the clusters.
    """
    sizes = np.bincount(graph.component, graph.copies * ~fragments).astype(np.int64)
    kept = np.flatnonzero(sizes)
    if len(kept) < n_clusters:
        return None
    cluster = np.zeros(len(sizes), dtype=np.int32)
    if graph.links is not None:
        group = _link_groups(graph.links, graph.component, sizes, n_clusters, wanted_size)
        cluster[kept] = np.unique(group[kept], return_inverse=True)[1]
    if graph.links is None or np.bincount(cluster, sizes).min() < floor:
        cluster[kept] = spread_evenly(sizes[kept], n_clusters)
    if np.bincount(cluster, sizes).min() < floor:
        return None
    return cluster[graph.component[~fragments]]


def attach_fragments(graph: Canonical, fragments: Flags, kept_labels: Integers) -> Integers:
    """Labels for all vertices: a fragment joins the cluster nearest in space, or gets -1."""
    labels = np.full(len(fragments), UNLABELED, dtype=np.int32)
    labels[~fragments] = kept_labels
    if graph.links is None or not fragments.any():
        return labels
    n_clusters = int(kept_labels.max()) + 1
    part = np.where(fragments, n_clusters + graph.component, labels)
    is_cluster = (np.arange(part.max() + 1) < n_clusters).astype(np.int64)
    group = _link_groups(graph.links, part, is_cluster, n_clusters, wanted_size=1)
    cluster_of_group = np.empty(len(group), dtype=np.int32)
    cluster_of_group[group[:n_clusters]] = np.arange(n_clusters)
    return cluster_of_group[group[part]]


def _link_groups(
    links: Links, part: Integers, sizes: Integers, n_groups: int, wanted_size: int
) -> Integers:
    """Single linkage of the parts, until `n_groups` groups of non-zero size are left.

    Links that feed a group below `wanted_size` go first. Returns each part's group.
    """
    from scipy.cluster.hierarchy import DisjointSet

    groups, size = DisjointSet(range(len(sizes))), sizes.tolist()
    n_left = np.count_nonzero(sizes)
    ends = list(zip(part[links.first].tolist(), part[links.second].tolist(), strict=True))
    for limit in (wanted_size, np.inf):
        for first, second in ends:
            first, second = groups[first], groups[second]
            smaller = min(size[first], size[second])
            if first != second and smaller < limit and (smaller == 0 or n_left > n_groups):
                groups.merge(first, second)
                size[groups[first]] = size[first] + size[second]
                n_left -= smaller > 0
    return np.array([groups[index] for index in range(len(sizes))])
