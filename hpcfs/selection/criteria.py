"""The registry of criteria, with their options.

A criterion is a function `(dataset, task, world)` that yields `Round`s, equal on every rank.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from msgspec import Meta

from hpcfs.core.errors import InputError
from hpcfs.core.methods import Entry, option_groups
from hpcfs.core.options import Count, Options, Positive, Seed

MOST_SUBSETS = 1000
_ROWS_PER_AUTO_SUBSET = 50_000
_CLASS_ROWS_PER_AUTO_SUBSET = 12
_MOST_AUTO_SUBSETS = 16
_CLASSIC_SUBSETS = 4


@dataclass(frozen=True, kw_only=True)
class RenyiOptions(Options):
    """Rényi selection"""

    subsets: Annotated[int, Meta(ge=1, le=MOST_SUBSETS)] | Literal["auto"] = "auto"
    """How many subsets of the rows vote in each round of Rényi selection."""
    pooling: Annotated[float, Meta(ge=0, le=1)] | None = None
    """How far each class's covariance is drawn to the pooled one: 1, or 0 if classic."""
    smoothing: Positive | None = None
    """The strength of the ridge on each variance: 30, or 0.001 if classic."""
    classic: bool = False
    """Follow the patent as written, with 4 subsets unless given."""

    @property
    def pooling_in_force(self) -> float:
        return (0.0 if self.classic else 1.0) if self.pooling is None else self.pooling

    @property
    def smoothing_in_force(self) -> float:
        return (1e-3 if self.classic else 30.0) if self.smoothing is None else self.smoothing

    def subset_count(self, class_sizes: Sequence[int]) -> int:
        """Return how many subsets vote on data with this many rows in each class."""
        rows = sum(class_sizes)
        if self.subsets == "auto":
            # A subset with only a few rows of a class seldom nominates that class's features.
            most = min(min(class_sizes) // _CLASS_ROWS_PER_AUTO_SUBSET, _MOST_AUTO_SUBSETS)
            by_size = max(min(rows // _ROWS_PER_AUTO_SUBSET, most), 1)
            return min(_CLASSIC_SUBSETS, rows) if self.classic else by_size
        if self.subsets > rows:
            raise InputError(f"{rows} rows cannot fill {self.subsets} subsets; lower `subsets=`")
        return self.subsets


@dataclass(frozen=True, kw_only=True)
class BinningOptions(Options):
    """Criteria that count"""

    bins: Annotated[int, Meta(ge=2, le=255)] = 5
    """How many bins a table's numbers, or a numeric target, are cut into."""
    binning: Literal["frequency", "width"] = "frequency"
    """Whether the bins hold equal numbers of rows, or equal parts of the column's range."""


@dataclass(frozen=True, kw_only=True)
class NeighborOptions(Options):
    """Criteria that compare neighbours"""

    sample_rows: Annotated[int, Meta(ge=2, le=100_000)] = 4000
    """The most rows that neighbours are sought among, drawn evenly from the classes."""
    queries: Count = 1000
    """How many of those rows are compared with their neighbours."""
    shortlist: Count = 2000
    """On text: how many terms Rényi selection hands on to choose from."""


@dataclass(frozen=True, kw_only=True)
class CriterionEntry(Entry):
    """`memory` is given the arguments of `run`."""

    nested: bool = True
    """Whether its first k picks are its answer for k. If not, it is run again for each k."""
    cumulative: bool = False
    """Whether a round's score is that of all the features so far, and not the new one's own."""
    score: str = "score"
    unit: str = ""
    """What summaries and plots call the score, and what it is measured in."""
    number_score: str | None = None
    """What the score is for a numeric target, if it is another. That one has no unit."""
    explains: bool = False
    """Whether its rounds say what share of the target's variance they add."""
    gains: str | None = None
    """A function that gives each round's gain, where the scores are not on one scale."""
    batches: str | None = None
    """A function that may offer a quicker way to select on many resamples."""
    takes_negatives: bool = True
    suits_text: bool = True
    """If not, it is tried on text only when it is asked for by name."""
    subsets: Callable[[Any, Sequence[int]], int] | None = None
    """If subsets of the rows vote: how many, given its options and the strata's sizes."""

    def for_target(self, form: str) -> Self:
        """Return the entry with the `score` and `unit` that it has for a form of target."""
        is_other = self.number_score and form == "numbers"
        return replace(self, score=str(self.number_score), unit="") if is_other else self


_ANY_TARGET = ("classes", "numbers", "sets")
_CLASSES_OR_NUMBERS = ("classes", "numbers")


def _one_pass(
    module: str, name: str, targets: tuple[str, ...] = _ANY_TARGET, **more: Any
) -> CriterionEntry:
    return _entry(module, name, targets=targets, takes_weights=True, **more)


def _entry(module: str, name: str, **more: Any) -> CriterionEntry:
    run = f"hpcfs.selection.{module}:by_{name}"
    return CriterionEntry(title=f"Selection by {name}", run=run, **more)


CRITERIA = {
    "renyi": CriterionEntry(
        title="Rényi selection",
        run="hpcfs.selection.renyi.sweeps:by_renyi",
        memory="hpcfs.selection.renyi.memory:need",
        options=RenyiOptions,
        targets=_ANY_TARGET,
        takes_weights=True,
        cumulative=True,
        score="Gaussian information",
        unit="nats",
        explains=True,
        batches="hpcfs.selection.renyi.many:batch_selector",
        subsets=RenyiOptions.subset_count,
    ),
    "df": _one_pass("univariate", "df"),
    "tf": _one_pass("univariate", "tf"),
    "chi2": _one_pass("univariate", "chi2", ("classes", "sets"), takes_negatives=False),
    "anova": _one_pass("univariate", "anova"),
    "ig": _one_pass("shannon", "ig", options=BinningOptions),
    "pmi": _one_pass("shannon", "pmi", options=BinningOptions),
    "mrmr": _entry("shannon", "mrmr", options=BinningOptions, targets=_CLASSES_OR_NUMBERS),
    "jmi": _entry(
        "shannon",
        "jmi",
        options=BinningOptions,
        targets=_CLASSES_OR_NUMBERS,
        gains="hpcfs.selection.gains:relevance",
    ),
    "cmim": _entry(
        "shannon",
        "cmim",
        options=BinningOptions,
        targets=_CLASSES_OR_NUMBERS,
        gains="hpcfs.selection.gains:relevance",
    ),
    "parzen": CriterionEntry(
        title="Rényi selection with a Parzen window",
        run="hpcfs.selection.neighbors.parzen:by_parzen",
        memory="hpcfs.selection.neighbors.parzen:need",
        options=NeighborOptions,
        targets=_CLASSES_OR_NUMBERS,
        cumulative=True,
        score="information",
        unit="nats",
        number_score="R²",
        suits_text=False,
    ),
    "relieff": CriterionEntry(
        title="ReliefF",
        run="hpcfs.selection.neighbors.relieff:by_relieff",
        memory="hpcfs.selection.neighbors.cells:need",
        options=NeighborOptions,
        score="weight",
        suits_text=False,
    ),
}
DEFAULT_CRITERION = "renyi"

AUTO = "auto"
"""In place of a criterion's name: the best of the `CONTESTANTS`, as `evaluation` finds it."""
CONTESTANTS = (DEFAULT_CRITERION, "parzen", "jmi", "relieff")

CriterionName: Any = Literal[*CRITERIA]
CriterionOrAuto: Any = Literal[*CRITERIA, AUTO]


def criteria_behind(choice: str) -> tuple[str, ...]:
    """Return the criteria that a user's choice may run."""
    return CONTESTANTS if choice == AUTO else (choice,)


@dataclass(frozen=True, kw_only=True)
class Scoring(*option_groups(CRITERIA)):  # type: ignore[misc]
    """The options of every criterion, of which each takes its own."""

    seed: Seed = 0  # A command's own, which is documented with its other uses.
