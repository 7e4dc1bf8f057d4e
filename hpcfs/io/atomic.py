"""Files that appear whole or not at all."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcfs.errors import JobError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to, and rename it once the body has succeeded."""
    target = target.resolve()
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise JobError(f"cannot write {target}: {cause}") from None
    finally:
        # This also clears away what a killed job left.
        with suppress(OSError):
            for leftover in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.partial"):
                leftover.unlink()
