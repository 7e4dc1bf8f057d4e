"""How a source is understood."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hpcfs.options.base import Options

Kind = Literal["text", "table"]


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Reading a source"""

    kind: Kind | None = None
    """Treat the data as text (columns share a unit) or as a table (each has its own)."""
    label: str | None = None
    """The column or field that holds the class, by name or position from 0."""
    text: str | None = None
    """The column or field that holds the document."""
    id: str | None = None
    """The column or field that names each row."""
    group: str | None = None
    """A column whose rows stay together in every fold and held-out share, such as an author."""
    ignore_column: tuple[str, ...] = ()
    """A column that is not a feature. Repeat for more."""
    categorical: tuple[str, ...] = ()
    """A column whose values are categories even if they are numbers. Repeat for more."""
    encoding: str | None = None
    """The source's text encoding, where it is not recognised."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether a table's first row names its columns, where that is not recognised."""
    separator: str | None = None
    """The character between a table's cells, or "tab" or "space", where it is not recognised."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 could mean two things."""
    sheet: str | None = None
    """The sheet of a workbook, by name or position from 0. The default is its first table."""
    labels: Path | None = None
    """A file with one label to a line, for a matrix that holds none."""
    matrix_path: str | None = None
    """Where the matrix is inside an HDF5 or MATLAB file."""
    label_path: str | None = None
    """Where the labels are inside an HDF5 or MATLAB file."""
