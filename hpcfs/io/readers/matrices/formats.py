"""Telling a matrix file's format from its first bytes."""

import codecs
import re
from pathlib import Path
from typing import Literal

from hpcfs.core.errors import InputError

Format = Literal["HDF5", "MATLAB", "NumPy", "Matrix Market", "svmlight"]

_HEAD_BYTES = 1 << 16
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, *(512 << power for power in range(7)))
_SAMPLE_LINES = 20

_NUMBER = rb"[-+]?(?:[0-9.]++(?:e[-+]?[0-9]+)?|nan|inf)"
_LABEL = rb"""(?:[^\s:,;"'{@%]++|[0-9]+(?:,[0-9]+)++)"""
_SVMLIGHT_ROW = re.compile(rb"(?:%b\s+)?(?:(?:qid|[0-9]+):%b(?:\s+|$))++" % (_LABEL, _NUMBER), re.I)
_EMPTY_ROW = re.compile(_NUMBER)


def matrix_format(path: Path) -> Format | None:
    """Return the format of a matrix file, compressed or not, and None for anything else."""
    try:
        with path.open("rb") as stream:
            if form := _format_of_head(stream.read(_HEAD_BYTES)):
                return form
        from hpcfs.io.readers.text import opened

        with opened(path) as contents:
            return _format_of_head(contents.read(_HEAD_BYTES))
    except (OSError, InputError):
        return None


def needs_unpacking(path: Path, form: Format) -> bool:
    """Tell whether a file is compressed, in a format that can't be read from start to end."""
    with path.open("rb") as stream:
        is_plain = _format_of_head(stream.read(_HEAD_BYTES)) is not None
    return not is_plain and form not in ("svmlight", "Matrix Market")


def _format_of_head(head: bytes) -> Format | None:
    if any(head.startswith(_HDF5_SIGNATURE, offset) for offset in _HDF5_OFFSETS):
        return "HDF5"
    if head.startswith(b"MATLAB ") and b"MAT-file" in head[:30]:
        return "MATLAB"
    if head.startswith(b"\x93NUMPY") or _first_zip_member(head).endswith(b".npy"):
        return "NumPy"
    if head.startswith(b"%%MatrixMarket"):
        return "Matrix Market"
    return "svmlight" if _is_svmlight(head) else None


def _first_zip_member(head: bytes) -> bytes:
    name_length = int.from_bytes(head[26:28], "little")
    return head[30 : 30 + name_length] if head.startswith(b"PK\x03\x04") else b""


def _is_svmlight(head: bytes) -> bool:
    """Go by most of the first lines, so that a broken one among them is reported as such."""
    if len(head) == _HEAD_BYTES:
        head = head.rpartition(b" ")[0]
    lines = (
        line.partition(b"#")[0].strip() for line in head.removeprefix(codecs.BOM_UTF8).splitlines()
    )
    sample = [line for line in lines if line and not _EMPTY_ROW.fullmatch(line)][:_SAMPLE_LINES]
    fits = [bool(_SVMLIGHT_ROW.fullmatch(line)) for line in sample]
    # A first line that doesn't fit is a table's header, above a column of times such as 12:30.
    return bool(fits) and (fits[0] or b":" in sample[0]) and 2 * sum(fits) >= len(fits)
