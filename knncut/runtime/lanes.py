"""Lets a kernel work on one function, or on `LANES` of them at once in a SIMD register.

A *block* is a vector, or an array of `LANES` columns. `load` and `store` move one of its rows,
and arithmetic on rows is written as on floats. Numba vectorises no sum over a vertex's edges by
itself, and eight such sums cost hardly more than one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from knncut.runtime import simd
from knncut.runtime.arrays import Floats
from knncut.runtime.compiler import OPTIONS
from knncut.runtime.workers import Workers, blocks

LANES = 8
_ROW_BYTES = 8 * LANES
_INLINED: Any = {**OPTIONS, "forceinline": True}


def zeros(shape: tuple[int, ...]) -> Floats:
    """A block whose rows are each one cache line."""
    memory = np.zeros(math.prod(shape) + LANES)
    start = -memory.ctypes.data % _ROW_BYTES // 8
    return memory[start : start + len(memory) - LANES].reshape(shape)


def map_blocks(
    task: Callable[..., Floats],
    arrays: list[Floats],
    workers: Workers,
    stage: str,
    max_width: int = LANES,
) -> Floats:
    """Run a task on the arrays' columns, a block at a time, and set its results side by side."""

    def run(columns: slice) -> Floats:
        width = columns.stop - columns.start
        if width == 1:
            return task(*(array[:, columns.start].copy() for array in arrays))[:, None]
        # Spare lanes repeat the last column, so they need no special case.
        padded = np.minimum(columns.start + np.arange(LANES), columns.stop - 1)
        return task(*(array.take(padded, axis=1) for array in arrays))[:, :width]

    return np.hstack(workers.map(run, blocks(arrays[0].shape[1], max_width), stage))


def load(block: Floats, row: int) -> Any:
    """block[row]."""
    return block[row]


def store(block: Floats, row: int, value: Any) -> None:
    """block[row] = value."""
    block[row] = value


@overload(load, jit_options=_INLINED, strict=False)
def _compile_load(block: Any, row: Any) -> Callable[..., Any]:
    return load if block.ndim == 1 else lambda block, row: simd.load(block, row * LANES, LANES)


@overload(store, jit_options=_INLINED, strict=False)
def _compile_store(block: Any, row: Any, value: Any) -> Callable[..., None]:
    return (
        store
        if block.ndim == 1
        else lambda block, row, value: simd.store(block, row * LANES, value)
    )
