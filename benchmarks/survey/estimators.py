"""The estimators, beside scikit-learn's and a direct solve in SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.neighbors import KNeighborsClassifier

import knncut
from benchmarks import label_peers
from benchmarks.learning import some_labels, wrong_labels
from benchmarks.survey.clustering import INPUTS, LARGE, PEERS, SMALL
from benchmarks.survey.race import Calls, Race
from regression import FourierClassifier

TWO, TEN, MANY = "2 clusters in 3-D", "10 clusters in 8-D", "200 clusters in 3-D"
_LABELS_PER_CLASS = 3
_FITTED_ROWS = 20_000
_TEST_ROWS = 5_000


def _accuracy(truth: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda found: np.mean(found == truth)


def _fit_predict(name: str, peer: str, sizes: tuple[int, int], **options: Any) -> Race:
    model = knncut.CutClustering("auto", **options)

    def prepare(n_rows: int) -> Calls:
        case = INPUTS[name](n_rows)
        score = partial(adjusted_rand_score, case.truth)
        return Calls(partial(model.fit_predict, case.X), PEERS[peer](case), score)

    return Race(f"`{model!r}`: {name}", peer, sizes, prepare, "ARI")


def _predict(n_rows: int) -> Calls:
    """The peer is fitted on the labels that the estimator found."""
    X, truth, _ = INPUTS[TEN](_FITTED_ROWS + n_rows)
    old, new = X[:_FITTED_ROWS], X[_FITTED_ROWS:]
    model = knncut.CutClustering(10).fit(old)
    peer = KNeighborsClassifier(10, n_jobs=-1).fit(old, model.labels_)
    score = partial(adjusted_rand_score, truth[_FITTED_ROWS:])
    return Calls(partial(model.predict, new), partial(peer.predict, new), score)


def _few_labels(model: Any, name: str, sizes: tuple[int, int]) -> Race:
    def prepare(n_rows: int) -> Calls:
        X, truth, _ = INPUTS[name](n_rows)
        y = some_labels(truth, _LABELS_PER_CLASS, 0)
        peer = partial(label_peers.label_spreading, X, y)
        return Calls(lambda: model.fit(X, y).transduction_, peer, _accuracy(truth))

    return Race(f"`{model!r}`: {name}", "LabelSpreading", sizes, prepare, "accuracy")


def _posterior(n_rows: int) -> Calls:
    X, truth, _ = INPUTS[TWO](n_rows)
    graph, y = knncut.knn_graph(X), some_labels(truth, _LABELS_PER_CLASS, 0)
    return Calls(
        lambda: knncut.BayesianGraphClassifier().fit(graph, y).transduction_,
        partial(label_peers.classify_by_lu, graph, y),
        _accuracy(truth),
    )


def _denoise(n_rows: int) -> Calls:
    X, truth, _ = INPUTS[TEN](n_rows)
    y = wrong_labels(truth, 3)
    return Calls(
        lambda: knncut.TVClassifier().fit(X, y).transduction_,
        partial(label_peers.knn_denoise, X, y),
        _accuracy(truth),
    )


def _noisy_table(n_features: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal features, and two classes whose logits are a random network of them."""
    rng = np.random.default_rng(5)
    inner, outer = rng.normal(size=(n_features, 12)) * 2 / n_features**0.5, rng.normal(size=(12, 2))
    X = rng.normal(size=(n_rows, n_features))
    chance = softmax(np.tanh(X @ inner + np.linspace(-2, 2, 12)) @ outer / 2, axis=1)[:, 1]
    return X, rng.random(n_rows) < chance


def _fourier(name: str, make: Callable[[int], Any], sizes: tuple[int, int]) -> Race:
    def prepare(n_rows: int) -> Calls:
        X, y = make(n_rows + _TEST_ROWS)

        def probabilities(model: Any) -> np.ndarray:
            return model.fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])

        return Calls(
            partial(probabilities, FourierClassifier()),
            partial(probabilities, HistGradientBoostingClassifier(random_state=0)),
            partial(log_loss, y[n_rows:]),
        )

    return Race(
        f"`FourierClassifier()`: {name}", "HistGradientBoosting", sizes, prepare, "log-loss"
    )


_separable = partial(make_blobs, n_features=10, centers=5, cluster_std=2.5, random_state=5)

RACES = [
    _fit_predict("Embeddings in 384-D", "EVoC", SMALL),
    _fit_predict("10% noise", "fast_hdbscan", SMALL, noise=True),
    Race("`CutClustering.predict`", "KNeighborsClassifier", (1, 100_000), _predict, "ARI"),
    _few_labels(knncut.SeededCutClassifier(), TWO, LARGE),
    _few_labels(knncut.PLaplaceClassifier(), TWO, LARGE),
    _few_labels(knncut.BayesianGraphClassifier(noise="probit"), MANY, (2_000, 10_000)),
    Race(
        f"`BayesianGraphClassifier()`: {TWO}", "sparse LU", (1_000, 10_000), _posterior, "accuracy"
    ),
    Race("`TVClassifier()`: 20% wrong labels", "tuned k-NN", SMALL, _denoise, "accuracy"),
    _fourier("2 features", partial(_noisy_table, 2), LARGE),
    _fourier("6 features", partial(_noisy_table, 6), LARGE),
    _fourier("5 separable classes, 10 features", _separable, (10_000, 100_000)),
]
