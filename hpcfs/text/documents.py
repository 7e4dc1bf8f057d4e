"""Raw documents, as readers hand them over."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from hpcfs.core.arrays import Strings
from hpcfs.data.options import Reading
from hpcfs.data.targets import Target

if TYPE_CHECKING:
    import polars as pl

BlockKey = tuple[int, ...]
"""A key that sorts blocks of rows, from any ranks, into the order of their source."""
ReadTarget = Callable[[Strings, Strings | None], tuple[Target, Reading]]
"""From a rank's labels and weights as written to a target, and how they were read. Collective."""


@dataclass(frozen=True)
class Documents:
    """Consecutive documents of a source. A missing text or label is ""."""

    texts: "pl.Series"
    labels: Strings
    ids: Strings | None = None
    groups: Strings | None = None
    weights: Strings | None = None
    """As they are written."""


@dataclass(frozen=True)
class DocumentStream:
    """Documents in rounds, so that no rank holds the text of a whole corpus.

    Iterating is collective. In each round every rank gets one block, perhaps an empty one.
    """

    blocks: Iterable[tuple[BlockKey, Documents]]
    reading: Reading
    """The options as they were resolved: the names of the label, text and id fields."""
    notes: tuple[str, ...] = ()


class RawDocuments(NamedTuple):
    """All the documents of a source, with their target."""

    texts: list[str]
    target: Target
    ids: Strings | None
    groups: Strings | None
    notes: tuple[str, ...]
