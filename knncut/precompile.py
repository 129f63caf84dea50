"""Compiles the kernels that ordinary jobs need, by running a small job of each kind.

Numba compiles a kernel for the types of its arguments, and only a real call knows those.
"""

import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import knncut
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers

# Enough rows for the code that only large inputs reach, such as the bound by electrical flows.
_ROWS = 4200
_CLASSES = np.arange(_ROWS) % 3

Job = Callable[[], Any]


def compile_all(progress: bool | None = None) -> None:
    """Compile and cache the kernels, so that no later call has to stop for it.

    Parameters
    ----------
    progress : bool or None
        Whether to show a bar; None shows it in a terminal or notebook.
    """
    with warnings.catch_warnings(action="ignore"), Workers(1, progress) as workers:
        jobs = [*_searches(), *_cuts(), *_learners()]
        workers.map(lambda job: job(), jobs, "compiling")


def _points(n_columns: int) -> Floats:
    """Three groups that touch."""
    noise = np.random.default_rng(0).normal(size=(_ROWS, n_columns))
    return noise + 5 * _CLASSES[:, None] / np.sqrt(n_columns)


def _searches() -> Iterator[Job]:
    """Each kind of search, with the prediction that queries it."""

    def fit_and_predict(X: Any, **options: Any) -> None:
        model = knncut.CutClustering(3, effort="fast", progress=False, **options).fit(X)
        model.predict_confidence(X[:100])
        pickle.loads(pickle.dumps(model)).predict(X[:1])

    narrow, wide = _points(3), _points(40)
    thin = sparse.csr_array(wide * (wide > 1))
    for dtype in (np.float64, np.float32):
        for X in (narrow, narrow.round(1), wide, thin):
            yield partial(fit_and_predict, X.astype(dtype))
        for X in (narrow, wide):
            yield partial(knncut.epsilon_graph, X.astype(dtype), 0.3, progress=False)
    for X in (wide, thin):
        yield partial(fit_and_predict, X, metric="cosine", neighbors="approximate")
    yield partial(fit_and_predict, wide, neighbors="approximate")
    yield partial(fit_and_predict, narrow, metric="manhattan")
    yield partial(knncut.knn_graph, thin, 1, neighbors="approximate", progress=False)
    distances = cdist(narrow[:300], narrow[:300])
    yield partial(fit_and_predict, distances, metric="precomputed")


def _cuts() -> Iterator[Job]:
    """Each method on a graph of points, and on a user's own graph."""

    def cut_in_every_way(make_graph: Callable[[], Any]) -> None:
        graph = make_graph()
        knncut.cluster(graph, progress=False).membership.argmax()
        knncut.cluster(graph, 3, max_size=_ROWS / 2.9, noise=graph.k is not None, progress=False)
        knncut.hierarchy(graph, progress=False)
        cut = knncut.balanced_cut(graph, method="spectral", progress=False)
        knncut.normalized_cut(graph, n_clusters=3, progress=False)
        knncut.spectral_embedding(graph, 9)
        knncut.cut_value(graph, cut.labels)
        for p in (1, 1.5):
            knncut.total_variation(graph, cut.labels, p)
        if find_spec("matplotlib"):
            knncut.plot.layout(graph)

    def of_points() -> Any:
        return knncut.knn_graph(_points(3), progress=False)

    yield partial(cut_in_every_way, of_points)
    yield partial(cut_in_every_way, lambda: knncut.Graph(of_points().adjacency > 0))
    for n_rows in (100, _ROWS):
        # Compiling counts towards the time limit, so one call may stop short of some kernels.
        line = np.arange(n_rows)[:, None]
        yield from [partial(knncut.cheeger, line, certify=True, time_limit=0.5, progress=False)] * 3
    # A hub's leaves are coarsened in a way of their own.
    hub = sparse.csr_array((np.ones(_ROWS), (_CLASSES, np.arange(_ROWS))), (_ROWS, _ROWS))
    yield lambda: knncut.cheeger(knncut.Graph(hub + hub.T), n_clusters=5, progress=False)


def _learners() -> Iterator[Job]:
    """Two classes need one function on the graph, and more need a block of them."""

    def learn(model: Any, y: Any) -> None:
        X = _points(3)
        model.set_params(progress=False).fit(X, y).predict(X[:100])
        if hasattr(model, "predict_proba"):
            model.predict_proba(X[:100])

    for classes in (_CLASSES, _CLASSES // 2):
        few = np.where(np.arange(_ROWS) < 12, classes, -1)
        yield partial(learn, knncut.TVClassifier(), classes)
        for model in (
            knncut.SeededCutClassifier(),
            knncut.PLaplaceClassifier(),
            knncut.PLaplaceClassifier(p=3),
            knncut.PLaplaceClassifier(p=1.5),
            knncut.BayesianGraphClassifier(),
            knncut.BayesianGraphClassifier(noise="probit"),
        ):
            yield partial(learn, model, few)
