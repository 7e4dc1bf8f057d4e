"""What the KNN classifiers learn, as a model file holds it."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from hpcfs.arrays import Floats, Ints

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


@dataclass(frozen=True)
class KnnModel:
    """Cosine KNN, or with `rough_sets` RS-KNN."""

    rows: csr_array
    """All the training rows, each of unit length or empty."""
    row_classes: Ints
    n_classes: int
    n_neighbors: int
    rough_sets: RoughSets | None = None

    def describe(self) -> list[str]:
        """Return lines for the summary."""
        return [
            f"The {self.n_neighbors} training rows of highest cosine vote with their similarity.",
            *(self.rough_sets.describe() if self.rough_sets else []),
            _replication(self.row_classes),
        ]


@dataclass(frozen=True)
class EuclideanKnnModel:
    """KNN on a table."""

    rows: Floats
    """All the training rows, standardised."""
    row_classes: Ints
    n_classes: int
    n_neighbors: int
    instead_of_rsknn: bool = False

    def describe(self) -> list[str]:
        """Return lines for the summary."""
        notice = "On a table, rsknn is Euclidean KNN: cosine misjudges rows with few columns."
        return [
            *([notice] if self.instead_of_rsknn else []),
            f"The {self.n_neighbors} nearest training rows by Euclidean distance vote equally.",
            _replication(self.row_classes),
        ]


def _replication(row_classes: Ints) -> str:
    return f"The model holds all {len(row_classes):,} training rows, replicated for every rank."
