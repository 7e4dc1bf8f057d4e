import numpy as np
import pytest

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.measurements import refuse_ids
from hpcfs.data.targets import Classes
from hpcfs.parallel.world import World
from tests.support import classes_of, dataset_of, relabelled


@pytest.mark.parametrize(
    ("labels", "classes", "y"),
    [
        (["1", "1.0", "+1", "-1"], ["-1", "1"], [1, 1, 1, 0]),
        (["spam", "spam ", "ham"], ["ham", "spam"], [1, 1, 0]),
        (["1.10", "1.1"], ["1.1", "1.10"], [1, 0]),
        (["1", "01"], ["01", "1"], [1, 0]),
        (["NA", "None", "nan", "", " "], ["NA", "None", "nan"], [0, 1, 2, -1, -1]),
        (["10", "9"], ["9", "10"], [1, 0]),
        (["10", "9", "x"], ["10", "9", "x"], [0, 1, 2]),
    ],
)
def test_spellings_of_labels(labels, classes, y):
    target = Classes.of(strings(labels), World())
    numbers, found = target.y, target.names
    assert (found.tolist(), numbers.tolist()) == (classes, y)


@pytest.mark.mpi
def test_classes_come_from_all_ranks(world):
    labels = strings(["1.0", "1.0", "2", "", "0.5"])
    target = Classes.of(labels[world.block(5)], world)
    y, classes = target.y, target.names
    assert classes.tolist() == ["0.5", "1.0", "2"]
    assert y.tolist() == [1, 1, 2, -1, 0][world.block(5)]


def test_unseen_classes_are_appended_to_the_known():
    own = Classes(np.array([0, 1, -1]), strings(["1", "7"]))
    merged = own.renumbered_as(strings(["0.5", "1.0"]))
    assert (merged.names.tolist(), merged.y.tolist()) == (["0.5", "1.0", "7"], [1, 2, -1])


def test_numbers_and_truth_match_in_any_spelling_whether_seen_or_not():
    own = Classes(np.arange(4), strings(["TRUE", "3", "3.0", "A"]))
    merged = own.renumbered_as(strings(["True", "a"]))
    assert (merged.names.tolist(), merged.y.tolist()) == (["True", "a", "3", "A"], [0, 2, 2, 3])


def test_learning_drops_unlabelled_rows_and_empty_classes():
    dataset = relabelled(dataset_of(np.eye(3), list("abc")), np.array([0, -1, 2], np.int32))
    kept = dataset.for_learning(World())
    assert (kept.classes.names.tolist(), kept.classes.y.tolist()) == (["a", "c"], [0, 1])
    assert kept.notes == ("Rows left out for having no label: 1.", "Label: 2 classes, 'a', 'c'.")


def test_one_class_is_refused():
    with pytest.raises(InputError, match="at least two"):
        dataset_of(np.eye(3), list("aaa")).for_learning(World())


def test_measurement_is_refused_only_above_fifty_rows():
    refuse_ids(classes_of(np.arange(50)), "y", World())
    with pytest.raises(InputError, match="like a measurement"):
        refuse_ids(classes_of(np.arange(51)), "y", World())
