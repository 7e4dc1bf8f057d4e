"""What the estimators share: a communicator, and checks on each rank's block of rows."""

import copy
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from hpcfs.core.arrays import Array, Ints, Mask, Matrix, strings
from hpcfs.core.errors import InputError, rewrite_option_names, suggestion
from hpcfs.core.methods import Entry, unused_options
from hpcfs.core.options import plain
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import canonical
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

_LEFT_BEHIND = "left behind by pickle"


class Estimator(BaseEstimator):
    """An estimator that is fitted and scored by all the ranks of `comm`, and applied by any one."""

    comm: Any
    _parameter_names: ClassVar[dict[str, str]] = {}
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
        try:
            yield world
        except InputError as error:
            raise InputError(self._in_parameters(str(error))) from None

    def _in_parameters(self, message: str) -> str:
        """Name the options in a message as this class's parameters."""

        def spell(name: str, value: str) -> str:
            name = self._parameter_names.get(name, name)
            return f"{name}={value!r}" if value.isalpha() else f"{name}={value}"

        # A message that starts with a parameter is about it, and does not advise it.
        return re.sub(r"^(\w+)=(?=[ :])", r"\1", rewrite_option_names(message, spell))

    def _training_block(
        self, X: Any, y: Any, kind: Kind | None, world: World
    ) -> tuple[Dataset, Array]:
        """Check this rank's rows; return them, and the labels of all ranks in order."""
        with checking(world):
            X, y = self._validated(X, may_be_empty=world.size > 1, y=y)
            if len(y) and y.dtype.kind not in "biu":  # Whole numbers pass, after two slow sorts.
                check_classification_targets(y)
        layouts = world.allgather((X.shape[1], tuple(getattr(self, "feature_names_in_", ()))))
        if len(set(layouts)) > 1:
            raise InputError("the ranks' blocks differ in their number of columns or their names")
        if not world.total(len(y)):
            raise InputError("no rank has any rows")
        if len(set(world.allgather(kind))) > 1:
            raise InputError("some ranks' blocks are sparse and others dense; store them alike")
        own = np.unique_counts(y).values  # Counting makes NumPy sort, which is quicker here.
        labels = np.unique(np.concatenate([each for each in world.allgather(own) if len(each)]))
        if len(labels) < 2:
            raise InputError("y holds only one class; at least two are needed")
        X, kind = canonical(X, kind, world, allow_nan=self._allows_nan)

        given = getattr(self, "feature_names_in_", None)
        names = strings(np.arange(X.shape[1]) if given is None else given)
        target = Classes(np.searchsorted(labels, y).astype(np.int32), strings(map(str, labels)))
        is_sparse = kind == "table" and sparse.issparse(X)
        preparation = Preparation(kind, names, named=given is not None, sparse=is_sparse)
        dataset = Dataset(X, target, None, preparation)
        dataset.refuse_measurement(world)
        return dataset, labels

    def _test_block(self, X: Any, kind: Kind) -> Matrix:
        """Check rows to predict, and store them as the training rows were."""
        check_is_fitted(self)
        X = self._validated(X, may_be_empty=self.comm is not None, reset=False)
        return canonical(X, kind, World(), allow_nan=self._allows_nan)[0]

    def _validated(self, X: Any, may_be_empty: bool, **more: Any) -> Any:
        """Return what `validate_data` does. `canonical` is left to say where a value is bad."""
        if sparse.issparse(X) and X.format in ("csr", "csc"):
            # scikit-learn lets through a matrix that points outside itself.
            copy.copy(X).check_format(full_check=True)  # on a copy, as it may replace the arrays
        more |= {"ensure_min_samples": 0 if may_be_empty else 1, "ensure_all_finite": False}
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, **more)


class BaseSelector(SelectorMixin, Estimator):
    """An estimator that keeps some columns."""

    _allows_nan = True
    _columns: Ints

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self._columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class BaseClassifier(ClassifierMixin, Estimator):
    """An estimator that predicts classes."""

    classes_: Array
    _kind: Kind
    _predict: Callable[..., Prediction]

    def predict(self, X: Any) -> Array:
        """Return the class of each row, on this rank alone."""
        predicted = self._prediction(X).predicted
        return self.classes_[predicted]

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self._predict(self._test_block(X, self._kind))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With `comm` it is collective, and covers the rows of all ranks."""
        if self.comm is None:
            return super().score(X, y, sample_weight)
        with self._collective("score") as world, checking(world):
            predicted, y = self.predict(X), column_or_1d(y)
            weights = np.ones(len(y)) if sample_weight is None else sample_weight
            weights = column_or_1d(weights, dtype=np.float64)
            check_consistent_length(predicted, y, weights)
            if len(y):
                unique_labels(y, predicted)  # Refuses labels of another type than the classes.
        mine = np.array([weights[predicted == y].sum(), weights.sum()])
        right, total = world.stack(mine).sum(axis=0)
        if not 0 < total < np.inf:
            raise InputError("the ranks have no rows to score, or their weights have no finite sum")
        return float(right / total)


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
