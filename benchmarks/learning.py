"""The classifiers' accuracy, beside GraphLearning and k-NN, on the same graphs.

Run ``python -m benchmarks.learning DATA [--sections ...] [--sets ...] [--labels ...]``. DATA holds
``points/{optdigits,usps,pendigits,mnist}.npz``, each with arrays X and y. Accuracy is on the
unlabelled rows, times are wall-clock seconds with the graph given, and both are means over draws.
"""

import argparse
import multiprocessing
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_moons
from sklearn.neighbors import NearestNeighbors

import knncut
from benchmarks.data import Data
from benchmarks.label_peers import (
    KNN_GRID,
    classify_by_lu,
    graphlearning,
    knn_denoise,
    probit_by_lu,
)
from benchmarks.measure import duration, markdown, timed

Learner = Callable[[knncut.Graph, np.ndarray], np.ndarray]


@cache
def load(data: Path, name: str, graphs: Path | None) -> tuple[knncut.Graph, np.ndarray]:
    """A set's 10-NN graph and classes. "NAME-unequal" thins the classes to sizes 1 : 2 : … : 10."""
    X, truth = Data(data).points(name.removesuffix("-unequal"))
    truth = truth.astype(int)
    if name.endswith("-unequal"):
        rng, unit = np.random.default_rng(7), np.bincount(truth).min() // 10
        members = (np.flatnonzero(truth == digit) for digit in rng.permutation(10))
        kept = [rng.choice(rows, unit * size, False) for size, rows in enumerate(members, 1)]
        X, truth = X[np.concatenate(kept)], truth[np.concatenate(kept)]
    if graphs is None:
        return knncut.knn_graph(X), truth
    if not (file := graphs / f"{name}.knng").exists():
        knncut.knn_graph(X).save(file)
    return knncut.Graph.load(file), truth


def some_labels(truth: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """Labels for this many rows of each class, or for half of a smaller class."""
    rng, y = np.random.default_rng([seed, 1]), np.full(len(truth), -1)
    for name in np.unique(truth):
        rows = np.flatnonzero(truth == name)
        y[rng.choice(rows, min(per_class, len(rows) // 2), replace=False)] = name
    return y


def ours(model: Any) -> Learner:
    """One of this package's classifiers."""
    return lambda graph, y: model.fit(graph, y).transduction_


def limited(seconds: float, learner: Learner, *arguments: Any) -> tuple[Any, float]:
    """`timed` in a child process, since GraphLearning can hang on a disconnected graph."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(timed(learner, *arguments))
    )
    child.start()
    outcome = receiver.recv() if receiver.poll(seconds) else (None, seconds)
    child.kill()
    child.join()
    return outcome


def cases(options: Any, labels: list[int]) -> Iterator[tuple[str, Any, np.ndarray, list[Any]]]:
    """A title, a graph, its classes, and draws of labels."""
    for name in options.sets:
        graph, truth = load(options.data, name, options.graphs)
        seeds = range(options.first_draw, options.first_draw + options.draws)
        for per_class in options.labels or labels:
            draws = [some_labels(truth, per_class, seed) for seed in seeds]
            yield f"{name}, {per_class} a class", graph, truth, draws


def compare(options: Any, case: tuple[Any, ...], learners: dict[str, Learner]) -> None:
    """Print each learner's accuracy and time. Those that are partials are GraphLearning's."""
    import graphlearning  # noqa: F401  (so that no child pays for the import)

    title, graph, truth, draws = case
    graph.adjacency.sum()
    for name, learner in learners.items():
        if options.only and name not in options.only:
            continue
        run = partial(limited, options.limit) if isinstance(learner, partial) else timed
        scores = []
        for y in draws:
            found, seconds = run(learner, graph, y)
            if found is None:
                print(f"{title:32} {name:14} stopped after {seconds:g} s", flush=True)
                break
            scores.append((np.mean((found == truth)[y < 0]), seconds))
        else:
            accuracy, seconds = np.mean(scores, axis=0)
            print(f"{title:32} {name:14} {accuracy:.4f} {seconds:8.3f} s", flush=True)


def seeded(options: Any) -> None:
    """The seeded cut against Poisson and Laplace learning, and PoissonMBO told the proportions."""
    for case in cases(options, [1, 3, 5, 100]):
        shares = np.bincount(case[2]) / len(case[2])
        learners = {
            "seeded": ours(knncut.SeededCutClassifier()),
            "seeded-told": ours(knncut.SeededCutClassifier(proportions=shares)),
            "poisson": partial(graphlearning, "poisson"),
            "laplace": partial(graphlearning, "laplace"),
            "mbo": partial(graphlearning, "poisson_mbo", class_priors=shares),
        }
        compare(options, case, learners)


def plaplace(options: Any) -> None:
    """GraphLearning has the same problem at p = 2. Its other p are the game-theoretic equation."""
    for case in cases(options, [5]):
        learners = {
            "p=2-plain": ours(knncut.PLaplaceClassifier(center=False)),
            "laplace": partial(graphlearning, "laplace"),
            "p=2": ours(knncut.PLaplaceClassifier()),
            "p=3": ours(knncut.PLaplaceClassifier(p=3)),
            "game-p=3": partial(graphlearning, "plaplace", p=3),
        }
        compare(options, case, learners)


def shape(name: str, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points and their clean classes."""
    if name == "moons":
        return make_moons(n, noise=0.15, random_state=int(rng.integers(2**31)))
    X = rng.random((n, 2 if name == "wave" else 3))
    if name == "wave":
        return X, 1 * (X[:, 1] > 0.5 + 0.2 * np.sin(9 * X[:, 0]))
    return X, 1 * (np.linalg.norm(X - 0.5, axis=1) < 0.45)


def tv(options: Any) -> None:
    """100,000 points with a fifth of the labels flipped. k-NN's k is tuned on the clean labels."""
    for name in options.shapes:
        rows = []
        for seed in range(options.first_draw, options.first_draw + options.draws):
            rng = np.random.default_rng([seed, 2])
            (X, truth), (new, new_truth) = shape(name, 100_000, rng), shape(name, 20_000, rng)
            y = truth ^ (rng.random(len(X)) < 0.2)
            model = knncut.TVClassifier(options.tv_neighbors, weights=options.tv_weights).fit(X, y)
            index = NearestNeighbors(n_neighbors=max(KNN_GRID), n_jobs=-1).fit(X)
            row = []
            for points, clean in ((X, truth), (new, new_truth)):
                nearest = y.astype(np.int8)[index.kneighbors(points, return_distance=False)]
                errors = [np.mean((nearest[:, :k].mean(axis=1) > 0.5) != clean) for k in KNN_GRID]
                found = model.transduction_ if points is X else model.predict(points)
                row += [np.mean(found != clean), min(errors)]
            rows.append(row)
        print(
            "{:6} error: fitted rows {:.4f} (k-NN {:.4f}), new points {:.4f} (k-NN {:.4f})".format(
                name, *np.mean(rows, axis=0)
            ),
            flush=True,
        )


def bayesian(options: Any) -> None:
    """The MAP with its uncertainty, under each kind of noise."""
    for case in cases(options, [1, 5, 100]):
        learners = {
            noise: ours(knncut.BayesianGraphClassifier(noise=noise))
            for noise in ("gaussian", "probit")
        }
        compare(options, case, learners)


def suggest(options: Any) -> None:
    """Accuracy after 30 more labels, suggested in one batch or drawn at random."""
    for title, graph, truth, draws in cases(options, [1]):
        model, rows = knncut.BayesianGraphClassifier(), []
        for seed, y in enumerate(draws, options.first_draw):
            row = [np.mean((model.fit(graph, y).transduction_ == truth)[y < 0])]
            suggested = model.suggest(30)
            random = np.random.default_rng([seed, 3]).choice(np.flatnonzero(y < 0), 30, False)
            for extra in (suggested, random):
                more = y.copy()
                more[extra] = truth[extra]
                row.append(np.mean((model.fit(graph, more).transduction_ == truth)[more < 0]))
            rows.append(row)
        print(
            "{:32} before {:.4f}, suggested {:.4f}, random {:.4f}".format(
                title, *np.mean(rows, axis=0)
            ),
            flush=True,
        )


def growth(data: Data, scale: float = 1.0) -> str:
    """A table of the slower learners' times at two sizes, and their peers' at one."""

    def denoising(n_rows: int) -> tuple[Any, ...]:
        X, truth = make_blobs(n_rows, 3, centers=2, cluster_std=3, random_state=3)
        y = truth ^ (np.random.default_rng(3).random(n_rows) < 0.2)
        return knncut.TVClassifier(), partial(knn_denoise, k=None), X, y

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
    for (name, peer_name, size), prepare in jobs.items():
        model, peer, *small = prepare(n_rows := int(scale * size))
        seconds, peer_seconds = timed(model.fit, *small, repeats=3)[1], timed(peer, *small)[1]
        ratio = timed(model.fit, *prepare(10 * n_rows)[2:])[1] / seconds
        against = f"{peer_name}: {duration(peer_seconds)}"
        rows.append([name, f"{n_rows:,}", duration(seconds), against, f"{ratio:.0f}×"])
    return markdown(["In 3-D", "Rows", "Time", "Peer", "Ten times the rows"], rows)


SECTIONS = {"learners": growth}
_ACCURACIES = {section.__name__: section for section in (seeded, plaplace, tv, bayesian, suggest)}


def main() -> None:
    """Run the chosen sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sections", nargs="+", choices=_ACCURACIES, default=list(_ACCURACIES))
    parser.add_argument("--sets", nargs="+", default=["optdigits", "usps", "mnist"])
    parser.add_argument("--shapes", nargs="+", default=["wave", "ball", "moons"])
    parser.add_argument("--tv-neighbors", type=int, default=10)
    parser.add_argument("--tv-weights", default="gaussian")
    parser.add_argument("--labels", nargs="+", type=int, help="labels for each class")
    parser.add_argument("--only", nargs="+", help="the learners to run, by their printed names")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-draw", type=int, default=0)
    parser.add_argument("--limit", type=float, default=120, help="seconds for a peer's fit")
    parser.add_argument("--graphs", type=Path, help="a folder that keeps graphs between runs")
    options = parser.parse_args()

    X, y = make_moons(2000, noise=0.1, random_state=0)
    for kind in ("SeededCut", "TV", "PLaplace", "BayesianGraph"):
        getattr(knncut, f"{kind}Classifier")().fit(X, np.where(np.arange(2000) % 2, y, -1))
    for name in options.sections:
        _ACCURACIES[name](options)


if __name__ == "__main__":
    main()
