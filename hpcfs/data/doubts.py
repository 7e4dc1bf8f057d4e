"""What a table holds that is read as it stands, and may well not be meant so."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, evenly_spaced
from hpcfs.data.names import listing
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes

_FEW_ROWS = 50
_ROWS_TO_SUSPECT_AN_ID = 5000
_SAMPLE_ROWS = (20, 200)
_MOST_SUSPECTS = 8


def doubts(X: Floats, classes: Classes, preparation: Preparation) -> Iterator[str]:
    """Yield notes for the summary, given all the rows of a table."""
    names, start = preparation.names, X[:_ROWS_TO_SUSPECT_AN_ID, 0]
    is_whole = len(start) > _FEW_ROWS and (start == np.rint(start)).all()
    if is_whole and 0 not in preparation.categories and len(np.unique(start)) >= 0.9 * len(start):
        yield f"Feature {names[0]!r} differs in almost every row; if it is an id, give `id=`."
    for j, values in preparation.categories.items():
        spellings = Counter(map(str.casefold, values.tolist()))
        if alike := [value for value in values.tolist() if spellings[value.casefold()] > 1]:
            yield f"In {names[j]!r}, letter case tells these categories apart: {listing(alike)}."
    for name in names[_second_labels(X, classes)].tolist():
        yield (
            f"Feature {name!r} fixes the label by itself; if it is another form of the label, "
            f"give `ignore_column={name}`."
        )


def _second_labels(X: Floats, classes: Classes) -> Ints:
    """Return the columns whose values repeat, each in one class only."""
    rows, columns = np.flatnonzero(classes.labelled), np.arange(X.shape[1])
    if len(rows) <= _FEW_ROWS or len(classes.names) < 2:
        return columns[:0]
    for size in _SAMPLE_ROWS:  # A few rows rule out nearly every column.
        sample = rows[evenly_spaced(len(rows), size)]
        cells = X[np.ix_(sample, columns)]
        fixes, distinct = _fix_the_label(cells, classes.y[sample])
        columns = columns[fixes & (cells == np.rint(cells)).all(axis=0)]
    columns = columns[np.argsort(distinct[fixes & (cells == np.rint(cells)).all(axis=0)])]
    columns = np.sort(columns[:_MOST_SUSPECTS])
    fixes, distinct = _fix_the_label(X[np.ix_(rows, columns)], classes.y[rows])
    return columns[fixes & (4 * distinct <= len(rows))]


def _fix_the_label(X: Floats, y: Ints) -> tuple[Mask, Ints]:
    """Mark the columns in which equal cells have equal labels, and count each one's values."""
    order = np.argsort(X, axis=0)
    is_same = np.diff(np.take_along_axis(X, order, axis=0), axis=0) == 0
    return ~(is_same & (np.diff(y[order], axis=0) != 0)).any(axis=0), len(X) - is_same.sum(axis=0)
