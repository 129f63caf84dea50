"""`knncut.cluster` beside what a user would pick for the same input."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import knncut
from benchmarks import peers
from benchmarks.inputs import CASES, Case
from benchmarks.survey.race import Calls, Race

SMALL, LARGE = (2_000, 20_000), (2_000, 200_000)
SOCIAL = "Social graph with hubs"


def embeddings(n_rows: int) -> Case:
    """Unit vectors in 384 columns, near 50 topics in a space of 30."""
    rng = np.random.default_rng(3)
    X, truth = make_blobs(n_rows, 30, centers=50, cluster_std=5.0, random_state=3)
    X = X @ rng.normal(size=(30, 384)) + 10 * rng.normal(size=(n_rows, 384))
    return Case(normalize(X).astype(np.float32), truth, {"n_clusters": 50})


def _polluted(n_rows: int) -> Case:
    """Eight blobs in 3-D, and a tenth of the rows from a box around them, with the label -1."""
    X, truth = make_blobs(n_rows, 3, centers=8, cluster_std=0.5, random_state=3)
    n_noise = n_rows // 10
    X[:n_noise], truth[:n_noise] = np.random.default_rng(3).uniform(-12, 12, (n_noise, 3)), -1
    return Case(X, truth, {"n_clusters": 8})


INPUTS = {**CASES, "Embeddings in 384-D": embeddings, "10% noise": _polluted}


def _spectral(solver: str, case: Case) -> Callable[[], np.ndarray]:
    return partial(peers.spectral, case.X, case.options["n_clusters"], solver)


def _leiden(case: Case) -> Callable[[], np.ndarray]:
    return partial(peers.leiden, peers.as_igraph(case.X.adjacency), 1.0)


def _evoc(case: Case) -> Callable[[], np.ndarray]:
    from evoc import EVoC

    return lambda: EVoC().fit_predict(case.X)


def _hdbscan(case: Case) -> Callable[[], np.ndarray]:
    from fast_hdbscan import HDBSCAN

    return lambda: HDBSCAN(min_cluster_size=len(case.X) // 200, min_samples=10).fit_predict(case.X)


PEERS: dict[str, Callable[[Case], Callable[[], np.ndarray]]] = {
    "SpectralClustering": partial(_spectral, "amg"),
    "SpectralClustering (arpack)": partial(_spectral, "arpack"),
    "Leiden": _leiden,
    "EVoC": _evoc,
    "fast_hdbscan": _hdbscan,
}


def _race(name: str, peer: str, sizes: tuple[int, int], label: str = "", **options: Any) -> Race:
    def prepare(n_rows: int) -> Calls:
        case = INPUTS[name](n_rows)
        return Calls(
            lambda: knncut.cluster(case.X, **case.options | options).labels,
            PEERS[peer](case),
            partial(adjusted_rand_score, case.truth),
        )

    return Race(f"{name}; {label or 'count given'}", peer, sizes, prepare, "ARI")


_auto = partial(_race, label="count unknown", n_clusters="auto")


def _hierarchy(n_rows: int) -> Calls:
    X, truth, _ = INPUTS["10 clusters in 8-D"](n_rows)
    return Calls(
        lambda: knncut.hierarchy(X).labels(10),
        partial(AgglomerativeClustering(10).fit_predict, X),
        partial(adjusted_rand_score, truth),
    )


def _describe(n_rows: int) -> Calls:
    """The peer has the clusters' means and the columns' spreads, but ranks and words nothing."""
    X, truth, _ = INPUTS["10 clusters in 50-D"](n_rows)
    table = pd.DataFrame(X).add_prefix("x")
    return Calls(
        partial(knncut.describe, table, truth), lambda: table.groupby(truth).mean() / table.std()
    )


RACES = [
    _race("2 clusters in 3-D", "SpectralClustering", LARGE),
    _race("200 clusters in 3-D", "SpectralClustering (arpack)", SMALL),
    _race("10 clusters in 50-D", "SpectralClustering", SMALL),
    _race("80% repeated rows", "SpectralClustering", LARGE),
    _race("Sparse text, cosine", "SpectralClustering", (2_000, 10_000)),
    _race(SOCIAL, "Leiden", (2_000, 100_000)),
    _auto(SOCIAL, "Leiden", (2_000, 100_000)),
    _auto("Embeddings in 384-D", "EVoC", (2_000, 50_000)),
    _auto("10 clusters in 8-D", "fast_hdbscan", (2_000, 50_000)),
    _auto("Sizes 90 : 8 : 2", "fast_hdbscan", LARGE),
    _race("10% noise", "fast_hdbscan", LARGE, "`noise=True`", n_clusters="auto", noise=True),
    Race("`hierarchy`: 10 clusters in 8-D", "Ward linkage", (2_000, 10_000), _hierarchy, "ARI"),
    Race("`describe`: 50 columns", "pandas' groupby", LARGE, _describe),
]
