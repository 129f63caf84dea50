"""Disconnected graphs: which components to cut, and where the others go."""

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.geometry import Links
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.solvers.problem import Problem
from knncut.solvers.sizes import spread_evenly

# A component or cluster is small below this share of an even cluster's rows.
SMALL_SHARE = 0.05
# Fewer vertices than this are no cluster beside much larger components: networks have hundreds.
MIN_VERTICES = 8


def small_size(n_rows: float, n_clusters: int) -> float:
    """The fewest rows that a component or cluster can have without being small."""
    return SMALL_SHARE * n_rows / n_clusters * (1 - 1e-9)


def find_small(component: Integers, copies: Array, n_clusters: int) -> Flags:
    """Mark the vertices of small components, unless that would leave too little to cut."""
    sizes = np.bincount(component, copies)
    small = (sizes < small_size(sizes.sum(), n_clusters))[component]
    return small & (np.sum(~small) >= n_clusters)


def find_tiny(component: Integers, volume: Floats) -> Flags:
    """Mark the components of under MIN_VERTICES that have under half those of a typical one."""
    n_vertices = np.bincount(component)
    typical = np.quantile(
        n_vertices, 1 / 2, weights=np.bincount(component, volume), method="inverted_cdf"
    )
    return (n_vertices < min(MIN_VERTICES, typical / 2))[component]


def without(edges: sparse.csr_array, fragments: Flags) -> sparse.csr_array:
    """The graph less some whole components."""
    if not fragments.any():
        return edges
    rows = edges[~fragments]
    number = np.cumsum(~fragments, dtype=rows.indices.dtype) - 1
    return sparse.csr_array(
        (rows.data, number[rows.indices], rows.indptr), shape=(rows.shape[0],) * 2
    )


def with_unlabeled(labels: Integers, aside: Flags) -> Integers:
    """Labels of the vertices that were not set aside, with -1 put in for those that were."""
    everywhere = np.full(len(aside), UNLABELED, dtype=np.int32)
    everywhere[~aside] = labels
    return everywhere


def group_components(graph: Canonical, fragments: Flags, problem: Problem) -> Integers | None:
    """Labels that cut no edge of a problem without fragments; None if there are no such labels.

    Components near in space go together, in groups that are not small where that is possible.
    Without distances, or if that breaks a size limit, they are spread to even out the clusters.
    """
    sizes = np.bincount(graph.component, graph.rows.copies * ~fragments)
    kept, n_clusters = np.flatnonzero(sizes), problem.n_clusters
    if len(kept) < n_clusters:
        return None
    cluster, component = np.zeros(len(sizes), dtype=np.int32), graph.component[~fragments]
    if graph.geometry is not None:
        wanted_size = max(problem.min_size, small_size(graph.rows.total, n_clusters))
        group = _link_groups(graph.geometry.links, graph.component, sizes, n_clusters, wanted_size)
        cluster[kept] = np.unique(group[kept], return_inverse=True)[1]
    if not problem.admits(cluster[component]):
        cluster[kept] = spread_evenly(sizes[kept], n_clusters)
    return cluster[component] if problem.admits(cluster[component]) else None


def connect_clusters(problem: Problem, labels: Integers) -> Integers:
    """Keep each cluster's largest connected piece, and give the others to their neighbours.

    A component in which no piece is kept gets -1.
    """
    piece = find_components(problem.edges, labels)
    sizes = np.bincount(piece, problem.copies)
    if len(sizes) == problem.n_clusters:
        return labels
    cluster, by_size = np.empty(len(sizes), dtype=np.int32), np.argsort(-sizes, kind="stable")
    cluster[piece] = labels
    is_stray = np.ones(len(sizes), dtype=bool)
    is_stray[by_size[np.unique(cluster[by_size], return_index=True)[1]]] = False
    cluster[is_stray] = UNLABELED
    strays = np.flatnonzero(is_stray[piece])
    arcs = problem.edges[strays].tocoo()
    tails, heads = piece[strays[arcs.row]], piece[arcs.col]
    while (is_offer := (cluster[tails] == UNLABELED) & (cluster[heads] != UNLABELED)).any():
        ends = tails[is_offer], cluster[heads[is_offer]]
        offers = sparse.csr_array((arcs.data[is_offer], ends), (len(sizes), problem.n_clusters))
        cluster[ends[0]] = offers.argmax(axis=1)[ends[0]]
    return cluster[piece]


def attach_fragments(graph: Canonical, labels: Integers) -> Integers:
    """Give each component labelled -1 to the cluster nearest in space, where that is known."""
    if graph.geometry is None or not (fragments := labels == UNLABELED).any():
        return labels
    n_clusters = int(labels.max()) + 1
    part = np.where(fragments, n_clusters + graph.component, labels)
    is_cluster = (np.arange(part.max() + 1) < n_clusters).astype(np.int64)
    group = _link_groups(graph.geometry.links, part, is_cluster, n_clusters, wanted_size=1)
    cluster_of_group = np.full(len(group), UNLABELED, dtype=np.int32)
    cluster_of_group[group[:n_clusters]] = np.arange(n_clusters)
    return cluster_of_group[group[part]]


def _link_groups(
    links: Links, part: Integers, sizes: Array, n_groups: int, wanted_size: float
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
