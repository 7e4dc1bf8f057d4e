"""What the estimators share: a communicator, and checks on each rank's block of rows."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import column_or_1d, validate_data

from hpcfs.api.inputs import (
    are_documents,
    check_structure,
    frame_or_none,
    is_marked_as_text,
    is_matrix,
)
from hpcfs.api.rows import rows_like, unlabelled
from hpcfs.core.arrays import Floats, Matrix, Strings, strings
from hpcfs.core.errors import InputError, naming_parameters, suggestion
from hpcfs.core.methods import Entry, unused_options
from hpcfs.core.options import plain
from hpcfs.data.columns import as_categories
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import canonical
from hpcfs.data.measurements import refuse_ids, refuse_measurement
from hpcfs.data.names import listing
from hpcfs.data.options import Kind, Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.estimators.labels import Block, Labels, block_of, target_of
from hpcfs.parallel.world import World

_LEFT_BEHIND = "left behind by pickle"


class Estimator(BaseEstimator):
    """An estimator that is fitted and scored by all the ranks of `comm`, and applied by any one."""

    comm: Any
    _parameter_names: ClassVar[dict[str, str]] = {"weight": "sample_weight"}
    """The options that go by another name here."""
    _allows_nan: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._allows_nan
        tags.target_tags.required = True
        return tags

    def __sklearn_clone__(self) -> Self:
        # A communicator is a handle to share, and cannot be copied.
        parameters = clone(self.get_params(deep=False) | {"comm": None}, safe=False)
        twin = type(self)(**parameters | {"comm": self.comm})
        for setting in ("_sklearn_output_config", "_metadata_request"):
            if hasattr(self, setting):
                setattr(twin, setting, copy.deepcopy(getattr(self, setting)))
        return twin

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self.comm)] = self.comm
        twin = memo[id(self)] = copy.copy(self)
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # A fitted estimator is whole on every rank. An unfitted one that was sent to a worker
        # process must not quietly learn from one rank's rows.
        is_whole = self.comm is None or hasattr(self, "n_features_in_")
        return super().__getstate__() | {"comm": None if is_whole else _LEFT_BEHIND}

    @contextmanager
    def _collective(self, method: str) -> Iterator[World]:
        """Yield the world, if all its ranks call this method of one class with equal parameters.

        Parameters are checked in the body, so that a check ends alike on all ranks.
        """
        if isinstance(self.comm, str):
            raise InputError("a pickle cannot hold comm: use n_jobs=1, or set_params(comm=...)")
        world = world_of(self.comm)
        mine = {"the call": f"{type(self).__name__}.{method}"}
        mine |= {name: repr(plain(v)) for name, v in self.get_params().items() if name != "comm"}
        first, *others = world.allgather(mine)
        for rank, other in enumerate(others, 1):
            for name, value in first.items():
                if other.get(name) != value:
                    raise InputError(
                        f"{name} is {value} on rank 0 and {other.get(name)} on rank {rank}; "
                        "with comm, all ranks must use the same estimator and parameters"
                    )
        with naming_parameters(self._parameter_names):
            yield world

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
        with checking(world):
            rows, block = self._validated(X, may_be_empty=world.size > 1), self._label_block(y)
            n_rows = rows.shape[0]
            weights = None if sample_weight is None else weights_of(sample_weight, n_rows)
            groups = None if groups is None else strings(map(str, column_or_1d(groups)))
            check_consistent_length(np.empty(n_rows), block.labelled, groups)
        given = tuple(getattr(self, "feature_names_in_", ()))
        for what, value in {
            "number of columns or their names": (rows.shape[1], given),
            "type: some are sparse and others dense, or frames": (
                sparse.issparse(rows),
                is_matrix(rows),
            ),
            "arguments: some have sample_weight or groups": (weights is None, groups is None),
        }.items():
            if len(set(world.allgather(value))) > 1:
                raise InputError(f"the ranks' blocks differ in their {what}")
        if not world.total(n_rows):
            raise InputError("no rank has any rows")
        kind = kind or ("text" if is_marked_as_text(X) else None)
        names = strings(given or np.arange(rows.shape[1]))
        matrix, preparation = self._training_matrix(rows, names, bool(given), kind, world)
        target, labels = target_of(block, weights, world)
        reading = replace(preparation.reading, target=target.form)
        preparation = replace(preparation, reading=reading)
        dataset = Dataset(matrix, target, None, preparation, groups)
        return self._to_learn_from(dataset, labels, world)

    def _label_block(self, y: Any) -> Block:
        return block_of(y, getattr(self, "target", None))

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
        if (count := world.total(int((~rows.target.labelled).sum()))) and world.is_root:
            warnings.warn(f"Rows left out for having no label in y: {count:,}.", stacklevel=4)
        if labels.form == "classes" and len(labels.values) < 2:
            raise InputError("y holds only one class; at least two are needed")
        if (n_rows := world.total(rows.n_rows)) < 2:
            raise InputError(f"X holds {n_rows} sample; at least two are needed")
        if labels.form == "classes":
            self._refuse_measurement(rows.classes, world)
        kept = rows.for_learning(world)
        return kept, labels.narrowed(rows.target.names, kept.target.names)

    def _refuse_measurement(self, classes: Classes, world: World) -> None:
        """Refuse a y that seems to be no classes. Only a class with a `target` needs to ask."""
        can_ask = hasattr(self, "target")
        try:
            if getattr(self, "target", None) is None:
                (refuse_measurement if can_ask else refuse_ids)(classes, "y", world)
        except InputError as error:
            advice = "give `target=numbers` or `target=classes`" if can_ask else "give classes"
            raise InputError(f"{str(error).rpartition('; ')[0]}; {advice}") from None

    def _test_block(self, X: Any, like: Preparation, world: World) -> Dataset:
        """Check later rows, and store them as the training rows were."""
        with checking(world):
            rows = self._validated(X, may_be_empty=self.comm is not None, reset=False)
        return rows_like(rows, like, world, allow_nan=self._allows_nan)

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


def weights_of(given: Any, n_rows: int) -> Floats:
    weights = np.asarray(given, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}, and X has {n_rows:,} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must hold finite numbers that are not negative")
    return np.full(n_rows, weights)


def world_of(comm: Any) -> World:
    """Wrap an mpi4py communicator. With None, MPI is never loaded."""
    if comm is None:
        return World()
    from hpcfs.parallel.mpi import MpiWorld

    return MpiWorld(comm)


def with_options(group: Any, given: dict[str, Any], more: dict[str, Any] | None) -> Any:
    """Return a group of options from an estimator's own parameters, and its dictionary of more."""
    known = [field.name for field in fields(group)]
    if unknown := [name for name in more or {} if name not in known]:
        raise InputError(f"options has no {unknown[0]!r}{suggestion(unknown[0], known)}")
    return group(**{name: given[name] for name in known if name in given} | (more or {}))


def warn_of_unused(options: dict | None, registry: Mapping[str, Entry], *names: str) -> None:
    """Warn the caller of `fit` of any options that mean nothing to the methods of these names."""
    if unused := sorted(unused_options(registry, names).intersection(options or ())):
        methods = ", ".join(names)
        warnings.warn(f"options with no effect on {methods}: {', '.join(unused)}", stacklevel=3)


@contextmanager
def checking(world: World) -> Iterator[None]:
    """Run scikit-learn's checks on this rank's rows, and raise any rank's refusal on all."""
    with world.together():
        try:
            yield
        except (TypeError, ValueError) as error:
            # scikit-learn promises its TypeError, but other ranks must hear of it too.
            if isinstance(error, TypeError) and world.size == 1:
                raise
            raise InputError(str(error)) from None
