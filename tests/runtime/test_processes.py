import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import knncut

WIDE = np.random.default_rng(0).random((3000, 12))


def labels_of(X, n_jobs=2):
    return knncut.cheeger(X, n_clusters=3, n_jobs=n_jobs).labels


def blas_threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def run_python(code, **environment):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("X", [WIDE, np.random.default_rng(0).random((40_000, 2))])
def test_the_number_of_threads_does_not_matter(X):
    expected = labels_of(X, n_jobs=1)
    assert all(np.array_equal(labels_of(X, n_jobs), expected) for n_jobs in (2, 5))


def test_threads_can_fit_at_once_and_leave_nothing_behind():
    expected, pools, n_threads = labels_of(WIDE), blas_threads(), threading.active_count()
    with ThreadPoolExecutor(3) as callers:
        assert all(np.array_equal(found, expected) for found in callers.map(labels_of, [WIDE] * 6))
    assert (blas_threads(), threading.active_count()) == (pools, n_threads)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_fork_fit():
    expected = labels_of(WIDE)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(labels_of, [WIDE]).get(60), expected)


def test_joblib_workers_can_cut_a_memory_mapped_graph():
    graph = knncut.knn_graph(WIDE)
    jobs = [joblib.delayed(knncut.cheeger)(data, n_clusters=3) for data in (graph, WIDE)]
    for cut in joblib.Parallel(2, max_nbytes=100)(jobs):
        assert np.array_equal(cut.labels, labels_of(WIDE))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX timer")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_work_and_its_threads(n_jobs):
    # Left alone, this would take many minutes.
    graph = knncut.knn_graph(np.random.default_rng(0).random((200_000, 3)))
    labels_of(WIDE)
    n_threads, previous = (
        threading.active_count(),
        signal.signal(signal.SIGALRM, signal.default_int_handler),
    )
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            knncut.cheeger(graph, n_clusters=500, effort="thorough", n_jobs=n_jobs)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert threading.active_count() == n_threads


def test_a_warm_run_is_silent_and_imports_nothing_heavy():
    labels_of(WIDE[:, :2])
    finished = run_python(
        """
import sys, numpy, knncut
knncut.cheeger(numpy.random.default_rng(0).random((3000, 2)))
print(*{"sklearn", "networkx", "cvxpy", "pandas", "matplotlib", "tqdm"} & set(sys.modules), end="")
"""
    )
    assert finished.stdout == finished.stderr == ""


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_progress_shows_in_a_terminal_or_on_request(terminal, progress, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("knncut.runtime.workers._QUIET_SECONDS", 0)
    knncut.cheeger(WIDE, n_clusters=5, progress=progress)
    assert ("searching" in screen.getvalue()) == shown
