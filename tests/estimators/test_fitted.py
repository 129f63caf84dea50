"""Every estimator survives any order of failed fits, refits and edits."""

import contextlib
import copy
import itertools
import pickle
import random
import warnings

import numpy as np
import pytest
from oracles import blobs
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import knncut

pytestmark = pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")

ESTIMATORS = [
    knncut.CutClustering(3, effort="fast"),
    knncut.SeededCutClassifier(effort="fast"),
    knncut.TVClassifier(lam=0.01),
    knncut.PLaplaceClassifier(),
    knncut.BayesianGraphClassifier(),
]
RESULTS = (
    *("labels_", "n_clusters_", "value_", "confidence_", "cut_", "graph_", "n_features_in_"),
    *("classes_", "transduction_", "label_distributions_", "function_", "std_", "tau_", "lam_"),
)
BAD_PARAMETERS = {"n_clusters": 10**6, "effort": "huge", "proportions": [1], "dim": -1, "p": 0}
SMALL = blobs([15, 15], [[0, 0], [4, 0]])
LARGE = blobs([40, 30, 20, 20], [[0, 0, 0], [4, 0, 0], [0, 4, 0], [0, 0, 4]])


def answers(model, X):
    found = [model.predict(X + 0.1)]
    found += [
        getattr(model, name)(X + 0.1)
        for name in ("predict_proba", "predict_confidence")
        if hasattr(model, name)
    ]
    return [*found, model.sample(2), model.suggest(2)] if hasattr(model, "sample") else found


@pytest.fixture(scope="module", params=ESTIMATORS, ids=lambda model: type(model).__name__)
def case(request):
    """An estimator, and what a fresh copy of it answers after a fit to each set."""
    with warnings.catch_warnings(action="ignore", category=knncut.KnncutWarning):
        fits = {len(X): answers(clone(request.param).fit(X, y), X) for X, y in (SMALL, LARGE)}
    return request.param, fits


def fail_on_an_option(model, X, y):
    before = model.get_params()
    for name in sorted(BAD_PARAMETERS.keys() & before.keys()) or ["alpha"]:
        with pytest.raises((TypeError, ValueError)):
            model.set_params(**{name: BAD_PARAMETERS.get(name, -1)}).fit(X, y)
        model.set_params(**before)


def fail_on_the_data(model, X, y):
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X > 3, np.nan, X), y)
    if hasattr(model, "score"):
        with pytest.raises(ValueError, match="one entry for each"):
            model.fit(X, y[1:])


def edit_the_results(model, X, y):
    for name in set(RESULTS) & set(dir(type(model))):
        with pytest.raises(AttributeError):
            setattr(model, name, np.arange(2))
        if isinstance(value := getattr(model, name, None), np.ndarray):
            setattr(model, name, value.__iadd__(10**6))
            value.shape = (-1, 1)
    for owner, name in [("graph_", "k"), ("cut_", "labels")]:
        with contextlib.suppress(AttributeError):
            setattr(getattr(model, owner), name, 10**6)
    with contextlib.suppress(AttributeError, ValueError):
        model.cut_.labels[:] = 10**6


@pytest.mark.parametrize("seed", range(2))
def test_only_a_fit_that_succeeds_changes_the_answers(case, seed):
    kinds = ["fit", "pickle", fail_on_an_option, fail_on_the_data, edit_the_results]
    steps = list(itertools.product(kinds, [SMALL, LARGE]))
    random.Random(seed).shuffle(steps)
    model, fitted_X = clone(case[0]), None
    for step, (X, y) in steps:
        if step == "fit":
            model.fit(given_X := X.copy(), y)
            given_X[:], fitted_X = 0, X
        elif step == "pickle":
            model = pickle.loads(pickle.dumps(model))
        else:
            step(model, X, y)
        if fitted_X is None:
            with pytest.raises(NotFittedError):
                model.predict(X)
        else:
            np.testing.assert_equal(answers(model, fitted_X), case[1][len(fitted_X)])


def test_edits_and_new_parameters_wait_for_the_next_fit(case):
    (X, y), model = SMALL, clone(case[0])
    edit_the_results(model.fit(X, y), X, y)
    fail_on_an_option(model, *LARGE)
    model.set_params(n_neighbors=500, affinity="precomputed", weights="binary", metric="cosine")
    np.testing.assert_equal(answers(copy.deepcopy(model), X), case[1][len(X)])


def test_a_refit_forgets_the_kind_of_input(case):
    (X, y), model = SMALL, clone(case[0])
    model.set_params(metric="precomputed").fit(cdist(LARGE[0], LARGE[0]), LARGE[1])
    assert model.n_features_in_ == len(LARGE[0])
    assert not hasattr(
        model.set_params(metric="euclidean").fit(knncut.knn_graph(X), y), "n_features_in_"
    )
    np.testing.assert_equal(answers(model.fit(X, y), X), case[1][len(X)])
