"""Later rows, from a frame or a matrix, in the columns of the training data."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcfs.api.inputs import is_matrix
from hpcfs.core.arrays import Ints, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.columns import as_categories, in_columns_of
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import canonical, missing_numbers
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import UNLABELLED, Classes
from hpcfs.parallel.world import World

if TYPE_CHECKING:
    from hpcfs.api.frames import Frame

_TRUTHS = ("false", "true")


def rows_like(
    X: "Frame | Any",
    like: Preparation,
    world: World,
    columns: list[int] | None = None,
    allow_nan: bool = True,
) -> Dataset:
    """Check unlabelled rows that hold some `columns` of `like`, or all, in order. Collective.

    The other columns are missing, and categories that `like` has not seen are appended to its own.
    """
    own: dict[int, Strings] = {}
    names = like.names if columns is None else like.names[columns]
    if not is_matrix(X):
        from hpcfs.api.tables import later_cells

        X, own = later_cells(X, like, columns or list(range(len(names))), world)
    X = canonical(X, like.kind, world, allow_nan=allow_nan, names=names if like.named else None)[0]
    rows = unlabelled(X, replace(like, names=names, named=True, categories=own))
    if like.categories:
        trained = (like.categories.get(j) for j in columns or range(len(names)))
        numeric = {at: known for at, known in enumerate(trained) if known is not None}
        rows = _numbers_as_categories(rows, {at: numeric[at] for at in numeric - own.keys()}, world)
    return in_columns_of(rows, replace(like, named=True), np.array(columns or [], int))


def unlabelled(X: Matrix, preparation: Preparation) -> Dataset:
    no_labels = Classes(np.full(X.shape[0], UNLABELLED, np.int32), strings([]))
    return Dataset(X, no_labels, None, preparation)


def warn_of_unseen(rows: Dataset, like: Preparation, used: Ints) -> None:
    """Warn of a column in use whose cells are mostly categories that training never saw."""
    for column in like.categories.keys() & set(used.tolist()) if like.categories else ():
        codes, n_known = rows.X[:, column], len(like.categories[column])
        if 2 * np.count_nonzero(codes >= n_known) > np.count_nonzero(codes >= 0):
            example = rows.preparation.categories[column][n_known]
            warnings.warn(
                f"Most of column {like.names[column]!r} is values that training never saw, such as "
                f"{example!r}. They count as missing.",
                stacklevel=2,
            )


def _spelt_as(numbers: list[str], known: list[str]) -> Strings:
    """Spell numbers as training did, which may have had 01 for 1, or more digits than float32."""

    def value(number: float) -> float:
        return number if number.is_integer() else float(np.float32(number))

    pairs = [(value(number), name) for name in known for number in missing_numbers([name])]
    uses = Counter(number for number, _ in pairs)
    spelling = {number: name for number, name in pairs if uses[number] == 1}
    return strings(spelling.get(value(float(name)), name) for name in numbers)


def _numbers_as_categories(rows: Dataset, trained: dict[int, Strings], world: World) -> Dataset:
    """Code the columns that hold numbers here, and had these categories in training."""
    rows = as_categories(rows, list(trained), world)
    categories = dict(rows.preparation.categories)
    for column, known in trained.items():
        own = categories[column].tolist()
        if set(np.strings.lower(known).tolist()) <= set(_TRUTHS) and set(own) <= {"0", "1"}:
            categories[column] = strings(_TRUTHS[int(value)] for value in own)
        elif own and not missing_numbers(known.tolist()):
            raise InputError(
                f"column {rows.preparation.names[column]!r} of X holds numbers, and in training it "
                f"held words such as {known[0]!r}; give the words"
            )
        else:
            categories[column] = _spelt_as(own, known.tolist())
    return replace(rows, preparation=replace(rows.preparation, categories=categories))
