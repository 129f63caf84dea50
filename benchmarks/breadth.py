"""Awkward inputs that no default was tuned on, beside scikit-learn."""

import multiprocessing
import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks.data import Data
from benchmarks.inputs import CASES, Case
from benchmarks.measure import duration, markdown, timed

SIZES = (3_000, 30_000)
_RIVAL_SECONDS = 20


def _spectral(case: Case, solver: str) -> np.ndarray:
    X, affinity = case.X, "nearest_neighbors"
    if isinstance(X, knncut.Graph):
        X, affinity = X.adjacency, "precomputed"
    elif sparse.issparse(X):
        X = X.astype(np.float64)
    return SpectralClustering(
        case.options["n_clusters"],
        affinity=affinity,
        n_neighbors=case.options.get("k", 10) + 1,
        eigen_solver=solver,
        assign_labels="cluster_qr",
        n_jobs=-1,
        random_state=0,
    ).fit_predict(X)


def _time_spectral(case: Case, solver: str) -> tuple[np.ndarray, float]:
    warnings.simplefilter("ignore")
    return timed(_spectral, case, solver)


class _Rival:
    """scikit-learn in a warm process that can be killed."""

    def __init__(self) -> None:
        self._pool = multiprocessing.get_context("spawn").Pool(1)
        self._pool.apply(_time_spectral, (CASES["10 clusters in 50-D"](500), "amg"))

    def best(self, case: Case, solvers: list[str]) -> tuple[np.ndarray, float] | None:
        runs = []
        for solver in solvers:
            try:
                runs.append(
                    self._pool.apply_async(_time_spectral, (case, solver)).get(_RIVAL_SECONDS)
                )
            except multiprocessing.TimeoutError:
                self._pool.terminate()
                self.__init__()
        return min(runs, key=lambda run: run[1], default=None)


def _agreement(case: Case, labels: np.ndarray) -> str:
    return "" if case.truth is None else f"{adjusted_rand_score(case.truth, labels):.2f}"


def awkward_inputs(data: Data) -> str:
    rows, rival = [], _Rival()
    for name, make in CASES.items():
        for n_rows in SIZES:
            case = make(n_rows)
            cut, seconds = timed(knncut.balanced_cut, case.X, repeats=3, **case.options)
            found = rival.best(case, ["amg", "arpack"] if n_rows == SIZES[0] else ["amg"])
            theirs = [f"over {_RIVAL_SECONDS} s", f"over {_RIVAL_SECONDS / seconds:.0f}×", ""]
            if found:
                theirs = [
                    duration(found[1]),
                    f"{found[1] / seconds:.1f}×",
                    _agreement(case, found[0]),
                ]
            rows.append(
                [name, f"{n_rows:,}", duration(seconds), *theirs, _agreement(case, cut.labels)]
            )
    header = ["Input", "Rows", "knncut", "scikit-learn", "Faster by", "Its ARI", "Our ARI"]
    return markdown(header, rows)
