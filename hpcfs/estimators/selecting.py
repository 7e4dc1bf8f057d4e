"""What the estimators that keep some columns have in common."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpcfs.api.inputs import marked_as_text, named_frame_or_none, terms_of
from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.estimators.tabular import TableEstimator, columns_named


class BaseSelector(SelectorMixin, TableEstimator):
    """An estimator that keeps some columns."""

    _allows_nan = True
    _columns: Ints
    _is_text: bool

    def transform(self, X: Any) -> Any:
        """Keep the chosen columns, in their original order.

        A frame stays one, unless it is pandas' and holds only plain numbers.
        """
        check_is_fitted(self)
        frame = named_frame_or_none(X)
        if frame is None or frame.is_plain:
            kept = super().transform(X)
            terms = None if (terms := terms_of(X)) is None else terms[np.sort(self._columns)]
            return marked_as_text(kept, terms) if self._is_text and sparse.issparse(kept) else kept
        self._validated(X, may_be_empty=self.comm is not None, reset=False)
        return frame.columns(np.sort(self._columns).tolist())

    def _included_and_excluded(self, preparation: Preparation) -> tuple[list[int], list[int]]:
        include, exclude = (
            columns_named(getattr(self, name), name, preparation) for name in ("include", "exclude")
        )
        if both := preparation.names[sorted(set(include) & set(exclude))].tolist():
            raise InputError(f"{both[0]!r} is named by both `include=` and `exclude=`")
        return include, exclude

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self._columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
