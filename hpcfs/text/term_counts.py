"""From blocks of documents to term counts.

Under the default pattern no term spans an ASCII space or punctuation mark. So documents are
cut at those into fragments, and only a fragment that is new is split into terms: a corpus has
about a hundred times fewer distinct fragments than words.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Ints, Mask, Strings, starts
from hpcfs.core.jit import kernel
from hpcfs.data.preparation import Preparation
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.text.lexicon import UNKNOWN, Lexicon
from hpcfs.text.spans import Spans
from hpcfs.text.terms import terms_of
from hpcfs.text.tokens import Tokenizer

REMEMBERED_BYTES = 1 << 25
"""Fragments are forgotten beyond this: in Chinese they are whole sentences, which seldom recur."""
BLOCK_CHARACTERS = 1 << 21
"""How much of a list of texts is counted at once."""
SPLIT_BYTES = 1 << 18
"""How much is split into terms at once, since the terms may take fifty times the room."""

_IN_FRAGMENT = np.array([not c.isascii() or c.isalnum() or c == "_" for c in map(chr, range(256))])


class TermCounter:
    """Counts terms, numbering them as they come, or as among the `known` ones if there are any."""

    _terms_indptr: Ints
    _terms: Ints
    """The terms of each remembered fragment, as the `indptr` and `indices` of CSR."""

    def __init__(self, vocabulary: Vocabulary, known: Strings) -> None:
        self._tokenizer, self._weighting = Tokenizer(vocabulary), vocabulary.weighting
        self.terms, self._open = Lexicon(), not len(known)
        self.terms.number(Spans.of(known.tolist()))
        self._forget_fragments()

    @classmethod
    def of(cls, preparation: Preparation) -> Self:
        """Count into a preparation's terms, or into all terms if it has none yet."""
        assert preparation.vocabulary is not None
        return cls(preparation.vocabulary, preparation.names)

    def twin(self) -> Self:
        """Return a counter of the same known terms, for another thread."""
        twin = copy.copy(self)
        twin._forget_fragments()
        return twin

    def count(self, texts: Sequence[str] | pl.Series) -> csr_array:
        """Return int32 counts over the terms so far, with each row's indices unsorted."""
        spans = Spans.of(texts.to_list() if isinstance(texts, pl.Series) else texts)
        if not self._weighting.token_pattern and self._weighting.ngrams == 1:
            indptr, fragments = self._cut(spans)
        else:
            self._forget_fragments()
            self._remember(spans)
            indptr, fragments = np.arange(len(texts) + 1), np.arange(len(texts), dtype=np.int32)
        parts = _count(indptr, fragments, self._terms_indptr, self._terms, self.terms.size)
        return csr_array(parts, shape=(len(texts), self.terms.size))

    def count_in_blocks(self, texts: Sequence[str]) -> Iterator[csr_array]:
        """Count any amount of text, in at least one block of rows."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return (self.count(texts[rows]) for rows in _lots(lengths + 1, BLOCK_CHARACTERS))

    def _cut(self, texts: Spans) -> tuple[Ints, Ints]:
        """Return the numbers of each text's fragments, as the `indptr` and `indices` of CSR."""
        if self._fragments.n_bytes > REMEMBERED_BYTES:
            self._forget_fragments()
        found = Spans(texts.utf8, *_find_fragments(texts.utf8, _IN_FRAGMENT))
        seen = self._fragments.size
        fragments = self._fragments.number(found)
        self._remember(self._fragments.spans().take(slice(seen, None)))
        return np.append(np.searchsorted(found.starts, texts.starts), len(fragments)), fragments

    def _remember(self, fragments: Spans) -> None:
        lots = _lots(fragments.stops - fragments.starts, SPLIT_BYTES)
        sizes, terms = zip(*(self._split(fragments.take(lot)) for lot in lots), strict=True)
        ends = len(self._terms) + np.cumsum(np.concatenate(sizes))
        self._terms_indptr = np.concatenate([self._terms_indptr, ends])
        self._terms = np.concatenate([self._terms, *terms])

    def _split(self, fragments: Spans) -> tuple[Ints, Ints]:
        """Return how many terms each fragment has, and their numbers, fragment by fragment."""
        numbers: list[Ints] = [np.empty(0, np.int32)]
        owners: list[Ints] = [np.empty(0, np.int64)]
        for terms in terms_of(self._tokenizer.words(fragments), self._weighting):
            numbers.append(self.terms.number(terms.spans, add=self._open))
            owners.append(terms.texts)
        term, owner = np.concatenate(numbers), np.concatenate(owners)
        term, owner = term[term != UNKNOWN], owner[term != UNKNOWN]
        sizes = np.bincount(owner, minlength=len(fragments.starts))
        return sizes, term[np.argsort(owner, kind="stable")]

    def _forget_fragments(self) -> None:
        self._fragments = Lexicon()
        self._terms_indptr, self._terms = np.zeros(1, np.int64), np.empty(0, np.int32)


def _lots(sizes: Ints, most: int) -> list[slice]:
    """Cover some items with at least one slice, each of a total size of about `most` or less."""
    if sizes.sum() <= most:
        return [slice(None)]
    cuts = np.flatnonzero(np.diff(starts(sizes)[:-1] // most)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(sizes)])]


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
                indices[filled] = terms[at]
                filled += tally[terms[at]] == 0
                tally[terms[at]] += 1
        for at in range(indptr[text], filled):
            counts[at] = tally[indices[at]]
            tally[indices[at]] = 0
        indptr[text + 1] = filled
    return counts[:filled].copy(), indices[:filled].copy(), indptr
