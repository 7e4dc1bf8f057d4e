"""The ranks of a job, and the collectives between them."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import numpy as np

from hpcfs.core.arrays import Array

T = TypeVar("T")
Reduction = Literal["sum", "min", "max"]


class World:
    """A world of one rank, which needs no MPI. `MpiWorld` overrides the primitives.

    Every method but `block` is collective: all ranks call it, in the same order. A result
    may be the very object that was passed in, so treat both as read-only.
    """

    rank = 0
    size = 1
    shared_errors: tuple[type[Exception], ...] = (Exception,)
    """What one rank's failure in `together` or `write_on_root` raises on all."""

    # Primitives for Python objects, of any size.

    def broadcast(self, value: T, root: int = 0) -> T:
        """Return rank `root`'s value."""
        return value

    def allgather(self, value: T) -> list[T]:
        """Return every rank's value, in rank order."""
        return [value]

    def gather(self, value: T) -> list[T]:
        """Return every rank's value on rank 0, and an empty list elsewhere."""
        return [value]

    def alltoall(self, parcels: Sequence[T]) -> list[T]:
        """Send `parcels[r]` to rank r, and return what each rank sent here."""
        return list(parcels)

    def write_on_root(self, items: Iterable[T], write: Callable[[Iterator[T]], object]) -> None:
        """Have rank 0 `write` every rank's items, in rank order, with one in transit at a time.

        If a rank's items fail, so does the iterator that `write` reads, and all get the error.
        """
        write(iter(items))

    # Primitives for numeric arrays of one shape on all ranks, without pickling.

    def broadcast_array(self, array: Array, root: int = 0) -> Array:
        """Return rank `root`'s array."""
        return array

    def stack(self, array: Array) -> Array:
        """Return every rank's array, along a new first axis."""
        return array[np.newaxis]

    def reduce(self, array: Array, how: Reduction = "sum") -> Array:
        """Return the elementwise sum, minimum or maximum over the ranks."""
        return array

    def replicate(self, block: Array) -> Array:
        """Join numeric blocks of rows in rank order. Ranks on a node may share the result."""
        return block

    # Built on the primitives.

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    def block(self, count: int) -> slice:
        """Return this rank's contiguous share of `count` items."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def total(self, count: int) -> int:
        """Return the sum of the ranks' counts."""
        return int(self.reduce(np.array([count], np.int64))[0])

    def offset(self, count: int) -> int:
        """Return the sum of the lower ranks' counts: where this rank's block starts."""
        return int(self.stack(np.array([count], np.int64))[: self.rank].sum())

    def own_rows(self, count: int) -> slice:
        """Return where this rank's `count` rows lie among those of all ranks."""
        first = self.offset(count)
        return slice(first, first + count)

    def concatenate(self, block: Array) -> Array:
        """Join blocks of any type in rank order, as a private copy on every rank."""
        return np.concatenate(self.allgather(block))

    @contextmanager
    def together(self) -> Iterator[None]:
        """Run local work that may fail, and raise the lowest rank's error on all ranks.

        The body must not communicate, unless it completes its messages even when it fails.
        """
        error = None
        try:
            yield
        except self.shared_errors as caught:
            error = caught
        if self.total(error is not None):
            errors = self.allgather(error and portable(error))
            rank, lowest = next((rank, found) for rank, found in enumerate(errors) if found)
            raise error if error and rank == self.rank else lowest

    def on_root(self, work: Callable[[], T], share: bool = True) -> T:
        """Do `work` on rank 0 alone. All ranks get its error, and with `share` its result."""
        with self.together():
            result: Any = work() if self.is_root else None
        return self.broadcast(result) if share else result


def portable(error: Exception) -> Exception:
    """Return a copy of an error that another rank can receive, as not all survive pickling."""
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
