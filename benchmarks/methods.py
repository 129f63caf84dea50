"""Compares the four methods and the lower bound.

Run `python -m benchmarks.methods [section ...]` from the repository's root. The sections are
compare, tv, spectral, spectral-million, exact, bound and soundness; the default is all of them.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import knncut
from knncut.runtime.arrays import Floats
from tests.oracles import OBJECTIVES, brute_force, random_weights


def box(n_points: int, sides: tuple[float, ...], seed: int = 0) -> Floats:
    """Uniform points in a box."""
    return np.random.default_rng(seed).random((n_points, len(sides))) * sides


def moons(n_points: int, dim: int, seed: int = 0) -> Floats:
    """Two half circles with noise of variance 0.02 in every dimension."""
    generator = np.random.default_rng(seed)
    angle, flipped = np.pi * generator.random(n_points), np.arange(n_points) % 2 == 1
    points = generator.normal(scale=0.02**0.5, size=(n_points, dim))
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    points[:, :2] += np.where(flipped[:, None], [1, 0.5] - arc, arc)
    return points


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A call's result, and its seconds."""
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def warm_up(*methods: str) -> None:
    """Load the kernels, and start the solver's process, outside the timings."""
    for method in methods:
        knncut.cheeger(box(30 if method == "exact" else 6000, (2, 1)), method=method)


def compare() -> None:
    """Every method and the bound on the same graphs."""
    warm_up("multilevel", "spectral", "tv", "exact")
    cases = [
        ("square, 120, k = 6", box(120, (1, 1), 1), 6, 2),
        ("square, 300, k = 6", box(300, (1, 1), 1), 6, 2),
        ("square, 2,000", box(2000, (1, 1), 1), 10, 2),
        ("moons in 100-D, 2,000", moons(2000, 100), 10, 2),
        ("square, 2,000, 5 clusters", box(2000, (1, 1), 1), 10, 5),
        ("2×1 box, 20,000", box(20_000, (2, 1), 1), 10, 2),
    ]
    for name, points, k, n_clusters in cases:
        graph, cells = knncut.knn_graph(points, k, weights="binary"), [name]
        for method in ("multilevel", "spectral", "tv", "exact")[: 3 + (len(points) <= 300)]:
            cut, seconds = timed(knncut.cheeger, graph, n_clusters=n_clusters, method=method)
            cells.append(f"{method} {cut.value:.4f} ({seconds:.3f} s)")
        bound, seconds = timed(knncut.lower_bound, graph, "cheeger", n_clusters)
        print(*cells, f"bound {bound:.4f} ({seconds:.1f} s)", sep=" | ", flush=True)


def tv() -> None:
    """Seconds from points to labels, and the value against the spectral sweep's."""
    _, seconds = timed(knncut.cheeger, moons(2000, 100, 99), method="tv")
    print(f"first call in the process, moons in 100-D, 2,000: {seconds:.1f} s")
    cases = [
        ("moons in 100-D, 2,000", partial(moons, 2000, 100), 10),
        ("square, 2,000", partial(box, 2000, (1, 1)), 20),
        ("2×1 box, 20,000", partial(box, 20_000, (2, 1)), 5),
    ]
    for name, draw, n_draws in cases:
        ratios, times = [], []
        for seed in range(1, n_draws + 1):
            cut, seconds = timed(knncut.cheeger, draw(seed), method="tv")
            ratios.append(cut.value / knncut.cheeger(cut.graph, method="spectral").value)
            times.append(seconds)
        print(
            f"{name}: median {np.median(times):.1f} s, at most {max(times):.1f} s; lower than "
            f"spectral on {np.sum(np.less(ratios, 1))} of {n_draws}, higher on "
            f"{np.sum(np.greater(ratios, 1))}, median ratio {np.median(ratios):.2f}",
            flush=True,
        )


def spectral(n_points: int = 100_000, cluster_counts: tuple[int, ...] = (2, 10)) -> None:
    """Points to labels against scikit-learn, by the normalised cut of the binary graph.

    Its "arpack" solver factorises the Laplacian, so it runs only where that is cheapest.
    """
    from sklearn.cluster import SpectralClustering

    # scikit-learn counts a point among its own neighbours.
    peer = partial(
        SpectralClustering,
        affinity="nearest_neighbors",
        n_neighbors=11,
        assign_labels="cluster_qr",
        random_state=0,
        n_jobs=-1,
    )
    warm_up("spectral")
    peer(2, eigen_solver="amg").fit(box(1000, (2, 1)))
    for sides in ((2, 1), (2, 1, 1)):
        points = box(n_points, sides, seed=1)
        for n_clusters in cluster_counts:
            options = {"n_clusters": n_clusters, "method": "spectral", "weights": "binary"}
            cut, ours = timed(knncut.normalized_cut, points, **options)
            cells = [f"{points.shape}, {n_clusters} clusters", f"{ours:.2f} s ({cut.value:.5f})"]
            with_arpack = len(sides) == 2 and n_points <= 100_000
            for solver in ("amg", "lobpcg", "arpack")[: 2 + with_arpack]:
                labels, theirs = timed(peer(n_clusters, eigen_solver=solver).fit_predict, points)
                value = knncut.cut_value(cut.graph, labels, "normalized")
                cells.append(f"{solver} {theirs:.2f} s ({value:.5f}), {theirs / ours:.1f}×")
            print(*cells, sep=" | ", flush=True)


def exact() -> None:
    """Seconds to a proof, on binary graphs of the unit square."""
    _, seconds = timed(knncut.cheeger, box(120, (1, 1), 99), 6, weights="binary", method="exact")
    print(f"first call in the process, n = 120: {seconds:.1f} s")
    for n_points, k, n_draws in ((120, 6, 10), (300, 6, 10), (300, 10, 3)):
        graphs = (
            knncut.knn_graph(box(n_points, (1, 1), seed), k, weights="binary")
            for seed in range(2, n_draws + 2)
        )
        runs = [timed(knncut.cheeger, graph, method="exact") for graph in graphs]
        times = [seconds for _, seconds in runs]
        print(
            f"n = {n_points}, k = {k}: median {np.median(times):.1f} s, at most {max(times):.1f} "
            f"s; {sum(cut.optimal for cut, _ in runs)} of {n_draws} proven, "
            f"{sum(len(cut.history) > 1 for cut, _ in runs)} better than multilevel",
            flush=True,
        )


def bound() -> None:
    """The bound as a share of the multilevel cut's value, on binary graphs in 2-D."""
    knncut.lower_bound(knncut.knn_graph(box(50, (1, 1))))
    for n_points, n_draws in ((120, 9), (500, 5), (2000, 5)):
        shares, times = [], []
        for seed in range(n_draws):
            points = box(n_points, (1 + seed % 2, 1), seed + 10)
            graph = knncut.knn_graph(points, 10, weights="binary")
            value, seconds = timed(knncut.lower_bound, graph)
            shares.append(value / knncut.cheeger(graph).value)
            times.append(seconds)
        print(
            f"n = {n_points}: median {np.median(shares):.1%}, least {min(shares):.1%}; median "
            f"{np.median(times):.1f} s, at most {max(times):.2f} s",
            flush=True,
        )


def soundness(n_graphs: int = 3000) -> None:
    """Bounds and proofs against brute force; a quarter of the graphs span 24 powers of ten."""
    n_high_bounds = n_wrong_proofs = n_proofs = 0
    for seed in range(n_graphs):
        generator = np.random.default_rng(seed)
        weights = random_weights(seed, int(generator.integers(3, 11)), connected=seed % 3 > 0)
        if generator.random() < 0.25:
            spread = np.triu(10 ** generator.uniform(-12, 12, weights.shape))
            weights = weights * (spread + spread.T)
        graph, objective = knncut.Graph(sparse.csr_array(weights)), OBJECTIVES[seed % 4]
        n_clusters = 2 + (generator.random() < 0.3)
        best = brute_force(weights, objective, n_clusters)
        n_high_bounds += knncut.lower_bound(graph, objective, n_clusters, time_limit=0.01) > best
        if n_clusters == 2:
            cut = knncut.balanced_cut(graph, objective=objective, method="exact", min_size=1)
            n_proofs += cut.optimal
            n_wrong_proofs += cut.optimal and cut.value > best * (1 + 2e-6)
    print(
        f"bounds too high: {n_high_bounds} of {n_graphs}; "
        f"wrong proofs: {n_wrong_proofs} of {n_proofs}"
    )


SECTIONS: dict[str, Callable[[], None]] = {
    "compare": compare,
    "tv": tv,
    "spectral": spectral,
    "spectral-million": partial(spectral, 1_000_000, (2,)),
    "exact": exact,
    "bound": bound,
    "soundness": soundness,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section is called {unknown.pop()!r}. Choose from {', '.join(SECTIONS)}.")
    for section in sys.argv[1:] or SECTIONS:
        print(f"# {section}")
        SECTIONS[section]()
