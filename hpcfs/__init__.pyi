# What type checkers and editors see of the names that __init__.py loads on first use.

from hpcfs.api.loading import load as load
from hpcfs.api.reading import read as read
from hpcfs.estimators.classifier import Classifier as Classifier
from hpcfs.estimators.classifier import Regressor as Regressor
from hpcfs.estimators.knn import KNNClassifier as KNNClassifier
from hpcfs.estimators.knn import RoughKNNClassifier as RoughKNNClassifier
from hpcfs.estimators.linear import LogisticClassifier as LogisticClassifier
from hpcfs.estimators.linear import RidgeRegressor as RidgeRegressor
from hpcfs.estimators.reducer import NeighborhoodReducer as NeighborhoodReducer
from hpcfs.estimators.selector import FeatureSelector as FeatureSelector
from hpcfs.estimators.svm import CascadeSVM as CascadeSVM
from hpcfs.estimators.svm import LinearSVM as LinearSVM
from hpcfs.estimators.vectorizer import TermVectorizer as TermVectorizer

__version__: str
