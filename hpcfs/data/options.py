"""How a source is read and split. Quick to import, like all modules of options."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hpcfs.core.options import Options, Seed, Share
from hpcfs.data.weighting import Weighting

Kind = Literal["text", "table"]
Form = Literal["classes", "numbers", "sets"]


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Reading a source"""

    kind: Kind | None = None
    """Treat the data as text (columns share a unit) or as a table (each has its own)."""
    label: tuple[str, ...] = ()
    """The column or field to predict, by name or position from 0. Several make a set of labels."""
    target: Form | None = None
    """Whether a label is a class, a number or a set of labels, where that is not plain."""
    label_separator: str | None = None
    """The text between the labels of a set that is in one cell, such as "|", or "space"."""
    weight: str | None = None
    """A column that says how many rows each row counts for in learning."""
    text: tuple[str, ...] = ()
    """The column or field that holds the document. Repeat to join a title and a body."""
    id: str | None = None
    """The column or field that names each row."""
    group: str | None = None
    """A column whose rows stay together in every fold and held-out share, such as an author."""
    ignore_column: tuple[str, ...] = ()
    """A column that is not a feature. Repeat for more."""
    categorical: tuple[str, ...] = ()
    """A column whose values are categories even if they are numbers. Repeat for more."""
    missing: tuple[str, ...] = ()
    """A value that stands for a missing cell, such as -200 or inf. Repeat for more."""
    similar_labels: Literal["merge", "keep"] | None = None
    """Whether labels such as ham, Ham and "ham." are one class, or are kept apart."""
    normalize: Literal["counts"] | None = None
    """Scale each row of raw counts to a common total, and take log(1 + x)."""
    transpose: bool | None = None
    """Whether each column of the source is an example, where the labels do not tell."""
    encoding: str | None = None
    """The source's text encoding, where it is not recognised."""
    header: bool | None = None
    """Whether a table's first row names its columns, where that is not recognised."""
    separator: str | None = None
    """The character between a table's cells, or "tab", "space" or "first-space"."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 could mean two things."""
    sheet: str | None = None
    """The sheet of a workbook, by name or position from 0. The default is its first table."""
    labels: Path | None = None
    """A file of labels for a table or matrix: one to a line, beside ids, or Mulan's XML."""
    matrix_path: str | None = None
    """Where the matrix is inside an HDF5 or MATLAB file."""
    label_path: str | None = None
    """Where the labels are inside an HDF5 or MATLAB file."""

    def __post_init__(self) -> None:
        for option in ("label", "text"):  # Format 1 has one name, or none.
            object.__setattr__(self, option, self.columns(option))
        super().__post_init__()

    @property
    def the_label(self) -> str:
        """What a message calls the label."""
        return f"the label {self.label[0]!r}" if len(self.label) == 1 else "the label"

    def columns(self, option: str) -> tuple[str, ...]:
        """Return the names that an option gives, whether it takes one or several."""
        given = getattr(self, option) or ()
        return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True, kw_only=True)
class Splitting(Options):
    """Holding rows out"""

    holdout: Share | None = None
    """Set this share of each class aside: `predict` uses that part, other commands the rest."""
    seed: Seed = 0
    """Decides held-out shares, folds and samples."""


@dataclass(frozen=True, kw_only=True)
class Loading(Splitting, Weighting, Reading):
    """All that decides the rows which a source gives."""


@dataclass(frozen=True, kw_only=True)
class IncludeExclude(Options):
    """Features chosen by name"""

    include: tuple[str, ...] = ()
    """Features that are chosen first, whatever they score. Given as for those to exclude."""
    exclude: tuple[str, ...] = ()
    """Features that are never chosen: names, a pattern such as 'RP*', or a file of names."""
