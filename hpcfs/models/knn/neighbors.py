"""What the KNNs share: all ranks' training rows, and predicting block by block."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Matrix, blocks, starts
from hpcfs.core.csr import Csr
from hpcfs.models.knn.voters import Voters
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

BLOCK_CELLS = 1 << 19
"""Working arrays hold about this many entries, however many rows there are."""


class Predictor(ABC):
    """Predicts any number of rows, without communicating."""

    voters: Voters

    def predict(self, X: Matrix, keep_neighbors: bool = False) -> Prediction:
        """Predict X block by block."""
        dropped: Any = {} if keep_neighbors else {"neighbors": None, "similarities": None}
        cuts = list(blocks(X.shape[0], self.voters.n_classes + self.voters.k, BLOCK_CELLS))
        pieces = (X[cut] for cut in cuts) if len(cuts) > 1 else [X]
        return Prediction.join([replace(self._predict_block(x), **dropped) for x in pieces])

    @abstractmethod
    def _predict_block(self, X: Any) -> Prediction:
        """Predict a block of rows, and name their neighbours."""


def all_rows(block: csr_array, world: World) -> Csr:
    """Return all ranks' rows, in rank order and with unsigned indices."""
    indptr, indices, data = Csr.of(block).unsigned()
    sizes = world.replicate(np.diff(indptr))
    return Csr(starts(sizes, np.uint64), world.replicate(indices), world.replicate(data))
