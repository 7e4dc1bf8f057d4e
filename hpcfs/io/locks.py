"""Locks that the system releases when their process ends, however it ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hpcfs.core.errors import InputError


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Hold an empty file as a lock, then delete it. Raise BlockingIOError if another holds it.

    Yield False where there can be no lock, as on a file system that has none.
    """
    with ExitStack() as stack:
        try:
            while not _take(path, stack):
                stack.close()
            is_held = True
        except BlockingIOError:
            raise
        except OSError:
            is_held = False
        try:
            yield is_held
        finally:
            with suppress(OSError):
                if is_held or os.access(path, os.W_OK):  # else it may be another user's live lock
                    path.unlink()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other jobs out of a folder. One that is made for this, and stays empty, is removed."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    with suppress(OSError):  # the step that writes there will say why it cannot
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_remove_while_empty, missing)
        try:
            stack.enter_context(locked(folder / ".hpcfs.lock"))
        except BlockingIOError:
            raise InputError(
                f"another job is writing to {folder}; wait for it, or choose another folder with -o"
            ) from None
        yield


def _take(path: Path, stack: ExitStack) -> bool:
    """Lock a file, and tell whether it is still there: its last holder may have just deleted it."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)  # NFS locks only for writers
    except PermissionError:  # another user's
        descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))


def _remove_while_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
