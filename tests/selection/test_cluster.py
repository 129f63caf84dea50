import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score

import knncut

CLOUD = np.random.default_rng(0).normal(size=(600, 30))


def agreement(truth, cut):
    return adjusted_rand_score(truth, cut.labels)


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize(
    ("sizes", "centers"),
    [
        ([1000, 20], [[0, 0], [20, 0]]),
        ([2700, 240, 60], [[0, 0], [7, 0], [0, 7]]),
        ([3000, 50, 50], [[0, 0], [20, 0], [0, 20]]),
        ([1000 >> step for step in range(6)], 6 * np.eye(6, 10)),
        ([1500, 200, 600], [[0], [7], [14]]),
    ],
)
def test_unequal_groups_are_found(sizes, centers, is_given):
    X, truth = blobs(sizes, centers)
    assert agreement(truth, knncut.cluster(X, len(sizes) if is_given else "auto")) > 0.97


@pytest.mark.parametrize(("n_rows", "n_columns"), [(1000, 10), (4000, 2), (4000, 30)])
def test_a_small_far_group_does_not_get_the_large_one_sliced(n_rows, n_columns):
    X, _ = blobs([n_rows, 20], 25 * np.eye(2, n_columns))
    assert knncut.cluster(X).sizes.tolist() == [n_rows, 20]


def test_two_components_are_two_clusters():
    cliques = nx.disjoint_union(nx.complete_graph(100), nx.complete_graph(10))
    assert knncut.cluster(cliques, 2).sizes.tolist() == [100, 10]


def test_chance_gaps_in_a_long_line_are_bridged():
    generator = np.random.default_rng(2)
    truth = generator.integers(3, size=30_000)
    X = (8 * truth + generator.normal(size=len(truth)))[:, None]
    assert adjusted_rand_score(truth, knncut.cluster(X, 3).labels) > 0.99


def test_the_karate_club_splits_into_its_factions():
    assert knncut.cluster(nx.Graph(nx.karate_club_graph().edges), 2).sizes.tolist() == [17, 17]


def test_the_digits_get_no_giant_and_no_clumps():
    X, truth = load_digits(return_X_y=True)
    cut = knncut.cluster(X, 10)
    assert agreement(truth, cut) > 0.8
    assert cut.value == knncut.cut_value(cut.graph, cut.labels)


@pytest.mark.parametrize("k", [8, 11, 14, 17, 19, 24, 30])
def test_a_small_far_group_is_found_at_any_k(k):
    X, truth = blobs([1000, 20], [[0, 0], [20, 0]])
    assert same_partition(knncut.cluster(X, 2, k=k).labels, truth)


def test_a_small_far_group_is_found_by_every_route():
    X, truth = blobs([1000, 20], [[0, 0], [20, 0]])
    matrix = knncut.Graph(knncut.knn_graph(X).adjacency)
    distances = knncut.knn_graph(cdist(X, X), metric="precomputed")
    for data in (matrix, distances):
        assert same_partition(knncut.cluster(data, 2).labels, truth)
    assert same_partition(knncut.cluster(distances).labels, truth)


@pytest.mark.parametrize("n_copies", [4, 15])
@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_near_copies_are_clustered_as_their_originals(n_copies, n_clusters):
    X, truth = blobs([100] * 3, [[0, 0], [7, 0], [0, 7]])
    X = X.repeat(n_copies, axis=0)
    X += np.random.default_rng(0).normal(scale=1e-5, size=X.shape)
    assert agreement(truth.repeat(n_copies), knncut.cluster(X, n_clusters)) > 0.97


def test_many_tight_groups_with_no_order_among_them_are_the_clusters():
    X, truth = blobs([40] * 45, 1000 * np.random.default_rng(0).normal(size=(45, 20)))
    assert same_partition(knncut.cluster(X).labels, truth)


@pytest.mark.parametrize("n_columns", [2, 5, 30])
@pytest.mark.parametrize("n_clusters", [2, 3, 5])
def test_data_without_groups_is_shared_out_and_not_shaved(n_columns, n_clusters):
    sizes = knncut.cluster(CLOUD[:, :n_columns], n_clusters).sizes
    assert sizes[-1] > 0.15 * sizes.mean()


def test_balance_evens_the_sizes():
    X, _ = blobs([900, 100], [[0, 0], [6, 0]])
    assert knncut.cluster(X, 2).sizes[0] > 890
    assert knncut.cluster(X, 2, balance=20).sizes[0] < 650


@pytest.mark.parametrize("seed", range(3))
def test_every_cluster_is_connected(seed):
    graph = nx.disjoint_union(nx.barabasi_albert_graph(400, 2, seed), nx.cycle_graph(90))
    cut = knncut.cluster(graph, 14, random_state=seed)
    assert cut.n_clusters == 14
    for cluster in range(14):
        members = np.flatnonzero(cut.labels == cluster)
        assert connected_components(cut.graph.adjacency[members][:, members])[0] == 1


def test_stray_nodes_take_no_cluster_and_are_in_the_communities():
    graph = nx.disjoint_union_all([nx.barbell_graph(50, 0), nx.path_graph(2), nx.empty_graph(1)])
    with pytest.warns(knncut.KnncutWarning, match="labelled -1"):
        cut = knncut.cluster(graph, 2)
    assert cut.communities()[2:] == [{100, 101}, {102}]
    assert nx.community.modularity(graph, cut.communities()) > 0.49


@pytest.mark.parametrize("limits", [{"min_size": 150}, {"max_size": 260}, {"max_size": 200}])
def test_size_limits_are_hard(limits):
    X, _ = blobs([450, 130, 20], [[0, 0], [6, 0], [0, 30]])
    sizes = knncut.cluster(X, 3, **limits).sizes
    assert sizes.sum() == 600
    assert limits.get("min_size", 1) <= sizes[-1] <= sizes[0] <= limits.get("max_size", 600)


def test_a_weight_of_three_is_three_copies():
    X, _ = make_moons(300, noise=0.12, random_state=0)
    weights = np.random.default_rng(0).integers(1, 4, 300)
    weighted = knncut.cluster(X, 4, sample_weight=weights, max_size=200)
    copied = knncut.cluster(X.repeat(weights, axis=0), 4, max_size=200)
    assert np.array_equal(weighted.labels.repeat(weights), copied.labels)


def test_noise_takes_no_cluster():
    X, truth = blobs([500, 500], [[0, 0], [6, 0]], seed=1)
    scattered = np.random.default_rng(0).uniform(-40, 40, (100, 2))
    cut = knncut.cluster(np.vstack([X, scattered]), 2, noise=True)
    assert np.mean(cut.labels[1000:] == -1) > 0.9
    assert adjusted_rand_score(truth, cut.labels[:1000]) > 0.9
    assert np.sum(knncut.cluster(X, 2, noise=0.1).labels == -1) == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": 0}, "balance must be"),
        ({"min_size": 9, "max_size": 5}, "above max_size"),
        ({"n_clusters": 2, "max_size": 100}, "Raise max_size to 300"),
        ({"n_clusters": 601}, "601 clusters of 600"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        knncut.cluster(CLOUD, **options)


def test_a_bound_says_that_it_is_for_the_graph_without_fragments():
    X, _ = blobs([300, 300, 12], [[0, 0], [4, 0], [30, 30]])
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        cut = knncut.cheeger(X, certify=True, time_limit=0.05)
    assert f"without fragments, where the cut has {cut.solved_value:.4g}" in repr(cut)
