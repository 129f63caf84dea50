import dask.array as da
import networkx as nx
import numpy as np
import pytest
from oracles import blobs
from scipy import sparse

import knncut
from knncut.points import large
from knncut.runtime.workers import Workers
from knncut.selection.density import Rated, density_weighted
from knncut.selection.separation import Judge, growth_dimension

X, _ = blobs([150, 100, 80, 60], [[0, 0], [7, 0], [0, 7], [40, 40]])


def test_auto_gives_the_cut_of_the_count_that_it_finds():
    assert (
        knncut.cheeger(X, n_clusters="auto").labels == knncut.cheeger(X, n_clusters=4).labels
    ).all()


@pytest.mark.parametrize("count", [7, 25, 41])
def test_a_count_between_the_first_steps_is_found_in_few_cuts(count):
    found = knncut.scan(nx.ring_of_cliques(count, 12))
    assert found.best == count
    assert len(found.counts) < 20


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_dask_array_is_measured_a_block_at_a_time(metric, monkeypatch):
    wide = (X + 9) @ np.random.default_rng(0).normal(size=(2, 24))
    graph = knncut.knn_graph(wide, metric=metric)
    monkeypatch.setattr(large, "REGION_CELLS", 2**12)
    monkeypatch.setattr(da.Array, "__array__", lambda *_, **__: pytest.fail("it was loaded"))
    with Workers() as workers:
        found = density_weighted(graph, da.from_array(wide, (100, 24)), workers)
        expected = density_weighted(graph, wide, workers)
    for first, second in zip(found, expected, strict=True):
        np.testing.assert_allclose(first.toarray(), second.toarray())


def test_a_cluster_without_edges_can_be_judged():
    edges = knncut.Graph(nx.star_graph(4)).canonical.edges
    with Workers() as workers:
        judge = Judge(edges, Rated(edges, sparse.coo_array(edges.shape)), 0, workers)
        assert (judge.separations(np.array([0, 1, 1, 1, 1])) < 1).all()


@pytest.mark.parametrize(
    "data",
    [
        np.random.default_rng(0).normal(size=(400, 2)),
        np.random.default_rng(0).random((400, 10)),
        nx.grid_2d_graph(15, 20),
        nx.gnp_random_graph(200, 0.06, seed=0),
        nx.complete_graph(20),
        nx.empty_graph(1),
    ],
)
def test_data_without_clusters_is_said_to_have_none(data):
    with pytest.warns(knncut.KnncutWarning, match="shows no clusters"):
        assert knncut.balanced_cut(data, n_clusters="auto").n_clusters == 1


def test_a_scan_reports_each_count():
    found = knncut.scan(X, counts=[6, 1, 4, 3])
    assert found.counts.tolist() == [1, 3, 4, 6]
    assert found.values.tolist() == [
        knncut.cheeger(X, n_clusters=count).value for count in found.counts
    ]
    assert found.best == found.counts[found.evidence.argmax()] == 4
    assert found.stability[2] > 0.97 > found.stability[3]
    assert repr(found).splitlines()[4].endswith("<-")


def test_the_evidence_ignores_row_order_scale_storage_and_threads():
    wide = np.pad(X, [(0, 0), (0, 40)])
    expected = knncut.scan(wide, counts=[2, 4, 5]).evidence
    for changed in (wide[::-1], wide * 2.0**300, sparse.csr_array(wide)):
        np.testing.assert_allclose(
            knncut.scan(changed, counts=[2, 4, 5], n_jobs=1).evidence, expected
        )


def test_separation_follows_its_definition():
    edges = knncut.Graph(nx.barbell_graph(6, 0)).canonical.edges
    with Workers() as workers:
        found = Judge(edges, Rated(edges, sparse.coo_array(edges.shape)), 0, workers).separations(
            np.arange(12) // 6
        )
    # A clique's halves share 9 edges, and the cliques 1; each cut is given one more.
    np.testing.assert_allclose(found, (10 / 3) / (2 / 6) * growth_dimension(edges) / 5)


def test_thin_curves_far_apart_are_clusters():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    rings = np.column_stack([np.cos(angle), np.sin(angle)]) * (1 + np.arange(3000)[:, None] % 3)
    assert knncut.cheeger(rings, 15, n_clusters="auto").sizes.tolist() == [1000] * 3


def test_a_floor_limits_the_counts():
    assert knncut.scan(X, min_size=120).counts.tolist() == [1, 2, 3]


def test_bad_requests_are_explained():
    with pytest.raises(TypeError, match="range"):
        knncut.scan(X, counts=5)
    with pytest.raises(ValueError, match="empty"):
        knncut.scan(X, counts=[])
    with pytest.raises(ValueError, match="init"):
        knncut.cheeger(X, n_clusters="auto", init=np.arange(len(X)) % 2)
    with pytest.raises(ValueError, match="two clusters"):
        knncut.cheeger(X, n_clusters="auto", method="exact")
    with pytest.raises(TypeError, match="'auto'"):
        knncut.cheeger(X, n_clusters="many")


def test_a_scan_leaves_the_order_of_the_graphs_edges_alone():
    scanned = knncut.scan(X, counts=[4]).cuts[4].graph
    assert (scanned.canonical.edges.indices == knncut.knn_graph(X).canonical.edges.indices).all()


def test_an_impossible_floor_is_named():
    with pytest.raises(ValueError, match="min_size=500 rows each out of 200"):
        knncut.cheeger(np.random.default_rng(0).random((200, 2)), n_clusters="auto", min_size=500)
