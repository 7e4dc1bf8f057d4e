"""Short vectors as single values in a kernel, with `+`, `-`, `*` and `/` lane by lane.

Numba keeps an array of running sums in memory, which is several times slower. These are LLVM's
portable vectors, which it maps to whatever registers the processor has. A product and a sum are
fused where the processor can. Nothing here checks bounds.

A kernel calls an intrinsic without its first parameter, the typing context. Above each stands
the same operation in NumPy, which takes its place under NUMBA_DISABLE_JIT=1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, from_dtype, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hpcfs.core.arrays import Array

CACHE_LINE = 64


def _intrinsic(in_numpy: Callable[..., Any]) -> Any:
    return (lambda _: in_numpy) if vars(config).get("DISABLE_JIT") else extending.intrinsic


class _NumpyVector(np.ndarray):
    """A vector outside compiled code. It is a value, so `+=` and `-=` make a new one."""

    __iadd__: Any = np.ndarray.__add__
    __isub__: Any = np.ndarray.__sub__


def _lanes(array: Array, row: int, width: int) -> Array:
    return array.reshape(-1)[int(row) * width :][:width].view(_NumpyVector)


class _Vector(types.Type):
    def __init__(self, item: types.Float, width: int) -> None:
        self.item, self.width = item, width
        super().__init__(f"{width} lanes of {item}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        item = manager.lookup(vector.item).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.width))


def vector_type(dtype: type, width: int) -> tuple[Any, Any]:
    """Return the two intrinsics that make vectors of this type and width: `load` and `spread`."""
    vector = _Vector(from_dtype(np.dtype(dtype)), width)

    @_intrinsic(lambda array, row: _lanes(array, row, width).copy())
    def load(typing: Any, array: Any, row: Any) -> Any:
        """Return one row of a C-ordered array that is seen as rows of `width`."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_row(context, builder, array, vector, *arguments), align=4)

        return vector(array, types.int64), generate

    @_intrinsic(lambda number: np.full(width, number, dtype).view(_NumpyVector))
    def spread(typing: Any, number: Any) -> Any:
        """Return one number in every lane."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            zeros = context.get_value_type(vector)(None)
            first = builder.insert_element(zeros, arguments[0], cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, width)(None))

        return vector(vector.item), generate

    return load, spread


def aligned_zeros(*shape: int) -> Array:
    """Return float64 zeros that start on a cache line, so that no row straddles one needlessly."""
    size = math.prod(shape)
    memory = np.zeros(size + CACHE_LINE // 8)
    skip = -memory.ctypes.data % CACHE_LINE // 8
    return memory[skip : skip + size].reshape(shape)


def _row(context: Any, builder: Any, kind: Any, vector: _Vector, array: Any, row: Any) -> Any:
    assert kind.dtype == vector.item and kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, context.get_value_type(vector).as_pointer()), [row])


def _define(instruction: str, *symbols: Callable[[Any, Any], Any]) -> None:
    def result_type(typing: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Vector) and a == b else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(result_type)
        lower_builtin(symbol, _Vector, _Vector)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


@_intrinsic(lambda array, row, vector: np.copyto(_lanes(array, row, len(vector)), vector))
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Overwrite the row that `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, array, vector, *arguments[:2]), align=4)

    return types.void(array, types.int64, vector), generate


@_intrinsic(lambda array, row, vector: store(array, row, _lanes(array, row, len(vector)) + vector))
def add_to(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Add to the row that `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row(context, builder, array, vector, *arguments[:2])
        total = builder.fadd(builder.load(address, align=4), arguments[2], flags=["contract"])
        builder.store(total, address, align=4)

    return types.void(array, types.int64, vector), generate


@_intrinsic(np.sqrt)
def square_root(typing: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = arguments[0].type, f"llvm.sqrt.v{a.width}f{a.item.bitwidth}"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return builder.call(root, arguments)

    return a(a), generate


@_intrinsic(lambda a, b: np.maximum(a, b))
def larger(typing: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return a(a, a), generate


@_intrinsic(lambda test, value: (test > 0).choose(0, value))
def where_positive(typing: Any, test: Any, value: Any) -> Any:
    """Return `value` in the lanes where `test` > 0, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = arguments[0].type(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[1], zeros)

    return test(test, test), generate


def _comparison(relation: str, holds: np.ufunc) -> Any:
    @_intrinsic(lambda a, b: sum(1 << int(lane) for lane in np.flatnonzero(holds(a, b))))
    def compare(typing: Any, a: Any, b: Any) -> Any:
        """Return an integer whose bit i tells whether the relation holds in lane i."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            bits = builder.bitcast(builder.fcmp_ordered(relation, *arguments), ir.IntType(a.width))
            return builder.zext(bits, ir.IntType(64))

        return types.int64(a, a), generate

    return compare


above, at_least = _comparison(">", np.greater), _comparison(">=", np.greater_equal)


@_intrinsic(lambda bits: int(bits & -bits).bit_length() - 1)
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit, of which there must be one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@_intrinsic(lambda array, place, count: None)
def prefetch(typing: Any, array: Any, place: Any, count: Any) -> Any:
    """Start to load `count` items of a C-ordered array into the cache, from its flat `place` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, first = context.make_array(array)(context, builder, arguments[0]).data, arguments[1]
        stop = builder.add(first, arguments[2])
        step = cgutils.intp_t(8 * CACHE_LINE // array.dtype.bitwidth)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        with cgutils.for_range_slice(builder, first, stop, step) as (item, _):
            address = builder.bitcast(builder.gep(data, [item]), cgutils.voidptr_t)
            builder.call(hint, [address, to_read, every_cache, as_data])

    return types.void(array, types.intp, types.intp), generate
