import json
from dataclasses import asdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from oracles import blobs
from sklearn.neighbors import radius_neighbors_graph

import knncut

VERSION_1 = Path(__file__).with_name("version_1.knng")


def fields(geometry):
    return geometry and asdict(geometry)


def rewritten(source, target, **members):
    with np.load(source) as archive, target.open("wb") as file:
        np.savez(file, **{**archive, **members})
    return target


@pytest.mark.filterwarnings("ignore:Small components")
@pytest.mark.parametrize(
    "build",
    [
        lambda X: knncut.knn_graph(
            X.round(1), 8, period=np.array([np.inf, 500]), sample_weight=1 + X[:, 0] % 1
        ),
        lambda X: knncut.knn_graph(
            radius_neighbors_graph(X, 1, mode="distance"), metric="precomputed"
        ),
        lambda X: knncut.epsilon_graph(X, 0.8),
        lambda _: knncut.Graph(
            nx.relabel_nodes(nx.grid_2d_graph(4, 6), {(0, 0): "é", (0, 1): 2.5})
        ),
    ],
)
def test_a_loaded_graph_is_the_same_graph(build, tmp_path):
    graph = build(blobs([600, 500, 12], [[0, 0], [4, 0], [20, 9]])[0])
    graph.save(tmp_path / "graph")
    loaded = knncut.Graph.load(tmp_path / "graph")
    np.testing.assert_equal(*(fields(each.canonical.geometry) for each in (graph, loaded)))
    assert (repr(loaded), loaded.nodes) == (repr(graph), graph.nodes)
    assert np.array_equal(loaded.mass, graph.mass)
    assert (loaded.adjacency != graph.adjacency).nnz == 0
    assert np.array_equal(knncut.balanced_cut(loaded).labels, knncut.balanced_cut(graph).labels)


def test_version_1_still_opens():
    # knn_graph([[0], [1], [1], [3], [10], [11], [20], [21]], 1, weights="binary")
    graph = knncut.Graph.load(VERSION_1)
    assert (graph.k, graph.dim, graph.weights, graph.metric) == (1, 1, "binary", "euclidean")
    assert graph.mass.tolist() == [1, 2, 1, 1, 1, 1, 1]
    assert sorted(graph.to_networkx().edges) == [(0, 1), (1, 2), (3, 4), (5, 6)]
    with pytest.warns(knncut.KnncutWarning, match="k counts"):
        assert knncut.cheeger(graph).labels.tolist() == [0] * 6 + [1] * 2


def test_damage_anywhere_is_an_error_or_harmless(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "graph.knng"
    expected, messages = knncut.Graph.load(VERSION_1), []
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            try:
                graph = knncut.Graph.load(path)
            except ValueError as error:
                messages.append(str(error))
                continue
            assert (graph.adjacency != expected.adjacency).nnz == 0
            assert np.array_equal(*(g.canonical.geometry.links for g in (graph, expected)))
    assert all("is damaged" in message for message in messages)


@pytest.mark.parametrize(
    "members",
    [
        {"indices": np.full(8, 99)},
        {"weights": np.arange(1.0, 9)},
        {"vertex_of_row": np.zeros(8, int)},
        {"links": np.array([[0], [7]])},
        {"links": np.empty((2, 0), int)},
        {"indptr": np.array([None])},
    ],
)
def test_arrays_that_are_no_graph_are_refused(members, tmp_path):
    with pytest.raises(ValueError, match="is damaged"):
        knncut.Graph.load(rewritten(VERSION_1, tmp_path / "graph", **members))


@pytest.mark.parametrize(
    "members",
    [
        {"neighbors": np.full((4, 1), 4)},
        {"neighbors": np.zeros((3, 1), int), "lengths": np.ones((3, 1), np.float32)},
        {"lengths": np.full((4, 1), np.nan, np.float32)},
        {"link_lengths": np.ones(7, np.float32)},
        {"row_weights": np.array([1, 1, -1.0, 1])},
    ],
)
def test_arrays_that_are_no_geometry_are_refused(members, tmp_path):
    knncut.knn_graph([[0], [1], [5], [6]], 1).save(tmp_path / "good")
    with pytest.raises(ValueError, match="is damaged"):
        knncut.Graph.load(rewritten(tmp_path / "good", tmp_path / "graph", **members))


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    header = np.frombuffer(json.dumps({"format": "knncut graph", "version": 3}).encode(), np.uint8)
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        knncut.Graph.load(rewritten(VERSION_1, tmp_path / "graph", header=header))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    path = tmp_path / "graph.knng"
    path.write_text("old")
    with pytest.raises(TypeError, match="node names"):
        knncut.Graph(nx.Graph([(frozenset(), 1)])).save(path)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        knncut.Graph.load(VERSION_1).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]
