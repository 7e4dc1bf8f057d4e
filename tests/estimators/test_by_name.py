"""`Classifier` and `Regressor`, and the forms that y can take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine, make_multilabel_classification
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import Classifier, FeatureSelector, Regressor, RidgeRegressor, TermVectorizer
from tests.support import corpus

X, MARKS = make_multilabel_classification(80, 6, n_classes=3, random_state=0)
NAMES = np.array(["b", "a", "c"])
LISTS = [NAMES[row == 1].tolist() for row in MARKS]


@parametrize_with_checks([Classifier(), Classifier("knn"), Regressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("y", [LISTS, list(map(set, LISTS)), pd.Series(LISTS), pl.Series(LISTS)])
def test_lists_of_labels_give_the_answer_of_their_matrix(y):
    on_lists, on_marks = Classifier().fit(X, y), Classifier().fit(X, MARKS)
    assert on_lists.predict(X) == [sorted(NAMES[row == 1]) for row in on_marks.predict(X)]
    expected = accuracy_score(MARKS, on_marks.predict(X))
    assert on_lists.score(X, y) == on_marks.score(X, MARKS) == expected


def test_a_batch_of_lists_is_scored_as_lists_whatever_their_lengths():
    y = [[0, 1], [2], [0, 1], [2]] * 5
    fitted = Classifier("knn", options={"neighbors": 1}).fit([[0], [9]] * 10, y)
    assert fitted.score([[0], [0]], [[0, 1], [0, 1]]) == fitted.score([[9]], [[2]]) == 1


def test_one_column_in_large_units_does_not_shrink_the_others_away():
    wide = X * [1000, 1, 1, 1, 1, 1]
    assert RidgeRegressor().fit(wide, X[:, 1] / 3).score(wide, X[:, 1] / 3) > 0.99


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
def test_a_label_with_no_row_keeps_its_column(stored):
    marks = np.insert(MARKS, 1, 0, axis=1)
    fitted, narrow = (Classifier("logistic").fit(X, stored(y)) for y in (marks, MARKS))
    assert type(fitted.predict(X)) is type(stored(marks))
    expected = np.insert(narrow.predict_proba(X), 1, 0, axis=1)
    np.testing.assert_array_equal(fitted.predict_proba(X), expected)
    assert (fitted.predict(X) != stored(expected > 0.5)).sum() == 0


def test_many_whole_numbers_get_a_question():
    X, y = load_diabetes(return_X_y=True)
    with pytest.raises(ValueError, match=r"214 different .* target='numbers' or target='classes'$"):
        FeatureSelector(2).fit(X, y)
    told, fractions = (
        FeatureSelector(2, target="numbers").fit(X, y),
        FeatureSelector(2).fit(X, y / 7),
    )
    assert told.order_.tolist() == fractions.order_.tolist() == [2, 8]
    with pytest.warns(UserWarning, match="use Regressor"):
        Classifier("knn").fit(X, y)
    assert len(FeatureSelector(2).fit(X, np.unique_inverse(y)[1]).classes_) == 214
    fitted = Regressor().fit(X, y)
    assert fitted.score(X, y) == r2_score(y, fitted.predict(X)) > 0.5


@pytest.mark.parametrize("estimator", [Classifier("knn"), FeatureSelector(2, criterion="jmi")])
def test_a_method_without_weights_names_those_that_have_them(estimator):
    with pytest.raises(ValueError, match=r"drop sample_weight=, or use (svm|renyi)"):
        estimator.fit(*load_wine(return_X_y=True), sample_weight=np.arange(178))


def test_weights_that_are_shares_count_as_if_they_averaged_one():
    texts, y = zip(*((row["text"], row["label"]) for row in corpus()), strict=True)
    weights, found = np.arange(len(y)) % 3 / 2 + 0.5, []
    for given in (weights, weights / weights.sum()):
        rows = TermVectorizer().fit_transform(texts, sample_weight=given)
        rows = FeatureSelector(9).fit_transform(rows, y, sample_weight=given)
        found.append(Classifier().fit(rows, y, given).decision_function(rows))
    np.testing.assert_allclose(*found, atol=1e-3)


def test_terms_keep_their_names_along_a_pipeline():
    texts, y = ["red fruit", "red berry", "green leaf", "green stem"], [1, 1, 0, 0]
    steps = TermVectorizer(min_df=1), FeatureSelector(1, exclude=["green"]), Classifier()
    pipeline = make_pipeline(*steps).fit(texts, y)
    assert pipeline[1].to_frame()["feature"].to_list() == ["red"]
    assert pipeline[2].explain(pipeline[:2].transform(["red"])).row(0)[2:4] == (1, "red")


def test_an_explanation_adds_up_to_the_score():
    X, y = load_wine(return_X_y=True, as_frame=True)
    fitted = Classifier().fit(X, y)
    totals = fitted.explain(X, n=13).group_by("row").agg(pl.sum("contribution")).sort("row")
    bias = fitted.to_frame().row(-1)[-3:]
    expected = (fitted.decision_function(X) - bias)[np.arange(len(y)), fitted.predict(X)]
    np.testing.assert_allclose(totals["contribution"], expected)


@pytest.mark.mpi
def test_ranks_agree_on_the_form_of_y(comm, world):
    mine = world.block(len(X))
    numbers = X[:, 0] + X[:, 3] + (np.arange(len(X)) == 0) / 2  # whole on all ranks but one
    for y in (numbers, pd.Series(LISTS), MARKS):
        found = FeatureSelector(3, comm=comm).fit(X[mine], y[mine])
        assert found.order_.tolist() == FeatureSelector(3).fit(X, y).order_.tolist()
    fitted = Regressor(comm=comm).fit(X[mine], numbers[mine])
    assert fitted.score(X[mine], numbers[mine]) == pytest.approx(
        r2_score(numbers, fitted.predict(X))
    )
