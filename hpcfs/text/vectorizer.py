"""From strings in memory to TF-IDF rows, with nothing fitted on them."""

from collections.abc import Sequence
from typing import Any

from scipy.sparse import csr_array, vstack

from hpcfs.data.preparation import Preparation
from hpcfs.text.term_counts import TermCounter
from hpcfs.text.tfidf import apply_tfidf


class Vectorizer:
    """Weights documents by a fitted preparation's terms and IDF. Threads may share one."""

    def __init__(self, preparation: Preparation) -> None:
        assert preparation.vocabulary is not None
        self.preparation, self._vocabulary = preparation, preparation.vocabulary
        self._counter = TermCounter.of(preparation)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.preparation,)

    def transform(self, texts: Sequence[str]) -> csr_array:
        """Return one row of unit length for each text, or an empty one if it has no term."""
        rows = []
        for counts in self._counter.twin().count_in_blocks(texts):
            counts.sort_indices()
            rows.append(apply_tfidf(counts, self._vocabulary))
        return rows[0] if len(rows) == 1 else vstack(rows, format="csr")
