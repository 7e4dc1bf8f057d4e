import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from hpcfs.data.targets import UNLABELLED
from hpcfs.evaluation.confusion import confusion_cells, confusion_matrix
from hpcfs.parallel.world import World
from tests.support import classes_of

KNOWN, UNSEEN = 4, 2
PAIRS = st.lists(
    st.tuples(st.integers(0, KNOWN + UNSEEN - 1), st.integers(0, KNOWN - 1)),
    min_size=1,
    max_size=30,
)


@given(PAIRS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_equal_scikit_learns(pairs):
    y, predicted = np.array(pairs).T
    labels = np.arange(KNOWN + UNSEEN)
    np.testing.assert_array_equal(
        confusion_matrix(confusion_cells(y, predicted), labels, labels[:KNOWN]),
        sklearn.confusion_matrix(y, predicted, labels=labels)[:, :KNOWN],
    )
    ours = classes_of(y, len(labels)).score(predicted, World())
    assert ours.accuracy == pytest.approx(sklearn.accuracy_score(y, predicted))
    assert ours.macro_f1 == pytest.approx(sklearn.f1_score(y, predicted, average="macro"))
    np.testing.assert_allclose(
        (ours.precision, ours.recall, ours.f1, ours.support),
        sklearn.precision_recall_fscore_support(y, predicted, labels=labels),
    )


@pytest.mark.mpi
def test_blocks_add_up(world):
    y, predicted = np.random.default_rng(0).integers(KNOWN, size=(2, 50))
    mine = world.block(len(y))
    ours = classes_of(y[mine], KNOWN).score(predicted[mine], world)
    np.testing.assert_array_equal(ours.f1, classes_of(y, KNOWN).score(predicted, World()).f1)


def test_rows_with_no_label_are_not_counted():
    y, predicted = np.array([UNLABELLED, 1]), np.array([0, 1])
    assert confusion_cells(y, predicted).tolist() == [[1, 1, 1]]
    assert classes_of(y, 2).score(predicted, World()).macro_f1 == 1
