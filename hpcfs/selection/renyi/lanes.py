"""Sixteen float64 values that stay in vector registers: one lane for each round of a sweep.

Numba keeps an array of running sums in memory, which is several times slower. LLVM splits
these vectors to suit the processor. `Lanes` support * and / inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from hpcfs.arrays import Floats
from hpcfs.selection.prefetch import CACHE_LINE, intrinsic

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("SelectionLanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _LanesType()


def lane_rows(*shape: int) -> Floats:
    """Return zeros with a last axis of lanes, whose rows start on cache lines."""
    size = int(np.prod(shape)) * LANES
    memory = np.zeros(size + CACHE_LINE // 8)
    skip = -memory.ctypes.data % CACHE_LINE // 8
    return memory[skip : skip + size].reshape(*shape, LANES)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [row])


@intrinsic
def load(typing: Any, table: Any, row: Any) -> Any:
    """Return one row of a C-ordered array of lanes, counting rows over all its leading axes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=8)

    return _lanes(table, row), generate


@intrinsic
def store(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Overwrite the row that `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)

    return types.void(table, row, lanes), generate


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Return one number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), generate


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, operands)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a · b + c, fused where the processor can."""
    return _lanes(a, b, c), lambda _, builder, __, operands: _call(builder, "fmuladd", *operands)


@intrinsic
def square_root(typing: Any, a: Any) -> Any:
    return _lanes(a), lambda _, builder, __, operands: _call(builder, "sqrt", *operands)


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *operands), *operands)

    return _lanes(a, b), generate


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, pair: getattr(builder, instruction)(*pair)

    @overload(symbol)
    def on_lanes(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
