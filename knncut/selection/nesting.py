"""Nested clusterings: merges clusters into a tree, or splits one of them."""

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.graph.subgraph import subgraph
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import check_count
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer, Wishes, check_feasible
from knncut.selection.components import attach_fragments
from knncut.selection.count import MAX_CLUSTERS
from knncut.solvers.problem import Settings

# Every two clusters are tied by this share of a median edge, besides their own edges. In a network
# that lets small components merge early: on the tuning sets, 0.3 to 1 did alike and 0 much worse.
# Where there are distances, the links between components do that, and this only breaks ties.
_NETWORK_PRIOR, _SPATIAL_PRIOR = 0.3, 1e-12
# What an edge between two branches counts for. On the tuning sets 0.25 to 0.5 did alike. Lower
# values keep the branches' own mistakes, and make their number look like a level.
_ACROSS_BRANCHES = 0.35


def grow_leaves(
    clusterer: Clusterer, graph: Canonical, n_leaves: int, settings: Settings
) -> tuple[Integers, Integers]:
    """Cut the graph into √n_leaves branches, and those into leaves. Returns labels for both.

    Merging small leaves alone tends to build one giant cluster on real data. A flat cut halfway
    up the tree guides the merges away from that.
    """
    check_feasible(graph, n_leaves, clusterer.wishes)
    branches = attach_fragments(graph, clusterer.labels(round(n_leaves**0.5), settings))
    room = np.bincount(branches + 1)[1:] - 1
    n_extra = min(n_leaves - len(room), room.sum())
    n_parts = 1 + np.diff(room.cumsum() * n_extra // max(room.sum(), 1), prepend=0)
    parts = settings.workers.map(
        lambda branch: _cut_part(
            graph, branches == branch, n_parts[branch], clusterer.wishes, settings
        ),
        range(len(room)),
        "leaves",
    )
    leaves = branches.copy()
    for branch, first_leaf in enumerate(n_parts.cumsum() - n_parts):
        leaves[branches == branch] = first_leaf + parts[branch]
    return branches, leaves


def link_clusters(
    clusterer: Clusterer, labels: Integers, branches: Integers | None = None
) -> Floats:
    """The tree over the clusters of the vertices, as a linkage matrix in SciPy's format.

    The two clusters with the most weight between them for the product of their masses merge first.
    A merge's height is the logarithm of how much more weight chance would put between them.
    With `branches`, coarser labels, clusters of one branch tend to merge before those of two.
    """
    branch = np.zeros(labels.max() + 2, dtype=np.int32)
    if branches is not None:
        branch[labels] = branches
    while clusterer.clumps is not None and (clumps := clusterer.graph.clumps) is not None:
        on_clumps = clumps.rows.to_vertices(labels)
        if not np.array_equal(clumps.rows.to_rows(on_clumps), labels):
            break
        clusterer, labels = clusterer.clumps, on_clumps
    graph, n_clusters = clusterer.graph, int(labels.max()) + 1
    vertices = np.flatnonzero(labels != UNLABELED)
    shape = len(labels), n_clusters
    members = sparse.csr_array((np.ones(len(vertices)), (vertices, labels[vertices])), shape)
    weights = graph.edges.data
    edge = float(np.median(weights[:: 1 + len(weights) // 2**16])) if len(weights) else 1.0
    between, prior = (members.T @ (graph.edges @ members)).toarray() / edge, _NETWORK_PRIOR
    if graph.geometry is not None:
        # A link is worth an edge at the usual length, and fades as density does in a plane.
        first, second, lengths = graph.geometry.links
        worth = sparse.diags_array(np.maximum(lengths, 1, dtype=np.float64) ** -2)
        linked = (members[first].T @ worth @ members[second]).toarray()
        between, prior = between + linked + linked.T, _SPATIAL_PRIOR
    between[branch[:-1, None] != branch[:-1]] *= _ACROSS_BRANCHES
    masses = members.T @ clusterer.whole.mass
    # An isolated vertex of a network has no volume.
    shares = np.maximum(masses / (masses.sum() or 1), 1e-12)
    total = between.sum() + prior
    return _average_linkage((between + between.T) / (2 * total), shares, prior / total)


def _average_linkage(between: Floats, shares: Floats, prior: float) -> Floats:
    """Merge greedily by (between + prior) / (share × share). Both arrays are overwritten."""
    n_leaves = len(shares)
    linkage, node, leaves = np.empty((n_leaves - 1, 4)), np.arange(n_leaves), np.ones(n_leaves)
    np.fill_diagonal(between, -np.inf)
    # A merge never raises a cluster's best affinity, so an old one stays an upper bound.
    bound = np.full(n_leaves, np.inf)
    for step in range(n_leaves - 1):
        while True:
            first = bound.argmax()
            affinity = (between[first] + prior) / (shares[first] * shares)
            second = affinity.argmax()
            if affinity[second] >= bound[first]:
                break
            bound[first] = affinity[second]
        leaves[first] += leaves[second]
        height = np.log1p(n_leaves / bound[first])
        linkage[step] = *sorted((node[first], node[second])), height, leaves[first]
        between[:, first] = between[first] = between[first] + between[second]
        between[:, second] = bound[second] = -np.inf
        node[first], shares[first] = n_leaves + step, shares[first] + shares[second]
    return linkage


def cut_tree(linkage: Floats, labels: Integers, n_clusters: int) -> Integers:
    """Merge the clusters of the labels as the tree does, until `n_clusters` are left; -1 stays."""
    n_leaves = len(linkage) + 1
    if check_count("n_clusters", n_clusters) > n_leaves:
        raise ValueError(f"Cannot merge {n_leaves:,} clusters into {n_clusters:,}.")
    root = np.arange(2 * n_leaves - n_clusters)
    for step in reversed(range(n_leaves - n_clusters)):
        root[linkage[step, :2].astype(int)] = root[n_leaves + step]
    merged = np.unique(root[:n_leaves], return_inverse=True)[1]
    return np.append(merged, UNLABELED).astype(np.int32)[labels]


def merge_clusters(graph: Canonical, labels: Integers, n_clusters: int) -> Integers:
    """Labels of the vertices in which whole clusters have merged, until `n_clusters` are left."""
    with Workers() as workers:
        clusterer = Clusterer(graph, Wishes(), workers)
    return cut_tree(link_clusters(clusterer, labels), labels, n_clusters)


def split_cluster(
    graph: Canonical, labels: Integers, cluster: int, n_parts: int, settings: Settings
) -> Integers:
    """Labels of the vertices in which one cluster is cut into parts, as if it were all the data."""
    n_clusters, n_parts = int(labels.max()) + 1, check_count("n_clusters", n_parts)
    if not isinstance(cluster, int | np.integer) or not 0 <= cluster < n_clusters:
        raise ValueError(f"cluster must be a label from 0 to {n_clusters - 1}; got {cluster!r}.")
    if n_clusters - 1 + n_parts > MAX_CLUSTERS:
        raise ValueError(f"A cut can have at most {MAX_CLUSTERS:,} clusters.")
    is_inside = labels == cluster
    parts, labels = (
        _cut_part(graph, is_inside, n_parts, Wishes(), settings),
        labels.astype(np.int32),
    )
    labels[is_inside] = np.where(parts == 0, cluster, n_clusters - 1 + parts)
    return labels


def _cut_part(
    graph: Canonical, is_inside: Flags, n_parts: int, wishes: Wishes, settings: Settings
) -> Integers:
    """Labels for the vertices inside. A fragment that no link reaches joins the largest part."""
    inside = subgraph(graph, is_inside)
    parts = Clusterer(inside, wishes, settings.workers).labels(int(n_parts), settings)
    parts = attach_fragments(inside, parts)
    parts[parts == UNLABELED] = np.bincount(parts + 1, inside.rows.copies)[1:].argmax()
    return parts
