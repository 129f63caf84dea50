"""A race between a call of ours and a peer's, and how each is measured. Linux only."""

import ctypes
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_REPEAT_SECONDS = 0.3
_MAX_REPEATS = 15


class Calls(NamedTuple):
    """The two calls at one size, and how to score what either returns."""

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    score: Callable[[Any], float] | None = None


class Race(NamedTuple):
    """A job at a small and a large size. `prepare` is seeded, and is not timed."""

    name: str
    peer_name: str
    sizes: tuple[int, int]
    prepare: Callable[[int], Calls]
    score_name: str = ""


class Result(NamedTuple):
    """A call's median time, the memory that it added at its peak, and its score."""

    seconds: float
    extra_bytes: int
    score: float | None


class Finished(NamedTuple):
    """The most memory that a whole process held."""

    peak_bytes: int


def run(race: Race, n_sizes: int = 2) -> list[tuple[Result, Result]]:
    """Our result and the peer's at each size, after one untimed call of each at the smallest."""
    results: list[tuple[Result, Result]] = []
    for size in race.sizes[:n_sizes]:
        ours, peer, score = race.prepare(size)
        if not results:
            ours(), peer()
        results.append((_measure(ours, score), _measure(peer, score)))
    return results


def run_process(command: Sequence[str]) -> Finished:
    """Run a command. A call that returns this is charged the command's memory."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while True:
            with suppress(IndexError):  # A process that has just ended lists no memory.
                peak = _memory_of(process.pid, "VmHWM")
            with suppress(subprocess.TimeoutExpired):
                errors = process.communicate(timeout=0.02)[1]
                break
    if process.returncode:
        raise RuntimeError(f"{command} failed: {errors.decode()}")
    return Finished(peak)


def _measure(call: Callable[[], Any], score: Callable[[Any], float] | None) -> Result:
    # The last caller's BLAS and OpenMP threads spin for a while after it returns.
    time.sleep(0.1)
    # Freed memory goes back to the system, and the peak is reset, so that it is this call's own.
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    held, seconds = _memory_of("self", "VmRSS"), []
    while len(seconds) < _MAX_REPEATS and sum(seconds) < _REPEAT_SECONDS:
        outcome, start = None, time.perf_counter()
        outcome = call()
        seconds.append(time.perf_counter() - start)
    peak = _memory_of("self", "VmHWM") - held
    return Result(
        float(np.median(seconds)),
        outcome.peak_bytes if isinstance(outcome, Finished) else max(peak, 0),
        float(score(outcome)) if score else None,
    )


def _memory_of(process: int | str, field: str) -> int:
    """Bytes that a process holds ("VmRSS") or has held at most ("VmHWM")."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])
