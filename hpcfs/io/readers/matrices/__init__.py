"""Sources that hold a matrix of numbers, dataset files among them.

Each format's reader lists what a file holds as `Contents`; `choose` picks the matrix and its
labels out of that; and `Joined` reads ranges of the chosen rows.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.matrices.choosing import choose
from hpcfs.io.readers.matrices.contents import Contents
from hpcfs.io.readers.matrices.formats import Format, matrix_format, needs_unpacking
from hpcfs.io.readers.matrices.hdf5_contents import hdf5_contents
from hpcfs.io.readers.matrices.joined import Joined
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey

BATCH_VALUES = 1 << 22
"""About how many stored values a rank gets in one batch."""
BATCH_ROWS = 1 << 16
SMALL_BYTES = 1 << 25
"""A matrix up to this size is read without asking whether it fits."""


def is_matrix(path: Path) -> bool:
    """Tell by its first bytes whether a file holds a matrix."""
    return path.is_file() and matrix_format(path) is not None


def read_matrix(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None = None
) -> Dataset:
    """Return this rank's contiguous block of the files' rows. Collective.

    With `like`, labels are optional, and the files are read as the training data was.
    """
    rows = _open(paths, reading, world, like)
    if rows.least_bytes > SMALL_BYTES:
        memory.check_fits("reading the data", memory.Need(rows.least_bytes / world.size), world)
    return rows.read(0, rows.n_rows)


def matrix_batches(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None
) -> Iterator[tuple[BlockKey, Dataset]]:
    """Yield the same rows in bounded batches, as many on every rank. Collective."""
    rows = _open(paths, reading, world, like)
    step = rows.n_rows
    # Without `like`, it takes all the rows to tell their kind.
    if like and rows.in_ranges:
        fitting = BATCH_VALUES * rows.n_rows // max(rows.n_values, 1)
        step = world.size * min(max(fitting, 1), BATCH_ROWS)
    for start in range(0, rows.n_rows, step):
        yield (start, world.rank), rows.read(start, min(start + step, rows.n_rows))


def _open(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None
) -> Joined:
    form = world.on_root(lambda: _common_format(paths))
    if reading.text:
        raise InputError(f"`text=`: {paths[0]} holds a matrix of numbers, and no documents")
    if reading.labels and len(paths) > 1:
        raise InputError("`labels=` goes with one matrix; prepare each file with its own labels")
    files: list[Contents]
    if form == "svmlight":
        from hpcfs.io.readers.matrices.svmlight import svmlight_contents

        files = svmlight_contents(paths, world, like)
    elif form == "HDF5":
        files = [hdf5_contents(path, world) for path in paths]
    else:
        from hpcfs.io.readers.matrices.whole_files import whole_contents

        files = [whole_contents(path, form, world) for path in paths]
    return Joined([choose(file, reading, world, like) for file in files], world, like)


def _common_format(paths: Sequence[Path]) -> Format:
    forms = [matrix_format(path) for path in paths]
    for path, form in zip(paths, forms, strict=True):
        if form is None:
            raise InputError(f"{path} is damaged, or is not a matrix in a known format")
        if form != forms[0]:
            raise InputError(f"{paths[0]} is {forms[0]} and {path} is {form}; give one format")
        if needs_unpacking(path, form):
            raise InputError(f"{path} is a compressed {form} file; unpack it first")
    assert forms[0]
    return forms[0]
