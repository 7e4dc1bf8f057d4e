"""What is known about the terms of a corpus."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Strings, strings
from hpcfs.data.weighting import Weighting

PREFIX_MARK = "*"
"""What ends a term that stands for all words with its letters at their start."""

_WORDS_SHOWN = 3


@dataclass(frozen=True)
class Vocabulary:
    """What TF-IDF learnt from the training documents, with one entry per column."""

    weighting: Weighting
    stop_words: Strings
    idf: Floats
    document_frequency: Ints
    term_frequency: Floats
    cuts_unspaced: bool | None = True
    """Whether scripts without spaces count as runs of characters. None in files of format 1."""
    examples: Strings | None = None
    """What `words_behind` said of each column, once the words themselves have been cut away."""

    def cut_down(self, names: Strings, columns: Ints) -> Self:
        """Keep some of the columns that have these `names`, in the order given."""
        has_prefixes = self.weighting.terms == "subwords"
        return replace(
            self,
            idf=self.idf[columns],
            document_frequency=self.document_frequency[columns],
            term_frequency=self.term_frequency[columns],
            examples=self.words_behind(names, columns) if has_prefixes else None,
        )

    def words_behind(self, names: Strings, columns: Ints) -> Strings:
        """Return the commonest words behind each prefix, as "cardiac, cardiology"; else ""."""
        if self.examples is not None:
            return self.examples[columns]
        if self.weighting.terms != "subwords":
            return strings([""] * len(columns))
        terms: list[str] = names.tolist()
        words = np.flatnonzero([not t.endswith(PREFIX_MARK) and " " not in t for t in terms])
        in_order, documents = names[words].tolist(), self.document_frequency[words]

        def behind(term: str) -> str:
            if (letters := term.removesuffix(PREFIX_MARK)) == term:
                return ""
            first, stop = (bisect_left(in_order, letters + end) for end in ("", "\U0010ffff"))
            commonest = np.argsort(-documents[first:stop], kind="stable")[:_WORDS_SHOWN]
            return ", ".join(in_order[first + place] for place in commonest)

        return strings(behind(terms[column]) for column in columns)
