"""From strings in memory to TF-IDF rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from hpcfs.core.arrays import Floats, strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import join_rows
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.parallel.world import World
from hpcfs.text.merging import share_vocabulary
from hpcfs.text.term_counts import TermCounter
from hpcfs.text.tfidf import apply_tfidf, fit_tfidf


class Vectorizer:
    """Weights documents by a fitted preparation's terms and IDF. Threads may share one."""

    def __init__(self, preparation: Preparation) -> None:
        assert preparation.vocabulary is not None
        self.preparation, self.vocabulary = preparation, preparation.vocabulary

    @cached_property
    def _counter(self) -> TermCounter:
        return TermCounter.of(self.preparation)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.preparation,)

    def transform(self, texts: Sequence[str]) -> csr_array:
        """Return one row of unit length for each text, or an empty one if it has no term."""
        rows = []
        for counts in self._counter.twin().count_in_blocks(texts):
            counts.sort_indices()
            rows.append(apply_tfidf(counts, self.vocabulary))
        return rows[0] if len(rows) == 1 else vstack(rows, format="csr")


def fit_vectorizer(
    texts: Sequence[str], weights: Floats | None, unfitted: Vocabulary, world: World
) -> tuple[Vectorizer, csr_array]:
    """Learn the terms and IDF of all ranks' texts, and return this rank's rows too. Collective."""
    counter = TermCounter(unfitted, strings([]))
    blocks = list(counter.count_in_blocks(texts))
    ends = np.cumsum([block.shape[0] for block in blocks])
    by_block = [None] * len(blocks) if weights is None else np.split(weights, ends[:-1])
    names = share_vocabulary(counter.terms, blocks, by_block, unfitted.weighting.min_df, world)
    counts = join_rows(blocks, len(names))
    del counter, blocks

    one_class = Classes(np.zeros(len(texts), np.int32), strings([""]), weights=weights)
    preparation = Preparation("text", names, vocabulary=unfitted)
    fitted = fit_tfidf(Dataset(counts, one_class, None, preparation, holds_counts=True), world)
    return Vectorizer(fitted.preparation), fitted.X
