"""What the estimators share: a communicator, and parameters that all its ranks agree on."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from hpcfs.core.arrays import Floats
from hpcfs.core.errors import InputError, naming_parameters, suggestion
from hpcfs.core.methods import Entry, unused_options
from hpcfs.core.options import plain
from hpcfs.parallel.world import World

_LEFT_BEHIND = "left behind by pickle"


class Estimator(BaseEstimator):
    """An estimator that is fitted and scored by all the ranks of `comm`, and applied by any one."""

    comm: Any
    _parameter_names: ClassVar[dict[str, str]] = {"weight": "sample_weight"}
    """The options that go by another name here."""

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
