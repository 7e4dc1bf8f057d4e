"""What the estimators share: a communicator, and checks on each rank's block of rows."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from hpcfs.arrays import Array, Matrix, strings
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.labels import refuse_measurement
from hpcfs.data.matrices import canonical
from hpcfs.errors import InputError
from hpcfs.options.reading import Kind
from hpcfs.parallel.world import World, world_of

_LEFT_BEHIND = "left behind by pickle"


class Estimator(BaseEstimator):
    """An estimator that is fitted and scored by all the ranks of `comm`, and applied by any one."""

    comm: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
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
        twin.__dict__ = self.__dict__.copy()
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self.comm)] = self.comm
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # A fitted estimator is whole on every rank. An unfitted one that was sent to a worker
        # process must not quietly learn from one rank's rows.
        is_whole = self.comm is None or hasattr(self, "n_features_in_")
        return super().__getstate__() | {"comm": None if is_whole else _LEFT_BEHIND}

    def _agreed_world(self, method: str) -> World:
        """Return the world, if all its ranks call this method of one class with equal parameters.

        Call it before checking a parameter, so that the check ends alike on all ranks.
        """
        if isinstance(self.comm, str):
            raise InputError("a pickle cannot hold comm: use n_jobs=1, or set_params(comm=...)")
        world = world_of(self.comm)
        mine = {"the call": f"{type(self).__name__}.{method}"}
        mine |= {name: _spelled(v) for name, v in self.get_params().items() if name != "comm"}
        first, *others = world.allgather(mine)
        for rank, other in enumerate(others, 1):
            for name, value in first.items():
                if other.get(name) != value:
                    raise InputError(
                        f"{name} is {value} on rank 0 and {other.get(name)} on rank {rank}; "
                        "with comm, all ranks must use the same estimator and parameters"
                    )
        return world

    def _training_block(
        self, X: Any, y: Any, kind: Kind | None, world: World
    ) -> tuple[Dataset, Array]:
        """Check this rank's rows; return them, and the labels of all ranks in order."""
        X, y = self._checked_block(X, y, world)
        if len(set(world.allgather(kind))) > 1:
            raise InputError("some ranks' blocks are sparse and others dense; store them alike")
        labels = np.unique(np.concatenate([u for u in world.allgather(np.unique(y)) if len(u)]))
        if len(labels) < 2:
            raise InputError("y holds only one class; at least two are needed")
        X, kind = self._canonical(X, kind, world)
        given = getattr(self, "feature_names_in_", None)
        names = strings(np.arange(X.shape[1]) if given is None else given)
        dataset = Dataset(
            X,
            np.searchsorted(labels, y).astype(np.int32),
            strings(map(str, labels)),
            ids=None,
            preparation=Preparation(kind, names, named=given is not None),
        )
        refuse_measurement(dataset, world)
        return dataset, labels

    def _checked_block(self, X: Any, y: Any, world: World) -> tuple[Any, Array]:
        """Apply scikit-learn's checks, and refuse blocks whose columns differ between ranks."""
        with checking(world):
            check_indices(X)
            X, y = validate_data(self, X, y, **self._array_rules(world.size > 1))
            if len(y):
                check_classification_targets(y)
        layouts = world.allgather((X.shape[1], tuple(getattr(self, "feature_names_in_", ()))))
        if len(set(layouts)) > 1:
            raise InputError("the ranks' blocks differ in their number of columns or their names")
        if not world.total(len(y)):
            raise InputError("no rank has any rows")
        return X, y

    def _test_block(self, X: Any, kind: Kind) -> Matrix:
        """Check rows to predict, and store them as the training rows were."""
        check_is_fitted(self)
        check_indices(X)
        X = validate_data(self, X, reset=False, **self._array_rules(self.comm is not None))
        return self._canonical(X, kind, World())[0]

    def _canonical(self, X: Any, kind: Kind | None, world: World) -> tuple[Matrix, Kind]:
        return canonical(X, kind, world, allow_nan=self.__sklearn_tags__().input_tags.allow_nan)

    def _array_rules(self, may_be_empty: bool) -> dict[str, Any]:
        return {
            "accept_sparse": "csr",
            "dtype": np.float64,
            "ensure_min_samples": 0 if may_be_empty else 1,
            "ensure_all_finite": False,  # `canonical` also says where the value is
        }


class Classifier(ClassifierMixin, Estimator):
    """An estimator that predicts classes."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With `comm` it is collective, and covers the rows of all ranks."""
        world = self._agreed_world("score")
        if world.size == 1:
            return super().score(X, y, sample_weight)
        with checking(world):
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


def _spelled(value: Any) -> str:
    """Spell a parameter in one way, whatever NumPy type or order of keys it came in."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        pairs = sorted(f"{_spelled(key)}: {_spelled(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    return repr(value)


def check_indices(X: Any) -> None:
    """Refuse a compressed matrix that points outside itself, which scikit-learn lets through."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        copy.copy(X).check_format(full_check=True)  # on a copy, as it may replace the arrays
