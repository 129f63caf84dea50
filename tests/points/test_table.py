import datetime

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import knncut

DAYS = [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]


class Indexable:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        pytest.fail("An unknown type was read.")


def memory_mapped(cells, folder):
    np.save(folder / "cells.npy", cells)
    return np.load(folder / "cells.npy", mmap_mode="r")


CONTAINERS = {
    "uint8": lambda cells, _: cells.astype(np.uint8),
    "float16": lambda cells, _: cells.astype(np.float16),
    "float32": lambda cells, _: cells.astype(np.float32),
    "big-endian": lambda cells, _: cells.astype(">f8"),
    "fortran": lambda cells, _: np.asfortranarray(cells),
    "list": lambda cells, _: cells.tolist(),
    "pandas": lambda cells, _: pd.DataFrame(cells),
    "nullable pandas": lambda cells, _: pd.DataFrame(cells).astype("Int64"),
    "polars": lambda cells, _: pl.DataFrame(cells),
    "csr": lambda cells, _: sparse.csr_matrix(cells),
    "coo of uint8": lambda cells, _: sparse.coo_array(cells.astype(np.uint8)),
    "lil": lambda cells, _: sparse.lil_array(cells),
    "memory-mapped": memory_mapped,
}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_columns", [3, 20])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_cut(container, n_columns, metric, tmp_path):
    cells = np.random.default_rng(0).integers(0, 6, (300, n_columns)) * 50.0
    cells[:, 0] += 1
    expected = knncut.cheeger(cells, 10, metric=metric)
    cut = knncut.cheeger(CONTAINERS[container](cells, tmp_path), 10, metric=metric)
    assert abs(cut.graph.adjacency - expected.graph.adjacency).max() < 1e-9
    assert np.array_equal(cut.labels, expected.labels)


def test_booleans_count_as_zero_and_one():
    cells = np.random.default_rng(0).random((200, 12)) < 0.5
    assert (knncut.knn_graph(cells).adjacency != knncut.knn_graph(cells * 1.0).adjacency).nnz == 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
def test_the_input_is_never_changed(metric, wrap):
    cells = np.random.default_rng(0).random((100, 12))
    given = wrap(cells)
    knncut.knn_graph(given, 5, metric=metric)
    knncut.epsilon_graph(given, 0.5, metric=metric)
    assert np.array_equal(given.toarray() if sparse.issparse(given) else given, cells)
    assert sparse.issparse(given) or given.flags.writeable


def test_sparse_rows_stay_sparse():
    # As a dense array this would take 16 GB.
    rows = np.repeat(np.arange(2000), 3)
    columns = np.random.default_rng(0).integers(0, 300, len(rows)) * 3000
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(2000, 10**6))
    assert knncut.knn_graph(X, 5).n_rows == 2000


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_cell_that_is_not_finite_is_named(wrap, value, word):
    cells = np.ones((30, 12))
    cells[7, 11] = value
    with pytest.raises(ValueError, match=f"{word} at row 7, column 11"):
        knncut.cheeger(wrap(cells), 5)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[1, "a"], [2, "b"]], dtype=object), "'a' at row 0, column 1"),
        (pd.DataFrame({"x": [1, 2], "y": pd.array([1, None])}), "row 1, column 'y'"),
        (pl.DataFrame({"x": [1, 2], "y": [1.0, None]}), "NaN at row 1, column 'y'"),
        (np.ma.masked_equal([[1, 2], [3, 9]], 9), "masked cell at row 1, column 1"),
        (list(np.ma.masked_equal([[1, 2], [3, 9]], 9)), "masked cell at row 1, column 1"),
        (da.ma.masked_equal(da.eye(4), 1), "masked cell at row 0, column 0"),
        (da.ma.masked_equal(da.eye(12)[:11], 1), "masked cell at row 0, column 0"),
        (pl.DataFrame({"x": [1, 2], "day": DAYS}), "'day' of X holds dates"),
        (pd.DataFrame({"x": [1, 2], "day": pd.to_datetime(DAYS)}), "'day' of X holds dates"),
        (pl.DataFrame({"x": [1, 2]}).lazy(), r"got polars\.[\w.]*LazyFrame"),
        (Indexable(), r"got [\w.]*test_table\.Indexable"),
        ([Indexable()], r"got [\w.]*test_table\.Indexable"),
        ([[1, 2], [3]], "same length"),
        ([], "no rows"),
        (np.empty((0, 3)), "no rows"),
        (np.empty((3, 0)), "no columns"),
        (np.arange(5), r"reshape\(-1, 1\)"),
        (np.ones((4, 2), dtype=complex), "real numbers"),
        ("points.csv", "got str"),
    ],
)
def test_bad_tables_are_explained(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        knncut.cheeger(X, 10)


def test_too_many_columns_are_refused_at_once():
    X = sparse.csr_array(([1.0, 2.0], ([0, 1], [5, 2**30])), shape=(2, 2**31))
    with pytest.raises(ValueError, match="2,147,483,648 columns, and the limit is 33,554,432"):
        knncut.knn_graph(X)


def test_a_copy_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="A copy of X as floats needs about"):
        knncut.epsilon_graph(np.broadcast_to(np.uint8(1), (2**30, 2**14)), 1)
