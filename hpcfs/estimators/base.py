"""What the estimators share: a communicator, and checks on each rank's block of rows."""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hpcfs.arrays import Array, Matrix, strings
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.labels import refuse_measurement
from hpcfs.data.matrices import canonical
from hpcfs.errors import InputError
from hpcfs.options.reading import Kind
from hpcfs.parallel.world import World, world_of


class Estimator(BaseEstimator):
    """An estimator whose `fit` is collective over `comm`; all other methods are local."""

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

    def _training_block(self, X: Any, y: Any, kind: Kind | None) -> tuple[Dataset, Array, World]:
        """Check this rank's rows; return them, the labels of all ranks in order, and the world."""
        world = world_of(self.comm)
        X, y = self._checked_block(X, y, world, reset=True)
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
        return dataset, labels, world

    def _checked_block(self, X: Any, y: Any, world: World, reset: bool) -> tuple[Any, Array]:
        """Apply scikit-learn's checks, and refuse blocks whose columns differ between ranks."""
        with world.together():
            try:
                _check_indices(X)
                X, y = validate_data(self, X, y, reset=reset, **self._array_rules(world.size > 1))
                if len(y):
                    check_classification_targets(y)
            except (TypeError, ValueError) as error:
                # scikit-learn promises its TypeError, but other ranks must hear of it too.
                if isinstance(error, TypeError) and world.size == 1:
                    raise
                raise InputError(str(error)) from None
        layouts = world.allgather((X.shape[1], tuple(getattr(self, "feature_names_in_", ()))))
        if len(set(layouts)) > 1:
            raise InputError("the ranks' blocks differ in their number of columns or their names")
        if not world.total(len(y)):
            raise InputError("no rank has any rows")
        return X, y

    def _test_block(self, X: Any, kind: Kind) -> Matrix:
        """Check rows to predict, and store them as the training rows were."""
        check_is_fitted(self)
        _check_indices(X)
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


def _check_indices(X: Any) -> None:
    """Refuse a compressed matrix that points outside itself, which scikit-learn lets through."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        copy.copy(X).check_format(full_check=True)  # on a copy, as it may replace the arrays
