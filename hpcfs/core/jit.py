"""The one way that a function becomes a Numba kernel."""

import hashlib
import pickle
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import caching, event, serialize
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from hpcfs import __version__
from hpcfs.core.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

_DIGEST_BYTES = 8


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**flags: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **flags: Any) -> Any:
    """Compile `function` on first use and keep it on disk; `flags` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **flags)
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", **flags)
    with suppress(RuntimeError):  # No folder is writable, so each run compiles.
        dispatcher._cache = _SharedCache(function)
    return dispatcher


def cache_folder() -> Path | None:
    """Return the folder where Numba can keep this package's kernels, if there is one."""
    try:
        return Path(_SharedCache(cache_folder).cache_path)
    except RuntimeError:
        return None


class _SharedCache(caching.FunctionCache):
    """Numba's cache, with files that many ranks can write at once."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        function.source_stamp = repr(self._impl.locator.get_source_stamp())
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _KernelFiles(function, stem)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, which a stored kernel has no use for.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run some time, and no more.
            super().save_overload(sig, data)


class _KernelFiles:
    """One checksummed file for each signature and processor, named after what it holds.

    Numba numbers its files through an index, without a lock. Two unlike nodes can take the same
    number, and then one runs the other's code.
    """

    def __init__(self, function: Callable[..., Any], stem: Path) -> None:
        self._function, self._stem = function, stem

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return pickle.loads(code) if checksum == _digest(code) else None

    def save(self, key: Any, compiled: Any) -> None:
        path, code = self._path(key), serialize.dumps(compiled)
        unfinished = path.with_suffix(f".{secrets.token_hex(8)}")
        try:
            unfinished.write_bytes(_digest(code) + code)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        identity = repr((key, _source_stamps(self._function), __version__, numba.__version__))
        return Path(f"{self._stem}.{_digest(identity.encode()).hex()}.nbc")


def _source_stamps(function: Any) -> list[str]:
    """Return the stamps of a kernel's file and its callees' files: their code becomes its own."""
    reached = [function]
    for caller in reached:
        named = (caller.__globals__.get(name) for name in caller.__code__.co_names)
        callees = {callee.py_func for callee in named if isinstance(callee, Dispatcher)}
        reached += callees.difference(reached)
    return sorted({getattr(each, "source_stamp", "") for each in reached})


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


class _CompileNotice(event.Listener):
    """Explains the pause of a first run."""

    def on_start(self, event: event.Event) -> None:
        _announce_compiling()

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def _announce_compiling() -> None:
    if cache_folder():
        log.info("compiling kernels for this machine; later runs skip this")
    else:
        log.info("compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder")


event.register("numba:compile", _CompileNotice())
