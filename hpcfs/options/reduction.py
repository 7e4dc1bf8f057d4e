"""How a neighborhood reduct is found."""

from dataclasses import dataclass
from typing import Literal

from hpcfs.options.base import NonNegative, Options

Metric = Literal["manhattan", "euclidean", "chebyshev"]


@dataclass(frozen=True, kw_only=True)
class Reducing(Options):
    """Neighborhoods"""

    delta: NonNegative | Literal["auto"] = "auto"
    """The neighborhood's radius, with each column scaled to the range 0 to 1."""
    metric: Metric = "manhattan"
    """How distances over the numeric columns add up."""
    classic: bool = False
    """Follow the paper's search, which stops at the first round without gain."""
