"""Disconnected graphs: which components to cut, and where the others go."""

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.geometry import Links
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Array, Flags, Integers
from knncut.solvers.problem import Problem
from knncut.solvers.sizes import spread_evenly

# A component or cluster is small below this share of an even cluster's rows.
SMALL_SHARE = 0.05
# A component may be a cluster if it has this share of an even one. Points need less, since a gap in
# space detaches them and not a lack of data.
MIN_SHARE, _MIN_DETACHED_SHARE = 0.02, 0.005
# A component is tiny below the first number of vertices: any k + 1 outliers make one, and networks
# have hundreds. The second holds in a network where every component could have a cluster.
_MIN_VERTICES, _MIN_VERTICES_OF_FEW = 15, 6
# A tiny component counts as small up to this many times SMALL_SHARE.
_TINY_FACTOR = 5
# It may still be a cluster if no component has over this many times its vertices.
_PEER_RATIO = 5
# Small components of points are set aside only if that leaves this share of the rows.
_MIN_KEPT_SHARE = 0.1


def small_size(graph: Canonical, n_clusters: int) -> float:
    """The fewest rows that a component or cluster can have without being small."""
    return SMALL_SHARE * graph.rows.total / n_clusters * (1 - 1e-9)


def find_small(graph: Canonical, n_clusters: int) -> Flags:
    """Mark the vertices of small components, unless that would leave too little to cut."""
    sizes = np.bincount(graph.component, graph.rows.copies)
    is_tiny = _are_tiny(graph, n_clusters)
    is_small = sizes < small_size(graph, n_clusters) * np.where(is_tiny, _TINY_FACTOR, 1)
    small = is_small[graph.component]
    # Points have a better course when most are in small components: to group those in space.
    min_kept = 0 if graph.geometry is None else _MIN_KEPT_SHARE * graph.rows.total
    if np.sum(~small) < n_clusters or sizes[~is_small].sum() < min_kept:
        small[:] = False
    return small


def find_plausible(graph: Canonical, n_clusters: int) -> Flags:
    """Mark the vertices of the components that are more than a few outliers."""
    has_share = _have_share(graph, graph.rows.total / n_clusters)
    return (has_share & ~_are_tiny(graph, n_clusters))[graph.component]


def count_plain_components(graph: Canonical) -> int:
    """How many components are large enough, beside the largest, to be clusters; 1 or more."""
    n_vertices = np.bincount(graph.component)
    is_peer = (n_vertices >= _MIN_VERTICES) | (_PEER_RATIO * n_vertices >= n_vertices.max())
    largest = np.bincount(graph.component, graph.rows.copies).max()
    return max(1, int(np.sum(_have_share(graph, largest / 2) & is_peer & (n_vertices > 1))))


def _have_share(graph: Canonical, even_size: float) -> Flags:
    share = MIN_SHARE if graph.geometry is None else _MIN_DETACHED_SHARE
    return np.bincount(graph.component, graph.rows.copies) >= share * even_size


def _are_tiny(graph: Canonical, n_clusters: int) -> Flags:
    n_vertices = np.bincount(graph.component)
    are_few = graph.geometry is None and len(n_vertices) <= n_clusters
    return n_vertices < (_MIN_VERTICES_OF_FEW if are_few else _MIN_VERTICES)


def without(edges: sparse.csr_array, fragments: Flags) -> sparse.csr_array:
    """The graph less some whole components."""
    if not fragments.any():
        return edges
    rows = edges[~fragments]
    number = np.cumsum(~fragments, dtype=rows.indices.dtype) - 1
    return sparse.csr_array(
        (rows.data, number[rows.indices], rows.indptr), shape=(rows.shape[0],) * 2
    )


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
        wanted_size = max(problem.min_size, small_size(graph, n_clusters))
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
