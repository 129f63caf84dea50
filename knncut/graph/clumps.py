"""Finds clumps of near-copies, in which a point's k neighbours say nothing of the data's shape."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from knncut.graph.distances import merge_groups
from knncut.graph.geometry import Geometry
from knncut.graph.per_row import renumber
from knncut.runtime.arrays import Integers

# Points are clumped if, as the radius of single linkage grows by this factor, this share of the
# groups stays apart. Points that fill a line, the worst case, keep under 1/8 of their groups. The
# blobs of scikit-learn's make_blobs are at most 6 times as far apart as their points.
_GAP_RATIO, _MIN_SURVIVING_SHARE = 8.0, 0.7
# Too few clumps for a k-NN graph of their own are better seen as the clusters.
_MIN_CLUMPS, _MIN_CLUMPS_PER_NEIGHBOR = 30, 3
_SAMPLED_VERTICES = 4096
# On a line, 2% of the vertices see a gap in their list by chance, and far fewer in a plane.
_MIN_SHARE_WITH_GAP = 0.05


def find_clumps(geometry: Geometry) -> Integers | None:
    """Each vertex's clump, numbered by first vertex; None unless that at least halves them."""
    n_vertices, k = geometry.lengths.shape
    min_clumps = max(_MIN_CLUMPS, _MIN_CLUMPS_PER_NEIGHBOR * k)
    if k == 0 or n_vertices <= 2 * min_clumps or not _shows_gaps(geometry, min_clumps):
        return None
    tree = _spanning_tree(geometry)
    radii = np.sort(tree.data)
    n_groups = n_vertices - radii.searchsorted(radii, "right")
    surviving_share = (n_vertices - radii.searchsorted(radii * _GAP_RATIO, "right")) / n_groups
    surviving_share[(n_groups > n_vertices / 2) | (n_groups <= min_clumps)] = 0
    if surviving_share.max(initial=0) < _MIN_SURVIVING_SHARE:
        return None
    # The middle of the gap also takes in the stragglers of each clump.
    is_short = tree.data <= radii[surviving_share.argmax()] * np.sqrt(_GAP_RATIO)
    clump = renumber(merge_groups(tree.row[is_short], tree.col[is_short], n_vertices)[1])
    # Counting clumps by their shares rules out one dense cluster among scattered points.
    effective_count = 1 / np.sum((np.bincount(clump) / n_vertices) ** 2)
    return clump if effective_count > min_clumps else None


def _shows_gaps(geometry: Geometry, min_clumps: int) -> bool:
    """A quick test that spares ordinary data the spanning tree."""
    # Clumps of more than k points are components, or the neighbours of far sparser points.
    if np.sum(geometry.links.lengths > np.sqrt(_GAP_RATIO)) > _MIN_SURVIVING_SHARE * min_clumps:
        return True
    sample = slice(None, None, 1 + len(geometry.lengths) // _SAMPLED_VERTICES)
    lengths, neighbors = geometry.lengths[sample], geometry.neighbors[sample]
    jumps = lengths[:, 2:] > _GAP_RATIO * lengths[:, 1:-1]
    to_denser = lengths > _GAP_RATIO * geometry.reach[neighbors]
    return bool(np.mean(jumps.any(axis=1) | to_denser.any(axis=1)) > _MIN_SHARE_WITH_GAP)


def _spanning_tree(geometry: Geometry) -> sparse.coo_array:
    """The minimum spanning tree of the listed neighbours and the links."""
    (n_vertices, k), links = geometry.lengths.shape, geometry.links
    starts, shape = np.arange(n_vertices + 1) * k, (n_vertices, n_vertices)
    listed = sparse.csr_array((geometry.lengths.ravel(), geometry.neighbors.ravel(), starts), shape)
    ends, once = np.unique(links[:2], axis=1, return_index=True)
    linked = sparse.csr_array((links.lengths[once], ends), shape)
    return minimum_spanning_tree(listed.maximum(linked)).tocoo()
