"""How features are selected."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from hpcfs.options.base import Count, Options, Positive

Criterion = Literal["renyi", "df", "tf", "chi2", "anova", "ig", "pmi", "mrmr", "jmi", "cmim"]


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

    subsets: Count | Literal["auto"] = "auto"
    """How many subsets of the rows vote in each round of Rényi selection."""
    pooling: Annotated[float, Meta(ge=0, le=1)] | None = None
    """How far each class's covariance is drawn to the pooled one: 1, or 0 with --classic."""
    smoothing: Positive | None = None
    """The strength of the ridge on each variance: 30, or 0.001 with --classic."""
    classic: bool = False
    """Follow the patent as written, with 4 subsets unless given."""
    bins: Annotated[int, Meta(ge=2, le=255)] = 5
    """How many equal-width bins the counting criteria cut a table's numbers into."""
