"""What the terms of a text are."""

import re

import numpy as np
import polars as pl

from hpcfs.core.arrays import Ints, Strings
from hpcfs.core.errors import InputError
from hpcfs.data.weighting import Weighting

_CHINESE_RUN = "[\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af]+"
_DEFAULT_PATTERN = rf"{_CHINESE_RUN}|\w\w+"


def check_pattern(weighting: Weighting) -> None:
    """Refuse a token pattern that does not compile."""
    try:
        pl.Series([""]).str.extract_all(weighting.token_pattern or _DEFAULT_PATTERN)
    except pl.exceptions.ComputeError as error:
        causes = re.findall(r"^error: (.*)", str(error), re.MULTILINE) or [str(error)]
        raise InputError(f"`token_pattern={weighting.token_pattern!r}`: {causes[0]}") from None


def split(texts: pl.Series, weighting: Weighting, stop_words: Strings) -> tuple[Ints, pl.Series]:
    """Return all the terms of some texts, text by text, and how many each text has."""
    normal = texts.str.replace_all("\0", " ", literal=True).str.normalize("NFKC")
    spaced = _space_chinese(normal if weighting.keep_case else normal.str.to_lowercase())
    words = (
        pl.DataFrame({"term": spaced.str.extract_all(weighting.token_pattern or _DEFAULT_PATTERN)})
        .with_row_index("text")
        .explode("term")
        .filter(pl.col("term") != "")
    )
    if len(stop_words):
        unwanted = pl.Series(stop_words.tolist()).str.normalize("NFKC").str.to_lowercase()
        words = words.filter(~pl.col("term").str.to_lowercase().is_in(unwanted.implode()))
    if weighting.ngrams > 1:
        runs = [_runs(words, length) for length in range(2, weighting.ngrams + 1)]
        words = pl.concat([words, *runs]).sort("text")
    return np.bincount(words["text"].to_numpy(), minlength=len(texts)), words["term"]


def _space_chinese(texts: pl.Series) -> pl.Series:
    """Put spaces between the words of each run of Chinese."""
    chinese = texts.str.contains(_CHINESE_RUN).arg_true()
    if chinese.is_empty():
        return texts
    import rjieba

    # One call cuts all the runs: no word spans a line break, and each break is a word itself.
    parts = re.split(f"({_CHINESE_RUN})", "\0".join(texts[chinese]))
    lines = "\n".join(["", *parts[1::2], ""])
    parts[1::2] = " ".join(rjieba.cut(lines)).split("\n")[1:-1]
    return texts.scatter(chinese, "".join(parts).split("\0"))


def _runs(words: pl.DataFrame, length: int) -> pl.DataFrame:
    """Return each run of `length` consecutive words within a text."""
    joined = pl.concat_str([pl.col("term").shift(-step) for step in range(length)], separator=" ")
    return words.with_columns(joined).filter(pl.col("text") == pl.col("text").shift(1 - length))
