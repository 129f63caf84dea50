import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knncut

POINTS = np.random.default_rng(0).random((400, 2))


@pytest.mark.parametrize(
    ("function", "objective"),
    [
        (knncut.cheeger, "cheeger"),
        (knncut.ratio_cut, "ratio"),
        (knncut.normalized_cut, "normalized"),
        (knncut.balanced_cut, "cheeger"),
    ],
)
def test_a_cut_reports_its_own_value_and_sizes(function, objective):
    cut = function(POINTS, 10, n_clusters=4)
    assert cut.objective == objective
    assert cut.value == cut.solved_value == knncut.cut_value(cut.graph, cut.labels, objective)
    assert cut.sizes.tolist() == sorted(np.bincount(cut.labels), reverse=True)
    assert np.array_equal(function(cut.graph, n_clusters=4).labels, cut.labels)
    assert np.array_equal(pickle.loads(pickle.dumps(cut)).labels, cut.labels)


@pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(20, 2), (4, 5), (2, 10)]),
    n_clusters=st.integers(2, 5),
    k=st.sampled_from([2, 10]),
)
def test_any_row_order_gives_the_same_labels_despite_ties(seed, shape, n_clusters, k):
    rng = np.random.default_rng(seed)
    X, order = rng.integers(0, shape[0], (500, shape[1])), rng.permutation(500)
    labels = knncut.cheeger(X, k, n_clusters=n_clusters).labels
    assert np.array_equal(knncut.cheeger(X[order], k, n_clusters=n_clusters).labels, labels[order])


def test_networkx_results_are_read_by_name():
    graph = nx.relabel_nodes(nx.lollipop_graph(4, 1), dict(enumerate("abcde")))
    graph.add_edges_from(["ef", "eg", "fg"])
    cut = knncut.balanced_cut(graph)
    assert cut.objective == "conductance"
    assert cut.communities() == [set("abcd"), set("efg")]
    assert knncut.cut_value(graph, cut.to_dict(), "conductance") == cut.value == 1 / 7


def test_one_cluster_has_value_zero():
    cut = knncut.cheeger(POINTS, n_clusters=1)
    assert (cut.value, cut.sizes.tolist()) == (0, [400])


def test_the_repr_stays_short():
    lines = repr(knncut.cheeger(POINTS, n_clusters=30, min_size=5)).splitlines()
    assert "30 clusters" in lines[0]
    assert "at least 5" in lines[1]
    assert max(map(len, lines)) < 100


@pytest.mark.parametrize("make_seed", [int, np.random.default_rng, np.random.RandomState])
def test_seeds_repeat_and_matter(make_seed):
    first, again, other = (
        knncut.cheeger(
            POINTS, n_clusters=60, min_size=1, effort="fast", random_state=make_seed(seed)
        ).labels
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"n_clusters": 401}, "401 clusters of 400 distinct rows"),
        ({"n_clusters": 5000}, "at most 2,000"),
        ({"objective": "modularity"}, "objective must be one of 'cheeger'"),
        ({"effort": "max"}, "effort must be"),
        ({"method": "magic"}, "method must be"),
        ({"weights": "rbf"}, "weights must be"),
        ({"neighbors": 10}, "neighbors must be"),
        ({"metric": "precomputed"}, "square matrix"),
        ({"metric": "euclid"}, "metric"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        knncut.balanced_cut(POINTS, **options)


def test_options_for_points_are_refused_with_a_graph():
    with pytest.raises(ValueError, match=r"already a graph.*n_clusters"):
        knncut.cheeger(nx.path_graph(9), 3)
    with pytest.raises(ValueError, match="weights='binary'"):
        knncut.cheeger(knncut.knn_graph(POINTS), weights="binary")


def test_reading_a_graph_does_not_change_its_cuts():
    graph = knncut.knn_graph(np.random.default_rng(0).random((3000, 3)))
    before = knncut.cheeger(graph, n_clusters=12).labels
    graph.canonical.edges.sqrt()
    assert np.array_equal(knncut.cheeger(graph, n_clusters=12).labels, before)
