import pytest
from sklearn.datasets import load_iris

from hpcfs import Classifier, FeatureSelector

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Classifier("knn", options={"C": 5, "neighbors": 3, "leaves": 2}), "knn: C, leaves"),
        (FeatureSelector(2, criterion="anova", options={"bins": 3}), "anova: bins"),
    ],
)
def test_options_of_another_method_give_a_warning(estimator, message):
    with pytest.warns(UserWarning) as caught:
        estimator.fit(X, y)
    found = [(str(warning.message), warning.filename) for warning in caught]
    assert found == [(f"options with no effect on {message}", __file__)]


@pytest.mark.filterwarnings("error")
def test_a_methods_own_options_give_none():
    Classifier("cascade", options={"C": 5, "leaves": 2}).fit(X, y)
