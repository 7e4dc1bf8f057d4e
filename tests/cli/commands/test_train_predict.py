import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

from hpcfs.cli.commands import predict
from hpcfs.evaluation.predictions import Predictions
from hpcfs.io.store.results import read_result
from hpcfs.models.linear import solver
from tests.support import corpus, write_jsonl

CLASSIFIERS = ["svm", "cascade", "knn", "rsknn"]


def stored(path="p.h5"):
    return read_result(Path(path), Predictions, "predictions")


def train(cli, *options, records=None, ranks=1):
    write_jsonl("train.jsonl", records or corpus())
    return cli.json("train", "train.jsonl", "-o", "m.h5", *options, ranks=ranks)


def predict_records(cli, records, *options, ranks=1):
    write_jsonl("test.jsonl", records)
    return cli.json("predict", "m.h5", "test.jsonl", "-o", "p.h5", *options, ranks=ranks)


def write_csv(path, header, rows):
    Path(path).write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]) + "\n")


def flowers(count):
    """Rows of size, colour, noise and class, with some sizes missing."""
    rng = np.random.default_rng(count)
    return [
        (
            "" if row % 7 == 3 else round(row % 2 * 3 + rng.normal(), 3),
            ["red", "blue"][row % 2],
            round(rng.normal(), 3),
            ["NA", "None"][row % 2],
        )
        for row in range(count)
    ]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_documents_to_scored_predictions(cli, classifier):
    trained = train(cli, "--classifier", classifier)
    assert (trained["n_rows"], trained["classes"]) == (120, ["class0", "class1", "class2"])
    test = corpus(30, seed=1)
    test[0]["label"] = test[4]["label"] = "class2"
    values, truth = predict_records(cli, test), [record["label"] for record in test]
    with h5py.File("p.h5") as file:
        assert file["id"].asstr()[:].tolist() == [record["id"] for record in test]
        predicted = file["predicted"].asstr()[:]
        assert (file["classes"].asstr()[:][file["scores"][:].argmax(axis=1)] == predicted).all()
    assert 0.8 < values["accuracy"] == np.mean(predicted == truth) < 1
    assert values["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert values["confusion"] == confusion_matrix(truth, predicted).tolist()
    assert values["per_class"]["class2"]["support"] == 12


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_tables_columns_are_matched_by_name(cli, classifier):
    header, test = ["size", "colour", "noise", "class"], flowers(20)
    write_csv("train.csv", header, flowers(60))
    write_csv("test.csv", header, test)
    write_csv("turned.csv", header[::-1], [row[::-1] for row in test])
    cli.json("train", "train.csv", "-o", "m.h5", "--classifier", classifier)
    assert cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")["accuracy"] == 1
    cli.json("predict", "m.h5", "turned.csv", "-o", "q.h5")
    np.testing.assert_array_equal(stored("q.h5").scores, stored().scores)
    assert stored().id.tolist() == [str(row) for row in range(20)]
    assert stored().classes.tolist() == ["NA", "None"]


def test_only_the_features_in_use_are_needed(cli):
    write_csv("train.csv", ["size", "colour", "noise", "class"], flowers(60))
    assert cli.json("select", "train.csv", "-k", 1, "-o", "s.h5")["features"] == ["colour"]
    assert cli.json("train", "train.csv", "--features", "s.h5", "-o", "m.h5")["n_features"] == 1
    write_csv("test.csv", ["id", "colour"], [("a", "blue"), ("b", "red"), ("c", "")])
    assert cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")["n_empty"] == 1
    assert stored().predicted.tolist()[:2] == ["None", "NA"]


@pytest.mark.parametrize("values", [("1.0", "2.0", "other"), ("True", "False", "Unknown")])
def test_a_category_is_read_alike_whichever_others_are_in_the_file(cli, values):
    write_csv("train.csv", ["kind", "class"], list(zip(values, "abc", strict=True)) * 5)
    cli.json("train", "train.csv", "--categorical", "kind", "-o", "m.h5")
    write_csv("test.csv", ["kind", "class"], zip(values, "ab", strict=False))
    assert cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")["accuracy"] == 1


def test_an_unseen_category_counts_as_a_missing_one_and_extra_columns_for_nothing(cli):
    write_csv("train.csv", ["size", "colour", "noise", "class"], flowers(60))
    cli.json("train", "train.csv", "-o", "m.h5")
    write_csv("test.csv", ["age", "noise", "colour", "size"], [(1, 0, "green", 3), (9, 0, "", 3)])
    cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")
    np.testing.assert_array_equal(*stored().scores)
    write_csv("test.csv", ["noise", "colour"], [(0, "red")])
    assert "lacks" in cli.refusal("predict", "m.h5", "test.csv", "-o", "p.h5")


def test_truth_as_a_label_matches_across_formats(cli):
    write_csv("train.csv", ["x", "label"], [(0, False), (1, True)] * 3)
    cli.json("train", "train.csv", "-o", "m.h5")
    test = [{"x": 0, "label": False}, {"x": 1, "label": True}]
    assert predict_records(cli, test)["accuracy"] == 1


def test_an_empty_document_in_a_lone_column_keeps_its_place(cli):
    train(cli)
    first, second = (record["text"] for record in corpus(2))
    Path("test.csv").write_text(f'text\n{first}\n""\n{second}\n\n')
    assert cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")["n_rows"] == 3
    assert stored().empty.tolist() == [False, True, False]


def test_blank_rows_within_a_table_are_counted(cli):
    Path("train.csv").write_text("x,class\n1,a\n,\n2,b\n,\n")
    assert "Blank rows left out: 1." in cli("train", "train.csv", "-o", "m.h5").out


def test_a_header_alone_is_not_mistaken_for_a_row(cli):
    train(cli)
    write_csv("test.csv", ["text", "label"], [])
    refusal = cli.refusal("predict", "m.h5", "test.csv", "-o", "p.h5")
    assert "holds a header and no rows" in refusal


def test_nameless_features_are_not_shifted_by_leaving_out_another_column(cli):
    write_csv("a.csv", (5, 0, 7, "a"), [(5, row % 2, 7, "ab"[row % 2]) for row in range(1, 9)])
    cli.json("select", "a.csv", "--ignore-column", 0, "-k", 1, "--criterion", "anova", "-o", "s.h5")
    command = "train", "a.csv", "--features", "s.h5", "-o", "m.h5", "--ignore-column"
    assert cli.json(*command, 0)["n_features"] == 1
    assert "the same --ignore-column" in cli.refusal(*command, 2)


def test_terms_and_labels_that_look_like_numbers_or_gaps_stay_text(cli):
    pairs = [("nan", "1.1"), ("null", "1.10"), ("none", "01"), ("inf", "1")]
    records = [{"text": text, "label": label} for text, label in pairs]
    assert train(cli, records=records * 2)["n_features"] == 4
    for some in (records, records[1:2], records[3:]):
        assert predict_records(cli, some)["accuracy"] == 1
        assert stored().predicted.tolist() == [record["label"] for record in some]


def test_documents_without_labels(cli):
    train(cli)
    test = corpus(6, seed=1)
    values = predict_records(cli, [{"text": record["text"]} for record in test])
    assert "accuracy" not in values
    assert stored().label is None
    assert stored().predicted.tolist() == [record["label"] for record in test]


def test_rows_without_a_label_are_left_out_and_counted(cli):
    records = corpus()
    records[5]["label"] = None
    assert train(cli, records=records)["n_rows"] == 119
    assert "no label: 1" in cli("show", "m.h5").out
    values = predict_records(cli, records[:10])
    assert (values["n_rows"], values["n_labelled"], values["accuracy"]) == (10, 9, 1)
    assert "not scored: 1" in cli("show", "p.h5").out


def test_an_unseen_label_is_wrong_and_named(cli):
    train(cli)
    test = corpus()[:4]
    test[3]["label"] = "brand new"
    values = predict_records(cli, test)
    assert (values["accuracy"], values["unseen_labels"]) == (0.75, ["brand new"])
    assert values["confusion"][3] == [1, 0, 0]
    assert "counted as wrong:\n  brand new" in cli("show", "p.h5").out


def test_whole_number_labels_match_in_any_spelling(cli):
    train(cli, records=[record | {"label": record["label"][-1]} for record in corpus()])
    test = [record | {"label": f"+{record['label'][-1]}.0"} for record in corpus()[:6]]
    assert predict_records(cli, test)["accuracy"] == 1


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_empty_documents_are_predicted_and_counted(cli, classifier):
    records = corpus()
    records = [r for r in records if r["label"] == "class1"] + records[:30]
    train(cli, "--classifier", classifier, records=records)
    texts = ["", records[-1]["text"], "wholly unknown words"]
    values = predict_records(cli, [{"id": "same", "text": text} for text in texts])
    assert values["n_empty"] == 2
    assert "all predicted as 'class1': 2." in cli("show", "p.h5").out
    assert stored().id.tolist() == ["same"] * 3
    assert stored().predicted.tolist() == ["class1", "class2", "class1"]


def test_repeats_are_judged_on_all_terms_and_emptiness_on_the_chosen(cli):
    records = corpus()
    write_jsonl("train.jsonl", records)
    [term] = cli.json("select", "train.jsonl", "-k", 1, "-o", "s.h5")["features"]
    train(cli, "--features", "s.h5")
    test = [*records[:3], {"text": f"{term} common1"}]
    assert predict_records(cli, test)["n_repeated"] == 3
    assert stored().empty.tolist() == [term not in record["text"].split() for record in test]


def test_a_held_out_share_is_not_trained_on(cli):
    assert train(cli, "--holdout", 0.25)["n_rows"] == 90
    values = cli.json("predict", "m.h5", "train.jsonl", "--holdout", 0.25, "-o", "p.h5")
    assert (values["n_rows"], values["n_repeated"]) == (30, 0)


def test_regions_add_up(cli):
    train(cli, "--classifier", "rsknn")
    values = predict_records(cli, [*corpus(29, seed=1), {"label": "class1", "text": ""}])
    regions = values["regions"]
    assert regions["negative"] == {"rows": 1, "share": 1 / 30, "accuracy": 0}
    right = sum(region["share"] * (region["accuracy"] or 0) for region in regions.values())
    assert right == pytest.approx(values["accuracy"])
    assert values["compared"] == stored().compared.mean() < 1


def test_neighbours_are_named_by_id(cli):
    train(cli, "--classifier", "knn", "--neighbors", 3)
    predict_records(cli, [corpus()[7], {"text": ""}], "--keep-neighbors")
    assert stored().neighbor_ids[0, 0] == "d0-7"
    assert stored().similarities[0, 0] == pytest.approx(1)
    assert stored().neighbor_ids[1].tolist() == [""] * 3


def test_batches_are_put_back_in_the_order_of_their_source(cli, monkeypatch):
    train(cli)
    test = [{"label": record["label"], "text": record["text"]} for record in corpus(9, seed=1)]
    test[1]["label"], test[8]["label"] = "zebra", "ant"
    predict_records(cli, test)
    whole, batches_for = stored(), predict.batches_for

    def backwards(*arguments):
        [rows] = [rows for _, rows in batches_for(*arguments) if rows.n_rows]
        return [((part,), rows.take(np.arange(9) // 4 == part)) for part in (3, 2, 0, 1)]

    monkeypatch.setattr(predict, "batches_for", backwards)
    predict_records(cli, test)
    for name, expected in vars(whole).items():
        np.testing.assert_array_equal(getattr(stored(), name), expected)
    assert whole.unseen.tolist() == ["ant", "zebra"]


def test_many_classes_get_a_short_summary(cli):
    train(cli, records=corpus(400, classes=40))
    assert len(predict_records(cli, corpus(80, classes=40, seed=1))["per_class"]) == 40
    assert len(cli("show", "p.h5").out.splitlines()) < 50


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_two_rows_in_all(cli, classifier):
    write_csv("two.csv", ["x", "class"], [(1, "a"), (2, "b")])
    cli.json("train", "two.csv", "-o", "m.h5", "--classifier", classifier, "--neighbors", 1)
    assert cli.json("predict", "m.h5", "two.csv", "-o", "p.h5")["accuracy"] == 1


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 2.0**-40)])
def test_awkward_columns_and_a_class_of_one_row(cli, classifier, shift, unit):
    labels = [0] * 12 + [1]
    found = []
    for values in (labels, [shift + unit * label for label in labels]):
        rows = [(0, 7, x, x, label) for x, label in zip(values, labels, strict=True)]
        write_csv("a.csv", ["zero", "constant", "nan", "twin", "class"], rows)
        options = "--classifier", classifier, "--neighbors", 1, "-C", 100
        cli.json("train", "a.csv", "-o", "m.h5", *options)
        assert cli.json("predict", "m.h5", "a.csv", "-o", "p.h5")["accuracy"] == 1
        found.append(stored().scores)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize("command", ["prepare", "train"])
@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        (["x", "target"], [(row % 3, row) for row in range(60)], "'target' has 60 different"),
        (["x", "class"], [(1, "a"), ("inf", "b"), (2, "b")], "line 3: column 'x'"),
    ],
)
def test_a_bad_table_is_refused(cli, command, header, rows, cause):
    write_csv("a.csv", header, rows)
    assert cause in cli.refusal(command, "a.csv", "-o", "m.h5")


def test_failing_to_converge_is_reported(cli, monkeypatch):
    assert train(cli)["converged"] is True
    monkeypatch.setattr(solver, "MOST_NEWTON_STEPS", 1)
    assert train(cli, "-C", 100)["converged"] is False
    assert "did not converge" in cli("show", "m.h5").out


def test_refusals(cli):
    train(cli)
    write_jsonl("one.jsonl", corpus(classes=1))
    assert "at least two" in cli.refusal("train", "one.jsonl", "-o", "x.h5")
    assert "cannot be 0" in cli.refusal("train", "train.jsonl", "-o", "x.h5", "--neighbors", 0)
    assert "not a selection" in cli.refusal(
        "train", "train.jsonl", "-o", "x.h5", "--features", "m.h5"
    )
    assert "needs a knn" in cli.refusal(
        "predict", "m.h5", "train.jsonl", "-o", "x.h5", "--keep-neighbors"
    )
    cli.json("prepare", "one.jsonl", "-o", "other.h5")
    assert "--like" in cli.refusal("predict", "m.h5", "other.h5", "-o", "x.h5")
    assert "not a model" in cli.refusal("predict", "other.h5", "train.jsonl", "-o", "x.h5")
    assert not Path("x.h5").exists()


def test_the_svm_predicts_without_scikit_learn(cli):
    train(cli)
    script = (
        "import sys; from hpcfs import cli;"
        "sys.exit(cli.run('predict m.h5 train.jsonl -o p.h5'.split()) or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_more_ranks_than_rows(cli):
    write_csv("two.csv", ["x", "class"], [(1, "a"), (2, "b")])
    job = '[data]\ntrain = "two.csv"\ntest = "two.csv"\n'
    job += "".join(f'[[train]]\nclassifier = "{name}"\nneighbors = 1\n' for name in CLASSIFIERS)
    Path("job.toml").write_text(f"report = false\n{job}")
    steps = cli.json("run", "job.toml", ranks=3)["steps"]
    assert [step["accuracy"] for step in steps if step["command"] == "predict"] == [1] * 4


def test_three_ranks_give_the_same_file(cli):
    training = [{"label": record["label"], "text": record["text"]} for record in corpus()]
    test = [*training[-2:], *training[:40:3], {"label": "new", "text": ""}]
    found = []
    for ranks in (1, 3):
        train(cli, "--classifier", "knn", records=training, ranks=ranks)
        predict_records(cli, test, "--keep-neighbors", ranks=ranks)
        found.append(stored())
    for name, expected in vars(found[0]).items():
        np.testing.assert_array_equal(getattr(found[1], name), expected)
    assert found[1].neighbor_ids[:2, 0].tolist() == ["118", "119"]


def test_thousands_of_classes_cost_no_square(cli):
    write_csv("a.csv", ["x", "class"], [(row // 2, f"c{row // 2}") for row in range(6000)])
    write_csv("test.csv", ["x", "class"], [(0, "c0"), (1, "c0"), (1, "c0")])
    cli.json("train", "a.csv", "--classifier", "knn", "--neighbors", 1, "-o", "m.h5")
    values = cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")
    assert values["confusion_cells"] == [[0, 0, 1], [0, 1, 2]] and "confusion" not in values
    assert Path("p.h5").stat().st_size < 1 << 20
    cli.json("report", "p.h5", "-o", "report.html")
    assert "c0 → c1" in Path("report.html").read_text()
