"""A dataset as svmlight."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import SEEN_LINE_END, seen_rows
from hpcfs.io.atomic import replacing
from hpcfs.parallel.world import World

_BLOCK_ROWS = 4096
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def are_whole_numbers(labels: Iterable[str]) -> bool:
    return all(map(_WHOLE_NUMBER.fullmatch, labels))


def class_numbers(classes: list[str], n_known: int) -> Ints:
    """Number classes so that the first `n_known` get the numbers that they would get alone.

    Those are their labels if all are whole numbers, and otherwise their positions.
    """
    if not are_whole_numbers(classes[:n_known]):
        return np.arange(len(classes))
    whole = {label: int(label) for label in classes if _WHOLE_NUMBER.fullmatch(label)}
    unused = count(max(whole.values(), default=-1) + 1)
    return np.array([whole[label] if label in whole else next(unused) for label in classes], int)


def write_svmlight(path: Path, dataset: Dataset, numbers: Ints, world: World) -> None:
    """Store all ranks' blocks with these class numbers, no comments, and indices from 1."""
    _refuse_what_it_cannot_hold(dataset, world)

    def write(blocks: Iterator[bytes]) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(blocks)

    world.write_on_root(_lines(dataset, numbers[dataset.classes.y], _seen(dataset, world)), write)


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


def _lines(dataset: Dataset, labels: Ints, seen: Mask) -> Iterator[bytes]:
    from sklearn.datasets import dump_svmlight_file

    for start in range(0, len(labels), _BLOCK_ROWS):
        rows, text = slice(start, start + _BLOCK_ROWS), io.BytesIO()
        X = csr_array(dataset.X[rows])
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        dump_svmlight_file(X, labels[rows], text, zero_based=False)
        ends = (SEEN_LINE_END + b"\n" if is_seen else b"\n" for is_seen in seen[rows].tolist())
        lines = zip(text.getvalue().splitlines(), ends, strict=True)
        yield b"".join(line + end for line, end in lines)
