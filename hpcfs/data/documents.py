"""Raw documents, as readers hand them over."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hpcfs.arrays import Strings

if TYPE_CHECKING:
    import polars as pl

Place = tuple[int, ...]
"""A key that sorts blocks of rows, from any ranks, into the order of their source."""


@dataclass(frozen=True)
class Documents:
    """Consecutive documents of a source. A missing text or label is ""."""

    texts: "pl.Series"
    labels: Strings
    ids: Strings | None = None
    groups: Strings | None = None
