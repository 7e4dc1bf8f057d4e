"""The one way that a function becomes a Numba kernel."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from hpcfs.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**flags: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **flags: Any) -> Any:
    """Compile `function` on first use and keep it on disk; `flags` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **flags)
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", **flags)


class _CompileNotice(event.Listener):
    """Explains the pause of a first run."""

    def on_start(self, event: event.Event) -> None:
        _announce_compiling()

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def _announce_compiling() -> None:
    log.info("compiling kernels for this machine; later runs skip this")


event.register("numba:compile", _CompileNotice())
