"""What every trained classifier can do, and what it says about a block of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.parallel.world import World

REGIONS = ("positive", "boundary", "negative")


@dataclass(frozen=True)
class Prediction:
    """One entry per row, in the order given."""

    predicted: Any
    """Like the target's `y`: class numbers, numbers, or a boolean CSR of rows × labels."""
    scores: Floats
    """Rows × classes or labels; larger is likelier. For numbers it has no columns."""
    probabilities: Floats | None = None
    """Beside `scores`, if the model estimates them."""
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


class Fitted:
    """A trained classifier: a frozen dataclass of arrays and plain values, equal on every rank."""

    def predict(self, X: Matrix) -> Prediction:
        """Classify rows of the numeric view, without communicating."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Return lines for the summary."""
        return []

    def figures(self) -> dict[str, Any]:
        """Return values for the summary in JSON."""
        return {}

    # A classifier that holds the training rows overrides these two, to share the rows by node.

    def without_training_rows(self) -> Self:
        """Return what the other ranks need of a classifier that rank 0 has read."""
        return self

    def predictor(self, world: World, keep_neighbors: bool = False) -> Callable[..., Prediction]:
        """Return `predict`, once all ranks have this classifier, with rows or not. Collective."""
        return self.predict
