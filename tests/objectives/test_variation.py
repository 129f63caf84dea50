import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import random_weights

import knncut


@given(seed=st.integers(0, 10**6))
def test_the_coarea_formula(seed):
    weights = random_weights(seed, 12, connected=False)
    u = np.random.default_rng(seed).normal(size=12).round(1)
    heights = np.unique(u)
    cuts = [weights[u > height][:, u <= height].sum() for height in heights[:-1]]
    assert knncut.total_variation(knncut.Graph(weights), u) == pytest.approx(
        np.diff(heights) @ cuts
    )


def test_power_two_is_the_laplacian_form():
    graph, u = nx.karate_club_graph(), np.random.default_rng(0).normal(size=34)
    assert knncut.total_variation(graph, u, p=2) == pytest.approx(
        u @ nx.laplacian_matrix(graph) @ u
    )


@pytest.mark.parametrize("dim", [None, 2])
def test_gtv_sums_ordered_pairs_at_the_papers_scale(dim):
    X = np.random.default_rng(0).random((100, 3))
    u, d = X[:, 0], dim or 3
    for graph, length in [
        (knncut.knn_graph(X, 7, weights="binary"), (7 / 100) ** (1 / d)),
        (knncut.epsilon_graph(X, 0.3), 0.3),
    ]:
        ordered_pairs = (graph.adjacency.toarray() * abs(u[:, None] - u)).sum()
        assert knncut.gtv(graph, u, dim) == pytest.approx(
            ordered_pairs / 100**2 / length ** (d + 1)
        )


def test_gtv_of_a_bare_graph_points_to_total_variation():
    with pytest.raises(ValueError, match="total_variation"):
        knncut.gtv(nx.path_graph(3), [0, 1, 2])


@pytest.mark.parametrize(("u", "message"), [([0, 1, 2], "a copy"), ([0, np.inf, 1], "row 1")])
def test_bad_functions_are_explained(u, message):
    with pytest.raises(ValueError, match=message):
        knncut.total_variation(knncut.knn_graph([[0], [1], [1]], 1), u)


def test_gtv_under_cosine_is_that_of_the_unit_rows():
    X = np.random.default_rng(0).normal(size=(300, 3))
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    by_angle, by_chord = (
        knncut.epsilon_graph(X, 0.08, metric="cosine"),
        knncut.epsilon_graph(unit, 0.4),
    )
    assert knncut.gtv(by_angle, unit[:, 0], 2) == pytest.approx(knncut.gtv(by_chord, unit[:, 0], 2))
