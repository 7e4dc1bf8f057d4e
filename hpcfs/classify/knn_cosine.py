"""Exact cosine KNN, with the similarity-weighted vote."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from hpcfs.arrays import Mask
from hpcfs.classify.knn_index import Index
from hpcfs.classify.knn_search import search
from hpcfs.classify.knn_vote import Electorate
from hpcfs.classify.prediction import Prediction


@dataclass(frozen=True)
class CosineKnn:
    """Predicts rows of unit length, without communicating."""

    index: Index
    electorate: Electorate
    k: int

    def __call__(self, X: csr_array, allowed: Mask | None = None) -> Prediction:
        found = search(self.index, X, self.k, allowed)
        return self.electorate.vote(found, found.similarities)
