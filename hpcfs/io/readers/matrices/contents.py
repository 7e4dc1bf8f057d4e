"""What a matrix file holds, in one form for every format, before any of it is chosen."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Array, Strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.coded import Coded
from hpcfs.parallel.world import World

LONGEST_SIDE = 2**31 - 1
"""The most rows, and the most columns."""
LONGEST_EMPTY_SIDE = 1 << 24
"""Past this many rows or columns, a matrix must store at least as many values."""


class Vector(NamedTuple):
    """A list in a file, which may hold each row's label, id or group, or each column's name."""

    length: int
    read: Callable[[slice], Coded]
    """Local."""
    is_nominal: bool = False
    """Whether the file says that it holds categories."""

    @classmethod
    def of(cls, whole: Coded) -> Self:
        return cls(whole.n_rows, whole.take)

    def whole(self) -> Strings:
        return self.read(slice(0, self.length)).texts()


@dataclass(frozen=True)
class Stored(ABC):
    """A matrix in a file."""

    world: World
    shape: tuple[int, int]
    n_values: int

    @property
    def in_ranges(self) -> bool:
        """Whether a few rows cost less to read than all."""
        return True

    @abstractmethod
    def rows(self, wanted: slice) -> Any:
        """Return some rows as a dense or a CSR array, in any type of number. Collective."""

    @abstractmethod
    def transposed(self) -> Self: ...


@dataclass(frozen=True)
class Contents:
    """A file's matrices and vectors, by their paths inside it."""

    path: Path
    description: str
    matrices: dict[str, Stored]
    vectors: dict[str, Vector] = field(default_factory=dict)
    frame: tuple[str, ...] | None = None
    """The vectors that describe the rows, in order, where the format says which they are."""
    row_names: str | None = None
    column_names: dict[str, str] = field(default_factory=dict)
    """The vector that names each matrix's columns."""
    first_index: int | None = None
    notes: tuple[str, ...] = ()
    seen: Vector | None = None
    """In svmlight: not "" for the rows whose labels helped to choose the columns."""
    blank_is_a_set: bool = False
    """In svmlight: among sets, a row with no label has the empty one."""
    label_names: Strings | None = None
    """The labels of the columns of `LABEL_SETS`, if there is such a matrix."""
    preparation: Preparation | None = None
    """It and the fields below it are found only in dataset files."""
    counts: bool = False
    digests: Stored | None = None
    kept: Preparation | None = None
    """What holds of a dataset file even if anndata has saved it again."""

    def of_genes_by_cells(self, matrix: str, genes: str, barcodes: str) -> Self:
        """Read these entries as Cell Ranger means them."""
        turned = replace(self, matrices={matrix: self.matrices[matrix].transposed()}, frame=())
        named = replace(turned, row_names=barcodes, column_names={matrix: genes})
        return replace(named, description="Cell Ranger's output")


@dataclass(frozen=True)
class InMemory(Stored):
    """A matrix that was parsed as a whole. The ranks hold consecutive blocks of it, or None."""

    block: Any

    def rows(self, wanted: slice) -> Any:
        held = 0 if self.block is None else self.block.shape[0]
        first = self.world.offset(held)
        spans = np.clip(self.world.stack(np.array([wanted.start, wanted.stop])) - first, 0, held)
        parcels = [self._by_rows if b - a == held else self._by_rows[a:b] for a, b in spans]
        return stacked([part for part in self.world.alltoall(parcels) if part is not None])

    def transposed(self) -> Self:
        """For a matrix that one rank holds."""
        block = None if self.block is None else self.block.T
        return replace(self, block=block, shape=(self.shape[1], self.shape[0]))

    @cached_property
    def _by_rows(self) -> Any:
        # Not before it is asked for, since a declared shape has been checked by then.
        if sparse.issparse(self.block):
            return sparse.csr_array(self.block.astype(np.float64, copy=False))
        return self.block


def stacked(blocks: list[Any]) -> Any:
    """Join dense or CSR blocks of rows, with no copy if only one has any."""
    blocks = [block for block in blocks if block.shape[0]] or blocks[:1]
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block, dtype=float) for block in blocks], "csr")
    return np.concatenate(blocks)


def check_shape(path: Path, shape: tuple[int, int], n_values: int) -> None:
    """Refuse an empty matrix, and one whose size is out of all proportion to its file."""
    size = f"{shape[0]:,} rows and {shape[1]:,} columns"
    if min(shape) <= 0:
        raise InputError(f"{path}: the matrix is empty, with {size}")
    if max(shape) > min(max(LONGEST_EMPTY_SIDE, n_values), LONGEST_SIDE):
        raise InputError(
            f"{path} declares {size}, and stores {n_values:,} of the cells; the limit for either "
            f"side is {LONGEST_EMPTY_SIDE:,} or the number stored, up to {LONGEST_SIDE:,}"
        )


def check_compressed(indptr: Array, indices: Array, length: int) -> None:
    """Raise ValueError unless CSR's offsets rise through its indices, and those are below `length`.

    SciPy's own check passes any offsets that end in zero.
    """
    if {indptr.dtype.kind, indices.dtype.kind} - {"i", "u"}:
        raise ValueError("its indices and indptr are not whole numbers")
    if indptr[0] or indptr[-1] > len(indices) or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("its indptr does not rise through the stored values")
    for extreme in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= extreme < length:
            raise ValueError(f"it has the index {extreme}, outside its shape")
