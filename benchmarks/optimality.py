"""How often the default solver does at least as well as a known partition."""

from collections.abc import Iterator

import numpy as np

import knncut
from benchmarks.data import Data
from benchmarks.measure import markdown
from tests.oracles import OBJECTIVES, blobs, brute_force, random_weights


def _unequal_blobs() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for seed in range(100):
        rng = np.random.default_rng(seed)
        sizes = [
            5000,
            *np.exp(rng.uniform(np.log(15), np.log(1500), rng.integers(1, 7))).astype(int),
        ]
        directions = rng.normal(size=(len(sizes), rng.choice([2, 3, 10])))
        centers = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        yield blobs(sizes, centers * rng.uniform(5, 12, (len(sizes), 1)), seed=seed)


def _matches_labels(X: np.ndarray, y: np.ndarray) -> bool:
    cut = knncut.cheeger(X, n_clusters=len(set(y)), min_size=1)
    return cut.value <= knncut.cut_value(cut.graph, y) * (1 + 1e-9)


def _matches_brute_force(seed: int, objective: str, n_clusters: int) -> bool:
    weights = random_weights(seed, 4 + seed % (13 if n_clusters == 2 else 7))
    options = {"objective": objective, "n_clusters": n_clusters, "min_size": 1}
    value = knncut.balanced_cut(knncut.Graph(weights), **options).value
    return value <= brute_force(weights, objective, n_clusters) * (1 + 1e-9)


def against_references(data: Data) -> str:
    clean_shapes = [(X, y) for X, y in data.shapes().values() if y.all()]
    results = {
        "Shape sets without noise, against their labels": [
            _matches_labels(*s) for s in clean_shapes
        ],
        "Blobs of 15 to 5,000 points, against their labels": [
            _matches_labels(*sample) for sample in _unequal_blobs()
        ],
    }
    for n_clusters, size in [(2, 16), (3, 10)]:
        for objective in OBJECTIVES:
            name = f"Up to {size} vertices, {n_clusters} clusters, {objective}, against brute force"
            seeds = range(1000, 2000)
            results[name] = [_matches_brute_force(seed, objective, n_clusters) for seed in seeds]
    rows = [[name, f"{sum(hits):,} of {len(hits):,}"] for name, hits in results.items() if hits]
    return markdown(["Inputs", "Value at or below the reference"], rows)
