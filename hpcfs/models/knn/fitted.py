"""Trained KNN classifiers. Each imports its search when it is needed, as both are slow to load."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats
from hpcfs.models.knn.approximations import RoughSets
from hpcfs.models.knn.neighbors import Predictor
from hpcfs.models.knn.voters import Voters
from hpcfs.models.prediction import Fitted, Prediction
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class _KnnRows(Fitted):
    rows: Any
    """All the training rows."""
    row_classes: Any
    """Their classes, numbers or sets of labels, as `Voters` takes them."""
    n_classes: int
    n_neighbors: int

    def without_training_rows(self) -> Self:
        return replace(self, rows=self.rows[:0])

    def predictor(self, world: World, keep_neighbors: bool = False) -> Callable[..., Prediction]:
        # Rank 0 contributes all the rows, of which each node then holds one copy.
        block = self.rows if world.is_root else self.rows[:0]
        voters = Voters.of(self.row_classes, self.n_classes, self.n_neighbors)
        predictor = self._make_predictor(block, voters, world)
        return partial(predictor.predict, keep_neighbors=keep_neighbors)

    def describe(self) -> list[str]:
        count = self.row_classes.shape[0]
        return [f"The model holds all {count:,} training rows, replicated for every rank."]

    def _make_predictor(self, block: Any, voters: Voters, world: World) -> Predictor:
        raise NotImplementedError


@dataclass(frozen=True)
class KnnModel(_KnnRows):
    """Cosine KNN, or with `rough_sets` RS-KNN."""

    rows: csr_array
    """Each of unit length, or empty."""
    rough_sets: RoughSets | None = None
    indexed: Any = None
    """The `CosineKnn` of these rows, if training has built it already. No file holds it."""

    def describe(self) -> list[str]:
        vote = f"The {self.n_neighbors} training rows of highest cosine vote with their similarity."
        return [vote, *(self.rough_sets.describe() if self.rough_sets else []), *super().describe()]

    def _make_predictor(self, block: Any, voters: Voters, world: World) -> Predictor:
        from hpcfs.models.knn.rough import RoughKnn
        from hpcfs.models.knn.search import CosineKnn

        knn = self.indexed or CosineKnn(block, voters, world, by_class=bool(self.rough_sets))
        return RoughKnn(knn, self.rough_sets) if self.rough_sets else knn


@dataclass(frozen=True)
class EuclideanKnnModel(_KnnRows):
    """KNN on a standardised table."""

    instead_of_rsknn: bool = False

    def describe(self) -> list[str]:
        notice = "On a table, rsknn is Euclidean KNN: cosine misjudges rows with few columns."
        vote = f"The {self.n_neighbors} nearest training rows by Euclidean distance vote equally."
        return ([notice, vote] if self.instead_of_rsknn else [vote]) + super().describe()

    def _make_predictor(self, block: Floats, voters: Voters, world: World) -> Predictor:
        from hpcfs.models.knn.euclidean import EuclideanKnn

        return EuclideanKnn(world.replicate(block), voters)
