import compileall
import importlib
import shutil
import sys

import numba
import pytest

from knncut.runtime import compiler, kernel_cache

SOURCES = {
    "__init__": "",
    "unrelated": "",
    "first": "",
    "constants": "STEP = 1\n",
    "second": """
from knncut.runtime.compiler import subroutine
from toy.constants import (
    STEP,
)
@subroutine
def step(x):
    return x + STEP
""",
    "kernels": """
from knncut.runtime.compiler import kernel
from toy import first, second
@kernel
def advance(x):
    return second.step(x)
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "site" / "toy"
    folder.mkdir(parents=True)
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "user_cache_dir", lambda *_: tmp_path / "home")
    return folder


def run(argument=1):
    """The result of the kernel as a new process would find it, and whether it was compiled."""
    importlib.invalidate_caches()
    kernel_cache.source_digest.cache_clear()
    kernel_cache._read_module.cache_clear()
    try:
        advance = importlib.import_module("toy.kernels").advance
        return advance(argument), bool(advance.stats.cache_misses)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]


def test_a_change_in_anything_imported_is_compiled_in(package):
    assert [run(), run(0.5), run(), run(0.5)] == [(2, True), (1.5, True), (2, False), (1.5, False)]
    (package / "unrelated.py").write_text("OTHER = 1")
    assert run() == (2, False)
    (package / "constants.py").write_text("STEP = 2")
    assert [run(), run()] == [(3, True), (3, False)]
    assert len(list(package.rglob("*.nbc"))) == 2


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-9] + bytes(9)])
def test_a_damaged_file_is_replaced(package, damage):
    run()
    (file,) = package.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(2, True), (2, False)]


def test_a_full_disk_costs_only_time(package, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    run()
    monkeypatch.setattr("pathlib.Path.write_bytes", refuse)
    assert run() == (2, False)
    (package / "constants.py").write_text("STEP = 2")
    assert [run(), run()] == [(3, True), (3, True)]


def test_an_install_without_source_files_is_cached(package):
    compileall.compile_dir(package, legacy=True, quiet=1)
    for source in package.glob("*.py"):
        source.unlink()
    assert [run(), run()] == [(2, True), (2, False)]


def test_a_zipped_install_is_cached_in_the_users_folder(package, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(shutil.make_archive(tmp_path / "toy", "zip", package.parent))
    assert [run(), run()] == [(2, True), (2, False)]
    assert len(list((tmp_path / "home").rglob("*.nbc"))) == 1


def test_compiling_is_announced_once(monkeypatch, caplog):
    monkeypatch.setattr(compiler._NOTICE, "given", False)
    for function in (lambda: 1, lambda: 2):
        function.__module__ = "knncut.runtime"
        numba.njit(function)()
    assert caplog.text.count("compiling kernels") == 1
