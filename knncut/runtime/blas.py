"""Holds BLAS to one thread while our own threads call it."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS until the last of any overlapping callers leaves: the setting is global."""
    global _holders
    with _lock:
        # A limit that is already in place may be lifted meanwhile, and must not be put back.
        if _holders == 0 and any(blas.num_threads != 1 for blas in _blas().lib_controllers):
            # Only the thread that set a limit may lift it, and the first caller may leave first.
            keeper = _limit.enter_context(ThreadPoolExecutor(1))
            limiter = keeper.submit(_blas().limit, limits=1).result()
            _limit.callback(keeper.submit, limiter.restore_original_limits)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
