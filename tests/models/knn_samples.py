"""Rows for the KNN tests."""

from dataclasses import fields

import numpy as np
from scipy.sparse import csr_array

from hpcfs.data.numeric import unit_rows
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_classifier
from hpcfs.parallel.world import World
from tests.support import classes_of

SERIAL = World()


def unit(values):
    return unit_rows(csr_array(np.asarray(values, float)))


def documents(count, seed, classes=4, terms=80, signed=False, whole=False):
    """Return unit rows and classes. Terms run from common to rare, and some rows are empty.

    `whole` values make many similarities tie.
    """
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=count)
    favoured = np.arange(terms) % classes == y[:, np.newaxis]
    held = rng.random((count, terms)) < np.where(favoured, 2.0, 0.6) / np.arange(1, terms + 1)
    held[rng.random(count) < 0.05] = False
    values = np.ones(held.shape) if whole else rng.uniform(0.2, 1, held.shape)
    return unit(values * held * (rng.choice([-1, 1], held.shape) if signed else 1)), y


def fit(X, y, classifier="knn", k=20, world=SERIAL):
    """Train on this rank's share of the rows."""
    mine, training = world.block(len(y)), Training(classifier=classifier, neighbors=k)
    return fit_classifier(
        X[mine], classes_of(np.asarray(y)[mine], int(max(y)) + 1), training, world
    )


def predict(model, X, world=SERIAL):
    """Predict with rank 0's model, keeping the neighbours."""
    return (model if world.is_root else model.without_training_rows()).predictor(
        world, keep_neighbors=True
    )(X)


def assert_identical(prediction, expected):
    for field in fields(expected):
        np.testing.assert_array_equal(*(getattr(p, field.name) for p in (prediction, expected)))
