"""What every criterion is asked to do."""

from dataclasses import dataclass

from hpcfs.options.selection import Criterion, Scoring
from hpcfs.selection.result import Selection

TIE = 1e-10
"""Scores this close to the best are tied, so that rounding cannot decide."""


@dataclass(frozen=True)
class Task:
    """Choose `k` features: first those to `include`, and never those to `exclude`."""

    criterion: Criterion
    k: int
    scoring: Scoring
    subsets: int
    include: tuple[int, ...]
    exclude: tuple[int, ...]
    start: Selection | None
    """Rounds already decided, which a criterion repeats without judging them again."""

    @property
    def settled(self) -> list[int]:
        """The columns of the first rounds, which no score decides."""
        earlier = [] if self.start is None else self.start.columns.tolist()
        return (earlier + list(self.include[len(earlier) :]))[: self.k]
