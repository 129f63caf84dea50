"""The classifiers beside GraphLearning, a tuned k-NN classifier and direct solves."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_moons

import knncut
from benchmarks.data import Data, Labelled
from benchmarks.label_peers import (
    classify_by_lu,
    graphlearning,
    knn_denoise,
    knn_errors,
    probit_by_lu,
)
from benchmarks.measure import duration, markdown, timed

_SEEDS = range(100, 105)
_FLIPPED = 0.2


def some_labels(truth: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """Labels for this many rows of each class, or for half of a smaller class."""
    rng, y = np.random.default_rng([seed, 1]), np.full(len(truth), -1)
    for name in np.unique(truth):
        rows = np.flatnonzero(truth == name)
        y[rng.choice(rows, min(per_class, len(rows) // 2), replace=False)] = name
    return y


def wrong_labels(truth: np.ndarray, seed: int) -> np.ndarray:
    """The classes, with a fifth of the rows given one of the others."""
    rng, n_classes = np.random.default_rng([seed, 2]), truth.max() + 1
    shifts = (rng.random(len(truth)) < _FLIPPED) * rng.integers(1, n_classes, len(truth))
    return (truth + shifts) % n_classes


@cache
def _digits(data: Data, name: str, unequal: bool = False) -> tuple[knncut.Graph, np.ndarray]:
    """A set's graph and classes. If `unequal`, the classes are thinned to sizes 1 : 2 : … : 10."""
    X, truth = data.points(name)
    if unequal:
        rng, unit = np.random.default_rng(7), np.bincount(truth).min() // 10
        members = (np.flatnonzero(truth == digit) for digit in rng.permutation(10))
        kept = [rng.choice(rows, unit * size, False) for size, rows in enumerate(members, 1)]
        X, truth = X[np.concatenate(kept)], truth[np.concatenate(kept)]
    return knncut.knn_graph(X), truth


def _fitted(model: Any) -> Callable[[knncut.Graph, np.ndarray], np.ndarray]:
    return lambda graph, y: model.fit(graph, y).transduction_


def _accuracy(found: np.ndarray, truth: np.ndarray, y: np.ndarray) -> float:
    return np.mean((found == truth)[y < 0])


def _means(draws: list[Any], digits: int = 3) -> list[str]:
    return [f"{mean:.{digits}f}".removeprefix("0") for mean in np.mean(draws, axis=0)]


def few_labels(data: Data) -> str:
    """Accuracy on the unlabelled rows of the digit sets."""
    learners = {
        "Seeded cut": _fitted(knncut.SeededCutClassifier()),
        "p-Laplacian": _fitted(knncut.PLaplaceClassifier()),
        "Bayesian": _fitted(knncut.BayesianGraphClassifier()),
        "Poisson learning": partial(graphlearning, "poisson"),
        "Laplace learning": partial(graphlearning, "laplace"),
    }
    rows = []
    for name, unequal in [
        ("optdigits", False),
        ("optdigits", True),
        ("usps", False),
        ("usps", True),
        ("mnist", False),
    ]:
        graph, truth = _digits(data, name, unequal)
        for per_class in (1,) if name == "mnist" else (1, 5, 100):
            draws = [
                [_accuracy(learn(graph, y), truth, y) for learn in learners.values()]
                for y in (some_labels(truth, per_class, seed) for seed in _SEEDS)
            ]
            rows.append([name + ", unequal" * unequal, per_class, *_means(draws)])
    return markdown(["Data", "Labels a class", *learners], rows)


def _wave(n_rows: int, seed: int) -> Labelled:
    X = np.random.default_rng(seed).random((n_rows, 2))
    return X, 1 * (X[:, 1] > 0.5 + 0.2 * np.sin(9 * X[:, 0]))


def _ball(n_rows: int, seed: int) -> Labelled:
    X = np.random.default_rng(seed).random((n_rows, 3))
    return X, 1 * (np.linalg.norm(X - 0.5, axis=1) < 0.45)


def _moons(noise: float, n_rows: int, seed: int) -> Labelled:
    return make_moons(n_rows, noise=noise, random_state=seed)


def _gaussians(
    n_classes: int, n_columns: int, n_rows: int, seed: int, shares: Any = None
) -> Labelled:
    """Unit Gaussians whose centres are all 2.5 apart."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(n_classes, n_rows, p=shares)
    return np.eye(n_columns)[truth] * 2.5 / 2**0.5 + rng.normal(size=(n_rows, n_columns)), truth


def overlapping(data: Data) -> str:
    """The seeded cut's error on the unlabelled rows, as the labels grow in number."""
    shapes = {
        "Moons, noise 0.3": partial(_moons, 0.3),
        "2 Gaussians in 2-D": partial(_gaussians, 2, 2),
        "4 Gaussians in 8-D": partial(_gaussians, 4, 8),
        "3 Gaussians in 5-D, sizes 7 : 2 : 1": partial(_gaussians, 3, 5, shares=(0.7, 0.2, 0.1)),
    }
    budgets, rows = (100, 500, 2500), []
    for name, shape in shapes.items():
        errors = {budget: [] for budget in budgets}
        for seed in _SEEDS:
            X, truth = shape(10_000, seed)
            graph = knncut.knn_graph(X)
            for budget in budgets:
                y = np.where(np.arange(len(X)) < budget, truth, -1)
                found = knncut.SeededCutClassifier().fit(graph, y).transduction_
                peer = knn_errors(X[y >= 0], y[y >= 0], X[y < 0], truth[y < 0])
                errors[budget].append([1 - _accuracy(found, truth, y), *peer])
        rows.append([name, *map(_against_best, errors.values())])
    return markdown(["Data", *(f"{budget:,} labels" for budget in budgets)], rows)


def noisy_labels(data: Data) -> str:
    """`TVClassifier`'s errors against the clean classes. The last fifth of the rows are new."""

    def shuffled(name: str, seed: int) -> Labelled:
        X, truth = data.points(name)
        order = np.random.default_rng(seed).permutation(len(X))
        return X[order], truth[order]

    sets = {
        "Wave in 2-D": partial(_wave, 25_000),
        "Ball in 3-D": partial(_ball, 25_000),
        "Moons, noise 0.15": partial(_moons, 0.15, 25_000),
        "4 Gaussians in 8-D": partial(_gaussians, 4, 8, 10_000),
        **{name: partial(shuffled, name) for name in ("optdigits", "pendigits", "usps")},
    }
    rows = []
    for name, draw in sets.items():
        on_new, on_fitted = [], []
        for seed in _SEEDS[:3]:
            points, classes = draw(seed)
            (X, new), (truth, new_truth) = (
                np.split(a, [len(a) * 4 // 5]) for a in (points, classes)
            )
            model = knncut.TVClassifier().fit(X, y := wrong_labels(truth, seed))
            on_new.append([1 - model.score(new, new_truth), *knn_errors(X, y, new, new_truth)])
            on_fitted.append([np.mean(model.transduction_ != truth), *knn_errors(X, y, X, truth)])
        rows.append([name, f"{len(X):,}", _against_best(on_new), _against_best(on_fitted)])
    return markdown(["Data", "Fitted rows", "Error on new points", "On the fitted rows"], rows)


def _against_best(errors: list[list[float]]) -> str:
    """Our mean error, which is the first column, and the lowest mean of the others."""
    ours, *peers = _means(errors, 4)
    return f"{ours}; {min(peers, key=float)}"


def suggestions(data: Data) -> str:
    """Accuracy from one label a class, and after 30 more that are suggested or drawn at random."""
    model, rows = knncut.BayesianGraphClassifier(), []
    for name in ("optdigits", "usps"):
        (graph, truth), draws = _digits(data, name), []
        for seed in _SEEDS:
            y = some_labels(truth, 1, seed)
            draws.append([_accuracy(model.fit(graph, y).transduction_, truth, y)])
            random = np.random.default_rng([seed, 3]).choice(np.flatnonzero(y < 0), 30, False)
            for extra in (model.suggest(30), random):
                more = y.copy()
                more[extra] = truth[extra]
                draws[-1].append(_accuracy(model.fit(graph, more).transduction_, truth, more))
        rows.append([name, *_means(draws)])
    return markdown(["Data", "Before", "Suggested", "Random"], rows)


def growth(data: Data) -> str:
    """The slower learners' times at two sizes, and their peers' at the smaller."""

    def denoising(n_rows: int) -> tuple[Any, ...]:
        X, truth = make_blobs(n_rows, 3, centers=2, cluster_std=3, random_state=3)
        return knncut.TVClassifier(), knn_denoise, X, wrong_labels(truth, 3)

    def posterior(noise: str, n_classes: int, spread: float, n_rows: int) -> tuple[Any, ...]:
        X, truth = make_blobs(n_rows, 3, centers=n_classes, cluster_std=spread, random_state=3)
        y = some_labels(truth, 3 if n_classes == 2 else 1, seed=0)
        peer = classify_by_lu if noise == "gaussian" else probit_by_lu
        return knncut.BayesianGraphClassifier(noise=noise), peer, knncut.knn_graph(X), y

    jobs = {
        ("`TVClassifier`, 2 classes", "k-NN, k tuned", 50_000): denoising,
        ("Bayesian, 2 classes", "sparse LU", 20_000): partial(posterior, "gaussian", 2, 3.0),
        ("Probit, 200 classes", "sparse LU, MAP alone", 10_000): partial(
            posterior, "probit", 200, 0.6
        ),
    }
    rows = []
    for (name, peer_name, n_rows), prepare in jobs.items():
        model, peer, *small = prepare(n_rows)
        seconds, peer_seconds = timed(model.fit, *small, repeats=3)[1], timed(peer, *small)[1]
        ratio = timed(model.fit, *prepare(10 * n_rows)[2:])[1] / seconds
        against = f"{peer_name}: {duration(peer_seconds)}"
        rows.append([name, f"{n_rows:,}", duration(seconds), against, f"{ratio:.0f}×"])
    return markdown(["In 3-D", "Rows", "Time", "Peer", "Ten times the rows"], rows)
