import pickle

import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition
from scipy.cluster.hierarchy import cut_tree, is_monotonic, is_valid_linkage
from sklearn.metrics import adjusted_rand_score

import knncut

CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.87]])
# Three groups of three blobs.
X, BLOB = blobs([70] * 9, (60 * CORNERS[:, None] + 9 * CORNERS).reshape(-1, 2), spread=0.8)


@pytest.fixture(scope="module")
def tree():
    return knncut.hierarchy(X)


def is_nested(fine, coarse):
    return len(set(zip(fine, coarse, strict=True))) == len(set(fine))


def test_both_scales_are_levels(tree):
    assert {3, 9} <= set(tree.levels)
    assert same_partition(tree.labels(3), BLOB // 3)
    assert same_partition(tree.labels(9), BLOB)


def test_every_count_is_nested_in_the_one_before_and_agrees_with_scipy(tree):
    assert is_valid_linkage(tree.linkage)
    assert is_monotonic(tree.linkage)
    for count in range(2, tree.finest.n_clusters + 1):
        cut = tree.cut(count)
        assert len(cut.sizes) == count
        assert (np.diff(cut.sizes) <= 0).all()
        assert is_nested(cut.labels, tree.labels(count - 1))
    assert same_partition(cut_tree(tree.linkage, 9)[tree.finest.labels, 0], BLOB)


def test_the_tree_ignores_threads_and_the_order_of_rows(tree):
    other = pickle.loads(pickle.dumps(knncut.hierarchy(X[::-1], n_jobs=1)))
    assert np.array_equal(other.linkage, tree.linkage)
    assert np.array_equal(other.labels(20)[::-1], tree.labels(20))


def test_near_copies_do_not_hide_the_clusters():
    centers, truth = blobs([60, 60], [[0, 0], [12, 0]])
    jitter = np.random.default_rng(0).normal(0, 1e-6, (1800, 2))
    labels = knncut.hierarchy(centers.repeat(15, axis=0) + jitter).labels(2)
    assert same_partition(labels, truth.repeat(15))


def test_a_network_with_stray_nodes():
    network = nx.planted_partition_graph(4, 40, 0.4, 0.01, seed=0)
    network.add_nodes_from("ab")
    labels = knncut.hierarchy(network).labels(4)
    assert adjusted_rand_score(labels[:160], np.arange(160) // 40) == 1
    assert labels[160:].tolist() == [-1, -1]


@pytest.mark.parametrize("n_vertices", [1, 2, 3, 7])
def test_tiny_graphs_go_down_to_single_vertices(n_vertices):
    tree = knncut.hierarchy(nx.path_graph(n_vertices), n_vertices)
    assert [tree.cut(n + 1).n_clusters for n in range(n_vertices)] == [*range(1, n_vertices + 1)]
    assert set(tree.levels) <= set(range(1, n_vertices + 1))


def test_split_and_merge_move_between_the_scales():
    groups = knncut.cluster(X, 3)
    split = groups.split(groups.labels[0], 3)
    assert same_partition(split.labels, np.where(BLOB < 3, BLOB, 3 + BLOB // 3))
    assert split.value == knncut.cut_value(split.graph, split.labels)
    assert np.array_equal(split.merge(3).labels, groups.labels)
    assert np.array_equal(split.merge(5).labels, split.labels)


def test_noise_stays_noise():
    cut = knncut.cluster(X, 9, noise=0.1)
    for changed in (cut.split(0), cut.merge(3)):
        assert np.array_equal(changed.labels == -1, cut.labels == -1)
    assert is_nested(cut.labels, cut.merge(3).labels)


def test_a_changed_cut_keeps_its_objective_and_drops_its_proof():
    cut = knncut.ratio_cut(nx.path_graph(8), method="exact").split(0)
    assert (cut.objective, cut.lower_bound, cut.sizes.tolist()) == ("ratio", None, [4, 2, 2])


def test_impossible_counts_are_explained(tree):
    cut = tree.cut(9)
    for call, message in (
        (lambda: tree.labels(400), "max_clusters=400"),
        (lambda: tree.labels(0), "at least 1"),
        (lambda: knncut.hierarchy(X, 700), "700 clusters of 630"),
        (lambda: cut.merge(10), "merge 9 clusters into 10"),
        (lambda: cut.split(9), "from 0 to 8"),
        (lambda: cut.split(-1), "from 0 to 8"),
        (lambda: cut.split(0, 71), "71 clusters of 70"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
