"""Graphs of random samples against the limits that the theory gives them.

Tolerances come from three sources of error. With r the radius of a typical neighbourhood:
- a graph sees the density blurred over r, a bias of order (2πr)² on the torus, and of order r
  where a wall cuts neighbourhoods short;
- k is finite, a bias of order 1/k, or k^(-1/2) where a union or a minimum selects from the noise;
- sampling noise, about one over the root of the number of points that a cut touches.
"""

from functools import cache

import numpy as np
import pytest
from scipy.special import betainc

import knncut
from knncut import continuum, datasets

WEIGHTINGS = ["binary", "gaussian"]


def typical_radius(k, n, dim):
    return (k / n / continuum.ball_volume(dim)) ** (1 / dim)


def union_excess(k, dim):
    """How far binary weights overshoot, as an edge needs only the larger of two radii.

    The counts in two neighbours' balls differ by noise from the parts that do not overlap.
    """
    overlap = betainc((dim + 1) / 2, 1 / 2, 3 / 4)
    return (1 + 1 / dim) * np.sqrt((1 - overlap) / (np.pi * k))


@cache
def torus_sample(dim):
    torus = datasets.torus(dim)
    return torus, torus.sample({2: 20_000, 3: 30_000, 4: 60_000}[dim], random_state=dim)


@pytest.mark.parametrize("dim", [2, 3, 4])
@pytest.mark.parametrize("weights", WEIGHTINGS)
def test_knn_graphs_weight_by_density_to_the_one_minus_one_over_d(dim, weights):
    # The blur adds up to 0.035, in 4-D, and the noise is about 0.005.
    torus, X = torus_sample(dim)
    graph = knncut.knn_graph(X, 16, weights=weights, period=torus.period)
    assert continuum.density_exponent(torus, X, graph) == pytest.approx(1 - 1 / dim, abs=0.07)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_epsilon_graphs_weight_by_density_squared(dim):
    torus, X = torus_sample(dim)
    graph = knncut.epsilon_graph(X, typical_radius(12, len(X), dim), period=torus.period)
    # The blur takes off up to 0.03, and the noise is about 0.015.
    assert continuum.density_exponent(torus, X, graph) == pytest.approx(2, abs=0.07)


@pytest.mark.parametrize("dim", [2, 3])
def test_gtv_prices_a_bump_by_the_density_under_it(dim):
    # The bias of a finite k is the same for both bumps, and so cancels.
    torus, X = torus_sample(dim)
    graph = knncut.knn_graph(X, 16, period=torus.period)

    def dense(X):
        return np.maximum(np.cos(2 * np.pi * X[:, 0]), 0) ** 2

    def sparse(X):
        return dense(X + 0.5)

    def predicted(power):
        on_dense, on_sparse = (
            continuum.weighted_tv(torus, u, power, n_paths=1024) for u in (dense, sparse)
        )
        return on_dense / on_sparse

    measured = knncut.gtv(graph, dense(X)) / knncut.gtv(graph, sparse(X))
    assert predicted(1 - 1 / dim - 0.07) < measured < predicted(1 - 1 / dim + 0.07)


def test_gtv_of_an_epsilon_graph_has_its_own_limit():
    torus, X = torus_sample(2)
    graph = knncut.epsilon_graph(X, 0.02, period=torus.period)
    # ∫ |∇u| ρ² is 4 (1 + 0.6² / 2). The noise is about 1 / √n, or 0.7%.
    limit = continuum.surface_tension(2, "binary") * 4 * 1.18
    assert knncut.gtv(graph, wave(X)) == pytest.approx(limit, rel=0.03)


def wave(X):
    return np.sin(2 * np.pi * X[:, 1])


def slab(X):
    return X[:, 1] < 0.5


def ball(X):
    return ((X - 0.5) ** 2).sum(axis=1) < 0.35**2


@pytest.mark.parametrize(("dim", "u"), [(2, ball), (3, wave), (3, slab)])
@pytest.mark.parametrize("weights", WEIGHTINGS)
def test_gtv_approaches_its_limit(dim, u, weights):
    repeats, ks = 2, {1000: 6, 5000: 20, 25_000: 60}
    study = continuum.gtv_study(
        datasets.torus(dim), u, list(ks), k=ks.get, weights=weights, repeats=repeats
    )
    n, k, ratio = study["n"], study["k"], study["ratio"]
    radius = typical_radius(k, n, dim)
    expected = 1 + union_excess(k, dim) if weights == "binary" else 1 - 1 / k
    noise = 1 / np.sqrt(repeats * n * (1 if u is wave else radius))
    tolerance = 1 / k + (2 * np.pi * radius) ** 2 / 8 + 4 * noise
    np.testing.assert_array_less(np.abs(ratio - expected), tolerance)
    if u is wave:
        assert (np.diff(np.abs(ratio - 1)) < 0).all()


@pytest.mark.parametrize(("dim", "n_columns"), [(2, 7), (3, 12)])
def test_on_a_sphere_only_the_intrinsic_dimension_fits(dim, n_columns):
    sphere = datasets.sphere(dim, n_columns, contrast=0.6)
    X, k = sphere.sample(10_000), 30
    graph = knncut.knn_graph(X, k)
    variation = continuum.weighted_tv(sphere, sphere.height, n_paths=2048)

    def ratio(assumed):
        return knncut.gtv(graph, sphere.height(X), assumed) / continuum.limit_factor(assumed)

    assert ratio(dim) / variation == pytest.approx(1 - 1 / k, abs=1 / k + 4 / np.sqrt(len(X)))
    for wrong in (dim - 1, dim + 1, n_columns):
        assert abs(np.log(ratio(wrong) / variation)) > 0.2
    assert knncut.gtv(graph, sphere.height(X), "auto") == knncut.gtv(graph, sphere.height(X), dim)
    assert continuum.density_exponent(sphere, X, graph) == pytest.approx(1 - 1 / dim, abs=0.07)


@cache
def best_cut(name):
    if name == "ramp":
        return continuum.cheeger(datasets.ramp(3), resolution=20)
    return continuum.cheeger(datasets.dumbbell(2), resolution=48)


@pytest.mark.parametrize(
    ("name", "weights"), [("ramp", "binary"), ("ramp", "gaussian"), ("dumbbell", "binary")]
)
def test_cheeger_cuts_and_their_values_approach_the_continuum(name, weights):
    limit, repeats = best_cut(name), 3
    study = continuum.cheeger_study(
        limit, [250, 12_000], k=lambda n: round(n**0.5), weights=weights, repeats=repeats
    )
    n, k, dim = study["n"][-1], study["k"][-1], limit.region.dim
    radius = typical_radius(k, n, dim) * limit.region.volume ** (1 / dim)
    # The union raises the value and threading through gaps lowers it, each by about k^(-1/2).
    touched = n * radius * limit.perimeter / limit.region.volume ** (1 / dim)
    bias = 1 / np.sqrt(k) + radius / 2
    assert abs(study["ratio"][-1] - 1) < bias + 3 / np.sqrt(repeats * touched)
    # Transport alone shrinks as n^(-1/d), 3.6 times or more here, and the cut strays by about r.
    assert study["tl1"][-1] < min(study["tl1"][0] / 2, radius)
    assert study["misplaced"][-1] < radius / 2


def test_at_a_small_fixed_k_the_value_stays_far_below_its_limit():
    study = continuum.cheeger_study(best_cut("dumbbell"), [8000], k=10, weights="binary", repeats=2)
    assert study["ratio"][0] < 0.8


@pytest.mark.parametrize(("kind", "power", "place"), [("knn", 0.5, -0.5), ("epsilon", 2, 0.5)])
def test_knn_and_epsilon_graphs_each_cut_where_their_limit_does(kind, power, place):
    region = datasets.neck_and_valley()
    limit = continuum.cheeger(region, power, resolution=48)
    X = region.sample(6000)
    assert np.mean(limit.contains(X) != (X[:, 0] / place > 1)) < 0.01
    graph = knncut.knn_graph(X, 60) if kind == "knn" else knncut.epsilon_graph(X, 0.1)
    # The two cuts differ on 28% of the points; a stray of one radius moves 2% of them.
    assert np.mean(knncut.cheeger(graph).labels != limit.contains(X)) < 0.04
