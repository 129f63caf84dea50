import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import blobs, same_partition
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import knncut
from knncut import CutClustering

CENTERS = [[0, 0], [6, 0], [0, 6]]
X, TRUTH = blobs([200, 150, 100], CENTERS)
NEW, NEW_TRUTH = blobs([30, 30, 30], CENTERS, spread=0.5, seed=1)


@pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
@parametrize_with_checks([CutClustering(effort="fast")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_gives_the_cut_of_the_function_with_the_same_options():
    options = {"n_clusters": 4, "weights": "binary", "objective": "ratio", "random_state": 3}
    model, cut = (
        CutClustering(n_neighbors=7, **options).fit(X),
        knncut.balanced_cut(X, 7, **options),
    )
    assert (model.labels_ == cut.labels).all()
    assert (model.value_, model.n_clusters_) == (cut.value, 4)


def test_without_an_objective_or_a_method_it_gives_the_clusters_of_cluster():
    model, cut = CutClustering(4, balance=3).fit(X), knncut.cluster(X, 4, balance=3)
    assert (model.labels_ == cut.labels).all()
    with pytest.raises(ValueError, match="balance cannot be combined"):
        model.set_params(method="spectral").fit(X)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_confidence_is_near_0_far_from_every_fitted_row(metric, scale):
    old, new = X * scale, np.array([[0, 0], [-40, 0], [1e6, 1e6]]) * scale
    if metric == "precomputed":
        old, new = cdist(old, old), cdist(new, old)
    inside, outside, remote = CutClustering(3, metric=metric).fit(old).predict_confidence(new)
    assert (inside, outside, remote) == pytest.approx((1, 0, 0), abs=0.01)


def test_predictions_follow_the_fit_through_pickling():
    model = pickle.loads(pickle.dumps(CutClustering(3).fit(pd.DataFrame(X))))
    assert (model.predict(X) == model.labels_).all()
    assert (model.predict(NEW) == NEW_TRUTH).all()
    np.testing.assert_allclose(model.predict_confidence(X), model.confidence_)


def test_confidence_is_the_chance_that_a_walk_stays():
    model = CutClustering().fit(nx.path_graph(8))
    assert model.confidence_.tolist() == [1, 7 / 8, 3 / 4, 3 / 8, 3 / 8, 3 / 4, 7 / 8, 1]


def test_confidence_is_low_between_clusters():
    model = CutClustering().fit(blobs([500, 500], [[0, 0], [4, 0]])[0])
    between = np.column_stack([np.linspace(1, 3, 50), np.zeros(50)])
    assert model.predict_confidence(between).min() < 0.6
    assert model.predict_confidence([[-1, 0], [5, 0]]).min() > 0.99


def test_a_grid_search_over_a_pipeline_finds_the_count():
    pipeline = make_pipeline(StandardScaler(), CutClustering())
    grid, folds = {"cutclustering__n_clusters": [2, 3, 4]}, KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=folds)
    assert search.fit(X * [1, 1000], TRUTH).best_params_ == {"cutclustering__n_clusters": 3}


def test_a_transformers_neighbours_go_straight_in():
    model = CutClustering(3, affinity="precomputed_nearest_neighbors")
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=10), model).fit(X)
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.95
    assert (pipeline.predict(NEW) == NEW_TRUTH).all()


def test_precomputed_similarities_with_a_fragment():
    graph = nx.barbell_graph(25, 0)
    graph.add_node(50)
    model = CutClustering(affinity="precomputed", objective="conductance")
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        model.fit(nx.adjacency_matrix(graph))
    assert same_partition(model.labels_, np.arange(51) // 25)
    assert (model.labels_[50], model.confidence_[50]) == (-1, 0)
    new = np.zeros((4, 51))
    new[0, [0, 1, 30]] = [2, 2, 3]
    new[1, [30, 50]] = [1, 9]
    new[2, 50] = 1
    assert model.predict(new).tolist() == [*model.labels_[[0, 30]], -1, -1]


def test_the_count_can_be_left_to_it():
    assert CutClustering("auto").fit(X).n_clusters_ == 3
    similarities = knncut.knn_graph(X).adjacency
    assert CutClustering("auto", affinity="precomputed").fit(similarities).n_clusters_ == 3


def test_editing_the_returned_labels_leaves_predictions_alone():
    X, model = np.random.default_rng(0).random((200, 2)), knncut.CutClustering(3)
    labels = model.fit_predict(X)
    labels += 10**6
    assert np.array_equal(model.predict(X), labels - 10**6)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_with_noise_a_remote_point_is_in_no_cluster(metric):
    old, new = np.vstack([X, [[30, 30]]]), np.vstack([NEW, [[-9, 0], [30.1, 30]]])
    if metric == "precomputed":
        old, new = cdist(old, old), cdist(new, old)
    model = pickle.loads(pickle.dumps(CutClustering(3, metric=metric, noise=True).fit(old)))
    assert (model.labels_[-1], model.outlier_score_.argmax()) == (-1, len(X))
    assert (model.predict(old) == model.labels_).all()
    assert model.predict(new).tolist() == [*NEW_TRUTH, -1, -1]
    assert model.predict_proba(new).sum(axis=1) == pytest.approx([1] * len(NEW) + [0, 0])
    assert model.set_params(noise=False).fit(old).predict(new).min() == 0


def test_the_likeliest_cluster_is_the_predicted_one():
    old, new = np.random.default_rng(0).random((2, 600, 3))
    model = CutClustering(7).fit(old)
    chances = model.predict_proba(new)
    assert (chances.argmax(axis=1) == model.predict(new)).all()
    assert 0.05 < np.mean(chances.max(axis=1) < 0.6) < 0.5
    assert (model.membership_.argmax(axis=1) == model.labels_).all()
    np.testing.assert_allclose(model.predict_proba(old), model.membership_, atol=1e-6)


def test_weights_count_against_the_largest_size():
    weights = np.where(TRUTH == 2, 3, 1)
    labels = CutClustering(3, max_size=230).fit_predict(X, sample_weight=weights)
    assert np.bincount(labels, weights).max() <= 230
    repeated = CutClustering(3, max_size=230).fit_predict(X.repeat(weights, axis=0))
    assert (repeated == labels.repeat(weights)).all()


def test_a_point_of_no_weight_is_left_out():
    is_counted = np.arange(len(X)) % 4 > 0
    model, alone = (
        CutClustering(3).fit(X, None, is_counted * 1),
        CutClustering(3).fit(X[is_counted]),
    )
    assert (model.labels_[is_counted] == alone.labels_).all()
    assert (model.labels_[~is_counted] == -1).all()
    assert model.membership_.sum(axis=1) == pytest.approx(is_counted * 1)


def test_a_frame_with_categories_predicts_its_own_rows():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.array(["a", "a", "b"])[TRUTH]})
    model = CutClustering(3).fit(frame)
    assert np.mean(model.labels_ == TRUTH) > 0.95
    assert (model.labels_ == knncut.cluster(frame, 3).labels).all()
    assert (model.graph_.k, CutClustering(3, n_neighbors=10).fit(frame).graph_.k) == (15, 10)
    assert (model.predict(frame[::-1]) == model.labels_[::-1]).all()
    with pytest.warns(knncut.KnncutWarning, match="'kind'.*not seen"):
        assert model.predict(pd.DataFrame({"x": [6.0], "kind": ["c"]})).tolist() == [1]


def test_each_option_of_spectral_clustering_works_or_says_what_to_write():
    shared = {"n_clusters": 3, "n_neighbors": 12, "random_state": None, "n_jobs": None}
    assert adjusted_rand_score(TRUTH, CutClustering(**shared).fit_predict(X)) > 0.95
    for name, value in SpectralClustering().get_params().items():
        if name not in shared:
            with pytest.raises(
                (TypeError, ValueError), match=f"no {name}.*(?i:leave it out|write)"
            ):
                CutClustering(**{name: value}).fit(X)
