from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from benchmarks.evidence.comparing import SCENARIOS, mean_outcome
from hpcfs.core.arrays import strings
from hpcfs.data.folds import fold_numbers
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import default_ladder, try_design
from hpcfs.evaluation.conclusion import Tried, conclude
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.splits import cross_validation, whole_if_small
from hpcfs.evaluation.trials import Design
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_model
from hpcfs.parallel.world import World
from hpcfs.selection.select import select_features, task_of
from tests.support import block_of, dataset_of

SERIAL = World()
UNTIMED = ("criterion", "k", "stability", "delta", "n_features", "accuracy", "macro_f1")
UNTIMED += ("r2", "micro_f1", "interval", "p_value", "chosen", "features", "id", "n_repeated")


def table(rows=150, width=12, signal=1.5, seed=0):
    """Three classes, of which two each shift one of the first columns."""
    rng = np.random.default_rng(seed)
    y = np.sort(np.arange(rows) % 3)
    X = rng.normal(size=(rows, width))
    X[:, :2] += signal * (y[:, None] == [0, 1])
    return dataset_of(X, y)


def retargeted(form, data=None):
    """Give a table a number, or three labels, that follow its first columns."""
    data = data or table(60)
    hidden = data.X[:, :3] + np.random.default_rng(1).normal(0, 0.5, (data.n_rows, 3))
    sets = LabelSets(sparse.csr_array(hidden > 0.5), strings("abc"))
    return replace(data, target=sets if form == "sets" else NumberTarget(hidden[:, 0]))


def term_counts(rows=90, seed=0):
    """Counts with a marker term for each class, after many rare terms that some folds drop."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    rare = rng.random((rows, 200)) < 2 / rows
    X = np.hstack([rare, rng.poisson(0.5, (rows, 20)), 3 * (y[:, None] == range(3))])
    raw = dataset_of(sparse.csr_array(X), y)
    unfitted = Vocabulary(Weighting(), strings([]), np.empty(0), np.empty(0, int), np.empty(0))
    return replace(
        raw, preparation=replace(raw.preparation, vocabulary=unfitted), holds_counts=True
    )


def cross_validate(raw, design, folds=3, world=SERIAL, repeats=1, dealt=False, **resuming):
    rows, own_world = whole_if_small(raw, world.size, world) if dealt else (raw, world)
    splits = cross_validation(rows, folds, 0, own_world, repeats)
    state = try_design(splits, raw.preparation.names, design, world, **resuming)
    return conclude([Tried(design, raw.preparation.names, state)], splits, "folds")


def assert_same(one, other):
    for name in UNTIMED:
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)


def test_scores_equal_those_of_a_scikit_learn_pipeline():
    data, ks = table(), (1, 3, 8)
    found = cross_validate(data, Design(("anova",), ks))
    for fold in range(3):
        test = fold_numbers(data, 3, 0, SERIAL) == fold
        for setting, k in enumerate(ks):
            pipeline = make_pipeline(SelectKBest(f_classif, k=k), StandardScaler(), LinearSVC())
            predicted = pipeline.fit(data.X[~test], data.classes.y[~test]).predict(data.X[test])
            expected = f1_score(data.classes.y[test], predicted, average="macro")
            assert found.macro_f1[fold, setting] == pytest.approx(expected)
            expected = accuracy_score(data.classes.y[test], predicted)
            assert found.accuracy[fold, setting] == pytest.approx(expected)
    assert found.averages()[1].scores["accuracy_sd"] == pytest.approx(
        found.accuracy[:, 1].std(ddof=1)
    )


@pytest.mark.parametrize("criterion", ["renyi", "anova"])
def test_labels_unrelated_to_the_columns_score_chance(criterion):
    noise, design = table(rows=120, width=2000, signal=0), Design((criterion,), (30,))
    assert cross_validate(noise, design).accuracy.mean() == pytest.approx(1 / 3, abs=0.12)

    # The same data does show a leak, when the columns are chosen before the split.
    columns = select_features(
        noise, task_of(noise, criterion, 30, design.scoring, SERIAL), SERIAL
    ).columns
    assert (
        cross_validate(dataset_of(noise.X[:, columns], noise.classes.y), design).accuracy.mean()
        > 0.6
    )


def test_a_folds_weights_do_not_depend_on_its_test_rows():
    raw = term_counts()
    test = fold_numbers(raw, 3, 0, SERIAL) == 0
    altered = replace(raw, X=sparse.csr_array(raw.X.toarray() + test[:, None]))
    one, other = (cross_validation(data, 3, 0, SERIAL)[0]().train for data in (raw, altered))
    assert one.n_features < raw.n_features
    np.testing.assert_array_equal(one.X.toarray(), other.X.toarray())


def test_stability_follows_names_through_different_vocabularies():
    found = cross_validate(term_counts(), Design(("chi2", "all"), (3, 40)))
    assert len(set(found.n_features[:, -1])) > 1
    assert found.stability[0] == 1 and found.stability[1] < 0.8 and np.isnan(found.stability[2])


def test_reducts_have_one_setting_for_each_radius():
    found = cross_validate(table(60), Design(("reduct",), (1,), deltas=(0.02, 0.3, 50.0)))
    small, large, empty = found.averages()
    assert (small.delta, large.delta) == (0.02, 0.3)
    assert 0 < small.n_features < large.n_features
    assert empty.n_features == 0 and empty.scores["accuracy"] == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 1, 2], [0, 0, 0, 0, 0, 0, 1], [0, 1]])
def test_a_class_of_one_row_is_wrong_in_its_fold(y):
    data = dataset_of(np.eye(3)[y], y)
    found = cross_validate(data, Design(("anova",), (3,)), folds=2)
    rows = np.bincount(fold_numbers(data, 2, 0, SERIAL))
    alone = (np.bincount(y) == 1).sum()
    assert found.accuracy[:, 0] @ rows == pytest.approx(len(y) - alone)


def test_any_tally_can_be_carried_on_from():
    raw, design, tallies = term_counts(), Design(("chi2", "df", "all"), (2, 9)), []
    whole = cross_validate(
        raw, design, checkpointed=lambda all: (tallies.append(t) or t for t in all)
    )
    assert [tally.done for tally in tallies] == list(range(1, 10))
    for tally in tallies:
        assert_same(cross_validate(raw, design, start=tally), whole)


@pytest.mark.parametrize("form", ["numbers", "sets"])
def test_kept_predictions_and_features_give_each_folds_score(form):
    data = retargeted(form)
    found = cross_validate(data, Design(("anova",), (1, 3)), repeats=2)
    assert found.folds == 6 and found.id[:20].tolist() != found.id[60:80].tolist()
    for fold in range(6):
        rows, (_, _, picked) = found.fold == fold, found.chosen[found.chosen[:, 0] == fold][1:].T
        test = np.isin(np.arange(60), found.id[rows].astype(int))
        columns = np.array([int(name[1:]) for name in found.features[picked]])
        model = fit_model(data.take(~test), columns, Training(), SERIAL)
        truth, kept = data.target.y[test], found.predicted[1][rows]
        assert abs(kept != model.predictor(SERIAL)(data.X[test]).predicted).sum() == 0
        assert abs(truth != found.label[rows]).sum() == 0
        if form == "numbers":
            unexplained = np.mean((truth - kept) ** 2) / np.var(data.target.y)
            assert found.r2[fold, 1] == pytest.approx(1 - unexplained)
        for mean in ("micro", "macro") if form == "sets" else ():
            expected = f1_score(truth, kept, average=mean, zero_division=0)
            assert getattr(found, f"{mean}_f1")[fold, 1] == pytest.approx(expected)


def test_weights_move_what_is_learnt_and_not_how_rows_count():
    data = dataset_of(np.zeros((30, 1)), [0] * 21 + [1] * 9)
    heavy = replace(data, target=replace(data.target, weights=1 + 9.0 * data.target.y))
    scores = [cross_validate(one, Design(("majority",), ())).accuracy for one in (data, heavy)]
    assert np.mean(scores, axis=(1, 2)) == pytest.approx([0.7, 0.3])


def test_planted_features_beat_random_ones_and_a_twin_criterion_does_not():
    design = Design(("anova", "renyi", "random", "majority"), (2,))
    found = cross_validate(table(signal=4), design, repeats=3)
    first, twin, random, majority = found.averages()
    assert first.p_value is majority.p_value is None and found.beats_chance
    assert (twin.difference, twin.p_value) == (0, 1)
    assert random.difference < -0.3 and random.p_value == 2 * random.p_unadjusted < 0.05
    assert first.interval[0] < first.scores["macro_f1"] < first.interval[1]


@pytest.mark.parametrize("name", ["numbers", "classes, test set"])
def test_noise_shows_no_difference_and_its_intervals_cover(name):
    design = Design(("anova", "random"), (3,))
    found = mean_outcome(SCENARIOS[name], 25, design)
    assert found.any_difference <= 0.08 and found.beats_chance <= 0.08 and found.covered >= 0.9


@pytest.mark.mpi
@pytest.mark.parametrize("form", ["classes", "numbers", "sets"])
def test_folds_that_are_dealt_out_give_the_serial_bits(world, form):
    raw = term_counts() if form == "classes" else retargeted(form)
    design, states = Design(("anova", "random", MEASURES[form].baseline), (3,)), []
    serial = cross_validate(raw, design, checkpointed=lambda all: states.extend(all) or states)
    for start in (None, states[3]):
        dealt = cross_validate(block_of(raw, world), design, world=world, dealt=True, start=start)
        assert_same(dealt, serial)


@pytest.mark.mpi
@pytest.mark.parametrize("form", ["numbers", "sets"])
def test_ranks_that_share_each_fold_score_other_targets_alike(world, form):
    raw, knn = retargeted(form), Training(classifier="knn")
    design = Design(("anova", MEASURES[form].baseline), (3,), training=knn)
    assert_same(*(cross_validate(block_of(raw, w), design, world=w) for w in (world, SERIAL)))


@pytest.mark.mpi
@pytest.mark.parametrize("make", [term_counts, lambda: table(60), lambda: table(4, 3)])
def test_ranks_do_not_change_the_comparison(world, make):
    raw = make()
    criteria = ("renyi", "ig", "reduct", "all")
    design = Design(criteria, (2, 9), training=Training(classifier="knn"), reduct_terms=20)
    assert_same(
        cross_validate(block_of(raw, world), design, world=world), cross_validate(raw, design)
    )


@pytest.mark.parametrize(
    ("width", "ends"), [(1, (1, 1)), (13, (1, 10)), (57, (1, 50)), (10**6, (10, 2000))]
)
def test_default_ladder_suits_the_width(width, ends):
    ks = default_ladder(width)
    assert (ks[0], ks[-1]) == ends and len(ks) <= 10


def test_automatic_ladder_has_both_ends():
    assert ladder(25) == (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25)
    assert ladder(1) == (1,) and ladder(4000)[-6:] == (700, 1000, 1500, 2000, 3000, 4000)


@pytest.mark.parametrize(("tolerance", "k"), [(0, 20), (0.01, 10), (0.1, 5), (1, 1)])
def test_least_k_within_the_tolerance_is_chosen(tolerance, k):
    curve = Curve(np.array([1, 5, 10, 20, 50]), np.array([0.3, 0.7, 0.79, 0.8, 0.8]), 1, tolerance)
    assert curve.k[curve.chosen] == k


@pytest.mark.parametrize(("rows", "folds"), [(4, 4), (150, 5), (10_000, 2), (21_000, 1)])
def test_large_data_needs_fewer_folds_to_settle_k(rows, folds):
    curve = score_ladder(table(rows, 4, signal=9), Design(("anova",), ladder(4)), 0.01, 0, SERIAL)
    assert curve.folds == folds
    assert rows == 4 or curve.k[curve.chosen] == 2
