"""Agreement with known classes. A lower cut is not always a better clustering."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_blobs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks import peers
from benchmarks.data import Data
from benchmarks.measure import markdown, matched_accuracy

SETS = ["usps", "optdigits", "pendigits", "coil20", "isolet1", "letter", "shuttle"]
SEEDS = range(5)
_TOOLS = ["knncut", "With `min_size=1`", "scikit-learn", "Leiden", "Genie"]
_BLOBS = {
    "Groups of 1,000 and 20, far apart": ([1000, 20], [[0, 0], [20, 0]]),
    "2,700, 240 and 60, 6σ apart": ([2700, 240, 60], [[0, 0], [6, 0], [0, 6]]),
    "3,000 and 60, 4σ apart": ([3000, 60], [[0, 0], [4, 0]]),
    "Three groups on a line, 6σ apart": ([1000] * 3, [[0], [6], [12]]),
}
Sample = tuple[Any, np.ndarray]


def _best_leiden(graph: knncut.Graph, y: np.ndarray, seed: int) -> np.ndarray:
    """The better of two ways to count its clusters, judged by the classes, which favours it."""
    runs = [
        peers.leiden_for(graph.adjacency, y.max() + 1, seed, speck)[0][graph.vertex_of_row]
        for speck in (0.02, 0.2)
    ]
    return max(runs, key=lambda labels: adjusted_rand_score(y[y >= 0], labels[y >= 0]))


def _scores(X: Any, y: np.ndarray, seeds: range) -> np.ndarray:
    """Each tool's median accuracy and ARI, over the rows that have a class."""
    is_graph, count = isinstance(X, knncut.Graph), y.max() + 1
    graph = X if is_graph else knncut.knn_graph(X)
    runs = [
        *(
            [
                knncut.balanced_cut(
                    graph, n_clusters=count, min_size=floor, random_state=seed
                ).labels
                for seed in seeds
            ]
            for floor in (None, 1)
        ),
        [peers.spectral(X if is_graph else X.astype(float), count, "arpack")],
        [_best_leiden(graph, y, seed) for seed in seeds[:3]],
        [] if is_graph else [peers.genie(X, count)],
    ]
    return np.array(
        [
            [
                np.median([score(y[y >= 0], labels[y >= 0]) for labels in tool] or [np.nan])
                for score in (matched_accuracy, adjusted_rand_score)
            ]
            for tool in runs
        ]
    )


def _groups(data: Data) -> Iterator[tuple[str, list[Sample]]]:
    yield "digits", [load_digits(return_X_y=True)]
    for name in SETS:
        if sample := data.points(name):
            yield name, [sample]
    for name in ("basehock", "cora"):
        if sample := data.points(f"text_{name}"):
            yield (
                f"Text: {name}, tf-idf",
                [(TfidfTransformer().fit_transform(sample[0]), sample[1])],
            )
    for name, sample in data.networks().items():
        yield f"Graph: {name}", [sample]
    if shapes := data.shapes():
        yield f"{len(shapes)} shape sets", [(X, y - 1) for X, y in shapes.values()]
    for name, (sizes, centers) in _BLOBS.items():
        yield name, [make_blobs(sizes, centers=centers, random_state=seed) for seed in range(10)]


def labelled_sets(data: Data) -> str:
    rows = []
    for name, samples in _groups(data):
        seeds = SEEDS if len(samples) == 1 else SEEDS[:1]
        scores = np.mean([_scores(X, y, seeds) for X, y in samples], axis=0)
        cells = ["" if np.isnan(ari) else f"{accuracy:.3f} / {ari:.2f}" for accuracy, ari in scores]
        rows.append([name, *cells])
    return markdown(["Data", *_TOOLS], rows)
