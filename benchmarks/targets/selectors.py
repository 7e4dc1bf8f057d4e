"""Each method's choice of k columns. The peers have their default settings."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.feature_selection import chi2, f_regression
from sklearn.linear_model import OrthogonalMatchingPursuit, lars_path
from sklearn.preprocessing import scale

from benchmarks.criteria.tables import SERIAL, cells
from hpcfs.data.dataset import Dataset
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import select_features, task_of

Selector = Callable[[Dataset, int], np.ndarray]


def ours(criterion: str) -> Selector:
    return partial(_select, criterion)


def _select(criterion: str, rows: Dataset, k: int) -> np.ndarray:
    return select_features(rows, task_of(rows, criterion, k, Scoring(), SERIAL), SERIAL).columns


def by_f_regression(rows: Dataset, k: int) -> np.ndarray:
    return _best(f_regression(rows.X, rows.target.y)[0], k)


def by_mrmr(rows: Dataset, k: int) -> np.ndarray:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):  # Importing it turns all warnings off.
        from mrmr import mrmr_regression

        X, y = pd.DataFrame(cells(rows)), pd.Series(rows.target.y)
        return np.array(mrmr_regression(X, y, k, n_jobs=1, show_progress=False))


def by_lasso(rows: Dataset, k: int) -> np.ndarray:
    """Take the first point on the Lasso's path that has k standardised columns."""
    y = rows.target.y
    path = lars_path(scale(cells(rows)), y - y.mean(), method="lasso")[2]
    return _best(np.abs(path[:, np.argmax(np.count_nonzero(path, axis=0) >= k)]), k)


def by_pursuit(rows: Dataset, k: int) -> np.ndarray:
    model = OrthogonalMatchingPursuit(n_nonzero_coefs=k).fit(cells(rows), rows.target.y)
    return np.flatnonzero(model.coef_)


def by_chi2(combine: Callable[..., np.ndarray], rows: Dataset, k: int) -> np.ndarray:
    """Score each label against the rest, and `combine` a column's scores."""
    scores = [chi2(rows.X, label)[0] for label in rows.target.y.T.toarray()]
    return _best(combine(np.nan_to_num(scores), axis=0), k)


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:k]
