import networkx as nx
import numpy as np
import pytest
from oracles import blobs
from sklearn.datasets import load_digits, make_moons
from sklearn.neighbors import KNeighborsClassifier

import knncut


@pytest.fixture(scope="module")
def digits():
    X, digit = load_digits(return_X_y=True)
    return knncut.knn_graph(X), digit


def some_labels(truth, per_class, seed):
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for name in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == name), per_class, replace=False)] = name
    return y


def accuracy(model, graph, truth, per_class):
    draws = (some_labels(truth, per_class, seed) for seed in range(4))
    return np.mean([model.fit(graph, y).transduction_ == truth for y in draws])


def test_one_label_a_class_beats_poisson_learning_and_more_labels_do_better(digits):
    few, some, many = (accuracy(knncut.SeededCutClassifier(), *digits, n) for n in (1, 10, 100))
    assert accuracy(knncut.PLaplaceClassifier(), *digits, 1) + 0.01 < few < some < many
    assert many > 0.99


def test_wrong_labels_are_held_but_do_not_spread(digits):
    graph, digit = digits
    y = some_labels(digit, 8, seed=0)
    wrong = np.flatnonzero(y >= 0)[::10]
    y[wrong] = (y[wrong] + 1) % 10
    found = knncut.SeededCutClassifier().fit(graph, y).transduction_
    assert np.array_equal(found[y >= 0], y[y >= 0])
    assert np.mean(found == digit) > 0.94


def test_more_labels_help_where_classes_overlap():
    errors = []
    for seed in range(11, 16):
        X, moon = make_moons(3000, noise=0.3, random_state=seed)
        graph, draws = knncut.knn_graph(X), [some_labels(moon, n, seed) for n in (15, 60, 500)]
        found = [knncut.SeededCutClassifier().fit(graph, y).transduction_ for y in draws]
        y, unseen = draws[-1], np.all(np.less(draws, 0), axis=0)
        assert np.array_equal(found[-1][y >= 0], y[y >= 0])
        found.append(knncut.PLaplaceClassifier().fit(graph, y).transduction_)
        found += [KNeighborsClassifier(k).fit(X[y >= 0], y[y >= 0]).predict(X) for k in (23, 55)]
        errors.append([np.mean((labels != moon)[unseen]) for labels in found])
    few, some, many, harmonic, *nearest = np.mean(errors, axis=0)
    assert few > some > many
    assert many < min(0.97 * harmonic, 1.03 * min(nearest))


def test_a_rare_class_that_overlaps_takes_no_more_than_it_should():
    X, truth = blobs([2700, 300], [[0, 0, 0], [2.2, 0, 0]])
    known = np.arange(3000) % 5 == 0
    found = knncut.SeededCutClassifier().fit(X, np.where(known, truth, -1)).transduction_
    best_possible = X[:, 0] > 1.1 + np.log(9) / 2.2
    assert np.mean(found != truth) < 1.15 * np.mean(best_possible != truth)


def test_unequal_classes_keep_their_sizes():
    X, truth = blobs([2000, 600, 200], [[0, 0], [5.5, 0], [0, 5.5]])
    assert accuracy(knncut.SeededCutClassifier(), knncut.knn_graph(X), truth, 1) > 0.98


def test_a_class_may_be_several_clumps():
    X, clump = blobs([200] * 6, [[5 * index, 0] for index in range(6)])
    y = some_labels(clump, 2, seed=0)
    found = knncut.SeededCutClassifier().fit(X, np.where(y < 0, -1, y % 2)).transduction_
    assert np.mean(found == clump % 2) > 0.97


@pytest.mark.parametrize("proportions", [[1, 4], {"b": 0.8, "a": 0.2}])
def test_proportions_place_the_boundary(proportions):
    grid, y = nx.grid_2d_graph(100, 10), {(0, 5): "a", (99, 5): "b"}
    assert np.sum(knncut.SeededCutClassifier().fit(grid, y).transduction_ == "a") == 500
    found = knncut.SeededCutClassifier(proportions=proportions).fit(grid, y).transduction_
    assert 194 <= np.sum(found == "a") <= 224


def test_a_label_in_a_tiny_component_stays_there():
    X, blob = blobs([400, 400, 12], [[0, 0], [5, 0], [60, 60]])
    found = knncut.SeededCutClassifier().fit(X, some_labels(blob, 1, seed=0)).transduction_
    assert np.array_equal(found == 2, blob == 2)
    assert np.mean(found == blob) > 0.98
