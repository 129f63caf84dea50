"""Short vectors for kernels, which live in the processor's SIMD registers.

Numba vectorises only simple innermost loops, and pays a start-up cost for each. Here a kernel
`load`s a vector, computes on it as on a number, and `store`s it. A comparison gives an integer
mask with a bit for each lane. LLVM splits a vector into whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Like `runtime.compiler.inlined`, but the function writes the instructions itself.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic(prefer_literal=True)

_MASK = ir.IntType(64)


class Vector(types.Type):
    """Numba's type for `width` numbers."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@extending.register_model(Vector)
def _model(manager: Any, kind: Vector) -> Any:
    lane = manager.lookup(kind.dtype).get_value_type()
    return extending.models.PrimitiveModel(manager, kind, ir.VectorType(lane, kind.width))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    start = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for cell in (start, builder.add(start, start.type(vector.width - 1))):
            cgutils.do_boundscheck(context, builder, cell, array.nitems)
    cell = builder.gep(array.data, [start])
    return builder.bitcast(cell, context.get_value_type(vector).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    empty, first = ir.Constant(context.get_value_type(vector), None), ir.IntType(32)(0)
    all_first = ir.Constant(ir.VectorType(first.type, vector.width), None)
    return builder.shuffle_vector(builder.insert_element(empty, number, first), empty, all_first)


@intrinsic
def load(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """array.ravel()[start : start + width], for a C-ordered array and a constant width."""
    if array.layout != "C":
        return None
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return vector(array, start, width), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector into a C-ordered array, from array.ravel()[start] on."""
    if array.layout != "C" or array.dtype != vector.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return types.none(array, start, vector), emit


@intrinsic
def spread(typing: Any, number: Any, width: Any) -> Any:
    """A vector with the number in every lane."""
    vector = Vector(types.unliteral(number), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], number, vector)

    return vector(number, width), emit


@intrinsic
def choose(typing: Any, mask: Any, vector: Any, other: Any) -> Any:
    """The vector in the lanes of the mask, and the other vector or number in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(vector.width))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.width))
        rest = _as_vector(context, builder, values[2], other, vector)
        return builder.select(flags, values[1], rest)

    return vector(types.int64, vector, other), emit


@intrinsic
def first_lane(typing: Any, mask: Any) -> Any:
    """The lowest lane of a mask that is not 0. `mask &= mask - 1` then takes it out."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def count_lanes(typing: Any, mask: Any) -> Any:
    """How many lanes a mask has."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def doubled(typing: Any, vector: Any) -> Any:
    """A vector of floats in double precision."""
    result = Vector(types.float64, vector.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(result))

    return result(vector), emit


@intrinsic
def bits_of(typing: Any, value: Any) -> Any:
    """A float64, or a vector of them, seen as int64."""
    result = Vector(types.int64, value.width) if isinstance(value, Vector) else types.int64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(value), emit


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """The square root of a float, or of a vector of them."""
    name = (
        f"v{value.width}f{value.dtype.bitwidth}"
        if isinstance(value, Vector)
        else f"f{value.bitwidth}"
    )

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.{name}")
        return builder.call(root, values)

    return value(value), emit


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    is_whole = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(symbol, left, right)


def _mask(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    flags = _compare(symbol, builder, left, right)
    return builder.zext(builder.bitcast(flags, ir.IntType(left.type.count)), _MASK)


def _extreme(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(symbol, builder, left, right), left, right)


def _arithmetic(name: str, builder: Any, left: Any, right: Any) -> Any:
    is_whole = isinstance(left.type.element, ir.IntType)
    return getattr(builder, name if is_whole else f"f{name}")(left, right)


def _extend(function: Any, instructions: Callable[..., Any], gives_mask: bool = False) -> None:
    """Let a function of two numbers take a vector for either or both."""

    def result_of(left: Any, right: Any) -> Any:
        vectors = {kind for kind in (left, right) if isinstance(kind, Vector)}
        if len(vectors) != 1:
            return None
        return types.int64 if gives_mask else vectors.pop()

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        operands = zip(values, signature.args, strict=True)
        return instructions(builder, *(_as_vector(context, builder, *o, vector) for o in operands))

    extending.type_callable(function)(lambda _: result_of)
    for pair in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        extending.lower_builtin(function, *pair)(emit)


_extend(operator.add, partial(_arithmetic, "add"))
_extend(operator.iadd, partial(_arithmetic, "add"))
_extend(operator.sub, partial(_arithmetic, "sub"))
_extend(operator.mul, partial(_arithmetic, "mul"))
_extend(operator.truediv, partial(_arithmetic, "div"))
_extend(operator.and_, partial(_arithmetic, "and_"))
_extend(operator.or_, partial(_arithmetic, "or_"))
_extend(min, partial(_extreme, "<"))
_extend(max, partial(_extreme, ">"))
_extend(operator.lt, partial(_mask, "<"), gives_mask=True)
_extend(operator.le, partial(_mask, "<="), gives_mask=True)
_extend(operator.ne, partial(_mask, "!="), gives_mask=True)
