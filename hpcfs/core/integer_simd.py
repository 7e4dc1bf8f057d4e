"""Short vectors of integers as single values in a kernel, as `simd.py` has them of floats.

`+`, `-` and `*` go lane by lane, and wrap around. A vector takes its lanes' type from an array, so
one kernel serves several types. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hpcfs.core.arrays import Array
from hpcfs.core.simd import _intrinsic


class _Integers(types.Type):
    def __init__(self, item: Any, width: int) -> None:
        self.item, self.width = item, width
        super().__init__(f"{width} lanes of {item}")


@register_model(_Integers)
class _IntegersModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Integers) -> None:
        super().__init__(
            manager, vector, ir.VectorType(ir.IntType(vector.item.bitwidth), vector.width)
        )


def _address(builder: Any, array: Any, place: Any, width: int) -> Any:
    first = builder.gep(array, [place])
    return builder.bitcast(first, ir.VectorType(first.type.pointee, width).as_pointer())


def loader(width: int) -> Any:
    """Return the intrinsic that makes vectors of this width."""

    @_intrinsic(
        lambda array, place: _Integers(array.dtype, width)(_in_c_order(array), types.int64),
        lambda array, place: array.reshape(-1)[int(place) :][:width].copy(),
    )
    def load(builder: Any, array: Any, place: Any) -> Any:
        """Return the items of a C-ordered array from its flat `place` on."""
        return builder.load(_address(builder, array, place, width), align=1)

    return load


def _in_c_order(array: types.Array) -> types.Array:
    assert array.layout == "C"
    return array


@_intrinsic(
    lambda array, place, a: types.void(
        _in_c_order(array), types.int64, _Integers(array.dtype, a.width)
    ),
    lambda array, place, a: np.copyto(array.reshape(-1)[int(place) :][: len(a)], a),
)
def store(builder: Any, array: Any, place: Any, a: Any) -> None:
    """Overwrite the items that `load` would read."""
    builder.store(a, _address(builder, array, place, a.type.count), align=1)


@_intrinsic(lambda a, x: a(a, a.item), lambda a, x: np.full(len(a), x).astype(a.dtype))
def filled(builder: Any, a: Any, number: Any) -> Any:
    """Return a vector like `a`, with one number in every lane."""
    first = builder.insert_element(a.type(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, a.type.count)(None))


def _define(instruction: str, symbol: Callable[[Any, Any], Any]) -> None:
    def result_type(typing: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Integers) and a == b else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(symbol)(result_type)
    lower_builtin(symbol, _Integers, _Integers)(generate)


_define("add", operator.add)
_define("sub", operator.sub)
_define("mul", operator.mul)
_define("and_", operator.and_)
_define("or_", operator.or_)


def _of_unsigned(function: str, in_numpy: Callable[[Array, Array], Array]) -> Any:
    """Make an intrinsic of one of LLVM's functions of two vectors, whose lanes are not negative."""

    @_intrinsic(lambda a, b: a(a, a), in_numpy)
    def apply(builder: Any, a: Any, b: Any) -> Any:
        name = f"llvm.{function}.v{a.type.count}i{a.type.element.width}"
        kind = ir.FunctionType(a.type, [a.type, a.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b])

    return apply


larger, smaller = _of_unsigned("umax", np.maximum), _of_unsigned("umin", np.minimum)
excess = _of_unsigned("usub.sat", lambda a, b: np.maximum(a, b) - b)
"""a − b, or 0 in the lanes where that would be negative."""


@_intrinsic(lambda a: a(a), np.abs)
def absolute(builder: Any, a: Any) -> Any:
    zeros = a.type(None)
    return builder.select(builder.icmp_signed("<", a, zeros), builder.sub(zeros, a), a)


def _comparison(relation: str, holds: np.ufunc) -> Any:
    @_intrinsic(lambda a, b: a(a, a), lambda a, b: -holds(a, b).astype(a.dtype))
    def compare(builder: Any, a: Any, b: Any) -> Any:
        """Set all the bits of the lanes where the relation holds, which makes a signed one −1."""
        return builder.sext(builder.icmp_signed(relation, a, b), a.type)

    return compare


equal, unequal = _comparison("==", np.equal), _comparison("!=", np.not_equal)
above = _comparison(">", np.greater)
"""For signed lanes only."""


@_intrinsic(lambda a: types.boolean(a), np.any)
def any_lane(builder: Any, a: Any) -> Any:
    """Tell whether some lane is not zero."""
    whole = builder.bitcast(a, ir.IntType(a.type.count * a.type.element.width))
    return builder.icmp_unsigned("!=", whole, whole.type(0))


@_intrinsic(lambda a: a.item(a), np.max)
def largest(builder: Any, a: Any) -> Any:
    """Return the largest of the lanes, which are not negative."""
    name = f"llvm.vector.reduce.umax.v{a.type.count}i{a.type.element.width}"
    kind = ir.FunctionType(a.type.element, [a.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a])


def _bits_in_numpy(a: Array) -> int:
    return sum(1 << int(lane) for lane in np.flatnonzero(a))


@_intrinsic(lambda a: types.int64(a), _bits_in_numpy)
def nonzero_bits(builder: Any, a: Any) -> Any:
    """Return an integer whose bit i tells whether lane i, of at most 64, is not zero."""
    bits = builder.bitcast(builder.icmp_signed("!=", a, a.type(None)), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))
