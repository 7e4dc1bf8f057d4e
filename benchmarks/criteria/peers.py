"""Other libraries' choices of k columns, best first. Each has its default settings."""

import warnings

import numpy as np

from benchmarks.criteria.tables import cells, spelt_out
from hpcfs.data.dataset import Dataset


def lightgbm(table: Dataset, k: int) -> np.ndarray:
    """Rank by the gain of a column's splits. LightGBM takes categories and missing cells."""
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(importance_type="gain", n_jobs=1, random_state=0, verbose=-1)
    categorical = list(table.preparation.categories)
    model.fit(cells(table), table.classes.y, categorical_feature=categorical)
    return _best(model.feature_importances_, k)


def forest(table: Dataset, k: int) -> np.ndarray:
    """Rank by a random forest's importances, summed over a column's indicators."""
    from sklearn.ensemble import RandomForestClassifier

    X, behind = spelt_out(table, table, np.arange(table.n_features))
    model = RandomForestClassifier(random_state=0).fit(X, table.classes.y)
    return _best(np.bincount(behind, model.feature_importances_), k)


def mrmr(table: Dataset, k: int) -> np.ndarray:
    """Run mrmr-selection, with its default F statistic and correlation in vectorised form."""
    import pandas as pd
    from mrmr.main import mrmr_base
    from sklearn.feature_selection import f_classif
    from sklearn.preprocessing import scale

    X, behind = spelt_out(table, table, np.arange(table.n_features))
    with warnings.catch_warnings(action="ignore"):  # of constant columns
        X = scale(X)
        relevance = pd.Series(f_classif(X, table.classes.y)[0]).fillna(0)

    def correlation(target_column: int, features: list[int]) -> pd.Series:
        return pd.Series((X[:, target_column] @ X / len(X))[features], features)

    # Several indicators can stand for one column, so more than k may be needed.
    most = k + len(behind) - table.n_features
    order = mrmr_base(most, lambda: relevance, correlation, show_progress=False)
    return np.array(list(dict.fromkeys(behind[order].tolist()))[:k])


def relieff(table: Dataset, k: int) -> np.ndarray:
    """Rank by fast-select's ReliefF with 10 neighbours. A missing cell is its column's median."""
    from fast_select import ReliefF

    X = cells(table)
    if np.isnan(X).any():
        X = np.where(np.isnan(X), np.nanquantile(X, 0.5, axis=0, method="lower"), X)
    model = ReliefF(n_features_to_select=k, n_neighbors=10, backend="cpu", n_jobs=1)
    return _best(model.fit(X, table.classes.y).feature_importances_, k)


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:k]


PEERS = {"LightGBM": lightgbm, "forest": forest, "mRMR": mrmr, "fast-select": relieff}
