"""How a neighborhood reduct is found, and how its table changes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from hpcfs.core.options import NonNegative, Options

Metric = Literal["manhattan", "euclidean", "chebyshev"]
Tolerance = Annotated[float, Meta(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class Reducing(Options):
    """Neighborhoods"""

    delta: NonNegative | Literal["auto"] = "auto"
    """The neighborhood's radius, with each column scaled to the range 0 to 1."""
    metric: Metric = "manhattan"
    """How distances over the numeric columns add up."""
    classic: bool = False
    """Follow the paper's search, which stops at the first round without gain."""
    tolerance: Tolerance = 0.0
    """The share of the positive region that the reduct may give up, to be shorter."""


@dataclass(frozen=True, kw_only=True)
class Exploring(Options):
    """Beyond one reduct"""

    core: bool | None = None
    """Find the columns that every exact reduct holds. An update does if its reduct has them."""
    alternatives: Annotated[int, Meta(ge=0)] | None = None
    """Find up to this many other reducts. An update seeks as many as were sought before."""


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
