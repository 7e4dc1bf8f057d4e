"""From blocks of documents to term counts.

Under the default pattern no term spans an ASCII space or punctuation mark. So documents are
cut at those into fragments, and only a fragment that is new is split into terms: a corpus has
about a hundred times fewer distinct fragments than words.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Ints, Mask, Strings
from hpcfs.core.jit import kernel
from hpcfs.data.weighting import Weighting
from hpcfs.text import tokens
from hpcfs.text.lexicon import UNKNOWN, Lexicon, Spans, spans_of

REMEMBERED_BYTES = 1 << 25
"""Fragments are forgotten beyond this: in Chinese they are whole sentences, which seldom recur."""

_IN_FRAGMENT = np.array([not c.isascii() or c.isalnum() or c == "_" for c in map(chr, range(256))])


class TermCounter:
    """Counts terms, numbering them as they come, or as in a `known` vocabulary."""

    _terms_indptr: Ints
    _terms: Ints
    """The terms of each remembered fragment, as the `indptr` and `indices` of CSR."""

    def __init__(self, weighting: Weighting, stop_words: Strings, known: Strings | None) -> None:
        tokens.check_pattern(weighting)
        self._weighting, self._stop_words, self._open = weighting, stop_words, known is None
        self.terms = Lexicon()
        if known is not None:
            self.terms.number(spans_of(pl.Series(known.tolist(), dtype=pl.String)))
        self._forget_fragments()

    def count(self, texts: pl.Series) -> csr_array:
        """Return int32 counts over the terms so far, with each row's indices unsorted."""
        if self._weighting.token_pattern is None and self._weighting.ngrams == 1:
            indptr, fragments = self._cut(texts)
        else:
            self._forget_fragments()
            self._remember(texts)
            indptr, fragments = np.arange(len(texts) + 1), np.arange(len(texts), dtype=np.int32)
        parts = _count(indptr, fragments, self._terms_indptr, self._terms, self.terms.size)
        return csr_array(parts, shape=(len(texts), self.terms.size), copy=True)

    def _cut(self, texts: pl.Series) -> tuple[Ints, Ints]:
        """Return the numbers of each text's fragments, as the `indptr` and `indices` of CSR."""
        if self._fragments.n_bytes > REMEMBERED_BYTES:
            self._forget_fragments()
        utf8, text_starts, _ = spans_of(texts)
        starts, stops = _find_fragments(utf8, _IN_FRAGMENT)
        seen = self._fragments.size
        fragments = self._fragments.number(Spans(utf8, starts, stops))
        self._remember(self._fragments.strings(seen))
        return np.append(np.searchsorted(starts, text_starts), len(starts)), fragments

    def _remember(self, fragments: pl.Series) -> None:
        sizes, terms = tokens.split(fragments, self._weighting, self._stop_words)
        self._terms_indptr = np.append(self._terms_indptr, len(self._terms) + np.cumsum(sizes))
        self._terms = np.append(self._terms, self.terms.number(spans_of(terms), add=self._open))

    def _forget_fragments(self) -> None:
        self._fragments = Lexicon()
        self._terms_indptr, self._terms = np.zeros(1, np.int64), np.empty(0, np.int32)


@kernel
def _find_fragments(utf8: Array, in_fragment: Mask) -> tuple[Ints, Ints]:
    """Return the starts and the stops of the fragments of a buffer that ends outside one."""
    edges = np.empty((2, len(utf8) // 2 + 1), np.int64)
    found, inside, one = np.uint64(0), False, np.uint64(1)
    for at in range(len(utf8)):
        edges[found & one, found >> one] = at
        found += np.uint64(in_fragment[utf8[at]] != inside)
        inside = in_fragment[utf8[at]]
    return edges[0][: found >> one], edges[1][: found >> one]


@kernel
def _count(
    fragments_indptr: Ints, fragments: Ints, terms_indptr: Ints, terms: Ints, n_terms: int
) -> tuple[Ints, Ints, Ints]:
    """Return the `data`, `indices` and `indptr` of each text's term counts."""
    words = 0
    for fragment in fragments:
        words += terms_indptr[fragment + 1] - terms_indptr[fragment]
    counts, indices = np.empty(words, np.int32), np.empty(words + 1, np.int32)
    indptr = np.zeros(len(fragments_indptr), np.int32)
    tally = np.zeros(n_terms, np.int32)
    filled = 0
    for text in range(len(indptr) - 1):
        for fragment in fragments[fragments_indptr[text] : fragments_indptr[text + 1]]:
            for at in range(terms_indptr[fragment], terms_indptr[fragment + 1]):
                if terms[at] != UNKNOWN:
                    indices[filled] = terms[at]
                    filled += tally[terms[at]] == 0
                    tally[terms[at]] += 1
        for at in range(indptr[text], filled):
            counts[at] = tally[indices[at]]
            tally[indices[at]] = 0
        indptr[text + 1] = filled
    return counts[:filled], indices[:filled], indptr
