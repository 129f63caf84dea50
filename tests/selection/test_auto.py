"""The default call, on plain inputs of many kinds and on the real sets of scikit-learn."""

import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition
from plain_inputs import CLUSTERED, FEATURELESS, is_recovered
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import knncut

pytestmark = pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
DIGITS = knncut.knn_graph(datasets.load_digits().data)


@pytest.mark.parametrize("make", CLUSTERED)
def test_plain_clusters_are_found_with_the_count_and_without(make):
    draws = [make(np.random.default_rng(seed)) for seed in range(6)]
    assert sum(is_recovered(y, knncut.cluster(X).labels) for X, y in draws) >= 5
    assert sum(is_recovered(y, knncut.cluster(X, y.max() + 1).labels) for X, y in draws) >= 5


@pytest.mark.parametrize("make", FEATURELESS)
def test_featureless_data_has_one_cluster(make):
    draws = (make(np.random.default_rng(seed))[0] for seed in range(20))
    assert sum(knncut.cluster(X).n_clusters == 1 for X in draws) >= 18


@pytest.mark.parametrize(
    ("name", "least"), [("digits", 0.75), ("iris", 0.55), ("wine", 0.7), ("breast_cancer", 0.3)]
)
def test_real_sets_agree_with_their_classes_at_every_seed(name, least):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    graph = knncut.knn_graph(X if name in ("digits", "iris") else scale(X))
    for seed in range(3):
        assert adjusted_rand_score(y, knncut.cluster(graph, random_state=seed).labels) > least


def test_auto_scan_and_hierarchy_agree():
    cut, found, tree = knncut.cluster(DIGITS), knncut.scan(DIGITS), knncut.hierarchy(DIGITS)
    assert cut.n_clusters == found.best == tree.best
    assert {cut.n_clusters, *cut.alternatives} <= set(tree.levels) & set(found.counts)
    assert np.array_equal(cut.labels, found.cuts[found.best].labels)
    assert np.array_equal(cut.labels, knncut.cluster(DIGITS, cut.n_clusters).labels)
    assert adjusted_rand_score(cut.labels, tree.labels(tree.best)) > 0.97


@pytest.mark.parametrize("n_clusters", ["auto", 7])
def test_effort_changes_neither_the_count_nor_the_deciding_score(n_clusters):
    cuts = [knncut.cluster(DIGITS, n_clusters, effort=effort) for effort in ("fast", "standard")]
    assert (cuts[0].n_clusters, cuts[0].score) == (cuts[1].n_clusters, cuts[1].score)


def test_a_higher_resolution_never_gives_fewer_clusters():
    counts = [knncut.cluster(DIGITS, resolution=r).n_clusters for r in np.geomspace(1 / 16, 16, 13)]
    assert counts == sorted(counts)
    assert counts[0] < counts[6] / 2 < counts[-1] / 4
    assert knncut.CutClustering("auto", resolution=16).fit(DIGITS).n_clusters_ == counts[-1]


def test_a_resolution_must_be_positive_and_go_with_auto():
    with pytest.raises(ValueError, match="resolution must be"):
        knncut.cluster(DIGITS, resolution=0)
    with pytest.raises(ValueError, match="resolution guides"):
        knncut.cluster(DIGITS, 5, resolution=2)


def test_a_cut_says_how_it_was_chosen():
    cut = knncut.cluster(DIGITS, 4, balance=2, max_size=900)
    assert cut.options.items() >= {"n_clusters": 4, "balance": 2, "max_size": 900}.items()
    assert cut.split(0).options == cut.options
    assert cut.score > 0
    assert not cut.weak
    assert knncut.cluster(DIGITS).n_clusters in cut.alternatives
    assert f"also worth a look: {cut.alternatives[0]}" in repr(cut)


def test_one_cluster_comes_with_a_count_to_try_and_that_cut_is_weak():
    X = np.random.default_rng(0).normal(size=(400, 5))
    with pytest.warns(knncut.KnncutWarning, match="try n_clusters=") as caught:
        (count,) = knncut.cluster(X).alternatives
    assert f"n_clusters={count}." in str(caught[0].message)
    assert 2 <= count <= 20
    assert "weak" in repr(knncut.cluster(X, count))


def test_no_mass_is_sliced_while_a_remote_group_stays_merged():
    X, y = blobs([3000, 8, 8, 12], [[0, 0], [40, 0], [0, 40], [-40, 0]])
    for count in (2, 3):
        assert len(set(knncut.cluster(X, count).labels[y == 0])) == 1
    labels = knncut.cluster(X, 6).labels
    assert len(set(labels[y > 0]) - set(labels[y == 0])) == 3


def test_a_few_remote_rows_take_no_cluster_from_a_real_group():
    X, y = blobs([1000, 1000, 10], [[0, 0], [6, 0], [40, 40]])
    assert adjusted_rand_score(y[y < 2], knncut.cluster(X, 2).labels[y < 2]) > 0.97


def test_the_count_is_chosen_without_the_noise():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(500, 2)), rng.uniform(-10, 10, (60, 2))])
    assert knncut.cluster(X, noise=True).n_clusters == 1


def test_long_tails_are_not_taken_for_a_haze():
    X = np.random.default_rng(0).lognormal(0, 0.8, (1500, 3)) + 25 * np.eye(3).repeat(500, axis=0)
    assert np.mean(knncut.cluster(X, noise=True).labels < 0) < 0.1


@pytest.mark.parametrize("n_clusters", ["auto", 4])
@pytest.mark.parametrize("limit", [{"min_size": 5}, {"min_size": 50}, {"max_size": 55}])
def test_a_limit_that_the_answer_meets_leaves_it_alone(limit, n_clusters):
    graph = nx.planted_partition_graph(4, 50, 0.3, 0.01, seed=0)
    graph.add_nodes_from(range(200, 230))
    labels = knncut.cluster(graph, n_clusters, **limit).labels
    assert np.array_equal(labels, knncut.cluster(graph, n_clusters).labels)
    assert same_partition(labels[:200], np.arange(200) // 50)


@pytest.mark.parametrize("min_size", [88, 95, 140])
def test_auto_chooses_a_count_that_fits_a_floor_and_the_noise(min_size):
    X, _ = blobs([100] * 5, 20 * np.eye(5))
    cut = knncut.cluster(X, min_size=min_size, noise=0.1)
    assert cut.n_clusters > 1
    assert cut.sizes.min() >= min_size


@pytest.mark.parametrize(("n_rows", "noise", "least"), [(100, 0.05, 7), (500, 0.1, 7)])
def test_few_or_noisy_moons_are_mostly_two(n_rows, noise, least):
    draws = (datasets.make_moons(n_rows, noise=noise, random_state=seed) for seed in range(10))
    assert sum(knncut.cluster(X).n_clusters == 2 for X, _ in draws) >= least


def test_the_obvious_clusters_of_tiny_networks():
    cliques = nx.disjoint_union(nx.complete_graph(100), nx.complete_graph(10))
    assert knncut.cluster(cliques).sizes.tolist() == [100, 10]
    cliques.add_edge(0, 100)
    assert knncut.cluster(cliques, 2).sizes.tolist() == [100, 10]
    assert knncut.cluster(nx.barbell_graph(3, 0)).sizes.tolist() == [3, 3]
    assert knncut.cluster(nx.DiGraph(nx.ring_of_cliques(3, 4))).sizes.tolist() == [4, 4, 4]


def test_auto_finds_more_clusters_than_a_flat_cut_may_have():
    X, _ = blobs([12] * 2500, 40 * np.argwhere(np.ones((50, 50))))
    assert knncut.cluster(X).sizes.tolist() == [12] * 2500


def test_small_remote_groups_outlast_the_contraction_of_a_large_graph():
    X, y = blobs([60_000, 8, 12, 40], [[0, 0], [40, 0], [0, 40], [-40, 0]])
    assert same_partition(knncut.cluster(X).labels, y)
