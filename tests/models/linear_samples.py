"""Small problems for the linear models, with each form of target."""

import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_classifier
from hpcfs.parallel.world import World
from tests.support import classes_of

both_storages = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def problem(rows, columns, classes, seed=0):
    """Half-empty rows, sorted by class, in classes of unequal size."""
    rng = np.random.default_rng(seed)
    y = np.sort(np.r_[np.arange(classes), rng.integers(classes**2, size=rows) ** 0.5].astype(int))
    X = rng.normal(size=(classes, columns))[y] + rng.normal(size=(len(y), columns))
    return X * (rng.random(X.shape) < 0.5), y


def sets_of(marks):
    return LabelSets(sparse.csr_array(marks, dtype=bool), strings(np.arange(marks.shape[1])))


def sample(form, rows, columns, outputs=3):
    """Return rows that are not centred, and a target that depends on them."""
    rng = np.random.default_rng(rows)
    X = (1 + rng.normal(size=(rows, columns))) * (rng.random((rows, columns)) < 0.7)
    noisy = X @ rng.normal(size=(columns, outputs)) / columns**0.5 + rng.normal(
        size=(rows, outputs)
    )
    if form == "numbers":
        return X, NumberTarget(10 + noisy[:, 0])
    if form == "sets":
        return X, sets_of(noisy > np.quantile(noisy, 0.7, axis=0))
    return X, classes_of(np.r_[np.arange(outputs), noisy[outputs:].argmax(axis=1)])


def train(X, target, classifier=None, world=None, **options):
    return fit_classifier(X, target, Training(classifier=classifier, **options), world or World())
