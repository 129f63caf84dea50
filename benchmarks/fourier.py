"""The accuracy of `FourierClassifier` beside scikit-learn. The survey has its speed."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from benchmarks.data import Data
from benchmarks.measure import markdown
from regression import FourierClassifier

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # X, queries, y, truth
Probability = Callable[[np.ndarray], np.ndarray]

_SEEDS = range(3)
_N_QUERIES = 20_000
_boosting = partial(HistGradientBoostingClassifier, random_state=0)


def smooth(points: np.ndarray) -> np.ndarray:
    """An oblique wave on a bowl, neither periodic nor flat at the faces."""
    direction = np.linspace(1, 0.5, points.shape[1]) / np.sqrt(points.shape[1])
    wave = np.sin(2 * np.pi * points @ direction + 0.5)
    return expit(2 * wave + 2 * (points**2).mean(axis=1) - 0.7)


def ripple(points: np.ndarray) -> np.ndarray:
    """Rings about an off-centre point."""
    return 0.5 + 0.35 * np.cos(8 * ((points - 0.3) ** 2).sum(axis=1))


def ball(points: np.ndarray) -> np.ndarray:
    """A jump across a sphere."""
    return np.where(np.linalg.norm(points - 0.5, axis=1) < 0.35, 0.8, 0.2)


def box(points: np.ndarray) -> np.ndarray:
    """Jumps along the axes on a slope: what trees are built for."""
    return 0.1 + 0.5 * (np.abs(points - 0.5) < 0.3).all(axis=1) + 0.3 * points[:, 0]


def _synthetic(truth: Probability, n_rows: int, n_features: int) -> Iterator[Split]:
    for seed in _SEEDS:
        rng = np.random.default_rng(seed)
        X, queries = rng.random((n_rows, n_features)), rng.random((_N_QUERIES, n_features))
        yield X, queries, 1 * (rng.random(n_rows) < truth(X)), truth(queries)


def _held_out(X: np.ndarray, y: np.ndarray) -> Iterator[Split]:
    for seed in _SEEDS:
        yield train_test_split(X.astype(float), y, test_size=0.3, stratify=y, random_state=seed)


def _brier(model: Any, queries: np.ndarray, truth: np.ndarray) -> float:
    return np.mean((model.predict_proba(queries)[:, 1] - truth) ** 2)


def _error(model: Any, queries: np.ndarray, truth: np.ndarray) -> float:
    return 1 - model.score(queries, truth)


def _losses(splits: Iterable[Split], loss: Callable[..., float], peer: Any) -> np.ndarray:
    """Our mean loss, and the peer's."""
    losses = [
        [loss(model.fit(X, y), queries, truth) for model in (FourierClassifier(), peer)]
        for X, queries, y, truth in splits
    ]
    return np.mean(losses, axis=0)


def known_probabilities(data: Data) -> str:
    """The RMSE to the true probability, as a multiple of boosting's, in 1, 2 and 3 features."""

    def ratio(truth: Probability, n_rows: int, n_features: int) -> str:
        ours, peer = _losses(_synthetic(truth, n_rows, n_features), _brier, _boosting())
        return f"{(ours / peer) ** 0.5:.2f}"

    shapes = {
        "Smooth wave": smooth,
        "Smooth rings": ripple,
        "Ball, two levels": ball,
        "Box on a slope": box,
    }
    sizes = (10_000, 100_000)
    rows = [
        [name, *(", ".join(ratio(truth, size, m) for m in (1, 2, 3)) for size in sizes)]
        for name, truth in shapes.items()
    ]
    return markdown(["Probability", *(f"{size:,} rows" for size in sizes)], rows)


def held_out(data: Data) -> str:
    """Losses on 30% of the rows. Sets of two classes are read from binary/*.npz."""
    rows = []

    def add(name: str, X: np.ndarray, y: np.ndarray, peer_name: str, peer: Any) -> None:
        measure, loss = ("Brier", _brier) if y.max() == 1 else ("error", _error)
        losses = _losses(_held_out(X, y), loss, peer)
        rows.append([name, measure, f"{losses[0]:#.3g}", f"{peer_name}: {losses[1]:#.3g}"])

    for path in sorted(data.folder.glob("binary/*.npz")) if data.folder else ():
        with np.load(path) as arrays:
            add(path.stem, arrays["X"], arrays["y"], "boosting", _boosting())
    for name in ("optdigits", "usps"):
        add(name, *data.points(name), "SVC", SVC(C=10))
    separable = make_classification(
        14_286,
        10,
        n_informative=8,
        n_classes=5,
        n_clusters_per_class=1,
        class_sep=2,
        flip_y=0,
        random_state=0,
    )
    add("5 separable classes, 10 features", *separable, "boosting", _boosting())
    return markdown(["Data", "Measure", "Ours", "Peer"], rows)
