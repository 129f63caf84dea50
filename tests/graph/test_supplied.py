import pickle
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import random_weights, same_partition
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


def test_an_unknown_type_is_refused_by_its_full_name():
    for call in knncut.Graph, knncut.Graph.from_bipartite, lambda X: knncut.cut_value(X, [0]):
        with pytest.raises(TypeError, match=r"got types\.SimpleNamespace"):
            call(SimpleNamespace(shape=(3, 3)))


EDGES = {"source": ["c", "a", "b", "a"], "target": ["b", "b", "a", "a"], "weight": [0.5, 1, 2, 9]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: knncut.Graph.from_edges(pd.DataFrame(EDGES)),
        lambda: knncut.Graph.from_edges(pl.DataFrame(EDGES)[:, ::-1]),
        lambda: knncut.Graph.from_edges(zip(*EDGES.values(), strict=True)),
        lambda: knncut.Graph.from_edges(pd.DataFrame(EDGES).set_axis([*"uvw"], axis=1), weight="w"),
        lambda: knncut.Graph([[0, 3, 0], [3, 0, 0.5], [0, 0.5, 0]], nodes="abc"),
        lambda: knncut.Graph(
            pd.DataFrame([[0, 0, 3], [0.5, 3, 0], [0, 0, 0.5]], [*"abc"], [*"cab"])
        ),
    ],
)
def test_named_graphs_from_tables(make):
    graph = make()
    assert graph.nodes == ["a", "b", "c"]
    assert graph.adjacency.toarray().tolist() == [[0, 3, 0], [3, 0, 0.5], [0, 0.5, 0]]


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (pd.DataFrame(EDGES), {"weight": "cost"}, "no column 'cost'"),
        (pd.DataFrame({"source": [1]}), {}, "a column for each end"),
        (pd.DataFrame({"from": [1, 2], "to": [2, None]}), {}, "end of edge 1 is missing"),
        ([("a", "b", -1)], {}, r"\('a', 'b'\) is -1"),
        ([("a", "b", "c")], {}, "'c', which is not a number"),
        (np.ones((5, 5)), {}, "two nodes"),
    ],
)
def test_bad_tables_of_edges_are_explained(edges, options, message):
    with pytest.raises(ValueError, match=message):
        knncut.Graph.from_edges(edges, **options)


def test_igraph_names_weights_and_directions_survive():
    igraph = pytest.importorskip("igraph")
    source = igraph.Graph.TupleList(zip(*EDGES.values(), strict=True), weights=True)
    graph = knncut.Graph(source)
    assert list(graph.to_networkx().edges(data="weight")) == [("c", "b", 0.5), ("b", "a", 3.0)]
    assert knncut.balanced_cut(igraph.Graph.Ring(8)).sizes.tolist() == [4, 4]
    with pytest.warns(knncut.KnncutWarning, match="not symmetric"):
        knncut.Graph(igraph.Graph([(0, 1)], directed=True))


def test_a_bipartite_matrix_gives_rows_then_columns():
    counts = np.kron(np.eye(2), np.full((3, 4), 5)) + np.eye(6, 8, 4)
    labels = knncut.balanced_cut(knncut.Graph.from_bipartite(counts)).labels
    assert same_partition(labels, [0] * 3 + [1] * 3 + [0] * 4 + [1] * 4)


def test_vertex_weights_move_the_balance():
    graph = knncut.Graph(
        nx.path_graph("abcdef"), vertex_weights=dict.fromkeys("edcba", 1) | {"f": 3.5}
    )
    assert graph.mass.tolist() == [1, 1, 1, 1, 1, 3.5]
    cut = knncut.cheeger(graph)
    assert (cut.communities(), cut.value) == ([{"e", "f"}, {"a", "b", "c", "d"}], 1 / 4)


def test_a_series_is_matched_by_node_name():
    path, labels = nx.path_graph("abcd"), pd.Series({"a": 0, "c": 1, "b": 0, "d": 1})
    assert knncut.cut_value(path, labels, "cheeger") == 0.5
    assert knncut.total_variation(path, labels) == 1
    assert knncut.cut_value(path, labels.reset_index(drop=True), "cheeger") == 1.5
    with pytest.raises(ValueError, match="no entry for node 'd'"):
        knncut.cut_value(path, labels.rename({"d": "e"}))
    with pytest.raises(ValueError, match="several entries for node 'a'"):
        knncut.cut_value(path, labels.rename({"d": "a"}))
    with pytest.raises(ValueError, match="could count rows or name nodes"):
        knncut.cut_value(nx.path_graph([0, 2, 1, 3]), labels.reset_index(drop=True))


def test_a_third_column_of_edges_is_not_dropped_in_silence():
    with pytest.warns(knncut.KnncutWarning, match="pass weight='w'"):
        knncut.Graph.from_edges(pd.DataFrame(EDGES).set_axis([*"uvw"], axis=1))
