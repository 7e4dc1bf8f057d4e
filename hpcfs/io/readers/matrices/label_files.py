"""The file of labels that goes with a bare matrix."""

from collections.abc import Container
from pathlib import Path

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io.readers.matrices.contents import Coded
from hpcfs.io.readers.matrices.formats import matrix_format
from hpcfs.io.readers.matrices.whole_files import load_arrays
from hpcfs.io.readers.request import Request, bare
from hpcfs.io.readers.text import read_utf8


def read_labels(
    path: Path, reading: Reading, shape: tuple[int, int], headers: Container[str]
) -> Coded:
    """Return a file's lines, or its one NumPy array. An empty line is a row with no label."""
    if matrix_format(path) == "NumPy":
        vectors = list(load_arrays(path, "NumPy")[1].values())
        if len(vectors) != 1:
            raise InputError(f"`labels=`: {path} must hold one array, of one dimension")
        return vectors[0]

    text = read_utf8(path, Request(reading))[0]
    lines = [_unquoted(line.decode().strip()) for line in text.splitlines()]
    if lines and len(lines) not in shape and bare(lines[0]) in headers:
        del lines[0]
    while lines and not lines[-1] and len(lines) not in shape:
        lines.pop()
    return Coded(strings(lines))


def _unquoted(label: str) -> str:
    return label[1:-1] if len(label) > 1 and label[0] == label[-1] == '"' else label
