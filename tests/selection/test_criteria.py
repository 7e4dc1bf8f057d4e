from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import chi2, f_classif, mutual_info_classif

from hpcfs.core.errors import InputError
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation, prepare_like
from tests.reference.selection import counting, equal_frequency, equal_width, usable
from tests.selection.samples import dense, mixed, select, sparse_table, table, text, whole_numbers
from tests.support import dataset_of

BINNINGS = {"frequency": equal_frequency, "width": equal_width}
PLAIN = {
    "df": lambda X, y: (X != 0).sum(axis=0),
    "tf": lambda X, y: X.sum(axis=0),
    "chi2": lambda X, y: chi2(X, y)[0],
    "anova": lambda X, y: f_classif(X, y)[0],
}


@pytest.mark.parametrize("make", [text, table])
@pytest.mark.parametrize("criterion", PLAIN)
def test_one_pass_scores_equal_numpy_and_scikit_learn(make, criterion):
    dataset = make()
    expected = PLAIN[criterion](dense(dataset), dataset.classes.y)
    found = select(dataset, dataset.n_features, criterion)
    assert found.columns.tolist() == np.argsort(-expected, kind="stable").tolist()
    np.testing.assert_allclose(found.scores, expected[found.columns], rtol=1e-10)


def test_ig_is_scikit_learns_mutual_information_on_presence():
    dataset = text()
    expected = mutual_info_classif(dense(dataset) != 0, dataset.classes.y, discrete_features=True)
    found = select(dataset, 14, "ig")
    np.testing.assert_allclose(found.scores, expected[found.columns], atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [text, table, mixed, whole_numbers, sparse_table])
@pytest.mark.parametrize("criterion", ["ig", "pmi", "mrmr", "jmi", "cmim"])
@pytest.mark.parametrize("binning", BINNINGS)
def test_counting_criteria_follow_their_definitions(criterion, make, seed, binning):
    dataset, bins = make(seed), [3, 5, 30][seed]
    X, is_text = dense(dataset), dataset.kind == "text"
    levels = [column != 0 if is_text else BINNINGS[binning](column, bins) for column in X.T]
    for j in dataset.preparation.categories:
        levels[j] = np.nan_to_num(X[:, j], nan=-1)
    picks, scores = counting(levels, dataset.classes.y, 6, criterion, usable(X), is_text)
    found = select(dataset, 6, criterion, bins=bins, binning=binning)
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-10)


def test_jmi_gives_the_picks_that_feast_publishes():
    cancer = dataset_of(*load_breast_cancer(return_X_y=True))
    assert select(cancer, 5, "jmi", binning="width").columns.tolist() == [27, 20, 7, 26, 22]


def weighted(counts, like=None):
    raw = dataset_of(sparse.csr_array(np.array(counts, float)), [0, 0, 1, 1])
    vocabulary = Vocabulary(Weighting(tfidf=True), raw.classes.names[:0], *np.empty((3, 0)))
    preparation = replace(raw.preparation, vocabulary=vocabulary)
    raw = replace(raw, preparation=preparation, holds_counts=True)
    return prepare_like(raw, like.preparation) if like else fit_preparation(raw, World())


COUNTS = [[5, 50, 0], [2, 0, 1], [0, 4, 1], [0, 0, 9]]


def test_tf_uses_the_counts_from_before_weighting():
    found = select(weighted(COUNTS), 3, "tf")
    assert (found.columns.tolist(), found.scores.tolist()) == ([1, 2, 0], [54, 11, 7])


def test_tf_counts_in_the_rows_of_data_prepared_like_other_data():
    found = select(
        weighted([[9, 1, 0], [4, 0, 1], [1, 0, 2], [1, 0, 0]], weighted(COUNTS)), 3, "tf"
    )
    assert (found.columns.tolist(), found.scores.tolist()) == ([0, 2, 1], [15, 3, 1])


def test_chi2_refuses_a_negative_value_by_column():
    dataset = table()
    dataset.X[5, 3] = -1
    with pytest.raises(InputError, match="'f3' has a negative value"):
        select(dataset, 2, "chi2")
    assert len(select(dataset, 2, "chi2", exclude=[3]).columns) == 2
