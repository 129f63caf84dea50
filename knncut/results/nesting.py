"""Nested clusterings: the top of a ladder as a SciPy linkage, and merging or splitting clusters."""

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.graph.per_row import UNLABELED
from knncut.graph.subgraph import subgraph
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import check_count
from knncut.runtime.workers import Workers
from knncut.selection.clustering import Clusterer, clusterer_of
from knncut.selection.components import attach_fragments
from knncut.selection.ladder import Ladder
from knncut.selection.limits import MAX_CLUSTERS, Options
from knncut.selection.start import follow_nearest
from knncut.selection.tree import Pieces, grow_tree
from knncut.selection.weighing import weigh
from knncut.solvers.problem import Settings


def refined_leaves(
    clusterer: Clusterer, n_leaves: int, n_refined: int, settings: Settings
) -> Integers:
    """The kept vertices' labels on one rung, with the boundaries of a coarser rung refined.

    A vertex that refining moves to another cluster joins the nearest leaf there.
    """
    ladder = clusterer.ladder
    leaves, coarse = (ladder.labels(count)[ladder.piece] for count in (n_leaves, n_refined))
    refined = clusterer.refined_rung(n_refined, settings)
    # No leaf may be left empty.
    is_moved = (refined != coarse) & (np.bincount(leaves, refined == coarse) > 0)[leaves]
    within = clusterer.kept.edges.copy()
    within.data *= refined.repeat(np.diff(within.indptr)) == refined[within.indices]
    within.eliminate_zeros()
    followed = follow_nearest(within, np.where(is_moved, UNLABELED, leaves))
    return np.where(followed == UNLABELED, leaves, followed)


def linkage_of(ladder: Ladder, number: Integers) -> Floats:
    """The merges above a rung, in SciPy's format. The rung's cluster c is leaf `number[c]`."""
    tree, n_leaves = ladder.tree, len(number)
    merges = ladder.splits[: n_leaves - 1][::-1]
    node = np.empty(tree.inner.start + len(tree.seam), dtype=int)
    node[np.unique(tree.tops(merges)[: ladder.n_rungs])] = number
    node[tree.inner.start + merges] = n_leaves + np.arange(len(merges))
    children, sizes = np.sort(node[tree.children[merges]], axis=1), [1] * n_leaves
    for first, second in children.tolist():
        sizes.append(sizes[first] + sizes[second])
    # Sides that nothing ties merge at a height that is still finite.
    sparsity = n_leaves / np.maximum(tree.density[merges] / tree.totals.volume[-1], 1e-12)
    return np.column_stack([children, np.maximum.accumulate(np.log1p(sparsity)), sizes[n_leaves:]])


def cut_tree(linkage: Floats, labels: Integers, n_clusters: int) -> Integers:
    """Merge the clusters of the labels as the tree does, until `n_clusters` are left; -1 stays."""
    n_leaves = len(linkage) + 1
    root = np.arange(2 * n_leaves - n_clusters)
    for step in reversed(range(n_leaves - n_clusters)):
        root[linkage[step, :2].astype(int)] = root[n_leaves + step]
    merged = np.unique(root[:n_leaves], return_inverse=True)[1]
    return np.append(merged, UNLABELED).astype(np.int32)[labels]


def merge_clusters(graph: Canonical, labels: Integers, n_clusters: int) -> Integers:
    """Labels of the vertices in which whole clusters have merged, until `n_clusters` are left."""
    if check_count("n_clusters", n_clusters) > (n_now := int(labels.max()) + 1):
        raise ValueError(f"Cannot merge {n_now:,} clusters into {n_clusters:,}.")
    merged, is_placed = labels.astype(np.int32), labels != UNLABELED
    graph, labels = subgraph(graph, is_placed), labels[is_placed]
    vertex: Integers = np.arange(len(labels))
    if (clumps := graph.clumps) is not None:
        on_clumps = clumps.rows.to_vertices(labels)
        if np.array_equal(clumps.rows.to_rows(on_clumps), labels):
            graph, labels, vertex = clumps, on_clumps, clumps.rows.vertex_of_row
    with Workers() as workers:
        pieces, piece = Pieces.of(weigh(graph, workers)).contracted(labels)
    tree = grow_tree(pieces, np.zeros(n_now, dtype=int))[0]
    nodes = tree.tops(tree.in_order(tree.density)[: n_clusters - 1])[:n_now]
    merged[is_placed] = np.unique(nodes, return_inverse=True)[1][piece[vertex]]
    return merged


def split_cluster(
    graph: Canonical,
    labels: Integers,
    cluster: int,
    n_parts: int,
    options: Options,
    settings: Settings,
) -> Integers:
    """Labels of the vertices in which one cluster is cut into parts, as if it were all the data."""
    n_clusters, n_parts = int(labels.max()) + 1, check_count("n_clusters", n_parts)
    if not isinstance(cluster, int | np.integer) or not 0 <= cluster < n_clusters:
        raise ValueError(f"cluster must be a label from 0 to {n_clusters - 1}; got {cluster!r}.")
    if n_parts > MAX_CLUSTERS:
        raise ValueError(f"A cluster can be split into at most {MAX_CLUSTERS:,} parts.")
    inside = subgraph(graph, is_inside := labels == cluster)
    parts = clusterer_of(inside, options, settings, n_parts).cluster(n_parts).labels
    parts, labels = attach_fragments(inside, parts), labels.astype(np.int32)
    # A fragment that no link reaches joins the largest part.
    parts[parts == UNLABELED] = np.bincount(parts + 1, inside.rows.copies)[1:].argmax()
    labels[is_inside] = np.where(parts == 0, cluster, n_clusters - 1 + parts)
    return labels
