"""Warns when a cut is right but probably not what was wanted."""

import numpy as np

from knncut.results.cut import Cut, fate_of_fragments
from knncut.runtime.checks import warn
from knncut.selection.components import SMALL_SHARE, small_size

_TINY_K = 4


def advise(cut: Cut, on_sizes: bool) -> None:
    """Give at most one warning: on a shattered graph, on fragments and, if asked, on sizes."""
    graph, canonical, notes = cut.graph, cut.graph.canonical, []
    small = int(np.ceil(small_size(canonical.rows.total, cut.n_clusters)))
    is_shattered = bool(cut.fragments.any()) or graph.n_components > cut.n_clusters
    if is_shattered and graph.k is not None and 0 < graph.k <= _TINY_K:
        notes.append(
            f"With k={graph.k} the graph falls into {graph.n_components:,} components. k counts "
            "each point's neighbours, and 10 is usual; the number of clusters is n_clusters."
        )
    if cut.fragments.any() and (on_sizes or canonical.geometry is None):
        n_fragments = len(np.unique(canonical.rows.to_rows(canonical.component)[cut.fragments]))
        notes.append(
            f"Small components were set aside and {fate_of_fragments(graph)}: "
            f"{n_fragments:,} of them, with {cut.fragments.sum():,} rows in all "
            "(see Cut.fragments). Pass min_size=1 to let them be clusters."
        )
    notes += _notes_on_sizes(cut, small, is_shattered) if on_sizes else []
    if notes:
        warn(" ".join(notes))


def _notes_on_sizes(cut: Cut, small: int, is_shattered: bool) -> list[str]:
    graph, canonical, notes = cut.graph, cut.graph.canonical, []
    smallest_component = np.bincount(canonical.component, canonical.rows.copies).min()
    if is_shattered and not cut.fragments.any() and smallest_component < small:
        notes.append(
            f"The graph has {graph.n_components:,} components, and too little of it is in those of "
            f"{small:,} rows or more to cut them alone, so the clusters say little. More edges, "
            "from a larger k or radius, would help."
        )
    if cut.min_size > 1:
        notes.append(
            "The lowest cut found spends clusters on small clumps, so this one has a floor of "
            f"{cut.min_size:,} rows. Pass min_size=1 for the lowest, or use knncut.cluster."
        )
    sizes = np.bincount(cut.labels + 1, canonical.rows.weights)[1:]
    if sizes[-1] < small:
        notes.append(
            f"Clusters under {SMALL_SHARE:.0%} of an even share: {np.sum(sizes < small)}, the "
            f"smallest with {sizes[-1]:,.0f} of {canonical.rows.total:,.0f} rows. If that is too "
            f"few, pass a floor such as min_size={small}."
        )
    return notes
