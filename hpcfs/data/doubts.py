"""What a table holds that is read as it stands, and may well not be meant so."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hpcfs.core.arrays import Floats, Ints, evenly_spaced
from hpcfs.data.names import listing
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes, Target

_FEW_ROWS = 50
_ROWS_TO_SUSPECT_AN_ID = 5000
_SAMPLE_ROWS = (20, 500, 20_000)


def doubts(X: Floats, target: Target, preparation: Preparation) -> Iterator[str]:
    """Yield notes for the summary, given all the rows of a table."""
    names, start = preparation.names, X[:_ROWS_TO_SUSPECT_AN_ID, 0]
    is_whole = len(start) > _FEW_ROWS and (start == np.rint(start)).all()
    if is_whole and 0 not in preparation.categories and len(np.unique(start)) >= 0.9 * len(start):
        yield f"Feature {names[0]!r} differs in almost every row; if it is an id, give `id=`."
    for j, values in preparation.categories.items():
        spellings = Counter(map(str.casefold, values.tolist()))
        if alike := [value for value in values.tolist() if spellings[value.casefold()] > 1]:
            yield f"In {names[j]!r}, letter case tells these categories apart: {listing(alike)}."
    for name in names[_second_labels(X, target)].tolist() if isinstance(target, Classes) else ():
        yield (
            f"Feature {name!r} fixes the label by itself; if it is another form of the label, "
            f"give `ignore_column={name}`."
        )


def _second_labels(X: Floats, classes: Classes) -> Ints:
    """Return the columns of codes whose values repeat, each in one class only."""
    rows, columns = np.flatnonzero(classes.labelled), np.arange(X.shape[1])
    if len(rows) <= _FEW_ROWS or len(classes.names) < 2:
        return columns[:0]
    for size in _SAMPLE_ROWS:  # Each sample rules out nearly every column that is left.
        sample = rows[evenly_spaced(len(rows), size)]
        cells = X[np.ix_(sample, columns)]
        order = np.argsort(cells, axis=0)
        is_same = np.diff(np.take_along_axis(cells, order, axis=0), axis=0) == 0
        is_mixed = (is_same & (np.diff(classes.y[sample][order], axis=0) != 0)).any(axis=0)
        repeats = is_same.sum(axis=0) >= 0.75 * len(sample) if size > _FEW_ROWS else True
        columns = columns[~is_mixed & repeats & ~(cells % 1 > 0).any(axis=0)]
    return columns
