"""The words that `stop_words` names."""

from pathlib import Path

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading


def read_stop_words(choice: str | None) -> Strings:
    """Return no words, scikit-learn's English list, or the words in a file."""
    if choice is None:
        return strings([])
    if choice.lower() == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return strings(sorted(ENGLISH_STOP_WORDS))
    if not Path(choice).is_file():
        raise InputError(f'`stop_words=` takes "english" or a file, and {choice} is neither')
    from hpcfs.io.readers.request import Request
    from hpcfs.io.readers.text import read_utf8

    utf8, _ = read_utf8(Path(choice), Request(Reading()))
    return strings(sorted(set(utf8.decode().split())))
