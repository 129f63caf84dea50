"""Vector instructions that the searches need and Numba lacks, chiefly products of small integers.

With AVX-512 VNNI, one instruction multiplies four times as many bytes as it could floats.
Elsewhere the same codes are stored as floats. Targets are stored in panels of `PANEL` rows, in
which 32-bit words, of four bytes or one float, are interleaved: a load gets one word of each row.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from knncut.runtime import lanes
from knncut.runtime.arrays import Array
from knncut.runtime.simd import Vector, intrinsic

PANEL = 32
QUERIES_AT_ONCE = 8
# The instruction takes one factor unsigned, so a target's bytes are stored with this added.
BYTE_BIAS = 128

_LANES = 16
_INT32, _FLOAT = ir.IntType(32), ir.FloatType()


@cache
def _has(feature: str) -> bool:
    """Whether the processor that kernels are compiled for has this feature."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def code_type() -> type:
    """How codes are stored."""
    return np.int8 if _has("avx512vnni") else np.float32


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """Zeros that start at a cache line."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    return lanes.zeros((1 + n_bytes // 8,)).view(np.uint8)[:n_bytes].view(dtype).reshape(shape)


def _lanes(builder: Any, vector: Any, chosen: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(chosen))(list(chosen)))


def _add_byte_products(builder: Any, sums: Any, words: Any, word: Any) -> Any:
    """Add to each sum the dot product of four unsigned bytes with four signed ones."""
    kind = ir.FunctionType(sums.type, [sums.type] * 3)
    add = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
    return builder.call(add, [sums, words, word])


def _add_float_products(builder: Any, sums: Any, words: Any, word: Any) -> Any:
    return builder.fadd(sums, builder.fmul(words, word, flags=["contract"]), flags=["contract"])


@intrinsic
def multiply_panel(
    typing: Any, queries: Any, totals: Any, codes: Any, panel: Any, products: Any, column: Any
) -> Any:
    """Write the products of each row of `queries` with codes[panel] to products[:, column:].

    `totals` has the sum of each query's codes, by which the bias is taken out.
    """
    is_bytes = codes.dtype == types.int8
    number, add = (_INT32, _add_byte_products) if is_bytes else (_FLOAT, _add_float_products)
    vector, parts = ir.VectorType(number, _LANES), range(0, PANEL, _LANES)
    # The sums of one pass must fit in registers, which are fewer and shorter without AVX-512.
    rows = range(QUERIES_AT_ONCE)
    passes = [(rows[i::2], [part]) for part in parts for i in (0, 1)]
    passes = [(rows, list(parts))] if _has("avx512f") else passes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        queries, totals, codes, products = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 1, 2, 4)
        )

        def at(array: Any, index: list[Any], kind: Any) -> Any:
            address = builder.bitcast(array.data, ir.IntType(8).as_pointer())
            for axis, place in enumerate(index):
                stride = builder.extract_value(array.strides, axis)
                place = stride.type(place) if isinstance(place, int) else place
                address = builder.gep(address, [builder.mul(stride, place)])
            return builder.bitcast(address, kind.as_pointer())

        def repeated(value: Any) -> Any:
            one = builder.bitcast(value, ir.VectorType(number, 1))
            return _lanes(builder, one, [0] * _LANES)

        for rows, starts in passes:
            sums: dict[tuple[int, int], Any] = {}
            for row in rows:
                total = builder.load(at(totals, [row], _INT32))
                start = builder.mul(total, _INT32(-BYTE_BIAS)) if is_bytes else number(0)
                sums |= {
                    (row, p): cgutils.alloca_once_value(builder, repeated(start)) for p in starts
                }
            with cgutils.for_range(builder, builder.extract_value(codes.shape, 1)) as loop:
                for (row, lane), held in sums.items():
                    words = builder.load(at(codes, [values[3], loop.index, lane], vector), align=4)
                    word = builder.load(builder.gep(at(queries, [row], number), [loop.index]))
                    builder.store(add(builder, builder.load(held), words, repeated(word)), held)
            floats = ir.VectorType(_FLOAT, _LANES)
            for (row, lane), held in sums.items():
                total = builder.load(held)
                place = at(products, [row, builder.add(values[5], values[5].type(lane))], floats)
                builder.store(builder.sitofp(total, floats) if is_bytes else total, place, align=4)

    return types.none(queries, totals, codes, types.int64, products, types.int64), emit


@intrinsic
def converted(typing: Any, vector: Any, array: Any) -> Any:
    """The vector in the array's type of number. Floats that become integers must be whole."""
    source, result = vector.dtype, Vector(array.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if source == result.dtype:
            return values[0]
        narrow = builder.fptrunc if result.dtype in types.real_domain else builder.fptosi
        widen = builder.sitofp if result.dtype in types.real_domain else builder.sext
        convert = narrow if source in types.real_domain else widen
        return convert(values[0], context.get_value_type(result))

    return result(vector, array), emit


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while (half := rest.type.count // 2) > 0:
                parts = (_lanes(builder, rest, range(i, i + half)) for i in (0, half))
                rest = combine(builder, *parts)
            return builder.extract_element(rest, _INT32(0))

        return vector.dtype(vector), emit

    return intrinsic(reduce)


lane_sum = _reduction(lambda builder, a, b: builder.fadd(a, b))
lane_max = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.none(array, types.int64), emit


@intrinsic
def high_product(typing: Any, vector: Any, factor: Any) -> Any:
    """vector * factor >> 16, for 16-bit integers. Most processors do this in one instruction."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(_INT32, vector.width)
        one = builder.bitcast(values[1], ir.VectorType(values[1].type, 1))
        factors = _lanes(builder, one, [0] * vector.width)
        product = builder.mul(builder.sext(values[0], wide), builder.sext(factors, wide))
        return builder.trunc(builder.lshr(product, wide([16] * vector.width)), values[0].type)

    return vector(vector, types.int16), emit
