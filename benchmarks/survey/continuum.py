"""The continuum tools and the distributions, beside short NumPy, SciPy and POT scripts."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import ot
from scipy import sparse
from scipy.integrate import quad
from scipy.interpolate import NearestNDInterpolator, RegularGridInterpolator
from scipy.spatial.distance import cdist
from scipy.stats import qmc
from sklearn.cluster import spectral_clustering
from sklearn.neighbors import kneighbors_graph

import knncut
from benchmarks.survey.race import Heat, Race
from knncut import continuum, datasets

SIZES = (2_000, 20_000, 200_000)
POINTS = (10_000, 100_000, 1_000_000)
_NECK = 0.4


def _nodes(region: datasets.Region, side: int) -> np.ndarray:
    cells = np.indices((side,) * region.dim).reshape(region.dim, -1).T
    return region.place((cells + 0.5) / side)


def _in_dumbbell(X: np.ndarray) -> np.ndarray:
    return (np.einsum("ij,ij->i", X, X) + 1) ** 2 - 4 * X[:, 0] ** 2 < (1 + _NECK**2) ** 2


def _weighted_tv(dim: int) -> Heat:
    """The perimeter of a ball. Differences on a grid do not converge to it."""
    box, side = datasets.Region([[0, 1]] * dim), round(2 ** (20 / dim))
    exact = dim * continuum.ball_volume(dim) * 0.4 ** (dim - 1)

    def ball(X: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", X - 0.5, X - 0.5) < 0.4**2

    def on_grid() -> float:
        values = ball(_nodes(box, side)).reshape((side,) * dim).astype(float)
        return np.sqrt(sum(slope**2 for slope in np.gradient(values, 1 / side))).mean()

    peers = {"NumPy, a million cells": on_grid}
    return Heat(partial(continuum.weighted_tv, box, ball), peers, lambda tv: abs(tv / exact - 1))


def _cheeger(resolution: int) -> Heat:
    """The baseline cuts a grid spectrally. A set is scored by its ratio in the continuum."""
    region = datasets.neck_and_valley()
    side = int(resolution * (region.space_volume / region.volume) ** 0.5)

    def spectral() -> Callable:
        weight = sparse.diags_array(region.density(_nodes(region, side)) ** 0.25)
        path, kept = sparse.eye_array(side, k=1), weight.diagonal() > 0
        along, across = region.sides**-2
        edges = weight @ sparse.kronsum(across * path, along * path) @ weight
        edges = sparse.csr_matrix((edges + edges.T).tocsr()[kept][:, kept].tocoo())
        labels = spectral_clustering(edges, n_clusters=2, random_state=0)
        return NearestNDInterpolator(_nodes(region, side)[kept], labels)

    def ratio(inside: Callable) -> float:
        points, masses = region.quadrature()
        mass = masses @ inside(points)
        return continuum.weighted_tv(region, inside) / min(mass, 1 - mass)

    return Heat(
        lambda: continuum.cheeger(region, resolution=resolution).contains,
        {"scikit-learn, on a grid": spectral},
        ratio,
    )


@cache
def _limit() -> continuum.ContinuumCut:
    return continuum.cheeger(datasets.dumbbell(neck=_NECK), resolution=48)


def _level(n_rows: int) -> Heat:
    region = _limit().region
    X, axes = region.sample(n_rows), np.linspace(region.low, region.high, 48).T
    table = RegularGridInterpolator(axes, _limit().level(_nodes(region, 48)).reshape(48, 48))
    return Heat(partial(_limit().contains, X), {"SciPy": lambda: table(X) > 0})


def _tl1(cell: float | None, n_rows: int) -> Heat:
    X, Y = (_limit().region.sample(n_rows, seed) for seed in (1, 2))
    u, v = X[:, 0] > 0, Y[:, 0] > 0.1 * Y[:, 1]
    return Heat(
        partial(continuum.tl1_distance, X, u, Y, v, cell=cell),
        {"POT": lambda: ot.emd2([], [], cdist(X, Y) + (u[:, None] != v), numItermax=10**9)},
        float,
    )


def _neighbors(X: np.ndarray, k: int) -> sparse.csr_matrix:
    chosen = kneighbors_graph(X, k, n_jobs=-1)
    return chosen.maximum(chosen.T)


def _study(cut: bool, n_rows: int, k: int = 20) -> Heat:
    """The baseline is given its samples and its limit, and measures no TL¹ distance."""
    limit = _limit()
    samples = [limit.region.sample(n_rows, seed) for seed in (1, 2)]

    def plain(X: np.ndarray) -> float:
        edges = _neighbors(X, k).tocoo()
        u = spectral_clustering(edges, n_clusters=2, eigen_solver="amg") if cut else X[:, 0]
        return np.abs(u[edges.row] - u[edges.col]).sum()

    study: Any = partial(continuum.gtv_study, limit.region, lambda X: X[:, 0])
    study = partial(continuum.cheeger_study, limit) if cut else study
    return Heat(
        partial(study, [n_rows], k=k, weights="binary", repeats=2),
        {"scikit-learn": lambda: [plain(X) for X in samples]},
    )


def _exponent(n_rows: int) -> Heat:
    ball = datasets.sphere(contrast=0.7)
    X = ball.sample(n_rows)
    graph = knncut.knn_graph(X, 20)
    adjacency = graph.adjacency

    def plain() -> float:
        edges = adjacency.tocoo()
        jumps = np.abs(X[edges.row] - X[edges.col]).sum(axis=1)
        variation = np.bincount(edges.row, edges.data * jumps)
        return 1 + np.polyfit(np.log(ball.density(X)), np.log(variation), 1)[0]

    return Heat(partial(continuum.density_exponent, ball, X, graph), {"NumPy": plain}, float)


def _constants(dim: int) -> Heat:
    def by_quadrature() -> tuple[float, ...]:
        ball, disc = (math.pi ** (d / 2) / math.gamma(d / 2 + 1) for d in (dim, dim - 1))
        tension = 2 * disc * quad(lambda t: math.exp(-4 * t * t) * t**dim, 0, 1)[0]
        return ball, tension, tension / ball ** (1 + 1 / dim), math.log(1000) ** 2 / 2

    functions = continuum.ball_volume, continuum.surface_tension, continuum.limit_factor
    return Heat(
        lambda: (*(function(dim) for function in functions), continuum.theory_k(1000)),
        {"SciPy's quad": by_quadrature},
    )


def _rejection(region: datasets.Region, chance: Callable, n_rows: int) -> np.ndarray:
    """Three draws for each point are enough for all of these."""
    rng = np.random.default_rng(0)
    X = rng.uniform(region.low, region.high, (3 * n_rows, region.dim))
    return X[rng.random(len(X)) < chance(X)][:n_rows]


def _dip(x: np.ndarray, floor: float) -> np.ndarray:
    return 1 - (1 - floor) * np.exp(-((x / 0.3) ** 2))


_REGIONS: dict[str, tuple[Callable[[], datasets.Region], Callable]] = {
    "dumbbell": (partial(datasets.dumbbell, neck=_NECK), _in_dumbbell),
    "ramp": (partial(datasets.ramp, 10), lambda X: (0.4 + 0.6 * X[:, 0]) / 1.6),
    "torus": (partial(datasets.torus, 3), lambda X: (1 + 0.6 * np.cos(2 * np.pi * X[:, 0])) / 1.6),
    "neck_and_valley": (
        datasets.neck_and_valley,
        lambda X: _dip(X[:, 0] - 0.5, 0.35) * (2 * abs(X[:, 1]) < _dip(X[:, 0] + 0.5, 0.3)),
    ),
}


def _sample(name: str, n_rows: int) -> Heat:
    make, chance = _REGIONS[name]
    return Heat(
        lambda: make().sample(n_rows), {"NumPy": partial(_rejection, make(), chance, n_rows)}
    )


def _sample_sphere(n_rows: int) -> Heat:
    def plain() -> np.ndarray:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(2 * n_rows, 3))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        X = X[1.5 * rng.random(len(X)) < 1 + 0.5 * X[:, 0]][:n_rows]
        return X @ np.linalg.qr(rng.normal(size=(20, 3))).Q.T

    return Heat(lambda: datasets.sphere(2, 20, contrast=0.5).sample(n_rows), {"NumPy": plain})


def _density(n_rows: int) -> Heat:
    region = _limit().region
    X = region.sample(n_rows)
    return Heat(partial(region.density, X), {"The bare formula": lambda: _in_dumbbell(X) / 2.0})


def _quadrature(n_rows: int) -> Heat:
    region = _limit().region

    def plain() -> np.ndarray:
        X = qmc.scale(qmc.Sobol(2, seed=0).random(n_rows), region.low, region.high)
        return X[_in_dumbbell(X)]

    return Heat(partial(region.quadrature, n_rows), {"SciPy": plain})


RACES = [
    Race("`weighted_tv`, by dimension", (2, 3, 6), _weighted_tv, "error"),
    Race("`continuum.cheeger`, by resolution", (48, 128, 400), _cheeger, "ratio"),
    Race("`ContinuumCut.contains`, `level`", (1, 1_000, 1_000_000), _level),
    Race("`tl1_distance`", (100, 1_000, 3_000), partial(_tl1, None), "distance"),
    Race("`tl1_distance`, cell=0.1", (100, 1_000, 3_000), partial(_tl1, 0.1), "distance"),
    Race("`gtv_study`", SIZES, partial(_study, False)),
    Race("`cheeger_study`", SIZES, partial(_study, True)),
    Race("`density_exponent`", SIZES, _exponent, "exponent"),
    Race("The three constants and `theory_k`, by dimension", (2, 10, 100), _constants),
    *(Race(f"`{name}().sample`", POINTS, partial(_sample, name)) for name in _REGIONS),
    Race("`sphere().sample`", POINTS, _sample_sphere),
    Race("`density`, `contains`", POINTS, _density),
    Race("`quadrature`", (2**13, 2**17, 2**20), _quadrature),
]
