"""What every classifier says about a block of rows."""

from dataclasses import dataclass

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
