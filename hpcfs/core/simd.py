"""Short vectors as single values in a kernel, with `+`, `-`, `*` and `/` lane by lane.

Numba keeps an array of running sums in memory, which is several times slower. These are LLVM's
portable vectors, which it maps to whatever registers the processor has. A product and a sum are
fused where the processor can. Nothing here checks bounds.

Each intrinsic is written as the LLVM code that it emits. A kernel calls it without `builder`.
"""

import math
import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, from_dtype, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hpcfs.core.arrays import Array

CACHE_LINE = 64


def _intrinsic(signature: Callable[..., Any], in_numpy: Callable[..., Any]) -> Any:
    """Make an intrinsic of a function on LLVM's values, to which an array is a pointer to its data.

    `signature` gives its Numba type from those of the arguments. `in_numpy` is the same operation
    in NumPy, which takes its place under NUMBA_DISABLE_JIT=1.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
            values = list(arguments)
            for place, kind in enumerate(typed.args):
                if isinstance(kind, types.Array):
                    values[place] = context.make_array(kind)(context, builder, values[place]).data
            return emit(builder, *values)

        return extending.intrinsic(wraps(emit)(lambda _, *kinds: (signature(*kinds), generate)))

    return (lambda _: in_numpy) if vars(config).get("DISABLE_JIT") else decorate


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
    """Return the two intrinsics that make vectors of this type and width: `load` and `splat`."""
    vector = _Vector(from_dtype(np.dtype(dtype)), width)
    llvm_type = ir.VectorType(ir.DoubleType() if dtype is np.float64 else ir.FloatType(), width)

    @_intrinsic(
        lambda array, row: vector(_rows_of(vector, array), types.int64),
        lambda array, row: _lanes(array, row, width).copy(),
    )
    def load(builder: Any, array: Any, row: Any) -> Any:
        """Return one row of a C-ordered array that is seen as rows of `width`."""
        return builder.load(_address(builder, array, row, llvm_type), align=4)

    @_intrinsic(lambda x: vector(vector.item), lambda x: _lanes(np.full(width, x, dtype), 0, width))
    def splat(builder: Any, number: Any) -> Any:
        """Return one number in every lane."""
        first = builder.insert_element(llvm_type(None), number, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, width)(None))

    return load, splat


def aligned_zeros(*shape: int) -> Array:
    """Return float64 zeros that start on a cache line, so that no row straddles one needlessly."""
    size = math.prod(shape)
    memory = np.zeros(size + CACHE_LINE // 8)
    skip = -memory.ctypes.data % CACHE_LINE // 8
    return memory[skip : skip + size].reshape(shape)


def _rows_of(vector: _Vector, array: types.Array) -> types.Array:
    assert array.dtype == vector.item and array.layout == "C"
    return array


def _address(builder: Any, array: Any, row: Any, llvm_type: Any) -> Any:
    return builder.gep(builder.bitcast(array, llvm_type.as_pointer()), [row])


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


def _writes(array: types.Array, row: types.Integer, vector: _Vector) -> Any:
    return types.void(_rows_of(vector, array), types.int64, vector)


@_intrinsic(_writes, lambda array, row, new: np.copyto(_lanes(array, row, len(new)), new))
def store(builder: Any, array: Any, row: Any, vector: Any) -> None:
    """Overwrite the row that `load` would read."""
    builder.store(vector, _address(builder, array, row, vector.type), align=4)


@_intrinsic(_writes, lambda array, row, x: store(array, row, _lanes(array, row, len(x)) + x))
def add_to(builder: Any, array: Any, row: Any, vector: Any) -> None:
    """Add to the row that `load` would read."""
    address = _address(builder, array, row, vector.type)
    total = builder.fadd(builder.load(address, align=4), vector, flags=["contract"])
    builder.store(total, address, align=4)


def _call(builder: Any, function: str, a: Any) -> Any:
    """Apply one of LLVM's own functions to each lane."""
    kind, name = a.type, f"llvm.{function}.v{a.type.count}{a.type.element.intrinsic_name}"
    declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    return builder.call(declared, [a])


@_intrinsic(lambda a: a(a), np.sqrt)
def square_root(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", a)


@_intrinsic(lambda a: a(a), np.abs)
def absolute(builder: Any, a: Any) -> Any:
    return _call(builder, "fabs", a)


@_intrinsic(lambda a, b: a(a, a), lambda a, b: (a < b).choose(b, a))
def smaller(builder: Any, a: Any, b: Any) -> Any:
    """Return the smaller in each lane, and `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_intrinsic(lambda a, b: a(a, a), lambda a, instead: np.isnan(a).choose(a, instead))
def unless_nan(builder: Any, a: Any, instead: Any) -> Any:
    """Return `a`, with `instead` in the lanes where it is NaN."""
    return builder.select(builder.fcmp_ordered("ord", a, a), a, instead)


@_intrinsic(lambda a, b: a(a, a), np.maximum)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_intrinsic(lambda a, b: a(a, a), lambda test, value: (test > 0).choose(0, value))
def where_positive(builder: Any, test: Any, value: Any) -> Any:
    """Return `value` in the lanes where `test` > 0, and zero in the others."""
    zeros = test.type(None)
    return builder.select(builder.fcmp_ordered(">", test, zeros), value, zeros)


def _comparison(relation: str, holds: np.ufunc) -> Any:
    def in_numpy(a: Array, b: Array) -> int:
        return sum(1 << int(lane) for lane in np.flatnonzero(holds(a, b)))

    @_intrinsic(lambda a, b: types.int64(a, a), in_numpy)
    def compare(builder: Any, a: Any, b: Any) -> Any:
        """Return an integer whose bit i tells whether the relation holds in lane i."""
        bits = builder.bitcast(builder.fcmp_ordered(relation, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64))

    return compare


above, at_least = _comparison(">", np.greater), _comparison(">=", np.greater_equal)


@_intrinsic(lambda bits: types.int64(types.int64), lambda bits: int(bits & -bits).bit_length() - 1)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit, of which there must be one."""
    return builder.cttz(bits, cgutils.true_bit)


@_intrinsic(lambda array, *_: types.void(array, types.intp, types.intp), lambda *_: None)
def prefetch(builder: Any, array: Any, place: Any, count: Any) -> None:
    """Start to load `count` items of a C-ordered array into the cache, from its flat `place` on."""
    ends = builder.gep(array, [place]), builder.gep(array, [builder.add(place, count)])
    first, stop = (builder.ptrtoint(end, cgutils.intp_t) for end in ends)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
    with cgutils.for_range_slice(builder, first, stop, cgutils.intp_t(CACHE_LINE)) as (line, _):
        address = builder.inttoptr(line, cgutils.voidptr_t)
        builder.call(hint, [address, to_read, every_cache, as_data])
