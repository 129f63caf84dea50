"""What every classifier promises, whatever it minimises."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import blobs
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import knncut

CLASSIFIERS = [
    knncut.SeededCutClassifier(),
    knncut.TVClassifier(),
    knncut.PLaplaceClassifier(),
    knncut.BayesianGraphClassifier(),
]
VARIANTS = [
    knncut.PLaplaceClassifier(p=3, gamma=0.1),
    knncut.BayesianGraphClassifier(noise="probit"),
]


@pytest.fixture(params=CLASSIFIERS + VARIANTS, ids=repr)
def model(request):
    return clone(request.param)


def three_blobs(gap=5, seed=0):
    """Points, their classes, and labels for two rows in three."""
    X, truth = blobs([60, 60, 60], [[0, 0], [gap, 0], [0, gap]], seed=seed)
    return X, truth, np.where(np.arange(180) % 3 > 0, truth, -1)


@pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_scikit_learns_checks(classifier):
    expected = {"check_classifiers_classes": "-1 marks an unlabelled row, and is no class"}
    results = check_estimator(classifier, expected_failed_checks=expected, on_skip=None)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(expected)


def test_fitted_rows_and_new_points_get_their_classes(model):
    X, truth, y = three_blobs()
    new, new_truth, _ = three_blobs(seed=1)
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert np.mean(model.transduction_ == truth) > 0.97
    assert np.array_equal(model.predict(X), model.transduction_)
    assert np.mean(model.predict(new) == new_truth) > 0.95
    assert np.allclose(model.predict_proba(new).sum(axis=1), 1)
    between = np.random.default_rng(0).uniform(0, 5, (300, 2))
    assert np.array_equal(model.predict(between), model.predict_proba(between).argmax(axis=1))
    assert model.score(X, y) == np.mean((model.transduction_ == y)[y >= 0])


def test_row_order_threads_and_a_given_graph_change_nothing(model):
    X, _, y = three_blobs(gap=2)
    order = np.random.default_rng(0).permutation(len(X))
    expected = clone(model).fit(X, y).label_distributions_
    model.set_params(n_jobs=1).fit(knncut.knn_graph(X[order], weights=model.weights), y[order])
    assert np.array_equal(model.label_distributions_, expected[order])


@pytest.mark.parametrize(
    ("names", "mark", "container"),
    [
        (["c", "a", "b"], -1, list),
        (["c", "a", "b"], -1, lambda y: np.array(y, dtype=object)),
        (["c", "a", "b"], "?", np.array),
        (["c", "a", "b"], None, pd.Series),
        ([3, 1, 2], -1, lambda y: np.array(y, dtype=object)),
        ([3, 1, 2], None, lambda y: pd.Series(y, dtype="Int64")),
        ([3.0, 1.0, 2.0], np.nan, np.array),
        ([1, -1, 2], 0, np.array),
        (["c", "a", "b"], -1, lambda y: [np.nan if label == -1 else label for label in y]),
        (["c", "a", "b"], -1, lambda y: pd.Series(y).astype("string")),
        (["c", "a", "b"], -1, lambda y: pd.Series(y).replace(-1, None).astype("category")),
        (["c", "a", "b"], -1, lambda y: np.ma.masked_equal(np.array(y, dtype="U1"), "-")),
        (["3.0", "1.0", "2.0"], -1, lambda y: np.array(y, dtype=float).astype(str)),
        (["c", "a", "-"], None, lambda y: np.ma.array(y, "U1", mask=[not label for label in y])),
        ([3, 1, 2], -1, lambda y: np.ma.array(np.abs(y), mask=np.less(y, 0))),
        ([3, 1, 2], -1, lambda y: np.where(np.less(y, 0), np.nan, y)),
        ([3, 1, 2], 255, lambda y: np.array(y, dtype=np.uint8)),
    ],
)
def test_classes_come_back_as_given(names, mark, container):
    X, truth, y = three_blobs(gap=9)
    given = container([[*names, mark][code] for code in y])
    model = knncut.SeededCutClassifier(unlabeled=mark).fit(X, given)
    assert model.classes_.tolist() == sorted(names)
    assert model.transduction_.tolist() == [names[code] for code in truth]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, 1] * 90, "1 class besides -1.*unlabeled="),
        ([-1] * 180, "0 classes"),
        ([0, 1], "each of the 180 rows"),
        ([0, 1, np.nan, -1] * 45, "both -1.*row 2"),
        (np.array(["a", "b", -1] * 60, dtype="U1"), "unlabeled='-'"),
        (np.array([0, 1, -1] * 60).astype(np.uint8), "unlabeled=255"),
        (np.array(["a", "b", np.nan] * 60), "unlabeled='nan'"),
        (["a", "b", ""] * 60, "unlabeled=''"),
        ([0, 1, 0.5] * 60, "continuous"),
        (np.array([0, "a"] * 90, dtype=object), "mixes text"),
        ({0: "a", 180: "b"}, "180, which is not a node"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        knncut.SeededCutClassifier().fit(three_blobs()[0], y)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (knncut.SeededCutClassifier, "effort", "huge"),
        (knncut.SeededCutClassifier, "proportions", [1, 1]),
        (knncut.SeededCutClassifier, "proportions", {0: 1, 1: 1, 7: 1}),
        (knncut.TVClassifier, "lam", 0),
        (knncut.PLaplaceClassifier, "p", 1),
        (knncut.PLaplaceClassifier, "p", np.inf),
        (knncut.PLaplaceClassifier, "gamma", -1),
        (knncut.BayesianGraphClassifier, "alpha", "2"),
        (knncut.BayesianGraphClassifier, "gamma", 0),
        (knncut.BayesianGraphClassifier, "tau", np.nan),
        (knncut.BayesianGraphClassifier, "noise", "logit"),
    ],
)
def test_bad_parameters_are_refused_by_name(kind, name, value):
    X, _, y = three_blobs()
    with pytest.raises((TypeError, ValueError), match=f"{name} must"):
        kind(**{name: value}).fit(X, y)


def test_a_series_is_matched_by_its_index():
    X, truth, y = three_blobs(gap=9)
    names, model = [f"id {row}" for row in range(180)], knncut.PLaplaceClassifier()
    frame, shuffled = pd.DataFrame(X, names), pd.Series(y, names).sample(frac=1, random_state=0)
    network = nx.relabel_nodes(knncut.knn_graph(X).to_networkx(), dict(enumerate(names)))
    for data in (network, frame):
        for keyed in (shuffled, shuffled[shuffled >= 0], pd.Series(y)):
            assert np.array_equal(model.fit(data, keyed).transduction_, truth)
    assert model.score(frame, shuffled) == 1
    # A split leaves y with the numbers of the rows that it came from.
    assert np.array_equal(
        model.fit(pd.DataFrame(X), pd.Series(y, range(9, 189))).transduction_, truth
    )
    with pytest.raises(ValueError, match=r"to_dict.*to_numpy"):
        model.fit(nx.path_graph([2, 0, 1]), pd.Series([0, 1, 1]))


def test_each_copy_of_a_row_is_an_observation(model):
    X, _, y = three_blobs()
    X, y = np.vstack([X, np.tile(X[1], (60, 1))]), np.append(y, [2] * 45 + [1] * 15)
    assert set(model.fit(X, y).transduction_[[1, *range(180, 240)]]) == {2}


@pytest.mark.parametrize("weight", [1e-3, 1e3])
def test_weighing_every_row_alike_changes_no_class(model, weight):
    X, _, y = three_blobs(gap=3)
    expected = clone(model).fit(X, y).label_distributions_
    model.fit(knncut.knn_graph(X, sample_weight=np.full(len(X), weight)), y)
    assert model.label_distributions_ == pytest.approx(expected, abs=1e-3)


def test_components_without_labels_are_reached_through_space(model):
    X, blob = blobs([40] * 5, [[place, place] for place in (0, 100, 125, 155, -30)])
    y = np.where(blob < 2, blob + 1, -1)
    model.fit(X, y)
    assert model.graph_.n_components == 5
    assert np.array_equal(model.transduction_, np.array([1, 2, 2, 2, 1])[blob])


def test_without_coordinates_such_components_are_marked_unknown(model):
    graph = nx.barbell_graph(6, 0)
    graph.add_edge("x", "y")
    graph.add_nodes_from(["alone", "labelled"])
    y = {node: "ab"[node // 6] for node in range(1, 11)} | {"labelled": "b"}
    with pytest.warns(knncut.KnncutWarning, match="3 of 16 vertices"):
        model.fit(graph, y)
    assert model.transduction_.tolist() == [*"aaaaaabbbbbb", -1, -1, -1, "b"]
    assert np.array_equal(model.label_distributions_[12], [0.5, 0.5])


def test_a_graph_without_edges_keeps_its_labels(model):
    assert model.fit(nx.empty_graph(3), [2, 0, 1]).transduction_.tolist() == [2, 0, 1]


@pytest.mark.parametrize("kind", CLASSIFIERS[:3], ids=repr)
def test_weights_of_any_scale_give_the_same_classes(kind):
    X, _, y = three_blobs(gap=3)
    adjacency = knncut.knn_graph(X).adjacency
    light, heavy = (clone(kind).fit(knncut.Graph(adjacency * 2.0**bits), y) for bits in (-40, 40))
    assert np.array_equal(light.transduction_, heavy.transduction_)
