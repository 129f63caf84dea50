"""A thread pool that lives for one call, shows progress and stops on Ctrl-C.

Work is split into the same tasks on any number of threads, so results do not depend on it. No
thread outlives the call, which keeps a later fork safe.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

from knncut.runtime.blas import with_callers_limit
from knncut.runtime.resources import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 1.0
_ROWS_PER_TASK = 2**15


def blocks(length: int, block_length: int) -> list[slice]:
    """Cut range(length) into consecutive slices."""
    return [
        slice(start, min(start + block_length, length)) for start in range(0, length, block_length)
    ]


def row_blocks(n_rows: int) -> list[slice]:
    """Slices that are each worth a task, where a row takes some dozens of operations."""
    return blocks(n_rows, _ROWS_PER_TASK)


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Workers:
    """The threads of one call; use it in a `with` block.

    Parameters
    ----------
    n_jobs : int or None
        Threads to use: -1 for all cores, -2 for all but one, None for one.
    progress : bool or None
        Whether long work shows a bar; None shows it in a terminal or notebook.
    """

    def __init__(self, n_jobs: int | None = 1, progress: bool | None = False) -> None:
        n_jobs = 1 if n_jobs is None else n_jobs
        if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
            raise ValueError(f"n_jobs must be a whole number other than 0; got {n_jobs!r}.")
        self.count = int(n_jobs if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs))
        self._shows_progress = _someone_is_watching() if progress is None else progress
        self._quiet_until = time.monotonic() + (0 if progress else _QUIET_SECONDS)
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="knncut")
        self._owner = threading.get_ident()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped = True
        self._pool.shutdown(cancel_futures=True)

    def checkpoint(self) -> None:
        """End a task whose caller has gone. Long tasks call this between kernels."""
        if self._stopped:
            raise CancelledError

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str | None = None
    ) -> list[Result]:
        """Run the task on every item. Inside another task, it runs on that task's thread."""
        serial = self.count == 1 or len(items) == 1 or threading.get_ident() != self._owner
        results = map(task, items) if serial else self._pool.map(with_callers_limit(task), items)
        return list(self.track(results, len(items), stage))

    def track(self, steps: Iterable[Item], total: int, stage: str | None) -> Iterable[Item]:
        """Pass the steps through, under a progress bar if this stage is to show one."""
        if not (stage and self._shows_progress and threading.get_ident() == self._owner):
            return steps
        from tqdm import tqdm

        delay = max(0.0, self._quiet_until - time.monotonic())
        return tqdm(steps, desc=stage, total=total, delay=delay, leave=False)
