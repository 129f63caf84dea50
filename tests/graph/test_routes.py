"""The same data gives the same clusters, whichever way it comes in."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import blobs, same_partition
from scipy import io, sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import knncut
from knncut.cli.main import main

DATA = {
    "touching groups": (blobs([200, 130, 70], [[0, 0], [6.5, 0], [3, 6]])[0], 3),
    "a small far group": (blobs([1000, 20], [[0, 0], [20, 0]])[0], 2),
    "a small near group": (blobs([600, 30], [[0, 0], [8, 0]], seed=1)[0], 2),
}


def saved(graph):
    graph.save("graph.knng")
    return knncut.Graph.load("graph.knng")


def in_matrix_market(graph):
    io.mmwrite("graph.mtx", graph.adjacency)
    return knncut.files.read_graph("graph.mtx")


def as_edges(graph):
    return knncut.Graph.from_edges(nx.to_pandas_edgelist(graph.to_networkx()))


def from_distances(distances):
    return knncut.knn_graph(distances, 10, metric="precomputed")


ROUTES = {
    "list": lambda X, _: X.tolist(),
    "pandas": lambda X, _: pd.DataFrame(X),
    "polars": lambda X, _: pl.DataFrame(X),
    "sparse rows": lambda X, _: sparse.csr_array(X),
    "graph": lambda _, graph: graph,
    "saved graph": lambda _, graph: saved(graph),
    "distances": lambda X, _: from_distances(cdist(X, X)),
    "listed distances": lambda X, _: from_distances(kneighbors_graph(X, 10, mode="distance")),
    "matrix": lambda _, graph: knncut.Graph(graph.adjacency),
    "networkx": lambda _, graph: graph.to_networkx(),
    "edges": lambda _, graph: as_edges(graph),
    "graph file": lambda _, graph: in_matrix_market(graph),
}
NETWORKS = ("matrix", "networkx", "edges", "graph file")


@pytest.fixture(params=DATA)
def case(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, n_clusters = DATA[request.param]
    return X, n_clusters, knncut.cluster(X, n_clusters)


@pytest.mark.parametrize("count_is_given", [True, False])
def test_every_container(case, count_is_given):
    X, n_clusters, expected = case
    differing = []
    for name, route in ROUTES.items():
        # A bare network has no dimension, by which to tell a blob's slices from communities.
        if name in NETWORKS and not count_is_given:
            continue
        cut = knncut.cluster(route(X, expected.graph), n_clusters if count_is_given else "auto")
        differing += [] if same_partition(cut.labels, expected.labels) else [name]
    assert differing == []


def test_the_estimator(case):
    X, n_clusters, expected = case
    for affinity, data in (
        ("nearest_neighbors", X),
        ("precomputed_nearest_neighbors", cdist(X, X)),
        ("precomputed", expected.graph.adjacency),
    ):
        labels = knncut.CutClustering(n_clusters, affinity=affinity).fit_predict(data)
        assert same_partition(labels, expected.labels), affinity


def test_the_command(case):
    X, n_clusters, expected = case
    np.save("points.npy", X)
    assert main(f"cluster points.npy --clusters {n_clusters} -o clusters.csv".split()) == 0
    assert same_partition(pl.read_csv("clusters.csv")["cluster"], expected.labels)
