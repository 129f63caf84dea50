"""Keeps compiled kernels on disk, one file for each kernel and set of argument types.

Numba's own cache checks only the kernel's file, so it would miss a change in a subroutine, and it
fails on a full disk or a damaged file. Here each file starts with a checksum of its content and of
all that the machine code was made from. One that is stale, cut short or missing is compiled again.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_CONFIG: Any = numba.config


def _digest(*parts: object, content: bytes = b"") -> str:
    return hashlib.sha256(repr(parts).encode() + content).hexdigest()


@cache
def _read_module(name: str) -> tuple[str, tuple[str, ...], bool]:
    """The digest of a module's file, the names in its top-level code, and if it is a package."""
    spec: Any = find_spec(name)
    if spec is None:
        return "", (), False
    # The loader also reads from zip files, and from installs that have only bytecode.
    digest = _digest(content=spec.loader.get_data(spec.origin))
    return digest, spec.loader.get_code(name).co_names, spec.loader.is_package(name)


@cache
def source_digest(module: str) -> str:
    """A digest of a module and of all that it imports from its own package, however indirectly."""
    package = module.partition(".")[0]
    digests, pending = {}, [module]
    while pending:
        if (current := pending.pop()) in digests:
            continue
        digests[current], names, _ = _read_module(current)
        for imported in names:
            if imported.partition(".")[0] == package:
                pending.append(imported)
                if _read_module(imported)[2]:
                    # After `from package import a, b`, any of the names may be a submodule.
                    pending += [f"{imported}.{name}" for name in names if "." not in name]
    return _digest(sorted(item for item in digests.items() if item[1]))


class KernelCache(NullCache):
    """The files of one kernel, behind the interface that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source = source_digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        """The kernel for these argument types, or None if no sound file holds it."""
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                if checksum == self._checksum(path, content):
                    return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Write the kernel to the first folder that takes it, if any does."""
        # Such code holds addresses that are valid in this process alone.
        if cres.library.has_dynamic_globals:
            return
        content = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._checksum(path, content) + b"\n" + content)
                return

    def _checksum(self, path: Path, content: bytes) -> bytes:
        return _digest(path.name, self._source, numba.__version__, content=content).encode()

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        """Where the file may be. All are read, since one user may compile for another."""
        function = self._function
        variant = _digest(
            function.__module__,
            function.__qualname__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            str(signature),
            codegen.magic_tuple(),
            sys.implementation.cache_tag,
            _CONFIG.BOUNDSCHECK,
        )
        name = f"{function.__name__}.{variant[:16]}.nbc"
        # Several installs may share this folder, so each version of the source has its own part.
        shared = Path(_CONFIG.CACHE_DIR or user_cache_dir("numba", False), "knncut")
        shared = shared / self._source[:16] / name
        beside_module = Path(function.__globals__["__file__"]).with_name("__pycache__") / name
        return [shared, beside_module] if _CONFIG.CACHE_DIR else [beside_module, shared]
