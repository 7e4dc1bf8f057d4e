"""From the X and y that an estimator is given, on each rank, to a checked `Dataset`."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import column_or_1d, validate_data

from hpcfs.api.inputs import (
    are_documents,
    check_structure,
    frame_or_none,
    is_marked_as_text,
    is_matrix,
    terms_of,
)
from hpcfs.api.rows import rows_like, unlabelled
from hpcfs.core.arrays import Array, Matrix, Strings, strings
from hpcfs.core.errors import InputError, advising
from hpcfs.data.columns import as_categories
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import canonical
from hpcfs.data.measurements import refuse_ids
from hpcfs.data.names import listing
from hpcfs.data.options import Kind, Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.estimators.base import Estimator, checking, weights_of
from hpcfs.estimators.labels import Block, Labels, are_lists, block_of, target_of
from hpcfs.parallel.world import World


class TableEstimator(Estimator):
    """An estimator that learns from a matrix or a frame, and its labels."""

    _allows_nan: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._allows_nan
        tags.target_tags.required = True
        return tags

    def _training_block(
        self,
        X: Any,
        y: Any,
        kind: Kind | None,
        world: World,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> tuple[Dataset, Labels]:
        """Check this rank's rows; return those to learn from, and the labels of all ranks."""
        as_lists, is_marked = (
            world.total(is_so) > 0 for is_so in (are_lists(y), is_marked_as_text(X))
        )
        rows = self._checked(X, world, may_be_empty=world.size > 1, reset=True)
        with checking(world):
            block = self._label_block(y, as_lists)
            n_rows = rows.shape[0]
            weights = None if sample_weight is None else weights_of(sample_weight, n_rows)
            groups = None if groups is None else strings(map(str, column_or_1d(groups)))
            check_consistent_length(np.empty(n_rows), block.labelled, groups)
        given = tuple(getattr(self, "feature_names_in_", ()))
        for what, value in {
            "number of columns or their names": (rows.shape[1], given),
            "arguments: some have sample_weight or groups": (weights is None, groups is None),
        }.items():
            if len(set(world.allgather(value))) > 1:
                raise InputError(f"the ranks' blocks differ in their {what}")
        if not world.total(n_rows):
            raise InputError("no rank has any rows")
        kind = kind or ("text" if is_marked else None)
        names = strings(given or np.arange(rows.shape[1]))
        if not world.total((terms := terms_of(X)) is None) and terms is not None:
            names = terms
        matrix, preparation = self._training_matrix(rows, names, bool(given), kind, world)
        target, labels = target_of(block, weights, world)
        reading = replace(preparation.reading, target=target.form)
        preparation = replace(preparation, reading=reading)
        dataset = Dataset(matrix, target, None, preparation, groups)
        return self._to_learn_from(dataset, labels, world)

    def _label_block(self, y: Any, as_lists: bool) -> Block:
        return block_of(y, None, as_lists)

    def _training_matrix(
        self, rows: Any, names: Strings, named: bool, kind: Kind | None, world: World
    ) -> tuple[Matrix, Preparation]:
        preparation = Preparation("table", names, named)
        declared = columns_named(getattr(self, "categorical", ()), "categorical", preparation)
        categories: dict[int, Strings] = {}
        if not is_matrix(rows):
            from hpcfs.api.tables import training_cells

            rows, categories, left_out = training_cells(rows, declared, world)
            reading = Reading(ignore_column=tuple(names[left_out].tolist()))
            preparation = replace(preparation, categories=categories, reading=reading)
        if categories or declared:
            if kind == "text":
                name = names[min([*categories, *declared])]
                raise InputError(f"`kind=text` needs numbers, and column {name!r} has categories")
            kind = "table"
        shown = names if named else None
        X, kind = canonical(rows, kind, world, allow_nan=self._allows_nan, names=shown)
        is_sparse = kind == "table" and sparse.issparse(X)
        table = unlabelled(X, replace(preparation, kind=kind, sparse=is_sparse))
        table = as_categories(table, [j for j in declared if j not in categories], world)
        return table.X, table.preparation

    def _to_learn_from(self, rows: Dataset, labels: Labels, world: World) -> tuple[Dataset, Labels]:
        """Leave out the rows with no label or no weight, and the classes that only they have."""
        if count := world.total(int((~rows.target.labelled).sum())):
            rows = rows.numbered(world)
            warnings.warn(f"Rows left out for having no label in y: {count:,}.", stacklevel=4)
        if labels.form == "classes" and len(labels.values) < 2:
            raise InputError("y holds only one class; at least two are needed")
        if (n_rows := world.total(rows.n_rows)) < 2:
            raise InputError(f"X holds {n_rows} sample; at least two are needed")
        if labels.form == "classes":
            self._refuse_measurement(rows.classes, labels.values, world)
        kept = rows.for_learning(world)
        return kept, labels.narrowed(rows.target.names, kept.target.names)

    def _refuse_measurement(self, classes: Classes, values: Array, world: World) -> None:
        """Refuse classes that seem to be something else. `values` are their labels."""
        with advising("give classes"):
            refuse_ids(classes, "y", world)

    def _test_block(self, X: Any, like: Preparation, world: World) -> Dataset:
        """Check later rows, and store them as the training rows were."""
        rows = self._checked(X, world, may_be_empty=self.comm is not None, reset=False)
        return rows_like(rows, like, world, allow_nan=self._allows_nan)

    def _checked(self, X: Any, world: World, may_be_empty: bool, reset: bool) -> Any:
        """Return a `Frame` on all ranks, or a matrix on all."""
        with checking(world):
            rows = self._validated(X, may_be_empty, reset)
        n_frames, n_sparse = world.total(not is_matrix(rows)), world.total(sparse.issparse(rows))
        if 0 < n_sparse < world.size and (reset or n_frames):
            raise InputError("some ranks' blocks are sparse and others dense; store them alike")
        if n_frames and is_matrix(rows):  # It has no rows, or none with a word.
            from hpcfs.api.frames import Frame

            return Frame(rows)
        return rows

    def _validated(self, X: Any, may_be_empty: bool, reset: bool = True) -> Any:
        """Return a `Frame` or a matrix. `canonical` is left to say where a value is bad."""
        if (frame := frame_or_none(X)) is None:
            if are_documents(X):
                raise InputError("X holds documents; put a TermVectorizer before this estimator")
            check_structure(X)
            checks: Any = {"ensure_min_samples": int(not may_be_empty), "ensure_all_finite": False}
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=float, **checks)
        if not (frame.names and (frame.shape[0] or may_be_empty)):
            raise InputError(f"X has the shape {frame.shape}, with nothing in it")
        if hasattr(X, "iloc") or not frame.named:
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:  # Not every scikit-learn finds the names in another library's frame.
            self.feature_names_in_ = np.array(frame.names, object)
            self.n_features_in_ = len(frame.names)
        elif frame.names != (known := list(getattr(self, "feature_names_in_", frame.names))):
            raise InputError(f"X must have the columns of fit, in their order: {listing(known)}")
        elif (width := len(frame.names)) != self.n_features_in_:
            raise InputError(f"X has {width} features, and fit had {self.n_features_in_}")
        return frame


def columns_named(given: Any, parameter: str, preparation: Preparation) -> list[int]:
    """Return the columns that a parameter gives by position, by name or by a pattern."""
    names = [given] if isinstance(given, str | Integral) else list(given)
    for place, column in enumerate(names):
        if isinstance(column, Integral | np.bool_):
            if isinstance(column, bool | np.bool_) or not 0 <= int(column) < len(preparation.names):
                raise InputError(f"{parameter}: there is no column {column}")
            names[place] = preparation.names[int(column)]
    return preparation.find(list(map(str, names)), parameter)
