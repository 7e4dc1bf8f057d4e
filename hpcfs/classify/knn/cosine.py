"""Exact cosine KNN, with the similarity-weighted vote."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.classify.knn.index import build_index
from hpcfs.classify.knn.rows import Rows
from hpcfs.classify.knn.search import search
from hpcfs.classify.knn.vote import Electorate, Predictor
from hpcfs.classify.prediction import Prediction
from hpcfs.parallel.world import World


class CosineKnn(Predictor):
    """KNN on rows of unit length. Making one is collective, and joins the ranks' blocks.

    With `by_class`, the index keeps the classes apart, as RS-KNN needs.
    """

    def __init__(
        self, block: csr_array, electorate: Electorate, world: World, by_class: bool = False
    ) -> None:
        groups = electorate.row_classes if by_class else np.zeros_like(electorate.row_classes)
        self.index = build_index(Rows.of(block).joined(world), block.shape[1], groups, world)
        self.electorate = electorate

    def _predict_block(self, X: csr_array) -> Prediction:
        found = search(self.index, X, self.electorate.k)
        return self.electorate.vote(found, found.similarities)
