"""Which format a file is in, by its first bytes."""

import re
from pathlib import Path

from hpcfs.core.errors import InputError
from hpcfs.io.store.hdf5 import is_hdf5

MATRIX_FORMATS = ("HDF5", "MATLAB", "NumPy", "Matrix Market", "svmlight", "Cell Ranger")

_HEAD_BYTES = 1 << 16
_SIGNATURES = {
    "HDF5": rb"\x89HDF",
    "MATLAB": rb"MATLAB .{0,15}MAT-file",
    "NumPy": rb"\x93NUMPY|PK\x03\x04.{26}[^\0-\x1f]{1,200}?\.npy",
    "Matrix Market": rb"%%MatrixMarket",
    "Parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "archive": rb".{257}ustar",
}
_OPENINGS = {
    "ARFF": r"(?i)(?:\s*+%.*+)*+\s*+@relation\s",
    "JSON Lines": r'\s*\{\s*["}]',
    "JSON": r"\s*\[\s*\{",
}
_SUFFIXES = {".parquet": "Parquet", ".xlsx": "workbook", ".arff": "ARFF", ".json": "JSON"}
_SUFFIXES |= {".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
"""These decide only where the content does not, so that a damaged file gets the right message."""

_NUMBER = r"[-+]?(?:[0-9.]++(?:e[-+]?[0-9]+)?|nan|inf)"
_LABEL = r"""(?:[^\s:,;"'{@%]++|[0-9]+(?:,[0-9]+)++)"""
_SVMLIGHT_ROW = rf"(?i)(?:{_LABEL}\s+)?(?:(?:qid|[0-9]+):{_NUMBER}(?:\s+|$))++"


def format_of(path: Path) -> str:
    """Return the format of a file, compressed or not, or refuse it."""
    if is_hdf5(path):
        return "HDF5"
    from hpcfs.io.readers import decoding

    head = decoding.head_of(path, _HEAD_BYTES)
    form = next((f for f, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    if form == "archive":
        raise InputError(f"{path} is an archive of several files; unpack it first")
    if form in ("HDF5", "MATLAB", "NumPy") and decoding.is_compressed(path):
        raise InputError(f"{path} is a compressed {form} file; unpack it first")
    if form:
        return form
    start = head.decode(decoding.marked_encoding(head) or "latin-1", "replace")
    if not start.strip():
        raise InputError(f"{path} is empty")
    if _is_svmlight(start.rpartition(" ")[0] if len(head) == _HEAD_BYTES else start):
        return "svmlight"
    letters = start.replace("\0", "")
    forms = [form for form, opening in _OPENINGS.items() if re.match(opening, letters)]
    forms += filter(None, (_SUFFIXES.get(suffix.lower()) for suffix in path.suffixes[-2:]))
    controls = len(re.findall("[\x01-\x08\x0e-\x19]", start))
    if not forms and (not letters or controls > len(start) / 50 or start.startswith("%PDF")):
        raise InputError(
            f"{path} is damaged, or in no format that hpcfs reads; "
            "save it as CSV, JSON Lines, Parquet or .h5ad"
        )
    return forms[0] if forms else "delimited"


def _is_svmlight(start: str) -> bool:
    """Go by most of the first lines, so that a broken one among them is reported as such."""
    lines = (line.partition("#")[0].strip() for line in start.splitlines()[:200])
    sample = [line for line in lines if line and not re.fullmatch(_NUMBER, line)][:20]
    fits = [bool(re.fullmatch(_SVMLIGHT_ROW, line)) for line in sample]
    # A first line that doesn't fit is a table's header, above a column of times such as 12:30.
    return bool(fits) and (fits[0] or ":" in sample[0]) and 2 * sum(fits) >= len(fits)
