"""Holds BLAS to one thread while our own threads call it.

The limit of the OpenBLAS in NumPy's wheels is for the whole process. That of MKL, and of OpenBLAS
built on OpenMP, is for the thread that sets it. So both kinds are set.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_process_limit = ExitStack()
_holders: set[object] = set()
_is_limited = ContextVar("is_limited", default=False)


@cache
def _blas() -> ThreadpoolController:
    # Only libraries that are loaded by now are found, and SciPy's wheels have a BLAS of their own.
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")


def _unlimited() -> list[str]:
    """The libraries that would start threads, if this thread called them."""
    return [blas.filepath for blas in _blas().lib_controllers if blas.num_threads != 1]


def _hold(holder: object) -> None:
    with _lock:
        _holders.add(holder)
        # A limit that is already in place may be lifted meanwhile, and must not be put back.
        if len(_holders) == 1 and _unlimited():
            # Only the thread that set a limit may lift it, and the first caller may leave first.
            keeper, limit = _process_limit.enter_context(ThreadPoolExecutor(1)), ExitStack()
            _process_limit.callback(keeper.submit, limit.close)
            keeper.submit(lambda: limit.enter_context(_blas().limit(limits=1))).result()


def _release(holder: object) -> None:
    with _lock:
        _holders.discard(holder)
        if not _holders:
            _process_limit.close()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS in this thread, and in the process until the last overlapping caller leaves."""
    with ExitStack() as stack:
        stack.callback(_release, stack)
        _hold(stack)
        if libraries := _unlimited():
            stack.enter_context(_blas().select(filepath=libraries).limit(limits=1))
        stack.callback(_is_limited.reset, _is_limited.set(True))
        yield


def with_callers_limit(task: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Carry this thread's limit, if it has one, to the thread that will run the task."""
    return single_threaded_blas()(task) if _is_limited.get() else task
