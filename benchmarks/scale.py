"""Ten million points, a million embeddings, and an array larger than a Dask cluster's memory."""

import os
import signal
import tempfile
import threading
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks.data import Data, box
from benchmarks.measure import duration, markdown, peak_gigabytes, timed

_CHUNK_ROWS = 10_000
# More than the data has, or the value would be 0 whatever the graph.
_DASK_CLUSTERS = 120


def embeddings(n_rows: int, n_columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Labelled rows from 100 clusters, each wide in 16 directions of its own."""
    shapes = np.random.default_rng(0).normal(size=(100, 17, n_columns)).astype(np.float32)
    rng = np.random.default_rng(seed + 1)
    truth = rng.integers(100, size=n_rows)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    for cluster, shape in enumerate(shapes):
        rows = np.flatnonzero(truth == cluster)
        X[rows] += shape[0] + rng.standard_normal((len(rows), 16), dtype=np.float32) @ shape[1:] / 2
    return X, truth


def _true_neighbors(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    import faiss

    return faiss.knn(np.ascontiguousarray(X[rows]), X, 11)[1][:, 1:]


def _recall(graph: knncut.Graph, rows: np.ndarray, neighbors: np.ndarray) -> float:
    """The share of true neighbours that are edges."""
    return np.mean(graph.adjacency[np.repeat(rows, 10), neighbors.ravel()] > 0)


def ten_million(data: Data) -> str:
    knncut.cluster(box(3000, 3), 2)
    rows, seconds = [], {}
    for n_points, repeats in [(10**6, 3), (10**7, 2)]:
        seconds[n_points] = timed(knncut.cluster, box(n_points, 3), 2, repeats=repeats)[1]
        points = f"numpy.random.default_rng(0).random(({n_points}, 3)) * [2, 1, 1]"
        peak = peak_gigabytes(f"import knncut, numpy; knncut.cluster({points}, 2)")
        ratio = seconds[n_points] / seconds[10**6]
        rows.append(
            [f"{n_points:,}", duration(seconds[n_points]), f"{ratio:.1f}×", f"{peak:.2f} GB"]
        )
    return markdown(["Points in 3-D", "Time", "Against a million", "Peak memory"], rows)


def against_hnsw(data: Data) -> str:
    import faiss

    X, truth = embeddings(10**6, 128)
    sample = np.arange(0, len(X), 500)
    neighbors = _true_neighbors(X, sample)
    knncut.cluster(X[:5000], n_clusters=3, neighbors="approximate")
    cut, seconds = timed(knncut.cluster, X, n_clusters=100)
    recall, agreement = (
        _recall(cut.graph, sample, neighbors),
        adjusted_rand_score(truth, cut.labels),
    )

    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    building = timed(index.add, X)[1]
    # It gets the cheapest search that reaches a recall of 0.95, or else the widest.
    for index.hnsw.efSearch in (16, 24, 32, 48, 64, 96, 128, 256):
        found = index.search(X[sample], 11)[1]
        its_recall = np.mean((found[:, :, None] == neighbors[:, None]).any(axis=1))
        if its_recall >= 0.95:
            break
    # Queries of one cluster go together, as that suits its cache.
    searching = timed(index.search, X[np.argsort(truth)], 11)[1]
    return markdown(
        ["1,000,000 × 128, 100 clusters", "Time", "Recall", "ARI"],
        [
            ["knncut, points to labels", duration(seconds), f"{recall:.3f}", f"{agreement:.3f}"],
            [
                "faiss HNSW, neighbours alone",
                duration(building + searching),
                f"{its_recall:.3f}",
                "",
            ],
        ],
    )


def _read_chunk(path: Path, start: int) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[start : start + _CHUNK_ROWS])


def _on_cluster(path: Path, n_workers: int, kill_after: float | None) -> tuple[knncut.Cut, float]:
    import dask
    import dask.array as da
    from distributed import Client

    n_rows, n_columns = np.load(path, mmap_mode="r").shape
    chunks = [dask.delayed(_read_chunk)(path, start) for start in range(0, n_rows, _CHUNK_ROWS)]
    X = da.concatenate([da.from_delayed(c, (_CHUNK_ROWS, n_columns), np.float32) for c in chunks])
    options = {"threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with Client(n_workers=n_workers, host="127.0.0.1", silence_logs=50, **options) as client:
        knncut.knn_graph(X[:5000], neighbors="approximate")
        if kill_after:
            victim = min(client.run(os.getpid).values())
            threading.Timer(kill_after, os.kill, (victim, signal.SIGKILL)).start()
        return timed(knncut.cluster, X, n_clusters=_DASK_CLUSTERS)


def out_of_memory(data: Data) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "embeddings.npy")
        X = np.lib.format.open_memmap(path, "w+", np.float32, (700_000, 768))
        for start in range(0, len(X), _CHUNK_ROWS):
            X[start : start + _CHUNK_ROWS] = embeddings(_CHUNK_ROWS, 768, seed=start)[0]
        X.flush()
        sample = np.arange(0, len(X), 700)
        neighbors = _true_neighbors(X, sample)
        runs = {"Memory-mapped, 2 threads": timed(knncut.cluster, X, n_clusters=_DASK_CLUSTERS)}
        runs["Dask, 1 worker"] = _on_cluster(path, 1, None)
        runs["Dask, 2 workers"] = _on_cluster(path, 2, None)
        runs["Dask, 2 workers, one killed"] = _on_cluster(path, 2, runs["Dask, 2 workers"][1] / 2)
    reference = runs["Memory-mapped, 2 threads"][0]
    rows = [
        [
            name,
            duration(seconds),
            f"{_recall(cut.graph, sample, neighbors):.3f}",
            f"{cut.value:.5g}",
            "yes" if np.array_equal(cut.labels, reference.labels) else "no",
        ]
        for name, (cut, seconds) in runs.items()
    ]
    return markdown(["700,000 × 768 (2.15 GB)", "Time", "Recall", "Value", "The same labels"], rows)
