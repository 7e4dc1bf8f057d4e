"""What the words of a text are."""

import re
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array, Ints, Mask
from hpcfs.core.errors import InputError
from hpcfs.core.jit import kernel
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.text.lexicon import UNKNOWN, Lexicon
from hpcfs.text.scripts import CHINESE, GAP, HAN, KANA, SPACED, script_table
from hpcfs.text.spans import Spans

_HAN_RUN = f"([{HAN}]+)"
_HAN_RUN_WITHOUT_KANA = f"(?<![{HAN}{KANA}]){_HAN_RUN}(?![{HAN}{KANA}])"


class Words(NamedTuple):
    """Words in the order of their texts, each with its text's position and its script."""

    spans: Spans
    texts: Ints
    scripts: Array

    def take(self, some: Mask) -> Self:
        return type(self)(self.spans.take(some), self.texts[some], self.scripts[some])


class Tokenizer:
    """Finds words as a vocabulary's documents were read. It does not change once it is made."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._weighting, pattern = vocabulary.weighting, vocabulary.weighting.token_pattern
        self._tells_unspaced = bool(vocabulary.cuts_unspaced) and not pattern
        self._stop_words = Lexicon()
        self._stop_words.number(
            _lowered(_normal(Spans.of(vocabulary.stop_words.tolist()).joined()))
        )
        if pattern:
            _matches("\0", pattern)  # Refuses a bad one before any text is read.

    def words(self, texts: Spans) -> Words:
        """Return the words of some texts, less the stop words."""
        weighting, joined = self._weighting, _normal(texts.joined())
        joined = joined if weighting.keep_case else _lower(joined)
        if weighting.terms != "characters" and not joined.isascii():
            run = _HAN_RUN_WITHOUT_KANA if self._tells_unspaced else _HAN_RUN
            joined = _space_chinese(joined, run)
        if weighting.token_pattern:
            words = _matches(joined, weighting.token_pattern)
        else:
            utf8 = np.frombuffer(joined.encode(), np.uint8)
            table = script_table(joined.isascii(), self._tells_unspaced)
            starts, stops, owners, scripts = _find_words(utf8, table)
            words = Words(Spans(utf8, starts, stops), owners, scripts)
        if not self._stop_words.size:
            return words
        plain = _lowered(words.spans.joined()) if weighting.keep_case else words.spans
        return words.take(self._stop_words.number(plain, add=False) == UNKNOWN)


def _normal(text: str) -> str:
    return text if text.isascii() else pl.Series([text]).str.normalize("NFKC").item()


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else pl.Series([text]).str.to_lowercase().item()


def _lowered(joined: str) -> Spans:
    return Spans.of(_lower(joined).split("\0")[:-1])


def _space_chinese(text: str, run: str) -> str:
    """Put spaces around the words of each run of Chinese."""
    if not re.search(f"[{HAN}]", text):
        return text
    import rjieba

    parts = re.split(run, text)
    # One call cuts all the runs: no word spans a line break, and each break is a word itself.
    lines = "\n".join(["", *parts[1::2], ""])
    parts[1::2] = " ".join(rjieba.cut(lines)).split("\n")[1:-1]
    return "".join(parts)


def _matches(joined: str, pattern: str) -> Words:
    """Return the matches of a user's pattern in texts that each end with a NUL."""
    try:
        found = pl.Series(joined.split("\0")[:-1], dtype=pl.String).str.extract_all(pattern)
    except pl.exceptions.ComputeError as error:
        causes = re.findall(r"^error: (.*)", str(error), re.MULTILINE) or [str(error)]
        raise InputError(f"`token_pattern={pattern!r}`: {causes[0]}") from None
    words = (
        found.to_frame("word").with_row_index("text").explode("word").filter(pl.col("word") != "")
    )
    scripts = np.where(words["word"].str.contains(f"^{_HAN_RUN}$").to_numpy(), CHINESE, SPACED)
    return Words(Spans.of(words["word"].to_list()), words["text"].to_numpy(), scripts)


@kernel
def _find_words(utf8: Array, script_of: Array) -> tuple[Ints, Ints, Ints, Array]:
    """Return the start, stop, text and script of each word, in texts that each end with a NUL.

    A word is a run of one script, and has at least two characters if that script has spaces.
    Han characters among kana are Japanese.
    """
    most = len(utf8) // 2 + 1
    starts, stops = np.empty(most, np.int64), np.empty(most, np.int64)
    texts, scripts = np.empty(most, np.int64), np.empty(most, np.uint8)
    found = text = start = length = at = 0
    script = GAP
    while at < len(utf8):
        point, width = int(utf8[at]), 1
        if point >= 0x80:
            width = 2 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x7F >> width
            for following in range(at + 1, at + width):
                point = point << 6 | utf8[following] & 0x3F
        here = int(script_of[point])
        if min(here, CHINESE) != min(script, CHINESE):  # Han and kana continue each other.
            if script != GAP and (length > 1 or script != SPACED):
                starts[found], stops[found], texts[found], scripts[found] = start, at, text, script
                found += 1
            start, length, script = at, 0, here
        script = max(script, here)
        text += point == 0
        length += 1
        at += width
    return starts[:found], stops[:found], texts[:found], scripts[:found]
