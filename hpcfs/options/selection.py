"""How features are selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from hpcfs.errors import InputError
from hpcfs.options.base import Count, Options, Positive

Criterion = Literal["renyi", "df", "tf", "chi2", "anova", "ig", "pmi", "mrmr", "jmi", "cmim"]

MOST_SUBSETS = 1000
_ROWS_PER_AUTO_SUBSET = 50_000
_CLASS_ROWS_PER_AUTO_SUBSET = 12
_MOST_AUTO_SUBSETS = 16
_CLASSIC_SUBSETS = 4


@dataclass(frozen=True, kw_only=True)
class Choosing(Options):
    """What `FeatureSelector` is asked for, which unlike the command's `k` is never "auto"."""

    k: Count
    criterion: Criterion


@dataclass(frozen=True, kw_only=True)
class Naming(Options):
    """Features chosen by name"""

    include: tuple[str, ...] = ()
    """Features that are chosen first, whatever they score."""
    exclude: tuple[str, ...] = ()
    """Features that are never chosen."""


@dataclass(frozen=True, kw_only=True)
class Scoring(Options):
    """Scoring features"""

    subsets: Annotated[int, Meta(ge=1, le=MOST_SUBSETS)] | Literal["auto"] = "auto"
    """How many subsets of the rows vote in each round of Rényi selection."""
    pooling: Annotated[float, Meta(ge=0, le=1)] | None = None
    """How far each class's covariance is drawn to the pooled one: 1, or 0 with --classic."""
    smoothing: Positive | None = None
    """The strength of the ridge on each variance: 30, or 0.001 with --classic."""
    classic: bool = False
    """Follow the patent as written, with 4 subsets unless given."""
    bins: Annotated[int, Meta(ge=2, le=255)] = 5
    """How many equal-width bins the counting criteria cut a table's numbers into."""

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
            raise InputError(f"{rows} rows cannot fill {self.subsets} subsets; lower --subsets")
        return self.subsets
