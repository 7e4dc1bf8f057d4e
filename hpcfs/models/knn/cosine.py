"""Exact cosine KNN, with the similarity-weighted vote."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.models.knn.index import build_index
from hpcfs.models.knn.neighbors import Predictor, TrainingClasses
from hpcfs.models.knn.rows import all_rows
from hpcfs.models.knn.search import search
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World


class CosineKnn(Predictor):
    """KNN on rows of unit length. Making one is collective, and joins the ranks' blocks.

    With `by_class`, the index keeps the classes apart, as RS-KNN needs.
    """

    def __init__(
        self, block: csr_array, classes: TrainingClasses, world: World, by_class: bool = False
    ) -> None:
        groups = classes.row_classes if by_class else np.zeros_like(classes.row_classes)
        self.index = build_index(all_rows(block, world), block.shape[1], groups, world)
        self.classes = classes

    def _predict_block(self, X: csr_array) -> Prediction:
        found = search(self.index, X, self.classes.k)
        return self.classes.vote(found, found.similarities)
