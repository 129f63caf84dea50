import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, blobs, brute_force, random_weights

import knncut


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_small_graphs_reach_the_optimum_under_a_floor(objective):
    misses = 0
    for seed in range(100):
        weights, floor = random_weights(seed, 12, connected=seed % 2), 2 + seed % 5
        cut = knncut.balanced_cut(knncut.Graph(weights), objective=objective, min_size=floor)
        assert cut.sizes.min() >= floor
        misses += cut.value != pytest.approx(brute_force(weights, objective, 2, floor))
    assert misses <= 2


@pytest.mark.parametrize("effort", ["fast", "standard"])
@pytest.mark.parametrize("n_clusters", [2, 5, 20])
def test_exactly_equal_clusters_cost_little_more(n_clusters, effort):
    graph = knncut.knn_graph(np.random.default_rng(0).random((4000, 2)), weights="binary")
    free = knncut.cheeger(graph, n_clusters=n_clusters, effort=effort)
    even = knncut.cheeger(graph, n_clusters=n_clusters, effort=effort, min_size=4000 // n_clusters)
    assert set(even.sizes) == {4000 // n_clusters}
    assert even.value < 1.6 * free.value


def test_a_floor_can_force_a_component_apart():
    X, _ = blobs([900, 100], [[0, 0], [30, 30]])
    cut = knncut.cheeger(X, min_size=300)
    assert cut.sizes.min() >= 300
    assert cut.value > 0
    assert not cut.fragments.any()


def test_a_floor_counts_copies():
    X = np.repeat(np.arange(20.0), [30] + [1] * 19)[:, None]
    assert knncut.cheeger(X, 2, min_size=19).sizes.tolist() == [30, 19]
    with pytest.raises(ValueError, match="copies stay together"):
        knncut.cheeger(X, 2, min_size=20)


def test_impossible_floors_are_errors():
    with pytest.raises(ValueError, match="min_size=6 rows each out of 11"):
        knncut.cheeger(nx.path_graph(11), min_size=6)
    with pytest.raises(ValueError, match="Lower min_size"):
        knncut.cheeger(np.repeat([[0], [1], [2]], 4, axis=0), 1, min_size=6)
