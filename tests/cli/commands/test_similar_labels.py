"""Labels such as ham, Ham and "ham.", in training and in test data."""

from pathlib import Path

import pytest

from hpcfs.data.options import Reading
from hpcfs.io.loading import load_all
from tests.io.readers.reading import as_csv, write


def labelled(name, labels):
    rows = [(n / 100 + 5 * (label[0] in "sSｓ"), label) for n, label in enumerate(labels)]
    write(name, as_csv([["x", "label"], *rows]))
    return name


@pytest.mark.parametrize("odd", ["Ham", "ham.", "ｈａｍ"])
def test_training_asks_and_either_answer_works(cli, odd):
    data = labelled("a.csv", [odd, "ham", "ham", "spam", "spam"])
    assert "--similar-labels merge" in cli.refusal("prepare", data, "-o", "d.h5")
    merged = cli.json("prepare", data, "--similar-labels", "merge", "-o", "d.h5")
    assert (merged["classes"], merged["class_sizes"]) == (["ham", "spam"], [3, 2])
    cli.json("prepare", data, "--similar-labels", "keep", "-o", "d.h5")
    assert len(cli.json("train", "d.h5", "-o", "m.h5")["classes"]) == 3


def test_test_labels_are_matched_as_training_was_told(cli):
    train, test = labelled("a.csv", ["ham", "spam"] * 5), labelled("b.csv", ["ham", "Spam."])
    predict = "predict", "m.h5", test, "-o", "p.h5"
    cli.json("train", train, "-o", "m.h5")
    assert "'spam' and 'Spam.'" in cli.refusal(*predict)
    assert cli.json(*predict, "--similar-labels", "merge")["accuracy"] == 1
    assert cli.json(*predict, "--similar-labels", "keep")["accuracy"] == 0.5
    cli.json("train", train, "--similar-labels", "merge", "-o", "m.h5")
    assert cli.json(*predict)["accuracy"] == 1
    compare = "compare", train, "--test", test, "--criteria", "anova", "-k", 1, "-o", "c.h5"
    assert "--similar-labels" in cli.refusal(*compare)
    assert cli.json(*compare, "--similar-labels", "merge")["results"][0]["accuracy"] == 1


@pytest.mark.parametrize("labels", [["ham.", "spam."], ["-1", "-1"]])
def test_labels_that_training_never_saw_give_predictions_and_no_score(cli, labels):
    cli.json("train", labelled("a.csv", ["ham", "spam"] * 5), "-o", "m.h5")
    predict = "predict", "m.h5", labelled("b.csv", labels), "-o", "p.h5"
    found = cli.json(*predict)
    assert (found["n_rows"], found["n_labelled"]) == (2, 0) and "accuracy" not in found
    shown = cli(*predict).out
    assert labels[0] in shown and "ham, spam" in shown
    cli.json("report", "p.h5", "-o", "r.html")
    cli.refusal("compare", "a.csv", "--test", "b.csv", "-o", "c.h5")


@pytest.mark.parametrize("command", ["select", "reduce", "train"])
def test_the_summary_names_the_label_and_its_classes(cli, command):
    shown = cli(command, labelled("a.csv", ["ham", "spam"] * 5), "-o", "out.h5").out
    assert "Label 'label': 2 classes, 'ham', 'spam'." in shown


@pytest.mark.mpi
def test_the_commonest_spelling_on_all_ranks_names_the_class(cli, world):
    data = labelled("a.csv", ["Ham", "Ham", "spam", "ham", "ham", "ham"])
    found = load_all([Path(data)], Reading(similar_labels="merge"), world).classes
    assert (found.names.tolist(), found.sizes(world).tolist()) == (["ham", "spam"], [5, 1])


def test_merged_labels_hold_out_the_same_rows_in_every_step(cli):
    split = labelled("a.csv", ["ham", "spam", "Ham", "Spam", "ham."] * 7), "--holdout", 0.3
    cli.json("train", *split, "--similar-labels", "merge", "-o", "m.h5")
    found = cli.json("predict", "m.h5", *split, "-o", "p.h5")
    assert (found["n_rows"], found["n_repeated"], found["accuracy"]) == (10, 0, 1)
