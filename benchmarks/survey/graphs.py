"""Building, reading and drawing graphs, and the other ways to cut one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.manifold import spectral_embedding
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

import knncut
from benchmarks import peers
from benchmarks.survey.clustering import INPUTS, LARGE, SMALL
from benchmarks.survey.commands import edge_list
from benchmarks.survey.race import Calls, Race
from knncut.files import read_graph

EIGHT = "10 clusters in 8-D"
_RECALL_SAMPLE = 200


def _tree_search(X: np.ndarray, metric: str) -> np.ndarray:
    """Queries go in the tree's order, which is much faster."""
    tree = KDTree(X, balanced_tree=False, compact_nodes=False)
    neighbors = np.empty((len(X), peers.K + 1), dtype=np.intp)
    neighbors[tree.indices] = tree.query(X[tree.indices], peers.K + 1, workers=-1)[1]
    return neighbors


def _brute_search(X: Any, metric: str) -> np.ndarray:
    return NearestNeighbors(n_neighbors=peers.K, metric=metric, n_jobs=-1).fit(X).kneighbors()[1]


def _search(name: str, peer: str, sizes: tuple[int, int]) -> Race:
    def prepare(n_rows: int) -> Calls:
        X, _, options = INPUTS[name](n_rows)
        metric = options.get("metric", "euclidean")
        index = NearestNeighbors(n_neighbors=peers.K + 1, metric=metric, algorithm="brute").fit(X)
        true = index.kneighbors(X[:_RECALL_SAMPLE])[1][:, 1:]

        def recall(found: Any) -> float:
            if isinstance(found, knncut.Graph):
                found = found.adjacency[:_RECALL_SAMPLE].tolil().rows
            return np.mean([np.isin(*pair) for pair in zip(true, found, strict=False)])

        search = partial(_tree_search if peer == "KDTree" else _brute_search, X, metric)
        return Calls(partial(knncut.knn_graph, X, metric=metric), search, recall)

    return Race(f"`knn_graph`: {name}", peer, sizes, prepare, "recall")


def _read(n_vertices: int) -> Calls:
    import igraph

    path = str(edge_list(n_vertices)[0])
    return Calls(partial(read_graph, path), partial(igraph.Graph.Read_Ncol, path, directed=False))


def _normalized_cut(method: str, n_rows: int) -> Calls:
    graph = knncut.knn_graph(INPUTS[EIGHT](n_rows).X)
    return Calls(
        lambda: knncut.normalized_cut(graph, n_clusters=10, method=method).labels,
        partial(peers.spectral, graph, 10, "amg"),
        lambda labels: knncut.cut_value(graph, labels, "normalized"),
    )


def _embedding(n_rows: int) -> Calls:
    graph = knncut.knn_graph(INPUTS[EIGHT](n_rows).X)
    adjacency = sparse.csr_matrix(graph.adjacency)
    return Calls(
        partial(knncut.spectral_embedding, graph, 9, normalized=True),
        partial(spectral_embedding, adjacency, n_components=9, eigen_solver="amg"),
    )


def _scan(n_rows: int) -> Calls:
    (X, truth, _), counts = INPUTS[EIGHT](n_rows), range(2, 21)

    def ours() -> np.ndarray:
        found = knncut.scan(X, counts=counts)
        return found.cuts[found.best].labels

    def by_silhouette() -> np.ndarray:
        tried = (KMeans(count, random_state=0).fit_predict(X) for count in counts)
        return max(tried, key=partial(silhouette_score, X, sample_size=2000, random_state=0))

    return Calls(ours, by_silhouette, partial(adjusted_rand_score, truth))


def _drawn(draw: Callable[..., Any]) -> None:
    figure = Figure(figsize=(7, 5))
    draw(ax=figure.subplots())
    FigureCanvasAgg(figure).draw()


def _picture(n_rows: int) -> Calls:
    X = knncut.datasets.dumbbell().sample(n_rows)
    cut = knncut.cluster(X, 2, effort="fast")

    def scatter(ax: Axes) -> None:
        ax.scatter(*X.T, c=cut.labels, s=2, linewidths=0)

    return Calls(partial(_drawn, partial(knncut.plot.clusters, cut, X)), partial(_drawn, scatter))


RACES = [
    _search("2 clusters in 3-D", "KDTree", (2_000, 1_000_000)),
    _search(EIGHT, "KDTree", (2_000, 100_000)),
    _search("Embeddings in 384-D", "NearestNeighbors", SMALL),
    _search("Sparse text, cosine", "NearestNeighbors", (2_000, 10_000)),
    Race("`read_graph`: an edge list", "igraph", LARGE, _read),
    *(
        Race(name, "SpectralClustering", (2_000, 50_000), partial(_normalized_cut, method), "value")
        for name, method in [
            ("`normalized_cut`", "multilevel"),
            ('`method="spectral"`', "spectral"),
        ]
    ),
    Race("`spectral_embedding`", "scikit-learn (amg)", (2_000, 50_000), _embedding),
    Race("`scan` of 2 to 20 clusters", "k-means and silhouettes", SMALL, _scan, "ARI"),
    Race("`plot.clusters`", "matplotlib's scatter", (2_000, 500_000), _picture),
]
