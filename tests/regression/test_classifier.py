import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.datasets import load_digits, make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import regression
from regression import ConvergenceError, FourierClassifier, TorusRegressor, solve, threads
from regression.near_copies import merge_near_copies
from regression.rows import Rows
from regression.sample import Sampler

# Sizes that reach the grid, a direct solve in few features, and one in more.
PATHS = pytest.mark.parametrize(("n", "m"), [(12_000, 1), (200, 2), (300, 5)])


def wave(X):
    return expit(2 * np.sin(5 * X[:, :3].mean(axis=1)) + X[:, 0] - 1)


def draw(rng, n, m, truth=wave):
    X = rng.random((n, m))
    return X, (rng.random(n) < truth(X)).astype(int)


def streaming(X, y):
    return FourierClassifier().partial_fit(X, y, [0, 1])


def rmse(model, queries, expected):
    return np.sqrt(np.mean((model.predict_proba(queries)[:, 1] - expected) ** 2))


@parametrize_with_checks([FourierClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("n", "m", "basis", "used", "limit"),
    [
        (50_000, 1, "auto", "grid", 0.012),
        (50_000, 2, "auto", "grid", 0.02),
        (50_000, 3, "auto", "grid", 0.03),
        (4_000, 5, "cross", "cross", 0.08),
        (2_000, 4, "kernel", "kernel", 0.09),
    ],
)
def test_recovers_a_smooth_probability(rng, n, m, basis, used, limit):
    model = FourierClassifier(basis=basis).fit(*draw(rng, n, m))
    queries = rng.random((5_000, m))
    assert model.components_[0][0] == used
    assert rmse(model, queries, wave(queries)) < limit


def test_error_and_excess_risk_fall_with_n_at_a_jump(rng):
    def disc(X):
        return np.where(np.linalg.norm(X - 0.5, axis=1) < 0.3, 0.7, 0.2) + 0.1 * X[:, 0]

    queries, sizes = rng.random((50_000, 2)), [2_000, 20_000, 200_000]
    eta = disc(queries)
    models = [FourierClassifier().fit(*draw(rng, n, 2, disc)) for n in sizes]
    excess = [np.mean(abs(2 * eta - 1) * (m.predict(queries) != (eta > 0.5))) for m in models]
    assert excess[2] < 0.7 * excess[1] < 0.7**2 * excess[0]
    errors = [rmse(model, queries, eta) for model in models]
    assert -0.3 < np.polyfit(np.log(sizes), np.log(errors), 1)[0] < -0.14


def test_finds_a_pattern_that_coarse_fits_cannot_see(rng):
    def stripes(X):
        return 0.5 + 0.4 * np.sin(2 * np.pi * 60 * X[:, 0])

    X, y = draw(rng, 50_000, 1, stripes)
    assert rmse(FourierClassifier().fit(X, y), X, stripes(X)) < 0.06


def test_finds_a_fine_pattern_along_one_axis_in_few_rows(rng):
    def stripes(X):
        return expit(3 * np.sin(24 * X[:, 0]))

    X, y = draw(rng, 1_500, 3, stripes)
    assert rmse(FourierClassifier().fit(X, y), X, stripes(X)) < 0.12


def test_finds_a_fine_pattern_along_two_axes_of_three(rng):
    def squares(X):
        return 0.5 + 0.3 * np.sin(50 * X[:, 0]) * np.sin(40 * X[:, 1])

    X, y = draw(rng, 50_000, 3, squares)
    assert rmse(FourierClassifier().fit(X, y), X, squares(X)) < 0.08


def test_copies_of_a_column_do_not_overfit(rng):
    X, y = draw(rng, 20_000, 1)
    copies = X[:, [0, 0, 0]]
    assert rmse(FourierClassifier().fit(copies, y), copies, wave(X)) < 0.015


def test_correlated_features_converge_in_few_steps(rng, monkeypatch):
    monkeypatch.setattr(solve, "MAX_STEPS", 80)
    X = rng.random((50_000, 1)) + 0.03 * rng.normal(size=(50_000, 2))
    model = FourierClassifier().fit(X, rng.random(len(X)) < wave(X))
    assert rmse(model, X, wave(X)) < 0.02


def test_an_unconverged_solve_raises(rng, monkeypatch):
    monkeypatch.setattr(solve, "MAX_STEPS", 1)
    with pytest.raises(ConvergenceError):
        FourierClassifier().fit(*draw(rng, 5_000, 2))


def test_three_classes_on_the_grid(rng):
    X = rng.random((30_000, 2))
    eta = softmax(np.c_[3 * X, np.ones(len(X))], axis=1)
    names = np.array(["a", "b", "c"])[(rng.random((len(X), 1)) > eta.cumsum(axis=1)).sum(axis=1)]
    assert np.abs(FourierClassifier().fit(X, names).predict_proba(X) - eta).mean() < 0.015


@pytest.mark.parametrize(("spread", "size", "accuracy"), [(1, 260, 0.999), (3, 510, 0.985)])
def test_separable_classes_take_a_small_basis(spread, size, accuracy):
    X, y = make_blobs(8_000, 10, centers=5, cluster_std=spread, random_state=0)
    model = FourierClassifier().fit(X[:5_000], y[:5_000])
    assert max(member.smoother.basis.size for member in model._state.members) <= size
    assert model.score(X[5_000:], y[5_000:]) > accuracy


def test_digits():
    X, y = load_digits(return_X_y=True)
    model = FourierClassifier().fit(X[::3], y[::3])
    assert model.score(X[1::3], y[1::3]) > 0.97
    assert model.predict_proba(X[1::3]).max(axis=1).mean() > 0.93


def test_calibration_sharpens_separable_classes(rng):
    X = rng.random((5_000, 2))
    y = X[:, 0] > X[:, 1]
    clipped, calibrated = (FourierClassifier(calibrate=c).fit(X, y) for c in (False, True))
    queries = rng.random((20_000, 2))
    truth = queries[:, 0] > queries[:, 1]
    assert rmse(calibrated, queries, truth) < 0.8 * rmse(clipped, queries, truth)


@PATHS
def test_weights_equal_repeats_in_any_order(rng, n, m):
    X, y = draw(rng, n, m)
    weights = rng.integers(4, size=n)
    repeats = rng.permutation(np.repeat(np.arange(n), weights))
    weighted = FourierClassifier().fit(X, y, weights)
    repeated = FourierClassifier().fit(X[repeats], y[repeats])
    assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


@PATHS
@pytest.mark.parametrize("weight", [1e-4, 5, 1e4])
def test_copying_every_row_does_not_overfit(rng, n, m, weight):
    X, y = draw(rng, n, m)
    heavy = FourierClassifier().fit(X, y, np.full(n, weight))
    assert_allclose(
        heavy.predict_proba(X), FourierClassifier().fit(X, y).predict_proba(X), atol=5e-3
    )


@pytest.mark.parametrize(
    ("n", "m", "jitter"),
    [(300, 2, 1e-6), (300, 2, 1e-3), (300, 5, 1e-2), (3_000, 2, 1e-5), (100, 1, 1e-14)],
)
def test_near_copies_count_as_copies(rng, n, m, jitter):
    X, y = draw(rng, n, m)
    copies, labels = X.repeat(10, axis=0), y.repeat(10)
    jittered = FourierClassifier().fit(copies + jitter * rng.normal(size=copies.shape), labels)
    exact, queries = FourierClassifier().fit(copies, labels), rng.random((2_000, m))
    assert rmse(jittered, queries, wave(queries)) < rmse(exact, queries, wave(queries)) + 0.02


def test_an_outlier_does_not_make_other_rows_near_copies(rng):
    X = np.c_[rng.integers(200, size=3_000), rng.random(3_000)]
    X[0, 1] = 1e9
    rows = Rows(X, X[:, 0].astype(int) % 2, np.ones(3_000), 2)
    assert merge_near_copies(rows, Sampler(8192)(rows)) is rows


def test_a_failed_fit_changes_nothing_and_the_classes_cannot_be_edited(rng):
    X, y = draw(rng, 50, 2)
    model, torus, stream = (
        FourierClassifier().fit(X, y),
        TorusRegressor().fit(X, y),
        streaming(X, y),
    )
    expected = [one.predict(X) for one in (model, torus, stream)]
    for failure, message in [
        (lambda: model.fit(X[:, :1] * 1e305, y + 5), "too extreme"),
        (lambda: torus.set_params(solver="none").fit(X[:, :1], y), "solver must"),
        (lambda: stream.partial_fit(X, y + 5), "not among"),
        (lambda: model.classes_.sort(), "read-only"),
    ]:
        with pytest.raises(ValueError, match=message):
            failure()
    with pytest.raises(AttributeError):
        model.classes_ = [7]
    assert_array_equal([one.predict(X) for one in (model, torus, stream)], expected)
    torus.coef_ = torus.coef_[0]
    with pytest.raises(ValueError, match="coef_ has shape"):
        torus.predict(X)


@pytest.mark.parametrize("estimator", [FourierClassifier, TorusRegressor])
def test_masks_and_unknown_types_are_refused(rng, estimator):
    X, y = draw(rng, 30, 2)
    model, masked = estimator().fit(np.ma.array(X), y), np.ma.masked_greater(X, 0.9)
    for call in (
        lambda: model.fit(masked, y),
        lambda: model.fit(X, y, np.ma.masked_equal(y + 1, 1)),
        lambda: model.predict(masked),
        lambda: regression.mesh_norm(masked),
    ):
        with pytest.raises(ValueError, match="contains masked entries"):
            call()
    with pytest.raises(TypeError, match=r"got builtins\.dict"):
        model.fit({"x": X}, y)


def test_the_blas_limit_reaches_every_thread(monkeypatch):
    # OpenMP stands in for a BLAS whose limit is for one thread.
    libraries = ThreadpoolController().select(user_api="openmp")
    monkeypatch.setattr(threads, "_blas", lambda: libraries)
    with libraries.limit(limits=2), threads.own_threads():
        seen = list(threads.spread(lambda _: libraries.info()[0]["num_threads"], range(4)))
    assert seen == [1] * 4


@PATHS
@pytest.mark.parametrize("bounded", [False, True])
def test_chunks_equal_one_fit(rng, n, m, bounded):
    X, y = draw(rng, n, m)
    domain = [[0, 1]] * m if bounded else None
    streamed, buffer = FourierClassifier(domain=domain), np.empty((n // 4, m))
    for chunk in np.split(np.lexsort([X[:, 0], y]), 4):
        buffer[:] = X[chunk]
        streamed.partial_fit(buffer, y[chunk], classes=[0, 1])
        assert np.isfinite(streamed.decision_function(X[:5])).all()
    whole = FourierClassifier(domain=domain).fit(X, y)
    assert_array_equal(streamed.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize(("n", "m", "basis"), [(12_000, 2, "auto"), (4_000, 4, "cross")])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_finished_model_holds_no_rows(rng, n, m, basis, streamed):
    X, y = draw(rng, n, m)
    model = FourierClassifier(basis=basis)
    saved = pickle.dumps(
        model.partial_fit(X, y, [0, 1]).end_stream() if streamed else model.fit(X, y)
    )
    assert sum(value.tobytes() in saved for value in X[:200].ravel()) < 5  # the ends of the range
    assert rmse(pickle.loads(saved), X, wave(X)) < 0.08
    with pytest.raises(AttributeError) as refusal:
        model.partial_fit(X, y)
    assert "Give every chunk to partial_fit" in str(refusal.value.__cause__)


def test_features_that_do_not_matter_cost_little(rng):
    X, y = draw(rng, 10_000, 20)
    assert rmse(FourierClassifier().fit(X, y), X, wave(X)) < 0.04


def test_finds_an_oblique_direction(rng):
    def ridge(X):
        return expit(2 * np.sin(3 * X.sum(axis=1)))

    X, y = draw(rng, 10_000, 6, ridge)
    assert rmse(FourierClassifier().fit(X, y), X, ridge(X)) < 0.06


def test_features_too_weak_for_the_pilot_are_still_fitted(rng):
    def tilted(X):
        return expit(3 * np.sin(5 * X[:, 0]) + 0.3 * (X[:, 1:] - 0.5).sum(axis=1))

    X, y = draw(rng, 100_000, 12, tilted)
    assert rmse(FourierClassifier(basis="kernel").fit(X, y), X, tilted(X)) < 0.0165


def test_streaming_on_a_domain_keeps_a_fixed_size(rng):
    model, sizes = FourierClassifier(domain=[[0, 1]] * 2), []
    for _ in range(3):
        sizes.append(len(pickle.dumps(model.partial_fit(*draw(rng, 20_000, 2), classes=[0, 1]))))
    assert sizes[-1] < 1.01 * sizes[0]


@PATHS
def test_constant_columns_change_nothing(rng, n, m):
    X, y = draw(rng, n, m)
    padded = np.c_[np.full((n, 4), 7.0), X]
    expected = FourierClassifier().fit(X, y).predict_proba(X)
    assert_array_equal(FourierClassifier().fit(padded, y).predict_proba(padded), expected)


def test_with_nothing_to_go_on_predicts_the_prior():
    model = FourierClassifier().fit(np.ones((100, 2)), np.arange(100) < 30)
    assert_allclose(model.predict_proba([[1, 1], [5, -5]]), [[0.7, 0.3]] * 2, atol=0.01)


@pytest.mark.parametrize("rates", [[0, 1, 1, 0], [0.1, 0.8, 0.6, 0.3]])
def test_a_few_points_seen_often_get_their_frequencies(rng, rates):
    corners, seen = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), rng.integers(4, size=8_000)
    model = FourierClassifier().fit(corners[seen], rng.random(8_000) < np.take(rates, seen))
    assert_allclose(model.predict_proba(corners)[:, 1], rates, atol=0.03)


def test_a_discrete_column_with_unrelated_levels(rng):
    X = np.c_[rng.integers(17, size=100_000), rng.random((100_000, 2))]
    eta = rng.uniform(0.1, 0.9, 17)[X[:, 0].astype(int)]
    assert rmse(FourierClassifier().fit(X, rng.random(len(X)) < eta), X, eta) < 0.012


def test_an_atom_among_continuous_values(rng):
    X = rng.random((40_000, 1)) * (rng.random((40_000, 1)) < 0.5)
    eta = np.where(X[:, 0] == 0, 0.9, 0.2 + 0.3 * X[:, 0])
    assert rmse(FourierClassifier().fit(X, rng.random(len(X)) < eta), X, eta) < 0.04


@pytest.mark.parametrize(("n", "m"), [(100_000, 2), (3_000, 4)])
def test_rare_positives(rng, n, m):
    X, y = draw(rng, n, m, lambda X: 0.02 * X[:, 0] ** 3)
    model = FourierClassifier().fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)
    assert rmse(model, X, 0.02 * X[:, 0] ** 3) < 0.85 * np.std(0.02 * X[:, 0] ** 3)


@pytest.mark.parametrize(("n", "limit"), [(800, 0.08), (30_000, 0.03)])
def test_heavy_tails_are_ranked(rng, n, limit):
    X, y = draw(rng, n, 2)
    tails = np.tan(np.pi * (X - 0.5)) ** 3
    model = FourierClassifier().fit(tails, y)
    assert {scaling for _, scaling, _ in model.components_} == {"rank"}
    assert rmse(model, tails, wave(X)) < limit


def test_a_feature_that_underflows_is_still_ranked(rng):
    X, y = draw(rng, 5_000, 1)
    tiny = np.exp(-740 * X)
    assert rmse(FourierClassifier().fit(tiny, y), tiny, wave(X)) < 0.08


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_units_do_not_matter(rng, scale, offset):
    X, y = draw(rng, 20_000, 1)
    assert rmse(FourierClassifier().fit(X * scale + offset, y), X * scale + offset, wave(X)) < 0.02


@PATHS
def test_far_queries_get_the_value_at_the_edge(rng, n, m):
    X, y = draw(rng, n, m)
    model = FourierClassifier().fit(X, y)
    far = model.predict_proba([[-1e300] * m, [1e300] * m])
    assert_array_equal(far, model.predict_proba([X.min(axis=0), X.max(axis=0)]))
    assert ((far > 0) & (far < 1)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: FourierClassifier().fit(X, 0 * y), "one class"),
        (lambda X, y: FourierClassifier().fit(X, y, sample_weight=y), "one class"),
        (lambda X, y: FourierClassifier().fit(X, y, sample_weight=y - 0.5), "Negative"),
        (lambda X, y: FourierClassifier(basis="tree").fit(X, y), "basis must be"),
        (lambda X, y: FourierClassifier(domain=[0, 1]).fit(X, y), "domain must have shape"),
        (lambda X, y: FourierClassifier(domain=[[0, 1], [0, 0.5]]).fit(X, y), "Column 1 holds"),
        (lambda X, y: FourierClassifier().partial_fit(X, y), "needs classes"),
        (lambda X, y: FourierClassifier().partial_fit(X, y, classes=[1, 2]), "label 0 is not"),
        (lambda X, y: streaming(X, y).partial_fit(X, y, [0, 1, 2]), "differs"),
        (lambda X, y: FourierClassifier(domain=[[0, np.inf]] * 2).fit(X, y), "finite pair"),
        (lambda X, y: FourierClassifier(calibrate="no").fit(X, y), "calibrate must be"),
        (lambda X, y: FourierClassifier().fit(X * 1e-310, y), "too extreme"),
        (lambda X, y: FourierClassifier().fit(X * 1e305, y), "too extreme"),
        (lambda X, y: FourierClassifier().fit(X, y, 1e307 + y), "too large to sum"),
    ],
)
def test_bad_input(rng, call, message):
    with pytest.raises(ValueError, match=message):
        call(*draw(rng, 30, 2))


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", None],
        ["a", "b", np.nan],
        np.array(["a", "b", np.nan]),
        np.array(["2020", "2021", "NaT"], "datetime64[Y]"),
        np.ma.masked_equal([0, 1, -1], -1),
        np.array(["a", "b", np.nan], object),
        np.array([0, 1, pd.NA], object),
        pd.Series(["a", "b", pd.NA], dtype="string"),
        pd.Series([True, False, pd.NA], dtype="boolean"),
        pd.Series([0, 1, pd.NA], dtype="Int64"),
        pd.Series(["a", "b", None], dtype="category"),
    ],
)
@pytest.mark.parametrize("estimator", [FourierClassifier, TorusRegressor])
def test_a_missing_label_is_named(estimator, labels):
    with pytest.raises(ValueError, match=r"y contains (None|nan|NaN|<NA>|masked)"):
        estimator().fit(np.eye(3), labels)


@pytest.mark.parametrize(("n", "m", "callers"), [(20_000, 3, 1), (2_000, 4, 1), (5_000, 1, 2)])
def test_threads_change_neither_the_model_nor_the_limit_on_blas(rng, n, m, callers):
    X, y = draw(rng, n, m)
    expected = FourierClassifier().fit(X, y).predict_proba(X)
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(2) as pool:
        limits = threadpool_info()
        for model in pool.map(lambda _: FourierClassifier().fit(X, y), range(callers)):
            assert_allclose(model.predict_proba(X), expected, atol=1e-4)
        assert threadpool_info() == limits


FIT_FORK_FIT = """
import os, signal, sys
import numpy as np
from regression import FourierClassifier, TorusRegressor

X = np.random.default_rng(0).random((20_000, 2))
y = X[:, 0] > X[:, 1]

def fit():
    TorusRegressor(solver="nufft").fit(X, y).predict(X)
    FourierClassifier().fit(X[:40], y[:40])
    return FourierClassifier().fit(X[:, :1], y).score(X[:, :1], y)

before = fit()
assert "dask" not in sys.modules
if os.fork() == 0:
    signal.alarm(60)
    os._exit(fit() != before)
sys.exit(os.wait()[1] != 0 or fit() != before)
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_fit_fork_fit():
    root = Path(regression.__file__).parents[1]
    subprocess.run([sys.executable, "-c", FIT_FORK_FIT], cwd=root, check=True, timeout=120)
