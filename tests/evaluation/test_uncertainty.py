import numpy as np
import pytest
from scipy import sparse, stats

from hpcfs.core.arrays import strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.metrics import ACCURACY, R2
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.targets import Classes
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.uncertainty import Estimate, Jackknife, holm, score_intervals
from hpcfs.parallel.world import World
from tests.support import classes_of

SERIAL = World()


def guessed(form, rows, seed=0):
    """Return a target, and predictions that are mostly right."""
    rng = np.random.default_rng(seed)
    if form == "numbers":
        y = rng.normal(1e6, 1, rows)
        return NumberTarget(y), y + rng.normal(0, 0.5, rows)
    if form == "sets":
        y = rng.random((rows, 4)) < [0.6, 0.4, 0.2, 0.1]
        called = y ^ (rng.random(y.shape) < 0.1)
        return LabelSets(sparse.csr_array(y), strings("abcd")), sparse.csr_array(called)
    y = rng.integers(3, size=rows)
    return classes_of(y, 3), np.where(rng.random(rows) < 0.7, y, rng.integers(3, size=rows))


@pytest.mark.parametrize("form", MEASURES)
def test_the_jackknife_equals_scoring_without_each_group(form):
    truth, predicted = guessed(form, 40)
    groups = np.arange(40) % 13
    kept = [groups != group for group in (None, *range(13))]
    plain = [truth.take(rows).score(predicted[rows], SERIAL) for rows in kept]
    for name, found in Jackknife(truth, groups).scores(predicted).items():
        whole, *others = (getattr(metrics, name) for metrics in plain)
        assert found[0] == pytest.approx(whole)
        assert sorted(found[1:]) == pytest.approx(sorted(others))


@pytest.mark.parametrize("form", MEASURES)
def test_intervals_of_a_test_set_cover_the_true_score(form):
    population, predicted = guessed(form, 50_000, seed=1000)
    true = population.score(predicted, SERIAL)
    found = [score_intervals(*guessed(form, 60, seed)) for seed in range(200)]
    for name in found[0]:
        low, high = np.array([intervals[name] for intervals in found]).T
        assert np.mean((low <= getattr(true, name)) & (getattr(true, name) <= high)) >= 0.9
        assert np.mean(high - low) < 0.3


@pytest.mark.parametrize("right", [0, 700, 1000])
def test_accuracy_gets_wilsons_interval(right):
    y = np.arange(1000) % 2
    found = score_intervals(classes_of(y), np.where(np.arange(1000) < right, y, 1 - y))
    expected = stats.binomtest(right, 1000).proportion_ci(method="wilson")
    assert found["accuracy"] == pytest.approx(expected, abs=0.003)
    assert found["accuracy"][1] - found["accuracy"][0] > 0.003


def test_copies_in_one_group_do_not_narrow_an_interval():
    truth, predicted = guessed("classes", 30)
    groups = np.repeat(np.arange(30), 5)
    copied = score_intervals(classes_of(truth.y[groups]), predicted[groups], groups)
    assert copied["accuracy"] == pytest.approx(score_intervals(truth, predicted)["accuracy"])


def test_one_labelled_row_has_no_interval():
    assert score_intervals(classes_of([1, -1]), np.array([1, 0]))["accuracy"] is None


def test_folds_get_the_corrected_t_test():
    by_fold = np.random.default_rng(0).normal(0.05, 0.04, 15)
    found = Estimate.of_folds(by_fold, 1 / 4, Estimate(0, 0, 99))
    t = stats.ttest_1samp(by_fold, 0).statistic / np.sqrt(1 + 15 / 4)
    assert found.p_value() == pytest.approx(2 * stats.t.sf(t, 14))
    expected = stats.t.interval(0.95, 14, by_fold.mean(), by_fold.mean() / t)
    assert found.interval(R2, 100) == pytest.approx(expected, abs=0.002)


def test_folds_that_agree_by_luck_keep_the_error_of_their_rows():
    found = Estimate.of_folds(np.full(3, 0.1), 1 / 2, Estimate(0.1, 0.01, 29))
    assert found.p_value() > 0.3 and found.interval(ACCURACY, 30)[1] > 0.5


def test_holms_adjustment():
    assert holm(np.array([0.04, 0.01, 0.6, 0.012])) == pytest.approx([0.08, 0.04, 0.6, 0.04])


def test_guesses_follow_the_weights():
    weights = np.array([1.0, 1, 6])
    classes = Classes(np.array([0, 0, 1]), strings("ab"), weights=weights)
    assert MEASURES["classes"].guess(classes, 2, SERIAL).tolist() == [1, 1]
    numbers = NumberTarget(np.array([0.0, 2, 5]), weights=weights)
    assert MEASURES["numbers"].guess(numbers, 1, SERIAL).tolist() == [4]


def test_no_fixed_set_of_labels_scores_above_chance():
    truth, _ = guessed("sets", 50)
    every_set = (np.arange(16)[:, None] >> np.arange(4)) % 2 == 1
    fixed = (sparse.csr_array(np.tile(labels, (50, 1))) for labels in every_set)
    best = max(truth.score(predicted, SERIAL).micro_f1 for predicted in fixed)
    assert MEASURES["sets"].chance(truth) == pytest.approx(best)
    assert truth.score(MEASURES["sets"].guess(truth, 50, SERIAL), SERIAL).micro_f1 == best
