"""Runs a library's solver in a child process, the only place where it can always be stopped.

HiGHS, Clarabel and SuperLU heed Ctrl-C and time limits late or never. A child also keeps their
thread pools out of a process that may fork. One idle child is kept for the next call, because
importing cvxpy takes longer than most small solves.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import IO, Any, Self, TypeVar

Result = TypeVar("Result")

_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = b"knncut: ready\n"
_POLL_SECONDS = 0.05
_QUOTED_LINES = 10


class _Child:
    """A Python process that runs `serve`, with a log of what it prints."""

    def __init__(self) -> None:
        self._log = _open_log()
        self._is_ready = False
        self.process: Any = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )

    def exchange(self, request: tuple[Any, ...]) -> tuple[Any, Exception | None]:
        """Send a request, and wait for its result and its error."""
        # Python may print as it starts, before `serve` can keep the pipe for replies.
        self._is_ready = self._is_ready or any(
            line.endswith(_READY) for line in self.process.stdout
        )
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildProcessError(self._cause_of_death()) from None

    def dismiss(self) -> None:
        """End the process. In a forked copy of its parent, this only closes the pipes."""
        with suppress(OSError), self._log, self.process:
            self.process.kill()

    def _cause_of_death(self) -> str:
        code = self.process.wait()
        cause = f"ended with exit code {code}"
        if code < 0:
            cause = f"was ended by signal {-code} ({signal.strsignal(-code)})"
            cause += ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        self._log.seek(0)
        printed = self._log.read().decode(errors="replace").splitlines()[-_QUOTED_LINES:]
        message = f'The solver\'s process {cause}. method="multilevel" needs no such process.'
        return "\n".join([f"{message} Its last output:", *printed]) if printed else message


_idle: list[_Child] = []


class Isolated:
    """A child process for the length of a `with` block.

    A call that is still running at `deadline`, a reading of `time.monotonic`, raises
    `TimeoutError`; so does every later one. During a call, `meanwhile` does short steps of the
    caller's own work, and returns whether it has more.
    """

    def __init__(self, deadline: float, meanwhile: Callable[[], bool] = lambda: False) -> None:
        self._deadline, self._meanwhile = deadline, meanwhile
        self._child = _take_child()
        self._messenger = ThreadPoolExecutor(1, thread_name_prefix="knncut")
        self._busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._busy or _idle:
            self._child.process.kill()
            self._messenger.shutdown()
            self._child.dismiss()
        else:
            self._messenger.shutdown()
            self._child.exchange(("keep", object, ()))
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
        reply = self._messenger.submit(self._child.exchange, request)
        # Short waits, since on Windows Ctrl-C does not end a long one.
        while not wait([reply], 0 if self._meanwhile() else _POLL_SECONDS).done:
            if time.monotonic() >= self._deadline:
                raise TimeoutError
        result, error = reply.result()
        self._busy = False
        if error is not None:
            raise error
        return result


def _open_log() -> IO[bytes]:
    with suppress(OSError):
        return tempfile.TemporaryFile()
    return open(os.devnull, "r+b")


def _take_child() -> _Child:
    with suppress(IndexError):
        child = _idle.pop()
        if child.process.poll() is None:
            return child
        child.dismiss()
    return _Child()


@atexit.register
def _dismiss_idle() -> None:
    while _idle:
        _idle.pop().dismiss()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_dismiss_idle)


def serve() -> None:
    """Answer requests in the child until the parent closes the pipe, or dies."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replies.write(_READY)
    replies.flush()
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
    with _exiting_on_error():
        while True:
            solver.submit(_exiting_on_error()(answer), *pickle.load(sys.stdin.buffer))


@contextmanager
def _exiting_on_error() -> Iterator[None]:
    """End the child on what it cannot send back, such as a Rust panic, or the parent would hang."""
    try:
        yield
    except BaseException:
        try:
            traceback.print_exc()
        finally:
            os._exit(1)
