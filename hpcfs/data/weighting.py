"""How documents are cut into terms, and how those are weighted."""

from dataclasses import dataclass
from typing import Literal

from hpcfs.core.options import Count, NonNegative, Options


@dataclass(frozen=True, kw_only=True)
class Weighting(Options):
    """Terms and their weights"""

    terms: Literal["words", "subwords", "characters"] = "words"
    """Count words; or words and their prefixes, such as cardi*; or runs of a word's characters."""
    token_pattern: str | None = None
    """A regular expression for one word. By default, two or more word characters."""
    keep_case: bool = False
    """Tell upper case from lower case."""
    stop_words: str | None = None
    """Words to leave out: "english", or a file with one to a line."""
    ngrams: Count = 1
    """Also count runs of up to this many words."""
    tf: Literal["log", "raw"] = "log"
    """Term frequency: 1 + log(count), or the count itself."""
    min_df: Count = 2
    """Drop terms that are in fewer documents than this."""
    min_weight: NonNegative = 0.0
    """Drop terms that weigh less than this in every document, before scaling."""
    max_features: Count | None = None
    """Keep only this many terms: those in the most documents."""
    tfidf: bool = False
    """The source is a matrix of term counts: weight it by TF-IDF."""
