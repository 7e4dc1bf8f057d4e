"""What RS-KNN learns in training."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints

BINS = 1000
"""RS-KNN measures a ratio of similarities, and its thresholds, in whole thousandths."""


@dataclass(frozen=True)
class Approximations:
    """The thresholds that bound each class from above and below, in `BINS`."""

    beta: float
    """The rate of mistakes that is worth one comparison; 0 when nothing is pruned."""
    upper: int
    """θ: a class's upper approximation holds the rows whose ratio to it is at least this."""
    lower: Ints
    """max(θ, λ_c): class c's lower approximation holds its rows with a runner-up below this."""


@dataclass(frozen=True)
class SelfCheck:
    """RS-KNN at the last β tried against plain KNN, on training rows left out in turn."""

    rows: int
    lost: int
    """Rows that only plain KNN got right."""
    won: int
    """Rows that only RS-KNN got right."""

    @property
    def passed(self) -> bool:
        """Whether the net loss is within one standard deviation of none."""
        return bool(self.lost - self.won <= (self.lost + self.won) ** 0.5)


@dataclass(frozen=True)
class RoughSets:
    """What RS-KNN adds to KNN."""

    centroids: csr_array
    """Columns × classes: each class's mean row, at unit length."""
    approximations: Approximations
    self_check: SelfCheck

    def describe(self) -> list[str]:
        """Return lines for the summary."""
        bounds, check = self.approximations, self.self_check
        outcome = f"{check.lost} lost and {check.won} won against plain KNN, of {check.rows:,} rows"
        if not check.passed:
            return [f"No β passed the self-check ({outcome}), so no class is pruned."]
        return [
            f"Approximations: β = {bounds.beta:g}, θ = {bounds.upper / BINS:g}.",
            f"The self-check passed: {outcome}.",
        ]
