"""Numbers and sets as targets."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.parallel.world import World


def check_scores(world):
    rng, mine = np.random.default_rng(0), world.block(90)
    y = 1e6 + rng.normal(size=90)
    guess, known = y + rng.normal(size=90), np.arange(90) % 9 > 0
    score = NumberTarget(np.where(known, y, np.nan)[mine]).score(guess[mine], world)
    assert score.r2 == pytest.approx(metrics.r2_score(y[known], guess[known]), abs=1e-9)
    assert score.rmse == pytest.approx(metrics.root_mean_squared_error(y[known], guess[known]))

    marks, called = rng.random((2, 90, 6)) < [0.5, 0.2, 0.05, 0, 0.1, 0.3]
    marks[~known], called[:, -1] = False, False  # The model never saw the last label.
    sets = LabelSets(csr_array(marks), strings("abcdef"), unknown=~known).take(mine)
    score = sets.score(csr_array(called[mine, :-1]), world)
    for average, found in (("micro", score.micro_f1), ("macro", score.macro_f1), (None, score.f1)):
        f1 = metrics.f1_score(marks[known], called[known], average=average, zero_division=0)
        assert found == pytest.approx(f1)


def test_scores_equal_scikit_learns():
    check_scores(World())


@pytest.mark.mpi
def test_scores_equal_scikit_learns_on_any_ranks(world):
    check_scores(world)


def test_sets_are_numbered_as_classes_are_and_hold_a_label_once():
    sets = LabelSets.of([["10", " 2", "2.0", ""], [], None], World())
    assert sets.names.tolist() == ["2", "10"]
    assert sets.texts().tolist() == ['["2", "10"]', "[]", ""]


def test_similar_labels_in_sets_are_asked_about_or_merged():
    sets = LabelSets.of([["ham", "Ham"], ["ham", "egg"]], World())
    with pytest.raises(InputError, match="nearly the same"):
        sets.with_similar(None, World())
    assert sets.with_similar("merge", World()).lists() == [["ham"], ["egg", "ham"]]


def test_more_rows_may_bring_new_labels():
    first, more = LabelSets.of([["b"], None], World()), LabelSets.of([["a", "b"]], World())
    whole = LabelSets.joined([first, more.renumbered_as(first.names)])
    assert whole.texts().tolist() == ['["b"]', "", '["b", "a"]']


@pytest.mark.parametrize(
    "target", [NumberTarget(np.full(3, 2.5)), LabelSets.of([["a", "b"]] * 3, World())]
)
def test_one_label_throughout_cannot_be_learnt_from(target):
    with pytest.raises(InputError, match="at least two"):
        target.for_learning(World())
