import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from hpcfs.data.dataset import UNLABELLED
from hpcfs.evaluation.metrics import confusion_matrix, metrics_of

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
    confusion = confusion_matrix(y, predicted, KNOWN, UNSEEN)
    np.testing.assert_array_equal(
        confusion, sklearn.confusion_matrix(y, predicted, labels=labels)[:, :KNOWN]
    )
    ours = metrics_of(confusion)
    assert ours.accuracy == pytest.approx(sklearn.accuracy_score(y, predicted))
    assert ours.macro_f1 == pytest.approx(sklearn.f1_score(y, predicted, average="macro"))
    np.testing.assert_allclose(
        (ours.precision, ours.recall, ours.f1, ours.support),
        sklearn.precision_recall_fscore_support(y, predicted, labels=labels),
    )


@given(PAIRS, st.integers(0, 30))
def test_blocks_add_up(pairs, cut):
    y, predicted = np.array(pairs).T
    parts = [confusion_matrix(y[s], predicted[s], KNOWN, UNSEEN) for s in np.s_[:cut, cut:]]
    np.testing.assert_array_equal(sum(parts), confusion_matrix(y, predicted, KNOWN, UNSEEN))


def test_rows_with_no_label_are_not_counted():
    confusion = confusion_matrix(np.array([UNLABELLED, 1]), np.array([0, 1]), 2)
    assert confusion.tolist() == [[0, 0], [0, 1]]
