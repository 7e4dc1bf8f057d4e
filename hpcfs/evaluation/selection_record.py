"""The record in a selection file: the features, and what is known about them."""

from dataclasses import dataclass

import numpy as np

from hpcfs.core.arrays import Array, Floats, Strings, strings
from hpcfs.evaluation.uncertainty import LEVEL
from hpcfs.selection.protocol import Selection


@dataclass(frozen=True)
class SelectionRecord(Selection):
    """Each array has one entry per feature unless it says otherwise. Format 1 has none of them."""

    target: str = "classes"
    """The form of the target."""
    category_names: Strings | None = None
    """The value that a categorical column was chosen for, or ""."""
    effect_sizes: Floats | None = None
    shares_inside: Floats | None = None
    shares_outside: Floats | None = None
    """As in `Effects`."""
    half_samples: int = 0
    frequency: Floats | None = None
    """The share of the half-samples in which the feature was chosen."""
    missed: Strings | None = None
    missed_frequency: Floats | None = None
    """Other features that were often chosen there, the most frequent first."""
    gains: Floats | None = None
    """What each round added."""
    shuffled_gains: Floats | None = None
    """For each shuffle of the labels, the largest gain in any round."""
    shuffled_explained: float | None = None
    """The mean of the last `explained` over the shuffles."""
    p_values: Floats | None = None
    """The share of the shuffles, counting the true labels as one, that reach the round's gain."""

    @property
    def significant_k(self) -> int | None:
        """The last round whose gain is more than chance."""
        if self.p_values is None:
            return None
        return int(np.flatnonzero(self.p_values <= LEVEL).max(initial=-1)) + 1

    def table(self) -> dict[str, Array]:
        """Return the columns of a table with a row for each feature."""
        vocabulary = self.preparation and self.preparation.vocabulary
        words = strings([])
        if self.preparation and vocabulary:
            words = vocabulary.words_behind(self.preparation.names, self.columns)
        categories = strings([]) if self.category_names is None else self.category_names
        columns = {
            "rank": np.arange(1, len(self.columns) + 1),
            "feature": self.features,
            "column": self.columns,
            "score": self.scores,
            "points_to": self.points_to,
            "votes": self.votes,
            "words": words if words.any() else None,
            "category": categories if categories.any() else None,
            "effect_size": self.effect_sizes,
            "share_inside": self.shares_inside,
            "share_outside": self.shares_outside,
            "explained": self.explained,
            "frequency": self.frequency,
            "p_value": self.p_values,
        }
        return {name: cells for name, cells in columns.items() if cells is not None}
