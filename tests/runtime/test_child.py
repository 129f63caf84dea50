import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import networkx as nx
import numpy as np
import psutil
import pytest

import knncut
from knncut.runtime.child import Isolated, _dismiss_idle

POINTS = np.random.default_rng(0).random((40, 2))


def labels_by_every_method(_=None):
    methods = ("spectral", "tv", "exact")
    return [knncut.cheeger(POINTS, 6, method=method).labels.tolist() for method in methods]


def test_results_errors_and_kept_objects_come_back():
    with Isolated(np.inf) as child:
        assert child.call(print, "noise on the child's standard output") is None
        child.keep(partial, pow, 2)
        assert child.call_kept(5) == 32
        with pytest.raises(ZeroDivisionError):
            child.call(divmod, 1, 0)
        first_pid = child.call(os.getpid)
    with Isolated(np.inf) as child:
        assert child.call(os.getpid) == first_pid != os.getpid()


def test_a_deadline_kills_the_child():
    with Isolated(np.inf) as child:
        pid = child.call(os.getpid)
    with Isolated(time.monotonic() + 0.1) as child, pytest.raises(TimeoutError):
        child.call(time.sleep, 1000)
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; os.write(2, b'no licence'); os._exit(7)", "(?s)exit code 7.*no licence"),
        ("raise BaseException('a panic')", "(?s)exit code 1.*a panic"),
    ],
)
def test_a_child_that_dies_reports_its_own_error(code, message):
    with Isolated(np.inf) as child, pytest.raises(ChildProcessError, match=message) as error:
        child.call(exec, code)
    assert "memory" not in str(error.value)


def test_python_may_print_as_it_starts(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('hello' * 50_000, end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    _dismiss_idle()
    with Isolated(time.monotonic() + 60) as child:
        assert child.call(len, bytes(10**6)) == 10**6


def test_a_busy_child_ends_with_its_parent():
    script = """
import os, threading, time
from knncut.runtime.child import Isolated
child = Isolated(float("inf"))
print(child.call(os.getpid), flush=True)
threading.Timer(0.1, os._exit, [0]).start()
child.call(time.sleep, 1000)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pid = int(subprocess.check_output([sys.executable, "-c", script], env=environment))
    for _ in range(1000):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
    pytest.fail("the child is still running")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX timer")
def test_ctrl_c_stops_a_solve_and_leaves_nothing_running():
    hard = nx.random_regular_graph(6, 300, seed=0)
    knncut.cheeger(hard)
    with Isolated(np.inf) as child:
        pid = child.call(os.getpid)
    n_threads = threading.active_count()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            knncut.cheeger(hard, method="exact")
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert threading.active_count() == n_threads
    assert not psutil.pid_exists(pid)


def test_threads_can_solve_at_once():
    expected = labels_by_every_method()
    with ThreadPoolExecutor(2) as callers:
        assert list(callers.map(labels_by_every_method, range(2))) == [expected] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_gets_a_child_of_its_own():
    expected = labels_by_every_method()
    with Isolated(np.inf) as child:
        pid = child.call(os.getpid)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(labels_by_every_method).get(60) == expected
    with Isolated(np.inf) as child:
        assert child.call(os.getpid) == pid


def test_joblib_workers_can_solve_on_a_read_only_graph():
    graph, methods = knncut.knn_graph(POINTS, 6), ("spectral", "tv", "exact")
    jobs = [joblib.delayed(knncut.cheeger)(graph, method=method) for method in methods]
    # One batch keeps the work in one worker, which then starts one solver's process.
    cuts = joblib.Parallel(2, batch_size=3, max_nbytes=100)(jobs)
    assert [cut.labels.tolist() for cut in cuts] == labels_by_every_method()


def test_the_callers_own_work_goes_on_during_a_call():
    steps = iter(range(50))
    with Isolated(np.inf, meanwhile=lambda: next(steps, None) is not None) as child:
        child.call(time.sleep, 0.2)
    assert next(steps, None) is None
