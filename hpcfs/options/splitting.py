"""Which of a source's rows are used."""

from dataclasses import dataclass
from typing import Literal

from hpcfs.options.base import Options, Seed, Share


@dataclass(frozen=True, kw_only=True)
class Splitting(Options):
    """Holding rows out"""

    holdout: Share | None = None
    """Set this share of each class aside: `predict` uses that part, other commands the rest."""
    seed: Seed = 0
    """Decides held-out shares, folds and samples."""


Part = Literal["train", "test"]
