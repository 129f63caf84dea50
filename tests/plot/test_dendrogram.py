import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from oracles import blobs

import knncut


def test_each_cluster_is_one_strip_as_wide_as_its_rows_and_levels_cross_as_many_branches():
    X, _ = blobs([250, 200, 150, 100], [[0, 0], [0, 7], [50, 0], [50, 7]])
    tree = knncut.hierarchy(X)
    ax = knncut.plot.hierarchy(tree, 4, ax=Figure().subplots())
    for color, size in zip(knncut.plot.colors(4), tree.cut(4).sizes, strict=False):
        bars = [bar for bar in ax.patches if np.allclose(bar.get_facecolor()[:3], color)]
        span = max(bar.get_x() + bar.get_width() for bar in bars) - min(bar.get_x() for bar in bars)
        assert sum(bar.get_width() for bar in bars) == size == span
    heights = np.array([line[:, 1] for lines in ax.collections for line in lines.get_segments()])
    levels = [line.get_ydata()[0] for line in ax.lines]
    assert [np.sum((heights[:, 0] < y) & (y < heights[:, 1])) for y in levels] == tree.levels


@pytest.mark.parametrize("n_leaves", [1, 2])
def test_the_smallest_trees_are_drawn(n_leaves):
    tree = knncut.hierarchy(nx.path_graph(6), n_leaves)
    assert len(knncut.plot.hierarchy(tree, ax=Figure().subplots()).patches) == n_leaves
    with pytest.raises(TypeError, match="got Cut"):
        knncut.plot.hierarchy(tree.finest)
