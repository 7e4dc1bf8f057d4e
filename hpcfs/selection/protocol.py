"""What a criterion is asked to do, what it yields, and the selection that results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from hpcfs.core.arrays import Floats, Ints, Strings
from hpcfs.data.preparation import NUMERIC, Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.data.targets import UNLABELLED

NOBODY = -1
"""Every subset's nominee in a round that `include` decided."""

StopReason = Literal["k", "exhausted", "unfinished"]

PER_ROUND = (
    "features",
    "columns",
    "categories",
    "scores",
    "points_to",
    "votes",
    "nominees",
    "explained",
)
"""The arrays of a `Selection`."""


class Round(NamedTuple):
    """What a criterion chose in one round: a feature, or with arrays, many that it ranked at once.

    Each field but `gather_state` becomes an entry of the like array in `Selection`.
    """

    column: Ints | int
    score: Floats | float
    category: Ints | int = NUMERIC
    points_to: Ints | int = UNLABELLED
    nominees: Ints | None = None
    """Only where subsets vote."""
    gather_state: Callable[[], Floats | None] = lambda: None
    """Gathers the running scores for a checkpoint. Collective; call it before the next round."""
    explained: float = 0.0
    """The share of the target's variance that it adds, if the criterion `explains`."""


class Picks(NamedTuple):
    """The little that is needed of a selection on a resample. The fields are as in `Selection`."""

    columns: Ints
    scores: Floats
    explained: Floats | None


class Resample(NamedTuple):
    """Some rows, each with the label of the row at its place in `label_rows`."""

    rows: Ints
    label_rows: Ints


@dataclass(frozen=True)
class Selection:
    """The chosen features, with one entry per round in each array. Equal on every rank."""

    features: Strings
    """Names, in order of choice."""
    columns: Ints
    """Their positions in the dataset."""
    categories: Ints
    """For a categorical column, the position of the value that it was chosen for; else -1."""
    scores: Floats
    """The feature's own score or, for a cumulative criterion, that of all the features so far."""
    points_to: Strings
    """The class in which the feature's mean is highest; for sets, the label that it is most
    correlated with; for a number, whether that is "higher" or "lower" where the feature is high."""
    votes: Ints
    """How many subsets nominated the feature."""
    nominees: Ints
    """Rounds × subsets: the column that each subset nominated, or `NOBODY`."""
    n_features: int
    """The dataset's width."""
    criterion: str
    stop_reason: StopReason
    """"k" were chosen, the candidates were "exhausted", or the selection is "unfinished"."""
    resume_state: Floats | None = None
    """In a checkpoint: the candidates' running figures, without which the rounds are replayed."""
    preparation: Preparation | None = None
    """In a file: how to bring more data into the dataset's columns."""
    provenance: Provenance = ()
    explained: Floats | None = None
    """The share of the target's variance that the features so far explain, in their own rows."""

    @property
    def subsets(self) -> int:
        return self.nominees.shape[1]

    def per_round(self) -> dict[str, Any]:
        return {name: array for name in PER_ROUND if (array := getattr(self, name)) is not None}

    def first(self, k: int, stop_reason: StopReason = "k") -> Self:
        """Return what asking for `k` features would have given, for a k up to this one's."""
        if k > len(self.columns):
            return self
        arrays = {name: array[:k] for name, array in self.per_round().items()}
        return replace(self, **arrays, stop_reason=stop_reason, resume_state=None)


TIE = 1e-10
"""Scores this close to the best are tied, so that rounding cannot decide."""


@dataclass(frozen=True)
class Task:
    """Choose `k` features: first those to `include`, and never those to `exclude`.

    A criterion starts at `first_round`, and takes `forced_columns` as the first winners. So to
    resume without saved state it yields every round again, and with `resume_state` only the rest.
    """

    criterion: str
    k: int
    options: Any
    """The criterion's own."""
    subsets: int
    include: Sequence[int] = ()
    exclude: Sequence[int] = ()
    start: Selection | None = None
    """An earlier run's rounds, to resume from."""
    seed: int = 0
    """Decides any sample of the rows."""

    @property
    def resume_state(self) -> Floats | None:
        """The criterion's running figures after the rounds of `start`, if they were kept."""
        return None if self.start is None else self.start.resume_state

    @property
    def first_round(self) -> int:
        """The round to start at, since `resume_state` holds the outcome of those before."""
        return 0 if self.start is None or self.resume_state is None else len(self.start.columns)

    @property
    def forced_columns(self) -> list[int]:
        """The columns of the first rounds, which no score decides."""
        earlier = [] if self.start is None else self.start.columns.tolist()
        return (earlier + list(self.include[len(earlier) :]))[: self.k]
