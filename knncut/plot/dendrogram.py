"""The picture of a hierarchy."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from knncut.hierarchies import Hierarchy
from knncut.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_NUMBERED_SHARE = 0.025


def hierarchy(
    tree: Hierarchy, n_clusters: int | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the tree of merges, with each leaf as wide as its rows and a line at each level.

    Parameters
    ----------
    tree : Hierarchy
        From `knncut.hierarchy`.
    n_clusters : int, optional
        The level whose clusters are coloured and numbered. By default, the finest of `tree.levels`.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> tree = knncut.hierarchy(networkx.ring_of_cliques(4, 20))
    >>> knncut.plot.hierarchy(tree, 4).get_title()
    '4 clusters, merged from 17'
    """
    from matplotlib.collections import LineCollection

    if not isinstance(tree, Hierarchy):
        raise TypeError(f"Expected the result of knncut.hierarchy; got {type(tree).__name__}.")
    n_clusters = tree.levels[-1] if n_clusters is None else n_clusters
    leaves, labels, sizes = tree.finest.labels, tree.labels(n_clusters), tree.finest.sizes
    n_leaves, children = len(sizes), tree.linkage[:, :2].astype(np.intp)
    order = leaves_list(tree.linkage) if n_leaves > 1 else np.zeros(1, np.intp)

    # The nodes are the leaves and then the merges. One above the coloured level has the cluster -1.
    across, cluster = np.empty(2 * n_leaves - 1), np.empty(2 * n_leaves - 1, dtype=np.intp)
    across[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    cluster[leaves[leaves >= 0]] = labels[leaves >= 0]
    for node, (left, right) in enumerate(children, start=n_leaves):
        across[node] = (across[left] + across[right]) / 2
        cluster[node] = cluster[left] if cluster[left] == cluster[right] else -1
    margin = (np.ptp(tree.linkage[:, 2]) if n_leaves > 1 else 0) / 20 or 1
    base = min(tree.linkage[:, 2], default=0) - margin
    height = np.append(np.full(n_leaves, base), tree.linkage[:, 2])

    ax, palette = canvas.axes(ax), canvas.colors(n_clusters)
    for side in children.T:
        corners = [(side, side), (side, slice(n_leaves, None)), (slice(n_leaves, None),) * 2]
        elbows = np.stack([np.column_stack([across[x], height[y]]) for x, y in corners], axis=1)
        ax.add_collection(LineCollection(list(elbows), colors=palette[cluster[side]], lw=1.3))
    ax.bar(across[:n_leaves], -margin, sizes, base, color=palette[cluster[:n_leaves]])

    for count in tree.levels:
        if 1 < count < n_leaves:
            level = height[2 * n_leaves - count - 1 : 2 * n_leaves - count + 1].mean()
            ax.axhline(level, color=canvas.INK, linewidth=0.8, linestyle=":")
            ax.text(
                1.01, level, f"{count} clusters", va="center", transform=ax.get_yaxis_transform()
            )

    totals = np.bincount(cluster[:n_leaves], sizes)
    middles = np.bincount(cluster[:n_leaves], sizes * across[:n_leaves]) / totals
    numbered = np.flatnonzero(totals >= _MIN_NUMBERED_SHARE * totals.sum())
    ax.set_xticks(middles[numbered], map(str, numbered))
    ax.set(xlim=(0, sizes.sum()), ylim=(base - margin, height.max() + margin))
    ax.set(xlabel="cluster, as wide as its rows", ylabel="height: the weaker the tie, the higher")
    ax.set_title(f"{n_clusters:,} cluster{'s' * (n_clusters > 1)}, merged from {n_leaves:,}")
    canvas.tidy(ax)
    return ax
