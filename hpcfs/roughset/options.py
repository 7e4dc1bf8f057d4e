"""How a neighborhood reduct is found, and how its table changes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hpcfs.core.options import NonNegative, Options

Metric = Literal["manhattan", "euclidean", "chebyshev"]


@dataclass(frozen=True, kw_only=True)
class Reducing(Options):
    """Neighborhoods"""

    delta: NonNegative | Literal["auto"] = "auto"
    """The neighborhood's radius, with each column scaled to the range 0 to 1."""
    metric: Metric = "manhattan"
    """How distances over the numeric columns add up."""
    classic: bool = False
    """Follow the paper's search, which stops at the first round without gain."""


@dataclass(frozen=True, kw_only=True)
class Changing(Options):
    """Changes to the rows"""

    add: tuple[Path, ...] = ()
    """Rows to add."""
    remove: tuple[str, ...] = ()
    """Ids of rows to remove, separated by commas, or a file with one to a line."""
    add_columns: Path | None = None
    """A table of new columns for the same rows."""
    allow_repeat: bool = False
    """Add a batch even if the rows already hold one just like it."""

    @property
    def has_changes(self) -> bool:
        return bool(self.add or self.remove or self.add_columns)
