"""Warns when a cut is right but probably not what was wanted."""

import numpy as np

from knncut.runtime.checks import warn
from knncut.selection.components import SMALL_SHARE, small_size
from knncut.selection.cut import Cut, fate_of_fragments

_TINY_K = 4


def advise(cut: Cut) -> None:
    """Give at most one warning, on fragments, a shattered graph, a floor and small clusters."""
    graph, notes = cut.graph, []
    small = small_size(graph.n_rows, cut.n_clusters)
    shattered = cut.fragments.any() or graph.n_components > cut.n_clusters
    if shattered and graph.k is not None and 0 < graph.k <= _TINY_K:
        notes.append(
            f"With k={graph.k} the graph falls into {graph.n_components:,} components. k counts "
            "each point's neighbours, and 10 is usual; the number of clusters is n_clusters."
        )
    canonical = graph.canonical
    smallest_component = np.bincount(canonical.component, canonical.copies).min()
    if shattered and not cut.fragments.any() and smallest_component < small:
        notes.append(
            f"The graph has {graph.n_components:,} components, and too little of it is in those of "
            f"{small:,} rows or more to cut them alone, so the clusters say little. More edges, "
            "from a larger k or radius, would help."
        )
    if cut.fragments.any():
        n_fragments = len(np.unique(canonical.component[canonical.vertex_of_row[cut.fragments]]))
        notes.append(
            f"Components under {small:,} rows were set aside and {fate_of_fragments(graph)}: "
            f"{n_fragments:,} of them, with {cut.fragments.sum():,} rows in all "
            "(see Cut.fragments). Pass min_size=1 to let them be clusters."
        )
    if cut.min_size > 1:
        notes.append(
            "The lowest cut found spends clusters on small clumps, so this one has a floor of "
            f"{cut.min_size:,} rows. Pass min_size=1 for the lowest."
        )
    sizes = cut.sizes
    if sizes[-1] < small:
        notes.append(
            f"Clusters under {SMALL_SHARE:.0%} of an even share: {np.sum(sizes < small)}, the "
            f"smallest with {sizes[-1]:,} of {graph.n_rows:,} rows. If that is too few, pass a "
            f"floor such as min_size={small}."
        )
    if notes:
        warn(" ".join(notes))
