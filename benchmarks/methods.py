"""The four methods and the lower bound on the same graphs, and their proofs against brute force."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_circles

import knncut
from benchmarks.data import Data, box
from benchmarks.inputs import CASES
from benchmarks.measure import duration, markdown, timed
from tests.oracles import OBJECTIVES, brute_force, random_weights

METHODS = ("multilevel", "spectral", "tv", "exact")
MAX_EXACT = 300
N_RANDOM_GRAPHS = 3000


def compare(data: Data) -> str:
    for method in METHODS:
        knncut.cheeger(box(30 if method == "exact" else 3000, 2), method=method)
    knncut.lower_bound(knncut.knn_graph(box(30, 2)))
    rows = [[name, *_cells(graph, n_clusters)] for name, graph, n_clusters in _graphs()]
    return markdown(["Graph", *METHODS, "Bound / multilevel"], rows)


def _graphs() -> Iterator[tuple[str, knncut.Graph, int]]:
    for n, k, n_clusters in [
        (120, 6, 2),
        (300, 6, 2),
        (2000, 10, 2),
        (2000, 10, 5),
        (20_000, 10, 2),
    ]:
        square = np.random.default_rng(1).random((n, 2))
        name = f"{n_clusters} clusters of {n:,} in a square, binary, k = {k}"
        yield name, knncut.knn_graph(square, k, weights="binary"), n_clusters
    for name in ("10 clusters in 2-D, k = 5", "10 clusters in 50-D", "Social graph with hubs"):
        X, _, options = CASES[name](2000)
        graph = X if isinstance(X, knncut.Graph) else knncut.knn_graph(X, options.get("k"))
        yield f"{name}, 2,000", graph, options["n_clusters"]


def _cells(graph: knncut.Graph, n_clusters: int) -> Iterator[str]:
    for method in METHODS:
        if method == "exact" and graph.n_vertices > MAX_EXACT:
            yield ""
            continue
        cut, seconds = timed(knncut.balanced_cut, graph, n_clusters=n_clusters, method=method)
        yield f"{cut.value:#.4g} ({duration(seconds)})"
    cut, seconds = timed(knncut.balanced_cut, graph, n_clusters=n_clusters, certify=True)
    yield f"{1 - cut.gap:.0%} ({duration(seconds)})"


def basins(data: Data) -> str:
    """How often each relaxation comes within 3% of the default method's value."""
    seeds = range(100, 120)
    families = {
        "Shape sets": [(X, len(set(y[y > 0]))) for X, y in data.shapes().values()],
        "Two rings": [
            (make_circles(1500, noise=0.09, factor=0.5, random_state=s)[0], 2) for s in seeds
        ],
        "Three stripes": [(_stripes(seed), 3) for seed in seeds],
    }
    rows = []
    for name, samples in families.items():
        values = np.array([_values(*sample) for sample in samples]).reshape(-1, 3)
        hits = (values[:, 1:] <= 1.03 * values[:, :1]).sum(axis=0)
        rows += [[name, len(samples), *hits]] if samples else []
    return markdown(["Inputs", "Number", '`"spectral"`', '`"tv"`'], rows)


def _stripes(seed: int, n: int = 1500) -> np.ndarray:
    rng = np.random.default_rng(seed)
    heights = 5.4 * rng.integers(3, size=n) + rng.normal(size=n)
    return np.column_stack([rng.uniform(0, 16, n), heights])


def _values(X: np.ndarray, n_clusters: int) -> list[float]:
    graph = knncut.knn_graph(X)
    return [knncut.cheeger(graph, n_clusters=n_clusters, method=m).value for m in METHODS[:3]]


def bounds(data: Data) -> str:
    """The share of the default method's value that `certify=True` proves in its default time."""
    knncut.cheeger(box(5000, 2), certify=True, time_limit=0.1)
    cube = np.random.default_rng(1).random((20_000, 3))
    cases = [
        *((f"Box in {d}-D", box(n, d), 2) for n in (20_000, 100_000) for d in (2, 3)),
        ("Cube", cube, 2),
        ("Blobs in 8-D", CASES["10 clusters in 8-D"](20_000).X, 10),
    ]
    rows = []
    for name, X, n_clusters in cases:
        graph, objective = knncut.knn_graph(X), "cheeger" if n_clusters == 2 else "normalized"
        options = {"objective": objective, "n_clusters": n_clusters, "certify": True}
        cut, seconds = timed(knncut.balanced_cut, graph, **options)
        rows.append(
            [name, f"{len(X):,}", n_clusters, objective, f"{1 - cut.gap:.0%}", duration(seconds)]
        )
    return markdown(["Points", "Number", "Clusters", "Objective", "Bound / value", "Time"], rows)


def soundness(data: Data) -> str:
    """A third of the graphs may be disconnected, and a quarter span 24 powers of ten."""
    n_high_bounds = n_wrong_proofs = n_proofs = 0
    for seed in range(N_RANDOM_GRAPHS):
        generator = np.random.default_rng(seed)
        weights = random_weights(seed, int(generator.integers(4, 10)), connected=seed % 3 > 0)
        if generator.random() < 0.25:
            spread = np.triu(10 ** generator.uniform(-12, 12, weights.shape))
            weights = weights * (spread + spread.T)
        graph, objective = knncut.Graph(weights), OBJECTIVES[seed % 4]
        n_clusters = int(generator.choice([2, 2, 3, 4]))
        best = brute_force(weights, objective, n_clusters)
        n_high_bounds += knncut.lower_bound(graph, objective, n_clusters, time_limit=0.005) > best
        if n_clusters == 2:
            cut = knncut.balanced_cut(graph, objective=objective, method="exact", min_size=1)
            n_proofs += cut.optimal
            n_wrong_proofs += cut.optimal and cut.value > best * (1 + 2e-6)
    rows = [
        ["`lower_bound`", f"{N_RANDOM_GRAPHS:,}", n_high_bounds],
        ['`method="exact"`', f"{n_proofs:,}", n_wrong_proofs],
    ]
    return markdown(["Proof", "Random graphs", "Refuted by brute force"], rows)
