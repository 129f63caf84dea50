"""Times the calls of a race in a warm process, which is killed when a call takes too long."""

import ctypes
import multiprocessing
import time
import warnings
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks.survey.race import Finished, Heat, Race, memory_of

OURS = "ours"
PEER_SECONDS = 20
_OUR_SECONDS = 120
_REPEAT_SECONDS = 0.5
_MAX_REPEATS = 25
# A peer this many times slower than another, and slow, sits out the larger sizes.
_OUTCLASSED = 3


class Result(NamedTuple):
    """`seconds` is the limit if the call was stopped, and then the rest is unknown."""

    caller: str
    seconds: float
    extra_bytes: int | None = None
    score: float | None = None


def races_of(area: str) -> list[Race]:
    return import_module(f"benchmarks.survey.{area}").RACES


class Runner:
    """Runs the races of one area."""

    def __init__(self, area: str) -> None:
        self._area = area
        self._start()

    def _start(self) -> None:
        self._pool = multiprocessing.get_context("spawn").Pool(1)
        self._worker = psutil.Process(self._pool.apply(_pid))

    def close(self) -> None:
        for child in self._worker.children(recursive=True):
            child.kill()
        self._pool.terminate()

    def run(self, number: int, n_sizes: int | None = None) -> list[tuple[Result, Result]]:
        """At each size, our result and the fastest peer's."""
        sizes, outcomes = races_of(self._area)[number].sizes[:n_sizes], []
        peers = self._pool.apply(_peers, (self._area, number, sizes[0]))
        for size in sizes:
            ours = self._time(number, size, OURS, _OUR_SECONDS)
            results = [self._time(number, size, peer, PEER_SECONDS) for peer in peers]
            best = min(results, key=lambda run: run.seconds) if results else outcomes[-1][1]
            outcomes.append((ours, best))
            slow = min(PEER_SECONDS, max(_REPEAT_SECONDS, _OUTCLASSED * best.seconds))
            peers = [run.caller for run in results if run.seconds < slow]
        return outcomes

    def _time(self, number: int, size: int, caller: str, limit: float) -> Result:
        job = self._area, number, size, caller
        self._pool.apply(_warm_up, job)
        try:
            return self._pool.apply_async(_measure, job).get(limit)
        except multiprocessing.TimeoutError:
            self.close()
            self._start()
            return Result(caller, limit)


def _pid() -> int:
    warnings.simplefilter("ignore")
    return psutil.Process().pid


@lru_cache(2)
def _heat(area: str, number: int, size: int) -> Heat:
    return races_of(area)[number].prepare(size)


def _peers(area: str, number: int, size: int) -> list[str]:
    return list(_heat(area, number, size).peers)


def _call(heat: Heat, caller: str) -> Callable[[], Any]:
    return heat.ours if caller == OURS else heat.peers[caller]


@lru_cache
def _run_smallest(area: str, number: int, caller: str) -> None:
    _call(_heat(area, number, races_of(area)[number].sizes[0]), caller)()


def _warm_up(area: str, number: int, size: int, caller: str) -> None:
    _run_smallest(area, number, caller)
    _heat(area, number, size)
    # The last caller's BLAS and OpenMP threads spin for a while after it returns.
    time.sleep(0.15)


def _measure(area: str, number: int, size: int, caller: str) -> Result:
    heat = _heat(area, number, size)
    call = _call(heat, caller)
    # Freed memory goes back to the system, so that the peak is this call's own.
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    held, seconds = memory_of("self", "VmRSS"), []
    while len(seconds) < _MAX_REPEATS and sum(seconds[len(seconds) > 1 :]) < _REPEAT_SECONDS:
        outcome, start = None, time.perf_counter()
        outcome = call()
        seconds.append(time.perf_counter() - start)
        if len(seconds) == 1:
            extra_bytes = memory_of("self", "VmHWM") - held
    if isinstance(outcome, Finished):
        extra_bytes = outcome.peak_bytes
    score = float(heat.score(outcome)) if heat.score else None
    return Result(caller, float(np.median(seconds[1:] or seconds)), extra_bytes, score)
