"""Sets of labels that a file holds as a matrix of 0 and 1, or as several vectors."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.names import listing
from hpcfs.io.readers.coded import Coded
from hpcfs.io.readers.matrices.contents import Contents, Stored, Vector
from hpcfs.io.store.schema import LABEL_SETS, LABELLED


class LabelMatrix(NamedTuple):
    origin: str
    """Its file and its name, for a message."""
    marks: Stored
    names: Strings
    known: Vector | None
    """Which rows have a set, where some may not."""

    @classmethod
    def of(cls, contents: Contents, name: str, n_rows: tuple[int, ...]) -> "LabelMatrix":
        """Take a matrix that has one of `n_rows`, if need be once it is transposed."""
        marks, origin = contents.matrices[name], f"{name} in {contents.path}"
        if name == LABEL_SETS and contents.label_names is not None:
            return cls(origin, marks, contents.label_names, contents.vectors.get(f"obs/{LABELLED}"))
        marks = marks if marks.shape[0] in n_rows else marks.transposed()
        return cls(origin, marks, strings(np.arange(marks.shape[1])), None)

    @property
    def length(self) -> int:
        return self.marks.shape[0]

    def sets(self, rows: slice) -> LabelSets:
        """Read some rows. Collective."""
        values = csr_array(self.marks.rows(rows))
        with self.marks.world.together():
            if len(self.names) != values.shape[1] or not np.isin(values.data, (-1, 0, 1)).all():
                raise InputError(
                    f"{self.origin} is neither one label for each row, nor a 0 or a 1 for each row "
                    "and label; see `label_path=`"
                )
            unknown = self.known.read(rows).texts() == "False" if self.known else None
        y = values > 0
        y.sum_duplicates()
        return LabelSets(y, self.names, unknown)


def vector_of_sets(contents: Contents, paths: list[str]) -> Vector:
    """Join vectors that each say yes or no to a label, or that hold labels."""
    vectors = [vector for path in paths if (vector := contents.vectors.get(path))]
    if len(vectors) < len(paths) or len({vector.length for vector in vectors}) > 1:
        raise InputError(f"`label=`: {listing(paths)} in {contents.path} differ in shape")

    def read(rows: slice) -> Coded:
        import polars as pl

        from hpcfs.io.readers.label_cells import columns_as_lists

        def where(row: int) -> str:
            return f"{contents.path}, row {rows.start + row + 1:,}"

        names = [path.rpartition("/")[2] for path in paths]
        columns = (pl.Series(own.read(rows).texts().tolist(), dtype=pl.String) for own in vectors)
        return Coded(strings(columns_as_lists(names, columns, rows.stop - rows.start, where)))

    return Vector(vectors[0].length, read)
