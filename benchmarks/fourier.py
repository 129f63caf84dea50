"""The accuracy of `FourierClassifier` beside scikit-learn's estimators. The survey has its speed.

Run ``python -m benchmarks.fourier DATA [--sections ...]``. DATA holds ``binary/*.npz`` and
``points/{optdigits,usps}.npz``, each with arrays X and y. Times are wall-clock seconds to
tune, fit and predict, and every figure is a mean over the seeds.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from regression import FourierClassifier, TorusRegressor, mesh_norm, mesh_norm_schedule

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # X, queries, y, truth
Probability = Callable[[np.ndarray], np.ndarray]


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


def synthetic(
    truth: Probability, n: int, m: int, seeds: list[int], n_queries: int
) -> Iterator[Split]:
    """Draw uniform features and their labels."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        points = rng.random((n + n_queries, m))
        eta = truth(points)
        yield points[:n], points[n:], (rng.random(n) < eta[:n]).astype(int), eta[n:]


def stored(path: Path, seeds: list[int]) -> Iterator[Split]:
    """Hold out 30% of each class of a stored data set."""
    with np.load(path) as arrays:
        X, y = arrays["X"].astype(np.float64), arrays["y"]
    for seed in seeds:
        yield tuple(train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed))


def brier(model: Any, queries: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((model.predict_proba(queries)[:, 1] - truth) ** 2))


def rmse(model: Any, queries: np.ndarray, truth: np.ndarray) -> float:
    return brier(model, queries, truth) ** 0.5


def accuracy(model: Any, queries: np.ndarray, truth: np.ndarray) -> float:
    return float(model.score(queries, truth))


def compare(
    title: str, splits: Iterator[Split], score: Callable[..., float], peer: Any = None
) -> None:
    """Print the score and time of the classifier, and of `peer` (by default, boosting)."""
    peer = HistGradientBoostingClassifier(random_state=0) if peer is None else peer
    results = []
    for X, queries, y, truth in splits:
        row = []
        for model in (FourierClassifier(), clone(peer)):
            start = time.perf_counter()
            row += [score(model.fit(X, y), queries, truth), time.perf_counter() - start]
        results.append(row)
    ours, our_time, theirs, their_time = np.mean(results, axis=0)
    print(
        f"{title:34} {score.__name__} {ours:.5f} against {theirs:.5f} ({ours / theirs:.2f}x)  "
        f"{our_time:.3f} s against {their_time:.3f} s (speed-up {their_time / our_time:.2f})",
        flush=True,
    )


def errors(options: argparse.Namespace) -> None:
    """Measure the distance to known probabilities."""
    for truth in (smooth, ripple, ball, box):
        for n in options.sizes if truth.__name__ in options.shapes else ():
            for m in (1, 2, 3):
                splits = synthetic(truth, n, m, options.seeds, 100_000)
                compare(f"{truth.__name__} n={n} m={m}", splits, rmse)


def binary(options: argparse.Namespace) -> None:
    for path in sorted((options.data / "binary").glob("*.npz")):
        compare(path.stem, stored(path, options.seeds), brier)


def digits(name: str, options: argparse.Namespace) -> None:
    """Compare with an SVC tuned over a 3 x 3 grid by three-fold cross-validation on all cores."""
    splits = list(stored(options.data / "points" / f"{name}.npz", options.seeds))
    X = splits[0][0]
    grid = {"C": [1, 10, 100], "gamma": np.array([0.5, 1, 2]) / (X.shape[1] * X.var())}
    compare(name, iter(splits), accuracy, GridSearchCV(SVC(), grid, cv=3, n_jobs=-1))


def nystroem(options: argparse.Namespace) -> None:
    """Try the case that favours a Gaussian kernel."""
    pipeline = make_pipeline(Nystroem(random_state=0), LogisticRegression(max_iter=1000))
    grid = {"nystroem__gamma": [1, 3, 10], "logisticregression__C": [1, 100]}
    tuned = GridSearchCV(pipeline, grid, scoring="neg_brier_score", cv=3, n_jobs=-1)
    splits = synthetic(smooth, 10_000, 2, options.seeds, 100_000)
    compare("smooth n=10000 m=2, Nystroem", splits, rmse, tuned)


def schedules(options: argparse.Namespace) -> None:
    """Follow the error of the paper's estimator on a jump in one dimension."""
    for n in (100, 1000, 10_000):
        results = []
        for X, queries, y, truth in synthetic(ball, n, 1, options.seeds, 20_000):
            by_mesh_norm = mesh_norm_schedule(mesh_norm(X).upper, 1, alpha=1.5, beta=3)
            models = TorusRegressor(), TorusRegressor(**by_mesh_norm._asdict())
            results.append([np.mean((m.fit(X, y).predict(queries) - truth) ** 2) for m in models])
        convergent, paper = np.sqrt(results).mean(axis=0)
        print(f"n={n}: rmse {convergent:.3f} by default, {paper:.3f} by the mesh norm")


SECTIONS: dict[str, Callable[[argparse.Namespace], None]] = {
    "errors": errors,
    "binary": binary,
    "optdigits": lambda options: digits("optdigits", options),
    "usps": lambda options: digits("usps", options),
    "nystroem": nystroem,
    "schedules": schedules,
}


def main() -> None:
    shapes = ["smooth", "ripple", "ball", "box"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3, 4])
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes, help="for errors")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**5])
    options = parser.parse_args()
    for section in options.sections:
        SECTIONS[section](options)


if __name__ == "__main__":
    main()
