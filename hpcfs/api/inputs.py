"""What an argument holds. Polars is imported only once it is known to be a frame."""

import copy
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Strings, is_missing
from hpcfs.core.errors import InputError

if TYPE_CHECKING:
    from hpcfs.api.frames import Frame

_ITEMS_TO_TELL = 1000
_TEXT_MARK = "_hpcfs_text"


def frame_or_none(X: Any) -> "Frame | None":
    """Wrap a data frame, dictionaries, or rows that hold words. Return None for all else."""
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple):
        X = np.array(X, object) if any(isinstance(cell, str) for cell in X[0]) else X
    if isinstance(X[0] if isinstance(X, list | tuple) and X else X, Mapping):
        is_frame = not sparse.issparse(X)  # One kind of sparse matrix is a dictionary.
    elif isinstance(X, np.ndarray):
        may_hold_words = X.ndim == 2 and X.dtype.kind in "OUT"
        is_frame = may_hold_words and any(isinstance(cell, str) for cell in X.flat)
    else:
        # A pandas frame has `sparse` when all its columns are, and is then a sparse matrix.
        is_frame = hasattr(type(X), "columns") and not hasattr(X, "sparse")
    if not is_frame:
        return None
    from hpcfs.api.frames import Frame

    return Frame(X)


def named_frame_or_none(X: Any) -> "Frame | None":
    """Do as `frame_or_none`, but leave an array or a list of rows as it is."""
    is_rows = isinstance(X, list | tuple) and not (X and isinstance(X[0], Mapping))
    return None if is_rows or isinstance(X, np.ndarray) else frame_or_none(X)


def are_documents(X: Any) -> bool:
    """Tell a string, or a sequence of strings, from a table."""
    if isinstance(X, str):
        return True
    is_sequence = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_sequence and any(isinstance(item, str) for item in islice(X, _ITEMS_TO_TELL))


def as_documents(X: Any) -> list[str]:
    """Return a sequence, a series or one column of strings as a list, with "" for a missing one."""
    if isinstance(X, str | bytes | Mapping) or sparse.issparse(X) or not isinstance(X, Iterable):
        raise InputError(f"X must be a list of documents, and is a {type(X).__name__}")
    if len(shape := getattr(X, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"X has the shape {shape}; give only the column that holds the text")
        X = np.asarray(X, object).ravel()
    texts = X.tolist() if hasattr(X, "tolist") else list(X)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            if isinstance(text, Iterable) or not is_missing(text):
                raise InputError(f"document {row} of X is a {type(text).__name__}, and no string")
            texts[row] = ""
    return texts


def is_matrix(rows: Any) -> bool:
    """Tell checked rows that are a matrix from a `Frame`."""
    return isinstance(rows, np.ndarray) or sparse.issparse(rows)


def marked_as_text(X: Any, terms: Strings | None = None) -> Any:
    """Tell the next step of a pipeline that a sparse matrix holds TF-IDF, and of which terms.

    With few terms its values do not show it. The mark is lost when the matrix is cut or copied.
    """
    setattr(X, _TEXT_MARK, terms)
    return X


def is_marked_as_text(X: Any) -> bool:
    return sparse.issparse(X) and hasattr(X, _TEXT_MARK)


def terms_of(X: Any) -> Strings | None:
    """Return the terms that a matrix was marked with."""
    return getattr(X, _TEXT_MARK) if is_marked_as_text(X) else None


def check_structure(X: Any) -> None:
    """Refuse a sparse matrix that points outside itself, which SciPy lets one build."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        copy.copy(X).check_format(full_check=True)  # on a copy, as it may replace the arrays
