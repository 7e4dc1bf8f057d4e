"""A dataset as svmlight."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask, Strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import SEEN_LINE_END, seen_rows
from hpcfs.io.atomic import replacing
from hpcfs.parallel.world import World

_BLOCK_ROWS = 4096
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def are_whole_numbers(classes: Strings) -> bool:
    return all(_WHOLE_NUMBER.fullmatch(label) for label in classes.tolist())


def class_numbers(classes: Strings) -> Ints:
    """Return the labels if all are whole numbers, and otherwise their positions."""
    return classes.astype(np.int64) if are_whole_numbers(classes) else np.arange(len(classes))


def write_svmlight(path: Path, dataset: Dataset, world: World) -> None:
    """Store the blocks of all ranks as LIBSVM reads them: no comments, and indices from 1."""
    _refuse_what_it_cannot_hold(dataset, world)

    def write(blocks: Iterator[bytes]) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(blocks)

    world.write_on_root(_lines(dataset, _seen(dataset, world)), write)


def _refuse_what_it_cannot_hold(dataset: Dataset, world: World) -> None:
    X, preparation = dataset.X, dataset.preparation
    lacks = None
    if preparation.categories:
        lacks = f"the categories of {preparation.names[min(preparation.categories)]!r}"
    elif world.total(int((~dataset.target.labelled).sum())):
        lacks = "rows with no label"
    elif not isinstance(X, csr_array) and world.total(int(np.isnan(X).any())):
        lacks = "missing values"
    if lacks:
        raise InputError(f"svmlight cannot hold {lacks}; export to a .h5 file")


def _seen(dataset: Dataset, world: World) -> Mask:
    """Mark the rows of this block whose labels helped to choose the columns."""
    mine, seen = world.own_rows(dataset.n_rows), np.zeros(dataset.n_rows, bool)
    for step in dataset.preparation.provenance:
        seen |= seen_rows(step, world.concatenate(dataset.digests))[mine]
    return seen


def _lines(dataset: Dataset, seen: Mask) -> Iterator[bytes]:
    from sklearn.datasets import dump_svmlight_file

    labels = class_numbers(dataset.classes.names)[dataset.classes.y]
    for start in range(0, len(labels), _BLOCK_ROWS):
        rows, text = slice(start, start + _BLOCK_ROWS), io.BytesIO()
        X = csr_array(dataset.X[rows])
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        dump_svmlight_file(X, labels[rows], text, zero_based=False)
        lines = zip(text.getvalue().splitlines(), seen[rows].tolist(), strict=True)
        yield b"".join(line + SEEN_LINE_END * is_seen + b"\n" for line, is_seen in lines)
