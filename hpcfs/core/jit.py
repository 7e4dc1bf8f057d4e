"""The one way that a function becomes a Numba kernel.

Keeping kernels on disk needs names that are private to Numba. Each use of one is allowed to fail,
and then every run compiles. With NUMBA_DISABLE_JIT=1, kernels are plain Python for a debugger.
"""

import hashlib
import inspect
import pickle
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, overload

import numba

from hpcfs import __version__
from hpcfs.core.progress import log
from hpcfs.core.timing import timed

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
    # Flags only make a kernel faster, so those that Numba no longer knows are left out.
    known = {}
    with suppress(Exception):
        options = numba.core.cpu.CPUTargetOptions
        known = {name: value for name, value in flags.items() if hasattr(options, name)}
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", **known)
    with suppress(Exception):
        _sources(function)  # Read them now, as they were imported: they may be edited later.
        # Numba's own cache has no lock, so one node can be given the code of an unlike one.
        compiled._cache.load_overload = partial(_load, function)
        compiled._cache.save_overload = partial(_save, function)
    with suppress(Exception):
        # A first call works out its types, and then compiles or loads. That is none of the work.
        for step in ("typeof_pyval", "_compile_for_args"):
            setattr(compiled, step, timed("load")(getattr(compiled, step)))
    return compiled


def cache_folder() -> Path | None:
    """Return the folder where this package's kernels can be kept, if there is one."""
    with suppress(Exception):
        return Path(_storage(cache_folder).locator.get_cache_path())
    return None


def _storage(function: Any) -> Any:
    """Return Numba's helper that finds a writable folder, and packs and unpacks machine code."""
    return numba.core.caching.CompileResultCacheImpl(function)


def _load(function: Any, signature: Any, context: Any) -> Any:
    """Return the stored kernel, or None to have it compiled."""
    with suppress(Exception):
        stored = _path(function, signature, context.codegen()).read_bytes()
        checksum, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if checksum == _digest(code):
            numba.core.runtime.rtsys.initialize(context)
            return _storage(function).rebuild(context, pickle.loads(code))
    _announce_compiling()
    return None


def _save(function: Any, signature: Any, compiled: Any) -> None:
    """Store a kernel by renaming, so that many ranks can do it at once."""
    with suppress(Exception):  # A full disk, too, only costs the next run some time.
        if not function.__closure__ and _storage(function).check_cachable(compiled):
            code = numba.core.serialize.dumps(_storage(function).reduce(compiled))
            path = _path(function, signature, compiled.codegen)
            unfinished = path.with_suffix(f".{secrets.token_hex(8)}")
            try:
                unfinished.write_bytes(_digest(code) + code)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)


def _path(function: Any, signature: Any, codegen: Any) -> Path:
    """Name a kernel's file after all that its machine code depends on."""
    processor, storage = codegen.magic_tuple(), _storage(function)
    identity = repr((signature, processor, _sources(function), __version__, numba.__version__))
    name = f"{storage.filename_base}.{_digest(identity.encode()).hex()}.nbc"
    return Path(storage.locator.get_cache_path(), name)


def _sources(function: Any) -> list[str]:
    """Describe what goes into a kernel: intrinsics, its and its callees' files, their constants."""
    intrinsics = (Path(__file__).with_name(name) for name in ("simd.py", "integer_simd.py"))
    reached, found = [function], {_file_digest(str(path)) for path in intrinsics}
    for caller in reached:
        names, scope = _names(caller.__code__), caller.__globals__
        modules = [vars(scope[name]) for name in names if inspect.ismodule(scope.get(name))]
        found.add(_file_digest(caller.__code__.co_filename))
        for name, value in ((n, s[n]) for s in (scope, *modules) for n in names if n in s):
            if isinstance(value, int | float):
                found.add(f"{name}={value}")
            elif hasattr(value, "py_func") and value.py_func not in reached:
                reached.append(value.py_func)
    return sorted(found)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*map(_names, filter(inspect.iscode, code.co_consts)))


@cache
def _file_digest(path: str) -> str:
    return _digest(Path(path).read_bytes()).hex()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


@cache
def _announce_compiling() -> None:
    if cache_folder():
        log.info("compiling kernels for this machine; later runs skip this")
    else:
        log.info("compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder")
