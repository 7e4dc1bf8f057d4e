"""What every trained classifier can do, and what it says about a block of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix, stacked, starts
from hpcfs.parallel.world import World

REGIONS = ("positive", "boundary", "negative")
LIKELIEST_LABELS = 10


@dataclass(frozen=True)
class Prediction:
    """One entry per row, in the order given."""

    predicted: Any
    """Like the target's `y`: class numbers, numbers, or a boolean CSR of rows × labels."""
    scores: Any
    """Rows × classes or labels; larger is likelier. For numbers it has no columns."""
    probabilities: Any = None
    """Beside `scores`, if the model estimates them."""
    regions: Ints | None = None
    """RS-KNN only: positions in `REGIONS`."""
    compared: Floats | None = None
    """RS-KNN only: the share of the training rows that the row was compared with."""
    neighbors: Ints | None = None
    """KNN, on request: rows × k positions among all training rows, nearest first; -1 pads."""
    similarities: Floats | None = None
    """Beside `neighbors`."""
    telling: Ints | None = None
    """A linear model, on request: each row's most telling columns, best first; -1 pads."""
    contributions: Floats | None = None
    """Beside `telling`."""

    @property
    def shares(self) -> Floats:
        """The probabilities, or else KNN's shares of the vote."""
        return self.scores if self.probabilities is None else self.probabilities

    @property
    def decision_scores(self) -> Floats:
        """The scores as scikit-learn has them: for two classes, only the second's."""
        is_binary = self.predicted.ndim == 1 and self.scores.shape[1] == 2
        return (self.scores[:, 1] - self.scores[:, 0]) / 2 if is_binary else self.scores

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put one classifier's predictions for some blocks end to end."""
        present = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        return cls(**{name: stacked([getattr(p, name) for p in parts]) for name in present})

    def with_sparse_scores(self) -> Self:
        """For sets: keep the scores of each row's predicted labels, and of its few likeliest."""
        kept, most = self.predicted.toarray(), min(LIKELIEST_LABELS, self.scores.shape[1])
        np.put_along_axis(kept, np.argpartition(-self.scores, most - 1)[:, :most], True, axis=1)
        places = np.nonzero(kept)[1], starts(kept.sum(axis=1))
        sparse = {
            name: csr_array((values[kept], *places), kept.shape)
            for name in ("scores", "probabilities")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, **sparse)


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
