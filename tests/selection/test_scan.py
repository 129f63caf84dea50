import networkx as nx
import numpy as np
import pytest
from oracles import blobs
from scipy import sparse
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import knncut

X, _ = blobs([150, 100, 80, 60], [[0, 0], [7, 0], [0, 7], [40, 40]])


def test_auto_gives_the_cut_of_the_count_that_it_finds():
    assert (
        knncut.cheeger(X, n_clusters="auto").labels == knncut.cheeger(X, n_clusters=4).labels
    ).all()


@pytest.mark.parametrize("count", [7, 25, 41])
def test_any_count_is_found(count):
    found = knncut.scan(nx.ring_of_cliques(count, 12))
    assert found.best == count
    assert len(found.counts) < 20 + count // 10


@pytest.mark.parametrize(
    "data",
    [
        np.random.default_rng(0).normal(size=(400, 2)),
        np.random.default_rng(0).random((400, 10)),
        nx.gnp_random_graph(200, 0.06, seed=0),
        nx.barabasi_albert_graph(3000, 4, seed=0),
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
    assert found.values.tolist() == [knncut.cluster(X, count).value for count in found.counts]
    assert found.best == found.counts[found.evidence.argmax()] == 4
    assert found.stability[2] > 0.97 > found.stability[3]
    assert repr(found).splitlines()[-2].endswith("<-")
    assert found.reason == "Cuts into up to 4 beat chance."


def test_the_evidence_ignores_row_order_scale_storage_and_threads():
    wide = np.pad(X, [(0, 0), (0, 40)])
    expected = knncut.scan(wide, counts=[2, 4, 5]).evidence
    for changed in (wide[::-1], wide * 2.0**300, sparse.csr_array(wide)):
        np.testing.assert_allclose(
            knncut.scan(changed, counts=[2, 4, 5], n_jobs=1).evidence, expected
        )


def test_thin_curves_far_apart_are_clusters():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    rings = np.column_stack([np.cos(angle), np.sin(angle)]) * (1 + np.arange(3000)[:, None] % 3)
    assert knncut.cheeger(rings, 15, n_clusters="auto").sizes.tolist() == [1000] * 3


@pytest.mark.parametrize("n_points", [1000, 6000])
def test_long_shapes_are_not_sliced(n_points):
    for points, _ in (
        make_moons(n_points, noise=0.07, random_state=1),
        make_circles(n_points, noise=0.05, factor=0.5, random_state=1),
    ):
        assert knncut.cluster(points).n_clusters == 2


def test_a_large_graph_is_searched_in_a_contraction():
    points, truth = blobs([15_000, 9000, 6000, 1500, 60], 7 * np.eye(5, 6))
    assert adjusted_rand_score(truth, knncut.cluster(points).labels) > 0.99
    with pytest.warns(knncut.KnncutWarning, match="shows no clusters"):
        knncut.cluster(np.random.default_rng(0).random((32_000, 2)) * [6, 1])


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


def test_a_scan_and_auto_give_the_cut_of_the_count_that_they_find():
    expected = knncut.cluster(X, 4).labels
    assert np.array_equal(knncut.cluster(X).labels, expected)
    assert np.array_equal(knncut.scan(X).cuts[4].labels, expected)


def test_a_named_objective_gives_a_scan_its_cuts():
    found = knncut.scan(X, counts=[3, 4], objective="ratio")
    assert found.values[1] == knncut.ratio_cut(X, n_clusters=4).value


def test_there_may_be_hundreds_of_clusters():
    assert knncut.cluster(nx.disjoint_union_all([nx.complete_graph(6)] * 260)).n_clusters == 260


def test_a_network_with_weak_communities_has_them_found():
    graph = nx.planted_partition_graph(8, 60, 0.2, 0.02, seed=0)
    assert adjusted_rand_score(np.arange(480) // 60, knncut.cluster(graph).labels) > 0.9


@pytest.mark.parametrize(("count", "size"), [(37, 6), (50, 4)])
def test_like_components_are_the_clusters(count, size):
    assert knncut.cluster(nx.caveman_graph(count, size)).sizes.tolist() == [size] * count


def test_a_cap_on_featureless_data_gives_the_fewest_clusters():
    found = knncut.scan(np.random.default_rng(0).random((600, 5)), max_size=160)
    assert found.best == 4
    assert "no clusters" in found.verdict


def test_a_large_graph_without_edges_has_no_clusters():
    with pytest.warns(knncut.KnncutWarning, match="shows no clusters"):
        assert knncut.cluster(knncut.Graph(sparse.csr_array((31_000, 31_000)))).n_clusters == 1


def test_a_cap_limits_the_counts():
    assert knncut.scan(X, max_size=90).counts[0] == 5
