"""Data in memory, prepared as the data behind a stored result was."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from hpcfs.api.inputs import are_documents, as_documents, check_structure, frame_or_none
from hpcfs.api.rows import rows_like, warn_of_unseen
from hpcfs.core.arrays import Ints, Matrix, squared_lengths
from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import dense_columns, missing_numbers
from hpcfs.data.names import lookup
from hpcfs.data.normalizing import normalized
from hpcfs.data.preparation import Preparation
from hpcfs.parallel.world import World

if TYPE_CHECKING:
    from hpcfs.api.frames import Frame
    from hpcfs.text.vectorizer import Vectorizer


class NewRows:
    """Brings documents, frames and matrices into the columns of a preparation.

    A frame may lack the columns that are not `needed`. If the preparation has been cut down, it has
    `kept` some columns of a matrix of this `width`.
    """

    def __init__(
        self, like: Preparation, needed: Ints, kept: Ints | None = None, width: int | None = None
    ) -> None:
        self._like, self._kept, self._width = like, kept, width or len(like.names)
        uses_whole_rows = like.reading.normalize or like.vocabulary
        self._needed = np.arange(len(like.names)) if uses_whole_rows else np.unique(needed)

    def matrix(self, X: Any) -> Matrix:
        """Return the rows as a dataset file of them would hold them."""
        like = self._like
        if like.of_documents and not (sparse.issparse(X) or _is_numeric_matrix(X)):
            return self._vectorizer.transform(self._documents(X))
        if hasattr(X, "iloc") and X.ndim == 1 and like.named and like.names[self._needed[0]] in X:
            X = X.to_dict()  # one row of a pandas frame
        if are_documents(X):
            raise InputError("X holds documents, and the training data was a table or a matrix")
        frame = frame_or_none(X)
        if frame and frame.named and like.named:
            columns = self._needed.tolist()
            own = frame_or_none(frame.columns(places_of(like.names[columns].tolist(), frame)))
            rows = rows_like(own, like, World(), columns)
        else:
            X = self.check_width(frame or _as_matrix(X))
            X = X if self._kept is None else X[:, self._kept]
            rows = rows_like(X, like, World())
        warn_of_unseen(rows, like, self._needed)
        if codes := missing_numbers(like.reading.missing):
            rows = _with_missing_numbers(rows, codes)
        if like.reading.normalize:
            rows = normalized(replace(rows, preparation=replace(like, vocabulary=None)), World())
        if like.vocabulary and not like.of_documents:
            from hpcfs.text.tfidf import apply_tfidf

            if rows.has_negatives(World()):
                raise InputError("the training data was term counts, and X has negative values")
            if np.mod(rows.X.data, 1).any() and squared_lengths(rows.X).max() < 1 + 1e-6:
                raise InputError("the training data was term counts, and X is weighted already")
            return apply_tfidf(rows.X, like.vocabulary)
        return rows.X

    def check_width(self, X: Any) -> Any:
        """Refuse columns that cannot be matched by position."""
        if X.shape[1:] != (width := self._width,):
            raise InputError(
                f"X has the shape {X.shape} and the training data had {width:,} features, with no "
                "names to match them by"
            )
        return X

    def _documents(self, X: Any) -> list[str]:
        if isinstance(X, np.ndarray) or not (frame := frame_or_none(X)):
            return as_documents([X] if isinstance(X, str) else X)
        wanted = self._like.reading.text or ("text",)
        places = [0] if len(frame.names) == len(wanted) == 1 else places_of(wanted, frame)
        parts = (frame.words(place).fill_null("").to_list() for place in places)
        return list(map("\n".join, zip(*parts, strict=True)))

    @cached_property
    def _vectorizer(self) -> "Vectorizer":
        from hpcfs.text.vectorizer import Vectorizer

        return Vectorizer(self._like)


def places_of(wanted: Any, frame: "Frame") -> list[int]:
    """Find columns by name, in their own spelling or else in another."""
    exact = {name: place for place, name in enumerate(frame.names)}
    if len(exact) < len(frame.names):
        twice = next(name for place, name in enumerate(frame.names) if exact[name] != place)
        raise InputError(f"X has two columns named {twice!r}; rename or drop one")
    places = []
    for name in wanted:
        if (place := exact[name] if name in exact else lookup(name, frame.names)) is None:
            hint = suggestion(name, exact.keys() - set(wanted))
            raise InputError(f"X lacks the training data's column {name!r}{hint}")
        places.append(place)
    return places


def _with_missing_numbers(rows: Dataset, codes: list[float]) -> Dataset:
    """Make missing the numbers that stood for missing cells in training."""
    is_code = np.isin(cells := dense_columns(rows.X, None), codes)
    is_code[:, list(rows.preparation.categories)] = False
    return replace(rows, X=np.where(is_code, np.nan, cells)) if is_code.any() else rows


def _is_numeric_matrix(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"


def _as_matrix(X: Any) -> Any:
    if hasattr(type(X), "columns"):  # a frame whose columns are all sparse
        X = X.sparse.to_coo()
    check_structure(X)
    return sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X, np.float64)
