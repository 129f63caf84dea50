import itertools

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from regression import FourierClassifier, rows


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def draw(rng, n, m):
    X = rng.normal(size=(n, m))
    return X, np.array(["a", "b", "c"])[np.digitize(X[:, 0] + rng.normal(size=n), [0, 3.5])]


@pytest.mark.parametrize(
    ("n", "m", "basis"),
    [(20_000, 1, "auto"), (200, 2, "auto"), (12_000, 4, "cross"), (12_000, 4, "kernel")],
)
def test_chunks_give_the_model_of_memory(rng, n, m, basis):
    X, y = draw(rng, n, m)
    # Sorted by class, with repeats, a constant column, and a first chunk of no weight.
    order = np.r_[np.argsort(y), : n // 10]
    X, y = np.c_[X[order], np.ones(len(order))], y[order]
    weights = rng.integers(1, 4, len(X)) * (np.arange(len(X)) >= n // 5)
    chunked = FourierClassifier(basis=basis).fit(
        da.from_array(X, chunks=(n // 5, 2)), da.from_array(y, chunks=n // 3), weights
    )
    whole = FourierClassifier(basis=basis).fit(X, y, weights)
    assert chunked.components_ == whole.components_
    assert_allclose(chunked.predict_proba(X), whole.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("m", [1, 4])
def test_rows_are_never_gathered(rng, monkeypatch, m):
    X, y = draw(rng, 40_000, m)
    sizes, build = [], rows.Rows.__init__

    def record(self, points, *others, **named):
        sizes.append(len(points))
        build(self, points, *others, **named)

    monkeypatch.setattr(rows.Rows, "__init__", record)
    monkeypatch.setattr(da.Array, "__array__", None)
    FourierClassifier().fit(da.from_array(X, chunks=(5_000, m)), y == "a")
    assert 5_000 <= max(sizes) < 20_000


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
@pytest.mark.parametrize("two_classes", [False, True])
def test_predictions_are_lazy_and_allow_empty_and_unknown_chunks(rng, method, two_classes):
    X, y = draw(rng, 300, 2)
    X, y = np.sort(X, axis=0), y == "a" if two_classes else y
    lazy, kept = da.from_array(X, chunks=(60, 1)), X[:, 0] > -0.3
    chosen = lazy[:, 0] > -0.3
    model = FourierClassifier().fit(lazy[chosen], da.from_array(y, chunks=60)[chosen])
    expected = getattr(FourierClassifier().fit(X[kept], y[kept]), method)(X)
    for queries, wanted in ((lazy, expected), (lazy[chosen], expected[kept])):
        result = getattr(model, method)(queries)
        assert isinstance(result, da.Array)
        assert result.dtype == wanted.dtype
        (assert_array_equal if method == "predict" else assert_allclose)(result.compute(), wanted)


def test_on_a_client(rng):
    X, y = draw(rng, 9_000, 4)
    lazy = da.from_array(X, chunks=(3_000, 4))
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        probabilities = FourierClassifier().fit(lazy, y).predict_proba(lazy).compute()
    assert_allclose(probabilities, FourierClassifier().fit(X, y).predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: FourierClassifier().fit(X, y[1:]), "y has shape"),
        (lambda X, y: FourierClassifier().fit(X[:, 0], y), "two axes"),
        (lambda X, y: FourierClassifier().fit(X * np.nan, y), "NaN"),
        (lambda X, y: FourierClassifier().fit(X, X[:, 0]), "continuous"),
        (lambda X, y: FourierClassifier().fit(X, y, X[:, 0]), "Negative"),
        (lambda X, y: FourierClassifier().fit(X, y, 0 * X[:, 0]), "weight is zero"),
        (lambda X, y: FourierClassifier().fit(X, y, y == "a"), "one class"),
        (lambda X, y: FourierClassifier(domain=[[0, 1]] * 2).fit(X, y), "outside its domain"),
        (lambda X, y: FourierClassifier().fit(X, y).predict(X[:, :1]), "expecting 2 features"),
        (lambda X, y: FourierClassifier().fit(X, y).predict(X * np.nan).compute(), "NaN"),
    ],
)
def test_bad_input(rng, call, message):
    X, y = draw(rng, 30, 2)
    with pytest.raises(ValueError, match=message):
        call(da.from_array(X, chunks=(10, 2)), y)


def test_sparse_chunks_unknown_widths_and_near_copies(rng):
    X = rng.random((100, 4)).repeat(5, axis=0) + 1e-7 * rng.random((500, 4))
    y = (rng.random(100) < X[::5, 0]).repeat(5)
    chunks = da.from_array(X, chunks=(200, 2))
    expected = FourierClassifier().fit(X, y).predict_proba(X)
    for odd in (chunks.map_blocks(sparse.csr_array), chunks[:, chunks.sum(axis=0) > 0]):
        assert_allclose(FourierClassifier().fit(odd, y).predict_proba(odd), expected, atol=1e-4)
    with pytest.raises(ValueError, match="X contains masked"):
        FourierClassifier().fit(da.ma.masked_greater(chunks, 0.9), y)


def test_rows_that_change_places_between_readings_are_refused(rng):
    X, seeds = rng.random((300, 2)), itertools.count()

    def shuffle(block):
        return np.random.default_rng(next(seeds)).permutation(block)

    table = da.from_array(np.c_[X, X[:, 0] > 0.5]).map_blocks(shuffle, meta=X[:0])
    with pytest.raises(ValueError, match="persist"):
        FourierClassifier().fit(table[:, :2], X[:, 0] > 0.5)
