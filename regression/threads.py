"""Work in blocks, on threads that stand in for those of BLAS.

BLAS gains little from threads on matrices of a few hundred rows, and NumPy's other loops have none.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_PER_THREAD = 8

_owner = threading.Lock()  # BLAS's limit may be for the whole process, so one caller sets it
_local = threading.local()

usable_cores = cache(cpu_count)  # it heeds a container's quota, which BLAS does not


def blocks(n_rows: int, rows_per_block: int = 1 << 15) -> list[slice]:
    """Split ``range(n_rows)`` into slices, to keep temporaries small."""
    step = max(1, rows_per_block)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Give `spread` as many threads as BLAS is allowed, unless another caller has them."""
    with ExitStack() as stack:
        if _owner.acquire(blocking=False):
            stack.callback(_owner.release)
            n_threads = min((library["num_threads"] for library in _blas().info()), default=1)
            if n_threads > 1:
                stack.enter_context(_blas().limit(limits=1))
                n_threads = min(n_threads, usable_cores())
                # MKL, and OpenBLAS built on OpenMP, keep a limit for each thread.
                pool = ThreadPoolExecutor(n_threads, initializer=partial(_blas().limit, limits=1))
                stack.callback(pool.shutdown, cancel_futures=True)
                _local.team = pool, n_threads
                stack.callback(delattr, _local, "team")
        yield


def blas_threads() -> AbstractContextManager:
    """Lend the threads back to BLAS, for work on one large matrix."""
    return _blas().limit(limits=_local.team[1]) if hasattr(_local, "team") else nullcontext()


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map in order: on the threads of `own_threads` where this thread holds them."""
    if len(items) < 2 or not hasattr(_local, "team"):
        yield from map(function, items)
        return
    pool, n_threads = _local.team
    # Results wait in memory until they are taken, so only a batch is started at a time.
    for batch in blocks(len(items), _TASKS_PER_THREAD * n_threads):
        yield from pool.map(function, items[batch])
