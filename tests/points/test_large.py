import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client
from oracles import blobs
from scipy import sparse

import knncut
from knncut.neighbors.regions import search_region
from knncut.points import dask_rows, large

pytestmark = pytest.mark.filterwarnings("ignore:Small components")


@pytest.fixture(scope="module")
def points():
    """Two blobs, a fragment, and copies that lie far from their originals."""
    flat, _ = blobs([2500, 2000, 20], [[0, 0, 0], [5, 0, 0], [15, 15, 15]])
    rows = (flat + 9) @ np.random.default_rng(0).normal(size=(3, 24))
    return np.vstack([rows, rows[:300]]).astype(np.float32)


@pytest.fixture
def small_blocks(monkeypatch):
    for name, cells in [("LARGE_CELLS", 0), ("REGION_CELLS", 2**14), ("BLOCK_CELLS", 2**14)]:
        monkeypatch.setattr(large, name, cells)


def assert_same_cut(cut, expected):
    assert (cut.graph.adjacency != expected.graph.adjacency).nnz == 0
    assert cut.graph.neighbors == expected.graph.neighbors
    assert np.array_equal(cut.graph.mass, expected.graph.mass)
    assert np.array_equal(cut.fragments, expected.fragments)
    assert np.array_equal(cut.labels, expected.labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("neighbors", ["exact", "approximate"])
@pytest.mark.parametrize("home", ["disk", "dask"])
def test_blocks_give_the_cut_that_memory_gives(points, home, neighbors, metric, request, tmp_path):
    options = {"neighbors": neighbors, "metric": metric}
    expected = knncut.cheeger(points, **options)
    if home == "disk":
        request.getfixturevalue("small_blocks")
        np.save(tmp_path / "points.npy", points)
        stored = np.load(tmp_path / "points.npy", mmap_mode="r")
    else:
        stored = da.from_array(points, chunks=(700, -1))
    assert_same_cut(knncut.cheeger(stored, **options), expected)


def test_odd_chunks_are_accepted(points):
    split_columns = da.from_array(points, chunks=(1000, 7))
    unknown_sizes = da.from_array(points, chunks=(1000, -1))[
        da.arange(len(points), chunks=1000) >= 1500
    ]
    assert_same_cut(knncut.cheeger(split_columns), knncut.cheeger(points))
    assert_same_cut(knncut.cheeger(unknown_sizes), knncut.cheeger(points[1500:]))


@pytest.mark.parametrize(("n_columns", "metric"), [(2, "euclidean"), (12, "manhattan")])
def test_what_cannot_stay_in_blocks_is_loaded(points, n_columns, metric):
    rows = points[::4, :n_columns]
    expected = knncut.cheeger(rows, metric=metric)
    assert_same_cut(knncut.cheeger(da.from_array(rows, chunks=300), metric=metric), expected)
    with pytest.raises(MemoryError, match="Loading this Dask array"):
        knncut.knn_graph(da.ones((10**12, n_columns), chunks=(10**10, -1)), metric=metric)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: da.from_array(rows, chunks=(700, -1))])
def test_errors_name_the_row_of_the_whole_array(points, wrap):
    rows = points.copy()
    rows[3000] = 0
    with pytest.raises(ValueError, match="Row 3000 "):
        knncut.knn_graph(wrap(rows), metric="cosine")
    rows[3000, 5] = np.nan
    with pytest.raises(ValueError, match="row 3000, column 5"):
        knncut.knn_graph(wrap(rows))


@pytest.mark.usefixtures("small_blocks")
def test_a_large_array_is_never_copied_whole():
    rng = np.random.default_rng(0)
    rows = (rng.random((20_000, 3)) @ rng.random((3, 500)) * 80).astype(np.uint8)
    knncut.knn_graph(rows[:500], neighbors="approximate")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large, "REGION_CELLS", 2**19)
        patch.setattr(large, "BLOCK_CELLS", 2**18)
        patch.setattr("knncut.neighbors.cells._TRAINING_POINTS_PER_CELL", 4)
        tracemalloc.start()
        knncut.knn_graph(rows, n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 4 * rows.size


def test_no_task_gets_most_rows_and_few_pairs_of_regions_meet(points, monkeypatch):
    sizes, run_job = [], dask_rows._run_job

    def watch(task, convert, order, *rest):
        if task is search_region:
            sizes.append(len(order))
        return run_job(task, convert, order, *rest)

    monkeypatch.setattr(dask_rows, "_run_job", watch)
    with dask.config.set(scheduler="synchronous"):
        knncut.knn_graph(da.from_array(points, chunks=(700, -1)), neighbors="approximate")
    assert max(sizes) < len(points) / 7
    assert len(sizes) < 16 * 15 / 3


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_that_loses_a_worker_gives_the_same_labels(points, tmp_path):
    def die_on_the_twentieth_read(chunk):
        import os

        with (tmp_path / "reads").open("a") as log:
            log.write(".")
            if log.tell() >= 20 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(1)
        return chunk

    stored = da.from_array(points, chunks=(700, -1))
    stored = stored.map_blocks(die_on_the_twentieth_read, meta=points[:0])
    expected = knncut.cheeger(points, neighbors="approximate")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        assert_same_cut(knncut.cheeger(stored, neighbors="approximate"), expected)
    assert (tmp_path / "died").exists()


def test_estimators_fit_and_predict_on_rows_left_in_place(points, monkeypatch):
    stored = da.from_array(points, chunks=(700, -1))
    known = np.full(len(points), -1)
    known[[0, 3000]] = 0, 1
    for make in (knncut.CutClustering, knncut.SeededCutClassifier):
        with monkeypatch.context() as patch:
            patch.setattr(da.Array, "__array__", lambda *_, **__: pytest.fail("X was loaded"))
            fitted = make().fit(stored, known)
        queries = points[::40] + 0.01
        assert np.array_equal(fitted.predict(queries), make().fit(points, known).predict(queries))


def test_an_array_whose_rows_move_between_reads_is_refused(points):
    rng = np.random.default_rng(0)
    moving = da.from_array(points[:900], chunks=(300, -1)).map_blocks(
        lambda chunk: rng.permutation(chunk), meta=points[:0], name="moving"
    )
    with pytest.raises(ValueError, match=r"X\.persist\(\)"):
        knncut.knn_graph(moving)
    kept = moving.persist()
    assert (knncut.knn_graph(kept).adjacency != knncut.knn_graph(kept.compute()).adjacency).nnz == 0


def test_sparse_chunks_and_unknown_widths_are_accepted(points):
    stored, expected = da.from_array(points[:600], chunks=(200, -1)), knncut.knn_graph(points[:600])
    for odd in (stored.map_blocks(sparse.csr_matrix), stored[:, da.arange(24) >= 0]):
        assert abs(knncut.knn_graph(odd).adjacency - expected.adjacency).max() < 1e-6
