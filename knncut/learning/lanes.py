"""Lets a kernel work on one function, or on `LANES` of them at once in a SIMD register.

A *block* is a vector, or an array of `LANES` columns. `load` and `store` move one of its rows,
and arithmetic on rows is written as on floats. Numba vectorises no sum over a vertex's edges by
itself, and eight such sums cost hardly more than one.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers, blocks

LANES = 8
_ROW_BYTES = 8 * LANES
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)

# Like `runtime.compiler.inlined`, but the function writes the instructions itself.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic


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


class _Row(types.Type):
    """Numba's type for a row of `LANES` floats."""


_ROW = _Row("lanes")
register_model(_Row)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _row_type(block: Any) -> Any:
    if block.layout != "C" or block.dtype != types.float64:
        raise TypeError(f"A block must be a C-ordered array of float64; got {block}.")
    return _ROW if block.ndim == 2 else types.float64


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, row_kind = signature.args[:2]
    block = context.make_array(kind)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], row_kind, types.intp)
    index = [row, row.type(0)][: kind.ndim]
    cell = cgutils.get_item_pointer(
        context, builder, kind, block, index, boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(cell, context.get_value_type(_row_type(kind)).as_pointer())


@intrinsic
def load(typing: Any, block: Any, row: Any) -> Any:
    """block[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _row_type(block)(block, row), emit


@intrinsic
def store(typing: Any, block: Any, row: Any, value: Any) -> Any:
    """block[row] = value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.none(block, row, _row_type(block)), emit


@intrinsic
def sqrt(typing: Any, row: Any) -> Any:
    """The square root of a row or a float."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f64" if row == _ROW else "llvm.sqrt.f64"
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return row(row), emit


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    row = ir.Constant(_VECTOR, None)
    for lane in range(LANES):
        row = builder.insert_element(row, value, ir.IntType(32)(lane))
    return row


def _define(function: Any, emit: Callable[..., Any]) -> None:
    """Extend a function of two floats to a row and a row or a float, in either order."""
    pairs = [(_ROW, _ROW), (_ROW, types.float64), (types.float64, _ROW)]
    type_callable(function)(lambda _: lambda left, right: _ROW if (left, right) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(
            lambda _, builder, __, values: emit(builder, *(_broadcast(builder, v) for v in values))
        )


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.select(
        builder.fcmp_ordered(comparison, left, right), left, right
    )


for _function, _emit in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    min: _choose("<"),
    max: _choose(">"),
}.items():
    _define(_function, _emit)
