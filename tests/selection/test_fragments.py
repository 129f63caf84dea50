import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition

import knncut


def warned(match):
    return pytest.warns(knncut.KnncutWarning, match=match)


@pytest.mark.parametrize("n_columns", [2, 12])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_detached_clump_joins_the_nearest_cluster(n_columns, metric):
    centers = np.pad([[0, 0], [5, 0], [20, 0]], [(0, 0), (0, n_columns - 2)])
    X, truth = blobs([900, 700, 24], centers)
    with warned(r"1 of them, with 24 rows.*min_size=1") as caught:
        cut = knncut.cheeger(X, metric=metric)
    assert len(caught) == 1
    assert np.array_equal(cut.fragments, truth == 2)
    assert np.mean(cut.labels == truth.clip(0, 1)) > 0.9
    assert (cut.labels[truth == 2] == 1).all()
    assert cut.value == knncut.cut_value(cut.graph, cut.labels)
    assert cut.solved_value == knncut.cut_value(cut.graph, np.where(cut.fragments, -1, cut.labels))

    textbook = knncut.cheeger(cut.graph, min_size=1)
    assert (textbook.value, textbook.sizes.tolist()) == (0, [1600, 24])


def test_fragments_nearest_to_each_other_still_reach_a_cluster():
    X, truth = blobs([900, 800, 15, 15], [[0, 0], [30, 30], [60, 60], [67, 67]])
    with warned("2 of them"):
        assert np.array_equal(knncut.cheeger(X).labels, truth.clip(0, 1))


def test_fragments_of_a_supplied_graph_get_minus_one():
    graph = nx.disjoint_union(nx.barbell_graph(30, 0), nx.empty_graph(3))
    with warned("labelled -1: 3 of them"):
        cut = knncut.cheeger(graph)
    assert cut.labels.tolist() == [0] * 30 + [1] * 30 + [-1] * 3
    assert cut.value == 1 / 30


def test_as_many_components_as_clusters_are_the_clusters():
    X, truth = blobs([3000, 400, 70], [[0, 0], [40, 0], [0, 40]])
    cut = knncut.cheeger(X, n_clusters=3)
    assert cut.value == 0
    assert np.array_equal(cut.labels, truth)


def test_spare_components_go_with_their_neighbours_in_space():
    X, truth = blobs([500, 100, 100, 500], [[0, 0], [80, 80], [95, 95], [15, 15]])
    assert same_partition(knncut.cheeger(X).labels, np.isin(truth, [1, 2]))


def test_spare_components_without_coordinates_are_balanced():
    cut = knncut.cheeger(nx.disjoint_union_all(map(nx.cycle_graph, [50, 40, 30, 20])))
    assert (cut.value, cut.sizes.tolist()) == (0, [70, 70])


def test_fewer_components_than_clusters_are_cut_at_their_necks():
    graph = nx.disjoint_union(nx.barbell_graph(20, 0), nx.complete_graph(30))
    assert same_partition(
        knncut.cheeger(graph, n_clusters=3).labels, np.arange(70).clip(0, 40) // 20
    )


@pytest.mark.parametrize("n_rows", [100, 5000])
@pytest.mark.parametrize("k", [1, 2])
def test_a_tiny_k_is_explained(n_rows, k):
    with warned("k counts.*n_clusters") as caught:
        cut = knncut.cheeger(np.random.default_rng(0).random((n_rows, 2)), k)
    assert len(caught) == 1
    assert set(cut.labels) == {0, 1}


def test_a_small_cluster_of_a_connected_graph_stands_with_a_warning():
    graph = nx.complete_graph(100)
    graph.add_edge(0, "leaf")
    with warned("min_size=3"):
        assert knncut.cheeger(graph).sizes.tolist() == [100, 1]


def test_one_real_component_is_cut_among_any_number_of_isolated_vertices():
    with warned("400 of them"):
        cut = knncut.cheeger(nx.disjoint_union(nx.barbell_graph(17, 0), nx.empty_graph(400)))
    assert cut.sizes.tolist() == [17, 17]


def test_a_graph_of_nothing_but_fragments_is_called_out():
    with warned("300 components.*say little"):
        knncut.cheeger(knncut.epsilon_graph(np.random.default_rng(0).random((300, 2)), 1e-9))


@pytest.mark.parametrize("method", ["multilevel", "spectral"])
@pytest.mark.parametrize("n_columns", [2, 5, 30])
@pytest.mark.parametrize("sizes", [[1000, 20], [1000, 800, 15]])
def test_a_small_group_is_a_cluster_where_the_rest_has_none_to_give(sizes, n_columns, method):
    X, truth = blobs(sizes, 30 * np.eye(3, n_columns)[: len(sizes)])
    with warned("under 5%"):
        cut = knncut.cheeger(X, n_clusters=len(sizes), method=method)
    assert np.array_equal(cut.labels, truth)
    assert not cut.fragments.any()


def test_a_component_that_chance_could_make_is_no_cluster():
    X, truth = blobs([3000, 8], [[0, 0], [30, 0]])
    with warned("1 of them"):
        assert np.array_equal(knncut.cheeger(X, 5).fragments, truth == 1)


@pytest.mark.parametrize(("n_rows", "n_outliers"), [(1000, 12), (10_000, 30)])
def test_a_few_outliers_take_no_cluster_from_groups_that_overlap(n_rows, n_outliers):
    X, truth = blobs([n_rows, n_rows, n_outliers], [[0, 0], [2.5, 0], [30, 30]])
    with warned("1 of them"):
        assert np.array_equal(knncut.cheeger(X).fragments, truth == 2)
