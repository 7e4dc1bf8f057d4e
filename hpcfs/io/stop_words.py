"""The words that `--stop-words` names."""

from pathlib import Path

from hpcfs.arrays import Strings, strings
from hpcfs.errors import InputError


def read_stop_words(choice: str | None) -> Strings:
    """Return no words, scikit-learn's English list, or the words in a file."""
    if choice is None:
        return strings([])
    if choice.lower() == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return strings(sorted(ENGLISH_STOP_WORDS))
    if not Path(choice).is_file():
        raise InputError(f'--stop-words takes "english" or a file, and {choice} is neither')
    return strings(sorted(set(Path(choice).read_text().split())))
