"""A source of documents that is still to be read."""

from collections.abc import Iterable
from dataclasses import dataclass

from hpcfs.data.documents import Documents, Place
from hpcfs.options.reading import Reading


@dataclass(frozen=True)
class DocumentStream:
    """Documents in rounds, so that no rank holds the text of a whole corpus.

    Iterating is collective. In each round every rank gets one block, perhaps an empty one.
    """

    blocks: Iterable[tuple[Place, Documents]]
    reading: Reading
    """The options as they were resolved: the names of the label, text and id fields."""
    notes: tuple[str, ...] = ()
