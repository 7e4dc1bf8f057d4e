"""What a word counts as: itself, its prefixes, runs of its characters, and runs of words."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.jit import kernel
from hpcfs.data.vocabulary import PREFIX_MARK
from hpcfs.data.weighting import Weighting
from hpcfs.text.scripts import CHINESE, JAPANESE, SPACED, UNSPACED
from hpcfs.text.spans import Spans
from hpcfs.text.tokens import Words

_LONGEST_CHARACTER = 4
"""Bytes of UTF-8."""


class Terms(NamedTuple):
    """Occurrences of terms, each with its text's position."""

    spans: Spans
    texts: Ints


def terms_of(words: Words, weighting: Weighting) -> Iterator[Terms]:
    """Yield all the terms that some words count as, in several lots."""
    scripts = np.flatnonzero(np.bincount(words.scripts)).tolist()
    for script in scripts:
        own = words if len(scripts) == 1 else words.take(words.scripts == script)
        for rule in RULES[weighting.terms][script]:
            yield rule(Terms(own.spans, own.texts))
    if weighting.ngrams > 1:
        yield from _runs_of_words(words, weighting.ngrams)


def _whole(words: Terms) -> Terms:
    return words


def _runs(shortest: int, longest: int, words: Terms, only_first: bool = False) -> Terms:
    """Return the runs of characters in each word, or only those at its start."""
    starts, stops, sources = _cut(words.spans, shortest, longest, only_first)
    return Terms(Spans(words.spans.utf8, starts, stops), words.texts[sources])


def _marked_runs(shortest: int, longest: int, words: Terms) -> Terms:
    """Return the runs of characters in `<word>`, whose marks tell a start and an end."""
    return _runs(shortest, longest, Terms(words.spans.wrapped(b"<", b">"), words.texts))


def _prefixes(shortest: int, longest: int, words: Terms) -> Terms:
    spans, texts = _runs(shortest, longest, words, only_first=True)
    return Terms(spans.wrapped(b"", PREFIX_MARK.encode()), texts)


def _whole_unless_single(words: Terms) -> Terms:
    """Return the Chinese words of several characters, as the others count among the characters."""
    several = words.spans.stops - words.spans.starts > _LONGEST_CHARACTER
    return Terms(words.spans.take(several), words.texts[several])


def _runs_of_words(words: Words, longest: int) -> Iterator[Terms]:
    """Yield the runs of two words within a text, then those of three, and so on."""
    utf8, starts, stops = words.spans.wrapped(b"", b" ")
    for further in range(1, longest):
        first = np.flatnonzero(words.texts[:-further] == words.texts[further:])
        if not len(first):
            return
        yield Terms(Spans(utf8, starts[first], stops[first + further] - 1), words.texts[first])


_Rules = dict[int, list[Callable[[Terms], Terms]]]
_NO_SPACES: _Rules = {UNSPACED: [partial(_runs, 2, 4)], JAPANESE: [partial(_runs, 1, 3)]}
RULES: dict[str, _Rules] = {
    "words": _NO_SPACES | {SPACED: [_whole], CHINESE: [_whole]},
    "subwords": _NO_SPACES
    | {
        SPACED: [_whole, partial(_prefixes, 4, 7)],
        CHINESE: [_whole_unless_single, partial(_runs, 1, 1)],
    },
    "characters": _NO_SPACES
    | {SPACED: [partial(_marked_runs, 3, 5)], CHINESE: [partial(_runs, 1, 2)]},
}
"""For each kind of term and each script, what a word counts as."""


@kernel
def _cut(words: Spans, shortest: int, longest: int, only_first: bool) -> tuple[Ints, Ints, Ints]:
    """Return the start, the stop and the word of each run of characters."""
    utf8, most = words.utf8, 0
    for word in range(len(words.starts)):
        most += (longest - shortest + 1) * (
            1 if only_first else words.stops[word] - words.starts[word]
        )
    starts, stops, sources = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
    )
    found = 0
    for word in range(len(words.starts)):
        first, end = words.starts[word], words.stops[word]
        for start in range(first, first + 1 if only_first else end):
            if _continues_character(utf8[start]):
                continue
            stop, length = start, 0
            while stop < end and length < longest:
                stop, length = stop + 1, length + 1
                while stop < end and _continues_character(utf8[stop]):
                    stop += 1
                if length >= shortest:
                    starts[found], stops[found], sources[found] = start, stop, word
                    found += 1
    return starts[:found], stops[:found], sources[:found]


@kernel(inline="always")
def _continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80
