"""`FourierClassifier` beside gradient boosting, and the paper's tools beside NumPy and SciPy."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import directed_hausdorff
from scipy.special import softmax
from scipy.stats import qmc
from sklearn.ensemble import HistGradientBoostingClassifier

import regression
from benchmarks.survey.race import Heat, Race
from regression import FourierClassifier, TorusRegressor

SIZES = (2_000, 20_000, 200_000)
SMALL = (200, 2_000, 20_000)
QUERIES = (1, 1_000, 1_000_000)
_TEST_ROWS = 5_000
_BOOSTING = "HistGradientBoosting"

_Table = tuple[np.ndarray, np.ndarray, np.ndarray]  # points, labels, true probabilities


def _table(
    n_rows: int,
    n_features: int,
    n_classes: int = 2,
    sharpness: float = 1.0,
    correlation: float = 0.0,
    distinct: float = 1.0,
    rarity: float = 0.0,
) -> _Table:
    """Normal features. The logits are a random network of up to six of them."""
    rng, used = np.random.default_rng(5), min(n_features, 6)
    inner, outer = rng.normal(size=(used, 12)) * 2 / used**0.5, rng.normal(size=(12, n_classes))
    X = rng.normal(size=(int(distinct * n_rows) + _TEST_ROWS, n_features))
    X = (1 - correlation) ** 0.5 * X + correlation**0.5 * rng.normal(size=(len(X), 1))
    if distinct < 1:
        X = np.vstack([X[rng.integers(len(X) - _TEST_ROWS, size=n_rows)], X[-_TEST_ROWS:]])
    logits = sharpness * np.tanh(X[:, :used] @ inner + np.linspace(-2, 2, 12)) @ outer / 2
    truth = softmax(logits + rarity * (np.arange(n_classes) == 0), axis=1)
    y = (rng.random((len(X), 1)) > truth.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return X, y, truth


def _boosting() -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(random_state=0)


def _streamed(X: np.ndarray, y: np.ndarray) -> FourierClassifier:
    model = FourierClassifier(domain=[[-6, 6]] * X.shape[1])
    for rows in np.array_split(np.arange(len(X)), 10):
        model.partial_fit(X[rows], y[rows], classes=[0, 1])
    return model.end_stream()


def _fit_race(
    name: str, sizes: tuple[int, ...], fit: Callable | None = None, **options: float
) -> Race:
    def prepare(n_rows: int) -> Heat:
        X, y, truth = _table(n_rows, **options)  # type: ignore[arg-type]
        train, queries = (X[:n_rows], y[:n_rows]), X[n_rows:]
        truth = truth[n_rows:, np.unique(train[1])]
        return Heat(
            lambda: (fit or FourierClassifier().fit)(*train).predict_proba(queries),
            {_BOOSTING: lambda: _boosting().fit(*train).predict_proba(queries)},
            lambda found: np.sqrt(np.mean((found - truth) ** 2)),
        )

    return Race(name, sizes, prepare, "RMSE")


@cache
def _fitted(n_features: int) -> tuple[FourierClassifier, HistGradientBoostingClassifier]:
    X, y, _ = _table(20_000, n_features)
    return FourierClassifier().fit(X, y), _boosting().fit(X, y)


def _predict_race(method: str, n_features: int) -> Race:
    def prepare(n_rows: int) -> Heat:
        X, y, _ = _table(n_rows, n_features)
        given = (X[:n_rows], y[:n_rows]) if method == "score" else (X[:n_rows],)
        ours, peer = (partial(getattr(model, method), *given) for model in _fitted(n_features))
        return Heat(ours, {_BOOSTING: peer})

    return Race(f"`FourierClassifier.{method}`: {n_features} features", QUERIES, prepare)


def _cube(n_rows: int, n_features: int = 2, seed: int = 5) -> np.ndarray:
    return np.random.default_rng(seed).random((n_rows, n_features))


def _waves(X: np.ndarray, omega: int) -> np.ndarray:
    """The design matrix of the torus's modes, as products of one table for each axis."""
    first, second = np.exp(2j * np.pi * X.T[:, :, None] * np.arange(-omega, omega + 1))
    return (first[:, :, None] * second[:, None]).reshape(len(X), -1)


def _torus(method: str, n_rows: int, omega: int = 8, lam: float = 1e5) -> Heat:
    X = _cube(n_rows)
    y = (np.sin(7 * X[:, 0]) + np.cos(5 * X[:, 1]) > 2 * _cube(n_rows, 1, seed=6)[:, 0]) * 1.0
    fourth = (2 * np.pi * np.arange(-omega, omega + 1)) ** 4
    penalty = 1 + lam * np.add.outer(fourth, fourth).ravel()
    model = TorusRegressor(lam=lam, omega=omega).fit(X, y)

    def fit() -> np.ndarray:
        waves = _waves(X, omega)
        system = waves.conj().T @ waves / n_rows + np.diag(penalty) / lam**2
        return np.linalg.solve(system, waves.conj().T @ y / n_rows)

    def predict() -> np.ndarray:
        first, second = np.exp(2j * np.pi * X.T[:, :, None] * np.arange(-omega, omega + 1))
        return (first @ model.coef_ * second).sum(axis=1).real

    peers = {
        "fit": fit,
        "predict": predict,
        "score": lambda: 1 - np.mean((predict() - y) ** 2) / (y.var() or 1),
        "functional": lambda: (
            lam**2 * np.mean((predict() - y) ** 2) + penalty @ abs(model.coef_.ravel()) ** 2
        ),
    }
    given = (X,) if method == "predict" else (X, y)
    return Heat(partial(getattr(model, method), *given), {"NumPy": peers[method]})


def _star_discrepancy(n_rows: int) -> Heat:
    """SciPy has only the L² version of the star discrepancy."""
    X = _cube(n_rows)
    peer = partial(qmc.discrepancy, X, method="L2-star", workers=-1)
    return Heat(partial(regression.star_discrepancy, X), {"SciPy, L² version": peer})


def _mesh_norm(n_rows: int) -> Heat:
    """The baseline probes a grid of 64 nodes for each point, which is good to a few percent."""
    X, side = _cube(n_rows), int(8 * n_rows**0.5)
    probes = np.indices((side, side)).reshape(2, -1).T / side
    return Heat(
        lambda: regression.mesh_norm(X).lower,
        {"SciPy, on a grid": lambda: KDTree(X, boxsize=1).query(probes, workers=-1)[0].max()},
        float,
    )


def _fill_distance(n_rows: int) -> Heat:
    X, probes = _cube(n_rows, 3), _cube(n_rows, 3, seed=6)
    peers = {
        "SciPy's tree": lambda: KDTree(X, balanced_tree=False).query(probes, workers=-1)[0].max(),
        "SciPy's Hausdorff": lambda: directed_hausdorff(probes, X)[0],
    }
    return Heat(partial(regression.fill_distance, X, probes), peers, float)


def _schedules(n_rows: int) -> Heat:
    zeta = n_rows**-0.5
    return Heat(
        lambda: (
            regression.convergent_schedule(n_rows, 1),
            regression.discrepancy_schedule(zeta, 1, alpha=1, beta=3),
            regression.mesh_norm_schedule(zeta, 1, alpha=1.5, beta=3),
        ),
        {"NumPy, unchecked": lambda: np.power(zeta, [-1, -2, -1, -3, -1.5, -3]).tolist()},
    )


_FIT = "`FourierClassifier.fit`, `predict_proba`: "
RACES = [
    _fit_race(_FIT + "1 feature", SIZES, n_features=1),
    _fit_race(_FIT + "2 features", (*SIZES, 2_000_000), n_features=2),
    _fit_race(_FIT + "3 features", SIZES, n_features=3),
    _fit_race(_FIT + "3 correlated features", SIZES, n_features=3, correlation=0.9),
    _fit_race(_FIT + "6 features", (200, *SIZES), n_features=6),
    _fit_race(_FIT + "6 of 30 features", SIZES, n_features=30),
    _fit_race(_FIT + "6 of 1,000 features", SMALL[:2], n_features=1000),
    _fit_race(_FIT + "6 features, no noise", SMALL, n_features=6, sharpness=1e3),
    _fit_race(_FIT + "6 features, only noise", SIZES, n_features=6, sharpness=0),
    _fit_race(_FIT + "6 features, 80% repeated rows", SIZES, n_features=6, distinct=0.2),
    _fit_race(_FIT + "6 features, a rare class", SIZES, n_features=6, rarity=5),
    _fit_race(_FIT + "6 features, 10 classes", SMALL, n_features=6, n_classes=10),
    _fit_race(_FIT + "2 features, 200 classes", (30_000,), n_features=2, n_classes=200),
    _fit_race("`partial_fit`, `end_stream`: 2 features", SIZES, _streamed, n_features=2),
    *(_predict_race("predict", n_features) for n_features in (3, 6)),
    *(_predict_race(method, 6) for method in ("predict_proba", "decision_function", "score")),
    Race("`TorusRegressor.fit`", SIZES, partial(_torus, "fit")),
    Race("`TorusRegressor.predict`", QUERIES, partial(_torus, "predict")),
    Race("`TorusRegressor.score`", SIZES, partial(_torus, "score")),
    Race("`TorusRegressor.functional`", SIZES, partial(_torus, "functional")),
    Race("`star_discrepancy`", SMALL, _star_discrepancy),
    Race("`mesh_norm`", SIZES, _mesh_norm, "radius"),
    Race("`fill_distance`", SIZES, _fill_distance, "distance"),
    Race("The three schedules", SIZES[:1], _schedules),
]
