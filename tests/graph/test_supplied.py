import pickle

import networkx as nx
import numpy as np
import pytest
from oracles import random_weights
from scipy import sparse

import knncut


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_sparse_format_is_accepted(layout):
    weights = random_weights(0, 12)
    graph = knncut.Graph(sparse.coo_matrix(weights).asformat(layout))
    assert np.array_equal(graph.adjacency.toarray(), weights)


def test_untidy_entries_are_tidied_in_a_copy():
    # Unsorted, repeated, an explicit zero and a self-loop, with 64-bit indices.
    arrays = [1.0, 0.0, 2.0, 7.0, 3.0], np.array([1, 2, 1, 1, 0]), np.array([0, 3, 5, 5])
    given = sparse.csr_array(arrays, shape=(3, 3))
    graph = knncut.Graph(given)
    assert graph.adjacency.toarray().tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    assert (graph.n_edges, graph.n_components, given.nnz) == (1, 2, 5)


def test_a_tidy_matrix_is_copied_too():
    given = sparse.csr_array(np.array([[0, 2.0], [2, 0]]))
    graph = knncut.Graph(given)
    given.data[:], given.indices[:] = 5, 0
    assert graph.adjacency.toarray().tolist() == [[0, 2], [2, 0]]


@pytest.mark.filterwarnings("ignore:The graph is not symmetric")
def test_one_changed_entry_is_always_noticed():
    weights = random_weights(1, 7)
    for entry in np.ndindex(weights.shape):
        for weight in 0, 9:
            changed = weights.copy()
            changed[entry] = weight
            expected = (changed + changed.T) / 2 * (1 - np.eye(7))
            assert np.array_equal(knncut.Graph(changed).adjacency.toarray(), expected)


def test_networkx_names_weights_and_parallel_edges_survive():
    source = nx.MultiGraph([("a", (1, 2)), ((1, 2), "a"), ("a", "a")])
    source.add_edge((1, 2), 7, weight=0.5)
    back = pickle.loads(pickle.dumps(knncut.Graph(source))).to_networkx()
    assert list(back) == ["a", (1, 2), 7]
    assert list(back.edges(data="weight")) == [("a", (1, 2), 2.0), ((1, 2), 7, 0.5)]


@pytest.mark.parametrize("source", [[[0, 1], [0, 0]], nx.DiGraph([(0, 1)])])
def test_directed_graphs_are_averaged_with_a_warning(source):
    with pytest.warns(knncut.KnncutWarning, match="not symmetric: 1 pairs"):
        assert knncut.Graph(source).adjacency.toarray().tolist() == [[0, 0.5], [0.5, 0]]


def test_rounding_is_not_asymmetry():
    adjacency = knncut.Graph([[0, 1], [1 + 1e-9, 0]]).adjacency
    assert adjacency[0, 1] == adjacency[1, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[0, 1], [-1, 0]], r"\(1, 0\) is -1"),
        ([[0, np.nan], [1, 0]], r"\(0, 1\) is nan"),
        (nx.Graph([("a", "b", {"weight": np.inf})]), r"\('a', 'b'\) is inf"),
        (nx.Graph([("a", "b", {"weight": "heavy"})]), "'heavy'"),
        (np.full((9, 9), 1e307), "as large as 1e.307 overflow"),
        (sparse.coo_array((2**31, 2**31)), "2,147,483,648 vertices is over the limit"),
        (np.ones((2, 3)), r"square; got shape \(2, 3\)"),
        (nx.Graph(), "no vertices"),
    ],
)
def test_bad_graphs_are_explained(source, message):
    with pytest.raises(ValueError, match=message):
        knncut.Graph(source)
