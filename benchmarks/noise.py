"""How well `noise=True` finds outliers, against scikit-learn's HDBSCAN."""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score, roc_auc_score

import knncut
from benchmarks.data import Data
from benchmarks.measure import markdown

# Points, which of them are noise, and the number of clusters.
Sample = tuple[np.ndarray, np.ndarray, int]

SHAPES_TO_POLLUTE = ["sipu_aggregation", "sipu_s1", "fcps_chainlink", "wut_smile"]


def _with_uniform_noise(X: np.ndarray, n_clusters: int) -> Sample:
    """The points, and a tenth as many from a box a little larger than theirs."""
    margin = np.ptp(X, axis=0) / 10
    box = X.min(axis=0) - margin, X.max(axis=0) + margin
    added = np.random.default_rng(0).uniform(*box, (len(X) // 10, X.shape[1]))
    return np.vstack([X, added]), np.arange(len(X) + len(added)) >= len(X), n_clusters


def _samples(data: Data) -> Iterator[tuple[str, Sample]]:
    shapes = data.shapes()
    for name, (X, y) in shapes.items():
        if (y == 0).any():
            yield name, (X, y == 0, y.max())
    if data.folder:
        clinc, banking, news = (
            dict(np.load(data.folder / "embeddings" / f"text_{name}.npz"))
            for name in ("clinc150_oos", "banking77", "googlenews_t")
        )
        yield "CLINC150, out of scope", (clinc["X"].astype(np.float32), clinc["y"] < 0, 150)
        titles = news["X"][np.unique(news["y"], return_index=True)[1]]
        X = np.vstack([banking["X"][:3080], titles]).astype(np.float32)
        yield "Banking77 and 152 news titles*", (X, np.arange(len(X)) >= 3080, 77)
        for name in SHAPES_TO_POLLUTE:
            X, y = shapes[name]
            yield f"{name} and uniform noise*", _with_uniform_noise(X, y.max())
    yield "Digits and uniform noise*", _with_uniform_noise(load_digits().data, 10)


def outliers(data: Data) -> str:
    """The F1 score on the noise. The sets marked * played no part in choosing the thresholds."""
    rows = []
    for name, (X, is_noise, count) in _samples(data):
        cut = knncut.cluster(X, int(count), noise=True)
        runs = [cut.labels, *(HDBSCAN(size, copy=True).fit_predict(X) for size in (5, 15))]
        scores = [f"{f1_score(is_noise, labels < 0):.2f}" for labels in runs]
        rows.append([name, f"{roc_auc_score(is_noise, cut.outlier_score):.3f}", *scores])
    return markdown(["Data", "AUC of the score", "F1", "HDBSCAN", "HDBSCAN, size 15"], rows)


def false_alarms(data: Data) -> str:
    """The share of rows that are flagged in five clean Gaussian groups: the worst of five draws."""
    widths, shares = [2, 3, 5, 10, 30, 100], []
    for width in widths:
        draws = []
        for rng in map(np.random.default_rng, range(1, 6)):
            centres = rng.normal(0, 20 / np.sqrt(width), (5, width))
            X = rng.normal(centres[rng.integers(5, size=3000)])
            draws.append(np.mean(knncut.cluster(X, 5, noise=True).labels < 0))
        shares.append(f"{max(draws):.1%}")
    return markdown(["Columns", *widths], [["Flagged", *shares]])
