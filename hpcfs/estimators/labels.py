"""From y as Python users hold it to a target, and from predictions back to y's own type."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import column_or_1d

from hpcfs.api.typed_labels import label_lists, label_numbers
from hpcfs.core.arrays import Array, Floats, Ints, Mask, Strings, is_missing, starts, strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.matrices import LARGEST_VALUE
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.targets import UNLABELLED, Classes, Target
from hpcfs.parallel.world import World

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


class Block(NamedTuple):
    """One rank's y, before the ranks agree on its labels."""

    form: str
    labels: Array
    """The distinct ones. Numbers have none."""
    y: Any
    """As in the target of this form, over `labels`."""
    labelled: Mask
    indicator: tuple[bool, np.dtype] | None = None
    """If y was a matrix of rows × labels: whether it was sparse, and its type."""


@dataclass(frozen=True)
class Labels:
    """The labels of all ranks, in order and in their own type."""

    form: str
    values: Array
    indicator: tuple[bool, np.dtype] | None = None
    learnt: Ints | None = None
    """If some columns of an indicator matrix had no row to learn from: the others."""

    @property
    def are_lists(self) -> bool:
        return self.form == "sets" and self.indicator is None

    @property
    def of_model(self) -> Array:
        """The labels that there were rows to learn from."""
        return self.values if self.learnt is None else self.values[self.learnt]

    def narrowed(self, names: Strings, kept: Strings) -> Self:
        """Keep the labels that have some of these `names`. A matrix keeps all its columns."""
        if len(kept) == len(names):
            return self
        places = np.flatnonzero(np.isin(names, kept))
        if self.indicator:
            return replace(self, learnt=places)
        return replace(self, values=self.values[places])

    def widened(self, by_label: Any, fill: float = 0) -> Any:
        """Give rows × learnt labels a column for every label, with `fill` in the others."""
        if self.learnt is None:
            return by_label
        shape = by_label.shape[0], len(self.values)
        if sparse.issparse(by_label):
            parts = by_label.data, self.learnt[by_label.indices], by_label.indptr
            return sparse.csr_array(parts, shape)
        wide = np.full(shape, fill, float)
        wide[:, self.learnt] = by_label
        return wide

    def decode(self, predicted: Any) -> Any:
        """Return predictions in the form that y had."""
        if self.form != "sets":
            return self.values[predicted] if self.form == "classes" else predicted
        if self.indicator is None:
            return label_lists(predicted, self.values)
        is_sparse, dtype = self.indicator
        return (predicted if is_sparse else predicted.toarray()).astype(dtype)

    def paired(self, truth: Block, predicted: Any) -> tuple[Array, Array]:
        """Return numbers for the truth and the predictions, which are equal where those agree."""
        if self.form == "numbers":
            return truth.y, predicted
        are_words = {isinstance(label, str) for label in (*truth.labels[:1], *self.values[:1])}
        if len(are_words) > 1 and not (truth.indicator and self.indicator):
            raise InputError("y's labels and those of fit are of different types")
        if len(truth.labelled) and truth.form != self.form:
            raise InputError(f"y holds {truth.form}, and the estimator predicts {self.form}")
        known = {label: place for place, label in enumerate(self.values.tolist())}
        labels = self.values if truth.indicator and self.indicator else truth.labels
        place = np.array([*(known.get(label, -1) for label in labels.tolist()), -1])
        if self.form == "classes":
            return place[truth.y], predicted
        pairs = zip(label_numbers(truth.y), label_numbers(predicted), strict=True)
        right = np.array([set(place[own]) == set(called) for own, called in pairs], bool)
        return np.ones(len(right), bool), right


def are_lists(y: Any) -> bool:
    """Tell a list of each row's labels from a matrix that is written as lists."""
    if not (isinstance(y, list | tuple) and _has_collections(y)):
        return False
    # Rows of one length are a matrix, unless they hold several words each.
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in y}
    return len(lengths) > 1 or 0 in lengths or (lengths != {1} and isinstance(y[0][0], str))


def block_of(y: Any, form: str | None, as_lists: bool) -> Block:
    """Read y on this rank. Unless a `form` is given, fractions are numbers and lists are sets.

    With `as_lists`, other rows have shown that nested lists are no matrix.
    """
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    cells = y if sparse.issparse(y) else _as_array(y, as_lists)
    if form != "numbers" and cells.ndim == 2 and (cells.shape[1] > 1 or sparse.issparse(y)):
        return _indicators(cells, getattr(y, "columns", None))
    cells = cells if cells.ndim == 1 else column_or_1d(cells, warn=True)
    if form != "numbers" and cells.dtype == object and _has_collections(cells):
        return _sets(cells.tolist())
    if form == "sets":
        return _sets([label if is_missing(label) else [label] for label in cells.tolist()])
    labels, codes = _factorised(cells)
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
        form = form or ("numbers" if (labels % 1).any() else None)
    if form != "numbers":
        return Block("classes", labels, codes, codes != UNLABELLED)
    return Block("numbers", np.empty(0), _numbers(labels, codes), codes != UNLABELLED)


def _numbers(labels: Array, codes: Ints) -> Floats:
    try:
        numbers = labels.astype(np.float64)
    except ValueError:
        raise InputError("y must hold numbers, and holds words") from None
    if (np.abs(numbers) > LARGEST_VALUE).any():
        raise InputError(f"y must be finite and within ±{LARGEST_VALUE:g}")
    return np.append(numbers, np.nan)[codes]


def target_of(block: Block, weights: Floats | None, world: World) -> tuple[Target, Labels]:
    """Number the labels of all ranks' blocks. Collective."""
    forms = set(world.allgather(block.form if block.labelled.any() else None)) - {None}
    if not forms:
        raise InputError("Input y contains NaN or None in every row, so no row has a label")
    if "sets" in forms and len(forms) > 1:
        raise InputError("y holds sets of labels on some ranks, and single labels on others")
    if "numbers" in forms:  # Another rank's numbers may all be whole.
        with world.together():
            y = block.y if block.form == "numbers" else _numbers(block.labels, block.y)
        return NumberTarget(y, weights=weights), Labels("numbers", np.empty(0))
    if "sets" in forms and block.form != "sets":
        block = _sets([None] * len(block.labelled))
    each = world.allgather((block.labels, block.indicator))
    indicator = next(filter(None, (indicator for _, indicator in each)), None)
    if indicator and len({tuple(own) for own, _ in each}) > 1:
        raise InputError("the ranks' blocks of y differ in their columns")
    with_labels = [own for own, _ in each if len(own)] or [block.labels]
    values = block.labels if indicator else np.unique(np.concatenate(with_labels))
    place = np.searchsorted(values, block.labels) if len(block.labels) else np.empty(0, int)
    names, labels = strings(map(str, values)), Labels(block.form, values, indicator)
    if block.form == "classes":
        y = np.append(place, UNLABELLED).astype(np.int32)[block.y]
        return Classes(y, names, weights=weights), labels
    indices = block.y.indices if indicator else place[block.y.indices]
    y = sparse.csr_array((block.y.data, indices, block.y.indptr), (block.y.shape[0], len(values)))
    return LabelSets(y, names, ~block.labelled, weights=weights), labels


def _has_collections(cells: Any) -> bool:
    return not set(map(type, cells)).isdisjoint(_COLLECTIONS)


def _as_array(y: Any, as_lists: bool) -> Array:
    """Keep whole numbers whole beside a missing label, and lists of labels as lists."""
    # NumPy would make "nan" of NaN beside words.
    if isinstance(y, list | tuple) and (as_lists or len(set(map(type, y))) > 1):
        return np.fromiter(y, object)
    if hasattr(y, "has_nulls") and (y.has_nulls() or y.dtype.is_nested()):  # Polars
        return np.fromiter(y.to_list(), object)
    if hasattr(y, "isna") and y.ndim == 1 and y.isna().any():  # pandas
        return np.asarray(y.astype(object))
    cells = np.asarray(y)
    return cells.astype(object) if cells.dtype.kind == "T" else cells


def _factorised(cells: Array) -> tuple[Array, Ints]:
    """Return the distinct labels in order, and each row's place among them or `UNLABELLED`."""
    if cells.dtype != object:
        distinct = np.sort(np.unique_counts(cells).values)  # Counting makes NumPy sort: quicker.
        labels = distinct[distinct == distinct]
        codes = np.searchsorted(labels, cells)
        return labels, np.where(codes < len(labels), codes, UNLABELLED)
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells.tolist()], np.intp)
    present = sorted(label for label in seen if not is_missing(label))
    place = np.full(len(seen), UNLABELLED)
    place[[seen[label] for label in present]] = np.arange(len(present))
    is_text = any(isinstance(label, str) for label in present)
    return np.array(present, object if is_text else None), place[codes]


def _sets(cells: list[Any]) -> Block:
    known = np.array([isinstance(cell, _COLLECTIONS) for cell in cells], bool)
    if strays := [cell for cell in np.fromiter(cells, object)[~known] if not is_missing(cell)]:
        raise InputError(f"y holds lists of labels, and beside them {strays[0]!r}; make it a list")
    sets = [set(cell) if is_known else () for cell, is_known in zip(cells, known, strict=True)]
    labels, codes = _factorised(np.fromiter(chain(*sets), object))
    if (codes == UNLABELLED).any():
        raise InputError("a list of labels in y holds NaN or None; remove it")
    parts = np.ones(len(codes), bool), codes, starts(np.array(list(map(len, sets)), int))
    return Block(
        "sets", labels, sparse.csr_array(parts, (len(sets), len(labels))).sorted_indices(), known
    )


def _indicators(y: Any, names: Any) -> Block:
    if y.dtype.kind not in "biuf" or not np.isin(sparse.csr_array(y).data, (0, 1)).all():
        raise InputError(
            "y should be a 1d array, or for sets of labels a matrix of 0 and 1; for several "
            "numbers or several kinds of class, fit once for each column"
        )
    marks = sparse.csr_array(sparse.csr_array(y) != 0).sorted_indices()
    labels = np.arange(y.shape[1]) if names is None else np.array(list(names), object)
    return Block("sets", labels, marks, np.ones(y.shape[0], bool), (sparse.issparse(y), y.dtype))
