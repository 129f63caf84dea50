"""Every method of the estimators, beside scikit-learn, GraphLearning or a baseline in SciPy."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import knncut
from benchmarks import label_peers, peers
from benchmarks.inputs import CASES, Case
from benchmarks.learning import some_labels
from benchmarks.survey.race import Heat, Race
from knncut.estimators.confidence import confidence

LARGE, MEDIUM = (2_000, 20_000, 200_000), (1_000, 5_000, 50_000)
SMALL, TINY = (1_000, 2_000, 20_000), (600, 1_000, 10_000)
TWO, TEN, MANY = "2 clusters in 3-D", "10 clusters in 8-D", "200 clusters in 3-D"
FLAT, WIDE, WIDEST = "10 clusters in 2-D, k = 5", "10 clusters in 50-D", "10 clusters in 1,000-D"
TEXT = "Sparse text, cosine"
_LABELS_PER_CLASS = 3
_FLIPPED = 0.2


def _metric(case: Case) -> str:
    return case.options.get("metric", "euclidean")


def _accuracy(truth: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda found: np.mean((found if found.ndim == 1 else found.argmax(axis=1)) == truth)


def _cluster(n_rows: int) -> Heat:
    X, truth, _ = CASES[TWO](n_rows)
    return Heat(
        partial(knncut.CutClustering().fit_predict, X),
        {"scikit-learn (amg)": partial(peers.spectral, X, 2, "amg")},
        partial(adjusted_rand_score, truth),
    )


def _confidence(n_rows: int) -> Heat:
    cut = knncut.cheeger(CASES[TWO](n_rows).X, effort="fast")
    walk = partial(label_peers.stay_by_products, cut.graph.adjacency, cut.labels)
    return Heat(partial(confidence, cut), {"SciPy products": walk})


def _predict(kind: type, method: str, name: str, n_fitted: int, n_new: int) -> Heat:
    """The peer is fitted on the labels that the estimator found."""
    case = CASES[name](n_fitted + n_new)
    old, new, truth = case.X[:n_fitted], case.X[n_fitted:], case.truth[n_fitted:]
    if kind is knncut.CutClustering:
        model = kind(case.options["n_clusters"], effort="fast", metric=_metric(case)).fit(old)
        labels, score = model.labels_, partial(adjusted_rand_score, truth)
    else:
        y = some_labels(case.truth[:n_fitted], _LABELS_PER_CLASS, 0)
        model = kind(metric=_metric(case)).fit(old, y)
        labels, score = model.transduction_, _accuracy(truth)
    model.predict(new[:1])
    peer = KNeighborsClassifier(10, n_jobs=-1 if n_new > 1 else 1, metric=_metric(case))
    peer_method = getattr(peer.fit(old, labels), method.replace("confidence", "proba"))
    arguments = (new, truth) if method == "score" else (new,)
    return Heat(
        partial(getattr(model, method), *arguments),
        {"KNeighborsClassifier": partial(peer_method, *arguments)},
        score if n_new > 1 and method in ("predict", "predict_proba") else None,
    )


def _one_row(name: str, sizes: tuple[int, ...]) -> Race:
    prepare = partial(_predict, knncut.PLaplaceClassifier, "predict", name, n_new=1)
    return Race(f"`predict`, one row, by rows fitted: {name}", sizes, prepare)


def _many_rows(kind: type, method: str, name: str, n_fitted: int, sizes: tuple[int, ...]) -> Race:
    score_name = "ARI" if kind is knncut.CutClustering else "accuracy"
    return Race(
        f"`{kind.__name__}.{method}`, {n_fitted:,} rows fitted: {name}",
        sizes,
        partial(_predict, kind, method, name, n_fitted),
        score_name if method in ("predict", "predict_proba") else "",
    )


def _from_points(model: Any, name: str, sizes: tuple[int, ...]) -> Race:
    def prepare(n_rows: int) -> Heat:
        case = CASES[name](n_rows)
        y = some_labels(case.truth, _LABELS_PER_CLASS, 0)
        model.set_params(metric=_metric(case))
        return Heat(
            lambda: model.fit(case.X, y).transduction_,
            {"LabelSpreading": partial(label_peers.label_spreading, case.X, y)},
            _accuracy(case.truth),
        )

    return Race(f"`{model!r}.fit`, points: {name}", sizes, prepare, "accuracy")


@cache
def _labeled_graph(name: str, n_rows: int) -> tuple[knncut.Graph, np.ndarray, np.ndarray]:
    case = CASES[name](n_rows)
    graph = knncut.knn_graph(case.X, metric=_metric(case))
    return graph, some_labels(case.truth, 1 if name == MANY else _LABELS_PER_CLASS, 0), case.truth


def _from_graph(
    model: Any, name: str, sizes: tuple[int, ...], peer_name: str, peer: Callable[..., Any]
) -> Race:
    def prepare(n_rows: int) -> Heat:
        graph, y, truth = _labeled_graph(name, n_rows)
        return Heat(
            lambda: model.fit(graph, y).transduction_,
            {peer_name: partial(peer, graph, y)},
            _accuracy(truth),
        )

    return Race(f"`{model!r}.fit`, graph: {name}", sizes, prepare, "accuracy")


def _graphlearning(method: str, **options: Any) -> tuple[str, Callable[..., np.ndarray]]:
    return f"GraphLearning {method}", partial(label_peers.graphlearning, method, **options)


def _denoise(name: str, validated: bool, n_rows: int) -> Heat:
    X, truth, options = CASES[name](n_rows)
    rng, n_classes = np.random.default_rng(3), options["n_clusters"]
    y = (truth + (rng.random(n_rows) < _FLIPPED) * rng.integers(1, n_classes, n_rows)) % n_classes
    model = knncut.TVClassifier(lam=None if validated else knncut.TVClassifier().fit(X, y).lam_)
    k = None if validated else label_peers.best_k(X, y)
    return Heat(
        lambda: model.fit(X, y).transduction_,
        {"k-NN": partial(label_peers.knn_denoise, X, y, k)},
        _accuracy(truth),
    )


def _sample(noise: str, n_rows: int) -> Heat:
    graph, y, _ = _labeled_graph(TWO, n_rows)
    model = knncut.BayesianGraphClassifier(noise=noise).fit(graph, y)
    by_lu = partial(label_peers.draw_by_lu, graph, y, model.tau_, 100)
    return Heat(partial(model.sample, 100), {"sparse LU, Gaussian noise": by_lu})


def _suggest(name: str, n_rows: int) -> Heat:
    graph, y, truth = _labeled_graph(name, n_rows)
    model = knncut.BayesianGraphClassifier().fit(graph, y)

    def accuracy_after(rows: np.ndarray) -> float:
        more = y.copy()
        more[rows] = truth[rows]
        return _accuracy(truth)(knncut.PLaplaceClassifier().fit(graph, more).transduction_)

    by_variance = partial(label_peers.suggest_by_variance, graph, y, 30)
    return Heat(partial(model.suggest, 30), {"GraphLearning var_opt": by_variance}, accuracy_after)


_CLUSTERING, _SEEDED = knncut.CutClustering, knncut.SeededCutClassifier
_LAPLACE, _BAYESIAN = knncut.PLaplaceClassifier, knncut.BayesianGraphClassifier
_BY_LU = "sparse LU", label_peers.classify_by_lu
_PROBIT_BY_LU = "sparse LU, MAP alone", label_peers.probit_by_lu

RACES = [
    Race(f"`CutClustering.fit_predict`: {TWO}", LARGE, _cluster, "ARI"),
    Race(f"`CutClustering.confidence_`: {TWO}", LARGE, _confidence),
    _one_row(TWO, LARGE),
    _one_row(WIDE, MEDIUM),
    _one_row(TEXT, SMALL),
    _many_rows(_CLUSTERING, "predict", TWO, 100_000, (1_000, 100_000, 1_000_000)),
    _many_rows(_CLUSTERING, "predict_confidence", FLAT, 20_000, LARGE),
    _many_rows(_SEEDED, "predict", WIDE, 20_000, SMALL),
    _many_rows(_SEEDED, "score", TEN, 20_000, SMALL),
    _many_rows(_LAPLACE, "predict", WIDEST, 5_000, TINY),
    _many_rows(_LAPLACE, "predict", TEXT, 5_000, TINY),
    _many_rows(_LAPLACE, "predict_proba", MANY, 10_000, MEDIUM),
    _from_points(_SEEDED(), TWO, LARGE),
    _from_points(_SEEDED(), WIDEST, TINY),
    _from_points(_SEEDED(), MANY, SMALL),
    _from_graph(_SEEDED(), TEN, TINY, "GraphLearning poisson_mbo", label_peers.poisson_mbo),
    _from_points(_LAPLACE(), TWO, LARGE),
    _from_points(_LAPLACE(), MANY, TINY),
    _from_points(_LAPLACE(), TEXT, TINY),
    _from_graph(_LAPLACE(), TEN, MEDIUM, *_graphlearning("laplace")),
    _from_graph(_LAPLACE(p=3), TWO, SMALL, *_graphlearning("plaplace", p=3)),
    _from_graph(_LAPLACE(p=3), TEN, MEDIUM, *_graphlearning("plaplace", p=3)),
    _from_graph(_LAPLACE(p=1.5), TWO, TINY, "SciPy L-BFGS", partial(label_peers.lbfgs, p=1.5)),
    Race(f"`TVClassifier(lam).fit`: {TWO}", MEDIUM, partial(_denoise, TWO, False), "accuracy"),
    *(
        Race(f"`TVClassifier().fit`: {name}", sizes, partial(_denoise, name, True), "accuracy")
        for name, sizes in [(TWO, MEDIUM), (TEN, SMALL), (MANY, TINY)]
    ),
    _from_graph(_BAYESIAN(), TWO, SMALL, *_BY_LU),
    _from_graph(_BAYESIAN(), FLAT, SMALL, *_BY_LU),
    _from_graph(_BAYESIAN(noise="probit"), TEN, TINY, *_PROBIT_BY_LU),
    _from_graph(_BAYESIAN(noise="probit"), MANY, TINY, *_PROBIT_BY_LU),
    Race(f"`sample(100)`: {TWO}", SMALL, partial(_sample, "gaussian")),
    Race(f"`sample(100)`, probit: {TWO}", SMALL, partial(_sample, "probit")),
    Race(f"`suggest(30)`: {TEN}", SMALL, partial(_suggest, TEN), "accuracy after"),
]
