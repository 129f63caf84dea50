"""The plots beside plain matplotlib. Each time includes drawing the figure."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import NearestNeighbors

import knncut
from benchmarks.survey.race import Heat, Race

SIZES = (2_000, 100_000, 1_000_000)


def _drawn(draw: Callable[..., Any]) -> None:
    figure = Figure(figsize=(7, 5))
    draw(ax=figure.subplots())
    FigureCanvasAgg(figure).draw()


def _heat(ours: Callable[..., Any], plain: Callable[[Axes], Any]) -> Heat:
    return Heat(partial(_drawn, ours), {"matplotlib": partial(_drawn, plain)})


@cache
def _cut(n_rows: int) -> tuple[np.ndarray, knncut.Cut]:
    X = knncut.datasets.dumbbell().sample(n_rows)
    return X, knncut.cheeger(X, method="spectral", effort="fast")


def _clusters(n_rows: int) -> Heat:
    X, cut = _cut(n_rows)
    adjacency = cut.graph.adjacency

    def plain(ax: Axes) -> None:
        # Lines of markers, one for each colour, are matplotlib's fastest scatter.
        for label in range(cut.n_clusters):
            ax.plot(*X[cut.labels == label].T, ".", markersize=2, markeredgewidth=0)
        edges = adjacency.tocoo()
        crossing = cut.labels[edges.row] < cut.labels[edges.col]
        ends = np.column_stack([edges.row[crossing], edges.col[crossing]])
        ax.add_collection(LineCollection(list(X[ends]), colors="red"))

    return _heat(partial(knncut.plot.clusters, cut, X), plain)


def _shaded(plot: Callable[..., Any], n_rows: int) -> Heat:
    """The baseline is given the values to draw."""
    X, cut = _cut(n_rows)
    return _heat(
        partial(plot, cut, X),
        lambda ax: ax.figure.colorbar(
            ax.scatter(X[:, 0], X[:, 1], c=cut.relaxed, s=2, linewidths=0)
        ),
    )


def _sweep(n_rows: int) -> Heat:
    cut = _cut(n_rows)[1]
    adjacency, sizes = cut.graph.adjacency, np.arange(1, n_rows)

    def plain(ax: Axes) -> None:
        edges, rank = adjacency.tocoo(), np.argsort(np.argsort(np.asarray(cut.relaxed)))
        signed = np.where(rank[edges.row] < rank[edges.col], edges.data, -edges.data)
        cuts = np.bincount(rank[edges.row], signed).cumsum()[:-1]
        ax.semilogy(sizes / n_rows, cuts / np.minimum(sizes, n_rows - sizes))

    return _heat(partial(knncut.plot.sweep, cut), plain)


def _scan(n_counts: int) -> Heat:
    found = knncut.scan(make_blobs(500, centers=4, random_state=5)[0], counts=range(1, n_counts))
    return _heat(
        partial(knncut.plot.scan, found), lambda ax: ax.plot(found.counts, found.evidence, "o-")
    )


def _layout(n_rows: int) -> Heat:
    """The score is the share of rows whose nearest row on the page is from the same blob."""
    X, truth = make_blobs(n_rows, 8, centers=10, cluster_std=3.0, random_state=5)
    graph = knncut.knn_graph(X)
    adjacency = sparse.csr_matrix(graph.adjacency)

    def purity(places: np.ndarray) -> float:
        return np.mean(
            truth[NearestNeighbors().fit(places).kneighbors(None, 1, False)[:, 0]] == truth
        )

    peers: dict[str, Callable] = {
        f"scikit-learn ({solver})": partial(
            spectral_embedding, adjacency, n_components=2, eigen_solver=solver, random_state=0
        )
        for solver in ("amg", "lobpcg")
    }
    return Heat(partial(knncut.plot.layout, graph), peers, purity)


def _projection(n_rows: int) -> Heat:
    flat, cut = _cut(n_rows)
    X = flat @ np.random.default_rng(5).normal(size=(2, 20))
    peer = partial(PCA(2, svd_solver="covariance_eigh").fit_transform, X)
    return Heat(partial(knncut.plot.layout, cut.graph, X), {"scikit-learn's PCA": peer})


def _colors(n_clusters: int) -> Heat:
    peers = {"matplotlib": lambda: colormaps["hsv"](np.linspace(0, 1, n_clusters))}
    return Heat(partial(knncut.plot.colors, n_clusters), peers)


RACES = [
    Race("`plot.clusters`", SIZES, _clusters),
    Race("`plot.relaxed`", SIZES, partial(_shaded, knncut.plot.relaxed)),
    Race("`plot.uncertainty`", SIZES, partial(_shaded, knncut.plot.uncertainty)),
    Race("`plot.sweep`", SIZES, _sweep),
    Race("`plot.scan`, by counts", (10, 40), _scan),
    Race("`plot.layout`: from the edges", (2_000, 20_000, 200_000), _layout, "purity"),
    Race("`plot.layout`: points on a plane in 20-D", SIZES, _projection),
    Race("`plot.colors`", (2, 10, 200), _colors),
]
