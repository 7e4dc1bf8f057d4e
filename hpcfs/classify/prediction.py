"""What every classifier says about a block of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hpcfs.arrays import Floats, Ints

REGIONS = ("positive", "boundary", "negative")


@dataclass(frozen=True)
class Prediction:
    """One entry per row, in the order given."""

    predicted: Ints
    """Class numbers."""
    scores: Floats
    """Rows × classes; larger is likelier."""
    regions: Ints | None = None
    """RS-KNN only: positions in `REGIONS`."""
    compared: Floats | None = None
    """RS-KNN only: the share of the training rows that the row was compared with."""
    neighbors: Ints | None = None
    """KNN, on request: rows × k positions among all training rows, nearest first; -1 pads."""
    similarities: Floats | None = None
    """Beside `neighbors`."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put one classifier's predictions for some blocks end to end."""
        present = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in present})
