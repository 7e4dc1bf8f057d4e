"""The file of labels that goes with a bare matrix."""

import codecs
from collections.abc import Container
from pathlib import Path

from hpcfs.arrays import strings
from hpcfs.errors import InputError
from hpcfs.io.sources.matrices.contents import Coded
from hpcfs.io.sources.matrices.formats import format_of, reading_bytes
from hpcfs.io.sources.matrices.whole_files import load_arrays


def read_labels(
    path: Path, encoding: str | None, shape: tuple[int, int], headers: Container[str]
) -> Coded:
    """Return a file's lines, or its one NumPy array. An empty line is a row with no label."""
    if format_of(path) == "NumPy":
        vectors = list(load_arrays(path, "NumPy")[1].values())
        if len(vectors) != 1:
            raise InputError(f"--labels: {path} must hold one array, of one dimension")
        return vectors[0]

    text = _text_of(path, encoding).replace("\r\n", "\n").replace("\r", "\n")
    lines = [_unquoted(line.strip()) for line in text.removesuffix("\n").split("\n")]
    if len(lines) not in shape and lines[0].lower() in headers:
        del lines[0]
    while lines and not lines[-1] and len(lines) not in shape:
        lines.pop()
    return Coded(strings(lines))


def _text_of(path: Path, encoding: str | None) -> str:
    with reading_bytes(path) as stream:
        raw = stream.read()
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode(encoding or ("utf-16" if wide else "utf-8")).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--labels: cannot decode {path} ({error}); give --encoding") from None


def _unquoted(label: str) -> str:
    return label[1:-1] if len(label) > 1 and label[0] == label[-1] == '"' else label
