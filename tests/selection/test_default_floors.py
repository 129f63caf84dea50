import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition

import knncut


def communities_with_whiskers():
    """Four groups of 100, and three cliques of 5 that each hang on one edge."""
    graph = nx.planted_partition_graph(4, 100, 0.15, 0.0022, seed=0)
    for whisker in range(3):
        graph = nx.disjoint_union(graph, nx.complete_graph(5))
        graph.add_edge(whisker, len(graph) - 1)
    return graph


def test_clusters_are_not_spent_on_whiskers():
    graph = communities_with_whiskers()
    with pytest.warns(knncut.KnncutWarning, match="floor of 20 rows.*min_size=1"):
        cut = knncut.normalized_cut(graph, n_clusters=4, certify=True, time_limit=0.1)
    assert same_partition(cut.labels[:400], np.arange(400) // 100)
    assert cut.min_size == 20
    assert cut.lower_bound <= cut.value

    lowest = knncut.normalized_cut(graph, n_clusters=4, min_size=1)
    assert lowest.sizes[-1] == 5
    assert lowest.value < cut.value
    with pytest.warns(knncut.KnncutWarning, match="under 5%"):
        assert knncut.normalized_cut(graph, init=lowest.labels).value <= lowest.value


@pytest.mark.parametrize("seed", range(4))
def test_real_small_clusters_get_no_floor(seed):
    X, truth = blobs([2700, 240, 60], [[0, 0], [7, 0], [0, 7]], seed=seed)
    cut = knncut.cheeger(X, n_clusters=3)
    assert cut.min_size == 1
    assert np.mean(cut.labels == truth) > 0.99
