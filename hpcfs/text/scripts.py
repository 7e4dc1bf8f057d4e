"""Which characters make words, and how each script marks where a word ends."""

import sys
from functools import cache

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array

GAP, SPACED, UNSPACED, CHINESE, JAPANESE = range(5)
"""Outside any word; scripts with spaces; Thai, Lao, Khmer and Burmese; Han characters; kana."""

HAN = "\u3007-\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
KANA = "\u3005-\u3006\u3041-\u3096\u3099-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\ua9e0-\ua9ff\uaa60-\uaa7f"


@cache
def script_table(only_ascii: bool, tells_unspaced: bool) -> Array:
    """Return the script of each code point. Words are made of what `\\w` matches in a pattern."""
    points = np.arange(128 if only_ascii else sys.maxunicode + 1, dtype="<u4")
    points[0xD800:0xE000] = 0  # Surrogates are no characters.
    table = np.full(len(points), GAP, np.uint8)
    for run in pl.Series([points.tobytes().decode("utf-32-le")]).str.extract_all(r"\w+").item():
        table[ord(run[0]) : ord(run[-1]) + 1] = SPACED
    for span in _ranges(HAN):
        table[span] = CHINESE
    if tells_unspaced:
        for script, ranges in ((JAPANESE, KANA), (UNSPACED, _SOUTHEAST_ASIAN)):
            for span in _ranges(ranges):
                table[span] = np.where(table[span] == GAP, GAP, script)
    return table


def _ranges(ranges: str) -> list[slice]:
    """Read a character class such as "a-z0-9"."""
    return [slice(ord(a), ord(z) + 1) for a, z in zip(ranges[::3], ranges[2::3], strict=True)]
