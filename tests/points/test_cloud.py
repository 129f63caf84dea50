import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import blobs
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import knncut
from knncut.points.distinct import rank_distinct
from knncut.runtime.workers import Workers


@given(seed=st.integers(0, 10**6), giant=st.sampled_from([1.0, 1e30]), is_sparse=st.booleans())
def test_ranks_merge_exactly_the_copies_in_any_row_order(seed, giant, is_sparse):
    rng = np.random.default_rng(seed)
    # A giant column swamps the projection, so that distinct rows tie there.
    cells = rng.integers(-1, 2, (60, 4)) * [giant, 1, 1, 1]
    wrap, order = sparse.csr_array if is_sparse else np.array, rng.permutation(60)
    row_of_rank, rank_of_row = rank_distinct(wrap(cells), Workers())
    assert len(row_of_rank) == len(np.unique(cells, axis=0))
    assert np.array_equal(cells[row_of_rank][rank_of_row], cells)
    assert np.array_equal(rank_distinct(wrap(cells[order]), Workers())[1], rank_of_row[order])


def test_many_copies_do_not_spoil_the_clusters():
    X, truth = blobs([3000] * 3, [[0, 0], [12, 0], [6, 10]], spread=2)
    cut = knncut.cheeger(X.round(), 10, n_clusters=3)
    assert cut.graph.mass.max() > 10
    assert cut.graph.mass.sum() == cut.sizes.sum() == 9000
    assert adjusted_rand_score(truth, cut.labels) > 0.95


@pytest.mark.parametrize("n_columns", [2, 30])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.float32, 1, 1e4),
        (np.float64, 1, 1e9),
        (np.float32, 1e-30, 0),
        (np.float32, 1e30, 0),
        (np.float64, 1e-30, 0),
        (np.float64, 1e-300, 0),
        (np.float64, 1e300, 0),
    ],
)
def test_offsets_and_scales_do_not_change_the_graph(n_columns, dtype, scale, offset):
    stored = (np.random.default_rng(0).normal(size=(500, n_columns)) * scale + offset).astype(dtype)
    tamed = (stored.astype(np.float64) - offset) / scale
    difference = knncut.knn_graph(stored).adjacency - knncut.knn_graph(tamed).adjacency
    assert abs(difference).max() < 1e-8


def test_multiples_of_a_row_are_one_vertex_under_cosine():
    rows = np.random.default_rng(0).random((50, 6))
    graph = knncut.knn_graph(np.vstack([rows, 3 * rows, 0.1 * rows]), metric="cosine")
    assert graph.mass.tolist() == [3] * 50


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
def test_a_zero_row_under_cosine_is_named(wrap):
    cells = np.random.default_rng(0).random((30, 12))
    cells[4] = 0
    with pytest.raises(ValueError, match="Row 4 "):
        knncut.knn_graph(wrap(cells), metric="cosine")


def test_a_dominant_column_is_named_at_the_callers_line():
    cells = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1000, 1]
    with pytest.warns(knncut.KnncutWarning, match="column 'income'") as caught:
        knncut.cheeger(pd.DataFrame(cells, columns=["age", "income", "height"]))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("ignore:The spread of")
@pytest.mark.parametrize("n_columns", [2, 12])
def test_a_value_that_swamps_all_distances_is_an_error(n_columns):
    X = np.random.default_rng(0).random((200, n_columns))
    X[5, 1] = -np.inf
    with pytest.raises(ValueError, match=r"-1\.8e\+308"):
        knncut.knn_graph(np.nan_to_num(X))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_other_metrics_survive_extreme_scales_and_warn_of_units(scale):
    X = np.random.default_rng(0).random((200, 2))
    plain, scaled = (knncut.knn_graph(X * unit, metric="manhattan") for unit in (1, scale))
    assert abs(plain.adjacency - scaled.adjacency).max() < 1e-9
    with pytest.warns(knncut.KnncutWarning, match="column 0"):
        knncut.knn_graph(X * [1000, 1] * scale, metric="manhattan")


def test_rows_with_the_same_support_are_copies_under_jaccard():
    counts = np.random.default_rng(0).poisson(1, (2000, 4))
    assert knncut.knn_graph(counts[counts.any(axis=1)], metric="jaccard").n_vertices == 15


@pytest.mark.parametrize("place", [[48.9, 2.4], [-1.3, 36.8]])
def test_haversine_refuses_degrees(place):
    degrees = place + np.random.default_rng(0).normal(0, 0.01, (50, 2))
    with pytest.raises(ValueError, match=r"numpy\.radians"):
        knncut.knn_graph(degrees, metric="haversine")
    assert knncut.knn_graph(np.radians(degrees), metric="haversine").n_vertices == 50
