import gc
from contextlib import suppress

import numba
import pytest
from numba.extending import overload

import knncut.runtime.compiler  # noqa: F401


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_collector_pauses_for_a_compilation_even_if_that_fails(was_enabled):
    seen = []

    def probe():
        pass

    overload(probe)(lambda: seen.append(gc.isenabled()))

    def untypable():
        probe()

    untypable.__module__ = "knncut.runtime.compiler"
    try:
        (gc.enable if was_enabled else gc.disable)()
        with suppress(numba.TypingError):
            numba.njit(untypable)()
        assert seen
        assert not any(seen)
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
