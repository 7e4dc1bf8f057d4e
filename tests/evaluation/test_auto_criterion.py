from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import FeatureSelector
from hpcfs.core.errors import InputError
from hpcfs.evaluation import auto_criterion
from hpcfs.evaluation.auto_criterion import choose_criterion, contest_design, hold_contest
from hpcfs.evaluation.verdict import Contest, decide
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import Scoring
from tests.selection.samples import mixed, table, text
from tests.selection.test_neighbors import xor
from tests.support import block_of, classes_of, dataset_of

SERIAL = World()
JUDGES = auto_criterion.JUDGES["classes"]
TRUTH = np.arange(400) % 2


def wrong_in(*rows):
    """Return predictions that are wrong in these ranges of rows."""
    predicted = TRUTH.copy()
    predicted[np.r_[rows]] ^= 1
    return predicted


def contest_of(*criteria):
    """Make a contest at one k, from each criterion's predictions by "svm" and by "knn"."""
    names = tuple("abc"[: len(criteria)])
    return Contest(names, (3,), JUDGES, classes_of(TRUTH), np.array(criteria)[:, None], 5)


def test_a_lead_within_the_noise_keeps_the_first_criterion():
    first, other = wrong_in(slice(0, 80)), wrong_in(slice(100, 176))
    verdict = decide(contest_of([first, first], [other, other]), JUDGES)
    standing = verdict.standings[1]
    assert verdict.criterion == "a"
    assert standing.score == pytest.approx(f1_score(TRUTH, other, average="macro"))
    assert standing.lead == pytest.approx(4 / 400)
    # Two balanced classes: that of a difference of accuracies, on 156 rows where they disagree.
    assert standing.noise == pytest.approx(np.sqrt(156) / 400, rel=0.15)


def test_a_small_lead_on_the_same_rows_beats_a_larger_one_that_is_noise():
    first, steady, lucky = wrong_in(slice(0, 80)), wrong_in(slice(0, 76)), wrong_in(slice(326, 400))
    assert decide(contest_of([first] * 2, [lucky] * 2, [steady] * 2), JUDGES).criterion == "c"


def test_a_named_judge_decides_and_a_better_classifier_is_pointed_out():
    poor, fair, good = (wrong_in(slice(0, count)) for count in (150, 100, 20))
    contest = contest_of([fair, poor], [poor, good])
    free, bound = decide(contest, JUDGES), decide(contest, ["svm"])
    assert (free.criterion, free.classifier, free.better) == ("b", "knn", None)
    assert (bound.criterion, bound.classifier) == ("a", "svm")
    assert (bound.better.criterion, bound.better.classifier) == ("b", "knn")


@pytest.mark.parametrize(
    ("k", "is_open", "ks"), [(4, False, (4,)), (4, True, (2, 3, 4)), (9, False, (2, 3, 5, 8))]
)
def test_an_open_k_or_one_that_keeps_every_column_gets_a_ladder(k, is_open, ks):
    assert contest_design(table(columns=9), k, Scoring(), is_open).ks == ks


def test_auto_finds_a_pure_interaction():
    data = xor()
    selector = FeatureSelector(2, criterion="auto").fit(data.X, data.classes.y)
    assert sorted(selector.order_) == [7, 19]
    assert (selector.criterion_, selector.verdict_.classifier) == ("relieff", "knn")


def test_no_criterion_sees_the_rows_that_score_it():
    X = np.random.default_rng(0).normal(size=(100, 500))
    verdict = FeatureSelector(10, criterion="auto").fit(X, np.arange(100) % 2).verdict_
    assert max(standing.score for standing in verdict.standings) < 0.65


def test_text_takes_renyi_without_a_contest():
    documents = text(columns=50)
    verdict = choose_criterion(documents, contest_design(documents, 5, Scoring()), None, SERIAL)
    assert (verdict.criterion, verdict.standings) == ("renyi", ())


def test_a_class_that_a_fold_lacks_renumbers_no_other():
    y = np.repeat([0, 1, 2], [1, 40, 40])
    data = dataset_of(np.column_stack([y, np.arange(81) % 5]), y)
    contest = hold_contest(data, contest_design(data, 1, Scoring()), ("knn",), SERIAL)
    assert ((contest.predicted != contest.truth.y).sum(axis=-1) == 1).all()


@pytest.mark.parametrize("X", [[[1, 2], [3, 5]], [[1, 1]] * 6])
def test_two_rows_or_no_usable_column_keep_renyi(X):
    data = dataset_of(X, np.arange(len(X)) % 2)
    verdict = choose_criterion(data, contest_design(data, 1, Scoring()), None, SERIAL)
    assert verdict.criterion == "renyi"


def test_a_large_table_is_sampled(monkeypatch):
    monkeypatch.setattr(auto_criterion, "MOST_ROWS", 45)
    data = table(rows=200)
    contest = hold_contest(data, contest_design(data, 2, Scoring()), ("knn",), SERIAL)
    assert np.bincount(contest.truth.y).tolist() == [15, 15, 15]


def assert_resumes(world):
    data, saved = mixed(), []
    design = replace(contest_design(data, 2, Scoring()), ks=(1, 3))

    def saving(states):
        for state in states:
            saved.append(state)
            yield state

    whole = hold_contest(data, design, ("knn",), SERIAL, checkpointed=saving)
    assert [state.done for state in saved] == list(range(1, 21))
    for start in (None, saved[11], saved[13], saved[19]):
        found = hold_contest(block_of(data, world), design, ("knn",), world, start)
        assert found.predicted.tolist() == whole.predicted.tolist()
        assert found.truth.y.tolist() == whole.truth.y.tolist()


def test_a_contest_resumes_from_any_state():
    assert_resumes(SERIAL)


@pytest.mark.mpi
def test_a_contest_is_the_same_on_any_ranks_and_resumes_on_them(world):
    assert_resumes(world)


@pytest.mark.mpi
def test_a_fit_over_ranks_equals_the_serial_fit(comm, world):
    data = xor(rows=300)
    X, y, mine = data.X, data.classes.y, world.block(300)
    found = FeatureSelector(3, criterion="auto", comm=comm).fit(X[mine], y[mine])
    expected = FeatureSelector(3, criterion="auto").fit(X, y)
    assert found.criterion_ == expected.criterion_
    assert found.order_.tolist() == expected.order_.tolist()


@pytest.mark.parametrize("bad", [{"judge": "tree"}, {"sample_rows": 1}, {"queries": 0}])
def test_bad_parameters_are_refused(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} cannot be"):
        FeatureSelector(2, criterion="auto", **bad).fit(table().X, table().classes.y)


@pytest.mark.filterwarnings("ignore:k is 2")
@parametrize_with_checks([FeatureSelector(2, criterion=name) for name in ("parzen", "relieff")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
