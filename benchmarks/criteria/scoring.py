"""How a choice of columns is judged: the folds, the numbers of columns, and two classifiers."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.criteria.tables import SERIAL, spelt_out
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import fold_numbers

FOLDS, SEED = 5, 1
JUDGES_ROWS, JUDGES_ROWS_OF_A_CLASS = 4000, 20
"""The judges train on about this many rows, with at least so many of each class that has them."""


def ks_of(table: Dataset) -> tuple[int, ...]:
    width = table.n_features
    return (3, 4, 6) if width < 20 else (3, 5, 10) if width < 100 else (5, 10, 20)


def split(table: Dataset, fold: int) -> tuple[Dataset, Dataset]:
    """Return the training rows and the held-out rows."""
    aside = fold_numbers(table, FOLDS, SEED, SERIAL) == fold
    return table.take(~aside), table.take(aside)


def macro_f1(train: Dataset, test: Dataset, columns: np.ndarray) -> float:
    """Return the mean of an RBF SVM's and extra trees' held-out macro-F1, in points."""
    y, columns = train.classes.y, np.sort(columns)
    chance = np.maximum(JUDGES_ROWS / len(y), JUDGES_ROWS_OF_A_CLASS / np.bincount(y)[y])
    train = train.take(np.random.default_rng(SEED).random(len(y)) < chance)
    X, held_out = (spelt_out(train, rows, columns)[0] for rows in (train, test))
    scaler, scores = StandardScaler().fit(X), []
    for judge in (SVC(), ExtraTreesClassifier(random_state=0)):
        judge.fit(scaler.transform(X), train.classes.y)
        predicted = judge.predict(scaler.transform(held_out))
        scores.append(f1_score(test.classes.y, predicted, average="macro"))
    return 100 * float(np.mean(scores))
