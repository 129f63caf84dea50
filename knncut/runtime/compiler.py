"""How kernels are compiled: on first use, cached on disk, and free of the GIL.

Kernels never allocate; their callers pass scratch arrays. That lets Numba drop its reference
counting, whose atomic operations would have threads contend for every array that they share.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


_IMPORT = re.compile(rb"^from (knncut[\w.]*) import (\w*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]


@cache
def _sources(path: Path) -> dict[Path, bytes]:
    """The text of a module, and of all of the package's modules that it imports, however deeply."""
    sources = {path: path.read_bytes()}
    for module, name in _IMPORT.findall(sources[path]):
        stem = _ROOT.joinpath(*module.decode().split("."))
        imported = (stem / name.decode() if stem.is_dir() else stem).with_suffix(".py")
        sources |= _sources(imported) if imported.is_file() else {}
    return sources


class _KernelCache(FunctionCache):
    """Numba stamps a kernel by its own file, and would miss a change in a subroutine."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = _sources(Path(function.__code__.co_filename)).values()
        self._cache_file._source_stamp = hashlib.sha256(b"".join(sources)).hexdigest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.jit(nopython=True, nogil=True, **OPTIONS)(function)
    # With nowhere to write a cache, each process compiles for itself.
    with suppress(RuntimeError, AttributeError):
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. From Python it stays plain Python."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `subroutine`, for the few lines inside a hot loop."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("knncut.") and not self.given:
            self.given = True
            logging.getLogger("knncut").warning(
                "knncut: compiling kernels for this machine. This takes some seconds, "
                "and the result is cached for later runs."
            )

    def on_end(self, compilation: Any) -> None:
        """There is nothing to add."""


event.register("numba:compile", _CompileNotice())
