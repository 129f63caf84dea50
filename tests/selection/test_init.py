import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, blobs

import knncut

POINTS = np.random.default_rng(0).random((1500, 3))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_hasty_search_never_spoils_good_labels(objective):
    good = knncut.balanced_cut(POINTS, objective=objective, n_clusters=7)
    again = knncut.balanced_cut(good.graph, objective=objective, init=good.labels, effort="fast")
    assert again.n_clusters == 7
    assert again.value <= good.value


def test_rough_named_labels_with_gaps_are_improved():
    graph = knncut.knn_graph(POINTS)
    rough = np.where(POINTS[:, 0] < 0.5, "left", "right").astype(object)
    value = knncut.cut_value(graph, rough)
    rough[::3] = -1
    cut = knncut.cheeger(graph, init=rough)
    assert set(cut.labels) == {0, 1}
    assert cut.value < 0.8 * value


def test_a_start_that_spends_a_cluster_on_a_fragment_still_works():
    X, truth = blobs([900, 700, 24], [[0, 0], [4, 0], [20, 20]])
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        assert knncut.cheeger(X, init=truth == 2).sizes.min() > 600


def test_a_start_below_the_floor_is_not_returned():
    assert (
        knncut.cheeger(nx.lollipop_graph(9, 2), init=[0] * 9 + [1] * 2, min_size=4).sizes.min() >= 4
    )


def test_bad_starts_are_explained():
    with pytest.raises(ValueError, match="3 clusters, more than n_clusters=2"):
        knncut.cheeger(nx.path_graph(3), init=[0, 1, 2], n_clusters=2)
    with pytest.raises(ValueError, match="labels no row"):
        knncut.cheeger(nx.path_graph(3), init=[-1] * 3)
