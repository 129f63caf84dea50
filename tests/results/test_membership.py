import networkx as nx
import numpy as np
import pytest
from oracles import blobs

import knncut
from knncut.results.membership import exemplars, memberships


def test_memberships_are_where_three_steps_lead_and_the_label_is_the_largest():
    X, truth = blobs([150] * 3, [[0, 0], [3, 0], [0, 3]])
    graph, labels = knncut.knn_graph(X), np.where(np.arange(450) % 50, truth, -1)
    found = memberships(graph.canonical, labels)
    assert np.array_equal(np.where(found.any(axis=1), found.argmax(axis=1), -1), labels)
    assert found.sum(axis=1) == pytest.approx(1.0 * (labels >= 0))

    step = graph.adjacency.toarray() / graph.adjacency.sum(axis=1)[:, None]
    walked = np.linalg.matrix_power(step, 3) @ (labels[:, None] == np.arange(3))
    leads = walked.argmax(axis=1) == labels
    assert 0.8 < leads.mean() < 0.95
    assert found[leads] == pytest.approx((walked / walked.sum(axis=1, keepdims=True))[leads])


def test_exemplars_are_distinct_rows_near_the_middle():
    centres = 12 * np.eye(3, 5)
    X, labels = blobs([400] * 3, centres)
    X, labels = np.vstack([X, X]), np.tile(labels, 2)
    for centre, rows in zip(
        centres, exemplars(knncut.knn_graph(X).canonical, labels, 4), strict=True
    ):
        distances = np.linalg.norm(X[rows] - centre, axis=1)
        assert len(set(distances)) == 4
        assert distances.mean() < 1.3  # a tenth of the rows are so near


def test_the_exemplars_of_a_graph_are_its_central_nodes_by_name():
    network = nx.union(nx.wheel_graph(8), nx.wheel_graph(6), rename=("a", "b"))
    network.add_edges_from([("a1", "b1"), ("a2", "stray")])
    graph, labels = knncut.Graph(network), np.repeat([0, 1, -1], [8, 6, 1])
    assert exemplars(graph.canonical, labels, 1) == [["a0"], ["b0"]]
    assert list(map(len, exemplars(graph.canonical, labels, 7))) == [7, 6]
