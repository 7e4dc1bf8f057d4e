"""The terms of a text in any script, one character at a time."""

import unicodedata
from itertools import groupby

import rjieba

_SCRIPTS = {"CJK": "han", "HIRAGANA": "kana", "KATAKANA": "kana"}
_SCRIPTS |= dict.fromkeys(["THAI", "LAO", "KHMER", "MYANMAR"], "unspaced")


def script_of(character):
    if not (character == "_" or unicodedata.category(character)[0] in "LMN"):
        return None
    return _SCRIPTS.get(unicodedata.name(character).replace("-", " ").split()[0], "spaced")


def words_of(text, kind):
    """Yield each word with its script. Han characters beside kana are Japanese."""
    text = unicodedata.normalize("NFKC", text).lower()
    for script, letters in groupby(
        text, lambda c: (script_of(c) == "kana" and "han") or script_of(c)
    ):
        word = "".join(letters)
        if script == "han" and "kana" in map(script_of, word):
            yield word, "kana"
        elif script == "han" and kind != "characters":
            yield from ((part, "han") for part in rjieba.cut(word))
        elif script and (script != "spaced" or len(word) > 1):
            yield word, script


def runs(items, shortest, longest):
    lengths = range(shortest, longest + 1)
    return [items[at : at + n] for n in lengths for at in range(len(items) - n + 1)]


def counts_as(word, script, kind):
    if script in ("unspaced", "kana"):
        return runs(word, 2, 4) if script == "unspaced" else runs(word, 1, 3)
    if kind == "characters":
        return runs(word, 1, 2) if script == "han" else runs(f"<{word}>", 3, 5)
    if kind == "subwords" and script == "han":
        return [word, *word] if len(word) > 1 else [word]
    return [word] + [f"{word[:n]}*" for n in range(4, 8) if kind == "subwords" and n <= len(word)]


def terms_of(text, kind="words", stop_words=(), ngrams=1):
    words = [(word, script) for word, script in words_of(text, kind) if word not in stop_words]
    terms = [term for word, script in words for term in counts_as(word, script, kind)]
    return terms + [" ".join(run) for run in runs([word for word, _ in words], 2, ngrams)]
