import networkx as nx
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from oracles import blobs, same_partition
from sklearn.neighbors import NearestNeighbors

import knncut
from knncut.plot import canvas


@pytest.fixture
def ax():
    return Figure().subplots()


def test_the_marks_are_the_rows_in_their_clusters_colours(ax):
    X, _ = blobs([200, 200, 200], [[0, 0], [5, 0], [0, 5]])
    X = np.vstack([X, X[:50]])
    cut = knncut.cheeger(X, n_clusters=3)
    marks, cut_edges = knncut.plot.clusters(cut, X, ax=ax).collections
    label_at = dict(zip(map(tuple, X), cut.labels, strict=True))
    drawn = [label_at[tuple(place)] for place in marks.get_offsets()]
    assert len(drawn) == len(X)
    assert same_partition(drawn, list(map(tuple, marks.get_facecolors())))

    first, second = cut.graph.adjacency.nonzero()
    crossing = cut.labels[first] < cut.labels[second]
    expected = np.stack([X[first[crossing]], X[second[crossing]]], axis=1)
    assert sorted(map(np.ndarray.tolist, cut_edges.get_segments())) == sorted(expected.tolist())


@pytest.mark.parametrize("shaded", [False, True])
def test_many_marks_are_drawn_as_a_plain_scatter_draws_them(shaded, ax):
    places = np.random.default_rng(0).random((6000, 2))
    shades = places[:, 0] if shaded else canvas.colors(3)[(3 * places[:, 0]).astype(int)]
    marks, page = canvas.draw_points(ax, places, c=shades, s=200), FigureCanvasAgg(ax.figure)
    page.draw()
    batched = np.array(page.buffer_rgba(), float)
    del marks.draw
    page.draw()
    assert np.abs(batched - page.buffer_rgba()).mean() < 2 < batched.std()
    assert len(marks.get_offsets()) == len(marks.get_facecolor()) == 6000


def test_a_sample_of_many_rows_keeps_a_small_cluster():
    labels = np.repeat([0, 1, -1], [999_970, 20, 10])
    shown = labels[canvas.shown_rows(labels)]
    assert len(shown) < 102_000
    assert np.bincount(shown + 1)[[0, 2]].tolist() == [10, 20]


def test_many_clusters_have_distinct_colours():
    assert len(np.unique(canvas.colors(200).round(2), axis=0)) == 201


def test_the_layout_keeps_clusters_of_many_columns_apart():
    X, truth = blobs([100] * 6, 6 * np.eye(6, 20))
    places = knncut.plot.layout(knncut.knn_graph(X), X)
    nearest = NearestNeighbors(n_neighbors=1).fit(places).kneighbors(return_distance=False)
    assert np.mean(truth[nearest[:, 0]] == truth) > 0.98


def test_the_layout_unfolds_a_grid():
    grid = nx.grid_2d_graph(15, 40)
    places = knncut.plot.layout(grid)
    assert abs(np.corrcoef(places[:, 0], np.array(grid.nodes)[:, 1])[0, 1]) > 0.9


def test_points_near_a_plane_are_projected_on_it():
    flat = np.random.default_rng(0).normal(size=(200, 2)) * [3, 1]
    X = flat @ np.linalg.qr(np.random.default_rng(1).normal(size=(5, 2)))[0].T
    places = knncut.plot.layout(knncut.knn_graph(X), X)
    assert abs(np.corrcoef(places[:, 0], flat[:, 0])[0, 1]) > 0.99


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.empty_graph(90), nx.star_graph(200)])
def test_odd_graphs_are_drawn(graph, ax):
    knncut.plot.clusters(knncut.balanced_cut(graph, n_clusters=1), ax=ax)
    places = ax.collections[0].get_offsets()
    assert len(np.unique(places[np.isfinite(places).all(axis=1)], axis=0)) == len(graph)


def test_mismatched_arguments_are_explained(ax):
    cut = knncut.balanced_cut(nx.path_graph(4))
    with pytest.raises(ValueError, match="3 rows, but the graph has 4"):
        knncut.plot.clusters(cut, np.eye(3), ax=ax)
    with pytest.raises(TypeError, match="fitted CutClustering first"):
        knncut.plot.clusters(np.eye(4), cut, ax=ax)
