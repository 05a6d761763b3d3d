"""Single machine operations that numba has no name for. LLVM fits each to the processor at hand."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64, void
from numba.core import cgutils
from numba.extending import intrinsic

from twinsift.arrays import Bytes

_I1, _I8, _I32, _I64 = map(ir.IntType, (1, 8, 32, 64))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(array.data, [args[1]]), to.as_pointer())


def _popcount(_: Any, bits: Any) -> Any:
    return int64(uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _lowest_bit(_: Any, bits: Any) -> Any:
    return int64(uint64), lambda _, builder, __, args: builder.cttz(args[0], _I1(0))


def _bit_length(_: Any, bits: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.sub(_I64(64), builder.ctlz(args[0], _I1(0)))

    return int64(uint64), build


def _folded_product(_: Any, a: Any, b: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _I64)

    return uint64(uint64, uint64), build


def _eight_bytes(_: Any, data: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _I64), align=1)

    return uint64(data, int64), build


def _bytes_between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_I8, 64)
        block = builder.load(_pointer(context, builder, signature, args, vector), align=1)
        above = builder.sub(block, vector([low.literal_value] * 64))
        width = vector([high.literal_value - low.literal_value] * 64)
        return builder.bitcast(builder.icmp_unsigned("<=", above, width), _I64)

    return (uint64(data, int64, low, high), build) if isinstance(low, types.Literal) else None


def _prefetch(_: Any, data: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _pointer(context, builder, signature, args, _I8)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return void(data, uint64), build


popcount: Callable[[np.uint64], int] = intrinsic(_popcount)
lowest_bit: Callable[[np.uint64], int] = intrinsic(_lowest_bit)
"""The position of the lowest bit that is set, or 64."""
bit_length: Callable[[np.uint64], int] = intrinsic(_bit_length)
folded_product: Callable[[np.uint64, np.uint64], np.uint64] = intrinsic(_folded_product)
"""The two halves of a 128-bit product, XORed."""
eight_bytes: Callable[[Bytes, int], np.uint64] = intrinsic(_eight_bytes)
"""The bytes from a position on as one number, the first lowest."""
bytes_between: Callable[[Bytes, int, int, int], np.uint64] = intrinsic(prefer_literal=True)(
    _bytes_between
)
"""A bit for each of the 64 bytes from a position on: whether it lies between two literals."""
prefetch: Callable[[Any, np.uint64], None] = intrinsic(_prefetch)
"""Start to fetch an array's entry into the cache."""
