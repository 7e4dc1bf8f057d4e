"""Files that appear whole or not at all, and locks that keep their writers apart."""

import fcntl
import glob
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hpcfs.core.errors import InputError, JobError
from hpcfs.io.paths import real_path, shortened

_ABANDONED_SECONDS = 24 * 3600
"""Where no lock can tell, a partial file that has not changed for this long has no writer."""
_ACL = "system.posix_acl_access"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to, and rename it once the body has succeeded."""
    target = real_path(target)
    stem = shortened(f".{target.name}", room=len(".12345678.partial"))
    partial = target.with_name(f"{stem}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for leftover in target.parent.glob(f"{glob.escape(stem)}.{'?' * 8}.partial"):
            _delete_if_abandoned(leftover)
        # The lock is a file of its own, since on SMB a lock would also stop our own writing.
        with locked(partial.with_suffix(".lock")):
            partial.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield partial
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            _copy_permissions(target, partial)
            partial.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise JobError(f"cannot write {target}: {cause}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _delete_if_abandoned(partial: Path) -> None:
    """Clear away what a killed writer left. A live one holds its lock."""
    with suppress(OSError), locked(partial.with_suffix(".lock")) as is_held:
        if is_held or time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
            partial.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Do so as far as there is an old file, and the user and the file system can."""
    with suppress(OSError):
        was = old.stat()
        with suppress(OSError):
            os.chown(new, -1, was.st_gid)
            os.chown(new, was.st_uid, -1)
        # What one group was allowed must not pass to another.
        withheld = 0 if new.stat().st_gid == was.st_gid else stat.S_IRWXG
        if not withheld:
            with suppress(OSError, AttributeError):  # only Linux has these calls
                os.setxattr(new, _ACL, os.getxattr(old, _ACL))
        new.chmod(stat.S_IMODE(was.st_mode) & ~withheld)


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
