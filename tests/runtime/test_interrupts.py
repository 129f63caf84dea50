"""Ctrl-C ends every long public call cleanly. It is raised at a counted step, not by a timer."""

import itertools
import sys
import threading

import numpy as np
import pytest
from numba import types
from numba.core.dispatcher import Dispatcher
from threadpoolctl import ThreadpoolController

import knncut
import regression

X = np.random.default_rng(0).random((400, 2)) + np.arange(400)[:, None] % 3 * 0.8
WIDE = np.random.default_rng(0).random((400, 20))
Y = np.where(np.arange(400) < 12, np.arange(400) % 3, -1)

CALLS = {
    "knn_graph": lambda: knncut.knn_graph(WIDE).adjacency.indices,
    "epsilon_graph": lambda: knncut.epsilon_graph(X, 0.2).adjacency.indices,
    "cluster": lambda: knncut.cluster(X).labels,
    "hierarchy": lambda: knncut.hierarchy(X).linkage,
    "noise": lambda: knncut.cluster(X, 3, noise=True, max_size=150).labels,
    "cheeger": lambda: knncut.cheeger(X, n_clusters=3).labels,
    "spectral": lambda: knncut.normalized_cut(X, method="spectral").labels,
    "scan": lambda: knncut.scan(X, counts=range(2, 5)).best,
    "spectral_embedding": lambda: knncut.spectral_embedding(knncut.knn_graph(X)),
    "lower_bound": lambda: knncut.lower_bound(knncut.knn_graph(X[:48:3], 4)),
}
FITS = {
    "CutClustering": lambda: (knncut.CutClustering("auto"), Y),
    "SeededCutClassifier": lambda: (knncut.SeededCutClassifier(), Y),
    "PLaplaceClassifier": lambda: (knncut.PLaplaceClassifier(), Y),
    "TVClassifier": lambda: (knncut.TVClassifier(), Y),
    "BayesianGraphClassifier": lambda: (knncut.BayesianGraphClassifier(), Y),
    "FourierClassifier": lambda: (regression.FourierClassifier(), np.arange(400) % 3),
    "TorusRegressor": lambda: (regression.TorusRegressor(), np.arange(400) % 3),
}

pytestmark = pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")


def run(call, interrupt_at=None):
    """The call's result, and how many of the project's functions it entered on this thread."""
    steps = itertools.count()

    def on_event(frame, event, _):
        module = frame.f_globals.get("__name__") or ""
        # The clean-up in runtime/ is left out: no Python code is proof against Ctrl-C there.
        is_ours = module.startswith(("knncut.", "regression.")) and ".runtime." not in module
        if event == "call" and is_ours and next(steps) == interrupt_at:
            raise KeyboardInterrupt

    sys.setprofile(on_event)
    try:
        return call(), next(steps)
    finally:
        sys.setprofile(None)


def interrupt(call, n_steps):
    libraries = ThreadpoolController()
    before = threading.active_count(), libraries.info()
    for share in (0.1, 0.4, 0.7):
        with pytest.raises(KeyboardInterrupt):
            run(call, interrupt_at=int(share * n_steps))
        assert (threading.active_count(), libraries.info()) == before


@pytest.mark.parametrize("name", CALLS)
def test_an_interrupted_call_leaves_nothing_behind(name):
    expected = CALLS[name]()
    interrupt(CALLS[name], run(CALLS[name])[1])
    np.testing.assert_array_equal(CALLS[name](), expected)
    assert kernels_that_return_objects() == []


@pytest.mark.parametrize("name", FITS)
def test_an_interrupted_fit_leaves_the_estimator_as_it_was(name):
    model, y = FITS[name]()
    model.fit(X, y)
    _, n_steps = run(lambda: model.fit(X, y))
    narrow = X[:100, :1]
    expected = model.fit(narrow, y[:100]).predict(narrow + 0.01)
    interrupt(lambda: model.fit(X, y), n_steps)
    np.testing.assert_array_equal(model.predict(narrow + 0.01), expected)
    assert kernels_that_return_objects() == []


def kernels_that_return_objects():
    """Numba runs Python code to build such a result, and crashes if Ctrl-C is pending then."""

    def is_plain(kind):
        if isinstance(kind, types.UniTuple | types.Tuple):
            return all(map(is_plain, kind))
        return isinstance(kind, types.Number | types.Boolean | types.NoneType)

    modules = [module for name, module in sys.modules.items() if name.startswith("knncut.")]
    return [
        kernel.__name__
        for module in modules
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher)
        and not all(is_plain(signature.return_type) for signature in kernel.nopython_signatures)
    ]
