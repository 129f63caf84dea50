"""Networks with hubs, beside igraph's Leiden."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks import peers
from benchmarks.data import Data
from benchmarks.measure import duration, markdown, timed

MEAN_DEGREE = 10


def _graph_of(edges: np.ndarray, n_vertices: int) -> knncut.Graph:
    matrix = sparse.coo_array((np.ones(len(edges)), edges.T), (n_vertices,) * 2)
    return knncut.Graph(matrix + matrix.T > 0)


def planted_network(
    n_groups: int, mixing: float, n_vertices: int = 20_000
) -> tuple[knncut.Graph, np.ndarray]:
    """A block model with power-law degrees. A share `mixing` of the edges ignores the groups."""
    rng = np.random.default_rng(n_groups)
    shares = rng.uniform(1, 4, n_groups)
    group = np.sort(rng.choice(n_groups, n_vertices, p=shares / shares.sum()))
    reach = np.append(0, np.cumsum(1 + rng.pareto(1.8, n_vertices)))
    bounds = reach[group.searchsorted(np.arange(n_groups + 1))]
    n_edges = n_vertices * MEAN_DEGREE // 2
    first = reach.searchsorted(rng.uniform(0, reach[-1], n_edges)) - 1
    inside = rng.uniform(bounds[group[first]], bounds[group[first] + 1])
    place = np.where(rng.random(n_edges) < mixing, rng.uniform(0, reach[-1], n_edges), inside)
    number = rng.permutation(n_vertices)
    edges = number[np.column_stack([first, reach.searchsorted(place) - 1])]
    return _graph_of(edges, n_vertices), group[number.argsort()]


def _networks(data: Data) -> Iterator[tuple[str, knncut.Graph, np.ndarray]]:
    for name, stem in [("Cora, full", "cora_full"), ("LastFM Asia", "lastfm")] * bool(data.folder):
        with np.load(data.folder / "networks" / f"graph_{stem}.npz") as arrays:
            yield name, _graph_of(arrays["edges"], len(arrays["y"])), arrays["y"]
    for n_groups, mixing in [(5, 0.3), (30, 0.2), (100, 0.4)]:
        yield f"Planted, {mixing:.0%} mixed", *planted_network(n_groups, mixing)


def against_leiden(data: Data) -> str:
    """Leiden is not charged for the search for a resolution that gives the number of classes."""
    rows = []
    for name, graph, y in _networks(data):
        n_classes = len(np.unique(y))
        resolution = peers.leiden_for(graph.adjacency, n_classes)[1]
        theirs, slow = timed(peers.leiden, peers.as_igraph(graph.adjacency), resolution, repeats=7)
        cut, fast = timed(knncut.cluster, graph, n_classes, repeats=7)
        agreement = (adjusted_rand_score(y, each) for each in (cut.labels, theirs))
        choosing = timed(knncut.cluster, graph, repeats=3)[1]
        times = duration(slow), *(f"{duration(s)} ({slow / s:.2g}×)" for s in (fast, choosing))
        rows.append([name, f"{len(y):,}", n_classes, *times, *(f"{a:.2f}" for a in agreement)])
    header = ["Network", "Vertices", "Clusters", "Leiden", "Count given", "Count unknown"]
    return markdown([*header, "knncut's ARI", "Leiden's ARI"], rows)
