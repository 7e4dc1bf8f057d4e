"""A trained cascade, as plain arrays that predict without scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix, blocks, squared_lengths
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
        vectors: Any = self.support_vectors
        transposed = csr_array(vectors.T) if isinstance(vectors, csr_array) else vectors.T
        lengths = squared_lengths(vectors)
        for block in blocks(len(scores), max(len(lengths), self.bias.size), _BLOCK_CELLS):
            rows = X[block]
            values: Any = rows @ transposed
            values = values.toarray() if isinstance(values, csr_array) else values
            if self.kernel == "rbf":
                values -= lengths / 2
                values -= squared_lengths(rows)[:, None] / 2
                np.exp(2 * self.gamma * np.minimum(values, 0, out=values), out=values)
            scores[block] = self._vote(values)
        return Prediction(scores.argmax(axis=1), scores)

    def figures(self) -> dict[str, Any]:
        return {"converged": self.converged}

    def describe(self) -> list[str]:
        kernel = f"RBF kernel, γ = {self.gamma:.4g}" if self.kernel == "rbf" else "linear kernel"
        passes = "1 pass" if self.passes == 1 else f"{self.passes} passes"
        kept = f"kept {len(self.coefficients):,} support vectors after {passes}"
        lines = [f"The cascade ({kernel}) {kept}{', and was stable' if self.stable else ''}."]
        if not self.converged:
            lines.append("Its solver did not converge. Lower C, or scale the columns.")
        return lines

    def _vote(self, kernel_values: Floats) -> Floats:
        bounds = np.cumsum(self.support_sizes)[:-1]
        values = np.split(kernel_values, bounds, axis=1)
        by_class = map(np.matmul, values, np.split(self.coefficients, bounds))
        support = np.stack(list(by_class), axis=1)
        margins = support - support.swapaxes(1, 2) + self.bias
        total = margins.sum(axis=2)
        if len(self.bias) == 2:
            return total
        return (margins > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))
