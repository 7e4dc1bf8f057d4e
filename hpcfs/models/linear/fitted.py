"""Trained linear models, as plain arrays that predict without Numba."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.models.prediction import Fitted, Prediction

TOLERANCE = 1e-4
"""A model has converged when its objective is within this share of the minimum."""


@dataclass(frozen=True)
class LinearModel(Fitted):
    """The SVM: one hyperplane per class against the rest; for two classes, only the second's.

    The other linear models differ in what they make of a row's margins.
    """

    _title: ClassVar = "The linear SVM"
    _remedy: ClassVar = "Lower C"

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

    def margins(self, X: Matrix) -> Floats:
        """Return rows × hyperplanes."""
        return X @ self.weights + self.bias

    def predict(self, X: Matrix) -> Prediction:
        """Score each class by its signed margin; ties go to the first class."""
        scores = self.margins(X)
        if len(self.bias) == 1:
            scores = np.hstack([-scores, scores])
        return Prediction(scores.argmax(axis=1), scores)

    def figures(self) -> dict[str, Any]:
        return {"converged": self.converged}

    def describe(self) -> list[str]:
        if self.converged:
            return [f"{self._title} converged in {self.iterations.max()} Newton steps."]
        return [
            f"{self._title} did not converge: after {self.iterations.max()} Newton steps its "
            f"duality gap is {self.gap.max():.2g} of the objective. {self._remedy}, or scale the "
            "columns."
        ]


class LinearSetModel(LinearModel):
    """One hyperplane for each label. A row has the labels whose margins are positive."""

    def predict(self, X: Matrix) -> Prediction:
        scores = self.margins(X)
        return Prediction(csr_array(scores > 0), scores)


class LogisticModel(LinearModel):
    """The probabilities are the softmax of the margins. A lone margin is the log of the odds."""

    _title = "Logistic regression"

    def predict(self, X: Matrix) -> Prediction:
        prediction = super().predict(X)
        return replace(prediction, probabilities=self._probabilities(prediction.scores))

    def _probabilities(self, scores: Floats) -> Floats:
        if len(self.bias) == 1:
            return _sigmoid(scores)
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)


class LogisticSetModel(LogisticModel, LinearSetModel):
    """Each label's margin is the log of its own odds."""

    def _probabilities(self, scores: Floats) -> Floats:
        return _sigmoid(scores)


@dataclass(frozen=True)
class RidgeModel(LinearModel):
    """One hyperplane, whose margin is the prediction."""

    _title = "Ridge regression"
    _remedy = "Raise alpha"

    alpha: float
    """The strength that was used."""

    def predict(self, X: Matrix) -> Prediction:
        return Prediction(self.margins(X)[:, 0], np.empty((X.shape[0], 0)))

    def figures(self) -> dict[str, Any]:
        return super().figures() | {"alpha": self.alpha}

    def describe(self) -> list[str]:
        strength = f"{self._title} used alpha = {self.alpha:.4g}."
        return [strength] if self.converged else [strength, *super().describe()]


def _sigmoid(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-scores))
