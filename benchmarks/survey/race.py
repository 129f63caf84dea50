"""What an area of the survey declares."""

import re
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


class Heat(NamedTuple):
    """One size of a race: the calls to time, and how to score what any of them returns."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    score: Callable[[Any], float] | None = None


class Race(NamedTuple):
    """A public call on one kind of input. `prepare` is seeded, and is not timed."""

    name: str
    sizes: tuple[int, ...]
    prepare: Callable[[int], Heat]
    score_name: str = ""


class Finished(NamedTuple):
    """What a whole process printed, and the most memory that it held."""

    output: str
    peak_bytes: int


def memory_of(process: int | str, field: str) -> int:
    """Bytes that a process holds ("VmRSS") or has held at most ("VmHWM"). Linux only."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def run_process(command: Sequence[str | Path]) -> Finished:
    """Run a command. A call that returns this is charged the command's memory."""
    peak = 0
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        while True:
            with suppress(IndexError):  # A process that has just ended lists no memory.
                peak = memory_of(process.pid, "VmHWM")
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=0.02)
                break
    if process.returncode:
        raise RuntimeError(f"{command} failed: {errors}")
    return Finished(output, peak)
