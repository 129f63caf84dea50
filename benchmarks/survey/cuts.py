"""The cut functions on awkward inputs, beside scikit-learn's spectral clustering."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks import peers
from benchmarks.inputs import CASES, Case
from benchmarks.survey.race import Heat, Race

SIZES = (2_000, 20_000, 200_000)


def _heat(case: Case, objective: str | None = None) -> Heat:
    n_clusters, k = case.options["n_clusters"], case.options.get("k", 10)

    def score(labels: np.ndarray) -> float:
        return adjusted_rand_score(case.truth, labels)

    rivals = {
        f"scikit-learn ({solver})": partial(peers.spectral, case.X, n_clusters, solver, k)
        for solver in ("amg", "arpack")
    }
    if isinstance(case.X, knncut.Graph) and case.truth is not None:
        rivals["Leiden"] = partial(peers.leiden, peers.as_igraph(case.X.adjacency), 1.0)
    return Heat(
        lambda: knncut.balanced_cut(case.X, objective=objective, **case.options).labels,
        rivals,
        None if case.truth is None else score,
    )


def _race(call: str, input_name: str, objective: str | None = None) -> Race:
    make = CASES[input_name]
    score_name = "" if make(SIZES[0]).truth is None else "ARI"
    return Race(f"`{call}`: {input_name}", SIZES, lambda n: _heat(make(n), objective), score_name)


RACES = [
    *(_race("balanced_cut", name) for name in CASES),
    _race("ratio_cut", "10 clusters in 8-D", "ratio"),
    _race("normalized_cut", "10 clusters in 8-D", "normalized"),
]
