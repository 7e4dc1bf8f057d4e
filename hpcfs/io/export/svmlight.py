"""A dataset as svmlight."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.provenance import SEEN_LINE_END, seen_rows
from hpcfs.data.targets import Target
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
    """Store all ranks' blocks with these numbers for the target's names, and indices from 1."""
    _refuse_what_it_cannot_hold(dataset, world)

    def write(blocks: Iterator[bytes]) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(blocks)

    world.write_on_root(_lines(dataset, numbers, _seen(dataset, world)), write)


def _refuse_what_it_cannot_hold(dataset: Dataset, world: World) -> None:
    X, preparation = dataset.X, dataset.preparation
    lacks = None
    if preparation.categories:
        lacks = f"the categories of {preparation.names[min(preparation.categories)]!r}"
    elif world.total(int((~dataset.target.labelled).sum())):
        lacks = "rows with no label"
    elif dataset.target.weights is not None:
        lacks = "the rows' weights"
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


def _lines(dataset: Dataset, numbers: Ints, seen: Mask) -> Iterator[bytes]:
    from sklearn.datasets import dump_svmlight_file

    target = replace(dataset.target, names=strings(numbers))
    for start in range(0, dataset.n_rows, _BLOCK_ROWS):
        rows, text = slice(start, start + _BLOCK_ROWS), io.BytesIO()
        X = csr_array(dataset.X[rows])
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        dump_svmlight_file(X, np.zeros(X.shape[0], int), text, zero_based=False)
        labels = map(str.encode, _labels(target.take(rows)))
        lines = zip(labels, text.getvalue().splitlines(), seen[rows].tolist(), strict=True)
        # A row with no label and no value would be a blank line, which readers pass over.
        yield b"".join(
            label + (line[1:] if label or line[2:] else b" 1:0") + SEEN_LINE_END * is_seen + b"\n"
            for label, line, is_seen in lines
        )


def _labels(target: Target) -> list[str]:
    if isinstance(target, LabelSets):
        return [",".join(sorted(row, key=int)) for row in target.lists()]
    return target.texts().tolist()
