"""`knncut.cluster` from points to labels, beside EVoC, fast_hdbscan and pynndescent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import knncut
from benchmarks.data import Data, box
from benchmarks.measure import duration, markdown, timed
from benchmarks.scale import embeddings
from knncut.neighbors.index import Index
from knncut.runtime.workers import Workers

K = 10
_WARM_UP_ROWS = 3000
_RECALL_ROWS = 1000


def documents(n_rows: int, seed: int = 0) -> sparse.csr_array:
    """tf-idf rows of about 95 words, from 50 topics of 20 subtopics each.

    Of a document's words, 55% follow one Zipf law that all share, and the rest those of its topic,
    its subtopic and a second topic. Some are repeats of its other words, as in real text.
    """
    rng, n_words, n_topics, n_subtopics, topic_words = (
        np.random.default_rng(seed),
        50_000,
        50,
        20,
        2000,
    )
    lengths = rng.lognormal(np.log(80), 0.6, n_rows).clip(5, 2000).astype(int)
    row = np.repeat(np.arange(n_rows), lengths)
    topic, second = rng.integers(n_topics, size=(2, n_rows))
    subtopic = n_topics + topic * n_subtopics + rng.integers(n_subtopics, size=n_rows)
    vocabularies = 100 * (n_words / 100) ** rng.random((n_topics * (1 + n_subtopics), topic_words))
    kind, draw = rng.random((2, len(row)))
    source = np.select([kind < 0.25, kind < 0.3], [topic[row], second[row]], subtopic[row])
    own = vocabularies[source, (topic_words**draw).astype(int) - 1]
    words = np.where(kind < 0.45, own, n_words**draw - 1).astype(np.int32)
    repeats = np.flatnonzero(rng.random(len(row)) < 0.15)
    starts = (lengths.cumsum() - lengths)[row[repeats]]
    words[repeats] = words[starts + rng.integers(lengths[row[repeats]])]
    counts = sparse.csr_array((np.ones(len(row)), (row.astype(np.int32), words)), (n_rows, n_words))
    return TfidfTransformer().fit_transform(counts)


def _clumps(n_rows: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(0, 10, (3, 32))[rng.integers(3, size=n_rows)] + rng.normal(
        0, 0.01, (n_rows, 32)
    )


def _evoc(X: np.ndarray) -> np.ndarray:
    from evoc import EVoC

    return EVoC(random_state=None).fit_predict(X)


def _hdbscan(X: np.ndarray) -> np.ndarray:
    from fast_hdbscan import HDBSCAN

    return HDBSCAN(min_cluster_size=100, min_samples=K).fit_predict(X)


def _search(X: Any) -> tuple[Index, np.ndarray]:
    with Workers(-1) as workers:
        index = Index(X, workers=workers)
        return index, index.nearest(K, workers)[1]


def _recall(index: Index, distances_of_rows: np.ndarray) -> float:
    """The share of the neighbours found that are no farther than the true k-th, on a sample."""
    rows = np.random.default_rng(1).integers(len(distances_of_rows), size=_RECALL_ROWS)
    with Workers(-1) as workers:
        farthest = index.query_own(rows, K + 1, workers)[1][:, -1:]
    return np.mean(distances_of_rows[rows] <= farthest * (1 + 1e-5))


def _race(
    name: str, X: np.ndarray, n_clusters: int, peer: Callable[..., Any], repeats: int
) -> list[str]:
    peer(X[:_WARM_UP_ROWS])
    knncut.cluster(X[:_WARM_UP_ROWS], neighbors="approximate")
    theirs = timed(peer, X, repeats=repeats)[1]
    given, chosen = (timed(knncut.cluster, X, n, repeats=repeats)[1] for n in (n_clusters, "auto"))
    (index, distances), searching = timed(_search, X, repeats=repeats)
    return [
        name,
        f"{duration(theirs)} ({'EVoC' if peer is _evoc else 'fast_hdbscan'})",
        *(f"{duration(seconds)} ({theirs / seconds:.1f}×)" for seconds in (chosen, given)),
        duration(searching),
        f"{_recall(index, distances[index.point_of_row]):.3f}",
    ]


_HEADER = ["Data", "Peer", "Count unknown", "Count given", "Of which search", "Recall"]


def real_embeddings(data: Data) -> str:
    rows = []
    for path in sorted(data.folder.glob("embeddings/*.npz")) if data.folder else []:
        with np.load(path) as arrays:
            X, n_classes = arrays["X"].astype(np.float32), len(set(arrays["y"].tolist()) - {-1})
        name = f"{path.stem.removeprefix('text_')}, {len(X):,} × {X.shape[1]}"
        rows.append(_race(name, X, n_classes, _evoc, 3))
    pixels = data.points("mnist")[0].astype(np.float32)
    return markdown(_HEADER, [*rows, _race("MNIST, 70,000 × 784", pixels, 10, _evoc, 1)])


def large(data: Data, shrink: int = 1) -> str:
    wide, narrow = embeddings(300_000 // shrink, 384)[0], box(10**6 // shrink, 3)
    rows = [
        _race(f"{len(wide):,} × 384, 100 clusters", wide, 100, _evoc, 1),
        _race(f"{len(narrow):,} in a 3-D box", narrow, 2, _hdbscan, 1),
    ]
    return markdown(_HEADER, rows)


def growth(data: Data, shrink: int = 1) -> str:
    rows = []
    for name, make, n_rows, n_clusters in [
        ("Sparse text", documents, 20_000 // shrink, 50),
        ("Three tight clumps in 32 columns", _clumps, 20_000 // shrink, 3),
    ]:
        few, many = make(n_rows), make(10 * n_rows)
        knncut.cluster(few, n_clusters)
        first = timed(knncut.cluster, few, n_clusters, repeats=3)[1]
        cut, second = timed(knncut.cluster, many, n_clusters)
        rows.append(
            [name, duration(first), duration(second), f"{second / first:.0f}×", cut.graph.neighbors]
        )
    counts = (f"{n // shrink:,} rows" for n in (20_000, 200_000))
    return markdown(["Data", *counts, "Growth", "Neighbours of the larger"], rows)


def text_search(data: Data, n_rows: int = 50_000) -> str:
    """On 200,000 documents pynndescent takes some minutes."""
    from pynndescent import NNDescent

    def descend(rows: sparse.csr_array, width: int) -> np.ndarray:
        found = NNDescent(sparse.csr_matrix(rows), "cosine", n_neighbors=width, low_memory=False)
        return np.sqrt(2 * found.neighbor_graph[1][:, 1 : K + 1])

    X = documents(n_rows)
    descend(X[:_WARM_UP_ROWS], 15)
    (index, distances), ours = timed(_search, X)
    found, theirs = timed(descend, X, 15)
    rows = [
        ["knncut", duration(ours), f"{_recall(index, distances[index.point_of_row]):.3f}"],
        ["pynndescent, lists of 15", duration(theirs), f"{_recall(index, found):.3f}"],
    ]
    return markdown([f"Ten neighbours of {n_rows:,} documents", "Time", "Recall"], rows)
