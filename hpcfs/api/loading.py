"""`hpcfs.load`: any file that hpcfs wrote, as a Python object."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hpcfs.api.inputs import are_documents, marked_as_text, named_frame_or_none
from hpcfs.api.loaded_model import LoadedModel
from hpcfs.api.new_rows import NewRows, places_of
from hpcfs.api.result import Result
from hpcfs.core.arrays import Array, Ints, strings
from hpcfs.core.errors import InputError, naming_parameters
from hpcfs.data.preparation import Preparation
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.io.store.schema import RECORDS
from hpcfs.models.model import Model


class LoadedFeatures(Result):
    """A selection or a reduct."""

    @property
    def features(self) -> list[str]:
        """The names, in order of choice."""
        return self.record.features.tolist()

    @property
    def columns(self) -> Ints:
        """Their positions in the data that they were chosen from."""
        return self.record.columns

    def get_feature_names_out(self) -> Array:
        return np.array(self.features, object)

    @naming_parameters()
    def transform(self, X: Any) -> Any:
        """Keep the features, in order of choice, as `hpcfs export --features` does.

        Documents give their TF-IDF. A frame's columns are matched by name, and it stays a frame.
        """
        like = self.record.preparation
        frame = named_frame_or_none(X)
        if like is None and are_documents(X):
            raise InputError("this selection is of format 1, and has no vocabulary; select again")
        if frame and not (like and (like.vocabulary or like.reading.normalize)):
            if frame.named and (like is None or like.named):
                return frame.columns(places_of(self.features, frame))
            self._rows.check_width(frame)
            return frame.columns(self.columns.tolist())
        if like and like.categories:  # The words stay words.
            return self._rows.check_width(np.asarray(X))[:, self.columns]
        kept = self._rows.matrix(X)[:, self.columns]
        return marked_as_text(kept, self.record.features) if like and like.kind == "text" else kept

    @cached_property
    def _rows(self) -> NewRows:
        nameless = Preparation("table", strings(range(self.record.n_features)), named=False)
        return NewRows(self.record.preparation or nameless, self.columns)


@naming_parameters()
def load(path: str | PathLike[str]) -> Any:
    """Open a file that hpcfs wrote.

    Returns
    -------
    LoadedModel, LoadedFeatures or Result
        For a model; a selection or reduct; and predictions or a comparison. A dataset file gives
        `(X, y)`, as `read` does.

    Examples
    --------
    >>> import hpcfs
    >>> hpcfs.load("model.h5").predict("a new document")  # doctest: +SKIP
    """
    header = read_header(path := Path(path), *_RECORDS, "model", "dataset")
    if header.kind == "model":
        return LoadedModel(header, read_result(path, Model), {})
    if header.kind == "dataset":
        from hpcfs.api.reading import read

        return read(path)
    from hpcfs.io.export.spreadsheets import COLUMNS_OF

    record = read_result(path, resolve_name(f"hpcfs.{RECORDS[_RECORDS[header.kind]][0]}"))
    kind = LoadedFeatures if header.kind in ("selection", "reduct") else Result
    return kind(header, record, COLUMNS_OF[header.kind](path))


_RECORDS = {
    "selection": "SelectionRecord",
    "reduct": "ReductRecord",
    "predictions": "Predictions",
    "comparison": "Comparison",
}
"""The record in each kind of file."""
