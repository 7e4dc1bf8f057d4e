"""What every criterion is asked to do."""

from dataclasses import dataclass
from typing import Any

from hpcfs.core.arrays import Floats
from hpcfs.selection.result import Selection

TIE = 1e-10
"""Scores this close to the best are tied, so that rounding cannot decide."""


@dataclass(frozen=True)
class Task:
    """Choose `k` features: first those to `include`, and never those to `exclude`."""

    criterion: str
    k: int
    options: Any
    """The criterion's own."""
    subsets: int
    include: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    start: Selection | None = None
    """An earlier run's rounds. A criterion yields them again, unless they are `skipped`."""

    @property
    def working(self) -> Floats | None:
        """The criterion's running figures after the rounds of `start`, if they were kept."""
        return None if self.start is None else self.start.working

    @property
    def skipped(self) -> int:
        """How many rounds a criterion leaves out, because it has their outcome in `working`."""
        return 0 if self.start is None or self.working is None else len(self.start.columns)

    @property
    def settled(self) -> list[int]:
        """The columns of the first rounds, which no score decides."""
        earlier = [] if self.start is None else self.start.columns.tolist()
        return (earlier + list(self.include[len(earlier) :]))[: self.k]
