"""Runs a library's solver in a child process, the only place where it can always be stopped.

HiGHS, Clarabel and SuperLU heed Ctrl-C and time limits late or never. A child also keeps their
thread pools out of a process that may fork. One idle child is kept for the next call, because
importing cvxpy takes longer than most small solves.
"""

import atexit
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Self, TypeVar

Result = TypeVar("Result")

_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_POLL_SECONDS = 0.05

_idle: list[subprocess.Popen[bytes]] = []


class Isolated:
    """A child process for the length of a `with` block.

    A call that is still running at `deadline`, a reading of `time.monotonic`, raises
    `TimeoutError`; so does every later one. During a call, `meanwhile` does short steps of the
    caller's own work, and returns whether it has more.
    """

    def __init__(self, deadline: float, meanwhile: Callable[[], bool] = lambda: False) -> None:
        self._deadline, self._meanwhile = deadline, meanwhile
        self._child = _take_child()
        self._courier = ThreadPoolExecutor(1, thread_name_prefix="knncut")
        self._busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._busy or _idle:
            self._child.kill()
            self._courier.shutdown()
            _dismiss(self._child)
        else:
            self._courier.shutdown()
            self._exchange(("keep", object, ()))
            _idle.append(self._child)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return function(*arguments)."""
        return self._ask("call", function, arguments)

    def keep(self, factory: Callable[..., Callable[..., Any]], *arguments: Any) -> None:
        """Build a callable object, and leave it in the child for `call_kept`."""
        self._ask("keep", factory, arguments)

    def call_kept(self, *arguments: Any) -> Any:
        """Call the object that `keep` built last."""
        return self._ask("call", None, arguments)

    def _ask(self, *request: Any) -> Any:
        if time.monotonic() >= self._deadline:
            raise TimeoutError
        self._busy = True
        reply = self._courier.submit(self._exchange, request)
        # Short waits, since on Windows Ctrl-C does not end a long one.
        while not wait([reply], 0 if self._meanwhile() else _POLL_SECONDS).done:
            if time.monotonic() >= self._deadline:
                raise TimeoutError
        result, error = reply.result()
        self._busy = False
        if error is not None:
            raise error
        return result

    def _exchange(self, request: tuple[Any, ...]) -> tuple[Any, Exception | None]:
        assert self._child.stdin
        assert self._child.stdout
        try:
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildProcessError(
                f"The solver's process ended with exit code {self._child.wait()}; it may have "
                'run out of memory. method="multilevel" needs no such process.'
            ) from None


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        child = _idle.pop()
        if child.poll() is None:
            return child
        _dismiss(child)
    return subprocess.Popen(
        [sys.executable, "-W", "ignore", "-c", _SERVE, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(child: subprocess.Popen[bytes]) -> None:
    # In a forked copy of the parent this only closes the pipes: the child is not its own to kill.
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _dismiss_idle() -> None:
    while _idle:
        _dismiss(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_dismiss_idle)


def serve() -> None:
    """Answer requests in the child until the parent closes the pipe, or dies."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    kept: Any = None

    def answer(verb: str, function: Any, arguments: tuple[Any, ...]) -> None:
        nonlocal kept
        try:
            result = (function or kept)(*arguments)
            if verb == "keep":
                kept, result = result, None
            reply = pickle.dumps((result, None))
        except Exception as error:
            reply = pickle.dumps((None, error))
        replies.write(reply)
        replies.flush()

    # Solving on another thread leaves this one free to notice that the parent has gone.
    solver = ThreadPoolExecutor(1)
    try:
        while True:
            solver.submit(answer, *pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)
