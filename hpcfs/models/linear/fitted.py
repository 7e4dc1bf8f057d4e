"""A trained linear SVM, as plain arrays that predict without Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.models.prediction import Fitted, Prediction

TOLERANCE = 1e-4
"""The linear SVM stops when its objective is proven to be within this share of the minimum."""


@dataclass(frozen=True)
class LinearModel(Fitted):
    """One hyperplane per class against the rest; for two classes, only the second's."""

    weights: Floats
    """Columns × hyperplanes."""
    bias: Floats
    iterations: Ints
    """The Newton steps that each hyperplane took."""
    gap: Floats
    """Each hyperplane's duality gap, as a share of its objective."""

    @property
    def converged(self) -> bool:
        return bool((self.gap <= TOLERANCE).all())

    def predict(self, X: Matrix) -> Prediction:
        """Score each class by its signed margin; ties go to the first class."""
        scores = X @ self.weights + self.bias
        if len(self.bias) == 1:
            scores = np.hstack([-scores, scores])
        return Prediction(scores.argmax(axis=1), scores)

    def figures(self) -> dict[str, Any]:
        return {"converged": self.converged}

    def describe(self) -> list[str]:
        if self.converged:
            return [f"The linear SVM converged in {self.iterations.max()} Newton steps."]
        return [
            f"The linear SVM did not converge: after {self.iterations.max()} Newton steps its "
            f"duality gap is {self.gap.max():.2g} of the objective. Lower C, or scale the columns."
        ]
