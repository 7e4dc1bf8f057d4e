"""A rank's block of labelled rows, and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hpcfs.arrays import Array, Floats, Ints, Mask, Matrix, Strings, strings
from hpcfs.data.provenance import Provenance
from hpcfs.errors import InputError, suggestion
from hpcfs.options.reading import Kind, Reading
from hpcfs.options.weighting import Weighting

UNLABELLED = -1

_MOST_NAMES_TO_SEARCH = 200_000


@dataclass(frozen=True)
class Vocabulary:
    """What TF-IDF learnt from the training documents, with one entry per column."""

    weighting: Weighting
    stop_words: Strings
    idf: Floats
    document_frequency: Ints
    term_frequency: Floats


@dataclass(frozen=True)
class Preparation:
    """All that is needed to turn more raw data into the same columns. Equal on every rank."""

    kind: Kind
    names: Strings
    named: bool = True
    """False when the source gave no names, so that `names` are positions."""
    categories: dict[int, Strings] = field(default_factory=dict)
    """The values of each categorical column of a table, whose cells hold positions in these."""
    vocabulary: Vocabulary | None = None
    reading: Reading = field(default_factory=Reading)
    """How the source was read, which is the default for data that is prepared like it."""
    first_index: int | None = None
    """The index that an svmlight source gave to its first column: 0 or 1."""
    provenance: Provenance = ()
    """The steps whose features these columns were cut down to."""

    @property
    def of_documents(self) -> bool:
        """Whether the source was text, and not a table or a matrix of counts."""
        return self.vocabulary is not None and not self.vocabulary.weighting.tfidf

    def find(self, wanted: Sequence[str], option: str) -> list[int]:
        """Return the columns of named features. One entry may list several, with commas."""
        columns: list[int] = []
        for name in wanted:
            if name.encode(errors="replace").decode() != name:
                raise InputError(
                    f"{option}: {name!r} is not text in this locale; use a UTF-8 locale, "
                    "or give the name in a job file"
                )
            found = np.flatnonzero(self.names == name)
            if len(found):
                columns.append(int(found[0]))
            elif "," in name:
                columns += self.find([part.strip() for part in name.split(",")], option)
            else:
                hint = suggestion(name, self.names[:_MOST_NAMES_TO_SEARCH])
                raise InputError(f"{option}: there is no feature named {name!r}{hint}")
        return list(dict.fromkeys(columns))


@dataclass(frozen=True)
class Dataset:
    """One contiguous block of rows; the ranks' blocks in rank order are the whole.

    Text is float64 CSR with sorted indices, no repeats and no stored zeros. A table is a dense
    float64 array with NaN for a missing cell. A block may have no rows.
    """

    X: Matrix
    y: Ints
    """Each row's position in `classes`, or `UNLABELLED`, as int32."""
    classes: Strings
    """The labels of all ranks, in order."""
    ids: Strings | None
    """None when rows have no names of their own, and are known by their position."""
    preparation: Preparation
    groups: Strings | None = None
    counts: bool = False
    """True while X holds term counts that TF-IDF has yet to weight."""
    notes: tuple[str, ...] = ()
    """What was understood or left out in reading, as lines for the summary."""
    digests: Array = field(default_factory=lambda: np.empty((0, 2), np.uint64))
    """Rows × 2, from the source's contents; see `digests.py`. Empty for rows that had no source."""

    @property
    def kind(self) -> Kind:
        return self.preparation.kind

    @property
    def n_features(self) -> int:
        return len(self.preparation.names)

    def row_ids(self, first: int) -> Strings:
        """Return the rows' own ids, or else number them from `first`."""
        return strings(np.arange(first, first + len(self.y))) if self.ids is None else self.ids

    def take(self, rows: Mask) -> Self:
        """Return some rows of this block."""
        if rows.all():
            return self
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            ids=None if self.ids is None else self.ids[rows],
            groups=None if self.groups is None else self.groups[rows],
            digests=self.digests[rows] if len(self.digests) else self.digests,
        )
