"""`hpcfs.read`: any source that the commands take, as X and y."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hpcfs.api.inputs import marked_as_text
from hpcfs.api.typed_labels import label_lists, typed_labels
from hpcfs.core.arrays import Array, Floats, Strings
from hpcfs.core.errors import InputError, naming_parameters, rewrite_option_names, suggestion
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.targets import Target
from hpcfs.io.loading import load_raw

Source = str | PathLike[str]

_NAMES_OF_COLUMNS = ("label", "text", "id", "group", "weight", "ignore_column", "categorical")


class _Pair(NamedTuple):
    X: Any
    y: Any


class Data(_Pair):
    """The pair `(X, y)`, with what else the source held as attributes."""

    names: list[str] | None
    """The columns' names. Documents have none."""
    ids: Array | None
    groups: Array | None
    weights: Floats | None
    notes: list[str]
    """What was understood or left out in reading."""


@naming_parameters()
def read(source: Source | Sequence[Source], **options: Any) -> Data:
    """Read files, a pattern, a folder for each class, or "example:NAME".

    Parameters
    ----------
    source : path or sequence of paths
    **options
        The commands' options for reading, such as `label="income"` or `missing=["-200"]`.

    Returns
    -------
    X : list of str, Polars frame, ndarray or sparse array
        Documents; a table with names or categories; or else a matrix, stored as the source has it.
    y : ndarray or None
        Each row's class, number or list of labels, with None or NaN for a row that has none.

    Examples
    --------
    >>> import hpcfs
    >>> X, y = hpcfs.read("example:wine")
    >>> X.shape
    (178, 13)
    """
    paths = [source] if isinstance(source, str | PathLike) else source
    rows = load_raw([Path(path) for path in paths], _reading(options))
    is_table = isinstance(rows, Dataset)
    data = Data(_features(rows) if isinstance(rows, Dataset) else rows.texts, _labels(rows.target))
    data.names = rows.preparation.names.tolist() if is_table else None  # type: ignore[union-attr]
    data.ids, data.groups = _as_objects(rows.ids), _as_objects(rows.groups)
    data.weights = rows.target.weights
    data.notes = [rewrite_option_names(note, "{}={}".format) for note in rows.notes]
    return data


def _reading(options: dict[str, Any]) -> Reading:
    known = {field.name: field for field in fields(Reading)}
    given = {}
    for name, value in options.items():
        if name not in known:
            hint = suggestion(name, known) or "; it takes the commands' options for reading"
            raise InputError(f"read has no option {name!r}{hint}")
        # As on the command line, a position or a missing value may be a number, and one may be all.
        if known[name].default == ():
            items = value if isinstance(value, list | tuple) else [] if value is None else [value]
            value = tuple(map(str, items))
        elif isinstance(value, int) and name in (*_NAMES_OF_COLUMNS, "sheet"):
            value = str(value)
        given[name] = value
    return Reading(**given)


def _features(rows: Dataset) -> Any:
    preparation = rows.preparation
    if sparse.issparse(rows.X):
        X: Any = rows.X
        with suppress(ValueError):  # Much of scikit-learn takes only 32-bit indices.
            X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
        return marked_as_text(X, preparation.names) if rows.kind == "text" else X
    if not (preparation.named or preparation.categories):
        return rows.X
    import polars as pl

    frame = pl.DataFrame(rows.X, schema=preparation.names.tolist(), orient="row", nan_to_null=True)
    return frame.with_columns(
        pl.Series(frame.columns[j], names.tolist(), pl.Enum(names.tolist())).gather(
            frame.to_series(j).cast(pl.UInt32)
        )
        for j, names in preparation.categories.items()
    )


def _labels(target: Target) -> Array | None:
    if not (labelled := target.labelled).any():
        return None
    if target.form == "numbers":
        return target.y
    labels = typed_labels(target.names)
    y = (
        np.fromiter(label_lists(target.y, labels), object)
        if target.form == "sets"
        else labels[target.y]
    )
    if not labelled.all():
        y = y.astype(object)
        y[~labelled] = None
    return y


def _as_objects(texts: Strings | None) -> Array | None:
    """scikit-learn does not take NumPy's strings of any length."""
    return None if texts is None else texts.astype(object)
