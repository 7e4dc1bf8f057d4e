"""A row of eight float64 as one value in a kernel, with `+`, `-` and `*` lane by lane.

Numba's loop vectoriser cannot keep so short a row in registers. These are LLVM's portable
vectors, which it maps to whatever the processor has. Nothing here checks bounds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

from hpcfs.arrays import Floats

LANES = 8

intrinsic: Any = extending.intrinsic  # its type hints count `typing` as an argument

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZERO = _VECTOR(None)
_MATRIX = types.float64[:, ::1]


def lane_matrix(n_rows: int) -> Floats:
    """Return zeros in rows of `LANES`, each of which fills one cache line."""
    memory = np.zeros((n_rows + 1) * LANES)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + n_rows * LANES].reshape(n_rows, LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("float64 lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def result_type(typing: Any) -> Any:
        return lambda a, b: _lanes if a == b == _lanes else None

    @lower_builtin(symbol, _Lanes, _Lanes)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _address(context: Any, builder: Any, matrix: Any, row: Any) -> Any:
    data = context.make_array(_MATRIX)(context, builder, matrix).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row], source_etype=_VECTOR)


@intrinsic
def load(typing: Any, matrix: Any, row: Any) -> Any:
    """Return `matrix[row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=8, typ=_VECTOR)

    return _lanes(_MATRIX, types.int64), generate


@intrinsic
def store(typing: Any, matrix: Any, row: Any, value: Any) -> Any:
    """Do `matrix[row] = value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=8)

    return types.void(_MATRIX, types.int64, _lanes), generate


@intrinsic
def add_to(typing: Any, matrix: Any, row: Any, value: Any) -> Any:
    """Do `matrix[row] += value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, *arguments[:2])
        old = builder.load(address, align=8, typ=_VECTOR)
        builder.store(builder.fadd(old, arguments[2], flags=["contract"]), address, align=8)

    return types.void(_MATRIX, types.int64, _lanes), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """Return `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_ZERO, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), generate


@intrinsic
def where_positive(typing: Any, test: Any, value: Any) -> Any:
    """Return `value` in the lanes where `test` > 0, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], _ZERO), arguments[1], _ZERO)

    return _lanes(_lanes, _lanes), generate


@intrinsic
def any_positive(typing: Any, test: Any) -> Any:
    """Return whether `test` > 0 in any lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", arguments[0], _ZERO), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_lanes), generate
