import numpy as np
import pytest
from oracles import blobs
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph

import knncut
from knncut.graph.distances import nearest_known

POINTS = blobs([40, 30, 12], [[0, 0], [9, 0], [0, 30]])[0]
WITH_COPIES = POINTS[np.r_[:82, [3] * 15, 50, 50]]


def of_distances(distances, k=None, **options):
    return knncut.knn_graph(distances, k, metric="precomputed", **options)


def all_stored(distances):
    return sparse.coo_array((distances.ravel(), np.indices(distances.shape).reshape(2, -1)))


@pytest.mark.parametrize("options", [{}, {"weights": "binary"}, {"mutual": True}])
@pytest.mark.parametrize(
    "measure",
    [
        lambda X: cdist(X, X),
        lambda X: cdist(X, X) + np.diag(np.full(len(X), np.inf)),
        lambda X: sparse.triu(all_stored(cdist(X, X))),
        lambda X: KNeighborsTransformer(n_neighbors=60).fit_transform(X),
    ],
)
def test_distances_give_the_graph_of_their_points(measure, options):
    graphs = of_distances(measure(WITH_COPIES), **options), knncut.knn_graph(WITH_COPIES, **options)
    found, expected = (
        {
            "adjacency": graph.adjacency.toarray(),
            "vertices": graph.vertex_of_row,
            "lengths": graph.canonical.rows.to_rows(graph.canonical.geometry.lengths),
            "links": np.unique(graph.canonical.geometry.links.lengths),
            "numbers": [graph.k, graph.intrinsic_dim, graph.canonical.geometry.unit],
        }
        for graph in graphs
    )
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-6, err_msg=name)


def test_a_matrix_of_several_blocks(monkeypatch):
    monkeypatch.setattr("knncut.graph.distances._CELLS_PER_BLOCK", 700)
    graph = of_distances(cdist(WITH_COPIES, WITH_COPIES))
    assert abs(graph.adjacency - knncut.knn_graph(WITH_COPIES).adjacency).max() < 1e-8


@pytest.mark.parametrize("wrap", [np.array, all_stored])
def test_ties_are_broken_alike_in_any_order_of_the_rows(wrap):
    X = np.random.default_rng(0).integers(2, size=(150, 12))
    distances, order = cdist(X, X, "hamming"), np.random.default_rng(1).permutation(150)
    first, second = (
        of_distances(wrap(D)).canonical for D in (distances, distances[order][:, order])
    )
    assert np.array_equal(first.rows.vertex_of_row[order], second.rows.vertex_of_row)
    assert (first.edges != second.edges).nnz == 0


def test_unknown_distances_make_no_edges_and_no_links():
    distances = cdist(POINTS, POINTS)
    distances[distances > 12] = distances[0] = distances[:, 0] = np.inf
    distances[1, 4:] = distances[4:, 1] = np.inf
    graph = of_distances(distances, weights="binary")
    assert not graph.adjacency.toarray()[np.isinf(distances)].any()
    assert graph.adjacency[[1]].indices.tolist() == [2, 3]
    geometry = graph.canonical.geometry
    assert (graph.n_components, len(np.unique(geometry.links.lengths))) == (4, 1)
    assert np.isfinite(np.log(geometry.reach)).all()


def test_k_cannot_pass_the_neighbours_that_are_listed():
    listed = kneighbors_graph(POINTS, 3, mode="distance")
    assert of_distances(listed).k == 3
    with pytest.raises(ValueError, match=r"30 neighbours.*only 3"):
        of_distances(listed, 30)


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        (np.exp(-cdist(POINTS, POINTS)), r"at 1 from itself.*knncut\.Graph"),
        (kneighbors_graph(POINTS, 10, mode="distance").toarray(), "0 stands for an unknown"),
        ([[0, np.nan], [1, 0]], r"\(0, 1\) is nan"),
        ([[0, 1], [-1, 0]], r"\(1, 0\) is -1"),
        (POINTS, "square"),
        (np.ones(4), "shape"),
    ],
)
def test_what_is_no_matrix_of_distances_is_refused(distances, message):
    with pytest.raises(ValueError, match=message):
        of_distances(distances)


def test_new_points_find_each_vertex_once():
    rows = knncut.knn_graph(WITH_COPIES).canonical.rows
    new = POINTS[:9] + 0.01
    vertices, distances = nearest_known(cdist(new, WITH_COPIES), rows, 5)
    to_vertices = cdist(new, rows.to_vertices(WITH_COPIES))
    assert np.array_equal(vertices, to_vertices.argsort()[:, :5])
    assert np.array_equal(distances, np.sort(to_vertices)[:, :5])
