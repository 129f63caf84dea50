"""From points to labels, beside scikit-learn and pynndescent with Leiden."""

import os
import shutil
import tempfile

import numpy as np

import knncut
from benchmarks import peers
from benchmarks.data import Data, box
from benchmarks.measure import (
    duration,
    fresh_process,
    markdown,
    matched_accuracy,
    peak_gigabytes,
    timed,
)
from knncut.neighbors.index import Index
from knncut.runtime.workers import Workers

HEADER = [
    "Data",
    "scikit-learn",
    "Effort",
    "`cluster`",
    "`cheeger`",
    "Faster by",
    "Value lower by",
]


def _search_alone(X: np.ndarray) -> None:
    """Find the neighbours, which no method of cutting can avoid."""
    with Workers(-1) as workers:
        Index(X, workers=workers).nearest(peers.K, workers)


def _race(
    name: str, X: np.ndarray, n_clusters: int, solvers: list[str], efforts: list[str], repeats: int
) -> list[list[str]]:
    knncut.cluster(X[:3000], 3)
    peers.spectral(X[:3000], 2, "amg")
    runs = {
        solver: timed(peers.spectral, X, n_clusters, solver, repeats=repeats) for solver in solvers
    }
    solver = min(runs, key=lambda solver: runs[solver][1])
    rival_labels, rival_seconds = runs[solver]
    rows = []
    for effort in efforts:
        options = {"n_clusters": n_clusters, "effort": effort, "repeats": max(repeats, 3)}
        cut, seconds = timed(knncut.cluster, X, **options)
        rows.append(
            [
                name,
                f"{duration(rival_seconds)} ({solver})",
                effort,
                duration(seconds),
                duration(timed(knncut.cheeger, X, **options)[1]),
                f"{rival_seconds / seconds:.1f}×",
                f"{1 - cut.value / knncut.cut_value(cut.graph, rival_labels):.0%}",
            ]
        )
    return rows


def boxes(data: Data) -> str:
    rows = []
    for n_points, n_clusters, solvers, repeats in [
        (2_000, 2, ["amg", "arpack", "lobpcg"], 9),
        (2_000, 10, ["amg", "arpack", "lobpcg"], 9),
        (100_000, 2, ["amg"], 3),
        (100_000, 10, ["amg"], 1),
    ]:
        for n_columns in (2, 3):
            name = f"{n_points:,} in {n_columns}-D, {n_clusters} clusters"
            rows += _race(
                name, box(n_points, n_columns), n_clusters, solvers, ["standard"], repeats
            )
    return markdown(HEADER, rows)


def million(data: Data) -> str:
    rows = _race("1,000,000 in 3-D", box(10**6, 3), 2, ["amg"], ["standard", "fast"], 1)
    points = "numpy.random.default_rng(0).random((10**6, 3)) * [2, 1, 1]"
    for row in rows:
        code = f"import knncut, numpy; knncut.cluster({points}, 2, effort={row[2]!r})"
        row.append(f"{peak_gigabytes(code):.2f} GB")
    return markdown([*HEADER, "Peak memory"], rows)


def mnist(data: Data) -> str:
    X, digit = data.points("mnist")
    floats = X.astype(np.float32)
    knncut.cluster(X[:5000], n_clusters=10, neighbors="approximate")
    runs = [timed(knncut.cluster, X, n_clusters=10, random_state=seed) for seed in range(5)]
    graph, seconds = runs[0][0].graph, np.median([run[1] for run in runs])
    resolution = peers.leiden_for(peers.descent_graph(floats), 10)[1]

    def descend_and_leiden(seed: int) -> np.ndarray:
        return peers.leiden(peers.as_igraph(peers.descent_graph(floats)), resolution, seed)

    results = {
        "knncut": [(cut.labels, seconds) for cut, seconds in runs],
        "pynndescent + Leiden": [timed(descend_and_leiden, seed) for seed in range(5)],
        "scikit-learn (amg)": [timed(peers.spectral, floats, 10, "amg")],
    }
    rows = []
    for name, outcomes in results.items():
        its_seconds, value, accuracy = np.median(
            [
                (taken, knncut.cut_value(graph, labels), matched_accuracy(digit, labels))
                for labels, taken in outcomes
            ],
            axis=0,
        )
        rows.append(
            [
                name,
                duration(its_seconds),
                f"{its_seconds / seconds:.1f}×",
                f"{value:.5f}",
                f"{accuracy:.2%}",
            ]
        )
    exact = knncut.knn_graph(X, neighbors="exact").adjacency
    recall = (exact.multiply(graph.adjacency) > 0).nnz / exact.nnz
    table = markdown(["Tool", "Time", "Against knncut", "Value", "Accuracy"], rows)
    searching = duration(timed(_search_alone, X, repeats=3)[1])
    return (
        f"{table}\n\nknncut's search takes {searching}, and finds {recall:.1%} of the exact edges."
    )


def startup(data: Data) -> str:
    points = "import numpy; X = numpy.random.default_rng(0).random((3000, 2))\n"
    ours = points + "import knncut; knncut.cluster(X, 2)"
    theirs = points + (
        "from sklearn.cluster import SpectralClustering\n"
        "SpectralClustering(2, affinity='nearest_neighbors', assign_labels='cluster_qr').fit(X)"
    )
    with tempfile.TemporaryDirectory() as cache:
        # Kernels that are cached beside the package would be found, so a bare copy is run.
        bare = shutil.ignore_patterns("__pycache__")
        shutil.copytree(knncut.__path__[0], os.path.join(cache, "knncut"), ignore=bare)
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONPATH": cache}
        environment["PYTHONSAFEPATH"] = "1"
        rows = [
            ["knncut, the first time ever", timed(fresh_process, ours, environment)[1]],
            ["knncut", timed(fresh_process, ours, environment, repeats=7)[1]],
            ["scikit-learn", timed(fresh_process, theirs, repeats=7)[1]],
        ]
    return markdown(["A new process", "Time to labels"], [[name, duration(s)] for name, s in rows])
