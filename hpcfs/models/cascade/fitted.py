"""A trained cascade, as plain arrays that predict without scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.models.prediction import Fitted, Prediction

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class CascadeModel(Fitted):
    """One kernel SVM for each pair of classes, over support vectors that the pairs share."""

    kernel: str
    gamma: float
    support_vectors: csr_array | Floats
    """Sorted by class."""
    support_sizes: Ints
    """How many of them each class has."""
    coefficients: Floats
    """Support vectors × classes: a vector's weight for its own class against that one."""
    bias: Floats
    """Classes × classes: the bias for one class (down) against another (across)."""
    passes: int
    """How many times the cascade was run."""
    stable: bool
    """Whether the last pass left the support vectors as they were."""
    converged: bool
    """False if the solver of a final SVM gave up."""

    def predict(self, X: Matrix) -> Prediction:
        """Score each class by the pairs that it wins, plus less than ⅓ for its margins.

        Two classes are scored by their signed margin alone.
        """
        scores = np.empty((X.shape[0], len(self.bias)))
        step = max(_BLOCK_CELLS // max(len(self.coefficients), self.bias.size), 1)
        vectors: Any = self.support_vectors
        transposed = csr_array(vectors.T) if isinstance(vectors, csr_array) else vectors.T
        lengths = _squared_lengths(vectors)
        for start in range(0, len(scores), step):
            rows = X[start : start + step]
            values: Any = rows @ transposed
            values = values.toarray() if isinstance(values, csr_array) else values
            if self.kernel == "rbf":
                values -= lengths / 2
                values -= _squared_lengths(rows)[:, None] / 2
                np.exp(2 * self.gamma * np.minimum(values, 0, out=values), out=values)
            scores[start : start + step] = self._vote(values)
        return Prediction(scores.argmax(axis=1), scores)

    def figures(self) -> dict[str, Any]:
        return {"converged": self.converged}

    def describe(self) -> list[str]:
        kernel = f"RBF kernel, γ = {self.gamma:.4g}" if self.kernel == "rbf" else "linear kernel"
        lines = [
            f"The cascade ({kernel}) kept {len(self.coefficients):,} support vectors after "
            f"{self.passes} pass{'es' * (self.passes > 1)}{', and was stable' * self.stable}."
        ]
        if not self.converged:
            lines.append("Its solver did not converge. Lower C, or scale the columns.")
        return lines

    def _vote(self, kernel_values: Floats) -> Floats:
        bounds = np.cumsum(self.support_sizes)[:-1]
        by_class = zip(
            np.split(kernel_values, bounds, axis=1),
            np.split(self.coefficients, bounds),
            strict=True,
        )
        support = np.stack([values @ weights for values, weights in by_class], axis=1)
        margins = support - support.swapaxes(1, 2) + self.bias
        total = margins.sum(axis=2)
        if len(self.bias) == 2:
            return total
        return (margins > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))


def _squared_lengths(X: Matrix) -> Floats:
    return (X * X).sum(axis=1)
