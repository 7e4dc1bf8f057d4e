"""A hint for kernels that know where they will read next, when the processor cannot guess."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

CACHE_LINE = 64

# Numba's own annotation keeps the typing context among the arguments that a caller must give.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@intrinsic
def prefetch(typing: Any, array: Any, place: Any, count: Any) -> Any:
    """Start to load `count` items of a C-ordered array, from its flat `place` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        first = context.cast(builder, arguments[1], place, types.intp)
        stop = builder.add(first, context.cast(builder, arguments[2], count, types.intp))
        step = cgutils.intp_t(8 * CACHE_LINE // array.dtype.bitwidth)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        with cgutils.for_range_slice(builder, first, stop, step) as (item, _):
            address = builder.bitcast(builder.gep(data, [item]), cgutils.voidptr_t)
            builder.call(hint, [address, to_read, every_cache, as_data])

    return types.void(array, place, count), generate
