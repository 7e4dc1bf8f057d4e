"""`FeatureSelector`: feature selection as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpcfs.api.explanations import frame_of_arrays
from hpcfs.core.arrays import Array
from hpcfs.core.errors import advising
from hpcfs.data.measurements import refuse_ids, refuse_measurement
from hpcfs.data.options import Form, Kind, Reading
from hpcfs.data.targets import Classes
from hpcfs.estimators.base import warn_of_unused, with_options
from hpcfs.estimators.labels import Block, block_of
from hpcfs.estimators.selecting import BaseSelector
from hpcfs.estimators.weighted_fit import weighted_if
from hpcfs.evaluation.automatic import settle
from hpcfs.evaluation.evidence import examined
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.options import Selecting
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, criteria_behind
from hpcfs.selection.select import select_features, task_of


@dataclass(frozen=True, kw_only=True)
class _Selecting(Selecting):
    target: Form | None
    effects: bool


def _takes_weights(selector: "FeatureSelector") -> bool:
    entry = CRITERIA.get(str(selector.criterion))
    return not entry or entry.takes_weights


@dataclass(repr=False, eq=False)
class FeatureSelector(BaseSelector):
    """Choose the features that carry the most information about the label.

    Parameters
    ----------
    k : int or "auto", default=200
        How many features to choose. If fewer columns are usable, all are kept, with a warning.
        A constant column is not usable, nor is a copy of an earlier one. "auto" is the fewest
        that score within `tolerance` of the best, on folds of the rows.
    criterion : str, default="renyi"
        One of "renyi", "df", "tf", "chi2", "anova", "ig", "pmi", "mrmr", "jmi", "cmim", "parzen"
        and "relieff"; or "auto", which on a table tries several on folds of the rows.
    judge : str, default=None
        The model that "auto" judges by. None is "svm", or "ridge" for numbers; for a criterion,
        it is the better of that and "knn".
    tolerance : float, default=0.01
    max_k : int, default=2000
        For k="auto": how much held-out F1 or R² may be given up, and the largest k to try.
    include, exclude : sequence of int or str, default=()
        Columns that are chosen first whatever they score, and columns that are never chosen: by
        position, by name, or by a pattern such as "RP*".
    per_class : int, default=0
        Have at least this many features point to each class, where it has them.
    stability : int, default=0
        Select again on this many half-samples, for `frequency_`.
    permutations : int, default=0
        Select again on this many shuffles of y, for `p_values_`.
    effects : bool, default=False
        Also measure each feature's effect size and shares, for `to_frame`.
    subsets : int or "auto", default="auto"
        How many subsets of the rows vote in each round of Rényi selection: by default one
        for each 50,000 rows, from 1 to 16, with at least 12 rows of every class in each.
    pooling : float, default=None
        From 0 to 1, how far each class's covariance is drawn to the pooled one.
        None is 1, or 0 with `classic`.
    smoothing : float, default=None
        The strength of the ridge on each variance. None is 30, or 0.001 with `classic`.
    classic : bool, default=False
        Follow the patent as written, with 4 subsets unless given.
    bins : int, default=5
        How many bins the counting criteria cut a table's numbers into.
    binning : {"frequency", "width"}, default="frequency"
        Whether those bins hold equal numbers of rows, or equal parts of a column's range.
    sample_rows : int, default=4000
        The most rows that "parzen" and "relieff" seek neighbours among.
    queries : int, default=1000
        How many of those rows are compared with their neighbours.
    shortlist : int, default=2000
        On text, how many terms Rényi selection hands to "parzen" or "relieff".
    seed : int, default=0
        Decides samples and folds.
    options : dict, default=None
        Options of the criterion that are not among those above, as `hpcfs select` names them.
    kind : {"text", "table"}, default=None
        Whether the columns share a unit, or each has its own. By default a matrix is text
        when it looks like TF-IDF: at least 90% zeros, no negative value, and rows of up to
        unit length. In a dense table, NaN is a missing value.
    target : {"classes", "numbers", "sets"}, default=None
        What y holds. By default fractions are numbers, and lists or a matrix of 0 and 1 are sets.
    categorical : sequence of int or str, default=()
        Positions or names of the columns whose numbers stand for categories.
    comm : mpi4py communicator, default=None
        With one, every rank calls `fit` with its own block of rows.

    Attributes
    ----------
    order_ : ndarray of int
        The chosen columns, in order of choice. `transform` keeps them in their original order.
    scores_ : ndarray of float
        For "renyi" and "parzen", the model's information after each round; else each feature's
        own score.
    k_ : int
        How many were chosen.
    curve_ : Curve or None
        For k="auto", the held-out `scores` of each `k`.
    criterion_ : str
        The criterion that chose them.
    verdict_ : Verdict
        For "auto", each criterion's score in `standings`, and the `classifier` that suited.
    points_to_ : ndarray
        For each chosen column, the class in which its mean is highest.
    frequency_ : ndarray of float or None
        The share of the half-samples in which each was chosen.
    p_values_ : ndarray of float or None
        For each round, how often a shuffle of y gained as much in any round.
    selection_ : SelectionRecord
        The whole result, with each round's votes and the reason for stopping.
    kind_ : {"text", "table"}
        What X was taken for.
    classes_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from hpcfs import FeatureSelector
    >>> X, y = load_wine(return_X_y=True)
    >>> selector = FeatureSelector(k=5).fit(X, y)
    >>> selector.order_.tolist()
    [6, 12, 9, 0, 11]
    >>> selector.transform(X).shape
    (178, 5)
    """

    k: int | Literal["auto"] = 200
    _: KW_ONLY
    criterion: str = "renyi"
    judge: str | None = None
    tolerance: float = 0.01
    max_k: int = 2000
    include: Sequence[int | str] = ()
    exclude: Sequence[int | str] = ()
    per_class: int = 0
    stability: int = 0
    permutations: int = 0
    effects: bool = False
    subsets: int | Literal["auto"] = "auto"
    pooling: float | None = None
    smoothing: float | None = None
    classic: bool = False
    bins: int = 5
    binning: Literal["frequency", "width"] = "frequency"
    sample_rows: int = 4000
    queries: int = 1000
    shortlist: int = 2000
    seed: int = 0
    options: dict[str, Any] | None = None
    kind: Kind | None = None
    target: Form | None = None
    categorical: Sequence[int | str] = ()
    comm: Any = None

    @weighted_if(_takes_weights)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose columns of a matrix or a frame. `groups` stay whole in any resample."""
        with self._collective("fit") as world:
            options = with_options(_Selecting, self.get_params(), self.options)
            kind = Reading(kind=self.kind).kind
            dataset, labels = self._training_block(X, y, kind, world, sample_weight, groups)
            include, exclude = named = self._included_and_excluded(dataset.preparation)
            verdict, k, self.curve_ = settle(dataset, options, lambda: named, world)
            criterion = verdict.criterion
            task = task_of(dataset, criterion, k, options, world, include=include, exclude=exclude)
            selection = select_features(dataset, task, world)
            selection = examined(
                selection, dataset, task, options, world, with_effects=options.effects
            )
        warn_of_unused(self.options, CRITERIA, *criteria_behind(options.criterion))
        for chance in (verdict.chance, self.curve_ and self.curve_.chance):
            for line in chance.warning(MEASURES[labels.form].main) if chance else ():
                warnings.warn(line, stacklevel=2)
        self.k_ = len(selection.columns)
        if selection.stop_reason == "exhausted" and options.k != "auto":
            warnings.warn(f"k is {k}, but only {self.k_} columns are usable", stacklevel=2)
        self.selection_, self.scores_, self.kind_ = selection, selection.scores, dataset.kind
        self.verdict_, self.criterion_, self.classes_ = verdict, criterion, labels.values
        self.order_ = self._columns = selection.columns
        self.frequency_, self.p_values_ = selection.frequency, selection.p_values
        self._is_text = dataset.kind == "text"
        label_of = {str(label): label for label in labels.values}
        self.points_to_ = np.array([label_of.get(n, n) for n in selection.points_to.tolist()])
        return self

    def _label_block(self, y: Any, as_lists: bool) -> Block:
        return block_of(y, self.target, as_lists)

    def _refuse_measurement(self, classes: Classes, values: Array, world: World) -> None:
        # Numbers with no gap between them are what an encoder makes of classes.
        is_run = values.dtype.kind in "iuf" and np.ptp(values) == len(values) - 1
        if self.target is None:
            with advising("give `target=numbers` or `target=classes`"):
                (refuse_ids if is_run else refuse_measurement)(classes, "y", world)

    def to_frame(self) -> Any:
        """Return the chosen features as a Polars frame, as `hpcfs export` writes them."""
        check_is_fitted(self)
        return frame_of_arrays(self.selection_.table())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        entry = CRITERIA.get(str(self.criterion))
        tags.input_tags.positive_only = bool(entry and not entry.takes_negatives)
        return tags
