import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import OBJECTIVES, random_weights, slow_values

import knncut


@given(seed=st.integers(0, 10**6), size=st.integers(1, 14))
def test_two_way_values_match_networkx(seed, size):
    graph = nx.from_numpy_array(random_weights(seed, 15))
    side, labels = range(size), np.arange(15) < size
    cut = nx.cut_size(graph, side, weight="weight")
    expected = {
        "cheeger": nx.edge_expansion(graph, side, weight="weight"),
        "ratio": cut / (size * (15 - size)),
        "conductance": nx.conductance(graph, side, weight="weight"),
        "normalized": nx.normalized_cut_size(graph, side, weight="weight"),
    }
    assert {name: knncut.cut_value(graph, labels, name) for name in OBJECTIVES} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("objective", OBJECTIVES)
@given(seed=st.integers(0, 10**6), n_clusters=st.integers(2, 6))
def test_values_count_copies_and_leave_out_minus_one(objective, seed, n_clusters):
    rng = np.random.default_rng(seed)
    graph = knncut.knn_graph(rng.integers(0, 6, (80, 2)), 4)
    labels = rng.permutation(graph.n_vertices) % (n_clusters + 1) - 1
    kept = labels >= 0
    weights = graph.adjacency[kept][:, kept]
    expected = slow_values(weights, labels[kept], objective, graph.mass[kept])[0]
    value = knncut.cut_value(graph, labels[graph.vertex_of_row], objective)
    assert value == pytest.approx(expected)


def test_labels_can_be_any_values():
    path = nx.path_graph("wxyz")
    assert knncut.cut_value(path, ["b", "b", "a", -1]) == 1
    assert knncut.cut_value(path, {"z": 9, "y": 9, "x": 4, "w": 4}) == 1 / 3
    assert knncut.cut_value(path, pd.Categorical(list("aabb")), "cheeger") == 0.5
    assert knncut.cut_value(path, [3, 3, 3, 3]) == knncut.cut_value(path, [-1] * 4) == 0


def test_copies_that_disagree_follow_their_majority():
    graph = knncut.knn_graph([[0], [1], [1], [1], [3]], 1, weights="binary")
    with pytest.warns(knncut.KnncutWarning, match="1 rows now"):
        assert knncut.cut_value(graph, [0, 0, 0, 1, 1]) == 1


def test_a_tiny_volume_is_not_lost_beside_a_huge_one():
    graph = knncut.Graph([[0, 1e12, 0], [1e12, 0, 1e-12], [0, 1e-12, 0]])
    assert knncut.cut_value(graph, [0, 0, 1], "conductance") == pytest.approx(1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "each of the 3 rows"),
        ([0, np.nan, 1], "missing at row 1"),
        (pd.array(["a", "b", None]), "missing at row 2"),
        ({0: 0, 1: 1}, "node 2"),
    ],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(ValueError, match=message):
        knncut.cut_value(nx.path_graph(3), labels)


def test_a_leaf_on_a_vanishing_edge_is_no_bargain():
    graph = nx.barbell_graph(5, 0)
    graph.add_edge(0, 10, weight=1e-300)
    assert knncut.cut_value(graph, np.arange(11) == 10, "conductance") == 1
    assert knncut.balanced_cut(graph).value == pytest.approx(1 / 21)
