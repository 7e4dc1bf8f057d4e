"""Files that appear whole or not at all."""

import glob
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcfs.core.errors import JobError
from hpcfs.io.locks import locked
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
