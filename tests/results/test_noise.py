import networkx as nx
import numpy as np
import pytest
from oracles import blobs
from sklearn.metrics import f1_score
from sklearn.neighbors import kneighbors_graph

import knncut
from knncut.results.noise import check_noise, find_outliers


def outliers(X, labels, noise=True, **options):
    return find_outliers(knncut.knn_graph(X, **options).canonical, np.asarray(labels), noise)


def squares_in_a_haze():
    rng = np.random.default_rng(0)
    haze = rng.uniform(-3, 7, (200, 2))
    haze = haze[(abs(haze - 0.5).max(axis=1) > 0.7) & (abs(haze - 3.5).max(axis=1) > 0.7)]
    X = np.vstack([rng.random((500, 2)), 3 + rng.random((500, 2)), haze])
    return X, (X.sum(axis=1) > 4).astype(int), np.arange(len(X)) >= 1000


def test_a_haze_round_dense_clusters_is_noise():
    X, labels, truth = squares_in_a_haze()
    assert f1_score(truth, outliers(X, labels).is_noise) > 0.95


def test_a_thick_haze_is_told_from_the_tails_of_gaussian_groups():
    X, _ = blobs([500] * 3, [[0, 0], [12, 0], [6, 10]])
    X = np.vstack([X, np.random.default_rng(1).uniform(-5, 17, (500, 2))])
    labels = knncut.cluster(X, 3, noise=True).labels
    assert f1_score(np.arange(2000) >= 1500, labels < 0) > 0.75


@pytest.mark.parametrize("n_columns", [2, 5, 100])
def test_clean_groups_keep_nearly_all_their_rows(n_columns):
    X, labels = blobs([700] * 3, 15 * np.eye(3, n_columns))
    assert outliers(X, labels).is_noise.mean() <= 0.03


def test_a_wide_group_is_not_noise_beside_a_tight_one():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (1500, 10)), rng.normal(30, 4, (500, 10))])
    assert outliers(X, np.arange(2000) // 1500).is_noise[1500:].mean() < 0.06


def test_a_share_marks_the_highest_scores_in_any_row_order():
    X, labels, _ = squares_in_a_haze()
    found, order = outliers(X, labels, 0.1), np.random.default_rng(0).permutation(len(X))
    assert found.is_noise.sum() == round(0.1 * len(X))
    assert found.score[found.is_noise].min() > found.score[~found.is_noise].max()
    light = outliers(X, labels, 0.1, sample_weight=np.full(len(X), 1e-4))
    assert np.array_equal(light.is_noise, found.is_noise)
    assert np.array_equal(outliers(X[order], labels[order], 0.1).score, found.score[order])


def test_a_much_repeated_row_is_no_outlier_and_a_weight_is_as_good():
    X, labels, _ = squares_in_a_haze()
    copies = np.where(np.arange(len(X)) == len(X) - 1, 300, 1)
    repeated = outliers(X.repeat(copies, axis=0), labels.repeat(copies))
    assert outliers(X, labels).is_noise[-1]
    assert not repeated.is_noise[-1]
    assert np.array_equal(outliers(X, labels, sample_weight=copies).score, repeated.score[: len(X)])


def test_distances_score_as_their_points_do():
    X, labels, _ = squares_in_a_haze()
    found = outliers(kneighbors_graph(X, 10, mode="distance"), labels, metric="precomputed")
    assert found.score == pytest.approx(outliers(X, labels).score, rel=1e-4)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_a_lattice_has_no_noise(k):
    assert not outliers(np.argwhere(np.ones((20, 20))), np.zeros(400, int), k=k).is_noise.any()


def test_no_cluster_is_emptied():
    X, labels, truth = squares_in_a_haze()
    labels[truth] = 2
    assert set(labels[~outliers(X, labels, 0.9).is_noise]) == {0, 1, 2}


def test_what_cannot_be_done_is_refused():
    for noise in 1, -0.1, "auto", None, np.nan:
        with pytest.raises(ValueError, match="noise must be"):
            check_noise(noise)
    with pytest.raises(ValueError, match="metric='precomputed'"):
        find_outliers(knncut.cluster(nx.path_graph(4), 2).graph.canonical, np.zeros(4, int))
