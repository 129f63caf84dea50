"""How kernels are compiled: on first use, cached on disk, and free of the GIL.

Kernels never allocate; their callers pass scratch arrays. That lets Numba drop its reference
counting, whose atomic operations would have threads contend for every array that they share.
"""

import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from knncut.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls.

    It may return numbers, but no NamedTuple: Numba runs Python code to build one, and crashes if
    Ctrl-C is pending then.
    """
    compiled = numba.jit(nopython=True, nogil=True, **OPTIONS)(function)
    # Where the module's own code cannot be read back, each process compiles for itself.
    with suppress(OSError, AttributeError, ValueError):
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. From Python it stays plain Python."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `subroutine`, for the few lines inside a hot loop."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def _is_ours(compilation: Any) -> bool:
    return (compilation.data["dispatcher"].py_func.__module__ or "").startswith("knncut.")


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, compilation: Any) -> None:
        if _is_ours(compilation) and not self.given:
            self.given = True
            logging.getLogger("knncut").warning(
                "knncut: compiling kernels for this machine. This takes some seconds, "
                "and the result is cached for later runs."
            )

    def on_end(self, compilation: Any) -> None:
        """There is nothing to add."""


class _CollectorPause(event.Listener):
    """Holds off the garbage collector while a kernel compiles, which it would slow by a tenth."""

    # Numba compiles under a global lock, and a kernel's subroutines inside the kernel's turn.
    paused_for = None

    def on_start(self, compilation: Any) -> None:
        if gc.isenabled() and _is_ours(compilation):
            self.paused_for = compilation.data["dispatcher"]
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
event.register("numba:compile", _CollectorPause())
