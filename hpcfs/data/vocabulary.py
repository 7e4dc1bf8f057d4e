"""What is known about the terms of a corpus."""

from dataclasses import dataclass

from hpcfs.core.arrays import Floats, Ints, Strings
from hpcfs.data.weighting import Weighting


@dataclass(frozen=True)
class Vocabulary:
    """What TF-IDF learnt from the training documents, with one entry per column."""

    weighting: Weighting
    stop_words: Strings
    idf: Floats
    document_frequency: Ints
    term_frequency: Floats
